"""The settings that a search may try, and which of two values makes the simpler model."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.limits import check_limit
from yanagi.core.wording import listing
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.models.peer_names import check_names

MOST_CANDIDATES = 100_000

Settings = dict[str, Any]


@dataclass(frozen=True)
class Dimension:
    """One setting's values: a list of `choices`, or a `quantile` function on 0 to 1."""

    choices: tuple[Any, ...] = ()
    quantile: Callable[[float], Any] | None = None

    def at(self, share: float) -> Any:
        if self.quantile is None:
            return self.choices[min(int(share * len(self.choices)), len(self.choices) - 1)]
        return self.quantile(min(max(share, 1e-9), 1 - 1e-9))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _between(name: str, low: Any, high: Any, scale: Any = "linear", *more: Any) -> Dimension:
    numeric = all(isinstance(end, Real) and not isinstance(end, bool) and math.isfinite(end) for end in (low, high))
    if more or not numeric or scale not in ("linear", "log") or not low < high or (scale == "log" and low <= 0):
        raise YanagiError(
            f"The range of {name!r} must be (low, high) or, above 0, (low, high, 'log'). For choices, give a list."
        )
    whole = isinstance(low, Integral) and isinstance(high, Integral)
    start = float(low)
    stop = float(high + whole)

    def quantile(share: float) -> float:
        value = start * (stop / start) ** share if scale == "log" else start + (stop - start) * share
        return math.floor(value) if whole else min(max(float(f"{value:.4g}"), start), stop)

    return Dimension(quantile=quantile)


def _choices(name: str, values: Any) -> tuple[Any, ...]:
    single = isinstance(values, str | Mapping) or not isinstance(values, Iterable) or hasattr(values, "fit")
    choices = tuple(map(_plain, [values] if single else values))
    if not choices:
        raise YanagiError(f"The setting {name!r} has no values to try.")
    return choices


def dimensions_of(space: Any) -> dict[str, Dimension]:
    """Read a space: for each setting a list of choices, a tuple for a range, or a SciPy distribution."""
    if not isinstance(space, Mapping) or not space:
        raise YanagiError(f"space must be a dict such as {{'max_depth': (2, 12)}}; got {space!r:.80}.")

    def dimension(name: str, values: Any) -> Dimension:
        if isinstance(values, tuple) and len(values) > 1:
            return _between(name, *values)
        if hasattr(values, "ppf"):
            kind = int if hasattr(values, "pmf") else float
            return Dimension(quantile=lambda share: kind(values.ppf(share)))
        return Dimension(_choices(name, values))

    return {name: dimension(name, values) for name, values in space.items()}


def grid_points(grid: Any) -> list[Settings]:
    """Every combination in a dict of lists, or in each of several; or each row of a Polars table."""
    grids = grid.to_dicts() if isinstance(grid, pl.DataFrame) else [grid] if isinstance(grid, Mapping) else grid
    if not isinstance(grids, list | tuple) or not any(grids) or not all(isinstance(each, Mapping) for each in grids):
        raise YanagiError(f"grid must be a dict such as {{'max_depth': [3, 6]}}, or a list of them; got {grid!r:.80}.")
    axes = [{name: _choices(name, values) for name, values in each.items()} for each in grids]
    size = sum(math.prod(map(len, each.values())) for each in axes)
    check_limit(size, MOST_CANDIDATES, "candidates in the grid", "Search it at random, with space= and n_trials=.")
    return [dict(zip(each, point, strict=True)) for each in axes for point in product(*each.values())]


def random_points(space: dict[str, Dimension], count: int, rng: np.random.Generator) -> list[Settings]:
    """Distinct points of a Latin hypercube, which covers each range evenly, or of a small grid."""
    if 0 < math.prod(len(each.choices) for each in space.values()) <= MOST_CANDIDATES:
        grid = grid_points({name: each.choices for name, each in space.items()})
        return [grid[k] for k in np.sort(rng.permutation(len(grid))[:count])]
    shares = {name: ((rng.permutation(count) + rng.random(count)) / count).tolist() for name in space}
    points = ({name: each.at(shares[name][k]) for name, each in space.items()} for k in range(count))
    return list({repr(point): point for point in points}.values())


def full_name(name: str, known: Iterable[str]) -> str:
    """A setting's name in `set_params`. The end of it is enough: `alpha` for `model__alpha`."""
    known = list(known)
    found = [name] if name in known else [each for each in known if each.endswith(f"__{name}")]
    if len(found) > 1 and "model__threshold" in found:  # every classifier has one, so a step's is meant
        found.remove("model__threshold")
    if len(found) == 1:
        return found[0]
    if not found and any(each.endswith("max_features_per_tree") for each in known):  # it is boosting
        check_names([name])
    close = found or get_close_matches(str(name), dict.fromkeys(each.rpartition("__")[2] for each in known))
    hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"There are {listing(known, most=30)}."
    raise YanagiError(f"The model has {'more than one' if found else 'no'} setting {name!r}. {hint}")


def without_idle_settings(model: Any, point: Settings) -> Settings:
    """The point, with a default for each setting that its other values make idle, as `loss="huber"` does `quantile`.

    `model` has the point's settings already. It may be a workflow or a pipeline around the model that they are for.
    """
    known = model.get_params()
    own_names = {full_name(name, known): name for name in point}
    resets = {}
    for name in own_names:
        path, separator, setting = name.rpartition("__")
        holder = known.get(path) if path else model
        if not isinstance(holder, Model):
            continue
        for other, default in family_of(holder).made_idle_by(setting).items():
            idle = f"{path}{separator}{other}"
            if repr(known.get(idle, default)) != repr(default):
                resets[own_names.get(idle, idle)] = default
    return point | resets if resets else point


# Names that mean the same in most libraries, and those of recipes' steps. A model's family can add to them.
_SIMPLER_WHEN_SMALLER = {
    *("max_depth", "max_leaf_nodes", "num_leaves", "n_estimators", "max_iter", "learning_rate", "max_features"),
    *("max_bins", "max_samples", "subsample", "degree", "n_components", "C", "drop_correlated__threshold"),
}
_SIMPLER_WHEN_LARGER = {
    *("min_samples_split", "min_samples_leaf", "min_child_weight", "min_child_samples", "min_impurity_decrease"),
    *("ccp_alpha", "alpha", "l2_regularization", "reg_alpha", "reg_lambda", "smoothing", "lump__threshold"),
}


def simpler_direction(model: Any, name: str) -> int:
    """1 if a smaller value of this setting makes a simpler model, -1 if a larger one does, and 0 if unknown."""
    path = name.split("__")
    if isinstance(model, Model) and path[0] != "recipe":
        family = family_of(family_of(model).inner)
        if path[-1] in family.simpler_when_smaller:
            return 1
        if path[-1] in family.simpler_when_larger:
            return -1
    ends = {path[-1], "__".join(path[-2:])}
    if ends & _SIMPLER_WHEN_SMALLER:
        return 1
    return -1 if ends & _SIMPLER_WHEN_LARGER else 0
