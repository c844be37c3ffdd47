"""How a number is shown to people, in tables, plots and the report alike."""

import math

_LARGEST_WRITTEN_OUT = 1e15
_SMALLEST_WRITTEN_OUT = 1e-6


class Shown(str):
    """A number's text that keeps the number, so that a workbook can hold every digit."""

    value: float


def shown(text: str, value: float | None) -> str:
    """The text of a value, which keeps that value if there is one."""
    if value is None or not math.isfinite(value):
        return text
    kept = Shown(text)
    kept.value = float(value)
    return kept


def number_text(value: float | None, digits: int = 4, *, compact: bool = False, missing: str = "NA") -> str:
    """A number to some significant digits. Its whole part is never rounded away, and only extremes get an exponent.

    A `compact` number is as a user would type it, with no trailing zeros and no commas between thousands.
    """
    if value is None or math.isnan(value):
        return missing
    rounded = f"{value:.{digits}g}"
    has_no_decimals = isinstance(value, int) or abs(float(rounded)) >= 10 ** (digits - 1)
    if has_no_decimals and abs(value) < _LARGEST_WRITTEN_OUT:
        return f"{value:.0f}" if compact else f"{value:,.0f}"
    if compact:
        return rounded
    return f"{value:#.{digits}g}" if value else "0"


def amount_text(value: float | None, digits: int = 4) -> str:
    """As `number_text`, but without trailing zeros after the point: 2,400 and 12.5."""
    text = number_text(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def p_value_text(value: float | None) -> str:
    if value is not None and value < 2e-16:
        return "<2e-16"
    return number_text(value, 3)


def percent(share: float) -> str:
    """Never rounded up to a perfect score."""
    if 0.9995 <= share < 1:
        return "over 99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def pair_text(first: float, second: float) -> tuple[str, str]:
    """Two numbers to the same decimal place: three digits of the larger, or as many as tell them apart."""
    larger = max(abs(first), abs(second))
    gap = abs(first - second)
    if not (gap > _SMALLEST_WRITTEN_OUT and larger < _LARGEST_WRITTEN_OUT):
        return number_text(first), number_text(second)
    places = max(0, 2 - math.floor(math.log10(larger)), -math.floor(math.log10(gap)))
    return f"{first:z,.{places}f}", f"{second:z,.{places}f}"
