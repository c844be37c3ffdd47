"""Calling another library's estimator: where its weights go, keeping it within our threads, and reading its answer."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.wording import counted
from yanagi.data.fitting.training import Training
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import thread_count


def last_step(estimator: Any) -> Any:
    """The model at the end of a pipeline."""
    return last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def weight_argument(estimator: Any, training: Training) -> dict[str, Any]:
    """The keyword argument that gives `fit` the weights, as the user gave them."""
    from sklearn.utils.validation import has_fit_parameter

    weights = training.given_weights
    if weights is None:
        return {}
    prefix = ""
    while hasattr(estimator, "steps"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    if not has_fit_parameter(estimator, "sample_weight"):
        if training.weights is None:  # they are all equal
            return {}
        raise YanagiError(f"{type(estimator).__name__} takes no weights. Leave out sample_weight, or this model.")
    return {f"{prefix}sample_weight": weights}


def within_budget(estimator: Any) -> Any:
    """Cap the estimator's own settings for threads. None means one thread in scikit-learn, and all elsewhere."""
    budget = thread_count()
    settings = estimator.get_params()
    for name, value in settings.items():
        path, _, setting = name.rpartition("__")
        owner = settings.get(path, estimator)
        if setting == "n_jobs" and not (value is None and type(owner).__module__.startswith("sklearn")):
            owner.set_params(n_jobs=value if value is not None and 0 < value < budget else budget)
    last = last_step(estimator)
    if type(last).__module__.startswith("catboost"):
        last.set_params(thread_count=budget)
    return estimator


@functools.cache
def _openmp(loaded_by: str) -> Any:
    """Finding the libraries takes milliseconds, and only a new kind of estimator can have brought another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


@contextlib.contextmanager
def limited_threads(estimator: Any) -> Iterator[None]:
    """Hold BLAS and OpenMP to this job's share of the threads."""
    count = thread_count()
    with blas_threads(count), _openmp(type(last_step(estimator)).__module__).limit(limits=count):
        yield


def described(given: object) -> str:
    """What a user passed in place of a model."""
    return f"the class {given.__name__}, which needs ()" if isinstance(given, type) else f"a {type(given).__name__}"


def one_a_row(answer: Any, n_rows: int) -> NDArray[Any]:
    """An estimator's answer as an array, with a value or a row of values for each row."""
    array = np.asarray(answer)
    if array.ndim not in (1, 2) or len(array) != n_rows:
        raise YanagiError(
            f"The model must give one prediction a row; for {counted(n_rows, 'row')} it gave {array.shape}."
        )
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array
