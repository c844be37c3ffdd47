"""The same figures for each day, week, month, quarter or year of the new rows."""

from typing import Any

import numpy as np
import polars as pl

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.models.base import Model
from yanagi.monitor.watching import Kept

_STEPS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_MOST_PERIODS = 24
_ROWS_IN_A_PERIOD = 30
_MOST_DAYS = 3_000_000  # from 1970, which is past the year 9999


def by_period(model: Model, kept: Kept, metric: Any) -> pl.DataFrame | None:
    """A row for each `period`, by its first day. A period of so few rows that it could name a person has no figures."""
    kept = kept.take(np.abs(kept.days) < _MOST_DAYS)
    dates = pl.Series(np.floor(kept.days)).cast(pl.Int32).cast(pl.Date)
    most = np.clip(len(dates) // _ROWS_IN_A_PERIOD, 2, _MOST_PERIODS)
    step = next((name for name, every in _STEPS.items() if dates.dt.truncate(every).n_unique() <= most), "year")
    starts = dates.dt.truncate(_STEPS[step])
    if starts.n_unique() < 2:
        return None
    groups = starts.to_frame("period").with_row_index().group_by("period").agg("index").sort("period")
    rows = [
        {"period": start, "step": step, "rows": len(own), **_figures(model, kept.take(np.array(own)), metric)}
        for start, own in groups.rows()
    ]
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)


def _figures(model: Model, kept: Kept, metric: Any) -> dict[str, float]:
    outcome = model.outcome_
    scored = kept.scored(model)
    if scored is not None and len(scored) >= FEWEST_ROWS_TO_NAME:
        return {"score": scored.score(metric), **{name: mean.value for name, mean in scored.means().items()}}
    if len(kept.predictions) < FEWEST_ROWS_TO_NAME:
        return {}
    if outcome.n_classes > 2:
        return {"predicted": float(kept.predictions.max(axis=1).mean())}
    line = outcome.task.line(kept.predictions)
    if outcome.transformed and outcome.inverse:
        line = outcome.rescale(line, "mean" if outcome.errors else "original")
    return {"predicted": float(line.mean())}
