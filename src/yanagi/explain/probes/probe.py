"""The questions that explanations ask of a model, answered in the general way: by predicting made-up rows."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.notices import collected
from yanagi.core.types import Floats, Indices
from yanagi.data.formula.expression import Expression
from yanagi.explain.background import Background
from yanagi.explain.probes.focus import Focus, Parts
from yanagi.explain.probes.margins import Margins, Member
from yanagi.losses.links import IDENTITY, Link
from yanagi.models.base import Model
from yanagi.parallel.threads import checkpoint, spans

Result = TypeVar("Result")
Grid = dict[int, Floats]
"""For each column that varies, its encoded value at each point."""
Orders = list[Indices]
Function = Callable[[Columns], Floats]

CELLS_IN_A_BATCH = 2**22
# For reasons. Their product is the predictions that a row takes.
_DRAWS = 6
_LEADING_COLUMNS = 8


class Attribution(NamedTuple):
    """Shapley values, (rows, columns, outputs), with their base and a few words on how they were found."""

    values: Floats
    base: Floats
    method: str

    @staticmethod
    def average(parts: "list[tuple[float, Attribution]]") -> "Attribution":
        """Of several models, whose weights add up to 1."""
        weights = [weight for weight, _ in parts]
        return Attribution(
            np.tensordot(weights, [part.values for _, part in parts], 1),
            np.tensordot(weights, [part.base for _, part in parts], 1),
            " and ".join(dict.fromkeys(part.method for _, part in parts)),
        )


@dataclass(frozen=True)
class KnownPart:
    """A model's offset, as a function of the user's columns."""

    compute: Function
    sources: frozenset[int]
    """The user's columns that it is made from."""

    def __call__(self, columns: Columns) -> Floats:
        return quietly(self.compute, columns)


@dataclass(frozen=True)
class Route:
    """The way from the user's columns to those of a model, which may lie inside a workflow or a blend."""

    step: Callable[[Columns], Columns] | None
    sources: dict[str, frozenset[int]]
    """For each of the model's columns, the user's columns that it is made from."""
    offset: KnownPart | None = None

    def __call__(self, columns: Columns) -> Columns:
        return columns if self.step is None else quietly(self.step, columns)

    def sources_of(self, *factors: Expression) -> frozenset[int]:
        if len(factors) == 1 and factors[0].is_column:
            return self.sources[factors[0].value]
        return frozenset().union(*(self.sources[name] for factor in factors for name in factor.columns))


class Lineage:
    """The user's columns behind each of a model's parts: its features, or its terms."""

    def __init__(self, sources: list[frozenset[int]]) -> None:
        self.sources = sources
        self._parts_with: dict[int, list[int]] = {}
        for part, columns in enumerate(sources):
            for column in columns:
                self._parts_with.setdefault(column, []).append(part)

    @cached_property
    def owners(self) -> NDArray[np.int64] | None:
        """Each part's column, or None unless every part is made of just one."""
        single = all(len(columns) == 1 for columns in self.sources)
        return np.array([min(columns) for columns in self.sources], np.int64) if single else None

    def shares(self, n_columns: int) -> Floats | None:
        """(parts, columns), by which a part's columns share its value equally. None if a part is made of none."""
        shares = np.zeros((len(self.sources), n_columns))
        for own, columns in zip(shares, self.sources, strict=True):
            if not columns:
                return None
            own[list(columns)] = 1 / len(columns)
        return shares

    def made_of(self, group: list[int]) -> list[int] | None:
        """The parts that these columns make, or None if some of them also need another column."""
        parts = sorted({part for column in group for part in self._parts_with.get(column, ())})
        return parts if all(self.sources[part] <= set(group) for part in parts) else None


def quietly(step: Callable[[Columns], Result], columns: Columns) -> Result:
    """Warnings about made-up rows would only mislead."""
    with collected():
        return step(columns)


