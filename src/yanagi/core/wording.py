"""Phrases that messages are made of. Kernels import this module, so an edit recompiles them."""

from collections.abc import Iterable, Sequence


def listing(values: Iterable[object], most: int = 5) -> str:
    """Quote a few values for a message: `'a', 'b' and 3 more`."""
    quoted = [repr(value.item() if hasattr(value, "item") else value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def joined(words: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
