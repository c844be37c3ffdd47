"""Reasons that are estimated still add up, ignore a row's company, and lie near the SHAP values."""

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.explain.reasons.effects import effects_of
from yanagi.models.blend import Blend
from yanagi.trees.explain import quick_shap

RIGHT = " ~ a + b + c + job"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 400))
    job = rng.choice(["full time", "part time", "none"], 400)
    y = 2 * a + b + a * b / 2 + (job == "none") + rng.normal(0, 0.1, 400)
    grade = np.array(list("abcd"))[np.digitize(y, [-1, 0.5, 2])]
    return pl.DataFrame({"a": a, "b": b, "c": c, "job": job, "y": y, "grade": grade})


MODELS = {
    "boosting": lambda: yg.BoostingRegressor("y" + RIGHT, n_estimators=30),
    "a feature of two columns": lambda: yg.BoostingRegressor("y ~ I(a * b) + a + b + c + job", n_estimators=30),
    "forest": lambda: yg.ForestRegressor(formula="y" + RIGHT, n_estimators=5),
    "forest of classes": lambda: yg.ForestClassifier(formula="grade" + RIGHT, n_estimators=10),
    "boosted classes": lambda: yg.BoostingClassifier("grade" + RIGHT),
    "process": lambda: yg.GaussianProcess(formula="y" + RIGHT, optimize=False),
    "network": lambda: yg.NetworkRegressor("y" + RIGHT, n_networks=2, max_steps=40),
    "network of classes": lambda: yg.NetworkClassifier("grade" + RIGHT, n_networks=2, max_steps=40),
    "blend": lambda: Blend(
        {"gp": yg.GaussianProcess(optimize=False), "ridge": yg.Ridge()}, {"gp": 0.3, "ridge": 0.7}, formula="y" + RIGHT
    ),
}


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_estimates_add_up_and_ignore_a_rows_company(table, make, monkeypatch):
    monkeypatch.setattr(quick_shap, "SHALLOW_BUDGET", 100)
    monkeypatch.setattr(quick_shap, "WHOLE_BUDGET", 0)
    monkeypatch.setattr(quick_shap, "DEEP_BUDGET", 100)
    model = make().fit(table)
    rows = table[:40]
    found = effects_of(model, model.encode(rows))
    assert "estimated" in found.method
    expected = model.predict(rows) if found.classes is None else model.predict_proba(rows).max(axis=1)
    np.testing.assert_allclose(found.base + found.sizes.sum(axis=1), expected, atol=1e-7)
    np.testing.assert_allclose(effects_of(model, model.encode(rows[7])).sizes[0], found.sizes[7], atol=1e-10)
    if found.classes is None:
        values = yg.shap_values(model, rows).values
        assert np.abs(found.sizes - values).sum() < 0.25 * np.abs(values).sum()


def test_a_small_forest_of_classes_is_exact(table):
    model = yg.ForestClassifier(formula="grade" + RIGHT, n_estimators=5).fit(table)
    found = effects_of(model, model.encode(table[:40]))
    assert found.method.startswith("exact")
    values = yg.shap_values(model, table[:40]).values
    np.testing.assert_allclose(found.sizes, values[np.arange(40), :, found.classes], atol=1e-12)


def test_a_booster_past_the_budget_of_an_estimate_is_still_exact_if_all_of_it_is_affordable(monkeypatch):
    monkeypatch.setattr(quick_shap, "SHALLOW_BUDGET", 10)
    X = np.random.default_rng(0).normal(size=(500, 4))
    model = yg.BoostingRegressor(n_estimators=30).fit(X, X[:, 0] * X[:, 1] + X[:, 2])
    found = yg.reasons(model, X[:20], n=1)
    values = yg.shap_values(model, X[:20]).values
    assert found.method.startswith("exact")
    np.testing.assert_allclose(found.table["effect"], values[np.arange(20), np.abs(values).argmax(axis=1)], atol=1e-6)
