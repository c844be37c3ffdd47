"""What differs among the SQL engines, beyond the spelling that sqlglot knows.

A template is in the engine's own SQL, and `arg0` stands for its argument.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Dialect:
    name: str
    """As sqlglot has it."""
    title: str
    infinity: str
    without_nan: str
    """A missing value in place of NaN."""
    number: str | None = None
    """A column as a double, where a cast would not do."""
    microseconds: str
    """Since 1970, of a date or a time without a zone."""
    microseconds_in_zone: str
    by_code_points: str = "arg0"
    """Text that sorts as it does in Python."""
    fence: str | None = None
    """Ends a step that must not be merged into the next. Engines that need one have no `* EXCLUDE` either."""
    has_decimal_literals: bool = False
    """Whether `1e0` is a decimal, so that each CASE needs one cast in order to be a double."""
    most_characters: int | None = None
    most_columns: int | None = None
    advice: str | None = None
    """A comment at the head of the file."""


_NOT_RUN = "This dialect has not been run on its engine. Compare some rows with yanagi's predictions first."
_ALL = (
    Dialect(
        name="duckdb",
        title="DuckDB",
        infinity="CAST('inf' AS DOUBLE)",
        without_nan="NULLIF(arg0, CAST('nan' AS DOUBLE))",
        microseconds="EPOCH_US(CAST(arg0 AS TIMESTAMP))",
        microseconds_in_zone="EPOCH_US(CAST(arg0 AS TIMESTAMPTZ))",
    ),
    Dialect(
        name="sqlite",
        title="SQLite",
        infinity="9e999",
        without_nan="arg0",
        number="CASE WHEN arg0 = CAST(arg0 AS NUMERIC) THEN CAST(arg0 AS REAL) END",  # a word would be cast to 0
        microseconds="ROUND((JULIANDAY(arg0) - 2440587.5) * 86400000) * 1000",
        microseconds_in_zone="ROUND((JULIANDAY(arg0) - 2440587.5) * 86400000) * 1000",
        by_code_points="arg0 COLLATE BINARY",
        fence="LIMIT -1 OFFSET 0",
        most_columns=2000,
    ),
    Dialect(
        name="postgres",
        title="PostgreSQL",
        infinity="CAST('Infinity' AS DOUBLE PRECISION)",
        without_nan="NULLIF(arg0, CAST('NaN' AS DOUBLE PRECISION))",
        microseconds="EXTRACT(EPOCH FROM CAST(arg0 AS TIMESTAMP)) * 1000000",
        microseconds_in_zone="EXTRACT(EPOCH FROM CAST(arg0 AS TIMESTAMPTZ)) * 1000000",
        by_code_points='arg0 COLLATE "C"',
        fence="OFFSET 0",
        has_decimal_literals=True,
        most_columns=1600,
    ),
    Dialect(
        name="bigquery",
        title="BigQuery",
        infinity="CAST('inf' AS FLOAT64)",
        without_nan="IF(IS_NAN(arg0), NULL, arg0)",
        microseconds="UNIX_MICROS(CAST(arg0 AS TIMESTAMP))",
        microseconds_in_zone="UNIX_MICROS(CAST(arg0 AS TIMESTAMP))",
        most_characters=1_024_000,
        most_columns=10_000,
        advice=_NOT_RUN,
    ),
    Dialect(
        name="snowflake",
        title="Snowflake",
        infinity="CAST('inf' AS DOUBLE)",
        without_nan="NULLIF(arg0, CAST('NaN' AS DOUBLE))",
        microseconds="DATE_PART(EPOCH_MICROSECOND, CAST(arg0 AS TIMESTAMPNTZ))",
        microseconds_in_zone="DATE_PART(EPOCH_MICROSECOND, CAST(arg0 AS TIMESTAMPTZ))",
        has_decimal_literals=True,
        most_characters=1_000_000,
        advice=_NOT_RUN,
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _ALL}
