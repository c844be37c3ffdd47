"""The section of a report that shows the words that matter most in each leading column of text."""

import numpy as np

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.translation import tr
from yanagi.explain.words import word_effects
from yanagi.report.evidence import Evidence
from yanagi.report.page import Bars, Section, TableBlock

_MOST_COLUMNS = 4
_MOST_WORDS = 15


def words(evidence: Evidence) -> Section | None:
    schema = evidence.explained.schema_
    names = [name for name in evidence.leading if schema[name].takes_any_string]
    tables = [table for name in names[:_MOST_COLUMNS] if (table := _table(evidence, name))]
    if not tables:
        return None
    said = tr(
        "Each common word was deleted from some of the {rows} that hold it. Its effect is what the word adds to their "
        "predictions, on average. A word is chosen for both its effect and how often it occurs, and is never one of "
        "fewer than {fewest} rows.",
        rows=evidence.findings.rows_name,
        fewest=FEWEST_ROWS_TO_NAME,
    )
    return Section(tr("The words that matter most"), [said], list(tables))


def _table(evidence: Evidence, name: str) -> TableBlock | None:
    """None if the model reads no word of the column."""
    found = word_effects(evidence.explained, evidence.rows, name, evidence.weights, evidence.findings.seed)
    if not found.effects.any():
        return None
    effects = found.effects
    if effects.shape[1] > evidence.outcome.task.n_outputs:  # of two classes, only the positive one is spoken of
        effects = effects[:, [evidence.outcome.positive or 0]]
    importances = np.sqrt(found.shares)[:, None] * effects**2
    output = int(importances.sum(axis=0).argmax())
    leading = np.argsort(-importances[:, output], kind="stable")[:_MOST_WORDS]
    shown = sorted((k for k in leading if effects[k, output]), key=lambda k: -effects[k, output])
    report = evidence.report
    changes = [report.shift(evidence, effects[k, output]) for k in shown]
    return TableBlock(
        title=tr("Words in {column}", column=name),
        headers=[tr("Word"), tr("Effect on the {subject}", subject=report.predicted(report.class_of(output)))],
        rows=[[found.words[k], text] for k, (_, text) in zip(shown, changes, strict=True)],
        numeric=range(1, 2),
        bars=Bars(column=1, values=[size for size, _ in changes], signed=True),
        caption=tr("Of its {n_words:,} commonest words.", n_words=len(found.words)),
        wide=False,
    )
