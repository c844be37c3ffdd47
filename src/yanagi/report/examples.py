"""The section of a report that gives the reasons for a few rows' predictions."""

import numpy as np

from yanagi.core.translation import sentences, tr, translated
from yanagi.core.types import Floats
from yanagi.explain.probes.players import SHARED_NOTE
from yanagi.explain.reasons.effects import Effects
from yanagi.report.evidence import Evidence
from yanagi.report.page import Bars, Section, TableBlock
from yanagi.report.privacy import RARE
from yanagi.report.wording import effect_text, missing_text

_MOST_REASONS = 5
_LONGEST_TEXT = 80
_PLACES = (0.05, 0.5, 0.95)


def examples(evidence: Evidence) -> Section | None:
    if not evidence.leading:
        return None
    chosen = _chosen(evidence)
    rows = evidence.rows[list(chosen)]
    found = evidence.reasons(rows)
    encoded = evidence.explained.encode(rows)
    predictions = evidence.explained.predict_encoded(encoded)
    cells = np.column_stack([encoded.column(j) for j in range(len(evidence.explained.schema_))])
    tables = [
        _table(evidence, row, why, cells[k], predictions[k], found, k) for k, (row, why) in enumerate(chosen.items())
    ]
    if found.unit == "percent":
        how = tr("Each prediction starts from a typical one, and each column multiplies it by a percentage.")
    else:
        how = tr("Each prediction starts from a typical one, and each column adds to it or takes from it.")
    said = [how, tr("Orange raises it, and purple lowers it.")]
    if SHARED_NOTE in found.method:
        said.append(tr("Where the model combines columns, as in a ratio, they share that effect equally."))
    return Section(tr("A few rows explained"), [sentences(*said)], tables)


def _chosen(evidence: Evidence) -> dict[int, str]:
    """A few of the evidence's rows, each with the reason for showing it."""
    level, reasons = evidence.report.ranking(evidence.rates)
    order = np.argsort(level, kind="stable")
    chosen = {int(order[int(place * len(order))]): why for place, why in zip(_PLACES, reasons, strict=True)}
    if evidence.findings.metrics is None:
        return chosen
    misses = evidence.report.misses(evidence.truth, evidence.predictions)
    return chosen | {int(misses.argmax()): tr("The worst prediction")}


def _table(
    evidence: Evidence, row: int, why: str, cells: Floats, prediction: Floats, found: Effects, k: int
) -> TableBlock:
    report = evidence.report
    order = np.argsort(-np.abs(found.sizes[k]), kind="stable")
    order = order[found.sizes[k, order] != 0]
    n_shown = len(order) if len(order) <= _MOST_REASONS + 1 else _MOST_REASONS
    labels = [_label(evidence, j, cells[j]) for j in order[:n_shown]]
    sizes = found.sizes[k, order[:n_shown]]
    if len(order) > n_shown:
        labels.append(tr("{n_others:,} other columns", n_others=len(order) - n_shown))
        sizes = np.append(sizes, found.sizes[k, order[n_shown:]].sum())
    class_ = None if found.classes is None else report.class_of(int(found.classes[k]))
    said = tr(
        "The predicted {subject} goes from a typical {base} to {predicted}.",
        subject=report.predicted(class_),
        base=report.estimate(found.base[k]),
        predicted=report.estimate(report.own_prediction(prediction)),
    )
    if evidence.findings.metrics is not None:
        said = sentences(said, tr("The actual outcome is {truth}.", truth=report.truth_text(evidence.truth[row])))
    return TableBlock(
        title=tr("{why} ({row})", why=why, row=_name_of(evidence, row)),
        headers=[tr("Reason"), tr("Effect")],
        rows=[[label, effect_text(size, found.unit)] for label, size in zip(labels, found.shown(sizes), strict=True)],
        numeric=range(1, 2),
        bars=Bars(column=1, values=sizes.tolist(), signed=True),
        caption=said,
        wide=False,
    )


def _label(evidence: Evidence, j: int, cell: float) -> str:
    column = evidence.explained.schema_[j]
    text = evidence.value_text(column.name, cell)
    if column.takes_any_string and text == translated(RARE):  # its words have the effect, and not its rarity
        return tr("The words of {column}", column=column.name)
    return f"{column.name} = {_cut(text)}"


def _name_of(evidence: Evidence, row: int) -> str:
    column = evidence.findings.id
    if column is None:
        return tr("row {number:,}", number=evidence.positions[row] + 1)
    name = evidence.rows[column][row]
    return f"{column} {missing_text() if name is None else name}"


def _cut(text: str) -> str:
    """Free text may run to pages."""
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
