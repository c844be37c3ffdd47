"""The settings of the default model's trees. Every one follows from the table's size."""

from dataclasses import replace

from yanagi.trees.boosting.problem import BoostingProblem
from yanagi.trees.boosting.settings import Growth

_FEW_ROWS = 3000
_MIDDLING_ROWS = 15_000
_MIDDLING_CELLS = 1_500_000
_FEW_CLASSES = 8


def count_folds(problem: BoostingProblem) -> int:
    """With more folds each member learns from more rows, which is worth its time while a class has few."""
    has_few_rows = problem.summary.n_rows <= _FEW_ROWS * problem.loss.n_outputs
    return 6 if has_few_rows and _is_small(problem) else 4


def shapes(problem: BoostingProblem, is_averaged: bool) -> list[Growth]:
    """Sharp trees for steps and interactions, simple ones for noisy tables, and smooth ones for smooth outcomes."""
    n_rows = problem.summary.n_rows
    sharp = _sharp(problem, is_averaged)
    rate = sharp.learning_rate
    smooth = replace(
        sharp,
        learning_rate=4 / 3 * rate,
        random_thresholds=True,
        n_tried=round(0.8 * len(problem.n_levels)),
        min_samples_leaf=min(2 + n_rows // 100, 5),
    )
    simple = replace(smooth, learning_rate=2 * rate, max_leaf_nodes=6)
    if problem.takes_vector_leaves:
        sharp = _with_vector_leaves(sharp, problem)
        smooth = _with_vector_leaves(smooth, problem)
        if problem.loss.n_outputs > _FEW_CLASSES:  # while they are few, simple trees for each add more to the mix
            simple = _with_vector_leaves(simple, problem)
    # Mixing needs the loss of every held-out row, and the exact grower has no random thresholds.
    can_mix = problem.loss.has_values and problem.validation is None and problem.summary.sample.n_rows == n_rows
    if problem.bins is None or not can_mix:
        return [sharp]
    if problem.loss.n_outputs == 1 and n_rows > _MIDDLING_ROWS:  # where six leaves would need very many rounds
        simple = replace(sharp, learning_rate=1.6 * rate, max_leaf_nodes=14, min_samples_leaf=5)
        if problem.has_level_means:  # many noisy columns that say much the same, which random cuts average
            simple = replace(simple, max_leaf_nodes=24, random_thresholds=True)
    if problem.has_level_means:  # one shape leans on the means, in place of splitting many levels
        simple = replace(simple, level_penalty=8.0)
    if not _is_small(problem):
        return [sharp, simple]
    if problem.loss.n_outputs == 1 and is_averaged:
        # An average of so many members loses next to nothing by smaller trees and longer steps.
        haste = min(max(n_rows / 2000, 1) ** 0.5, 1.6)
        sharp = _smaller(sharp, 16, haste)
        smooth = _smaller(smooth, 31, haste)
    return [sharp, simple, smooth]


def _is_small(problem: BoostingProblem) -> bool:
    """The work and the size of a model grow with its classes, so the cells count once for each."""
    problem = problem.unwidened or problem
    n_rows = problem.summary.n_rows
    return n_rows <= _MIDDLING_ROWS and n_rows * len(problem.n_levels) * problem.loss.n_outputs <= _MIDDLING_CELLS


def _sharp(problem: BoostingProblem, is_averaged: bool) -> Growth:
    n_rows = problem.summary.n_rows
    boldness = min(max(n_rows / 4000, 1) ** 0.4, 3)
    return Growth(
        learning_rate=(0.05 if is_averaged else 0.06) * boldness,
        max_leaf_nodes=min(max(n_rows // 100, 12), 63),
        min_samples_leaf=2,
        subsample=0.8,
        n_tried=(len(problem.n_levels) + 1) // 2,
        # An outcome that is still being learned late has little noise, and an average smooths out the longer steps.
        quickening=0.01 / boldness if is_averaged else 0.0,
        level_penalty=0.5,
    )


def _smaller(shape: Growth, most_leaves: int, haste: float) -> Growth:
    leaves = min(shape.max_leaf_nodes or most_leaves, most_leaves)
    return replace(shape, max_leaf_nodes=leaves, learning_rate=haste * shape.learning_rate)


def _with_vector_leaves(shape: Growth, problem: BoostingProblem) -> Growth:
    n_classes = problem.loss.n_outputs
    # With under two rows of each class for a leaf, more leaves only make the model larger.
    leaves = min(shape.max_leaf_nodes or 0, max(problem.summary.n_rows // (2 * n_classes), 12))
    l2 = 1 / n_classes  # the classes share a leaf's hessians
    return replace(shape, vector_leaves=True, max_leaf_nodes=leaves, l2_regularization=l2)
