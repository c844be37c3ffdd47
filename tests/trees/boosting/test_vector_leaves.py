"""The default model of many classes: one tree a round, with a vector in each leaf."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.metrics import log_loss

import yanagi as yg
from tests.trees.boosting.test_sharding import assert_same_trees


def clusters(n_rows, n_classes, seed=0):
    centres = np.random.default_rng(99).normal(size=(n_classes, 5))
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % n_classes
    X = 1.5 * centres[y] + rng.normal(size=(n_rows, 5))
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y, rng.uniform(1, 3, n_rows)


@pytest.mark.parametrize(("n_classes", "l1"), [(3, 0), (11, 0), (8, 0.5)])
def test_each_leaf_takes_a_newton_step_and_the_curve_is_the_held_out_loss(n_classes, l1):
    X, y, weights = clusters(400, n_classes)
    X_val, y_val, weights_val = clusters(200, n_classes, seed=1)
    offset, offset_val = np.split(np.random.default_rng(2).normal(size=(600, n_classes)) / 3, [400])
    model = yg.BoostingClassifier(learning_rate=0.3, l1_regularization=l1, derive=False)
    model.fit(
        X, y, weights, X_val=X_val, y_val=y_val, sample_weight_val=weights_val, offset=offset, offset_val=offset_val
    )
    trees = model.ensemble_
    assert trees.n_trees == model.n_estimators_ > 10
    scores, scores_val = trees.baseline + offset, trees.baseline + offset_val
    for number, (leaves, leaves_val) in enumerate(zip(model.apply(X).T, model.apply(X_val).T, strict=True)):
        values = trees.nodes.value[trees.tree_starts[number] :]
        p = softmax(scores, axis=1)
        for leaf in np.unique(leaves):
            inside = weights * (leaves == leaf)
            g = inside @ (p - np.eye(n_classes)[y])
            step = -0.3 * np.sign(g) * np.maximum(abs(g) - l1, 0) / (inside @ (p * (1 - p)) + 1 / n_classes)
            assert_allclose(values[leaf], step.clip(-1, 1), atol=1e-6)
        scores, scores_val = scores + values[leaves], scores_val + values[leaves_val]
        expected = log_loss(y_val, softmax(scores_val, axis=1), sample_weight=weights_val)
        assert model.validation_loss_[number] == pytest.approx(expected, abs=1e-8)


def test_it_beats_a_tree_for_each_class_and_is_saved_and_explained(tmp_path):
    (X, y, _), (X_new, y_new, _) = clusters(900, 12), clusters(2000, 12, seed=1)
    model = yg.BoostingClassifier(derive=False).fit(X, y)
    textbook = yg.BoostingClassifier(n_estimators=100, max_leaf_nodes=6, early_stopping=True).fit(X, y)
    assert (model.ensemble_.nodes.value.shape[1], textbook.ensemble_.nodes.value.shape[1]) == (12, 1)
    found = model.predict_proba(X_new)
    assert log_loss(y_new, found) < log_loss(y_new, textbook.predict_proba(X_new))
    model.save(tmp_path / "model.yanagi")
    assert_array_equal(yg.load(tmp_path / "model.yanagi").predict_proba(X_new), found)
    shap = yg.shap_values(model, X_new[:20])
    assert_allclose(softmax(shap.values.sum(axis=1) + shap.base_value, axis=1), found[:20], atol=1e-9)


def test_any_number_of_threads_gives_one_model():
    X, y, weights = clusters(13_000, 9)
    settings = {"learning_rate": 0.8, "n_iter_no_change": 2, "validation_fraction": 0.2, "derive": False}
    one, three = (yg.BoostingClassifier(n_jobs=n, **settings).fit(X, y, weights) for n in (1, 3))
    assert_same_trees(three, one)


def test_metrics_stages_and_a_warm_start_see_the_same_rounds():
    (X, y, _), (X_val, y_val, _) = clusters(400, 4), clusters(200, 4, seed=1)
    model = yg.BoostingClassifier(eval_metric="accuracy", warm_start=True, derive=False)
    model.fit(X, y, X_val=X_val, y_val=y_val)
    staged = [np.mean(stage == y_val) for stage in model.staged_predict(X_val)]
    assert_allclose(model.history_["validation"][: len(staged)], staged)
    model.set_params(n_estimators=len(staged) + 3).fit(X, y)
    stages = list(model.staged_predict_proba(X_val))
    assert len(stages) == model.n_estimators_
    assert_allclose(stages[-1], model.predict_proba(X_val))
