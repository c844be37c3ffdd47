"""The ways in which people spell numbers, dates and booleans.

Each function takes tidy text and returns it parsed under each convention that it knows, with a null for a cell
that does not fit. The quick readers and the writers build their patterns from the pieces here.
"""

import re
from decimal import Decimal

import polars as pl

Readings = dict[str, pl.Series]
POINT = "."
COMMA = ","
DAY_FIRST = "day first"
MONTH_FIRST = "month first"
YEAR_FIRST = "year first"
CLOCK = "h:mm:ss"
"""The unit of durations and times of day."""
OTHER_MARK = {POINT: COMMA, COMMA: POINT}
TRUE_AND_FALSE = {"true": True, "false": False, "t": True, "f": False}
YES_AND_NO = {"yes": True, "no": False, "y": True, "n": False, "1": True, "0": False, "1.0": True, "0.0": False}

WHOLE = "(?:0|[1-9][0-9]{0,14})"
"""A whole number that is no code, and that a float holds exactly."""
CODE = r"^\s*(?:0\d+|\d{19,})\s*$"
"""Digits that would lose something as a number."""
EXPONENT = "[eE][-+]?[0-9]{1,3}"
SIGNS = "$€£¥"
"""The currency signs of a spreadsheet's usual formats."""
_MINUS_SIGNS = ("-", "△", "▲")
IN_DIGITS = re.compile(rf"[{''.join(_MINUS_SIGNS)}−+({SIGNS} ]*\d[\d.,:/' -]*(?:{EXPONENT})?[ %){SIGNS}]*")
"""Loosely, a number, a date or a time without any word. It serves where the convention is not yet known."""

_CURRENCY_WORDS = r"USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|kr\.?|zł|円"
CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{_CURRENCY_WORDS})"
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "円": "¥", "INR": "₹", "kr.": "kr"}
_UNIT = r" [\p{L}°][\p{L}°/23]{0,7}|[kmc]?m[23]?|[km]?g|ml|°[CF]?|[年歳人個]"
_NUMBER = (
    rf"^(?<open>\()?(?<sign>[{''.join(_MINUS_SIGNS)}+])? ?(?<before>{CURRENCY})? ?(?<inner>[-(])?"
    rf"(?<digits>[\d.,](?:[\d.,' ]*[\d.])?)(?<power>{EXPONENT})?"
    rf"(?: ?(?<after>%|{CURRENCY})|(?<unit>{_UNIT}))?(?<close>[-)])?$"
)
_MULTIPLES = {"": 1, "百": 100, "千": 1000, "万": 10**4, "億": 10**8, "兆": 10**12}
_WITH_MULTIPLES = re.compile(r"(?:[0-9][0-9,.]* ?[百千万億兆]+)+(?:[0-9][0-9,]*)?")
_YEAR_BEFORE_ERA = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867}
_YEAR_BEFORE_ERA |= {"r": 2018, "h": 1988, "s": 1925, "t": 1911}
_FIRST_DAY_OF_ERA = {"r": (5, 1), "h": (1, 8), "s": (12, 25), "t": (7, 30)}
_ERA = (
    rf"^(?<era>{'|'.join(_YEAR_BEFORE_ERA)})\.? ?(?<year>0?[1-9]|[1-6]\d|元)(?<rest>年.*|[./]\d\d?[./]\d\d?(?:\D.*)?)$"
)
_SHORT_YEAR_FIRST = r"^(\d\d)((?:/\d\d?/\d\d?|[-.]\d\d[-.]\d\d|[-/ ][A-Za-z]{3}[-/ ]\d\d)(?:[^-./\d].*)?)$"
_FIRST_OF_LAST_CENTURY = "69"
_SERIAL_OF_1970 = 25_569
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:n]: str(k + 1) for k, name in enumerate(_MONTHS.split()) for n in (3, 9)} | {"sept": "9"}
_FIGURE_START = re.compile(
    rf"\W*(?:\d|inf|[rhst]\.?\d\d?[./年]|(?:令和|平成|昭和|大正|明治) ?[\d元]|"
    rf"(?:[a-z]{{1,2}}[^\w\s]|{_CURRENCY_WORDS})\W*\d|"
    rf"(?:{'|'.join(_MONTH_NUMBERS)}|mon|tue|wed|thu|fri|sat|sun).*\d)",
    re.IGNORECASE,
)
_MOMENT = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/., 年]+)(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., 月]+(?<c>\d{4}|\d{1,2})日?"
    r"(?:[t, ]+(?<hour>\d{1,2}):(?<minute>\d\d?)(?::(?<second>\d\d?(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<zone>[-+]\d\d(?::?\d\d)?))?)?$"
)


