"""Converted models against the libraries that fitted them."""

import pickle
import warnings

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree

import yanagi as yg
from tests.interop.tables import LEVELS, cat, lgb, numbers, outcome, table, xgb

pytestmark = pytest.mark.filterwarnings("ignore")


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def assert_same(converted, original, X, tolerance):
    assert_allclose(answers(converted, X), answers(original, X), rtol=tolerance, atol=tolerance)
    if hasattr(original, "predict_proba"):
        assert_array_equal(converted.predict(X), np.ravel(original.predict(X)))


def on_the_edges(model, X):
    """Rows whose cells lie on the thresholds, and just beside them in float64 and in float32."""
    nodes = model.ensemble_.nodes
    X = X.copy()
    random = np.random.default_rng(0)
    for j, name in enumerate(X.columns):
        cuts = nodes.threshold[(nodes.feature == j) & (nodes.level_set < 0) & (np.abs(nodes.threshold) < 1e30)]
        cuts = cuts[np.abs(cuts) > 1e-30]
        if len(cuts) and X[name].dtype.kind == "f":
            near = [
                np.nextafter(cuts.astype(kind), kind(side)) for kind in (np.float32, np.float64) for side in (-9, 9)
            ]
            X[name] = random.choice(np.concatenate([cuts, cuts.astype(np.float32), *near]), len(X))
    return X


MODELS = {
    "xgb": (lambda: xgb("Regressor"), "number", table),
    "xgb poisson": (lambda: xgb("Regressor", objective="count:poisson"), "positive", table),
    "xgb gamma": (lambda: xgb("Regressor", objective="reg:gamma"), "positive", numbers),
    "xgb two": (lambda: xgb("Classifier"), "two codes", table),
    "xgb many": (lambda: xgb("Classifier", max_cat_to_onehot=9), "many codes", table),
    "xgb forest": (lambda: xgb("RFClassifier"), "many codes", numbers),
    "xgb dart": (lambda: xgb("Regressor", booster="dart", rate_drop=0.3), "number", numbers),
    "xgb pruned": (lambda: xgb("Regressor", tree_method="exact", gamma=5), "number", numbers),
    "xgb missing": (lambda: xgb("Regressor", missing=0.0), "number", numbers),
    "xgb vector leaves": (lambda: xgb("Classifier", multi_strategy="multi_output_tree"), "many codes", numbers),
    "lgb": (lambda: lgb("Regressor"), "number", table),
    "lgb tweedie": (lambda: lgb("Regressor", objective="tweedie"), "positive", table),
    "lgb two": (lambda: lgb("Classifier", sigmoid=0.7), "two", table),
    "lgb many": (lambda: lgb("Classifier"), "many", table),
    "lgb zero": (lambda: lgb("Regressor", zero_as_missing=True), "number", table),
    "lgb no missing": (lambda: lgb("Regressor", use_missing=False), "number", numbers),
    "lgb forest": (lambda: lgb("Classifier", boosting_type="rf", subsample=0.6, subsample_freq=1), "two", table),
    "lgb one leaf": (lambda: lgb("Regressor", min_split_gain=1e9), "number", table),
    "cat": (lambda: cat("Regressor", cat_features=["shop"], one_hot_max_size=9), "number", table),
    "cat poisson": (lambda: cat("Regressor", loss_function="Poisson", nan_mode="Max"), "positive", numbers),
    "cat two": (lambda: cat("Classifier", grow_policy="Depthwise"), "two", numbers),
    "cat many": (lambda: cat("Classifier", class_names=["top", "low", "mid"]), "many", numbers),
    "tree": (lambda: tree.DecisionTreeClassifier(max_depth=5), "many", numbers),
    "forest": (lambda: ensemble.RandomForestClassifier(5), "two", numbers),
    "extra trees": (lambda: ensemble.ExtraTreesRegressor(5), "number", numbers),
    "histogram": (lambda: ensemble.HistGradientBoostingClassifier(max_iter=6), "many", table),
    "histogram gamma": (lambda: ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=6), "positive", table),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_as_the_original_and_is_saved(name, tmp_path):
    make, kind, rows = MODELS[name]
    original = make().fit(rows(0), outcome(kind))
    model = yg.from_model(original, rows(0) if name == "cat" else None)
    model.save(tmp_path / "model.yanagi")
    loaded = yg.load(tmp_path / "model.yanagi")
    for X in (rows(1), on_the_edges(model, rows(2))):
        if name == "cat many":  # our classes are sorted
            order = np.argsort(original.classes_)
            assert_allclose(model.predict_proba(X), original.predict_proba(X)[:, order], atol=1e-9)
        else:
            assert_same(model, original, X, 3e-6 if name.startswith("xgb") else 1e-9)
        assert_array_equal(answers(loaded, X), answers(model, X))


