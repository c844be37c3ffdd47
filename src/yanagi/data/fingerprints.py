"""Telling whether a table holds rows that a model was fitted to, without keeping any of them.

It is a Bloom filter of one hash. About one row in eight of any table seems to be in it, so it never shows that a single
row was a training row, but says much of a whole table.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import random_bits
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME, are_mostly_rare, level_counts

_BITS_A_ROW = 8
_MOST_COLUMNS = 64
_STANDARD_ERRORS = 4.5
_LEAST_SHARE = 0.1
_MOST_REPEATS = 20  # of one row that count, so that no single row decides


class Matches(NamedTuple):
    """Of some rows, how many the filter seems to hold. The tallies of batches add up."""

    n_rows: int = 0
    n_matched: int = 0
    n_equal_pairs: int = 0
    """Equal rows match or fail together, which adds to the variance. Each row also pairs with itself."""

    def plus(self, other: "Matches") -> "Matches":
        return Matches(*(own + more for own, more in zip(self, other, strict=True)))


@dataclass(frozen=True, kw_only=True)
class Fingerprints:
    """Of the training rows, or of a sample of them."""

    bits: NDArray[np.uint8]
    """Packed, with a byte for each sampled row."""
    twinned: float
    """The share of the sampled rows that equal another. As many new rows will equal one by chance."""
    common_levels: dict[int, list[int]]
    """For each column of mostly rare levels, the others. A saved model may no longer know the rare ones."""
    is_complete: bool = False
    """True if they are known to cover every training row. The model may have more rows, which are copies of these."""

    @classmethod
    def of(cls, sample: Columns, n_levels: NDArray[np.int64], *, is_complete: bool = False) -> "Fingerprints":
        common_levels = {}
        for j in np.flatnonzero(n_levels[:_MOST_COLUMNS]).tolist():
            rows_by_level = level_counts(sample.column(j), n_levels[j])
            if are_mostly_rare(rows_by_level):
                common_levels[j] = np.flatnonzero(rows_by_level >= FEWEST_ROWS_TO_NAME).tolist()
        hashes, counts = np.unique_counts(_hashes(sample, common_levels))
        bits = np.zeros(max(sample.n_rows, 1) * _BITS_A_ROW, np.bool_)
        bits[hashes % np.uint64(len(bits))] = True
        twinned = float(counts[counts > 1].sum() / max(sample.n_rows, 1))
        return cls(bits=np.packbits(bits), twinned=twinned, common_levels=common_levels, is_complete=is_complete)

    def matches(self, columns: Columns) -> Matches:
        hashes, counts = np.unique_counts(_hashes(columns, self.common_levels))
        counts = counts.clip(max=_MOST_REPEATS)
        return Matches(int(counts.sum()), int(counts[self._holds(hashes)].sum()), int((counts**2).sum()))

    def may_be_sampled_rows(self, columns: Columns) -> NDArray[np.bool_]:
        """False only for a row that surely is none."""
        return self._holds(_hashes(columns, self.common_levels))

    def _holds(self, hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
        bits = np.unpackbits(self.bits).view(np.bool_)
        return bits[hashes % np.uint64(len(bits))]

    def training_share(self, matches: Matches, n_training_rows: int, least: float = _LEAST_SHARE) -> float:
        """Roughly what share of the rows were training rows, or 0 if that is under the `least` or may be chance."""
        n_sampled = len(self.bits)
        filled = float(np.unpackbits(self.bits).mean())
        by_chance = filled + (1 - filled) * self.twinned
        if not matches.n_rows or by_chance >= 1:
            return 0.0
        excess = matches.n_matched / matches.n_rows - by_chance
        variance = by_chance * (1 - by_chance) * matches.n_equal_pairs / matches.n_rows**2
        variance += 2 * self.twinned * (1 - self.twinned) / n_sampled
        rows_per_fingerprint = 1 if self.is_complete else max(1, n_training_rows / n_sampled)
        share = excess / (1 - by_chance) * rows_per_fingerprint
        is_clear = excess > _STANDARD_ERRORS * np.sqrt(variance) and share >= least
        return min(1.0, share) if is_clear else 0.0

    def to_json(self) -> dict[str, Any]:
        saved = {"bits": self.bits, "twinned": self.twinned}
        if self.common_levels:
            saved["common_levels"] = list(self.common_levels.items())
        if self.is_complete:
            saved["is_complete"] = True
        return saved

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Fingerprints":
        """Rebuild them, or raise ValueError."""
        bits = saved["bits"]
        if not (bits.dtype == np.uint8 and bits.ndim == 1 and len(bits) and 0 <= saved["twinned"] <= 1):
            raise ValueError("the fingerprints are not valid")
        common_levels = {int(j): list(map(int, codes)) for j, codes in saved.get("common_levels", ())}
        is_complete = saved.get("is_complete") is True
        return cls(bits=bits, twinned=float(saved["twinned"]), common_levels=common_levels, is_complete=is_complete)


def _hashes(columns: Columns, common_levels: dict[int, list[int]]) -> NDArray[np.uint64]:
    """In single precision, so that a row stays itself after a trip through a file or another type of frame."""
    hashes = np.zeros(columns.n_rows, np.uint64)
    for j in range(min(columns.n_columns, _MOST_COLUMNS)):
        with np.errstate(over="ignore"):
            cells = columns.column(j).astype(np.float32) + np.float32(0)  # the sum turns -0 into 0
        if j in common_levels:
            cells[~np.isin(cells, common_levels[j])] = np.nan
        cells[np.isnan(cells)] = np.inf  # missing values differ in their spare bits
        hashes = random_bits(hashes, cells.view(np.uint32).astype(np.uint64))
    return hashes