def may_be_figure(cell: str) -> bool:
    """A quick test that every number and date passes, and most text fails."""
    return bool(_FIGURE_START.match(cell))


def ungrouped(decimal: str) -> str:
    """The pattern of digits with perhaps this decimal mark."""
    return f"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"


def grouped(decimal: str, other_separators: str = "' ") -> str:
    """The pattern of digits in groups of three. The Indian way groups by two above the thousands."""
    thousands = OTHER_MARK[decimal]
    western = f"[1-9][0-9]{{0,2}}(?:[{thousands}{other_separators}][0-9]{{3}})+"
    indian = f"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    return f"(?:{western}{f'|{indian}' if decimal == POINT else ''})(?:[{decimal}][0-9]*)?"


def unsigned(decimal: str) -> str:
    """The pattern of a number without its sign or unit, in which points and commas are the only marks."""
    return f"(?:{ungrouped(decimal)}(?:{EXPONENT})?|{grouped(decimal, '')})"


def in_plain_characters(cells: pl.Series) -> pl.Series:
    """Wide characters become ASCII. A raised or circled digit, as of a footnote, does not become a digit."""
    if not cells.str.join().item().isascii():
        cells = cells.str.replace_all(r"(^|\P{L})\p{No}", "${1}\ufffd").str.normalize("NFKC")
    # In Japanese code pages, the byte that shows as a yen sign decodes as a backslash.
    return cells.str.replace_many(["−", "–", "’", "\\"], ["-", "-", "'", "¥"])


def _multiplied_out(match: re.Match[str]) -> str:
    """1億2,000万 as 120000000. What is not a well-formed number stays as it is."""
    total = Decimal(0)
    pending = Decimal(0)  # what the next 万, 億 or 兆 multiplies
    for digits, word in re.findall(r"([0-9,.]*) ?([百千万億兆]|$)", match[0]):
        if digits and not re.fullmatch(unsigned(POINT), digits):
            return match[0]
        number = Decimal(digits.replace(COMMA, "") or 0)
        if word in ("百", "千"):
            pending += (number if digits else 1) * _MULTIPLES[word]  # 2万千 is 2万1千
        elif word and not (digits or pending):
            return match[0]
        else:
            total += (pending + number) * _MULTIPLES[word]
            pending = Decimal(0)
    return f"{total.normalize():f}"


def _without_multiples(cells: pl.Series) -> pl.Series:
    if not cells.str.contains_any(list("百千万億兆")).any():
        return cells
    return pl.Series([cell and _WITH_MULTIPLES.sub(_multiplied_out, cell) for cell in cells], dtype=pl.String)


def unit_names(cells: pl.Series) -> pl.Series:
    """One name for each unit: `¥` for `円`, and `m2` for `㎡`."""
    return in_plain_characters(cells).replace(_SAME_CURRENCY)


def is_currency(unit: str) -> bool:
    return bool(pl.Series([unit]).str.contains(f"^{CURRENCY}$").item())


def booleans(cells: pl.Series, words: dict[str, bool]) -> Readings:
    return {"": cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)}