@pytest.mark.parametrize(("loss", "kind"), [("exponential", "two"), ("log_loss", "many")])
def test_gradient_boosting_takes_no_missing_values(loss, kind):
    X = numbers(0).fillna(0)
    original = ensemble.GradientBoostingClassifier(loss=loss, n_estimators=5).fit(X, outcome(kind))
    model = yg.from_model(original)
    assert_same(model, original, on_the_edges(model, X), 1e-9)
    with pytest.raises(yg.YanagiError, match="has missing values"):
        model.predict(numbers(0))


@pytest.mark.parametrize("name", ["lgb", "cat", "histogram"])
def test_levels_go_by_value_and_a_new_one_goes_as_in_the_original(name):
    make, kind, _ = MODELS[name]
    original = make().fit(table(0), outcome(kind))
    X = table(1)
    X["shop"] = pd.Categorical(X["shop"].astype(str).replace("b", "new"), ["new", *LEVELS[::-1]])
    with pytest.warns(yg.YanagiWarning, match="new"):
        assert_same(yg.from_model(original, table(0)), original, X, 1e-9)


@pytest.mark.parametrize("library", ["xgb", "lgb"])
def test_categories_that_came_as_codes(library):
    def coded(seed):
        X = table(seed)
        return X.assign(shop=X["shop"].cat.codes).to_numpy(float)

    if library == "xgb":
        original = xgb("Regressor", feature_types=["q", "c", "q", "q"]).fit(coded(0), outcome("number"))
    else:
        original = lgb("Regressor").fit(coded(0), outcome("number"), categorical_feature=[1])
    X = coded(1)
    X[:90, 1] = np.repeat([40, np.nan, len(LEVELS)], 30)
    assert_same(yg.from_model(original), original, X, 3e-6)


def test_early_stopping_ends_where_the_original_does():
    X, y = numbers(0), outcome("number")
    held_out = [(numbers(1), y)]
    stopped = xgb("Regressor", early_stopping_rounds=3).fit(X, y, eval_set=held_out, verbose=False)
    assert yg.from_model(stopped).ensemble_.n_trees == stopped.best_iteration + 1 < 8
    assert_same(yg.from_model(stopped), stopped, X, 3e-6)
    booster = stopped.get_booster()  # it predicts with all of its rounds
    assert_allclose(yg.from_model(booster).predict(X), booster.predict(xgboost.DMatrix(X)), atol=3e-6)
    stop = [lightgbm.early_stopping(3, verbose=False)]
    stopped = lgb("Regressor").fit(X, y, eval_set=held_out, callbacks=stop)
    assert_same(yg.from_model(stopped), stopped, X, 1e-9)
    stopped = cat("Regressor").fit(X, y, eval_set=held_out, early_stopping_rounds=2)
    assert_same(yg.from_model(stopped), stopped, X, 1e-9)


