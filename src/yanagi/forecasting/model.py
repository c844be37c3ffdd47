"""The fitted forecaster, which a model file holds."""

import os
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from yanagi import storage
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected, warn
from yanagi.core.types import TableLike
from yanagi.data.frames.origin import Origin
from yanagi.forecasting.candidates import BLEND, SINGLE, Fitted
from yanagi.forecasting.contributions import continued
from yanagi.forecasting.help_text import FORECASTS
from yanagi.forecasting.plans import read_plans
from yanagi.forecasting.ranges import Ranges
from yanagi.forecasting.reading import as_frame, lay_out, read_history
from yanagi.forecasting.result import Forecast, forecast_of
from yanagi.forecasting.setup import Setup, with_columns


@documented(FORECASTS)
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecaster:
    """What `forecast` learned. It holds no history, and forecasts from any that it is given without being refitted.

    Attributes
    ----------
    method : str
        The chosen candidate, or `"blend"`.
    weights : dict
        Each candidate's share of the forecast.
    horizon : int
        The number of periods that it forecasts.
    level : float
        The share of values that its ranges should hold.
    scores : dict
        Its scores from the test origins, as in `metrics.json`.

    Examples
    --------
    $sales
    >>> yg.forecast(sales[:-7], "units", time="day", horizon=7).model.save("sales.yanagi")
    >>> yg.load("sales.yanagi").forecast(sales).table["day"][0]
    datetime.date(2024, 3, 11)
    """

    setup: Setup
    fitted: Fitted
    weights: dict[str, float]
    ranges: Ranges
    level: float
    scores: dict[str, float | None]
    origin: Origin
    """How the training file was written."""
    call: str

    @property
    def method(self) -> str:
        """The chosen candidate, or `"blend"`."""
        return BLEND if len(self.weights) > 1 else next(iter(self.weights))

    @property
    def horizon(self) -> int:
        """The number of periods that it forecasts."""
        return self.setup.horizon

    def forecast(self, data: TableLike, future: TableLike | None = None, *, level: float | None = None) -> Forecast:
        """Forecast the periods after a history.

        Parameters
        ----------
        data : table
            The history, with the same columns as before. Give all of it, and not only the new rows. It may have new
            series.
        future : table, optional
            The known columns for the periods to come.
        level : float, optional
            Another level for the ranges.

        Returns
        -------
        Forecast
            It has no backtests of its own.
        """
        check_number("level", level, above=0, below=1, also=(None,))
        setup = self.setup
        if future is not None and not setup.planned:
            raise YanagiError("The model was made without known columns, so it has no use for future. Leave it out.")
        with collected() as notices:
            frame = as_frame(data, setup.roles.time)
            history = read_history(frame, setup.roles.as_in(frame.columns), setup.axis)
            plans = read_plans(None if future is None else as_frame(future, setup.roles.time), history)
            panel = lay_out(history, setup.horizon, zero_gaps=setup.zero_gaps, planned=plans.planned)
            panel = with_columns(setup, history, plans, panel, panel.end)
        for notice in notices:
            warn(notice)
        rows, forecasts = continued(self, panel)
        return forecast_of(self, panel, rows, forecasts, level=level or self.level, notices=notices, backtests=None)

    def predict(self, *_: Any, **__: Any) -> NoReturn:
        """Refuse, since a forecaster continues a history and does not predict rows. Use `forecast`."""
        raise YanagiError("A forecaster does not predict rows. Give it the whole history: model.forecast(history).")

    def export(self, *_: Any, **__: Any) -> NoReturn:
        """Refuse, since ONNX and SQL answer row by row, and a forecaster needs the whole history. Use `save`."""
        raise YanagiError(
            "A forecaster cannot be exported to ONNX or SQL, since it needs the whole history. Save it, and run: "
            "yanagi forecast DATA --model FILE"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file that `yanagi.load` opens. The file holds data only.

        Parameters
        ----------
        path : str or Path
            Where to write. An earlier file there is replaced only once the new one is whole.
        """
        storage.write(self, path)

    def _to_state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).to_state() for name in ("setup", "fitted", "ranges")}
        return vars(self) | parts | {"origin": self.origin.to_json()}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        weights = {name: storage.checked_number(weight, 0, 1) for name, weight in state["weights"].items()}
        storage.require(weights and set(weights) <= set(SINGLE), "a candidate is not known")
        return cls(
            setup=Setup.from_state(state["setup"]),
            fitted=Fitted.from_state(state["fitted"]),
            weights=weights,
            ranges=Ranges.from_state(state["ranges"]),
            level=storage.checked_number(state["level"], 0, 1),
            scores=dict(state["scores"]),
            origin=Origin.from_json(state["origin"]),
            call=str(state["call"]),
        )

    def __repr__(self) -> str:
        return f"Forecaster(target={self.setup.roles.target!r}, horizon={self.horizon}, method={self.method!r})"
