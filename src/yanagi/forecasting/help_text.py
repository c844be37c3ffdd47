"""Text that this package's docstrings share."""

FORECASTS = {
    "sales": """
    >>> import numpy as np
    >>> import polars as pl
    >>> import yanagi as yg
    >>> days = np.datetime64("2024-01-01") + np.arange(70)
    >>> sales = pl.DataFrame({"day": days, "units": np.tile([10, 12, 11, 13, 20, 30, 8], 10)})
    """,
}
