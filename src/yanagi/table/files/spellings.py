"""The ways in which people spell numbers, dates and booleans.

Each function takes tidy text and returns it parsed under each convention that it knows, with a null for a cell
that does not fit.
"""

import re

import polars as pl

Readings = dict[str, pl.Series]
POINT, COMMA, DAY_FIRST, MONTH_FIRST = ".", ",", "day first", "month first"
TRUE_AND_FALSE = {"true": True, "false": False, "t": True, "f": False}
YES_AND_NO = {"yes": True, "no": False, "y": True, "n": False, "1": True, "0": False, "1.0": True, "0.0": False}

_CURRENCY_WORDS = r"USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|kr\.?|zł|円"
CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{_CURRENCY_WORDS})"
_UNIT = r" [\p{L}°][\p{L}°/23]{0,7}|[kmc]?m[23]?|[km]?g|ml|°[CF]?|[年歳人個]"
_NUMBER = (
    rf"^(?<open>\()?(?<sign>[-+△▲])? ?(?<before>{CURRENCY})? ?(?<inner>[-(])?"
    r"(?<digits>[\d.,](?:[\d.,' ]*[\d.])?)(?:[eE](?<power>[-+]?\d{1,3}))?"
    rf"(?: ?(?<after>%|{CURRENCY})|(?<unit>{_UNIT}))?(?<close>[-)])?$"
)
_SERIAL_OF_1970 = 25_569
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:n]: str(k + 1) for k, name in enumerate(_MONTHS.split()) for n in (3, 9)} | {"sept": "9"}
_FIGURE_START = re.compile(
    rf"\W*(?:\d|inf|(?:[a-z]{{1,2}}[^\w\s]|{_CURRENCY_WORDS})\W*\d|"
    rf"(?:{'|'.join(_MONTH_NUMBERS)}|mon|tue|wed|thu|fri|sat|sun).*\d)",
    re.IGNORECASE,
)
_MOMENT = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/., 年]+)(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., 月]+(?<c>\d{4}|\d{1,2})日?"
    r"(?:[t, ]+(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<zone>[-+]\d\d(?::?\d\d)?))?)?$"
)


def may_be_figure(cell: str) -> bool:
    """A quick test that every number and date passes, and most text fails."""
    return bool(_FIGURE_START.match(cell))


def _plain(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])


def booleans(cells: pl.Series, words: dict[str, bool]) -> Readings:
    return {"": cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)}


def numbers(cells: pl.Series) -> tuple[Readings, pl.Series, bool]:
    """The readings; each cell's percent sign, currency or unit; and whether all could be whole numbers."""
    parts = _plain(cells).str.extract_groups(_NUMBER).struct.unnest()
    col, digits = pl.col, pl.col("digits")
    bracketed = col("open").is_not_null() | col("inner").eq_missing("(")
    minus = (
        col("sign").is_in(["-", "△", "▲"]).fill_null(False)
        | col("inner").eq_missing("-")
        | col("close").eq_missing("-")
    )
    percent = col("after").eq_missing("%")
    power = col("power").cast(pl.Int32, strict=False).fill_null(0) - 2 * percent.cast(pl.Int32)

    def read(decimal: str, thousands: str) -> pl.Expr:
        # The Indian way groups by two above the thousands.
        grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+[{thousands}]\d{{3}}"
        fits = digits.str.contains(rf"^(?:{grouped}|\d*)(?:[{decimal}]\d*)?$") & (
            bracketed == col("close").eq_missing(")")
        )
        plain = digits.str.replace_many([thousands, "'", " ", decimal], ["", "", "", "."])
        size = pl.concat_str(plain, pl.lit("e"), power).cast(pl.Float64, strict=False)  # 7e-2 is exact, 7 / 100 is not
        return pl.when(fits).then(pl.when(minus | bracketed).then(-size).otherwise(size)).alias(decimal)

    mark = pl.coalesce("after", "before", col("unit").str.strip_chars()).alias("mark")
    found = parts.select(read(POINT, COMMA), read(COMMA, POINT), mark)
    standard = cells.cast(pl.Float64, strict=False)
    infinite = standard.zip_with(standard.is_infinite().fill_null(False), standard.clear(len(cells)))
    readings = {decimal: found[decimal].fill_null(infinite) for decimal in (POINT, COMMA)}
    return readings, found["mark"], parts.select(~(percent | col("power").is_not_null()).any()).item()


def dates(cells: pl.Series) -> tuple[Readings, pl.Series]:
    """The readings, in UTC where a zone is given, and which cells have a year of two digits."""
    text = _plain(cells).str.to_lowercase()
    text = text.str.replace(r"^((?:19|20)\d\d)[-/年](\d\d|\d月)月?$", "${1}-${2}-01").str.replace("月-", "-")
    text = text.str.replace(r"^([a-z]{3,9})[ -](\d{4})$", "1 ${1} ${2}")
    text = text.str.replace(r"^(\d{4})[ -]([a-z]{3,9})$", "1 ${2} ${1}")
    parts = text.str.extract_groups(_MOMENT).struct.unnest()
    a, b, c, col = pl.col("a"), pl.col("b"), pl.col("c"), pl.col
    year_first = a.str.contains(r"^\d{4}$") | col("mark").str.contains("年")
    named_first, named_second = a.str.contains("^[a-z]"), b.str.contains("^[a-z]")
    year = pl.when(year_first).then(a).otherwise(c)
    short = year.str.len_bytes() == 2
    version = short & (col("mark") == ".") & (a.str.len_bytes() + b.str.len_bytes() < 4)  # 1.2.10
    century = pl.when(~short).then(pl.lit("")).when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    hour = col("hour").cast(pl.Int32, strict=False).fill_null(0)
    hour = pl.when(col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (col("half") == "pm").cast(pl.Int32))
    clock = pl.format(
        "{}:{}:{}{}", hour, col("minute").fill_null("00"), col("second").fill_null("00"), col("zone").fill_null("+00")
    )

    def read(convention: str) -> pl.Expr:
        month_first = named_first | (~named_second & ~year_first & (convention == MONTH_FIRST))
        month = pl.when(month_first).then(a).otherwise(b).replace(_MONTH_NUMBERS)
        day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
        iso = pl.format("{}{}-{}-{} {}", century, year, month, day, clock)
        moment = pl.when(~version & year.str.len_bytes().is_in([2, 4])).then(iso)
        return moment.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", strict=False).dt.replace_time_zone(
            None
        )

    found = parts.select(**{name: read(name) for name in (DAY_FIRST, MONTH_FIRST)}, short=short.fill_null(False))
    return {name: found[name] for name in (DAY_FIRST, MONTH_FIRST)}, found["short"]


def without_day_numbers(cells: pl.Series) -> pl.Series:
    """For a column known to hold dates: a spreadsheet's 45352 and a database's 20240301 become 2024-03-01."""
    serial = cells.str.extract(r"^([1-7]\d{4}(?:\.\d+)?)$").cast(pl.Float64, strict=False)
    moments = ((serial - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64) * 1000
    spelled = moments.cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%d %H:%M:%S")
    return spelled.fill_null(cells.str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "${1}-${2}-${3}"))
