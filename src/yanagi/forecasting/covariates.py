"""The other columns: known in advance, constant within a series, or of use only at a lag."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices, Singles
from yanagi.forecasting.panel import Panel
from yanagi.forecasting.reading import History

MOST_LEVELS = 250
_MOST_LAGGED = 6
_LEAST_CORRELATION = 0.08


@dataclass(frozen=True, kw_only=True)
class Covariate:
    name: str
    levels: tuple[str, ...] | None = None
    """None for numbers."""
    usual: float | None = None
    """The value or the level's code in most periods, if there is one. Effects are measured from it."""
    lag: int = 0
    """For a lagged column: by how many periods it leads the outcome."""

    @classmethod
    def learn(cls, column: pl.Series) -> Self:
        if not has_levels(column):
            numbers = _as_numbers(column)[:: len(column) // 100_000 + 1]
            distinct, counts = np.unique_counts(numbers[~np.isnan(numbers)])
            has_usual = len(counts) > 0 and counts.max() >= counts.sum() / 2
            return cls(name=column.name, usual=float(distinct[counts.argmax()]) if has_usual else None)
        tally = as_text(column).alias("level").value_counts().sort("count", "level", descending=[True, False])
        return cls(name=column.name, levels=tuple(tally["level"].head(MOST_LEVELS)), usual=0.0)

    def encode(self, column: pl.Series) -> Singles:
        """Numbers, or codes. A level that is not known is missing."""
        if self.levels is not None:
            codes = as_text(column).cast(pl.Enum(self.levels), strict=False).to_physical()
            return codes.cast(pl.Float32).to_numpy()
        if has_levels(column) and column.cast(pl.Float64, strict=False).null_count() > column.null_count():
            raise YanagiError(f"{self.name!r} holds numbers in the history that the model learned from, but text here.")
        return _as_numbers(column)

    def as_amount(self, values: Singles) -> Singles:
        """Numbers as they are. A level is 1 unless it is the usual one."""
        return values if self.levels is None else np.sign(values)

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        covariate = cls(**{**state, "levels": None if state["levels"] is None else tuple(state["levels"])})
        storage.checked_number(covariate.lag, 0, 2**31, whole=True)
        storage.require(isinstance(covariate.name, str), "a column has no name")
        return covariate


def has_levels(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def is_usable(column: pl.Series) -> bool:
    return has_levels(column) or column.dtype.is_numeric() or column.dtype == pl.Boolean


def as_text(column: pl.Series) -> pl.Series:
    """So that 7, 7.0 and "7" are one level. An empty cell is a level too, as where no promotion is named."""
    text = column.cast(pl.String).str.strip_chars()
    return (text.str.strip_suffix(".0") if column.dtype.is_float() else text).fill_null("")


def _as_numbers(column: pl.Series) -> Singles:
    numbers = column.cast(pl.Float32, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.float32("nan"))


def on_cells(covariate: Covariate, column: pl.Series, cells: Indices, n_cells: int, *, pooled: bool) -> Singles:
    """A value for each cell. Rows that are `pooled` give their mean, or their least usual level."""
    values = covariate.encode(column)
    spread = np.full(n_cells, np.nan, np.float32)
    if not pooled:
        spread[cells] = values
    elif covariate.levels is not None:
        np.fmax.at(spread, cells, values)
    else:
        seen = ~np.isnan(values)
        counts = np.bincount(cells[seen], minlength=n_cells)
        np.divide(np.bincount(cells[seen], values[seen], n_cells), counts, spread, where=counts > 0, casting="unsafe")
    return spread


def past_values(covariate: Covariate, column: pl.Series, history: History, panel: Panel) -> Singles:
    """A column of the history, for each cell."""
    cells = panel.cells(history.series, history.positions)
    return on_cells(covariate, column, cells, len(panel.values), pooled=history.roles.aggregate is not None)


def first_values(column: pl.Series, history: History, panel: Panel, until: int) -> pl.Series:
    """Each series' earliest value up to a period, or in its first period if that is later."""
    is_early = history.positions <= np.maximum(panel.first, until)[history.series]
    rows = np.flatnonzero(is_early & column.is_not_null().to_numpy())
    series = history.series[rows]
    ranks = (history.positions[rows] - panel.first[series]) * len(column) + rows
    earliest = np.full(panel.n_series, np.iinfo(np.int64).max)
    np.minimum.at(earliest, series, ranks)
    has_one = pl.Series(earliest < np.iinfo(np.int64).max)
    return column.gather(earliest % len(column)).zip_with(has_one, column.clear(panel.n_series))


def describe_series(columns: list[pl.Series], history: History, panel: Panel, until: int) -> dict[str, pl.Series]:
    """Of the columns that are constant within each series up to a period, a value for each series."""
    early = np.flatnonzero(history.positions <= until)
    static = {}
    for column in columns:
        firsts = first_values(column, history, panel, until)
        if (column.gather(early) == firsts.gather(history.series[early])).all():
            static[column.name] = firsts
    return static


def leading_columns(
    columns: list[pl.Series], known: list[Singles], history: History, panel: Panel, until: int, season: int
) -> list[Covariate]:
    """The few whose changes, up to a period, foretell the outcome's best. Each has the lag at which it does."""
    early = history.positions <= until
    spans = panel.sampled_series(until)
    most_lag = 2 * panel.reach
    outcomes = [_unexplained(panel.values[span], [each[span] for each in known], season) for span in spans]
    n_changes = sum(np.count_nonzero(each) for each in outcomes)
    scored = []
    for column in columns:
        covariate = Covariate.learn(column.filter(early))
        amounts = covariate.as_amount(past_values(covariate, column, history, panel))
        products = np.zeros(most_lag + 1)
        for span, outcome in zip(spans, outcomes, strict=True):
            size = 1 << (len(outcome) + most_lag).bit_length()
            spectrum = np.fft.rfft(outcome, size) * np.fft.rfft(_changes(amounts[span], season), size).conj()
            products += np.fft.irfft(spectrum, size)[: most_lag + 1]
        correlations = np.abs(products[1:]) / max(n_changes, 1)
        if correlations.max() > max(_LEAST_CORRELATION, 4 / max(n_changes, 1) ** 0.5):
            scored.append((correlations.max(), replace(covariate, lag=int(correlations.argmax()) + 1)))
    return [covariate for _, covariate in sorted(scored, key=lambda pair: -pair[0])[:_MOST_LAGGED]]


def _unexplained(values: Floats, known: list[Singles], season: int) -> Floats:
    """The outcome's changes, less what the known columns account for."""
    changes = _changes(values, season)
    if not known:
        return changes
    design = np.column_stack([_changes(each, season) * (changes != 0) for each in known])
    rest = changes - design @ np.linalg.lstsq(design, changes)[0]
    return rest / (np.sqrt(np.mean(rest**2)) or 1)


def _changes(values: Floats | Singles, season: int) -> Floats:
    """From one season before, in units of their spread. They are 0 where a value is missing."""
    changes = np.zeros(len(values))
    changes[season:] = np.nan_to_num(values[season:].astype(np.float64) - values[:-season])
    return changes / (np.sqrt(np.mean(changes**2)) or 1)
