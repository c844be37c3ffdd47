"""The quick SHAP values of trees, for the one number that a row's reasons explain."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.explain.probes.focus import Focus, Parts, settled
from yanagi.explain.probes.players import Players
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.quick_shap import QuickShap

_EXACT = "exact, path-dependent"
_BY_PATHS = "estimated: path-dependent for the largest splits, and path contributions for the others"
_BY_CONTRAST = "the class is set against its usual rivals"


def tree_parts(
    ensemble: TreeEnsemble,
    features: Columns,
    players: Players,
    focus: Focus,
    typical_scores: Callable[[], Floats],
    n_jobs: int | None,
) -> Parts:
    """`typical_scores` gives those of some rows that are always the same."""
    quick = QuickShap.of(ensemble, players.of_part, players.count, focus.effort)
    if ensemble.nodes.value.shape[1] > 1 and (focus.is_linear or quick.is_estimate):
        return _by_class(quick, features, players, focus, typical_scores, n_jobs)
    method = (_BY_PATHS if quick.is_estimate else _EXACT) + players.note

    def explain(rows: Columns) -> tuple[Floats, Floats, str]:
        return quick.values(rows, n_jobs), quick.base, method

    return _by_column(focus.parts(explain, features, players.count), players)


def _by_column(parts: Parts, players: Players) -> Parts:
    return parts._replace(values=players.by_column(parts.values[..., None])[..., 0])


def _by_class(
    quick: QuickShap,
    features: Columns,
    players: Players,
    focus: Focus,
    typical_scores: Callable[[], Floats],
    n_jobs: int | None,
) -> Parts:
    """Leaves with a value for each class are walked once: the rows of one class share one sum of those values."""
    contrasts = np.eye(focus.n_outputs) if focus.is_linear else _usual_contrasts(focus, quick.base, typical_scores())
    values = np.empty((features.n_rows, players.count))
    for code in np.unique(focus.classes).tolist():
        rows = np.flatnonzero(focus.classes == code)
        own = quick.contrast(contrasts[code])
        values[rows] = own.values(features if len(rows) == len(values) else features.take(rows), n_jobs)[..., 0]
    method = _BY_PATHS if own.is_estimate else _EXACT  # which is the same for every class
    if not focus.is_linear:
        method = f"{_BY_PATHS}; {_BY_CONTRAST}" if own.is_estimate else f"estimated: {_BY_CONTRAST}"
        weights = focus.weights(quick.base)
        values *= weights[np.arange(len(values)), focus.classes][:, None]
        # A row's own rivals are not quite the usual ones. The players share the difference by their sizes.
        values = settled(values, np.einsum("ro,ro->r", weights, focus.scores() - quick.base), np.abs(values))
    return _by_column(Parts(values, focus.base(quick.base), method + players.note), players)


def _usual_contrasts(focus: Focus, base: Floats, scores: Floats) -> Floats:
    """(classes, outputs): 1 for the class, less each other's mean weight in the rows in which it is the likeliest."""
    even = replace(focus, classes=np.arange(len(base))).weights(base, np.tile(base, (len(base), 1)))
    contrasts = even / even.diagonal()[:, None]  # one row at the base, so that each class has some
    classes = scores.argmax(axis=1)
    np.add.at(contrasts, classes, focus.usual_weights(base, scores))
    return contrasts / (1 + np.bincount(classes, minlength=len(base)))[:, None]
