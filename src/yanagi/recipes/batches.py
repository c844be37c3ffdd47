"""Short columns laid end to end. On a wide table, a call for each column takes longer than its arithmetic."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

IN_CACHE = 100_000
"""Cells in a batch that is gone through several times."""
IN_HUGE_PAGES = 2_000_000
"""Cells in a batch that is written once and kept. From 4 MB, NumPy asks for pages that are far cheaper to fill."""


def batches(kinds: Mapping[str, Hashable], n_rows: int, most_cells: int) -> Iterator[list[str]]:
    """The columns' names, in batches of one kind. A long column is a batch by itself."""
    alike = defaultdict(list)
    for name, kind in kinds.items():
        alike[kind].append(name)
    size = max(1, most_cells // max(n_rows, 1))
    for names in alike.values():
        for start in range(0, len(names), size):
            yield names[start : start + size]


def end_to_end(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """One array alone is not copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def cut_up(series: pl.Series, names: Sequence[str]) -> list[pl.Series]:
    """The columns that lie end to end in a series, under these names. They share its memory."""
    n_rows = len(series) // len(names)
    return [series.slice(k * n_rows, n_rows).alias(name) for k, name in enumerate(names)]
