import pickle

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import yanagi as yg
from tests.contract import messages

CONSTANT = DummyRegressor(strategy="constant", constant=0.0)


@pytest.fixture
def noise():
    return pl.DataFrame({"x": np.arange(60.0), "y": np.random.default_rng(0).normal(3, 0.1, 60)})


def test_a_grid_equals_scikit_learns(homes):
    X, y, alphas = homes[["size", "w"]].to_numpy(), homes["price"].to_numpy(), [300.0, 0.1, 30.0]
    pipeline = make_pipeline(StandardScaler(), Ridge())
    search = yg.tune(pipeline, X, y, grid={"alpha": alphas}, folds=KFold(4), metrics=["r2", "mae"])
    oracle = GridSearchCV(pipeline, {"ridge__alpha": alphas}, cv=KFold(4)).fit(X, y)
    assert search.table.sort("candidate")["mean"].to_numpy() == pytest.approx(oracle.cv_results_["mean_test_score"])
    assert search.best_params == {"alpha": oracle.best_params_["ridge__alpha"]}
    assert search.summary().columns[:5] == ["alpha", "metric", "mean", "std_error", "n"]
    assert pickle.loads(pickle.dumps(search)).fit_best().predict(X) == pytest.approx(oracle.predict(X))


def test_recipe_and_model_settings_are_searched_and_a_fold_is_prepared_once(homes):
    learned = []
    recipe = yg.Recipe("price ~ size + town").step(lambda frame, _: frame, learn=learned.append).lump().dummy()
    grid = {"alpha": [0.1, 100, 1000], "threshold": [0.01, 0.9]}
    search = yg.tune(yg.Workflow(recipe, Ridge()), homes, grid=grid, folds=4, n_jobs=3)
    assert len(learned) == 2 * 4
    assert search.best_params == {"alpha": 0.1, "threshold": 0.01}
    by_hand = yg.cross_validate(yg.Workflow(recipe.with_settings(lump__threshold=0.9), Ridge(100)), homes, folds=4)
    assert search[4].per_fold.equals(by_hand.per_fold)
    assert search.fit_best().recipe.settings["lump__threshold"] == 0.01
    assert recipe.settings["lump__threshold"] == 0.05


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (yg.ForestRegressor(8, max_features=1), {"min_samples_split": [7, 2, 30], "max_depth": [None, 3]}),
        (yg.ForestClassifier(8, min_samples_leaf=2), {"min_samples_split": [5, 15], "max_features": [1, 2]}),
        (yg.TreeRegressor(max_features=1), {"min_samples_split": [2, 9, 0.2], "max_depth": [1, 5]}),
        (yg.TreeClassifier(class_weight="balanced"), {"min_samples_split": [3, 20], "ccp_alpha": [0, 0.01]}),
        (yg.BoostingRegressor(subsample=0.7), {"n_estimators": [9, 2, 30], "max_depth": [2, 3]}),
        (yg.BoostingClassifier(max_features=0.5), {"n_estimators": [1, 12]}),
    ],
)
def test_candidates_that_share_a_fit_predict_as_if_fitted_alone(homes, model, grid, weights):
    data = homes.with_columns(homes["size"].scatter(range(0, 200, 9), None))
    formula = "town ~ size + price + sold" if is_classifier(model) else "price ~ size + town + sold"
    options = {"folds": 2, "sample_weight": weights}
    search = yg.tune(yg.Workflow(yg.Recipe(formula), model), data, grid=grid, **options)
    assert len({result.fit_seconds for result in search.results.values()}) < len(search.candidates)
    for number, settings in search.candidates.items():
        alone = yg.cross_validate(clone(model).set_params(**settings), data, formula=formula, **options)
        assert np.array_equal(search[number].out_of_fold, alone.out_of_fold), settings


