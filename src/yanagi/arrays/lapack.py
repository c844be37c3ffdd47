"""SciPy's LAPACK routines, imported on first use. Fitting needs them, and a short prediction should not wait."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    from scipy.linalg import lapack

    return getattr(lapack, name)
