"""The main job on a Dask DataFrame: models are compared and tested on a sample, and the best is fitted to all rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.core.types import ColumnLike, Indices, TableLike
from yanagi.core.wording import listing
from yanagi.models.base import Model
from yanagi.models.estimator import clone
from yanagi.models.family import family_of
from yanagi.models.internals import fits_partitions
from yanagi.parallel.remote import cluster, is_partitioned

_MOST_ROWS = 1_000_000
_MOST_CELLS = 30_000_000


def rows_to_gather(n_columns: int) -> int:
    """The longest table that is analysed whole in memory, and the size of a longer one's sample."""
    return min(_MOST_ROWS, _MOST_CELLS // max(n_columns, 1))


@dataclass(frozen=True, eq=False, kw_only=True)
class LargeTable:
    """A Dask DataFrame of which only a sample is at hand."""

    data: Any
    n_rows: int
    positions: Indices
    """Of the sample's rows."""
    roles: Mapping[str, Any]
    """The columns of the weights, the groups and the time, under the names of `fit`'s arguments."""

    def usable(self, models: dict[str, Model], asked_for: bool) -> dict[str, Model]:
        """Those that a cluster can fit. One that needs the whole table in each worker must be asked for."""
        usable = {
            name: model
            for name, model in models.items()
            if fits_partitions(model) and (asked_for or not family_of(model).needs_whole_table)
        }
        if not usable:
            raise YanagiError(
                f"Cannot fit {listing(models)} to these {self.n_rows:,} rows on a cluster. Use boosting or a forest; "
                "for a number, also ridge, or linear if there are no missing values."
            )
        for model in usable.values():
            obstacle = family_of(model).cluster_obstacle()
            if obstacle:  # better now than after the comparison
                raise YanagiError(
                    f"{obstacle} needs all rows on one machine, and these {self.n_rows:,} are on a cluster. "
                    "Use another loss or metric, or a sample of the rows."
                )
        return usable

    @property
    def note(self) -> str:
        return Message(
            "Models were compared, tested and explained on {n_sampled:,} random rows of the {n_rows:,}, and only those "
            "that a cluster can fit took part. The saved model is fitted to all rows.",
            n_sampled=len(self.positions),
            n_rows=self.n_rows,
        )

    def knowing_only(self, shared_levels: Mapping[str, list[str]]) -> "LargeTable":
        """With missing values for every other level of these columns, as in the sample that the models learn from."""
        data = self.data.copy()
        for name, levels in shared_levels.items():
            data[name] = data[name].where(data[name].astype(str).isin(levels))
        return replace(self, data=data)

    def exposed_in(self, exposure: str | None) -> "LargeTable":
        """Without the rows whose exposure is 0 or missing, as in the sample. The fit refuses a negative one."""
        return self if exposure is None else replace(self, data=self.data[self.data[exposure].fillna(0) != 0])

    def fit(self, model: Model) -> Model:
        return clone(model).fit(self.data, **self.roles)


def in_memory(
    data: TableLike, seed: int, *, weights: ColumnLike | None, group: ColumnLike | None, time: ColumnLike | None
) -> tuple[TableLike, LargeTable | None]:
    """The table or a sample of it, and for a sample the whole."""
    if not is_partitioned(data):
        return data, None
    roles = {"sample_weight": weights, "groups": group, "time": time}
    if not all(isinstance(given, str | None) for given in roles.values()):
        raise YanagiError("With a Dask DataFrame, give weights, group and time as the names of its columns.")
    sample, positions, n_rows = cluster().sample_of(data, rows_to_gather(len(getattr(data, "columns", ()))), seed)
    if len(sample) == n_rows:
        return sample, None
    return sample, LargeTable(data=data, n_rows=n_rows, positions=positions, roles=roles)