def numbers(cells: pl.Series) -> tuple[Readings, pl.Series, bool]:
    """The readings; each cell's percent sign, currency or unit; and whether all could be whole numbers."""
    parts = _without_multiples(in_plain_characters(cells)).str.extract_groups(_NUMBER).struct.unnest()
    col = pl.col
    digits = pl.col("digits")
    bracketed = col("open").is_not_null() | col("inner").eq_missing("(")
    minus = (
        col("sign").is_in(_MINUS_SIGNS).fill_null(False) | col("inner").eq_missing("-") | col("close").eq_missing("-")
    )
    percent = col("after").eq_missing("%")
    power = col("power").str.slice(1).cast(pl.Int32, strict=False).fill_null(0) - 2 * percent.cast(pl.Int32)

    def read(decimal: str, thousands: str) -> pl.Expr:
        in_groups = digits.str.contains(f"^{grouped(decimal)}$") & col("power").is_null()
        fits = (digits.str.contains(f"^{ungrouped(decimal)}$") | in_groups) & (
            bracketed == col("close").eq_missing(")")
        )
        plain = digits.str.replace_many([thousands, "'", " ", decimal], ["", "", "", "."])
        size = pl.concat_str(plain, pl.lit("e"), power).cast(pl.Float64, strict=False)  # 7e-2 is exact, 7 / 100 is not
        return pl.when(fits).then(pl.when(minus | bracketed).then(-size).otherwise(size)).alias(decimal)

    mark = pl.coalesce("after", "before", col("unit").str.strip_chars()).replace(_SAME_CURRENCY).alias("mark")
    found = parts.select(read(POINT, COMMA), read(COMMA, POINT), mark)
    standard = cells.cast(pl.Float64, strict=False)
    infinite = standard.zip_with(standard.is_infinite().fill_null(False), standard.clear(len(cells)))
    readings = {decimal: found[decimal].fill_null(infinite) for decimal in (POINT, COMMA)}
    return readings, found["mark"], parts.select(~(percent | col("power").is_not_null()).any()).item()


def precedes_its_era(cell: str) -> bool:
    """T1.1.2 and R1.2.3 are numbers of tasks or releases, as those eras began later in their first year."""
    match = re.fullmatch(r"([rhst])0?1\.(\d\d?)\.(\d\d?)", cell.lower())
    return match is not None and (int(match[2]), int(match[3])) < _FIRST_DAY_OF_ERA[match[1]]


def _with_western_years(text: pl.Series) -> pl.Series:
    """令和6年4月1日 and r6.4.1 are in 2024."""
    if not text.str.contains(_ERA).any():
        return text
    year = pl.col("year").replace("元", "1").cast(pl.Int32, strict=False)
    year += pl.col("era").replace_strict(_YEAR_BEFORE_ERA, default=None, return_dtype=pl.Int32)
    parts = text.str.extract_groups(_ERA).struct.unnest()
    return parts.select(pl.format("{}{}", year, "rest")).to_series().fill_null(text)


def _in_western_form(cells: pl.Series) -> pl.Series:
    """In lower case, without an era, a weekday in brackets, or a Japanese time of day."""
    text = _with_western_years(in_plain_characters(cells).str.to_lowercase())
    if text.str.contains_any(["(", "曜", "時", "午"]).any():
        text = text.str.replace(
            r" ?(?:\((?:[月火水木金土日](?:曜日?)?|mon|tue|wed|thu|fri|sat|sun)\)|[月火水木金土日]曜日?) ?", " "
        )
        text = text.str.replace(r"(\d)時$", "${1}:00").str.replace(r"時(\d\d?)分(\d\d?)秒$", ":${1}:${2}")
        text = text.str.replace(r"時(\d\d?)分$", ":${1}").str.replace(r"日(\d|午)", "日 ${1}")
        text = text.str.replace(r"午前 ?(.*)", "${1}am").str.replace(r"午後 ?(.*)", "${1}pm").str.strip_chars()
    return text


