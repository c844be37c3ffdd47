"""Reading a series of Polars or pandas, an array or a list of cells, into `Values`."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import count
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.wording import listing
from yanagi.data.frames.forking import is_forked
from yanagi.data.frames.values import (
    LONG_INTEGER,
    Kind,
    Values,
    has_long_integers,
    integer_array,
    is_pandas,
    level_text,
)
from yanagi.data.zones import MICROSECONDS_A_DAY, common_zone, from_clock, zone_name, zone_of

_FEW_ROWS = 300
_SAMPLE_ROWS = 2_000
_FEWEST_ROWS_TO_SAMPLE = 10_000


class CellTypeError(YanagiError, TypeError):
    """A cell holds something that is no number, text or date. scikit-learn expects a TypeError for it."""


def values_of(column: Any, name: str) -> Values:
    """Read a Polars or pandas series, or a one-dimensional array."""
    if isinstance(column, np.ndarray):
        return _from_numpy(column, name)
    if not isinstance(column, pl.Series):
        return _from_pandas(column, name)
    return _from_polars_cells(column, name) if is_forked() else _from_polars(column, column.dtype, name)


def values_of_many(columns: Sequence[pl.Series]) -> list[Values]:
    """Read the series of a wide frame. Polars plans a query for the codes of an Enum, so here one query gives all."""
    dtypes = [series.dtype for series in columns]
    enums = [columns[j].alias(str(j)) for j, dtype in enumerate(dtypes) if isinstance(dtype, pl.Enum)]
    codes = iter(pl.DataFrame(enums).select(pl.all().to_physical()).get_columns() if enums else ())
    return [
        _from_enum(dtype, next(codes)) if isinstance(dtype, pl.Enum) else _from_polars(series, dtype, series.name)
        for series, dtype in zip(columns, dtypes, strict=True)
    ]


def _from_numpy(array: NDArray[Any], name: str) -> Values:
    kind = array.dtype.kind
    if kind == "f":
        return Values("number", array if array.dtype in (np.float32, np.float64) else array.astype(np.float64))
    if kind in "iub":
        exact = array if has_long_integers(array) else None
        return Values("boolean" if kind == "b" else "number", array.astype(np.float64), whole=kind != "b", exact=exact)
    if kind == "M":
        days = array.astype("M8[us]", copy=False).view(np.int64) / MICROSECONDS_A_DAY
        days[np.isnat(array)] = np.nan
        return Values("datetime", days)
    if kind == "m":
        return Values("number", array / np.timedelta64(1, "s"))
    if kind == "c":
        raise YanagiError(f"Complex data not supported: split column {name!r} into its real and imaginary parts.")
    return _from_objects((array.astype(str) if kind == "S" else array).tolist(), name)


def _from_polars(series: pl.Series, dtype: pl.DataType, name: str) -> Values:
    if dtype.is_float():
        return _from_numpy(series.to_numpy(), name)
    series = series.alias("")  # Polars would take a name such as `*` for a pattern
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        kind: Kind = "boolean" if dtype == pl.Boolean else "number"
        numbers = series.cast(pl.Float64).to_numpy()
        exact = _long_integers(series)
        return Values(kind, numbers, whole=dtype.is_integer() or exact is not None, exact=exact)
    if isinstance(dtype, pl.Enum):
        return _from_enum(dtype, series.to_physical())
    if dtype in (pl.String, pl.Categorical) and len(series) > _FEW_ROWS:
        return _from_text(series) if dtype == pl.String else _from_categorical(series)
    if dtype.is_temporal():
        values = _from_numpy((series.cast(pl.Duration) if dtype == pl.Time else series).to_numpy(), name)
        return values._replace(time_zone=zone_of(series))
    return _from_objects(series.to_list(), name)


def _from_enum(dtype: pl.Enum, physical: pl.Series) -> Values:
    return Values("ordered", _signed(physical), tuple(dtype.categories.to_list()), declared=True)


def _long_integers(series: pl.Series) -> NDArray[Any] | None:
    """`Values.exact`. Databases often give their ids as decimals with no places."""
    dtype = series.dtype
    if not (dtype.is_integer() or (isinstance(dtype, pl.Decimal) and dtype.scale == 0)):
        return None
    ends: list[Any] = [series.min(), series.max()]
    if all(abs(end or 0) < LONG_INTEGER for end in ends):
        return None
    if dtype in (pl.Int64, pl.UInt64):
        return series.fill_null(0).to_numpy()
    return integer_array([int(cell or 0) for cell in series.to_list()])


def _from_text(text: pl.Series) -> Values:
    if len(text) >= _FEWEST_ROWS_TO_SAMPLE:
        sample = text.gather_every(len(text) // _SAMPLE_ROWS + 1)
        levels = _distinct(sample)
        if 8 * len(levels) < len(sample):  # if they are few, they are most often all
            coded = text.cast(pl.Enum(levels), strict=False)
            if coded.null_count() == text.null_count():
                return Values("category", _codes(coded), tuple(levels.to_list()))
    levels = _distinct(text)
    return Values("category", _codes(text.cast(pl.Enum(levels))), tuple(levels.to_list()))


def _distinct(series: pl.Series) -> pl.Series:
    distinct = series.unique()
    return distinct.drop_nulls() if distinct.has_nulls() else distinct


def _from_categorical(series: pl.Series) -> Values:
    """Its codes number the levels of all the columns in the process."""
    levels = _distinct(series)
    used = _codes(levels)
    own_code = np.full(used.max(initial=0) + 2, -1, np.int32)
    own_code[used] = np.arange(len(used))
    return Values("category", own_code.take(_codes(series)), tuple(levels.to_list()))


def _from_polars_cells(series: pl.Series, name: str) -> Values:
    """Slower, but it asks nothing of Polars' threads."""
    cells = series.to_list()
    if not isinstance(series.dtype, pl.Enum):
        return _from_objects(cells, name)
    codes = {level: code for code, level in enumerate(series.dtype.categories.to_list())}
    return Values("ordered", np.array([codes.get(cell, -1) for cell in cells], np.int32), tuple(codes), declared=True)


