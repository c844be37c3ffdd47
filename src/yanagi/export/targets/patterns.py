"""Regular expressions, in RE2's syntax, for what ONNX cannot otherwise do with text: sort it, and ignore its case."""

import itertools
from collections.abc import Iterator, Sequence

_LAST_CHARACTER = 0x10FFFF
_MOST_CHARACTERS = 20_000  # in one pattern's strings; RE2 refuses a program that is too large
_LONGEST_PREFIX = 200  # each character is one more level of brackets, of which RE2 takes 1,000
_SPACES = r"[\s\p{Z}]*"

NUMBER = r" *[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})? *"

Weighted = tuple[int, str]
"""A pattern, and what a string that matches it adds to a sum."""


def _escaped(character: str) -> str:
    return character if character.isalnum() else rf"\x{{{ord(character):X}}}"


def _in_batches(texts: Sequence[str]) -> Iterator[range]:
    start = 0
    size = 0
    for stop, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= _MOST_CHARACTERS or stop == len(texts):
            yield range(start, stop)
            start = stop
            size = 0


def loose_matches(texts: Sequence[str]) -> list[Weighted]:
    """They add up to 1 plus a string's position among these, whatever its case and its outer spaces, or else to 0."""
    spelled = ["".join(map(_escaped, text.strip())) for text in texts]

    def any_of(positions: Sequence[int]) -> str:
        return f"(?i){_SPACES}(?:{'|'.join(spelled[k] for k in positions)}){_SPACES}"

    patterns = []
    for batch in _in_batches(texts):
        if batch.start:
            patterns.append((batch.start, any_of(batch)))
        for bit in range(len(batch).bit_length()):
            patterns.append((1 << bit, any_of([k for k in batch if (k - batch.start + 1) >> bit & 1])))
    return patterns


def ranks(edges: Sequence[str]) -> list[Weighted]:
    """They add up to the number of these rising strings that are at most a given one.

    Bit `b` of that count is set where an odd number of every `2**b`-th edge has been passed.
    """
    patterns = []
    for batch in _in_batches(edges):
        own = [edges[k][:_LONGEST_PREFIX] for k in batch]
        for bit in range(len(own).bit_length()):
            step = 1 << bit
            patterns.append((step, f"(?s){_past_an_odd_number(own[step - 1 :: step], False)}.*"))
    return patterns


def _past_an_odd_number(edges: list[str], is_odd: bool) -> str:
    """Matches the start of such a string. `is_odd` is about the edges that came before the present prefix."""
    is_odd ^= edges.count("") % 2 == 1
    if not any(edges):
        return "" if is_odd else rf"[^\x00-\x{{{_LAST_CHARACTER:X}}}]"
    choices = [r"\z"] if is_odd else []
    lowest = 0
    for first, group in itertools.groupby(filter(None, edges), key=lambda edge: edge[0]):
        rests = [edge[1:] for edge in group]
        if is_odd and lowest < ord(first):
            choices.append(rf"[\x{{{lowest:X}}}-\x{{{ord(first) - 1:X}}}]")
        if any(rests) or is_odd ^ (len(rests) % 2 == 1):
            choices.append(_escaped(first) + _past_an_odd_number(rests, is_odd))
        is_odd ^= len(rests) % 2 == 1
        lowest = ord(first) + 1
    if is_odd and lowest <= _LAST_CHARACTER:
        choices.append(rf"[\x{{{lowest:X}}}-\x{{{_LAST_CHARACTER:X}}}]")
    return f"(?:{'|'.join(choices)})" if choices else _past_an_odd_number([], False)
