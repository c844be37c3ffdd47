"""From a scorecard's lines to the stretches that are drawn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing
from yanagi.data.column import Column
from yanagi.data.frames.values import DATED, level_text
from yanagi.data.names import unique_names
from yanagi.data.zones import MILLISECONDS_A_DAY
from yanagi.models.additive.scorecard import CardTerm, Scorecard
from yanagi.plots import additive
from yanagi.plots.chart import Plot
from yanagi.trees.additive.lines import Condition

_USUAL_TERMS = 12
_MOST_LEVELS = 20
_MARGIN = 0.15  # how far past the outer thresholds a number is drawn, as a share of their distance


def plot_terms(card: Scorecard, names: Sequence[str], class_: Any) -> Plot:
    by_name = {term.name: term for term in card.terms}
    if not by_name:
        raise YanagiError("The model has no terms to draw: no column helped to predict held-out rows.")
    unknown = [name for name in names if name not in by_name]
    if unknown:
        raise YanagiError(f"The model has no term {listing(unknown)}. Its terms are {listing(by_name, most=12)}.")
    if class_ is not None and level_text(class_) not in card.classes:
        choices = f"one of {listing(card.classes)}" if card.classes else "left out, as there is one set of points"
        raise YanagiError(f"class_ must be {choices}; got {class_!r}.")
    outputs = list(range(len(card.classes) or 1)) if class_ is None else [card.classes.index(level_text(class_))]
    terms = [by_name[name] for name in names] or card.terms[:_USUAL_TERMS]
    notes = [f"Each is added to the {card.scale}. Bands are two standard errors to each side."]
    if not names and len(terms) < len(by_name):
        notes.append(f"The {len(terms)} that matter most, of {len(by_name)}")
    if any(len(column.levels) > _MOST_LEVELS for term in terms for column in term.columns if column.is_nominal):
        notes.append(f"Of many levels, the {_MOST_LEVELS} with the most points are drawn")
    return additive.panels([_panel(term, outputs, card.classes) for term in terms], "Points by term", notes)


def _panel(term: CardTerm, outputs: list[int], classes: list[str]) -> Plot:
    axes = [_Stretches(term, k) for k in range(len(term.columns))]
    if len(axes) == 2:
        k = outputs[-1]
        cells = [
            (*across, *upward, points[k])
            for line, points in zip(term.lines, term.points.tolist(), strict=True)
            for across in axes[0].of(line.conditions[0])
            for upward in axes[1].of(line.conditions[1])
        ]
        table = pl.DataFrame(cells, dict.fromkeys(("x", "x2", "y", "y2", "points"), pl.Float64), orient="row")
        title = f"{term.name}, for {classes[k]}" if classes else term.name
        return additive.surface(table, axes[0].scale, axes[1].scale, title)
    steps = [
        (*across, points[k], errors[k], classes[k] if classes else "")
        for line, points, errors in zip(term.lines, term.points.tolist(), term.std_errors.tolist(), strict=True)
        for across in axes[0].of(line.conditions[0])
        for k in outputs
    ]
    schema = {**dict.fromkeys(("x", "x2", "points", "error"), pl.Float64), "name": pl.String}
    return additive.curve(pl.DataFrame(steps, schema, orient="row"), axes[0].scale, term.name)


class _Stretches:
    """Where on an axis a condition holds. Level `k` stretches from `k` to `k + 1`."""

    def __init__(self, term: CardTerm, axis: int) -> None:
        self.column: Column = term.columns[axis]
        conditions = [line.conditions[axis] for line in term.lines]
        column = self.column
        self._factor = MILLISECONDS_A_DAY if column.kind in DATED else 1
        self._codes: list[float] = []
        stands_for_others = False  # whether a missing value's place is that of the levels that are not drawn, too
        if column.is_nominal:
            by_points = np.argsort(-np.abs(term.points).sum(axis=1), kind="stable")
            named = dict.fromkeys(code for k in by_points for code in sorted(conditions[k].levels))
            self._codes = sorted(list(named)[:_MOST_LEVELS])
            stands_for_others = len(named) == len(self._codes)
            if column.has_missing or (stands_for_others and len(named) < len(column.levels)):
                self._codes.append(np.nan)
        elif column.has_levels or column.kind == "boolean":
            self._codes = [*range(len(column.levels) or 2), *([np.nan] if column.has_missing else [])]
        if self._codes:
            other = "(other)" if stands_for_others else "(missing)"
            labels = unique_names(other if code != code else column.text(code) for code in self._codes)
            self.scale = additive.Scale(column.name, (0, len(labels)), labels)
            return
        low = column.low or 0.0
        high = column.high or 0.0
        cuts = [each.up_to for each in conditions if np.isfinite(each.up_to)]
        if len(set(cuts)) > 2:  # a long tail would squeeze all the steps
            margin = _MARGIN * (max(cuts) - min(cuts))
            low = max(low, min(cuts) - margin)
            high = min(high, max(cuts) + margin)
        self._shift = 0.5 if column.whole or column.kind == "date" else 0.0
        self._low = low - self._shift
        self._high = high + self._shift if high > low else low + 1
        width = self._high - self._low
        self._missing = (self._high + 0.08 * width, self._high + 0.16 * width) if column.has_missing else None
        end = self._high + (0.24 * width if self._missing else 0)
        missing_at = None if self._missing is None else np.mean(self._missing) * self._factor
        span = (self._low * self._factor, end * self._factor)
        self.scale = additive.Scale(column.name, span, [], column.kind in DATED, missing_at)

    def of(self, condition: Condition) -> list[tuple[float, float]]:
        if self._codes:
            return [(k, k + 1) for k, code in enumerate(self._codes) if self._meets(code, condition)]
        found = []
        if condition.takes_numbers:
            start = self._low if condition.above is None else max(condition.above + self._shift, self._low)
            found.append((start, min(condition.up_to + self._shift, self._high)))
        if condition.takes_missing and self._missing:
            found.append(self._missing)
        return [(start * self._factor, stop * self._factor) for start, stop in found if start <= stop]

    def _meets(self, code: float, condition: Condition) -> bool:
        if code != code:
            return condition.takes_missing
        if self.column.is_nominal:
            return (code in condition.levels) != condition.takes_missing
        return (condition.above is None or code > condition.above) and code <= condition.up_to
