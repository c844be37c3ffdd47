"""Joining the binned tables of several partitions."""

from collections.abc import Sequence

import numpy as np

from yanagi.trees.binning import BinnedTable


def side_by_side(tables: Sequence[BinnedTable], cuts: Sequence[slice] | None = None) -> BinnedTable:
    """One binned table from all rows of each, or from a cut of each. A lone whole table is not copied."""
    if cuts is None and len(tables) == 1:
        return tables[0]
    pairs = list(zip(tables, cuts or [slice(None) for _ in tables], strict=True))
    return BinnedTable(
        narrow=np.hstack([table.narrow[:, cut] for table, cut in pairs]),
        wide=np.hstack([table.wide[:, cut] for table, cut in pairs]),
    )