def test_a_random_search_covers_its_ranges(homes):
    space = {
        "alpha": (1e-3, 1e3, "log"),
        "max_iter": (1, 4),
        "fit_intercept": [True, False],
        "tol": stats.uniform(1, 1),
    }
    table = yg.tune(Ridge(), homes, formula="price ~ size", space=space, n_trials=12, folds=2).table
    assert np.bincount(np.floor(np.log10(table["alpha"].to_numpy()) + 3).astype(int)).tolist() == [2] * 6
    assert np.bincount(table["max_iter"]).tolist() == [0, 3, 3, 3, 3]
    assert table["fit_intercept"].sum() == 6
    assert table["tol"].is_between(1, 2).all()


@pytest.mark.parametrize("race", [False, True])
def test_optuna_homes_in_on_any_number_of_threads(noise, race):
    options = {"space": {"constant": (-77.0, 23.0)}, "method": "optuna", "n_trials": 30, "folds": 4, "race": race}
    one, three = (yg.tune(CONSTANT, noise, "y", n_jobs=n, **options) for n in (1, 3))
    assert one.candidates == three.candidates
    misses = [abs(each["constant"] - 3) for each in one.candidates.values()]
    assert len(misses) == 30
    assert np.median(misses[10:]) < 14  # at random it would be 27
    assert abs(one.best_params["constant"] - 3) < 1.5


def test_a_race_drops_the_hopeless_and_keeps_the_winner(noise):
    grid = {"constant": [0.0, 3.0, 9.0, 3.001]}
    full, raced = (yg.tune(CONSTANT, noise, "y", grid=grid, folds=10, race=race) for race in (False, True))
    assert raced.table.row(0)[:5] == full.table.row(0)[:5]
    assert raced.table.select("constant", "n", "dropped").rows()[2:] == [(0.0, 3, True), (9.0, 3, True)]


def test_the_simplest_within_one_standard_error(homes):
    search = yg.tune(Ridge(), homes, formula="log(price) ~ size", grid={"alpha": [0.01, 1, 5, 20, 1000]})
    best, error = search.table.select("mean", "std_error").row(0)
    near = search.table.filter(pl.col("mean") <= best + error)["alpha"]
    assert search.best_params["alpha"] < near.max() < 1000
    assert search.select_simplest() == search.select_simplest("-alpha") == {"alpha": near.max()}
    assert search.select_simplest("alpha") == {"alpha": near.min()}
    assert search.fit_best(simplest=True).estimator_.alpha == near.max()


def test_a_setting_named_like_a_column_of_the_summary(homes):
    search = yg.tune(KNeighborsRegressor(), homes, formula="price ~ size + w", grid={"metric": ["l1", "l2"]})
    assert set(search.table["metric_2"]) == {"l1", "l2"}
    with pytest.raises(yg.YanagiError, match="which way is simpler"):
        search.select_simplest()


def test_failed_candidates_are_reported(homes):
    flow = yg.Workflow(yg.Recipe("price ~ size + town").lump(), yg.BoostingRegressor(n_estimators=3))
    grid = [{"learning_rate": [0.1, -1]}, {"threshold": -1}]
    search, said = messages(lambda: yg.tune(flow, homes, grid=grid, race=True))
    assert search.best_params == {"learning_rate": 0.1}
    assert [cause.split()[0] for cause in search.failures.values()] == ["learning_rate", "threshold"]
    assert len(said) == 1


@pytest.mark.parametrize(
    ("kind", "settings", "outcome"),
    [
        ("TreeRegressor", {}, "price"),
        ("ForestClassifier", {"n_estimators": 5}, "sold"),
        ("BoostingRegressor", {"n_estimators": 5}, "price"),
        ("Ridge", {}, "price"),
        ("LogisticRegression", {}, "sold"),
        ("GaussianProcess", {}, "price"),
    ],
)
def test_each_model_has_a_space_that_starts_from_its_own_settings(homes, kind, settings, outcome):
    flow = yg.Workflow(yg.Recipe(f"{outcome} ~ size + town"), getattr(yg, kind)(**settings))
    search = yg.tune(flow, homes[:80], n_trials=4, folds=2)
    assert len(search.results) == 4
    assert search[1].per_fold.equals(yg.cross_validate(flow, homes[:80], folds=2).per_fold)
    assert len(search.fit_best().predict(homes)) == 200


