"""Which kind of standard errors a linear model gives."""

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.data.fitting.training import Training
from yanagi.linear.inference import ERRORS_BY_ROW

STD_ERRORS = *ERRORS_BY_ROW, "clustered"


def count_groups(training: Training) -> int:
    """The groups that have rows. There are none where `fit` was given none."""
    return 0 if training.groups is None else int(np.count_nonzero(np.bincount(training.groups)))


def kind_of_errors(wanted: str, n_groups: int) -> str:
    """The kind that was named or, for "auto", clustered errors where there are groups."""
    if wanted == "clustered" and n_groups == 0:
        raise YanagiError("Clustered standard errors need the clusters: pass groups= to fit.", setting="std_errors")
    if wanted == "clustered" and n_groups == 1:
        raise YanagiError(
            "Clustered standard errors need at least two groups, but all rows are in one.", setting="std_errors"
        )
    if wanted != "auto":
        return wanted
    if n_groups == 1:  # as in a fold that holds the other group out
        warn(Notice("one_cluster"))
    return "clustered" if n_groups > 1 else "classical"
