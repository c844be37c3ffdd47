"""A model file leaves out the names that the model has no use for, and predicts the same without them."""

import zipfile

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from tests.export.engines import run_duckdb

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

N_ROWS = 400
N_RARE = 300


def customers():
    """Three common shops' addresses, a few missing ones, and many that one row holds."""
    rng = np.random.default_rng(0)
    shops = ["shop0@x.org", "shop1@x.org", "shop2@x.org", None]
    emails = [f"person{k}@example.org" for k in range(N_RARE)] + shops * 25
    x = rng.normal(size=N_ROWS)
    y = 2 * x + rng.normal(size=N_ROWS) + np.append(np.zeros(N_RARE), [4, 0, -2, 6] * 25)
    y[7] += 12
    return pl.DataFrame({"email": emails, "x": x, "y": y, "high": y > 1})


def saved(model, tmp_path):
    """The loaded model, and the rare addresses in its file."""
    model.save(tmp_path / "model.yanagi")
    with zipfile.ZipFile(tmp_path / "model.yanagi") as file:
        text = file.read("model.json").decode()
    return yg.load(tmp_path / "model.yanagi"), {email for email in customers()["email"][:N_RARE] if email in text}


FORMULA = "y ~ email + x"
MODELS = {
    "additive": (yg.AdditiveRegressor(FORMULA), 0),
    "network": (yg.NetworkRegressor(FORMULA, width=8, n_networks=2, max_steps=30), 0),
    "boosting": (yg.BoostingRegressor(FORMULA, n_estimators=20), N_RARE // 2),
    "default boosting": (yg.BoostingRegressor(formula=FORMULA), N_RARE - 1),
    "lasso": (yg.Lasso(formula=FORMULA, one_standard_error=True), 10),
    "lumping lasso": (yg.Lasso(formula=FORMULA, max_levels=3), 0),
    "interaction": (yg.Lasso(0.2, formula="y ~ email * I(x + 1)"), 10),
    "glm": (yg.GLM(FORMULA, alpha=0.05, l1_ratio=1, impute=True), 0),
    "blend": (yg.Blend({"a": yg.AdditiveRegressor(), "b": yg.Lasso(0.05)}, formula=FORMULA), 0),
    "ridge": (yg.Ridge(formula=FORMULA), N_RARE),
    "forest": (yg.ForestRegressor(5, formula=FORMULA), N_RARE),
}


@pytest.mark.parametrize(("model", "most_kept"), MODELS.values(), ids=MODELS)
def test_a_file_predicts_the_same_without_the_unused_names(model, most_kept, tmp_path):
    data = customers()
    model.fit(data)
    loaded, kept = saved(model, tmp_path)
    assert len(kept) <= most_kept
    assert "shop0@x.org" in loaded.schema_["email"].levels
    assert "person3@example.org" in model.schema_["email"].levels
    rows = pl.concat([data, data[:2].with_columns(email=pl.lit("new@example.org"))])
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows))
    if model.calibration_ is not None:
        np.testing.assert_array_equal(loaded.predict_interval(rows), model.predict_interval(rows))


def test_a_level_with_a_coefficient_is_kept(tmp_path):
    lasso = yg.Lasso(0.01, formula=FORMULA).fit(customers())
    loaded, kept = saved(lasso, tmp_path)
    terms = lasso.tidy().filter(pl.col("estimate") != 0)["term"]
    assert kept == {term[6:-1] for term in terms if "person" in term}
    assert "person7@example.org" in kept
    np.testing.assert_array_equal(loaded.coef_, lasso.coef_)

    members = {"additive": yg.AdditiveRegressor(), "linear": yg.LinearRegression()}
    blend = yg.Blend(members, formula=FORMULA).fit(customers())
    assert len(saved(blend, tmp_path)[1]) == N_RARE


def test_a_classifier_keeps_its_probabilities_and_explanations(tmp_path):
    data = customers()
    model = yg.LogisticRegression("high ~ email + x", alpha=30.0, l1_ratio=1, impute=True).fit(data)
    loaded, kept = saved(model, tmp_path)
    assert not kept
    np.testing.assert_array_equal(loaded.predict_proba(data), model.predict_proba(data))
    np.testing.assert_allclose(yg.shap_values(loaded, data).values, yg.shap_values(model, data).values, atol=1e-12)


@pytest.mark.parametrize("name", ["additive", "lumping lasso", "blend"])
def test_an_export_leaves_them_out_too(name, tmp_path):
    data = customers()
    model = MODELS[name][0].fit(data)
    model.export(tmp_path / "model.sql")
    query = (tmp_path / "model.sql").read_text(encoding="utf-8")
    assert "@example.org" not in query
    np.testing.assert_allclose(run_duckdb(query, data)["pred_y"], model.predict(data), atol=1e-12)


def test_a_lasso_gives_a_new_name_no_coefficient():
    lasso = yg.Lasso(0.05, formula=FORMULA).fit(customers())
    assert lasso.predict({"email": ["new@example.org"], "x": [0.0]})[0] == pytest.approx(lasso.intercept_)


def test_a_loaded_scorecard_is_the_same(tmp_path):
    model = yg.AdditiveRegressor(FORMULA).fit(customers())
    assert saved(model, tmp_path)[0].scorecard().equals(model.scorecard())


def test_a_name_is_kept_where_it_would_be_taken_for_another(tmp_path):
    data = customers().with_columns(pl.col("email").replace("person0@example.org", "SHOP0@x.org"))
    model = yg.AdditiveClassifier("high ~ email + x").fit(data)
    np.testing.assert_array_equal(saved(model, tmp_path)[0].predict_proba(data), model.predict_proba(data))


def test_a_warm_start_goes_on_from_a_file_with_every_name(tmp_path):
    model = yg.BoostingRegressor(FORMULA, n_estimators=2, warm_start=True).fit(customers())
    loaded, kept = saved(model, tmp_path)
    assert len(kept) == N_RARE
    own, from_file = (
        each.set_params(n_estimators=20).fit(customers()).predict(customers()) for each in (model, loaded)
    )
    np.testing.assert_allclose(from_file, own)


def test_a_loaded_model_still_knows_its_training_rows(tmp_path):
    loaded, _ = saved(yg.AdditiveRegressor(FORMULA).fit(customers()), tmp_path)
    assert yg.check(loaded, customers()).training_share > 0.9


def test_rows_that_differ_only_in_their_common_names_are_told_apart(tmp_path):
    def sales(seed):
        rng = np.random.default_rng(seed)
        codes = np.where(
            rng.random((2, 1000)) < 0.8, rng.integers(80, size=(2, 1000)), rng.integers(9999, size=(2, 1000))
        )
        shop, item = np.char.add("n", codes.astype(str))
        return pl.DataFrame({"shop": shop, "item": item, "y": rng.normal(size=1000)})

    loaded, _ = saved(yg.AdditiveRegressor("y ~ shop + item").fit(sales(0)), tmp_path)
    assert "(rare" in str(loaded.schema_["shop"].levels)
    assert yg.check(loaded, sales(0)).training_share > 0.9
    assert not yg.check(loaded, sales(1)).training_share


def test_the_rare_levels_of_an_ordinary_category_stay(tmp_path):
    data = customers()[N_RARE - 3 :]
    assert len(saved(yg.AdditiveRegressor(FORMULA).fit(data), tmp_path)[1]) == 3
