"""How much the model relies on each column, with its spread, and which ranks the data bear."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from yanagi.core.translation import sentences, tr
from yanagi.core.types import Floats
from yanagi.explain.permutation import permutation_importance
from yanagi.metrics import Metric
from yanagi.report.findings import HeldOut
from yanagi.report.page import Bars, Section, TableBlock
from yanagi.report.wording import first_of, from_to, share

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_N_PARTS = 5
_FEWEST_IN_A_PART = 10
_ENOUGH_TEST_ROWS = 1000  # with fewer, the luck of one split decides the ranks
_MOST_REPEATS = 3
_NEGLIGIBLE = 0.01  # as a share of the leading column's importance
_MOST_NAMED = 3
_MOST_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class Reliance:
    """Most important first. A column stands for its lookalikes too."""

    names: list[str]
    parts: Floats
    """(columns, parts): the importance in each part of the held-out rows, as a share of the total."""
    is_shuffled: bool
    has_other_folds: bool

    @property
    def shares(self) -> Floats:
        return self.parts.mean(axis=1)

    @property
    def leading(self) -> list[str]:
        """Those that matter at all."""
        least = _NEGLIGIBLE * self.shares.max(initial=0)
        return [name for name, value in zip(self.names, self.shares, strict=True) if value > least]

    @property
    def margins(self) -> Floats:
        """Half the width of each share's 95% interval."""
        return _margins(self.parts, 0.975)

    @property
    def clear_leaders(self) -> list[str]:
        """The longest short run of columns that are each ahead of every other, beyond chance. It may be empty."""
        for n in range(min(_MOST_NAMED, len(self.leading), max(1, len(self.names) - 1)), 0, -1):
            rest = np.vstack([self.parts[n:], np.zeros_like(self.parts[0])])
            leads = self.parts[:n, None] - rest
            if (leads.mean(axis=-1) > _margins(leads, 0.975)).all():
                return self.names[:n]
        return []


def _margins(values: Floats, level: float) -> Floats:
    n_parts = values.shape[-1]
    if n_parts < 2:
        return np.full(values.shape[:-1], np.inf)
    return np.asarray(special.stdtrit(n_parts - 1, level) * values.std(axis=-1, ddof=1) / np.sqrt(n_parts))


def reliance_of(evidence: "Evidence") -> Reliance:
    """Permutation importance, or the size of the rows' reasons where there are too few outcomes to score against."""
    findings = evidence.findings
    groups = {name: [name, *twins] for name, twins in evidence.lookalikes.items()}
    other_folds = []
    if findings.selection and len(evidence.rows) < _ENOUGH_TEST_ROWS:
        other_folds = list(findings.selection.other_folds)
    is_shuffled = findings.metrics is not None and (bool(other_folds) or len(evidence.rows) >= _FEWEST_IN_A_PART)
    if not is_shuffled:
        parts = _by_reasons(evidence, groups)
    else:
        tested = HeldOut(model=evidence.model, rows=evidence.rows, weights=evidence.weights)
        held_out = [tested, *other_folds] if other_folds else list(_divided(evidence))
        parts = _by_shuffling(evidence, held_out, groups, findings.asked_metric)
        if findings.asked_metric is not None and not (np.isfinite(parts).all() and parts.any()):
            # The metric is undefined for some shuffle, or too coarse to move, as when no row changes class.
            parts = _by_shuffling(evidence, held_out, groups, None)
    is_usable = np.isfinite(parts).all(axis=0)
    parts = parts[:, is_usable] if is_usable.any() else np.zeros_like(parts)
    means = parts.mean(axis=1)
    order = np.argsort(-means, kind="stable")
    names = list(groups)
    total = means.clip(min=0).sum() or 1.0
    return Reliance(
        names=[names[k] for k in order],
        parts=parts[order] / total,
        is_shuffled=is_shuffled,
        has_other_folds=bool(other_folds),
    )


def _n_parts(n_rows: int) -> int:
    return int(np.clip(n_rows // _FEWEST_IN_A_PART, 1, _N_PARTS))


def _divided(evidence: "Evidence") -> Iterator[HeldOut]:
    """The evidence's rows in random parts, none of which divides a cluster."""
    units = np.arange(len(evidence.rows)) if evidence.clusters is None else evidence.clusters
    n_units = int(units.max()) + 1
    n_parts = min(n_units, _n_parts(len(units)))
    part_of_row = (np.random.default_rng(evidence.findings.seed).permutation(n_units) % n_parts)[units]
    for part in range(n_parts):
        rows = np.flatnonzero(part_of_row == part)
        weights = None if evidence.weights is None else evidence.weights[rows]
        yield HeldOut(model=evidence.model, rows=evidence.rows[rows], weights=weights)


def _by_shuffling(
    evidence: "Evidence", held_out: list[HeldOut], groups: dict[str, list[str]], metric: Metric | None
) -> Floats:
    most_rows = evidence.budget.importance
    parts = []
    for each in held_out:
        found = permutation_importance(
            each.model,
            each.rows,
            metric=metric,
            n_repeats=int(np.clip(most_rows // len(each.rows), 1, _MOST_REPEATS)),
            groups=groups,
            sample_weight=each.weights,
            max_rows=most_rows,
            random_state=evidence.findings.seed,
            progress=False,
        )
        by_name = dict(found.table.select("feature", "importance").rows())
        parts.append([by_name[name] for name in groups])
    return np.array(parts, np.float64).T


def _by_reasons(evidence: "Evidence", groups: dict[str, list[str]]) -> Floats:
    rows = evidence.rows.sample(min(len(evidence.rows), evidence.budget.reasons), seed=evidence.findings.seed)
    sizes = evidence.reasons(rows).sizes
    schema = evidence.explained.schema_
    summed = np.array([sizes[:, [schema.index(name) for name in names]].sum(axis=1) for names in groups.values()])
    return np.array([part.mean(axis=1) for part in np.array_split(np.abs(summed), _n_parts(len(rows)), axis=1)]).T


def importance(evidence: "Evidence") -> Section | None:
    found = evidence.reliance
    if not found.leading:
        return None
    shares = found.shares[:_MOST_SHOWN].clip(min=0)
    headers = [tr("Column"), tr("Share")]
    rows = [[evidence.label(name), share(value)] for name, value in zip(found.names, shares, strict=False)]
    ranges = None
    if np.isfinite(found.margins).all():
        ends = found.shares[:, None] + found.margins[:, None] * [-1, 1]
        ranges = [(low, high) for low, high in ends[:_MOST_SHOWN].clip(0, 1).tolist()]
        headers.append(tr("95% interval"))
        for row, (low, high) in zip(rows, ranges, strict=True):
            row.append(from_to(share(low), share(high)))
    caption = first_of(_MOST_SHOWN, len(found.names))
    bars = Bars(column=1, values=shares.tolist(), ranges=ranges)
    table = TableBlock(headers=headers, rows=rows, numeric=range(1, 3), bars=bars, caption=caption)
    return Section(tr("What it relies on"), [_method(evidence)], [table])


def _method(evidence: "Evidence") -> str:
    if not evidence.reliance.is_shuffled:
        return tr("A column's share is how far it moves a row's prediction on average, beside the other columns.")
    return sentences(
        tr("A column's share is how much worse the model predicts when that column is shuffled, beside the others."),
        tr("It was measured on the test rows and, with the model fitted again, on each fold of the other rows.")
        if evidence.reliance.has_other_folds
        else None,
        tr("Where two intervals overlap, the order may be luck."),
    )