@pytest.mark.parametrize(
    ("name", "file"),
    [("xgb two", "m.json"), ("xgb many", "m.ubj"), ("lgb", "m.txt"), ("cat", "m.cbm"), ("cat", "m.json")],
)
def test_files(name, file, tmp_path):
    make, kind, rows = MODELS[name]
    original = make().fit(rows(0), outcome(kind))
    path = tmp_path / file
    options = {"format": path.suffix[1:]} if name == "cat" else {}
    getattr(original, "booster_", original).save_model(str(path), **options)
    assert_same(yg.from_model(path, rows(0)), original, rows(1), 3e-6)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(yg.YanagiError, match="damaged"):
        yg.from_model(path, rows(0))


def test_a_pickle_is_never_opened(tmp_path):
    (tmp_path / "model.bin").write_bytes(pickle.dumps(tree.DecisionTreeRegressor()))
    with pytest.raises(yg.YanagiError, match="is a pickle"):
        yg.from_model(tmp_path / "model.bin")


def test_numbered_classes_get_their_labels():
    original = xgb("Classifier").fit(table(0), outcome("two codes"))
    rows = table(0).assign(paid=outcome("two"))
    with pytest.warns(yg.YanagiWarning, match="only numbered"):
        assert list(yg.from_model(original, rows, target="paid").classes_) == ["no", "yes"]
    with warnings.catch_warnings(action="error"):
        model = yg.from_model(original, classes=["stays", "leaves"])
    assert_array_equal(model.predict(rows) == "leaves", original.predict(table(0)) == 1)
    assert_array_equal(
        model.set_params(threshold=0.2).predict(rows) == "leaves", original.predict_proba(table(0))[:, 1] >= 0.2
    )


class Clipped(ensemble.RandomForestRegressor):
    def predict(self, X):
        return super().predict(X).clip(0)


@pytest.mark.parametrize(
    ("make", "rows", "reason"),
    [
        (lambda: xgboost.XGBRegressor(booster="gblinear", n_estimators=2), numbers, "gblinear"),
        (lambda: xgb("Regressor", objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), numbers, "quantiles"),
        (lambda: lgb("Regressor", linear_tree=True), numbers, "linear_tree"),
        (lambda: lgb("Regressor", reg_sqrt=True), numbers, "sqrt"),
        (lambda: cat("Regressor", cat_features=["shop"], one_hot_max_size=2), table, "target statistics"),
        (lambda: cat("Regressor", cat_features=["shop"], one_hot_max_size=9), table, "hashes"),
        (lambda: Clipped(2), numbers, "Clipped"),
        (lambda: ensemble.BaggingRegressor(n_estimators=2), numbers, "BaggingRegressor"),
    ],
)
def test_what_cannot_be_matched_is_refused(make, rows, reason):
    with pytest.raises(yg.YanagiError, match=reason):
        yg.from_model(make().fit(rows(0), outcome("number")))


@pytest.mark.parametrize("model", [xgboost.XGBRegressor(), lightgbm.LGBMRegressor(), catboost.CatBoostRegressor()])
def test_an_unfitted_model_is_refused(model):
    with pytest.raises(yg.YanagiError, match="not fitted"):
        yg.from_model(model)


def test_a_converted_model_is_not_fitted_again():
    rows = numbers(0).assign(y=outcome("number"))
    model = yg.from_model(lgb("Regressor").fit(numbers(0), rows["y"]))
    with pytest.raises(yg.YanagiError, match="cannot be fitted again"):
        model.fit(rows, "y")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_boosted_classifier_gives_its_margins(n_classes):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = np.digitize(X[:, 0], [0, 1][: n_classes - 1])
    theirs = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, y)
    ours = yg.from_model(theirs)
    assert_allclose(ours.decision_function(X), theirs.predict(X, output_margin=True), atol=1e-5)
    with pytest.raises(yg.YanagiError, match=r"In place of output_margin, use a classifier's decision_function"):
        ours.predict(X, output_margin=True)
    with pytest.raises(yg.YanagiError, match=r"iteration_range, use staged_predict.*pred_contrib, use yanagi.shap_v"):
        ours.predict_proba(X, iteration_range=(0, 1), pred_contrib=True)
    assert not hasattr(yg.from_model(tree.DecisionTreeClassifier().fit(X, y)), "decision_function")