class Probe:
    """Works for any model. Subclasses know a model's structure, and give the same answers faster or exactly.

    Scores are (rows, outputs), before the `link`. All columns and grids are the user's own, encoded.
    """

    link: Link = IDENTITY
    note = ""
    """For the end of an explanation's `method`: what became of another library's trees."""

    def __init__(self, model: Model, route: Route) -> None:
        self.model = model
        self.route = route

    @property
    def has_shortcuts(self) -> bool:
        return type(self) is not Probe

    @cached_property
    def lineage(self) -> Lineage:
        """The user's columns behind each of the model's features."""
        factors = self.model.factors_.spans
        return Lineage([self.route.sources_of(factor) for factor, span in factors.items() for _ in span])

    def features(self, columns: Columns) -> Columns:
        """What the model's formula makes of the columns."""
        factors = self.model.factors_
        return self.route(columns) if factors.plain else quietly(factors.evaluate, self.route(columns))

    def scores(self, columns: Columns) -> Floats:
        offset = None if self.route.offset is None else self.route.offset(columns)
        predict = partial(self.model.predict_encoded, offset=offset)
        return quietly(predict, self.route(columns)).reshape(columns.n_rows, -1)

    def predicts(self, columns: Columns) -> NDArray[np.bool_]:
        """Which rows have a prediction."""
        return ~np.isnan(self.scores(columns)[:, 0])

    def curves(self, columns: Columns, grid: Grid) -> Floats:
        """(rows, points, outputs): each row's scores at each point."""
        n_rows = columns.n_rows
        n_points = count_points(grid)
        parts = []
        for span in spans(n_points, 1 + n_rows * n_points * columns.n_columns // CELLS_IN_A_BATCH):
            checkpoint()
            stacked = [
                np.repeat(grid[j][slice(*span)], n_rows) if j in grid else np.tile(columns.column(j), span[1] - span[0])
                for j in range(columns.n_columns)
            ]
            parts.append(self.scores(Columns(stacked)).reshape(span[1] - span[0], n_rows, -1))
        return np.concatenate(parts).transpose(1, 0, 2)

    def summed_curve(self, columns: Columns, grid: Grid, weights: Floats) -> Floats:
        """(points, outputs): the weighted sum of the rows' curves."""
        return np.tensordot(weights, self.curves(columns, grid), 1)

    def shuffled(self, columns: Columns, groups: list[list[int]], orders: Orders) -> Iterator[Floats]:
        """For each group and then each order, the scores when the group's columns come from the rows in that order."""
        for group, order in itertools.product(groups, orders):
            checkpoint()
            yield self.scores(columns.replace({j: columns.column(j)[order] for j in group}))

    def walks(self, columns: Columns, others: Columns, turns: NDArray[np.int64]) -> Floats:
        """(walks, steps, rows, outputs): the scores on the way from each of `others` to each row, without the ends.

        `turns` is (walks, columns). At step s, from 0, the columns whose turn is s or less have the row's cells.
        """
        n_steps = columns.n_columns - 1
        start, step = np.divmod(np.arange(len(turns) * n_steps), n_steps)
        scores = mixed(self.scores, columns, others, start, lambda part: turns[start[part]] <= step[part, None])
        return scores.reshape(len(turns), n_steps, *scores.shape[1:])

    def exact_shap(self, columns: Columns, background: Background) -> Attribution | None:
        """Of the scores, or None if there is no exact way. Unless rows are given, it may have its own reference."""
        return None

    def quick_shap(self, columns: Columns, background: Background, focus: Focus) -> Parts | None:
        """For reasons: in some microseconds a row, and estimated if need be. None if the usual way is to serve.

        The way follows the model and never the rows, so that a row's values are the same in any company.
        """
        return self._by_margins(
            [Member(self.scores)], columns, background, focus, n_draws=_DRAWS, n_leading=_LEADING_COLUMNS
        )

    def _by_margins(
        self,
        members: Sequence[Member],
        columns: Columns,
        background: Background,
        focus: Focus,
        *,
        n_draws: int,
        n_leading: int,
    ) -> Parts | None:
        summary = background.learned
        if summary is None:
            return None
        margins = Margins.of(members, background.rows(self), summary, background.model.schema_, n_draws)
        method = f"estimated: each column's effect when it comes first and last, {background.words}"
        return margins.parts(columns, focus, max(2, round(n_leading * focus.effort)), method)


def mixed(
    function: Function,
    columns: Columns,
    others: Columns,
    other_of: Indices,
    known: Callable[[slice], NDArray[np.bool_]],
) -> Floats:
    """(mixes, rows, outputs). A mix has a row's cells where they are known, and elsewhere those of one of `others`.

    `known` gives (mixes, columns) for some of the mixes at a time, since all would take the square of the columns.
    """
    own = columns.to_matrix().T[:, None]
    theirs = others.to_matrix().T
    parts = []
    for span in spans(len(other_of), 1 + len(other_of) * own.size // CELLS_IN_A_BATCH):
        checkpoint()
        cells = np.empty((columns.n_columns, span[1] - span[0], columns.n_rows))
        cells[:] = theirs[:, other_of[slice(*span)], None]
        np.copyto(cells, own, where=known(slice(*span)).T[..., None])
        parts.append(function(Columns(cells.reshape(len(cells), -1).T)).reshape(*cells.shape[1:], -1))
    return np.concatenate(parts)


def count_points(grid: Grid) -> int:
    return len(next(iter(grid.values())))


def at_points(columns: Columns, grid: Grid) -> Columns:
    """The first row, once for each point."""
    return columns.take(np.zeros(count_points(grid), np.intp)).replace(grid)
