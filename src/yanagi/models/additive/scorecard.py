"""A fitted additive model as a table of points, in the user's own terms."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.factors import Factors
from yanagi.data.frames.values import level_text
from yanagi.io.workbook import write_workbook
from yanagi.losses.links import IDENTITY, LOG, LOGIT
from yanagi.trees.additive.lines import NO_COLUMN, Condition, Line, lines_of
from yanagi.trees.ensemble import TreeEnsemble


@dataclass(frozen=True, eq=False, kw_only=True)
class CardTerm:
    """`points` and `std_errors` are (lines, outputs)."""

    columns: list[Column]
    lines: list[Line]
    points: Floats
    std_errors: Floats
    shares: Floats

    @property
    def name(self) -> str:
        return " & ".join(column.name for column in self.columns)

    @property
    def importance(self) -> float:
        return float(self.shares @ np.abs(self.points).mean(axis=1))


@dataclass(frozen=True, eq=False)
class Scorecard:
    ensemble: TreeEnsemble
    term_columns: NDArray[np.int64]
    std_errors: Floats
    factors: Factors
    outcome: Outcome

    @property
    def _sign(self) -> float:
        """The trees speak of the second of two classes, and a scorecard of the positive one."""
        return -1.0 if self.outcome.n_classes == 2 and self.outcome.positive == 0 else 1.0

    @property
    def _positive(self) -> str:
        return level_text(self.outcome.labels.tolist()[-1 if self._sign > 0 else 0])

    @property
    def classes(self) -> list[str]:
        """Those that have points of their own."""
        return [level_text(label) for label in self.outcome.labels.tolist()] if self.ensemble.n_outputs > 1 else []

    @property
    def scale(self) -> str:
        """What the points add up to."""
        label = self.outcome.label
        if self.ensemble.link == LOGIT:
            return f"log-odds of {label} = {self._positive}"
        return {IDENTITY: f"predicted {label}", LOG: f"log of {label}"}.get(
            self.ensemble.link, f"score of each {label}"
        )

    @cached_property
    def terms(self) -> list[CardTerm]:
        """The one that matters most first."""
        features = list(self.factors.features)
        nodes = self.ensemble.nodes
        terms = []
        for tree, pair in enumerate(self.term_columns.tolist()):
            positions = [j for j in pair if j != NO_COLUMN]
            lines = sorted(lines_of(self.ensemble, tree, positions), key=_place)
            leaves = [line.node for line in lines]
            terms.append(
                CardTerm(
                    columns=[features[j] for j in positions],
                    lines=lines,
                    points=self._sign * nodes.value[leaves] + 0.0,
                    std_errors=self.std_errors[leaves],
                    shares=nodes.weight[leaves] / nodes.weight[leaves].sum(),
                )
            )
        return sorted(terms, key=lambda term: -term.importance)

    @property
    def summary(self) -> pl.DataFrame:
        rows = [
            (term.name, "curve" if len(term.columns) == 1 else "surface", term.importance, len(term.lines))
            for term in self.terms
        ]
        schema = {"term": pl.String, "kind": pl.String, "importance": pl.Float64, "n_lines": pl.Int64}
        return pl.DataFrame(rows, schema, orient="row")

    @cached_property
    def table(self) -> pl.DataFrame:
        """The baseline, the curves, and then the surfaces."""
        terms = sorted(self.terms, key=lambda term: len(term.columns))
        texts: list[list[str | None]] = [["(baseline)", None, None, None, None]]
        for term in terms:
            for line in term.lines:
                cells: list[str | None] = [term.name]
                for column, condition in zip(term.columns, line.conditions, strict=True):
                    cells += [column.name, condition_text(column, condition, is_alone=len(term.columns) == 1)]
                texts.append([*cells, None, None][:5])
        names = "term", "column", "condition", "column_2", "condition_2"
        baseline = self._sign * self.ensemble.baseline[None] + 0.0
        points = np.concatenate([baseline, *(term.points for term in terms)])
        errors = np.concatenate([np.full_like(baseline, np.nan), *(term.std_errors for term in terms)])
        endings = [f"_{name}" for name in self.classes] or [""]
        numbers: dict[str, Any] = {f"points{ending}": points[:, k] for k, ending in enumerate(endings)}
        numbers |= {f"std_error{ending}": errors[:, k] for k, ending in enumerate(endings)}
        numbers["share"] = np.concatenate([[1.0], *(term.shares for term in terms)])
        table = pl.DataFrame(texts, dict.fromkeys(names, pl.String), orient="row")
        return table.hstack(pl.DataFrame(numbers, nan_to_null=True))

    @property
    def steps(self) -> list[str]:
        """How to use the table."""
        label = self.outcome.label
        steps = [
            "Start from the points of the baseline.",
            "In each term, find the one line whose conditions the row meets, and add its points.",
        ]
        if self.factors.has_offset:
            offset = self.factors.formula.offset
            steps.append("Add the row's offset." if offset is None else f"Add the offset, {offset.text}.")
        if self.ensemble.link == IDENTITY:
            return [*steps, f"The sum is the prediction of {label}."]
        if self.ensemble.link == LOG:
            return [*steps, f"The prediction of {label} is EXP(sum)."]
        if self.ensemble.link == LOGIT:
            return [*steps, f"The probability that {label} is {self._positive} is 1 / (1 + EXP(-sum))."]
        return [*steps, "Do so for each class. Its probability is its EXP(sum), over the total of those of all."]

    def save(self, path: str | os.PathLike[str]) -> None:
        if Path(path).suffix.lower() != ".xlsx":
            raise YanagiError(f"A scorecard is written as a workbook, so end the name {Path(path).name!r} in .xlsx.")
        steps = pl.DataFrame({"step": range(1, len(self.steps) + 1), "what to do": self.steps})
        write_workbook(path, {"Scorecard": self.table, "How to use": steps, "Terms": self.summary})


def _place(line: Line) -> list[tuple[bool, float]]:
    """Numbers go upward, and missing values last."""
    return [
        (
            not each.takes_numbers or (each.takes_missing and bool(each.levels)),
            -np.inf if each.above is None else each.above,
        )
        for each in line.conditions
    ]


def condition_text(column: Column, condition: Condition, is_alone: bool) -> str:
    """A level that was never seen counts as missing. `is_alone`: the term's other lines name all the other levels."""
    if condition == Condition():
        return "any"
    if column.is_nominal:
        levels = ", ".join(_value_text(column, code) for code in sorted(condition.levels))
        if not condition.takes_missing:
            return levels
        return "any other or missing" if is_alone else f"any but {levels}, or missing"
    if not condition.takes_numbers:
        return "missing"
    bounds = [] if condition.above is None else [f"> {_value_text(column, condition.above)}"]
    if condition.up_to < np.inf:
        bounds.append(f"≤ {_value_text(column, condition.up_to)}")
    text = " and ".join(bounds) or "not missing"
    if column.kind == "boolean" and len(bounds) == 1:
        text = str(condition.above is not None)
    return f"{text}, or missing" if condition.takes_missing else text


def _value_text(column: Column, value: float) -> str:
    """With every digit. A level is quoted, since it may hold a comma or be called "missing"."""
    text = column.text(value, digits=None)
    return json.dumps(text, ensure_ascii=False) if column.has_levels else text
