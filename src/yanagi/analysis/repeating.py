"""Keeping the choices of an analysis, so that `like=` can repeat them on newer rows."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from yanagi import storage
from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing
from yanagi.models.base import Model
from yanagi.models.internals import provenance_of
from yanagi.models.provenance import Provenance
from yanagi.storage.archive import model_file

P = ParamSpec("P")
R = TypeVar("R")

_NO_CHOICES = ("data", "like", "n_jobs", "client", "progress")
_RIVALS = [{"target", "formula"}, {"threshold", "capacity"}, {"time", "group"}]
"""A new choice replaces an earlier one that cannot go with it."""


def provenance_for(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Provenance:
    """The record of a call, from all of its arguments."""
    choices = {}
    unsaved = []
    shown = ["data"]
    for name, parameter in inspect.signature(function).parameters.items():
        value = arguments[name]
        is_column_of_values = name in ("weights", "group", "time") and not isinstance(value, str | None)
        is_plain = _is_plain(value) and not is_column_of_values
        if name in ("data", "like") or (is_plain and _is_default(value, parameter.default)):
            continue
        shown.append(f"{name}={repr(value) if is_plain or isinstance(value, dict) else name}")
        if name in _NO_CHOICES:
            continue
        if is_plain:
            choices[name] = value
        else:
            unsaved.append(name)
    return Provenance(arguments=choices, unsaved=unsaved, call=f"yanagi.{function.__name__}({', '.join(shown)})")


def _is_default(value: Any, default: Any) -> bool:
    return value == default or (default == () and value in (None, []))


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | np.integer | np.floating | np.bool_ | None)


def earlier_model(like: Model | str | os.PathLike[str]) -> Model:
    """The model itself, or the one in a file or in the folder that an analysis was saved in."""
    if isinstance(like, str | os.PathLike):
        like = storage.read(model_file(Path(like)))
    if not isinstance(like, Model):
        raise YanagiError(f"like takes a model that analyze made, or its file; got {like!r:.80}.", setting="like")
    return like


def with_earlier_choices(like: Model | str | os.PathLike[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """The choices that made a model, with those that are `given` in their place."""
    provenance = provenance_of(earlier_model(like))
    if provenance is None:
        raise YanagiError(
            "like (--like) repeats the call that made a model, and this one keeps none: it was saved in format 1, or "
            "did not come from analyze or yanagi fit. Give the choices themselves.",
            setting="like",
        )
    replaced = set(given).union(*(rivals for rivals in _RIVALS if any(given.get(name) is not None for name in rivals)))
    lacking = [name for name in provenance.unsaved if name not in replaced]
    if lacking:
        raise YanagiError(f"A model cannot keep what was given as {listing(lacking)}. Give that again.", setting="like")
    earlier = {name: value for name, value in provenance.arguments.items() if name not in replaced}
    return {**earlier, **given}


def repeatable(function: Callable[P, R]) -> Callable[P, R]:
    """Fill in a function's arguments from its `like`. One that the caller gives wins, even if it is the default."""

    @functools.wraps(function)
    def repeating(*args: P.args, **kwargs: P.kwargs) -> R:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        like = given.pop("like", None)
        merged = given if like is None else with_earlier_choices(like, given)
        unknown = set(merged) - set(inspect.signature(function).parameters)
        if unknown:
            raise YanagiError(f"The model was made with {listing(sorted(unknown))}, which this yanagi does not have.")
        return function(**merged)  # type: ignore[call-arg]

    return repeating
