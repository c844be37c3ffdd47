"""The layer of the boosting regressor that fits several quantiles at once, with a model for each."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Prepared
from yanagi.data.frames.table import Table
from yanagi.models.boosting.base import Boosting
from yanagi.models.boosting.family import asks_for_several_quantiles
from yanagi.models.estimator import clone


class SeveralQuantilesError(YanagiError, AttributeError):
    """What was asked for needs one prediction for each row."""


class QuantileBoosting(Boosting):
    """With a list as `quantile`, it holds no trees of its own. Otherwise it adds nothing to `Boosting`."""

    quantile: float | Sequence[float] | str
    by_quantile_: dict[float, Self] | None = None

    def _refuse(self) -> NoReturn:
        level = next(iter(self.by_quantile_ or ()))
        raise SeveralQuantilesError(
            "This needs one prediction for each row, but quantile is a list. Use one level's model, as "
            f"model.by_quantile_[{level}], or fit with one number for quantile.",
            setting="quantile",
        )

    def _check_one_prediction(self) -> None:
        if self.by_quantile_ is not None:
            self._refuse()

    @cached_property
    def ensemble_(self) -> Any:  # type: ignore[override]
        """The trees. A model of several quantiles has them in `by_quantile_`."""
        self.check_fitted()  # a fit of one level stores its trees under this name, and so never comes here
        self._refuse()

    def _fit_partitions(self, rows: PartitionedTraining) -> None:
        levels = _checked_levels(self.quantile) if asks_for_several_quantiles(self.quantile) else []
        earlier = (self._earlier_ and self._earlier_.by_quantile_) or {}
        if self._earlier_ is not None and list(earlier) != levels:
            raise YanagiError(
                "warm_start needs the earlier fit's list of quantiles. Set warm_start=False to start again.",
                setting="quantile",
            )
        if not levels:
            super()._fit_partitions(rows)
            return
        if rows.whole is None:
            raise YanagiError("A list of quantiles needs all rows on one machine. Fit a table that is in memory.")
        prepared = Prepared(self.factors_, self.outcome_, rows.whole)
        settings = self.get_params(deep=False)
        members = {}
        for level in levels:
            member = copy.copy(earlier[level]) if earlier else clone(self)
            members[level] = member.set_params(**settings | {"quantile": level})._fit_prepared(prepared)  # noqa: SLF001
        self._hold(members)

    def _hold(self, members: dict[float, Self]) -> None:
        self.by_quantile_ = members
        self.n_estimators_ = max(member.n_estimators_ for member in members.values())
        self.validation_loss_ = None
        self.oof_prediction_ = None

    def _answers(self, columns: Columns, offset: Floats | None, scale: str | None) -> NDArray[Any]:
        if self.by_quantile_ is None:
            return super()._answers(columns, offset, scale)
        if scale == "mean":
            raise YanagiError("Quantiles have no scale='mean'. Use scale='original'.")
        each = [member.predict_encoded(columns, offset) for member in self.by_quantile_.values()]
        return self.outcome_.task.answers(_uncrossed(each), scale)

    def _stages(self, name: str, X: TableLike, offset: ColumnLike | float | None) -> Iterator[Floats]:
        if self.by_quantile_ is None:
            return super()._stages(name, X, offset)
        series = [member.staged_predict(X, offset=offset) for member in self.by_quantile_.values()]

        def stages() -> Iterator[Floats]:
            """A level that stopped sooner stays at its last round."""
            latest: list[Any] = [None] * len(series)
            for _ in range(self.n_estimators_):
                latest = [next(own, last) for own, last in zip(series, latest, strict=True)]
                yield _uncrossed(latest)

        return stages()

    def _predictions(self, data: TableLike, offset: ColumnLike | float | None = None) -> Floats:
        self._check_one_prediction()
        return super()._predictions(data, offset)

    def _augmented(
        self, table: Table, y: ColumnLike | None, offset: ColumnLike | float | None = None
    ) -> dict[str, Any]:
        if self.by_quantile_ is None:
            return super()._augmented(table, y, offset)
        predictions = self.predict(table, offset=offset)
        return {f"fitted_{level:g}": predictions[:, k] for k, level in enumerate(self.by_quantile_)}

    def _stacked(self, tables: list[Any]) -> pl.DataFrame:
        """The levels' tables, one beneath the other."""
        pairs = zip(self.by_quantile_ or (), tables, strict=True)
        return pl.concat(table.select(pl.lit(level).alias("quantile"), pl.all()) for level, table in pairs)

    @property
    def history_(self) -> pl.DataFrame | None:
        """A row for each `round` and `metric`, and for each `quantile` of a list. None if there are none."""
        if self.by_quantile_ is None:
            return super().history_
        tables = [member.history_ for member in self.by_quantile_.values()]
        return None if tables[0] is None else self._stacked(tables)

    def tidy(self) -> pl.DataFrame:
        """List what the trees made of each feature.

        Returns
        -------
        polars.DataFrame
            A row for each `term`, and for each `quantile` of a list, with its `kind`, its share of the gain as
            `importance`, and its number of `splits`.
        """
        if self.by_quantile_ is None:
            return super().tidy()
        return self._stacked([member.tidy() for member in self.by_quantile_.values()])

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            One row, or one for each `quantile` of a list. It includes the rounds as `n_estimators`, the `n_trees` and
            their `validation_loss`.
        """
        if self.by_quantile_ is None:
            return super().glance()
        return self._stacked([member.glance() for member in self.by_quantile_.values()])

    def _state(self) -> dict[str, Any]:
        if self.by_quantile_ is None:
            return super()._state()
        return {"by_quantile": list(self.by_quantile_.values())}

    def _restore(self, state: dict[str, Any]) -> None:
        if "by_quantile" not in state:
            super()._restore(state)
            return
        members = state["by_quantile"]
        storage.require(all(type(member) is type(self) for member in members), "a quantile has no model")
        columns = [column.to_json() for column in self.schema_]
        are_alike = all([column.to_json() for column in member.schema_] == columns for member in members)
        storage.require(are_alike, "a quantile's model is for other columns")
        self._hold(dict(zip(_checked_levels([member.quantile for member in members]), members, strict=True)))


def _checked_levels(given: Any) -> list[float]:
    for level in given:
        check_number("quantile", level, above=0, below=1)
    levels = [float(level) for level in given]
    if not levels or levels != sorted(set(levels)):
        raise YanagiError(f"A list of quantiles must rise, as [0.1, 0.5, 0.9] does; got {levels}.", setting="quantile")
    return levels


def _uncrossed(by_level: list[Floats]) -> Floats:
    """(rows, levels). Sorting a row never raises the sum of its pinball losses, whatever its outcome."""
    return np.sort(np.column_stack(by_level), axis=1)