def _codes(series: pl.Series) -> NDArray[Any]:
    return _signed(series.to_physical())


def _signed(codes: pl.Series) -> NDArray[Any]:
    """With -1 for a missing value."""
    if codes.has_nulls():
        return codes.cast(pl.Int32).fill_null(-1).to_numpy()
    return codes.to_numpy().astype(np.int32)


def _from_pandas(series: Any, name: str) -> Values:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(series.to_numpy(), name)
    if is_pandas(dtype, "CategoricalDtype"):
        levels = [level if isinstance(level, str | int | float) else str(level) for level in dtype.categories.tolist()]
        if len({isinstance(level, str) for level in levels}) > 1:
            levels = [level_text(level) for level in levels]
        return Values("ordered" if dtype.ordered else "category", series.array.codes, tuple(levels), declared=True)
    if dtype.kind in "fiub":
        numbers = series.to_numpy(np.float64, na_value=np.nan)
        exact = None
        if dtype.kind in "iu" and has_long_integers(numbers):
            exact = series.to_numpy(f"{dtype.kind}8", na_value=0)
        return Values("boolean" if dtype.kind == "b" else "number", numbers, whole=dtype.kind in "iu", exact=exact)
    if is_pandas(dtype, "DatetimeTZDtype"):
        return _from_numpy(series.dt.tz_convert(None).to_numpy(), name)._replace(time_zone=zone_name(dtype.tz))
    if is_pandas(dtype, "PeriodDtype"):
        return _from_numpy(series.dt.start_time.to_numpy(), name)
    try:
        codes, distinct = series.array.factorize()
    except (TypeError, NotImplementedError):
        return _from_objects(series.tolist(), name)
    return _from_distinct(codes, distinct.tolist(), name)


