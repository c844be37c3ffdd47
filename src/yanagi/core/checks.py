"""Checks of settings. Kernels import this module, so an edit recompiles them."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing


def check_number(
    name: str,
    value: object,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    whole: bool = False,
    also: tuple[str | None, ...] = (),
) -> None:
    """Refuse a setting that is neither a finite number in range nor one of the words in `also`."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if (
            math.isfinite(number)
            and (not whole or isinstance(value, Integral))
            and (at_least is None or number >= at_least)
            and (above is None or number > above)
            and (at_most is None or number <= at_most)
            and (below is None or number < below)
        ):
            return
    limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    span = " and ".join(f"{words} {limit:,}" for words, limit in limits.items() if limit is not None)
    wanted = "a whole number" if whole else "a number"
    if span:
        wanted += f", {span}"
    for word in also:
        wanted += f", or {word!r}"
    raise YanagiError(f"{name} must be {wanted}; got {value!r}.", setting=name)


def check_choice(name: str, value: object, choices: Iterable[str | bool | None]) -> None:
    """Refuse a setting that is not one of `choices`."""
    choices = list(choices)
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise YanagiError(f"{name} must be one of {listing(choices, most=20)}; got {value!r}.", setting=name)
