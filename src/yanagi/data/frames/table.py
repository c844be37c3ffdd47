"""Any table that a user may pass, seen through one door."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, lru_cache
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.sparse import MOST_SPARSE_COLUMNS, SparseColumns, is_sparse
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_COLUMNS, check_limit
from yanagi.core.paths import quoted
from yanagi.core.wording import counted, listing
from yanagi.data.frames.alignment import check_aligned
from yanagi.data.frames.forking import check_polars_runs, is_forked
from yanagi.data.frames.origin import Origin, inheriting, origin_of, with_origin
from yanagi.data.frames.series import values_of, values_of_many
from yanagi.data.frames.values import (
    DATED,
    LEVELLED,
    LONG_INTEGER,
    Values,
    as_array,
    has_long_integers,
    integer_array,
    is_pandas,
    level_text,
)
from yanagi.data.names import no_such_column
from yanagi.data.zones import MICROSECONDS_A_DAY, UTC
from yanagi.parallel.remote import is_partitioned
from yanagi.parallel.threads import Threads

_ROWS_WORTH_THREADS = 50_000
_MANY_COLUMNS = 100
_FEWEST_READ_AT_ONCE = 4
_MOST_CELLS_READ_AT_ONCE = 2**18
_WIDE_MATRIX = 2_000


class Table:
    """A view of a frame, a matrix, a dict of columns or a list of rows. A matrix's columns are x0, x1, ..."""

    def __init__(self, data: Any) -> None:
        self.indexed = _indexed_part(data)
        data = _recognised(data)
        self.data = data
        self.is_sparse = is_sparse(data)
        self.named = not (isinstance(data, np.ndarray) or self.is_sparse)
        self.n_rows: int = data.shape[0]
        self.n_columns: int = data.shape[1]
        most_columns = MOST_SPARSE_COLUMNS if self.is_sparse else MOST_COLUMNS
        check_limit(self.n_columns, most_columns, "columns", "Is the table transposed?")
        if self.named and len(self.positions) < len(self.names):
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise YanagiError(f"More than one column is named {listing(repeated)}. Give each column its own name.")

    def __getstate__(self) -> tuple[Any, ...]:
        """The frame's record goes with it to another process."""
        return vars(self), origin_of(self.data)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        vars(self).update(state[0])
        with_origin(self.data, state[1])

    @staticmethod
    def of(data: Any) -> "Table":
        """`data` as a Table, unless it is one already."""
        return data if isinstance(data, Table) else Table(data)

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self.data.columns] if self.named else [f"x{j}" for j in range(self.n_columns)]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    @property
    def origin(self) -> Origin:
        """How the file that it came from was spelled."""
        return origin_of(self.data)

    @property
    def matrix(self) -> NDArray[Any] | None:
        """The whole table, if it is one dense array of numbers."""
        return None if self.named or self.is_sparse or self.data.dtype.kind not in "fiu" else self.data

    @cached_property
    def sparse(self) -> SparseColumns:
        """The whole table, which `is_sparse`."""
        return SparseColumns.of(self.data)

    @property
    def is_wide_matrix(self) -> bool:
        """Whether it is a matrix of numbers whose columns are best not taken one by one."""
        return self.is_sparse or (self.matrix is not None and self.n_columns > _WIDE_MATRIX)

    def has(self, names: Iterable[str]) -> bool:
        """Whether all of these are columns."""
        return all(name in self.positions for name in names)

    def require(self, names: Iterable[str]) -> None:
        """Refuse names that are not columns."""
        absent = [name for name in names if name not in self.positions]
        if absent:
            raise no_such_column(absent, self.names)

    def values(self, name: str) -> Values:
        """One column."""
        if name not in self.positions:
            raise no_such_column([name], self.names)
        position = self.positions[name]
        if isinstance(self.data, pl.DataFrame):
            return values_of(self.data.to_series(position), name)
        if self.is_sparse:
            return values_of(self.sparse.column(position), name)
        if self._array is None:
            return values_of(self.data[self.data.columns[position]], name)
        return values_of(_numbers_if_possible(self._array[:, position]), name)

    @cached_property
    def _array(self) -> NDArray[Any] | None:
        """The table, or the one array of floats that a wide pandas frame views. pandas is slow to give each column."""
        if not self.named:
            return self.data
        if len(self.names) < _MANY_COLUMNS or set(self.data.dtypes) not in ({np.dtype("f4")}, {np.dtype("f8")}):
            return None
        first = self.data.iloc[:1]
        return self.data.to_numpy() if np.shares_memory(first.to_numpy(), first.to_numpy()) else None

    def several(self, names: Collection[str], n_jobs: int | None = None) -> list[Values]:
        """Several columns, on threads where the table is long."""
        if self.n_rows >= _ROWS_WORTH_THREADS:
            return Threads(n_jobs).map(self.values, names)
        if len(names) >= _MANY_COLUMNS and isinstance(self.data, pl.DataFrame) and not is_forked():
            return self._many_series(names)
        at_once = self._numbers_at_once() if len(names) >= _FEWEST_READ_AT_ONCE else {}
        return [at_once[name] if name in at_once else self.values(name) for name in names]

    def _numbers_at_once(self) -> dict[str, Values]:
        """The columns of a small pandas frame of numbers, which is copied in less time than it is cut into series."""
        if self.n_rows * self.n_columns > _MOST_CELLS_READ_AT_ONCE or not is_pandas(self.data, "DataFrame"):
            return {}
        dtypes = self.data.dtypes.tolist()
        if not set(dtypes) <= {np.dtype("f8"), np.dtype("i8")}:
            return {}
        columns = self.data.to_numpy(np.float64).T
        is_whole = [dtype.kind == "i" for dtype in dtypes]
        if any(is_whole) and np.abs(columns[is_whole]).max(initial=0) >= LONG_INTEGER:
            return {}
        found = zip(self.names, columns, is_whole, strict=True)
        return {name: Values("number", column, whole=whole) for name, column, whole in found}

    def _many_series(self, names: Collection[str]) -> list[Values]:
        """Columns of a wide Polars frame."""
        self.require(names)
        positions = [self.positions[name] for name in names]
        found = []
        # In parts, since thousands of series that are alive at once set off Python's full garbage collection.
        for start in range(0, len(positions), _MANY_COLUMNS):
            found += values_of_many([self.data.to_series(j) for j in positions[start : start + _MANY_COLUMNS]])
        return found

    def check_aligned(self, **beside: Any) -> None:
        """Refuse pandas objects, among the table and these, whose rows have the same labels in different orders."""
        check_aligned({"the table": self.indexed, **beside})

    def beside(self, given: Any, role: str) -> Values:
        """A column given by its name or as one value a row: the outcome, weights, groups or time."""
        if isinstance(given, str):
            return self.values(given)
        self.check_aligned(**{role: given})
        values = vector_values(given, role)
        if len(values.array) != self.n_rows:
            raise YanagiError(
                f"{role} has {counted(len(values.array), 'value')}, but the table has {counted(self.n_rows, 'row')}."
            )
        return values


