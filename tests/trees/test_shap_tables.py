"""The tables that many rows take, against the walks, which `test_tree_explanations` holds to the definition."""

import numpy as np
import pytest

from tests.trees.random_trees import random_ensemble, random_rows
from yanagi.arrays.columns import Columns
from yanagi.trees.explain import quick_shap, shap, tabulated
from yanagi.trees.explain.quick_shap import QuickShap

LEVELS = [0, 0, 5, 0, 200, *[0] * 15]
SHAPES = {
    "single leaves": {"n_trees": 2, "n_leaves": 1},
    "stumps": {"n_trees": 9, "n_leaves": 2},
    "a tree for each class": {"n_trees": 12, "n_leaves": 25, "n_outputs": 3},
    "vector leaves": {"n_trees": 5, "n_leaves": 20, "n_outputs": 3, "width": 2},
    "256 leaves": {"n_trees": 2, "n_leaves": 256},
    "deep": {"n_trees": 2, "n_leaves": 600, "n_outputs": 2, "width": 2},
}
PLAYERS = {"columns": np.arange(20), "groups": np.arange(20) % 3, "past a word's bits": np.arange(20) * 4}
ROWS = Columns(random_rows(700, LEVELS))


@pytest.fixture(params=SHAPES.values(), ids=SHAPES)
def ensemble(request):
    return random_ensemble(LEVELS, **request.param)


def use_tables(monkeypatch):
    monkeypatch.setattr(shap, "_FEWEST_TABULATED_ROWS", 0)
    monkeypatch.setattr(shap, "_FEWEST_VISITS", 0)
    monkeypatch.setattr(tabulated, "_NUMBERS_IN_A_BATCH", 5000)
    monkeypatch.setattr(tabulated, "_ROWS_FOR_A_LINE", 1)


@pytest.mark.parametrize("player_of", PLAYERS.values(), ids=PLAYERS)
@pytest.mark.parametrize("n_background", [0, 1, 260])
def test_tables_equal_the_walks(ensemble, player_of, n_background, monkeypatch):
    def explain(n_jobs):
        players = player_of, player_of.max() + 1, n_jobs
        if not n_background:
            return shap.path_shap(ensemble, ROWS, *players)
        return shap.background_shap(ensemble, ROWS, Columns(random_rows(n_background, LEVELS, seed=1)), *players)

    expected = explain(1)
    use_tables(monkeypatch)
    for ours, twin in zip(explain(2), expected, strict=True):
        np.testing.assert_allclose(ours, twin, atol=1e-11)


@pytest.mark.parametrize("budget", [0.5, 30, 1e6])
def test_quick_values_add_up_either_way_and_are_exact_within_the_budget(ensemble, budget, monkeypatch):
    monkeypatch.setattr(quick_shap, "SHALLOW_BUDGET", budget)
    monkeypatch.setattr(quick_shap, "DEEP_BUDGET", budget)
    monkeypatch.setattr(quick_shap, "WHOLE_BUDGET", 0)
    quick = QuickShap.of(ensemble, np.arange(20), 20)
    walked = quick.values(ROWS)
    np.testing.assert_allclose(quick.base + walked.sum(axis=1), ensemble.scores(ROWS), atol=1e-11)
    if budget == 1e6:
        np.testing.assert_array_equal(walked, shap.path_shap(ensemble, ROWS, np.arange(20), 20)[0])
    use_tables(monkeypatch)
    np.testing.assert_allclose(quick.values(ROWS), walked, atol=1e-11)
    weights = np.arange(1.0, ensemble.n_outputs + 1)
    contrast = quick.contrast(weights)
    totals = contrast.base + contrast.values(ROWS).sum(axis=1)
    np.testing.assert_allclose(totals[:, 0], ensemble.scores(ROWS) @ weights, atol=1e-10)