def dates(cells: pl.Series) -> tuple[Readings, pl.Series]:
    """The readings, in UTC where a zone is given, and which cells have a year of two digits."""
    text = _in_western_form(cells)
    text = text.str.replace(r"^((?:19|20)\d\d)[-/年](\d\d|\d月)月?$", "${1}-${2}-01").str.replace("月-", "-")
    text = text.str.replace(r"^([a-z]{3,9})[ -](\d{4})$", "1 ${1} ${2}")
    text = text.str.replace(r"^(\d{4})[ -]([a-z]{3,9})$", "1 ${2} ${1}")
    parts = text.str.extract_groups(_MOMENT).struct.unnest()
    a = pl.col("a")
    b = pl.col("b")
    c = pl.col("c")
    col = pl.col
    year_first = a.str.contains(r"^\d{4}$") | col("mark").str.contains("年")
    named_first = a.str.contains("^[a-z]")
    named_second = b.str.contains("^[a-z]")
    parts = parts.with_columns(year_first=year_first, named_first=named_first, named_second=named_second)
    year_first = col("year_first")
    parts = parts.with_columns(year=pl.when(year_first).then(a).otherwise(c))
    year = col("year")
    short = year.str.len_bytes() == 2
    version = short & (col("mark") == ".") & (a.str.len_bytes() + b.str.len_bytes() < 4)  # 1.2.10
    century = pl.when(short).then(_century(year)).otherwise(pl.lit(""))
    hour = col("hour").cast(pl.Int32, strict=False).fill_null(0)
    hour = pl.when(col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (col("half") == "pm").cast(pl.Int32))
    next_day = hour == 24  # 24:00 is the midnight that ends a day
    hour = pl.when(next_day).then(0).otherwise(hour)
    clock = pl.format(
        "{}:{}:{}{}", hour, col("minute").fill_null("00"), col("second").fill_null("00"), col("zone").fill_null("+00")
    )

    is_date = ~version & year.str.len_bytes().is_in([2, 4])
    parts = parts.with_columns(full_year=pl.when(is_date).then(century + year), clock=clock, next_day=next_day)

    def read(convention: str) -> pl.Expr:
        month_first = col("named_first") | (~col("named_second") & ~year_first & (convention == MONTH_FIRST))
        month = pl.when(month_first).then(a).otherwise(b).replace(_MONTH_NUMBERS)
        day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
        iso = pl.format("{}-{}-{} {}", "full_year", month, day, "clock")
        moment = iso.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", strict=False)
        return moment.dt.replace_time_zone(None) + pl.duration(days=col("next_day").cast(pl.Int32))

    found = parts.select(**{name: read(name) for name in (DAY_FIRST, MONTH_FIRST)}, short=short.fill_null(False))
    return {name: found[name] for name in (DAY_FIRST, MONTH_FIRST)}, found["short"]


def _century(year: pl.Expr) -> pl.Expr:
    return pl.when(year < _FIRST_OF_LAST_CENTURY).then(pl.lit("20")).otherwise(pl.lit("19"))


def dates_in_any_order(cells: pl.Series) -> tuple[Readings, pl.Series]:
    """`dates`, and if a cell begins with what could be a short year, the reading in which 24/01/15 is in 2024."""
    readings, short = dates(cells)
    text = in_plain_characters(cells)
    may_be = text.str.contains(_SHORT_YEAR_FIRST)
    if may_be.any():
        cell = pl.lit(text)
        in_full = pl.when(may_be).then(_century(cell.str.head(2)) + cell).otherwise(cell)
        day_first, month_first = dates(pl.select(in_full).to_series())[0].values()
        readings[YEAR_FIRST] = pl.select(pl.when(day_first == month_first).then(day_first)).to_series()
    return readings, short


def clocks(cells: pl.Series) -> pl.Series:
    """Durations and times of day, in seconds: 36:00 and 36:00:00 are 129600. Any other cell is null."""
    parts = cells.str.extract_groups(r"^\s*(?<minus>-)?(?<h>\d+):(?<m>[0-5]\d)(?::(?<s>[0-5]\d(?:\.\d+)?))?\s*$")
    hours, minutes, seconds = (pl.col(name).cast(pl.Float64, strict=False) for name in "hms")
    size = 3600 * hours + 60 * minutes + seconds.fill_null(0)
    signed = pl.when(pl.col("minus").is_null()).then(size).otherwise(-size)
    return parts.struct.unnest().select(signed).to_series()


def with_clocks_as_seconds(cells: pl.Series) -> pl.Series:
    """For a column known to hold durations or times of day."""
    return clocks(cells).cast(pl.String).fill_null(cells)


def without_day_numbers(cells: pl.Series) -> pl.Series:
    """For a column known to hold dates: a spreadsheet's 45352 and a database's 20240301 become 2024-03-01."""
    serial = cells.str.extract(r"^([1-7]\d{4}(?:\.\d+)?)$").cast(pl.Float64, strict=False)
    moments = ((serial - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64) * 1000
    spelled = moments.cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%d %H:%M:%S")
    return spelled.fill_null(cells.str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "${1}-${2}-${3}"))
