"""Cells of text: the words for a missing value, and the differences that nobody can see."""

import unicodedata

import polars as pl

ALWAYS_MISSING = ("", "#N/A", "N/A", "n/a", "NULL", "null", "NaN", "nan", "NaT", "<NA>", "\\N")
"""Missing values in any column. `NA`, `None` and `-` are not among them, for each is also a common level."""

MISSING_WORDS = frozenset(word.lower() for word in ALWAYS_MISSING) | {
    "na", "n.a.", "none", "nil", "missing", "-nan", "?", ".", "..", "-", "--", "---", "–", "—", "－",
    "...", "....", "…", "……", "‥", "・・・", "―", "−", "‐", ":", "***",
    "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv",
}  # fmt: skip
"""Missing values, in any case, among numbers, dates and booleans."""

_OUTER = " \t\r\n\0\xa0\u3000\u200b\ufeff"


def tidy_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n").strip(_OUTER)


def tidy_cells(cells: pl.Series) -> pl.Series:
    """`tidy_text` for a column."""
    joined = cells.str.join("\x1f").item()  # one search of one string is far quicker than a search of each
    if not any(mark in joined for mark in _OUTER.lstrip(" ")) and unicodedata.is_normalized("NFC", joined):
        spaced = " " in joined and (cells.str.starts_with(" ").any() or cells.str.ends_with(" ").any())
        return cells.str.strip_chars(" ") if spaced else cells
    return cells.str.normalize("NFC").str.replace_many(["\xa0", "\r\n"], [" ", "\n"]).str.strip_chars(_OUTER)


def without(cells: pl.Series, missing: pl.Series) -> pl.Series:
    """`cells`, with a null wherever `missing` is true."""
    if not missing.any():
        return cells
    return pl.select(pl.when(~missing.fill_null(False)).then(cells)).to_series()


def is_missing_word(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(list(MISSING_WORDS))
