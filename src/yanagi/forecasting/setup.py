"""All that is settled about a table before any candidate is fitted, and the panel that follows from it.

Whatever depends on the outcome, or on a column that is not known in advance, is learned from the rows up to the
earliest origin of the backtests. So no later row can change a forecast from any origin.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.types import Singles
from yanagi.data.names import match_names, names_found
from yanagi.forecasting import covariates, plans
from yanagi.forecasting.axis import TimeAxis
from yanagi.forecasting.covariates import Covariate
from yanagi.forecasting.panel import Panel
from yanagi.forecasting.plans import Plans
from yanagi.forecasting.reading import History, Roles, absent_means_zero, lay_out
from yanagi.forecasting.seasons import Seasons, choose_seasons

METRICS = ("mae", "rmse")
_KINDS = ("known", "static", "lagged")


@dataclass(frozen=True, kw_only=True)
class Setup:
    roles: Roles
    axis: TimeAxis
    horizon: int
    seasons: Seasons
    metric: str
    zero_gaps: bool
    holidays: str | None
    known: tuple[Covariate, ...]
    """With the holidays last, if there are any."""
    static: tuple[Covariate, ...]
    lagged: tuple[Covariate, ...]
    unused: tuple[str, ...]
    """The columns that vary, and showed no lead on the outcome."""

    @property
    def planned(self) -> tuple[Covariate, ...]:
        """The known columns that come from `future`."""
        return self.known[:-1] if self.holidays else self.known

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "roles": Roles(**{**state["roles"], "series": tuple(state["roles"]["series"])}),
            "axis": TimeAxis.from_state(state["axis"]),
            "seasons": Seasons(**state["seasons"]),
            "unused": tuple(state["unused"]),
            **{kind: tuple(map(Covariate.from_state, state[kind])) for kind in _KINDS},
        }
        setup = cls(**state | parts)
        for number in (setup.horizon, setup.seasons.main, setup.seasons.short):
            storage.checked_number(number, 1, 10**6, whole=True)
        storage.require(setup.metric in METRICS, "the metric is not known")
        return setup


def learn_setup(
    history: History, future: Plans, *, horizon: int, until: int, metric: str, gaps: str, holidays: str | None
) -> tuple[Setup, Panel]:
    """`until` is the earliest origin."""
    roles = history.roles
    zero_gaps = absent_means_zero(history, until) if gaps == "auto" else gaps == "zero"
    panel = lay_out(history, horizon, zero_gaps=zero_gaps, planned=future.planned)
    histories = panel.histories(until)
    seasons = choose_seasons(history.axis, histories)
    if metric == "auto":  # the absolute error is least at the median, which would be 0 throughout
        metric = "rmse" if (np.concatenate(histories) == 0).mean() > 0.5 else "mae"

    known = [_learn_known(column, history, future) for column in future.columns]
    unlearnable = [column.name for column, covariate in zip(future.columns, known, strict=True) if covariate is None]
    if unlearnable:
        warn(Notice("future_without_history", names=Examples.of(unlearnable)))
    if holidays is not None:
        plans.check_country(holidays, history.axis)
        known.append(Covariate.learn(plans.holiday_column(holidays, panel)))

    taken = {roles.target, roles.time, *roles.series, *future.columns.columns}
    others = [column for column in history.frame if column.name not in taken and covariates.is_usable(column)]
    described = covariates.describe_series(others, history, panel, until)
    varying = [column for column in others if column.name not in described]
    begun = panel.first <= until
    keys = [covariates.as_text(column) for column in history.keys]
    # Levels and differences among the series that start later would be news from after the origin.
    static = [
        Covariate.learn(column.filter(begun)) for column in described.values() if column.filter(begun).n_unique() > 1
    ]
    named = [Covariate.learn(column) for column in keys if 1 < column.n_unique() <= covariates.MOST_LEVELS]
    setup = Setup(
        roles=roles,
        axis=history.axis,
        horizon=horizon,
        seasons=seasons,
        metric=metric,
        zero_gaps=zero_gaps,
        holidays=holidays,
        known=tuple(filter(None, known)),
        static=(*named, *static),
        lagged=(),
        unused=(),
    )
    panel = with_columns(setup, history, future, panel, until)
    if not varying:
        return setup, panel
    amounts = [covariate.as_amount(values) for covariate, values in zip(setup.known, panel.known, strict=True)]
    lagged = covariates.leading_columns(varying, amounts, history, panel, until, seasons.main)
    unused = [column.name for column in varying if column.name not in {each.name for each in lagged}]
    setup = replace(setup, lagged=tuple(lagged), unused=tuple(unused))
    return setup, replace(panel, lagged=_lagged_values(setup, history, panel))


def _learn_known(column: pl.Series, history: History, future: Plans) -> Covariate | None:
    """None for a column that has no past to learn its effect from."""
    if column.name in history.frame.columns and covariates.is_usable(history.frame[column.name]):
        return Covariate.learn(history.frame[column.name])
    past = column.filter(future.positions <= history.positions.max())
    return Covariate.learn(past) if len(past) else None


def with_columns(setup: Setup, history: History, future: Plans, panel: Panel, until: int) -> Panel:
    """The panel with the setup's known, static and lagged columns."""
    frame = history.frame
    names = [covariate.name for covariate in setup.planned]
    absent = set(names) - {*names_found(names, frame.columns), *names_found(names, future.columns.columns)}
    if absent:
        raise YanagiError(f"The model uses {Examples.of(sorted(absent))}, which neither the history nor future has.")
    plans.warn_of_lacking_plans(history, future, panel, names, setup.horizon)
    known = [plans.known_values(covariate, history, future, panel) for covariate in setup.planned]
    if setup.holidays:
        known.append(plans.holiday_values(setup.known[-1], plans.holiday_column(setup.holidays, panel), panel))

    static = []
    for covariate in setup.static:
        (name,) = match_names([covariate.name], frame.columns)
        is_key = name in history.keys.columns
        column = history.keys[name] if is_key else covariates.first_values(frame[name], history, panel, until)
        static.append(covariate.encode(column))

    return replace(panel, known=known, static=static, lagged=_lagged_values(setup, history, panel))


def _lagged_values(setup: Setup, history: History, panel: Panel) -> list[Singles]:
    names = match_names([covariate.name for covariate in setup.lagged], history.frame.columns)
    return [
        covariates.past_values(covariate, history.frame[name], history, panel)
        for covariate, name in zip(setup.lagged, names, strict=True)
    ]