def _indexed_part(data: Any) -> Any:
    """The pandas frame or, of a dict of columns, the first pandas series. Its index labels the rows."""
    parts = data.values() if isinstance(data, Mapping) else [data]
    return next((part for part in parts if is_pandas(part, "DataFrame", "Series")), None)


def vector_values(given: Any, role: str) -> Values:
    """Read a series, a list, or a table of one column."""
    if isinstance(given, Values):
        return given
    if isinstance(given, pl.Series) or is_pandas(given, "Series"):
        return values_of(given, role)
    if is_pandas(given, "Categorical", "Index") or type(given).__module__.startswith("pandas.arrays"):
        import pandas as pd

        return values_of(pd.Series(given), role)
    if (isinstance(given, pl.DataFrame) or is_pandas(given, "DataFrame")) and given.shape[1] == 1:
        return values_of(given[given.columns[0]], role)
    array = as_array(given)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise YanagiError(f"{role} must be a column's name or hold one value a row; its shape is {array.shape}.")
    return values_of(array.reshape(-1), role)


def _numbers_if_possible(column: NDArray[Any]) -> NDArray[Any]:
    """NumPy turns the numbers of a mixed table into text. Codes such as 007 were text all along."""
    if column.dtype.kind != "U" or (np.char.startswith(column, "0") & np.char.isdigit(column) & (column != "0")).any():
        return column
    try:
        numbers = column.astype(np.float64)
    except ValueError:
        return column
    if has_long_integers(numbers) and np.char.isdigit(np.char.lstrip(column, "-")).all():
        return integer_array([int(cell) for cell in column.tolist()])
    return numbers


