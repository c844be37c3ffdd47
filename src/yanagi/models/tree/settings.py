"""Settings that trees, forests and boosting read in the same way."""

import math
from numbers import Integral

from yanagi.core.checks import check_number


def columns_to_try(max_features: float | str | None, n_columns: int, setting: str = "max_features") -> int:
    """How many columns are drawn, from a count, a share, "sqrt", "log2" or None for all."""
    if isinstance(max_features, Integral):
        check_number(setting, max_features, at_least=1, whole=True)
        return min(int(max_features), n_columns)
    check_number(setting, max_features, above=0, at_most=1, also=("sqrt", "log2", None))
    if max_features is None or n_columns == 0:
        return n_columns
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    return max(1, int(max_features * n_columns))
