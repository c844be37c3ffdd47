"""SHAP values over the partitions of a Dask DataFrame."""

import functools
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import dask.dataframe as dd
import polars as pl

from yanagi.arrays.random import seed_from
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.wording import counted
from yanagi.data.frames.values import level_text
from yanagi.distributed.mapping import floats, mapped, sample_of, snapshot
from yanagi.explain.background import FROM_THE_DATA
from yanagi.explain.result import Explanation
from yanagi.explain.shap.result import ShapValues
from yanagi.explain.shap.values import shap_values as shap_values_in_memory
from yanagi.models.base import Model

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_SAMPLE_ROWS = 2_000
_ROWS_TO_TRY = 100


@dataclass(frozen=True, repr=False, eq=False)
class PartitionedShapValues(Explanation):
    """In each row, `base_value` and the `values` add up to the prediction on `scale`."""

    values: dd.DataFrame
    """Lazy, with a column for each feature, or one such as `carat[yes]` for each feature and class."""
    sample: ShapValues
    """The values of up to 2,000 random rows. `table` and the plots are its own."""
    n_rows: int
    method: str

    @property
    def base_value(self) -> Any:
        return self.sample.base_value

    @property
    def features(self) -> list[str]:
        return self.sample.features

    @property
    def scale(self) -> str:
        return self.sample.scale

    @property
    def table(self) -> pl.DataFrame:
        return self.sample.table

    @cached_property
    def importance(self) -> pl.DataFrame:
        """`feature` and `importance`, the mean absolute value over all rows, largest first."""
        sizes = self.values.abs().mean().compute().to_numpy().reshape(len(self.features), -1).mean(axis=1)
        table = pl.DataFrame({"feature": self.features, "importance": sizes})
        return table.sort("importance", descending=True, maintain_order=True)

    @property
    def _heading(self) -> str:
        n_shown = counted(len(self.sample.values), "row")
        return f"SHAP values of {self.scale} for {n_shown} ({self.sample.method}), a sample of {self.n_rows:,}"

    @property
    def _shown(self) -> pl.DataFrame:
        return self.sample.importance

    def plot(self, *args: Any, **options: Any) -> "Plot":
        """A beeswarm of the sample."""
        return self.sample.plot(*args, **options)

    def plot_dependence(self, *args: Any, **options: Any) -> "Plot":
        """One feature's SHAP values in the sample against its own values."""
        return self.sample.plot_dependence(*args, **options)


def shap_values(model: Any, data: Any, background: Any, **options: Any) -> PartitionedShapValues:
    """Every partition is compared with the same background, so the values do not depend on the partitions."""
    if not isinstance(model, Model):
        raise YanagiError("On a Dask DataFrame, shap_values takes a yanagi model. Otherwise pass a sample of the rows.")
    model = snapshot(model, data)
    seed = seed_from(options["random_state"])
    options["random_state"] = seed
    rows, _, n_rows = sample_of(data, _SAMPLE_ROWS, seed)
    explain: Any = functools.partial(shap_values_in_memory, model, **options, progress=False)
    with collected():  # the partitions warn of the same things
        method = None
        if background is None and model.factors_.summary is None:
            method = explain(rows.iloc[:_ROWS_TO_TRY]).method
            background = rows if FROM_THE_DATA in method else None
        sample = explain(rows, background)
    names = sample.features
    if sample.values.ndim > 2:
        names = [f"{name}[{level_text(label)}]" for name in names for label in model.outcome_.classes or ()]
    values = mapped(lambda frame: explain(frame, background).values.reshape(len(frame), -1), data, floats(data, names))
    return PartitionedShapValues(values, sample, n_rows, method or sample.method)
