"""A two-class model's threshold: everything that names a class follows it."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import recall_score

import yanagi as yg

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 2))
LOANS = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": np.where(X[:, 0] + RNG.logistic(size=300) > 1, "bad", "good")})


def models(**settings):
    tree = yg.TreeClassifier(max_depth=3)
    return [
        yg.LogisticRegression("y ~ .", **settings),
        yg.TreeClassifier(formula="y ~ .", max_depth=3, **settings),
        yg.ForestClassifier(5, formula="y ~ .", **settings),
        yg.BoostingClassifier(n_estimators=5, formula="y ~ .", **settings),
        yg.Blend({"tree": tree, "linear": yg.LogisticRegression()}, formula="y ~ .", **settings),
        yg.Workflow(yg.Recipe("y ~ .").normalize(), yg.LogisticRegression(**settings)),
    ]


def by_hand(model, threshold):
    return np.where(model.predict_proba(LOANS)[:, 0] >= threshold, "bad", "good")


@pytest.mark.parametrize("model", models(positive="bad", threshold=0.2), ids=lambda model: type(model).__name__)
def test_labels_and_their_metrics_follow_the_threshold(model, tmp_path):
    model.fit(LOANS)
    labels = by_hand(model, 0.2)
    assert model.threshold_ == 0.2
    assert (labels != by_hand(model, 0.5)).any()
    assert_array_equal(model.predict(LOANS), labels)
    assert_array_equal(model.augment(LOANS)["fitted"].cast(pl.String), labels)
    assert_allclose(model.score(LOANS), np.mean(labels == LOANS["y"].to_numpy()))
    recall = recall_score(LOANS["y"], labels, pos_label="bad")
    assert_allclose(yg.evaluate(model, LOANS, metrics="recall")["estimate"][0], recall)
    model.save(tmp_path / "model.yanagi")
    assert_array_equal(yg.load(tmp_path / "model.yanagi").predict(LOANS), labels)


@pytest.mark.parametrize("model", models(positive="bad"), ids=lambda model: type(model).__name__)
def test_it_can_be_changed_after_the_fit(model, tmp_path):
    assert not hasattr(model, "threshold_")
    assert model.fit(LOANS).threshold_ == 0.5
    model.set_params(threshold=0.3)
    assert_array_equal(model.predict(LOANS), by_hand(model, 0.3))
    model.threshold = 0.1
    model.save(tmp_path / "model.yanagi")
    assert_array_equal(yg.load(tmp_path / "model.yanagi").predict(LOANS), by_hand(model, 0.1))
    assert model.fit(LOANS).threshold_ == 0.1


def test_resampling_and_tuning_follow_it():
    model = yg.LogisticRegression("y ~ .", positive="bad")
    search = yg.tune(model, LOANS, grid={"threshold": [0.9, 0.5, 0.05]}, folds=3, metrics="recall")
    assert search.best_params == {"threshold": 0.05}


def test_a_step_s_threshold_keeps_its_short_name():
    table = LOANS.with_columns(kind=pl.Series(RNG.choice(list("abc"), 300)))
    workflow = yg.Workflow(yg.Recipe("y ~ .").lump(), yg.LogisticRegression(alpha=1))
    search = yg.tune(workflow, table, grid={"threshold": [0.01]}, folds=2)
    assert search.best_model.recipe.settings["lump__threshold"] == 0.01
    assert search.best_model.threshold is None


def test_what_a_threshold_cannot_mean_is_refused():
    with pytest.raises(yg.YanagiError, match="threshold must be a number, at least 0 and at most 1"):
        yg.LogisticRegression("y ~ .", threshold=20).fit(LOANS)
    with pytest.raises(yg.YanagiError, match="threshold is for an outcome of two classes, but 'y' has 3"):
        yg.TreeClassifier(threshold=0.2).fit(X, np.arange(300) % 3)
    with pytest.raises(yg.YanagiError, match="Give the threshold to the blend"):
        yg.Blend({"tree": yg.TreeClassifier(threshold=0.2)}, formula="y ~ .").fit(LOANS)
