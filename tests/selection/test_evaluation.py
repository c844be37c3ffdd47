import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn import metrics as oracle
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import yanagi as yg
from yanagi.models.foreign.adapter import ForeignModel
from yanagi.models.foreign.fitted import as_model


def estimates(table):
    return dict(table.select("metric", "estimate").rows())


def test_a_transformed_outcome_is_scored_on_its_named_scale(homes):
    model = ForeignModel(LinearRegression(), "log(price) ~ size").fit(homes)
    scores, truth, predicted = yg.evaluate(model, homes), np.log(homes["price"]), model.predict(homes)
    assert scores.columns == ["metric", "estimate", "outcome"]
    assert scores["outcome"].to_list() == ["log(price)"] * 3
    twins = {"rmse": oracle.root_mean_squared_error, "mae": oracle.mean_absolute_error, "r_squared": oracle.r2_score}
    assert estimates(scores) == pytest.approx({name: twin(truth, predicted) for name, twin in twins.items()})
    original = yg.evaluate(model, homes, metrics="mae", scale="original").row(0)
    assert original == ("mae", pytest.approx(oracle.mean_absolute_error(homes["price"], np.exp(predicted))), "price")


def test_weights_groups_and_functions(homes):
    model = LinearRegression().fit(homes.select("size"), homes["price"])
    scores = yg.evaluate(model, homes, "price", metrics=[oracle.r2_score, "rsq"], sample_weight="w", by="town")
    assert scores["town"].to_list() == ["x", "x", "y", "y", "z", "z"]
    part = homes.filter(town="y")
    assert scores["estimate"][2:4].to_list() == pytest.approx(
        [model.score(part[["size"]], part["price"], part["w"])] * 2
    )
    assert scores["rows"][2] == len(part)
    assert len(yg.evaluate(model, homes, "price", by=["town", "sold"])) == 18


@pytest.mark.parametrize("weights", [None, "w"])
def test_groups_of_mixed_sizes_score_as_each_does_alone(homes, weights):
    model = LinearRegression().fit(homes.select("size"), homes["price"])
    by = np.random.default_rng(0).geometric(0.1, len(homes))
    options = {"metrics": ["rmse", "mae", "r_squared", "mse", "max_error"], "sample_weight": weights}
    alone = [yg.evaluate(model, homes.filter(by == group), "price", **options) for group in np.unique(by)]
    together = yg.evaluate(model, homes, "price", by=by, **options)["estimate"].to_list()
    assert together == [estimate for scores in alone for estimate in scores["estimate"]]


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"], pd.Categorical(["no", "yes"], ["yes", "no"]), [False, True]])
@pytest.mark.parametrize("estimator", [LogisticRegression(), XGBClassifier(n_estimators=3)])
def test_a_perfect_classifier_has_auc_1(labels, estimator):
    data = pd.DataFrame({"x": np.tile([0.0, 1], 20), "y": pd.Series(labels).iloc[np.tile([0, 1], 20)].array})
    model = ForeignModel(estimator, "y ~ x").fit(data)
    for positive in (None, labels[0]):
        scores = yg.evaluate(model, data, positive=positive)
        assert scores["metric"].to_list() == ["accuracy", "log_loss", "roc_auc", "brier"]
        assert estimates(scores)["roc_auc"] == estimates(scores)["accuracy"] == 1
        assert scores["positive"][0] == str(labels[int(positive is None)])


def test_gaps_and_new_classes_are_reported(homes):
    model = ForeignModel(LogisticRegression(), "sold ~ size").fit(homes)
    rows = pl.DataFrame({"size": [1.0, 3, 3, 3], "sold": ["no", "yes", None, "maybe"]})
    with pytest.warns(yg.YanagiWarning) as caught:
        assert estimates(yg.evaluate(model, rows))["accuracy"] == pytest.approx(2 / 3)
    assert ["1 row" in str(each.message) for each in caught if each.category is yg.YanagiWarning] == [True, True]
    assert estimates(yg.evaluate(model, rows[:1]))["roc_auc"] is None
    with pytest.raises(yg.YanagiError, match="model's classes"):
        yg.evaluate(model, rows, [0, 1, 1, 0])


def test_a_classifier_without_probabilities_is_scored_on_its_classes(homes):
    model = LinearSVC().fit(homes[["size"]], homes["sold"])
    assert estimates(yg.evaluate(model, homes, "sold")) == {"accuracy": model.score(homes[["size"]], homes["sold"])}
    with pytest.raises(yg.YanagiError, match="predict_proba"):
        yg.evaluate(model, homes, "sold", metrics="log_loss")


def test_functions_stand_as_models(homes):
    def chance(rows):
        return 1 / (1 + np.exp(2 - rows["size"].to_numpy()))

    expected = oracle.roc_auc_score(homes["sold"], homes["size"])
    for function in (chance, lambda rows: np.column_stack([1 - chance(rows), chance(rows)])):
        assert yg.evaluate(function, homes, "sold", metrics="auc")["estimate"][0] == pytest.approx(expected)
    assert yg.evaluate(lambda rows: rows["size"] + 1, homes.to_pandas(), homes["size"])["estimate"][0] == pytest.approx(
        1
    )


def test_an_estimator_gets_encoded_columns_back_as_it_knew_them(homes):
    days = pd.date_range("2020", periods=200, tz="Asia/Tokyo", unit="us")
    frame = homes.to_pandas().assign(count=np.arange(200), when=days)
    frame["town"] = pd.Categorical(frame["town"], ["z", "unused", "x", "y"])
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), ["town"]), remainder="passthrough")
    for data, estimator in [
        (frame, LGBMRegressor(n_estimators=5, verbose=-1)),
        (homes, make_pipeline(encoder, LinearRegression())),
    ]:
        estimator.fit(data[["town", "size"]], data["price"])
        model = as_model(estimator, data)
        assert model.predict_encoded(model.encode(data)) == pytest.approx(estimator.predict(data[["town", "size"]]))
    seen = []
    model = as_model(lambda rows: seen.append(rows) or rows["size"], frame)
    model.predict_encoded(model.encode(frame))
    pd.testing.assert_frame_equal(seen[-1], frame)


def test_mistakes_are_named(homes, tmp_path):
    with pytest.raises(yg.YanagiError, match="not fitted"):
        yg.evaluate(LinearRegression(), homes, "price")
    with pytest.raises(yg.YanagiError, match="Pass y"):
        yg.evaluate(LinearRegression().fit(homes[["size"]], homes["price"]), homes)
    with pytest.raises(yg.YanagiError, match="Expected a fitted model"):
        yg.evaluate(homes, homes)
    with pytest.raises(yg.YanagiError, match="Cannot save LinearRegression"):
        ForeignModel(LinearRegression(), "price ~ size").fit(homes).save(tmp_path / "model.yanagi")
    assert not list(tmp_path.iterdir())
