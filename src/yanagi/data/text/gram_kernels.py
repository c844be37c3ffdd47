"""Hashes the words and runs of letters in strings, and looks them up. A model file relies on these exact hashes."""

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, kernel, subroutine

SPACE = 0
SYMBOL = 1
LETTER = 2
DIGIT = 3
FIRST_UNSPACED = 4
"""The classes of characters. Each script without spaces has one of its own, from this one on."""

_SEED = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


@subroutine(inline=True)
def _mixed(state: np.uint64, value: np.uint64) -> np.uint64:
    product = (state ^ value) * _MULTIPLIER
    return product ^ (product >> _HALF)


@kernel
def hash_grams(
    characters: NDArray[np.uint32],
    classes: NDArray[np.uint8],
    ends: NDArray[np.int64],
    of_words: bool,
    hashes: NDArray[np.uint32],
    starts: NDArray[np.int64],
) -> None:
    """Fill in each string's hashes, of which there are at most three a character, and where they start.

    Each string ends in a space. A word is a symbol, or a run of characters of one class; it counts alone and with the
    word before it. A run of letters has two to four characters, or one to three in a script without spaces.
    """
    count = 0
    begin = 0
    for string in range(len(ends)):
        end = ends[string]
        word = _SEED
        before = _SEED
        for i in range(begin, end - 1):
            own = classes[i]
            if not of_words:
                shortest = 1 if own >= FIRST_UNSPACED else 2
                run = _SEED
                for k in range(min(shortest + 2, end - i)):
                    run = _mixed(run, U(characters[i + k]))
                    if k + 1 >= shortest:
                        hashes[count] = np.uint32(run)
                        count += 1
            elif own != SPACE:
                word = _mixed(word, U(characters[i]))
                if own == SYMBOL or classes[i + 1] != own:
                    hashes[count] = np.uint32(word)
                    hashes[count + 1] = np.uint32(_mixed(before * _MULTIPLIER, word))
                    count += 2
                    before = word
                    word = _SEED
        starts[string + 1] = count
        begin = end


@kernel
def look_up(
    hashes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    known: NDArray[np.uint32],
    buckets: NDArray[np.int32],
    last_seen: NDArray[np.int32],
    found: NDArray[np.int32],
    found_starts: NDArray[np.int32],
) -> None:
    """Fill in the positions in `known` of each string's hashes, once each, and where they start.

    `known` is sorted, and `buckets` says where those of each top 16 bits begin. `last_seen` starts as -1.
    """
    count = 0
    for string in range(len(starts) - 1):
        for i in range(starts[string], starts[string + 1]):
            bucket = hashes[i] >> 16
            for position in range(buckets[bucket], buckets[bucket + 1]):
                if known[position] == hashes[i] and last_seen[position] != string:
                    last_seen[position] = string
                    found[count] = position
                    count += 1
        found_starts[string + 1] = count
