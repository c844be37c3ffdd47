"""What yanagi refuses outright. Each limit lies far above real use; docs/limits.md lists them."""

from yanagi.core.errors import YanagiError

MOST_COLUMNS = 100_000
MOST_CLASSES = 1_000
MOST_FOREST_TREES = 100_000
MOST_LEVELS = 2**24  # codes are float32
LARGEST_OUTCOME = 1e100  # sums of its squares must stay finite
MOST_FORMULA_CHARACTERS = 200_000
MOST_FORMULA_TERMS = 100_000
MOST_BASIS_COLUMNS = 200  # of one polynomial or spline
MOST_COEFFICIENTS = 5_000  # of a linear model, whose memory grows with their square
MOST_GRID_POINTS = 100_000  # of a partial dependence
MOST_INTERACTION_VALUES = 500_000_000  # of SHAP: rows times columns squared, times classes
MOST_PENALISED_CELLS = 200_000_000  # rows times coefficients, or classes times coefficients squared
MOST_HORIZON = 10_000
MOST_FORECAST_ROWS = 20_000_000  # series times horizon
MOST_PERIODS_A_ROW = 200  # between the first and the last of each series, once they number two million
DEEPEST_FORMULA = 50
MOST_BYTES_READ_WHOLE = 4 * 2**30  # of a workbook or a JSON list
MOST_SPARSE_CELLS = 100_000_000  # of a sheet or of JSON records, empty ones included
MOST_MODEL_BYTES = 8 * 2**30
MOST_MODEL_JSON_BYTES = 2**29


def check_limit(count: float, limit: int, what: str, remedy: str) -> None:
    """Refuse `count` of `what` if it is past the limit."""
    if count > limit:
        raise YanagiError(f"Too many {what}: {count:,.0f}, where the limit is {limit:,}. {remedy}")