def _from_objects(cells: list[Any], name: str) -> Values:
    first = next((cell for cell in cells if cell is not None), None)
    if type(first) is float and set(map(type, cells)) <= {float, type(None)}:
        return Values("number", np.array(cells, np.float64))
    places = defaultdict[Any, int](count().__next__)
    try:
        codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    except TypeError:
        raise _unreadable(cells, name) from None
    return _from_distinct(codes, list(places), name)


def _unreadable(cells: Iterable[Any], name: str) -> YanagiError:
    types = sorted({type(cell).__name__ for cell in cells if not _is_missing(cell)})
    return CellTypeError(
        f"Column {name!r} holds values of type {listing(types)}: each argument must be a string, a number, "
        "a boolean or a date. Convert the column or leave it out."
    )


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | np.datetime64 | Decimal):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _is_integer(cell: Any) -> bool:
    return isinstance(cell, Integral) or (isinstance(cell, Decimal) and cell.as_tuple().exponent == 0)


def _from_dates(cells: list[Any], name: str) -> Values:
    """These dates or times, and then one missing value. Those without a zone are in the zone of the others."""
    zones = [getattr(cell, "tzinfo", None) for cell in cells]
    in_utc = [
        cell if zone is None else cell.astimezone(dt.UTC).replace(tzinfo=None)
        for cell, zone in zip(cells, zones, strict=True)
    ]
    days = _from_numpy(np.array([*in_utc, None], "M8[us]"), name).array
    distinct = {repr(zone): zone for zone in zones if zone is not None}  # not every library's zones can be hashed
    time_zone = common_zone(map(zone_name, distinct.values()))
    bare = np.flatnonzero([zone is None for zone in zones])
    days[bare] = from_clock(days[bare], time_zone)
    return Values("datetime", days, time_zone=time_zone)


def _from_distinct(codes: NDArray[Any], distinct: list[Any], name: str) -> Values:
    """Python objects have no dtype, so their distinct values say what the column is."""
    if distinct and set(map(type, distinct)) == {str}:
        return Values("category", codes, tuple(distinct))
    present = np.array([not _is_missing(cell) for cell in distinct] + [False])
    cells = [cell for cell, keep in zip(distinct, present, strict=False) if keep]
    codes = np.where(present, np.cumsum(present) - 1, -1)[codes]
    types = set(map(type, cells))

    def only(*wanted: type) -> bool:
        return all(issubclass(found, wanted) for found in types)

    if only(Real, Decimal, np.bool_):
        kind: Kind = "boolean" if types and only(bool, np.bool_) else "number"
        numbers = np.array([*cells, np.nan], np.float64)
        if has_long_integers(numbers) and all(map(_is_integer, cells)):
            return Values(kind, numbers[codes], whole=True, exact=integer_array([*map(int, cells), 0])[codes])
        return Values(kind, numbers[codes], whole=kind == "number" and only(Integral))
    if only(dt.date, np.datetime64):
        return _from_dates(cells, name).take(codes)
    if only(dt.timedelta):
        return _from_numpy(np.array([*cells, None], "m8[us]")[codes], name)
    if only(dt.time):
        seconds = [cell.hour * 3600 + cell.minute * 60 + cell.second + cell.microsecond / 1e6 for cell in cells]
        return Values("number", np.array([*seconds, np.nan])[codes])
    if not only(str, Real, Decimal, np.bool_, dt.date):
        raise _unreadable(cells, name)
    if not only(str):
        words = [code for code, cell in enumerate(cells) if isinstance(cell, str)]
        n_rows = int(np.isin(codes, words).sum())
        examples = Examples.of(cells[code] for code in words)
        warn(Notice("mixed_types", column=name, count=n_rows, examples=examples))
    merged = _from_objects([level_text(cell) for cell in cells], name)
    return merged._replace(array=np.append(merged.array, -1)[codes])
