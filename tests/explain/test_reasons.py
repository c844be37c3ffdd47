import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit, softmax

import yanagi as yg
from yanagi.explain.probes.margins import Margins
from yanagi.models.blend import Blend


@pytest.fixture(scope="module")
def houses():
    rng = np.random.default_rng(0)
    area = rng.uniform(500, 4000, 600).round()
    rooms = (area / 500 + rng.normal(0, 0.4, 600)).round(1)
    job = rng.choice(["full time", "part time", "none"], 600)
    score = area / 2000 + (job == "part time") + rng.normal(0, 0.3, 600)
    return pl.DataFrame(
        {
            "area": area,
            "rooms": rooms,
            "job": job,
            "built": rng.integers(1900, 2020, 600),
            "price": np.exp(11 + score),
            "bad": np.where(score + rng.normal(0, 0.5, 600) > 1.8, "bad", "good"),
            "grade": np.array(["a", "b", "c"])[np.digitize(score, [1, 2])],
        }
    )


RIGHT = " ~ area + rooms + job + built"


def by_row(found, n_rows, combine=np.add):
    totals = np.full(n_rows, float(combine.identity))
    combine.at(totals, found.table["row"].to_numpy(), found.table["effect"].to_numpy() + combine.identity)
    return totals


@pytest.mark.parametrize("positive", ["bad", "good"])
@pytest.mark.parametrize("kind", [yg.LogisticRegression, lambda f, **o: yg.BoostingClassifier(f, n_estimators=20, **o)])
def test_points_are_shap_values_rescaled_to_the_probability(houses, kind, positive):
    model = kind("bad" + RIGHT, positive=positive).fit(houses)
    rows = houses[:30]
    shap = yg.shap_values(model, rows)
    chances = model.predict_proba(rows)[:, list(model.classes_).index(positive)]
    expected = shap.values * ((chances - expit(shap.base_value)) / shap.values.sum(axis=1))[:, None]
    found = yg.reasons(model, rows, n=4)
    assert found.unit == "points"
    for row, rank, feature, effect in found.table.select("row", "rank", "feature", "effect").rows():
        j = shap.features.index(feature)
        assert effect == pytest.approx(expected[row, j])
        assert np.argsort(-np.abs(expected[row]))[rank - 1] == j


@pytest.mark.parametrize("outcome", ["price", "sqrt(price)", "log1p(price)", "I(price / 1000)"])
def test_amounts_add_up_to_the_prediction_in_its_own_units(houses, outcome):
    model = yg.BoostingRegressor(outcome + RIGHT, n_estimators=20).fit(houses)
    found = yg.reasons(model, houses[:30], n=9)
    assert found.unit == "amount"
    np.testing.assert_allclose(found.base + by_row(found, 30), model.predict(houses[:30], scale="original"))


@pytest.mark.parametrize(("outcome", "loss"), [("log(price)", None), ("log10(price)", None), ("price", "gamma")])
def test_percentages_multiply_up_to_the_prediction(houses, outcome, loss):
    model = yg.BoostingRegressor(outcome + RIGHT, n_estimators=20, loss=loss or "squared_error").fit(houses)
    found = yg.reasons(model, houses[:30], n=9)
    assert found.unit == "percent"
    predictions = model.predict(houses[:30], scale="original")
    np.testing.assert_allclose(found.base * by_row(found, 30, np.multiply), predictions)


@pytest.mark.parametrize("outcome", ["bad", "grade"])
def test_a_blend_of_any_members_adds_up_and_ignores_a_rows_company(houses, outcome):
    members = {
        "boosting": yg.BoostingClassifier(n_estimators=15),
        "forest": yg.ForestClassifier(n_estimators=5),
        "linear": yg.LogisticRegression(alpha=1),
    }
    model = Blend(members, {"boosting": 0.5, "forest": 0.3, "linear": 0.2}, formula=outcome + RIGHT).fit(houses)
    rows = houses[:30]
    found = yg.reasons(model, rows, n=9)
    chances = model.predict_proba(rows)
    expected = chances.max(axis=1) if outcome == "grade" else chances[:, model.outcome_.positive]
    np.testing.assert_allclose(found.base + by_row(found, 30), expected, atol=1e-6)
    alone = yg.reasons(model, rows[7], n=9).table
    assert alone["text"].to_list() == found.table.filter(row=7)["text"].to_list()


def test_many_classes_start_from_the_base_probability_of_the_predicted_class(houses):
    model = yg.BoostingClassifier("grade" + RIGHT, n_estimators=15).fit(houses)
    found = yg.reasons(model, houses[:30], n=1)
    assert found.table["class"].to_list() == model.predict(houses[:30]).tolist()
    base = softmax(yg.shap_values(model, houses[:1]).base_value)
    np.testing.assert_allclose(found.base, base[model.predict_proba(houses[:30]).argmax(axis=1)])


def test_words_are_the_users_own():
    table = {"Area": [1000, 2000, 3000, 2000], "Built": [1990, 1990, 1990, 2000], "y": [0, 1e4, 2e4, 1.1e4]}
    model = yg.LinearRegression("y ~ Area + Built").fit(table)
    found = yg.reasons(model, {"Area": [2400], "Built": [1990]})
    assert found.table["text"].to_list() == ["Area = 2,400: +4,000", "Built = 1990: -250"]


