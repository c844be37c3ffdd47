"""Text that several public docstrings share, written once.

A line of a docstring that starts with `$name` stands for the shared text of that name. The rest of that line goes at
the end of the text's first line, as in `$max_bins, default=255`. The text is here, or in a package's `help_text.py`.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from typing import TypeVar

Documented = TypeVar("Documented")

PLACEHOLDER = re.compile(r"^( *)\$(\w+)(.*)$", re.MULTILINE)

_COMMON = {
    "diamonds": """
        >>> import yanagi as yg
        >>> diamonds = yg.datasets.diamonds()[::100]""",
    "data": """
        data : table
            A Polars, pandas or Arrow frame, a matrix, a dict of columns, or a list of rows.""",
    "y": """
        y : str or array, optional
            The outcome, as a column's name or a value for each row. By default it is the left side of the formula.""",
    "known_y": """
        y : str or array, optional
            The true outcome, as a column's name or a value for each row. By default one of our models reads the
            column that it was fitted to.""",
    "sample_weight": """
        sample_weight : str or array, optional
            How much each row counts, as a column's name or a number for each row. By default all count alike.""",
    "formula": """
        formula : str, optional
            The outcome and the predictors, such as `"log(price) ~ . - id"`. Without one, `fit` takes the outcome as
            `y`, and the other columns are the predictors.""",
    "positive": """
        positive : label, optional
            Of two classes, the one that metrics and explanations speak of. By default it is the last in sorted
            order.""",
    "threshold": """
        threshold : float, optional
            Of two classes, `predict` gives the positive one where its probability is at least this. It can be changed
            after the fit, and `threshold_` gives the one in force. By default the likeliest class is predicted.""",
    "random_state": """
        random_state : int, NumPy generator or None, default=0
            The seed. The same number gives the same result, and None gives another each time.""",
    "n_jobs": """
        n_jobs : int, optional
            The number of threads. None and -1 mean all cores, and -2 means all but one.""",
    "client": """
        client : Dask client, Dask cluster or str, optional
            A cluster to run the fits on, or its scheduler's address. By default they run on this machine.""",
    "progress": """
        progress : bool, default=True
            Whether to draw a progress bar in a terminal or a notebook.""",
    "plot": """
        Plot
            The chart. It shows in a notebook, and `save` writes it to a file.""",
}


def documented(*shared: Mapping[str, str]) -> Callable[[Documented], Documented]:
    """Fill in the docstring of a class or function from the common text and from `shared`, which takes precedence."""
    texts = dict(_COMMON)
    for each in shared:
        texts.update(each)

    def expand(line: re.Match[str]) -> str:
        indent, name, ending = line.groups()
        first, newline, rest = inspect.cleandoc(texts[name]).partition("\n")
        return textwrap.indent(first + ending + newline + rest, indent)

    def decorate(target: Documented) -> Documented:
        if target.__doc__:  # `python -OO` leaves none
            target.__doc__ = PLACEHOLDER.sub(expand, target.__doc__)
        return target

    return decorate
