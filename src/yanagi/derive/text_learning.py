"""Learns to read a text column: ridge regressions on its words and on its runs of letters, and its words' topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.core.types import Indices, Singles
from yanagi.data.text.grams import Unit, Vocabulary
from yanagi.data.text.texts import Texts
from yanagi.derive.lesson import Lesson, Mask
from yanagi.derive.text_reading import MOST_NUMBERS, Projection, TextReader, measures_of, normalised_strings, numbers_in
from yanagi.linear.many_ridges import solve_ridges
from yanagi.linear.sparse_directions import leading_directions
from yanagi.parallel.threads import spans

ALPHA = 2.0
N_TOPICS = 6

_FOLDS = 5
_MOST_GRAMS = 50_000
_MOST_OUTPUTS = 50  # classes that get a score
_MOST_OUTPUTS_FOR_BOTH_UNITS = 12
_MOST_PROBLEMS_AT_ONCE = 48
_MOST_SPACES_FOR_LETTERS = 15  # in the usual string; in a longer one, the words say enough
_MOST_CHARACTERS_FOR_NUMBERS = 40
_LEAST_SHARE_WITH_A_NUMBER = 0.3
_LEAST_SHARE_REPEATED = 0.05
_MOST_CELLS_TO_HIDE = 1_000_000
_SAMPLE = 500


class Teachers:
    """The outcome as the regressions of every text column take it, and the rows that may teach each fold."""

    def __init__(self, lesson: Lesson) -> None:
        residuals = lesson.residuals
        self.outputs = np.sort(np.argsort(-residuals.hessians.sum(axis=1), kind="stable")[:_MOST_OUTPUTS])
        """Of many classes, the commonest."""
        hessians = residuals.hessians[self.outputs]
        gradients = residuals.gradients[self.outputs]
        # The usual row weighs 1, and the targets have a deviation of 1, so that no outcome is beyond single precision.
        self.weights = hessians / hessians.mean(axis=1, keepdims=True)
        targets = gradients / hessians
        targets /= np.abs(targets).max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
        deviations = np.sqrt(np.mean(self.weights * targets**2, axis=1, keepdims=True))
        self.totals = self.weights * targets / np.where(deviations > 0, deviations, 1)
        self.splits = list(lesson.splits(2 * _FOLDS if lesson.follows_time else _FOLDS))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Regressions:
    """On a matrix with a row for each distinct string. `codes` gives each training row's."""

    matrix: Any
    codes: Indices
    teachers: Teachers
    alpha: float

    def solve(self, masks: Sequence[Mask]) -> Singles:
        """(masks, grams, outputs): the coefficients that each mask's rows teach."""
        teachers = self.teachers
        problems = [(mask, output) for mask in masks for output in range(len(teachers.outputs))]
        solved = []
        for span in spans(len(problems), 1 + (len(problems) - 1) // _MOST_PROBLEMS_AT_ONCE):
            batch = problems[slice(*span)]
            weights = self._by_string([teachers.weights[output] * mask for mask, output in batch])
            totals = self._by_string([teachers.totals[output] * mask for mask, output in batch])
            solved.append(solve_ridges(self.matrix, weights, totals, self.alpha))
        return np.hstack(solved).reshape(self.matrix.shape[1], len(masks), -1).transpose(1, 0, 2)

    def _by_string(self, amounts: Sequence[Any]) -> Singles:
        return np.stack([np.bincount(self.codes, each) for each in amounts], axis=1, dtype=np.float32)

    def held_out(self, by_fold: Singles) -> Singles:
        """(outputs, rows): each row's scores under the coefficients of its fold."""
        scores = np.empty((by_fold.shape[2], len(self.codes)), np.float32)
        for coefficients, (_, own) in zip(by_fold, self.teachers.splits, strict=True):
            scores[:, own] = (self.matrix[self.codes[own]] @ coefficients).T
        return scores


class LearnedText:
    """A `reader` for new rows, and `values` of the same columns for the training rows, free of their own outcomes."""

    def __init__(
        self, texts: Texts, teachers: Teachers, alpha: float = ALPHA, n_topics: int = N_TOPICS, numbers: bool = True
    ) -> None:
        used, codes, n_rows = np.unique(texts.codes, return_inverse=True, return_counts=True)
        strings = normalised_strings(texts, used)
        sample = [string for string in strings[:: 1 + len(strings) // _SAMPLE] if string] or [""]
        # Unless strings repeat, a row's outcome hardly shows in another's score, so it is hidden only if that is cheap.
        strings_repeat = n_rows[(n_rows > 1) & (used >= 0)].sum() > _LEAST_SHARE_REPEATED * len(codes)
        teaching = [mask for mask, _ in teachers.splits]
        self.values: list[Singles] = []
        self._regressions: dict[int, _Regressions] = {}
        """By the position of their first column."""
        projections: list[Projection] = []
        for unit in _units_for(sample, len(teachers.outputs)):
            vocabulary = Vocabulary.learn(strings, n_rows, unit, _MOST_GRAMS)
            if not len(vocabulary):
                continue
            matrix = vocabulary.matrix(strings)
            regressions = _Regressions(matrix=matrix, codes=codes, teachers=teachers, alpha=alpha)
            solved = regressions.solve([*teaching, np.ones(len(codes), np.bool_)])
            if strings_repeat or matrix.nnz * len(teachers.outputs) <= _MOST_CELLS_TO_HIDE:
                self._regressions[len(self.values)] = regressions
            self.values += list(regressions.held_out(solved[:-1]))
            coefficients = [solved[-1]]
            if n_topics and not projections:
                topics = leading_directions(matrix, n_rows.astype(np.float32), min(n_topics, len(vocabulary)))
                self.values += list((matrix @ topics).T.take(codes, axis=1))
                coefficients.append(topics)
            projections.append(Projection(vocabulary=vocabulary, coefficients=np.hstack(coefficients)))
        n_numbers = _count_numbers(sample) if numbers else 0
        self.values += list(measures_of(strings, n_numbers).T.take(codes, axis=1))
        self.reader = TextReader(projections=tuple(projections), n_numbers=n_numbers)

    def values_hiding(self, hidden: Mask | None) -> list[Any]:
        """As `values`, but without the outcomes of these rows either, where that matters."""
        values = list(self.values)
        if hidden is not None:
            for first, regressions in self._regressions.items():
                solved = regressions.solve([mask & ~hidden for mask, _ in regressions.teachers.splits])
                scores = regressions.held_out(solved)
                values[first : first + len(scores)] = scores
        return values


def _units_for(sample: Sequence[str], n_outputs: int) -> tuple[Unit, ...]:
    """A script without spaces is always read by its letters."""
    if np.mean([string.count(" ") for string in sample]) > _MOST_SPACES_FOR_LETTERS:
        return ("words",)
    return ("words", "letters") if n_outputs <= _MOST_OUTPUTS_FOR_BOTH_UNITS else ("letters",)


def _count_numbers(sample: Sequence[str]) -> int:
    """How many numbers are worth a column, in short strings such as '190Nm at 2000rpm'."""
    if np.mean(list(map(len, sample))) > _MOST_CHARACTERS_FOR_NUMBERS:
        return 0
    counts = np.array([len(numbers_in(string)) for string in sample])
    return sum(int(np.mean(counts > k) >= _LEAST_SHARE_WITH_A_NUMBER) for k in range(MOST_NUMBERS))
