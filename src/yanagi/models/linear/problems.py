"""The training rows as the solvers of linear models take them. A sparse matrix stays sparse."""

from typing import TypeVar

import numpy as np

from yanagi.arrays.sparse import SparseColumns
from yanagi.data.design.design import Design
from yanagi.data.design.sparse import sparse_model_matrix
from yanagi.data.fitting.training import Training
from yanagi.linear.likelihood import LinearProblem
from yanagi.linear.sparse_problem import SparseProblem
from yanagi.losses.base import Loss

Dense = TypeVar("Dense", bound=LinearProblem)


def dense_problem(kind: type[Dense], design: Design, training: Training, loss: Loss) -> Dense:
    """Of any rows, with their `weights` and any offset."""
    return kind(
        matrix=design.matrix(training.features),
        outcome=training.outcome.astype(np.intp) if training.n_classes else training.outcome,
        weights=np.ones(training.n_rows) if training.weights is None else training.weights,
        loss=loss,
        offset=None if training.offset is None else training.offset.T,
    )


def stays_sparse(design: Design, training: Training | None) -> bool:
    """Whether the model matrix can. Otherwise the zeros are filled in, if they are not too many."""
    return training is not None and isinstance(training.features, SparseColumns) and design.takes_sparse


def sparse_problem(design: Design, training: Training, loss: Loss) -> SparseProblem:
    """Of rows that `stays_sparse`, with their `weights` and any offset."""
    assert isinstance(training.features, SparseColumns)
    return SparseProblem(
        matrix=sparse_model_matrix(design, training.features),
        outcome=training.outcome.astype(np.intp) if training.n_classes else training.outcome,
        weights=np.ones(training.n_rows) if training.weights is None else np.ascontiguousarray(training.weights),
        loss=loss,
        offset=None if training.offset is None else np.atleast_2d(training.offset.T),
    )
