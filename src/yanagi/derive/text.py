"""The columns that a model derives from free text."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.data.schema import Schema
from yanagi.data.text.texts import texts_of
from yanagi.derive.base import Derived, Proposal
from yanagi.derive.lesson import Lesson
from yanagi.derive.text_reading import TextReader
from yanagi.storage.checks import require


@dataclass(frozen=True, eq=False, kw_only=True)
class TextScores(Derived):
    """Of one open text column: the scores of its words and letters, its topics, its length and its first numbers."""

    kind = "text_scores"

    reader: TextReader

    @classmethod
    def propose(cls, lesson: Lesson) -> list[Proposal]:
        columns = [j for j in lesson.usable if lesson.schema[j].is_open]
        if not columns:
            return []
        from yanagi.derive.text_learning import LearnedText, Teachers  # a process that only predicts does without

        teachers = Teachers(lesson)
        proposals = []
        for j in columns:
            learned = LearnedText(texts_of(lesson.rows.features)[j], teachers)
            proposals.append(Proposal(derived=cls(sources=(j,), reader=learned.reader), held_out=learned.values_hiding))
        return proposals

    @property
    def width(self) -> int:
        return self.reader.width

    def apply(self, features: Columns) -> list[Floats]:
        return list(self.reader.read(texts_of(features)[self.sources[0]]).astype(np.float64))

    def to_state(self) -> dict[str, Any]:
        return self.reader.to_state()

    @classmethod
    def from_state(cls, sources: tuple[int, ...], state: dict[str, Any], schema: Schema) -> Self:
        require(len(sources) == 1 and schema[sources[0]].is_open, "text scores are not of a text column")
        return cls(sources=sources, reader=TextReader.from_state(state))
