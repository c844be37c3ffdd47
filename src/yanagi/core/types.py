"""The names of the types that many packages pass around."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]

Indices: TypeAlias = NDArray[np.intp]
"""Positions of rows or of columns."""


class ArrayLike(Protocol):
    """What NumPy can read: an array, or a pandas, Polars, Arrow or Dask frame or series."""

    def __array__(self) -> NDArray[Any]: ...


class LazyTable(Protocol):
    """A query that gives a frame, such as a Polars `LazyFrame`."""

    def collect_schema(self) -> Any: ...


class TableView(Protocol):
    """One of our own views of a table, such as `Table` or `Columns`."""

    @property
    def n_rows(self) -> int: ...


TableLike: TypeAlias = ArrayLike | LazyTable | TableView | Mapping[str, Any] | Sequence[Any]
"""A frame, a matrix, a dict of columns, or a list of rows."""

ColumnLike: TypeAlias = str | ArrayLike | Sequence[Any]
"""A column's name in the table, or a value for each of the table's rows."""

SeedLike: TypeAlias = int | np.random.Generator | np.random.RandomState | None

Label: TypeAlias = Hashable
"""A class as the outcome has it: text, a number, a boolean or a date."""

ClassWeightLike: TypeAlias = str | Mapping[Any, float]
"""`"balanced"`, or a weight for each class by its label."""

FeatureLike: TypeAlias = str | int | np.integer[Any]
"""A predictor's name or position."""

FeaturesLike: TypeAlias = FeatureLike | Iterable[FeatureLike]


class Estimator(Protocol):
    """One of our models, or another library's that follows scikit-learn's interface."""

    def fit(self, X: Any, y: Any, /) -> Any: ...

    def predict(self, X: Any, /) -> Any: ...


ModelsLike: TypeAlias = Estimator | Mapping[str, Estimator] | Sequence[Estimator]
"""One model, a dict of named ones, or a list."""

PredictorLike: TypeAlias = Estimator | Callable[[Any], Any]
"""A fitted model, or a function from a table to numbers or to a matrix of class probabilities."""


class Splitter(Protocol):
    """A plan such as `yanagi.vfold(10)`, or one of scikit-learn's splitters."""

    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[Any]: ...


FoldsLike: TypeAlias = int | Splitter | Iterable[Sequence[ArrayLike | Sequence[int]]]
"""A number of folds, a splitter, or for each fold the rows to fit on and the rows to assess."""


class DaskCluster(Protocol):
    """A Dask client or cluster."""

    @property
    def dashboard_link(self) -> Any: ...


ClientLike: TypeAlias = str | DaskCluster
"""A scheduler's address, or a Dask client or cluster."""
