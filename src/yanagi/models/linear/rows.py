"""The training rows as R's `lm` and `glm` take them: complete, and with the weights that were given."""

from dataclasses import replace

import numpy as np

from yanagi.arrays.copies import find_copies
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.types import Floats, Indices
from yanagi.core.wording import listing
from yanagi.data.design.design import incomplete_rows
from yanagi.data.formula.factors import Factors
from yanagi.data.training import Training


def complete_rows(factors: Factors, training: Training) -> Training:
    """Leave out the rows with a gap in some predictor, as R does, and say so."""
    incomplete = incomplete_rows(factors, training)
    if not len(incomplete):
        return training
    warn_of_incomplete(gappy_factors(factors, training, incomplete), len(incomplete), len(training.outcome))
    return without_rows(training, incomplete)


def gappy_factors(factors: Factors, training: Training, rows: Indices) -> list[str]:
    return [f.label for f, span in factors.spans.items() if np.isnan(training.features.column(span[0])[rows]).any()]


def warn_of_incomplete(labels: list[str], n_incomplete: int, n_rows: int) -> None:
    if n_incomplete == n_rows:
        raise YanagiError(
            f"Every row has a gap in one of {listing(labels)}. Leave out the emptiest columns, or use a model that "
            "imputes, such as Ridge."
        )
    warn(Notice("incomplete_rows", count=n_incomplete, columns=Examples.of(labels), n_fitted=n_rows - n_incomplete))


def without_rows(training: Training, left_out: Indices) -> Training:
    return training.take(np.delete(np.arange(training.n_rows), left_out))


def with_given_weights(training: Training) -> Training:
    """The same rows with `given_weights`, on which a penalty acts."""
    return replace(training, weights=given_weights(training), weight_scale=1.0)


def weights_with_copies(training: Training) -> Floats | None:
    """The weight of each row together with its copies, or None where there are no copies."""
    copies = find_copies(training.features, training.outcome)
    return None if copies is None else np.bincount(copies, training.weights)[copies].astype(np.float64)


def given_weights(training: Training) -> Floats | None:
    """The weights as the user gave them, which R's sigma and likelihood depend on."""
    if training.weight_scale == 1:
        return training.weights
    return (np.ones(len(training.outcome)) if training.weights is None else training.weights) * training.weight_scale