def _recognised(data: Any) -> Any:
    if isinstance(data, pl.DataFrame) or is_pandas(data, "DataFrame"):
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if is_partitioned(data):  # NumPy would gather it in silence
        raise YanagiError(
            "Only fit, predict, predict_proba, shap_values and analyze take a Dask DataFrame. "
            "For anything else, pass data.compute(), or a sample of it."
        )
    if isinstance(data, str | PathLike):
        raise YanagiError(f"Expected a table, got the text {quoted(data)}. Read a file with yanagi.read_table first.")
    if is_sparse(data):
        if data.ndim != 2 or data.dtype.kind not in "fiub":
            raise YanagiError(
                f"A sparse matrix must have rows and columns of real numbers; got {data.dtype} of shape {data.shape}."
            )
        return data if data.format in ("csr", "csc") else data.tocsr()
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        data = {name: [row.get(name) for row in data] for name in dict.fromkeys(name for row in data for name in row)}
    if isinstance(data, Mapping):
        columns = {str(name): [cells] if np.ndim(cells) == 0 else cells for name, cells in data.items()}
        if len({len(cells) for cells in columns.values()}) > 1:
            raise YanagiError("The columns differ in length. Give every column the same number of values.")
        check_aligned({f"column {name!r}": cells for name, cells in columns.items()})
        return pl.DataFrame([to_series(vector_values(cells, name), name) for name, cells in columns.items()])
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return pl.DataFrame(data)
    array = as_array(data)
    if array.ndim != 2:
        raise YanagiError(
            f"Expected a table of rows and columns, got a {type(data).__name__} of shape {array.shape}. Reshape your "
            "data: array.reshape(-1, 1) for one column, array.reshape(1, -1) for one row, or series.to_frame()."
        )
    return array


def to_series(values: Values, name: str) -> pl.Series:
    """A column as Polars holds it. Ordered levels become an Enum, and other levels keep their own type."""
    if values.kind == "number" and not values.whole:
        return series_of(name, values.array.copy())
    check_polars_runs()
    return _unnamed_series(values).alias(name)


def series_of(name: str, numbers: NDArray[Any]) -> pl.Series:
    """Floats in which NaN is a missing value. The series may share their memory."""
    check_polars_runs()
    return pl.Series(name, numbers, nan_to_null=bool(np.isnan(numbers).any()))


@lru_cache(16)
def _enum_and_null(levels: tuple[str, ...]) -> pl.Series:
    """An Enum is slow to make, and a survey has many columns on one scale."""
    return pl.Series([*levels, None], dtype=pl.Enum(levels))


def _integer_series(integers: NDArray[Any]) -> pl.Series:
    if integers.dtype == object:
        return pl.Series(integers.tolist(), dtype=pl.Int128, strict=False)
    return pl.Series(integers.copy())


def _unnamed_series(values: Values) -> pl.Series:
    if values.kind in LEVELLED:
        if values.kind == "ordered":
            levels = _enum_and_null(tuple(map(level_text, values.levels)))
        elif values.levels and all(type(level) is int for level in values.levels):
            levels = _integer_series(integer_array(values.levels)).extend_constant(None, 1)
        else:
            levels = pl.Series([*values.levels, None], dtype=None if values.levels else pl.String, strict=False)
        codes = values.array.astype(np.uint32)  # the -1 of a missing value wraps round
        np.minimum(codes, len(values.levels), out=codes)
        return levels[pl.Series(codes)]  # unlike `gather`, this plans no query
    if values.kind in DATED:
        with np.errstate(over="ignore"):
            microseconds = values.array * MICROSECONDS_A_DAY
        moments = (
            pl.Series(np.rint(microseconds, out=microseconds)).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        )
        if values.kind == "date":
            return moments.dt.date()
        if values.time_zone is None:
            return moments
        return moments.dt.replace_time_zone(UTC).dt.convert_time_zone(values.time_zone)
    if values.exact is not None:
        return _integer_series(values.exact).scatter(np.flatnonzero(values.missing), None)
    series = pl.Series(values.array, nan_to_null=True)
    if values.kind == "boolean":
        return series > 0.5
    fits = values.whole and not (np.abs(values.array) >= 2**63).any()
    return series.cast(pl.Int64) if fits else series


def take_rows(data: Any, rows: NDArray[Any]) -> Any:
    """Rows by position or by mask, from a table or a column, in its own type."""
    if is_pandas(data, "DataFrame", "Series"):
        return inheriting(data.iloc[rows], data)
    if isinstance(data, pl.DataFrame | pl.Series):
        part = data.filter(rows) if rows.dtype == np.bool_ else data[rows]
        return inheriting(part, data) if isinstance(part, pl.DataFrame) else part
    if is_sparse(data):
        return data[rows]
    return as_array(data)[rows] if rows.dtype == np.bool_ else as_array(data).take(rows, axis=0)
