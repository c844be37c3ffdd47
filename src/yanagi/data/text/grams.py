"""Strings as rows of a sparse matrix: which words, pairs of words or runs of letters each one holds."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.types import Indices, Singles
from yanagi.data.text.detection import UNSPACED
from yanagi.data.text.gram_kernels import DIGIT, FIRST_UNSPACED, LETTER, SPACE, SYMBOL, hash_grams, look_up

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Unit = Literal["words", "letters"]

MOST_CHARACTERS: dict[Unit, int] = {"words": 5_000, "letters": 1_000}
"""How much of a string is read."""

_CHARACTERS_IN_A_BATCH = 1_000_000
_LONGEST_UNSPACED_WORD = 4
_HIRAGANA = FIRST_UNSPACED + 1
_KATAKANA = FIRST_UNSPACED + 2
_UNSPACED = re.compile(f"[{UNSPACED}]")


def normalised(string: str) -> str:
    """In lower case and ordinary width, with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", string[: MOST_CHARACTERS["words"]]).casefold().split())


@cache
def _class_of(character: str) -> int:
    if character == " ":
        return SPACE
    group = unicodedata.category(character)[0]
    if group not in "LM":
        return DIGIT if group == "N" else SYMBOL
    if not _UNSPACED.match(character):
        return LETTER
    # In Japanese, a word most often ends where hiragana, katakana and kanji meet.
    if "\u3040" <= character < "\u3100":
        return _HIRAGANA if character < "\u30a0" else _KATAKANA
    return FIRST_UNSPACED


def words_in(string: str) -> set[str]:
    """Of a `normalised` string, for people to read. A whole clause without spaces gives its pairs of letters."""
    words: set[str] = set()
    for own, run in groupby(string, _class_of):
        word = "".join(run)
        if own == FIRST_UNSPACED and len(word) > _LONGEST_UNSPACED_WORD:
            words.update(word[k : k + 2] for k in range(len(word) - 1))
        elif own > SYMBOL:
            words.add(word)
    return words


def without_word(string: str, word: str) -> str:
    """A `normalised` string, less one of its `words_in`."""

    def unless_alone(found: re.Match[str]) -> str:
        neighbours = string[found.start() - 1 : found.start()] + string[found.end() : found.end() + 1]
        is_part = own != FIRST_UNSPACED and own in map(_class_of, neighbours)
        return word if is_part else ""

    own = _class_of(word[0])
    return " ".join(re.sub(re.escape(word), unless_alone, string).split())


class Grams(NamedTuple):
    """The hashes of string k are those from `starts[k]` to `starts[k + 1]`."""

    hashes: NDArray[np.uint32]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, strings: Sequence[str], unit: Unit) -> "Grams":
        """Of strings that are `normalised`."""
        padded = [f" {string[: MOST_CHARACTERS[unit]]} " for string in strings]
        characters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32)
        classes = np.zeros(characters.max(initial=0) + 1, np.uint8)
        classes[characters] = 1
        present = np.flatnonzero(classes)
        classes[present] = [_class_of(chr(code)) for code in present.tolist()]
        ends = np.fromiter(map(len, padded), np.int64, len(padded)).cumsum()
        hashes = np.empty(3 * len(characters), np.uint32)
        starts = np.zeros(len(padded) + 1, np.int64)
        hash_grams(characters, classes.take(characters), ends, unit == "words", hashes, starts)
        return cls(hashes[: starts[-1]], starts)

    def tally(self, n_rows: Indices) -> tuple[NDArray[np.uint32], Indices]:
        """The distinct hashes, and how many rows hold each, given how many hold each string."""
        owners = np.arange(len(n_rows), dtype=np.uint64).repeat(np.diff(self.starts))
        pairs = self.hashes.astype(np.uint64) << np.uint64(32) | owners
        pairs.sort()
        pairs = pairs[_are_new(pairs)]
        return _summed((pairs >> np.uint64(32)).astype(np.uint32), n_rows.take(pairs.astype(np.uint32)))


def batches(strings: Sequence[str]) -> Iterator[slice]:
    """One or more runs of strings, each short enough for its grams to take little memory."""
    ends = np.fromiter(map(len, strings), np.int64, len(strings)).cumsum()
    cuts = np.flatnonzero(np.diff(ends // _CHARACTERS_IN_A_BATCH)) + 1
    return map(slice, [0, *cuts], [*cuts, len(strings)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Vocabulary:
    """The grams that several rows share, as their hashes in order."""

    unit: Unit
    hashes: NDArray[np.uint32]
    weights: Singles
    """The rarer a gram, the more it weighs: its inverse document frequency."""

    @classmethod
    def learn(cls, strings: Sequence[str], n_rows: Indices, unit: Unit, most: int) -> Self:
        """From `normalised` strings, and how many rows have each. Past `most` grams, the commonest are kept."""
        tallies = [Grams.of(strings[batch], unit).tally(n_rows[batch]) for batch in batches(strings)]
        hashes, counts = map(np.concatenate, zip(*tallies, strict=True))
        order = np.argsort(hashes, kind="stable")
        hashes, counts = _summed(hashes[order], counts[order])
        kept = np.flatnonzero(counts >= FEWEST_ROWS_TO_NAME)
        kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[:most]])
        weights = 1 + np.log(n_rows.sum() / counts[kept])
        return cls(unit=unit, hashes=hashes[kept], weights=weights.astype(np.float32))

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def _buckets(self) -> NDArray[np.int32]:
        return (self.hashes >> 16).searchsorted(np.arange(2**16 + 1)).astype(np.int32)

    def matrix(self, strings: Sequence[str]) -> "csr_array":
        """(strings, grams): the weight of each known gram in some `normalised` strings, in rows of length 1."""
        from scipy.sparse import vstack

        parts = [self._matrix(Grams.of(strings[batch], self.unit)) for batch in batches(strings)]
        return parts[0] if len(parts) == 1 else vstack(parts, format="csr")

    def _matrix(self, grams: Grams) -> "csr_array":
        from scipy.sparse import csr_array

        found = np.empty(len(grams.hashes), np.int32)
        starts = np.zeros(len(grams.starts), np.int32)
        last_seen = np.full(len(self), -1, np.int32)
        look_up(grams.hashes, grams.starts, self.hashes, self._buckets, last_seen, found, starts)
        found = found[: starts[-1]].copy()
        matrix = csr_array((self.weights.take(found), found, starts), shape=(len(starts) - 1, len(self)))
        matrix.data /= np.sqrt(matrix @ self.weights).repeat(np.diff(starts))
        return matrix


def _are_new(ordered: NDArray[np.unsignedinteger]) -> NDArray[np.bool_]:
    """Which values differ from the one before."""
    are_new = np.ones(len(ordered), np.bool_)
    are_new[1:] = ordered[1:] != ordered[:-1]
    return are_new


def _summed(ordered: NDArray[np.uint32], counts: Indices) -> tuple[NDArray[np.uint32], Indices]:
    """Each distinct hash, and the sum of its counts."""
    firsts = np.flatnonzero(_are_new(ordered))
    return ordered[firsts], np.add.reduceat(counts, firsts)