def test_a_new_level_keeps_its_name_and_a_row_with_no_prediction_has_no_reasons(houses):
    rows = houses[:2].with_columns(job=pl.Series(["retired", "none"]))
    with pytest.warns(yg.YanagiWarning):
        found = yg.reasons(yg.BoostingRegressor("price ~ job", n_estimators=5).fit(houses), rows)
    assert found.table["value"].to_list() == ["retired", "none"]
    with pytest.warns(yg.YanagiWarning):
        found = yg.reasons(yg.LinearRegression("price ~ job").fit(houses), rows)
    assert found.table["row"].to_list() == [1]


def test_a_model_with_no_background_of_its_own_asks_for_one(houses):
    def area(table):
        return np.asarray(table["area"])

    rows = houses.select("area", "rooms")
    with pytest.raises(yg.YanagiError, match="background="):
        yg.reasons(area, rows[:5])
    found = yg.reasons(area, rows[:5], background=rows[:50])
    np.testing.assert_allclose(found.table["effect"], rows["area"][:5] - rows["area"][:50].mean())


@pytest.mark.parametrize(
    ("change", "area"), [("+300", 2300), ("-10%", 1800), ("*1.5", 3000), (2500, 2500), ("2500", 2500), ("=2500", 2500)]
)
@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
def test_what_if_predicts_the_changed_row(houses, change, area):
    model = yg.LinearRegression("log(price)" + RIGHT).fit(houses)
    row = {"area": 2000, "rooms": 4.0, "job": "none", "built": 1980}
    result = yg.what_if(model, row, {"area": change})
    both = pl.DataFrame([row, row | {"area": area}])
    np.testing.assert_allclose([result.before, result.after], model.predict(both, scale="original"))
    np.testing.assert_allclose(result.table["low", "high"], model.predict_interval(both, scale="original"))
    assert result.changes.rows() == [("area", "2,000", f"{area:,}")]
    assert result.reasons["text"].to_list() == yg.reasons(model, both).table["text"].to_list()


@pytest.mark.parametrize("changes", [{"built": 1950.5}, {"job": "retired", "rooms": None}])
@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
def test_what_if_traces_its_curves_once_and_gives_each_side_its_own_reasons(houses, changes, monkeypatch):
    model = yg.NetworkClassifier("grade" + RIGHT).fit(houses[:200])
    row = {"area": 2000.0, "rooms": 4.0, "job": "none", "built": 1980}
    expected = pl.concat(yg.reasons(model, pl.DataFrame([cells])).table for cells in (row, row | changes))
    calls = []
    make = Margins.of
    monkeypatch.setattr(Margins, "of", lambda *arguments: calls.append(arguments) or make(*arguments))
    result = yg.what_if(model, row, changes)
    assert len(calls) == 1
    assert_frame_equal(result.reasons.drop("when"), expected.drop("row"))


def test_what_if_follows_the_threshold(houses):
    model = yg.LogisticRegression("bad" + RIGHT, positive="bad", threshold=0.01).fit(houses)
    row = {"area": 1800, "rooms": 3.6, "job": "none", "built": 1980}
    result = yg.what_if(model, row, {"job": "part time"})
    assert 0.01 < result.before < 0.5 < result.after
    assert result.table["prediction"].to_list() == ["bad", "bad"]
    assert not result.unusual
    assert "probability of bad" in str(result)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"area": 9000}, "never reached 9000"),
        ({"area": 3900}, "hardly ever came with rooms"),
        ({"job": "retired"}, "never had this level"),
        ({"built": None}, "never missing"),
    ],
)
def test_what_if_says_when_the_row_is_unlike_training(houses, changes, cause):
    model = yg.BoostingRegressor("price" + RIGHT, n_estimators=5).fit(houses)
    row = {"area": 1000, "rooms": 2.0, "job": "none", "built": 1980}
    with pytest.warns(yg.YanagiWarning, match=cause) as caught:
        result = yg.what_if(model, row, changes)
    assert len(caught) == 1
    assert cause in str(result)
    assert not yg.what_if(model, row, {"area": 3900, "rooms": 7.8}).unusual


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"area": "1,200"}, {"row": 0}, "plain number"),
        ({"price": 1}, {"row": 0}, "not among the predictors"),
        ({"area": 1}, {}, "row="),
        ({"job": "retired"}, {"row": 0}, "no prediction after"),
    ],
)
def test_what_if_refuses(houses, changes, options, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.what_if(yg.LinearRegression("price" + RIGHT).fit(houses), houses, changes, **options)


def test_a_change_of_class_says_whose_reasons_each_side_has():
    x = np.linspace(0, 3, 300, endpoint=False)
    model = yg.TreeClassifier(formula="y ~ x").fit({"x": x, "y": np.array(["a", "b", "c"])[x.astype(int)]})
    lines = [line.split() for line in str(yg.what_if(model, {"x": 0.5}, {"x": "+2"})).splitlines()]
    assert ["probability", "of", "c", "0%", "100%"] in lines and ["reasons", "for", "a", "c"] in lines
    assert " ".join(lines[-1]) == "The probability of a changes by -100 points."


def test_what_if_names_the_column_that_leaves_a_row_without_a_prediction():
    model = yg.LinearRegression("price ~ carat + color").fit(yg.datasets.diamonds()[::100])
    with pytest.raises(yg.YanagiError, match="one in 'color'"):
        yg.what_if(model, {"carat": 1.0, "color": "D"}, {"color": "Z"})