def test_the_plots_draw_every_point(homes):
    options = {"formula": "price ~ size", "folds": 3}
    search = yg.tune(Ridge(), homes, grid={"alpha": [0.1, 1, 10], "solver": ["svd", "lsqr"]}, **options)
    comparison = yg.compare({"a.b [c]": Ridge(), "</svg>": Ridge(100)}, homes, **options)
    for plot, n_points, text in [
        (search.plot(), 12, "lsqr"),
        (search[1].plot(), 9, "r_squared"),
        (comparison.plot(), 3, "a.b [c]"),
        (comparison.plot_differences(), 1, "&lt;/svg&gt;"),
    ]:
        svg = plot.to_svg()
        marks = [part.partition("</g>")[0] for part in svg.split('class="mark-symbol role-mark')[1:]]
        assert sum(mark.count("<path") for mark in marks) == n_points
        assert text in svg


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"alpa": [1]}}, "no setting 'alpa'. Did you mean 'alpha'"),
        ({"grid": {"alpha": []}}, "no values"),
        ({"grid": [1, 2]}, "grid must be"),
        ({"grid": {"alpha": range(1000), "tol": range(1000)}}, "Too many candidates"),
        ({"grid": {"alpha": [1]}, "method": "optuna"}, "either grid"),
        ({"space": {"alpha": (0, 1, "log")}}, "range of 'alpha'"),
        ({"space": {"alpha": (1, 2, 3)}}, "give a list"),
        ({}, "no usual space"),
    ],
)
def test_mistakes_are_named(homes, options, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.tune(Ridge(), homes, formula="price ~ size", **options)


def test_the_formula_and_positive_class_of_a_search_reach_its_models(homes):
    asked = {"formula": "sold ~ size", "positive": "no", "folds": 2}
    for model in (yg.TreeClassifier(), yg.Workflow(yg.Recipe(), yg.TreeClassifier())):
        search = yg.tune(model, homes, grid={"max_depth": [1, 2]}, **asked)
        kept = yg.cross_validate(model, homes, keep_models=True, **asked).models[0]
        for fitted in (search.fit_best(), search.best_model.fit(homes), kept):
            assert (fitted.outcome_.positive_class, fitted.schema_.names) == ("no", ["size"])


def test_a_blends_weights_are_searched_from_one_fit(homes):
    blend = yg.Blend({"line": yg.Ridge(), "tree": yg.TreeRegressor(max_depth=2)}, formula="price ~ size")
    search = yg.tune(blend, homes, folds=2)
    assert len(search.results) == 10 and len({result.fit_seconds for result in search.results.values()}) == 1
    alone = yg.cross_validate(blend.set_params(**search.candidates[3]), homes, folds=2)
    np.testing.assert_allclose(search[3].out_of_fold, alone.out_of_fold)
    assert search.fit_best({"weights": {"line": 3, "tree": 1}}).weights_ == {"line": 0.75, "tree": 0.25}


@pytest.mark.parametrize("method", [None, "optuna"])
def test_a_model_with_nothing_to_tune_is_scored_as_it_is(homes, method):
    with pytest.warns(yg.YanagiWarning, match="no settings to tune"):
        search = yg.tune(yg.LinearRegression(formula="price ~ size"), homes, method=method)
    assert search.best_params == search.select_simplest() == {} and len(search.table) == 1
    assert search.fit_best().coef_.shape == (1,) and search.plot() is not None and "1 candidate" in repr(search)


def test_a_peers_name_in_a_grid_gets_ours():
    with pytest.raises(yg.YanagiError, match="use max_leaf_nodes"):
        yg.tune(yg.BoostingRegressor("y ~ x"), {"x": range(30), "y": range(30)}, grid={"num_leaves": [3, 4]})
