"""Reading a column of text: its cells are tidied, and some words are missing values."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import polars as pl

from yanagi.data.spelling.text import ALWAYS_MISSING, tidy_cells, tidy_text, without
from yanagi.io.inference.standard import SAMPLE


def few_levels(cells: pl.Series) -> dict[str, str] | None:
    """Each distinct cell with its tidy form, or None if there are many."""
    distinct = set(cells.head(SAMPLE).to_list())
    if len(distinct) >= SAMPLE // 2:
        return None
    if len(cells) > SAMPLE:
        every = cells.unique()
        if len(every) >= SAMPLE:
            return None
        distinct = set(every.to_list())
    return {level: tidy_text(level) for level in distinct if level is not None}


def read_text(cells: pl.Series, levels: dict[str, str] | None, missing: Sequence[str]) -> pl.Series:
    """The tidy cells. Checking their `few_levels` is quicker than tidying them all."""
    words = [*ALWAYS_MISSING, *missing]
    if levels is not None and all(level == tidy and level not in words for level, tidy in levels.items()):
        return cells
    tidied = tidy_cells(cells)
    return without(tidied, tidied.is_in(words))


def twin_levels(levels: Iterable[str]) -> list[str]:
    """Some levels such as `Male` and `male.`. They are kept apart, since some do differ, but the user should know."""
    alike = defaultdict(list)
    for level in sorted(set(levels)):
        alike[unicodedata.normalize("NFKC", level).lower().rstrip(".")].append(level)
    return next((found for key, found in alike.items() if len(found) > 1 and len(key) > 2), [])
