"""The row of `glance()` for least squares, penalised or not, of one fit or of a batch."""

from typing import Any

import polars as pl


def glance_table(columns: dict[str, Any], intercept: bool) -> pl.DataFrame:
    """The statistics of fits as a table, which marks the R² of a model without an intercept."""
    kinds = ["centred" if intercept else "uncentred"] * len(columns["nobs"])
    return pl.DataFrame({**columns, "r_squared_kind": pl.Series(kinds, dtype=pl.String)}, nan_to_null=True)
