"""What the words of a text column do to any model's predictions, found by deleting each from rows that hold it."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.types import Floats
from yanagi.data.text.grams import normalised, without_word, words_in
from yanagi.data.text.texts import Strings, Texts, texts_of, with_texts
from yanagi.explain.probes.probe import quietly
from yanagi.models.base import Model

_MOST_ROWS = 3_000
_MOST_WORDS = 400
_ROWS_FOR_A_WORD = 15


@dataclass(frozen=True, eq=False, kw_only=True)
class WordEffects:
    """Of the commonest words. None is held by fewer rows than may be named."""

    words: list[str]
    shares: Floats
    """Of the rows' weight, the share that holds each word."""
    effects: Floats
    """(words, outputs): the mean prediction with the word, less that without it, in rows that hold it."""


def word_effects(model: Model, rows: pl.DataFrame, name: str, weights: Floats | None, seed: int) -> WordEffects:
    """For a column whose strings reach the model.

    Only the string changes. A model that also knows the whole value as a level still sees that level.
    """
    chosen = np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS]
    weights = np.ones(len(chosen)) if weights is None else weights[chosen]
    columns = model.schema_.narrowed(model.encode(rows[chosen]))
    j = model.schema_.index(name)
    texts = texts_of(columns)[j]
    strings = [normalised(texts.strings.distinct[code]) if code >= 0 else "" for code in texts.codes.tolist()]
    holders = _holders_of_common_words(strings)
    if not holders:
        return WordEffects(words=[], shares=np.zeros(0), effects=np.zeros((0, 1)))

    tried = [own[:_ROWS_FOR_A_WORD] for own in holders.values()]
    positions = np.concatenate(tried)
    shortened = [without_word(strings[row], word) for word, own in zip(holders, tried, strict=True) for row in own]
    changed = columns.take(positions)
    changed = with_texts(changed, {**texts_of(changed), j: Texts(np.arange(len(shortened)), Strings(shortened))})
    changes = quietly(model.predict_encoded, columns)[positions] - quietly(model.predict_encoded, changed)
    by_word = np.split(changes.reshape(len(positions), -1), np.cumsum(list(map(len, tried)))[:-1])
    effects = [np.average(own, axis=0, weights=weights[where]) for own, where in zip(by_word, tried, strict=True)]
    shares = [weights[own].sum() / weights.sum() for own in holders.values()]
    return WordEffects(words=list(holders), shares=np.array(shares), effects=np.nan_to_num(effects))


def _holders_of_common_words(strings: list[str]) -> dict[str, list[int]]:
    holders = defaultdict(list)
    for row, string in enumerate(strings):
        for word in sorted(words_in(string)):
            holders[word].append(row)
    commonest = Counter({word: len(rows) for word, rows in holders.items()}).most_common(_MOST_WORDS)
    return {word: holders[word] for word, count in commonest if count >= FEWEST_ROWS_TO_NAME}
