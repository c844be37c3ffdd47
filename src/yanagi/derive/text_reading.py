"""What a model has learned of a text column, which turns any string into a few numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np

from yanagi.core.types import Singles
from yanagi.data.text.grams import Unit, Vocabulary, batches, normalised
from yanagi.data.text.texts import Texts
from yanagi.storage.checks import checked_array, checked_number, require

MOST_NUMBERS = 3

_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_NUMBER = re.compile(r"\d{1,15}(?:[.,]\d+)?")


def numbers_in(string: str) -> list[float]:
    """The first few, without signs. A comma parts thousands before three digits, and is otherwise a decimal mark."""
    found = _NUMBER.findall(_THOUSANDS_MARK.sub("", string))[:MOST_NUMBERS]
    return [float(number.replace(",", ".")) for number in found]


def measures_of(strings: Sequence[str], n_numbers: int) -> Singles:
    """(strings, 1 + n_numbers): each one's length, and then its first numbers, or NaN where it has no more."""
    measures = np.full((len(strings), 1 + n_numbers), np.nan, np.float32)
    measures[:, 0] = list(map(len, strings))
    for row, string in enumerate(strings if n_numbers else ()):
        numbers = numbers_in(string)[:n_numbers]
        measures[row, 1 : 1 + len(numbers)] = numbers
    return measures


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection:
    """Linear scores of a string's grams: first those that predict the outcome, and then any topics."""

    vocabulary: Vocabulary
    coefficients: Singles
    """(grams, scores)."""

    def to_state(self) -> dict[str, Any]:
        own = self.vocabulary
        return {"unit": own.unit, "hashes": own.hashes, "weights": own.weights, "coefficients": self.coefficients}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        hashes = checked_array(state["hashes"], np.uint32, None)
        weights = checked_array(state["weights"], np.float32, len(hashes), finite=True)
        coefficients = checked_array(state["coefficients"], np.float32, len(hashes), None, finite=True)
        is_ordered = (hashes[1:] > hashes[:-1]).all()
        require(state["unit"] in get_args(Unit) and is_ordered and (weights >= 1).all(), "a vocabulary is not valid")
        return cls(vocabulary=Vocabulary(unit=state["unit"], hashes=hashes, weights=weights), coefficients=coefficients)


@dataclass(frozen=True, eq=False, kw_only=True)
class TextReader:
    """Gives each projection's scores, and then `measures_of` the string. A missing value is an empty string."""

    projections: tuple[Projection, ...]
    n_numbers: int

    @property
    def width(self) -> int:
        return sum(each.coefficients.shape[1] for each in self.projections) + 1 + self.n_numbers

    def read(self, texts: Texts) -> Singles:
        """(columns, rows). An explanation asks for the same strings again and again, so each is read only once."""
        distinct = texts.strings.distinct
        if self not in texts.strings.scores:
            n_slots = len(distinct) + 1  # the last is for a missing value
            texts.strings.scores[self] = np.empty((self.width, n_slots), np.float32), np.zeros(n_slots, np.bool_)
        table, is_read = texts.strings.scores[self]
        new = np.unique(texts.codes[~is_read[texts.codes]])
        if len(new):
            strings = normalised_strings(texts, new)
            for batch in batches(strings):
                table[:, new[batch]] = self._read(strings[batch]).T
            is_read[new] = True
        return np.asarray(table.take(texts.codes, axis=1))

    def _read(self, strings: Sequence[str]) -> Singles:
        scores = [each.vocabulary.matrix(strings) @ each.coefficients for each in self.projections]
        return np.hstack([*scores, measures_of(strings, self.n_numbers)])

    def to_state(self) -> dict[str, Any]:
        return {"projections": [each.to_state() for each in self.projections], "n_numbers": self.n_numbers}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        projections = tuple(map(Projection.from_state, state["projections"]))
        return cls(projections=projections, n_numbers=checked_number(state["n_numbers"], 0, MOST_NUMBERS, whole=True))


def normalised_strings(texts: Texts, codes: Any) -> list[str]:
    """Those of these codes."""
    return [normalised(texts.strings.distinct[code]) if code >= 0 else "" for code in codes.tolist()]
