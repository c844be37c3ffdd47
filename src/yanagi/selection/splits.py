"""Holding rows out: once for a test, or again and again for resampling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.folds import Fold, Units, binned, bootstrap_folds, dealt_folds, rolling_folds
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import ColumnLike, Indices, SeedLike, TableLike
from yanagi.data.column import learn_levels
from yanagi.data.fitting.training import read_groups, read_time
from yanagi.data.frames.table import Table, take_rows
from yanagi.data.frames.values import LEVELLED
from yanagi.selection.copies import comparable_numbers, copies_in
from yanagi.selection.help_text import RESAMPLING

Frame = TypeVar("Frame")

_MOST_FOLDS = 100_000
_DISTINCT_ROW = "distinct row"


def _as_rows(data: Any) -> Table:
    """A table as it is. Of anything else that has a length, such as a list of texts, only equal strings are copies."""
    is_list = isinstance(data, Sequence) and not isinstance(data, str)
    if is_list or len(getattr(data, "shape", (0, 0))) != 2:
        items = list(data)
        if all(isinstance(item, str) or item is None for item in items):
            codes: dict[str | None, int] = {}
            return Table(np.array([codes.setdefault(item, len(codes)) for item in items], np.float64)[:, None])
        try:
            return Table(data)
        except (ValueError, TypeError):  # lists of words, say, or images
            return Table(np.arange(len(items), dtype=np.float64)[:, None])
    return Table.of(data)


def _read_strata(table: Table, given: ColumnLike | None, rows: Indices | None) -> Indices | None:
    if given is None:
        return None
    values = table.beside(given, "strata").take(rows)
    if values.exact is not None:
        return binned(values.as_levels().array)
    if values.kind not in LEVELLED:
        return binned(values.array)
    levels, positions = learn_levels(values, "strata", sort=True)
    return np.array([*positions, len(levels)])[values.array]


def _units(
    table: Table,
    rows: Indices | None,
    *,
    strata: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    outcome: NDArray[Any] | None = None,
    predictors: Sequence[str] | None = None,
    by_time: bool = False,
) -> Units:
    n_rows = table.n_rows if rows is None else len(rows)
    if n_rows == 0:
        raise YanagiError("The table has no rows, so there is nothing to split.")
    if time is None and groups is None and not by_time:
        copies = copies_in(table, rows, outcome, predictors)
        return Units.of(n_rows, _read_strata(table, strata, rows), copies, _DISTINCT_ROW)
    if time is None:
        return Units.of(n_rows, _read_strata(table, strata, rows), read_groups(table, groups, rows))
    if strata is not None or groups is not None:
        raise YanagiError("A split by time holds out the latest rows, so it cannot follow strata or groups too.")
    return Units.of(n_rows, None, read_time(table, time, rows), "distinct time")


def split_rows(
    data: Any,
    prop: float = 0.8,
    *,
    strata: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    validation: float | None = None,
    random_state: SeedLike = 0,
) -> tuple[Indices, ...]:
    """The row numbers of each part of `initial_split`. `data` may be just a number of rows."""
    check_number("prop", prop, above=0, below=1)
    check_number("validation", validation, above=0, below=round(1 - prop, 12), also=(None,))
    table = Table.of(np.empty((int(data), 0)) if isinstance(data, Integral) else data)
    units = _units(table, None, strata=strata, groups=groups, time=time)
    shares = np.array([prop] if validation is None else [prop, prop + validation])
    units.require(len(shares) + 1, "a split")
    rng = np.random.default_rng(seed_from(random_state))
    order = units.interleaved(rng) if time is None else np.arange(len(units.sizes))
    return tuple(units.rows(part) for part in np.split(order, units.cuts(order, shares)[1:-1]))


@documented(RESAMPLING)
def initial_split(
    data: Frame,
    prop: float = 0.8,
    *,
    strata: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    validation: float | None = None,
    random_state: SeedLike = 0,
) -> tuple[Frame, ...]:
    """Split a table into rows to train on and rows to test on.

    Parameters
    ----------
    $data
    prop : float, default=0.8
        The share of the rows to train on.
    $strata
    $whole_groups
    time : str or array, optional
        With it, the latest rows are held out, and rows of one moment stay together. It does not go with `strata` or
        `groups`.
    validation : float, optional
        The share of the rows for a third part, between the other two.
    $random_state

    Returns
    -------
    tuple of tables
        They are `train, test`, or with a `validation` share `train, validation, test`. A frame keeps its type, and rows
        keep their order.

    Examples
    --------
    $diamonds
    >>> train, test = yg.initial_split(diamonds, 0.75, strata="price")
    >>> len(train), len(test)
    (405, 135)
    """
    table = Table.of(data)
    parts = split_rows(
        table, prop, strata=strata, groups=groups, time=time, validation=validation, random_state=random_state
    )
    return tuple(take_rows(table.data, rows) for rows in parts)


@dataclass(frozen=True, eq=False, kw_only=True)
class Folds:
    """A plan for resampling, not yet tied to a table. It also serves as scikit-learn's `cv`."""

    kind: str
    count: int
    repeats: int = 1
    strata: ColumnLike | None = None
    groups: ColumnLike | None = None
    time: ColumnLike | None = None
    gap: int = 0
    window: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if hasattr(self.count, "shape") and not isinstance(self.count, Integral):
            raise YanagiError(f"{self.kind} takes no table: pass {self.kind}(10) as folds=, or call its split(data).")
        fewest = 2 if self.kind.endswith("vfold") else 1
        check_number("The number of folds", self.count, at_least=fewest, at_most=_MOST_FOLDS, whole=True)
        check_number("repeats", self.repeats, at_least=1, at_most=_MOST_FOLDS // self.count, whole=True)
        check_number("gap", self.gap, at_least=0, whole=True)
        check_number("window", self.window, at_least=1, whole=True, also=(None,))

    def __repr__(self) -> str:
        arguments = [str(self.count)]
        if self.repeats > 1:
            arguments.append(f"repeats={self.repeats}")
        roles = {"strata": self.strata, "groups": self.groups, "time": self.time}
        arguments += [f"{role}={given!r}" for role, given in roles.items() if isinstance(given, str)]
        return f"{self.kind}({', '.join(arguments)})"

    def get_n_splits(
        self, X: TableLike | None = None, y: ColumnLike | None = None, groups: ColumnLike | None = None
    ) -> int:
        """The number of folds, repeats included."""
        return self.count * self.repeats

    def split(self, X: TableLike, y: ColumnLike | None = None, groups: ColumnLike | None = None) -> list[Fold]:
        """Each fold's `analysis` and `assessment` row numbers in `X`: a table, or anything else that has a length."""
        table = _as_rows(X)
        has_outcome = y is not None and np.ndim(y) == 1
        outcome = comparable_numbers(table.beside(y, "y")) if has_outcome else None
        return self.following(groups, None).split_among(table, None, outcome)

    def following(self, groups: ColumnLike | None, time: ColumnLike | None) -> "Folds":
        """The same plan, taking these groups or this time if it names none of its own."""
        if self.kind == "time_folds":
            return self if self.time is not None else replace(self, time=time)
        return self if self.groups is not None else replace(self, groups=groups)

    def split_among(
        self,
        table: Table,
        rows: Indices | None,
        outcome: NDArray[Any] | None = None,
        predictors: Sequence[str] | None = None,
    ) -> list[Fold]:
        """Folds of only these rows, or of all for None. The last two arguments are those of `copies_in`."""
        if self.kind == "group_vfold" and self.groups is None:
            raise YanagiError("group_vfold needs the groups: pass groups=, as a column's name or an array.")
        by_time = self.kind == "time_folds"
        units = _units(
            table,
            rows,
            strata=self.strata,
            groups=self.groups,
            time=self.time,
            outcome=outcome,
            predictors=predictors,
            by_time=by_time,
        )
        rng = np.random.default_rng(self.seed)
        if by_time:
            folds = rolling_folds(units, self.count, self.gap, self.window)
        elif self.kind == "bootstraps":
            folds = bootstrap_folds(units, self.count, rng)
        else:
            # Leaving one row out at a time becomes leaving out one row with its copies.
            is_short = units.noun == _DISTINCT_ROW and len(units.sizes) < self.count <= len(units.of_row)
            count = len(units.sizes) if is_short else self.count
            folds = [fold for _ in range(self.repeats) for fold in dealt_folds(units, count, rng)]
        return folds if rows is None else [Fold(rows[analysis], rows[assessment]) for analysis, assessment in folds]


@documented(RESAMPLING)
def vfold(
    v: int = 10,
    *,
    repeats: int = 1,
    strata: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    random_state: SeedLike = 0,
) -> Folds:
    """Plan random folds, in which each row is assessed once a repeat.

    Parameters
    ----------
    v : int, default=10
        The number of folds.
    $repeats
    $strata
    $whole_groups
    $random_state

    Returns
    -------
    $plan

    Examples
    --------
    $diamonds
    >>> [len(fold.assessment) for fold in yg.vfold(3).split(diamonds)]
    [180, 180, 180]
    """
    return Folds(kind="vfold", count=v, repeats=repeats, strata=strata, groups=groups, seed=seed_from(random_state))


@documented(RESAMPLING)
def group_vfold(
    v: int = 10,
    groups: ColumnLike | None = None,
    *,
    repeats: int = 1,
    strata: ColumnLike | None = None,
    random_state: SeedLike = 0,
) -> Folds:
    """Plan folds of about equal size that never divide a group.

    Parameters
    ----------
    v : int, default=10
        The number of folds.
    groups : str or array, optional
        Each row's group. By default they are the `groups` of the resampling.
    $repeats
    $strata
    $random_state

    Returns
    -------
    $plan

    Examples
    --------
    >>> import yanagi as yg
    >>> visits = {"patient": ["a", "a", "b", "b"], "pulse": [61, 64, 80, 78]}
    >>> sorted(fold.assessment.tolist() for fold in yg.group_vfold(2, "patient").split(visits))
    [[0, 1], [2, 3]]
    """
    if isinstance(v, str):
        raise YanagiError(f"The number of folds comes first: write group_vfold(5, groups={v!r}).")
    return Folds(
        kind="group_vfold", count=v, repeats=repeats, strata=strata, groups=groups, seed=seed_from(random_state)
    )


@documented(RESAMPLING)
def time_folds(v: int = 5, time: ColumnLike | None = None, *, gap: int = 0, window: int | None = None) -> Folds:
    """Plan folds that each assess a stretch of time from the rows before it.

    Parameters
    ----------
    v : int, default=5
        The number of folds.
    time : str or array, optional
        Each row's time. By default it is the `time` of the resampling, or else the order of the rows.
    gap : int, default=0
        The number of distinct times that are skipped before each assessed stretch.
    window : int, optional
        The most distinct times that a fold is fitted on. By default it takes all earlier ones.

    Returns
    -------
    $plan

    Examples
    --------
    >>> import yanagi as yg
    >>> for fold in yg.time_folds(2, "day").split({"day": [1, 2, 3, 4, 5, 6]}):
    ...     print(fold.analysis, fold.assessment)
    [0 1] [2 3]
    [0 1 2 3] [4 5]
    """
    if isinstance(v, str):
        raise YanagiError(f"The number of folds comes first: write time_folds(5, time={v!r}).")
    return Folds(kind="time_folds", count=v, time=time, gap=gap, window=window)


@documented(RESAMPLING)
def bootstraps(
    times: int = 25, *, strata: ColumnLike | None = None, groups: ColumnLike | None = None, random_state: SeedLike = 0
) -> Folds:
    """Plan folds that fit on rows drawn with replacement, and assess those never drawn.

    Parameters
    ----------
    times : int, default=25
        The number of folds.
    $strata
    groups : str or array, optional
        Each row's group. Whole groups are then drawn in place of rows.
    $random_state

    Returns
    -------
    $plan

    Examples
    --------
    $diamonds
    >>> [len(fold.analysis) for fold in yg.bootstraps(2).split(diamonds)]
    [540, 540]
    """
    return Folds(kind="bootstraps", count=times, strata=strata, groups=groups, seed=seed_from(random_state))
