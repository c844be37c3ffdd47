"""Metrics of labels follow a classifier's own `predict`, which need not name its likeliest class."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, recall_score
from sklearn.model_selection import FixedThresholdClassifier, KFold, cross_val_predict
from sklearn.svm import LinearSVC

import yanagi as yg

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 2)), columns=["a", "b"])
Y = np.where(X["a"] + 1.5 * RNG.normal(size=300) > 1.5, "yes", "no")
FOLDS = KFold(3)
WARY = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)


class WaryTree(yg.TreeClassifier):
    def predict(self, X, scale=None):
        return np.where(self.predict_proba(X)[:, 1] > 0.1, "yes", "no")


@pytest.fixture(
    params=[WARY, yg.Workflow(yg.Recipe().normalize(), WARY), WaryTree(max_depth=2)],
    ids=lambda model: type(model).__name__,
)
def model(request):
    return clone(request.param)


def recall(called, truth=Y):
    return recall_score(truth, called, pos_label="yes")


def test_evaluate_and_score(model):
    called = model.fit(X, Y).predict(X)
    assert recall(called) > 0.7
    found = yg.evaluate(model, X, Y, metrics=["recall", recall_score, "log_loss"])["estimate"].to_list()
    assert found == pytest.approx([recall(called), recall(called), log_loss(Y, model.predict_proba(X))])
    half = np.arange(300) % 2
    assert yg.evaluate(model, X, Y, metrics="recall", by=half)["estimate"][0] == recall(called[::2], Y[::2])
    assert model.score(X, Y) == pytest.approx(accuracy_score(Y, called))
    if hasattr(model, "augment"):
        assert_array_equal(model.augment(X)["fitted"], called)


def test_resampling(model):
    called = cross_val_predict(model, X, Y, cv=FOLDS)
    expected = np.mean([recall(called[rows], Y[rows]) for _, rows in FOLDS.split(X)])
    result = yg.compare({"wary": model}, X, Y, folds=FOLDS, metrics="recall")["wary"]
    assert result.summary()["mean"].item() == pytest.approx(expected)
    assert_array_equal(result.predictions["fitted"], called)


def test_permutation_importance(model):
    found = yg.permutation_importance(model.fit(X, Y), X, Y, metric="recall")
    assert found.baseline == pytest.approx(recall(model.predict(X)))
    assert found.table["feature"][0] == "a"


def test_a_search_finds_a_threshold():
    search = yg.tune(WARY, X, Y, grid={"threshold": [0.9, 0.2, 0.01]}, folds=FOLDS, metrics="f1")
    assert search.best_params == {"threshold": 0.2}
    assert_array_equal(search.fit_best().predict(X), clone(WARY).set_params(threshold=0.2).fit(X, Y).predict(X))


def test_a_candidate_does_not_win_by_being_undefined_in_its_hard_folds():
    x = np.tile([0.0, 0, 1, 1, 1], 12)
    y = np.tile([0, 0, 0, 1, 1], 12)
    x[4] = 9  # the one row that a threshold of 0.99 calls
    search = yg.tune(WARY, x[:, None], y, grid={"threshold": [0.99, 0.4]}, folds=FOLDS, metrics="precision")
    assert search[1].summary().select("mean", "n").row(0) == (1, 1)
    assert search.best_params == search.select_simplest(by="-threshold") == {"threshold": 0.4}


def test_importance_needs_probabilities_for_log_loss():
    model = LinearSVC().fit(X, Y)
    assert yg.permutation_importance(model, X, Y).metric == "accuracy"
    with pytest.raises(yg.YanagiError, match="predict_proba"):
        yg.permutation_importance(model, X, Y, metric="log_loss")
