"""Interaction values of our own trees, and the hand-over to shap. Other libraries are the oracles in tests/interop."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg
from tests.kinds import CLASSES, NUMBER, fitted, mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")


@pytest.mark.parametrize(
    "model",
    [
        yg.BoostingRegressor(formula=NUMBER),
        yg.BoostingClassifier(formula=CLASSES, n_estimators=5, min_samples_leaf=3),
        yg.ForestClassifier(formula="flag ~ .", n_estimators=5, positive=False),
        yg.Blend({"a": yg.ForestRegressor(n_estimators=3), "b": yg.TreeRegressor(max_depth=3)}, formula=NUMBER),
        yg.BoostingRegressor(formula="log(price) ~ x + shop + offset(`count [n]`)", n_estimators=5),
        yg.TreeRegressor(formula=NUMBER, min_samples_leaf=80),
    ],
    ids=["default", "many classes", "forest", "blend", "offset", "one leaf"],
)
def test_they_are_symmetric_and_add_up_to_the_shap_values(model):
    rows = mixed_table().drop_nulls("count [n]")
    found = yg.shap_values(model.fit(rows), rows, interactions=True)
    plain = yg.shap_values(model, rows)
    assert_allclose(found.interactions, found.interactions.swapaxes(1, 2), atol=1e-12)
    assert_allclose(found.interactions.sum(axis=2), plain.values, atol=1e-10)
    assert_allclose(found.base_value, plain.base_value)
    assert found.method == plain.method


def test_a_product_gives_half_to_each_of_its_columns():
    rows = pl.DataFrame({"a": [-1, -1, 1, 1] * 2, "b": [-1, 1] * 4, "c": [-1] * 4 + [1] * 4})
    rows = rows.with_columns(y=4 * pl.col("a") + pl.col("a") * pl.col("b") + 2 * pl.col("c"))
    found = yg.shap_values(
        yg.TreeRegressor(formula="y ~ .", min_samples_leaf=1, ccp_alpha=0).fit(rows), rows, interactions=True
    )
    assert_allclose(found.interactions[:, 0, 1], rows["a"] * rows["b"] / 2, atol=1e-12)
    assert_allclose(found.interactions[:, 2, 2], 2 * rows["c"], atol=1e-12)
    assert found.interaction_importance.row(0) == ("a", "b", pytest.approx(1))
    assert "a × b" in found.plot_interactions().to_svg()
    assert "What a and b add together" in found.plot_interactions(["a", "b"]).to_svg()


def test_what_has_no_exact_interactions_is_refused():
    rows = mixed_table()
    trees = fitted("BoostingClassifier")
    product = yg.TreeRegressor(formula="price ~ I(x * `count [n]`)").fit(rows)
    for model, options, reason in [
        (fitted("Ridge"), {}, "is for trees"),
        (product, {}, "made of several columns"),
        (trees, {"background": rows}, "no background"),
        (trees, {"scale": "probability"}, "Leave out scale"),
    ]:
        with pytest.raises(yg.YanagiError, match=reason):
            yg.shap_values(model, rows, interactions=True, **options)
    with pytest.raises(yg.YanagiError, match="interactions=True"):
        yg.shap_values(trees, rows).plot_interactions()


@pytest.mark.parametrize("kind", ["BoostingRegressor", "BoostingClassifier"])
def test_to_shap(kind):
    rows = mixed_table()
    found = yg.shap_values(fitted(kind), rows)
    theirs = found.to_shap()
    one = theirs[3] if kind == "BoostingRegressor" else theirs[3, :, "mid"]
    place = () if kind == "BoostingRegressor" else (1,)
    assert_allclose(one.values, found.values[3, :, *place])
    assert one.base_values == np.asarray(found.base_value)[place]
    assert list(one.feature_names) == found.features
    assert theirs.display_data[3, found.features.index("shop")] == rows["shop"][3]


def test_a_column_derived_from_two_is_shared_between_them():
    X = np.random.default_rng(0).uniform(1, 2, (1500, 4))
    model = yg.BoostingRegressor().fit(X, np.sin(9 * (X[:, 0] - X[:, 1])) + X[:, 2] / 4)
    found = yg.shap_values(model, X[:50], interactions=True)
    assert "made from two columns" in found.method
    assert_allclose(found.interactions, found.interactions.swapaxes(1, 2), atol=1e-12)
    assert_allclose(found.interactions.sum(axis=2), yg.shap_values(model, X[:50]).values, atol=1e-10)
    assert found.interaction_importance.row(0)[:2] == ("x0", "x1")
