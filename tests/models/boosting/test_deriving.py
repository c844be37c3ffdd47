"""The default model's derived columns, as a user meets them."""

import numpy as np
import pandas as pd
import pytest

import yanagi as yg

QUICK = {"learning_rate": 0.4, "max_leaf_nodes": 8}


def orders(n_rows, seed):
    """The outcome depends on the weekday, and on pairs of a shop and an item."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(20, size=n_rows)
    item = rng.integers(8, size=n_rows)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(2000, size=n_rows), "D")
    by_pair = np.random.default_rng(0).normal(size=(20, 8))
    table = pd.DataFrame({"shop": [f"s{k}" for k in shop], "item": [f"i{k}" for k in item], "day": day})
    table["noise"] = rng.normal(size=n_rows)
    return table.assign(y=by_pair[shop, item] + 2 * (day.day_of_week == 6) + rng.normal(0, 0.3, n_rows))


@pytest.fixture(scope="module")
def model():
    return yg.BoostingRegressor("y ~ .", **QUICK).fit(orders(2500, 1))


@pytest.fixture(scope="module")
def new():
    return orders(400, 2)


def made_from(model):
    names = model.factors_.features.names
    return {(part.kind, *sorted(names[j] for j in part.sources)) for part in model.derivation_.parts}


def error(model, table):
    return np.sqrt(np.mean((model.predict(table) - table["y"]) ** 2))


def test_they_find_what_trees_alone_miss(model, new):
    plain = yg.BoostingRegressor("y ~ .", derive=False, **QUICK).fit(orders(2500, 1))
    assert made_from(model) >= {("calendar", "day"), ("level_means", "item", "shop")}
    assert not made_from(plain)
    assert error(model, new) < 0.6 * error(plain, new)


def test_the_textbook_model_has_none():
    assert not made_from(yg.BoostingRegressor("y ~ .", n_estimators=5).fit(orders(500, 1)))


def test_a_monotone_column_enters_none():
    model = yg.BoostingRegressor("y ~ .", monotonic_cst={"day": 1}, **QUICK).fit(orders(2500, 1))
    days = orders(1, 3).loc[[0] * 30].assign(day=pd.date_range("2021-01-01", periods=30))
    assert made_from(model)
    assert (np.diff(model.predict(days)) >= 0).all()


def test_a_saved_model_predicts_the_same(model, new, tmp_path):
    model.save(tmp_path / "model.yanagi")
    np.testing.assert_array_equal(yg.load(tmp_path / "model.yanagi").predict(new), model.predict(new))


def test_a_row_is_predicted_alike_in_any_company(model, new):
    np.testing.assert_array_equal(model.predict(new[7:8]), model.predict(new)[7:8])


@pytest.mark.parametrize("has_background", [False, True])
def test_shap_values_are_of_the_users_columns_and_add_up(model, new, has_background):
    shap = yg.shap_values(model, new[:30], new[30:60] if has_background else None)
    assert shap.features == ["shop", "item", "day", "noise"]
    assert shap.method.startswith("exact")
    assert "half of its value to each" in shap.method
    assert shap.importance["feature"][-1] == "noise"
    np.testing.assert_allclose(shap.base_value + shap.values.sum(axis=1), model.predict(new[:30]))


def test_importance_is_of_the_users_columns(model, new):
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.tidy()["term"].to_list()[3:] == ["noise"]
    assert yg.permutation_importance(model, new, n_repeats=2).table["feature"].to_list()[3:] == ["noise"]
    assert len(model.apply(new)) == len(new)


@pytest.mark.parametrize("column", ["shop", "day"])
def test_partial_dependence_is_the_mean_of_predictions(model, new, column):
    values = new[column].unique()[:12].tolist()
    curve = yg.partial_dependence(model, new, column, grid=values).table
    expected = [model.predict(new.assign(**{column: value})).mean() for value in values]
    np.testing.assert_allclose(np.sort(curve["estimate"]), np.sort(expected))


@pytest.mark.parametrize("column", ["shop", "a"])
def test_ice_curves_follow_columns_that_are_derived_from_two(column):
    rng = np.random.default_rng(0)
    shop, kind = rng.integers(20, size=(2, 6000))
    a, b = rng.normal(size=(2, 6000))
    table = pd.DataFrame({"shop": [f"s{k}" for k in shop], "kind": [f"k{k}" for k in kind], "a": a, "b": b})
    y = rng.normal(size=(20, 20))[shop, kind] + 2 * np.sin(2 * (a - b)) + rng.normal(size=6000) / 4
    model = yg.BoostingRegressor(n_jobs=2).fit(table, y)
    assert {(0, 1), (2, 3)} <= {tuple(sorted(sources)) for sources in model.derivation_.sources}
    rows = table[:2500].mask(rng.random((2500, 4)) < 0.05)
    curves = yg.partial_dependence(model, rows, column, grid=table[column].unique()[:10].tolist(), ice=True)
    expected = [model.predict(rows.assign(**{column: value})) for value in curves.table["value"]]
    np.testing.assert_array_equal(curves.curves.T, expected)


def test_intervals_hold(model):
    table = orders(3000, 4)
    low, high = model.predict_interval(table, 0.9).T
    assert 0.88 < np.mean((low <= table["y"]) & (table["y"] <= high)) < 0.94


def test_validation_rows_get_them_too(new):
    model = yg.BoostingRegressor("y ~ .", **QUICK).fit(orders(2500, 1), X_val=new)
    assert made_from(model)
    assert model.validation_loss_[model.n_estimators_ - 1] == pytest.approx(error(model, new) ** 2 / 2, rel=1e-4)


@pytest.mark.filterwarnings("ignore:.*never seen in training")
def test_nothing_leaks_into_a_random_outcome():
    rng = np.random.default_rng(0)
    n_rows = 2000
    words = np.array([f"w{k}" for k in range(300)])
    table = pd.DataFrame(
        {
            "id": [f"id{k}" for k in range(n_rows)],
            "shop": rng.integers(250, size=n_rows).astype(str),
            "item": rng.integers(20, size=n_rows).astype(str),
            "note": [" ".join(row) for row in rng.choice(words, (n_rows, 6))],
            "a": rng.normal(size=n_rows),
            "b": rng.normal(size=n_rows),
            "y": rng.random(n_rows) < 0.5,
        }
    )
    model = yg.BoostingClassifier("y ~ .")
    scores = yg.cross_validate(model, table, folds=3, metrics=["roc_auc"]).summary()
    assert scores["mean"][0] == pytest.approx(0.5, abs=0.04)
    own = model.fit(table).oof_prediction_[:, 1]
    assert abs(np.corrcoef(own, table["y"])[0, 1]) < 0.07


def test_derive_must_be_true_or_false():
    with pytest.raises(yg.YanagiError, match="derive must be"):
        yg.BoostingRegressor("y ~ .", derive="no").fit(orders(50, 0))


@pytest.mark.parametrize("role", ["groups", "time"])
def test_they_are_made_with_groups_and_time(new, role):
    table = orders(2500, 1)
    model = yg.BoostingRegressor("y ~ .", **QUICK).fit(table, **{role: np.arange(len(table)) // 10})
    assert ("calendar", "day") in made_from(model)
    assert error(model, new) < 0.55


def test_a_level_that_names_the_group_is_not_learned_from_that_group():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(100), 10)
    table = pd.DataFrame({"person": person.astype(str), "y": rng.normal(size=100)[person] + rng.normal(0, 0.1, 1000)})
    model = yg.BoostingRegressor("y ~ person", **QUICK).fit(table, groups=person)
    assert np.mean((model.oof_prediction_ - table["y"]) ** 2) > 0.9 * table["y"].var()


def test_a_long_table_is_searched_for_pairs_of_levels_in_a_sample(monkeypatch):
    monkeypatch.setattr("yanagi.derive.levels._MOST_ROWS_SEARCHED", 1500)
    assert ("level_means", "item", "shop") in made_from(yg.BoostingRegressor("y ~ .", **QUICK).fit(orders(2500, 1)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_the_outcomes_unit_does_not_matter(model, unit):
    table = orders(2500, 1)
    assert made_from(yg.BoostingRegressor("y ~ .", **QUICK).fit(table.assign(y=table["y"] * unit))) == made_from(model)
