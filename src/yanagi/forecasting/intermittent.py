"""Series that are mostly 0, whose recent mean is largely chance."""

import numpy as np

from yanagi.forecasting.column_effects import running_mean
from yanagi.forecasting.panel import Panel, Queries
from yanagi.forecasting.smoothing import Outlook
from yanagi.forecasting.smoothing_kernels import error_memory

_LONG_MEMORY = 3  # times that of the errors
_ENOUGH_EXPLAINED = 0.4  # the share of the variance at which the smoothing is believed in full


def steadied(panel: Panel, queries: Queries, outlook: Outlook, season: int) -> Outlook:
    """Their scale becomes a long mean. So does their forecast, as far as the smoothing has explained nothing."""
    is_intermittent = (outlook.zeros > 0.5) & (outlook.lowest >= 0)
    if not is_intermittent.any():
        return outlook
    memory = error_memory(season)
    values = panel.values.astype(np.float32)
    long_mean, mean, square = (
        running_mean(each, panel, span)[queries.origins].astype(np.float64)
        for each, span in ((values, _LONG_MEMORY * memory), (values, memory), (values**2, memory))
    )
    variance = square - mean**2
    explained = 1 - np.nan_to_num(outlook.noise) ** 2 / np.where(variance > 0, variance, np.inf)
    doubt = is_intermittent * (1 - np.clip(explained / _ENOUGH_EXPLAINED, 0, 1))
    return outlook._replace(
        scale=np.where(is_intermittent, long_mean, outlook.scale),
        near=outlook.near + doubt * (long_mean - outlook.near),
        far=outlook.far + doubt * (long_mean - outlook.far),
        level=outlook.level + doubt * (long_mean - outlook.level),
        trend=(1 - doubt) * outlook.trend,
    )
