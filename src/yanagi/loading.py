"""Opening a saved model of any kind."""

import os
from typing import TYPE_CHECKING

from yanagi import storage
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted
from yanagi.models.registry import is_saved_kind

if TYPE_CHECKING:
    from yanagi.models.base import Model


@documented()
def load(path: str | os.PathLike[str]) -> "Model":
    """Open a saved model. The file holds data only, and is checked before it is used.

    Parameters
    ----------
    path : str or Path
        A file that `model.save(path)` or `yanagi fit` wrote, in this release or an earlier one.

    Returns
    -------
    Model
        The fitted model, of the class that was saved.

    Examples
    --------
    $diamonds
    >>> yg.LinearRegression("price ~ carat").fit(diamonds).save("price.yanagi")
    >>> yg.load("price.yanagi")
    LinearRegression(formula='price ~ carat')
    """
    model = storage.read(path)
    if not is_saved_kind(type(model)):
        raise YanagiError(f"{quoted(path)} is damaged: it holds no model. Copy it again, or refit.")
    return model
