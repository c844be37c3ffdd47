"""Metrics of a class outcome. The truth is class codes, and the prediction has a column of probabilities a class.

`positive` is the code of the positive class. Where it is None, a metric of one class against the rest is
averaged over the classes that occur in the truth.
"""

from collections.abc import Callable

import numpy as np

from yanagi.metrics.regression import Array, mean

SMALLEST_PROBABILITY = 1e-15


def accuracy(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    return mean(probabilities.argmax(axis=1) == truth, weights)


def _of_true_class(truth: Array, probabilities: Array) -> Array:
    return probabilities[np.arange(len(truth)), truth]


def log_loss(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    return 0.0 - mean(np.log(np.maximum(_of_true_class(truth, probabilities), SMALLEST_PROBABILITY)), weights)


def brier(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    """The squared error summed over classes, halved for two of them, as in scikit-learn."""
    errors = probabilities.copy()
    errors[np.arange(len(truth)), truth] -= 1
    return mean(np.einsum("ij,ij->i", errors, errors), weights) / (1 if positive is None else 2)


def ranked_counts(is_event: Array, scores: Array, weights: Array | None) -> tuple[Array, Array]:
    """The events and the other rows at or above each distinct score, highest score first."""
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    if weights is None:
        events = np.cumsum(is_event[order])[ends].astype(np.float64)
        return events, ends + 1 - events
    return np.cumsum((weights * is_event)[order])[ends], np.cumsum((weights * ~is_event)[order])[ends]


def _against_the_rest(
    area: Callable[[Array, Array], float],
    truth: Array,
    probabilities: Array,
    weights: Array | None,
    positive: int | None,
) -> float:
    present = np.flatnonzero(np.bincount(truth, weights))
    if len(present) < 2 or (positive is not None and positive not in present):
        return np.nan
    codes = present if positive is None else [positive]
    return float(sum(area(*ranked_counts(truth == k, probabilities[:, k], weights)) for k in codes) / len(codes))


def _area_under_roc(events: Array, others: Array) -> float:
    return (events[0] * others[0] + (np.diff(others) * (events[1:] + events[:-1])).sum()) / 2 / events[-1] / others[-1]


def _area_under_precision(events: Array, others: Array) -> float:
    return (np.diff(events, prepend=0) * _share(events, events + others)).sum() / events[-1]


def roc_auc(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    return _against_the_rest(_area_under_roc, truth, probabilities, weights, positive)


def average_precision(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    return _against_the_rest(_area_under_precision, truth, probabilities, weights, positive)


def _tallies(truth: Array, probabilities: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """For each class: the rows that it is rightly called in, that it is true in, and that it is called in."""
    called = probabilities.argmax(axis=1)
    n_classes = probabilities.shape[1]
    right = np.bincount(truth, (called == truth) * (1.0 if weights is None else weights), n_classes)
    return right, np.bincount(truth, weights, n_classes) * 1.0, np.bincount(called, weights, n_classes) * 1.0


def _share(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


def _summarised(by_class: Array, actual: Array, positive: int | None) -> float:
    return float(by_class[actual > 0].mean() if positive is None else by_class[positive])


def precision(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    right, actual, called = _tallies(truth, probabilities, weights)
    if positive is not None and called[positive] == 0:
        return np.nan
    # In an average, a class that is never called counts as 0. Leaving it out would reward ignoring it.
    return _summarised(_share(right, called), actual, positive)


def recall(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    right, actual, _ = _tallies(truth, probabilities, weights)
    return _summarised(np.where(actual > 0, _share(right, actual), np.nan), actual, positive)


def specificity(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    right, actual, called = _tallies(truth, probabilities, weights)
    others = actual.sum() - actual
    return _summarised(np.where(others > 0, 1 - _share(called - right, others), np.nan), actual, positive)


def f1(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    right, actual, called = _tallies(truth, probabilities, weights)
    return _summarised(np.where(actual + called > 0, _share(2 * right, actual + called), np.nan), actual, positive)


def balanced_accuracy(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    return recall(truth, probabilities, weights, None)


def _shares(truth: Array, probabilities: Array, weights: Array | None) -> tuple[float, Array, Array]:
    right, actual, called = _tallies(truth, probabilities, weights)
    return right.sum() / actual.sum(), actual / actual.sum(), called / called.sum()


def kappa(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    agreement, actual, called = _shares(truth, probabilities, weights)
    chance = actual @ called
    return float((agreement - chance) / (1 - chance)) if chance < 1 else np.nan


def mcc(truth: Array, probabilities: Array, weights: Array | None, positive: int | None) -> float:
    agreement, actual, called = _shares(truth, probabilities, weights)
    spread = (1 - actual @ actual) * (1 - called @ called)
    return float((agreement - actual @ called) / spread**0.5) if spread > 0 else 0.0
