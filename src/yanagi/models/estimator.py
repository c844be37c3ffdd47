"""What makes a model a scikit-learn estimator. Models take these names from here, and never from scikit-learn.

Importing scikit-learn brings SciPy's statistics and pandas, and takes longer than the rest of `yanagi predict`.
In the command's own process no other code can meet a model, so there small stand-ins do.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from yanagi.core import process

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
    from sklearn.exceptions import NotFittedError

    Method = TypeVar("Method")

    def available_if(check: Callable[[Any], bool]) -> Callable[[Method], Method]:
        """scikit-learn's hides a method's signature from editors."""

elif process.is_owned():
    from yanagi.models.sklearn_shim import (
        BaseEstimator,
        ClassifierMixin,
        NotFittedError,
        RegressorMixin,
        available_if,
        clone,
    )
else:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.metaestimators import available_if

__all__ = ["BaseEstimator", "ClassifierMixin", "NotFittedError", "RegressorMixin", "available_if", "clone"]
