"""Tells free text and names from categories, codes and ids, by the strings alone."""

import re
from collections.abc import Sequence

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
"""For a character class: the scripts that put no spaces between words, from Thai to Chinese and Japanese."""

_FEWEST_STRINGS = 20
_MOST_LEVELS = 100  # so many levels can each be learned alone, if each has rows enough
_ROWS_FOR_A_LEVEL = 5
_SAMPLE = 300
_LEAST_SHARE = 0.6  # of the distinct strings
_NEARLY_UNIQUE = 0.9
_FEWEST_PATTERNS = 10
_WORDS_IN_A_SENTENCE = 6
_LETTERS_IN_A_WORD = 2  # of a script without spaces

_LETTER = "(?:[^\\W\\d_]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])"  # with accents, and the vowel signs of India
_WORD = re.compile(rf"(?<!\w){_LETTER}{{2,}}(?!\w)")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_NUMBER = re.compile(r"\d+")
_AMOUNT = re.compile(r"\d[\d.,]* ?[^\W\d_]{2,}(?!\w)")


def looks_like_text(strings: Sequence[object], n_rows: int) -> bool:
    """Whether the parts of a column's strings may say more than the whole strings do.

    `strings` are the distinct ones, sorted, and `n_rows` counts the rows that have one.
    """
    if len(strings) < _FEWEST_STRINGS or not isinstance(strings[0], str):
        return False
    sample = [str(string)[:500] for string in strings[:: 1 + len(strings) // _SAMPLE]]
    n_words = sorted(map(_count_words, sample))
    usual_words = n_words[int((1 - _LEAST_SHARE) * len(sample))]
    has_few_levels = len(strings) <= _MOST_LEVELS and n_rows >= _ROWS_FOR_A_LEVEL * len(strings)
    if has_few_levels and usual_words < _WORDS_IN_A_SENTENCE:
        return False
    # 'Order no 123' and its like differ only in their numbers.
    is_one_pattern = len({_NUMBER.sub("0", string) for string in sample}) < _FEWEST_PATTERNS
    if usual_words >= 2 and not is_one_pattern:
        return True
    n_amounts = sum(_AMOUNT.match(string) is not None for string in sample)
    return n_amounts >= _LEAST_SHARE * len(sample) and len(strings) < _NEARLY_UNIQUE * n_rows


def _count_words(string: str) -> int:
    """Words have two letters or more, and no digit. An address such as a.b@c.org has no space, so it counts as one."""
    spaced, n_unspaced = _UNSPACED.subn(" ", string)
    n_spaced = sum(_WORD.search(part) is not None for part in spaced.split())
    if n_unspaced and len(string.split()) > 1:  # a name, such as 林 太郎
        return max(2, n_spaced + n_unspaced // _LETTERS_IN_A_WORD)
    return n_spaced + n_unspaced // _LETTERS_IN_A_WORD
