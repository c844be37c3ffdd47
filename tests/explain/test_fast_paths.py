"""Each of our models against itself hidden in a plain function, which can only take the general path."""

import functools

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.explain.probes.structure import probe_for
from yanagi.losses.links import IDENTITY
from yanagi.models.base import Regressor

pytestmark = pytest.mark.filterwarnings("error::yanagi.YanagiWarning")


def make_table(n_rows=700):
    rng = np.random.default_rng(0)
    a, b, shop, grade = rng.random(n_rows) + 0.5, rng.standard_normal(n_rows), *rng.integers(4, size=(2, n_rows))
    signal = 2 * a + a * b + np.array([0, 1, -1, 0.5])[shop] + 0.3 * grade + rng.standard_normal(n_rows)
    table = {
        "a": a,
        "b": b,
        "shop": np.array(list("pqrs"))[shop],
        "grade": pl.Series(np.array(list("DCBA"))[grade], dtype=pl.Enum(list("DCBA"))),
        "y": np.exp(signal / 4),
        "two": np.where(signal > 2.5, "yes", "no"),
        "three": np.digitize(signal, [2, 3.5]),
    }
    return pl.DataFrame(table)


TABLE = make_table()
X = TABLE.select("a", "b", "shop", "grade")
ALL = "a + b + shop + grade"
BOOSTING = {"n_estimators": 12, "max_leaf_nodes": 8}


class Mean(Regressor):
    """The least that an average of models has to offer."""

    formula = f"y ~ {ALL}"

    def _fit(self, training):
        members = yg.Ridge(formula="y ~ shop + log(a)"), yg.BoostingRegressor(formula=self.formula, **BOOSTING)
        self.members_ = [(weight, model.fit(TABLE)) for weight, model in zip([0.3, 0.7], members, strict=True)]

    def _predict(self, features):
        return sum(weight * model.predict(self.schema_.decode(features)) for weight, model in self.members_)

    def averaged(self):
        return self.members_


MODELS = {
    "tree": lambda: yg.TreeRegressor(formula=f"log(y) ~ {ALL}"),
    "forest of two classes": lambda: yg.ForestClassifier(formula=f"two ~ {ALL}", n_estimators=4, positive="no"),
    "forest of three classes": lambda: yg.ForestClassifier(formula=f"three ~ {ALL}", n_estimators=4),
    "boosting with factors": lambda: yg.BoostingRegressor(formula=f"y ~ {ALL} + I(b^2)", **BOOSTING),
    "boosting with a mixed factor": lambda: yg.BoostingRegressor(formula=f"y ~ {ALL} + I(a * b)", **BOOSTING),
    "boosting with a log link": lambda: yg.BoostingRegressor(formula=f"y ~ {ALL}", loss="gamma", **BOOSTING),
    "boosting of two classes": lambda: yg.BoostingClassifier(formula=f"two ~ {ALL}", positive="no", **BOOSTING),
    "boosting of three classes": lambda: yg.BoostingClassifier(formula=f"three ~ {ALL}", **BOOSTING),
    "linear with interactions": lambda: yg.LinearRegression(formula="log(y) ~ log(a) * b + b:shop + grade"),
    "ridge with splines": lambda: yg.Ridge(formula=f"y ~ {ALL}", splines=True),
    "logistic": lambda: yg.LogisticRegression(formula=f"two ~ {ALL}", positive="no"),
    "logistic of three classes": lambda: yg.LogisticRegression(formula="three ~ a * b + shop + grade"),
    "workflow": lambda: yg.Workflow(
        yg.Recipe(f"y ~ {ALL}").log("y", "a").ordinal_score("grade").dummy("shop"), yg.ForestRegressor(n_estimators=3)
    ),
    "average": Mean,
}


@functools.cache
def fitted(name):
    return MODELS[name]().fit(TABLE)


@pytest.fixture(params=MODELS)
def model(request):
    return fitted(request.param)


def hidden(model):
    """The function, and the setting that picks the model's positive class from its columns."""
    if model.outcome_.classes is None:
        return model.predict, {}
    return model.predict_proba, {"class_": model.outcome_.positive} if len(model.classes_) == 2 else {}


def natural_scale(model):
    return yg.shap_values(model, X[:2]).scale.split(" of ")[0] if probe_for(model).link != IDENTITY else None


def test_there_is_a_fast_path(model):
    assert probe_for(model).has_shortcuts


def test_permutation_importance(model):
    truth = model.truth(TABLE) if model.outcome_.classes is None else model.truth(TABLE).astype(int)
    for groups in (None, [["a", "b"]]):
        fast = yg.permutation_importance(model, TABLE, n_repeats=2, groups=groups)
        general = yg.permutation_importance(hidden(model)[0], X, truth, n_repeats=2, groups=groups)
        assert fast.table["feature"].equals(general.table["feature"]) or not fast.repeats[-2:].any()
        np.testing.assert_allclose(fast.repeats, general.repeats, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize(
    "options", [{"features": "a", "ice": True}, {"features": "shop", "by": "grade"}, {"features": ["b", "grade"]}]
)
def test_partial_dependence(model, options):
    function, choice = hidden(model)
    fast, general = (
        yg.partial_dependence(model, X[:200], **options),
        yg.partial_dependence(function, X[:200], **options, **choice),
    )
    np.testing.assert_allclose(fast.table["estimate"], general.table["estimate"], atol=1e-10)
    if "ice" in options:
        np.testing.assert_allclose(fast.curves, general.curves, atol=1e-10)


def test_h_statistic(model):
    function, choice = hidden(model)
    fast = yg.h_statistic(model, X[:70]).table.sort("feature_1", "feature_2")
    general = yg.h_statistic(function, X[:70], scale=natural_scale(model), **choice).table.sort(
        "feature_1", "feature_2"
    )
    np.testing.assert_allclose(fast["strength"], general["strength"], atol=1e-8)


def test_shap_against_a_background(model):
    function, choice = hidden(model)
    fast = yg.shap_values(model, X[:30], X[30:40])
    general = yg.shap_values(function, X[:30], X[30:40], scale=natural_scale(model), **choice)
    np.testing.assert_allclose(fast.values, general.values, atol=1e-9)
    np.testing.assert_allclose(fast.base_value, general.base_value, atol=1e-9)


def test_shap_adds_up_to_the_prediction_on_the_chosen_scale(model):
    classes = model.outcome_.classes
    found = yg.shap_values(model, X[:30], scale="probability" if classes else "response")
    expected = model.predict_proba(X[:30]) if classes else model.predict(X[:30])
    expected = expected[:, model.outcome_.positive] if classes and len(classes) == 2 else expected
    np.testing.assert_allclose(found.base_value + found.values.sum(axis=1), expected, atol=1e-10)
    assert found.features == X.columns


@pytest.mark.parametrize("n_classes", [2, 3])
def test_sampled_shap_of_a_wide_blend(n_classes):
    rng = np.random.default_rng(0)
    wide = rng.standard_normal((200, 45))
    classes = (wide[:, :n_classes] * wide[:, -1:] + wide[:, 9 : 9 + n_classes]).argmax(axis=1)
    members = {"trees": yg.BoostingClassifier(**BOOSTING), "line": yg.LogisticRegression(alpha=1.0)}
    blend = yg.Blend(members).fit(wide, classes)
    fast, general = (yg.shap_values(each, wide[:7], wide[7:12], n_repeats=2) for each in (blend, blend.predict_proba))
    np.testing.assert_allclose(fast.values, general.values, atol=1e-12)


def test_scales_are_named():
    names = ["tree", "workflow", "boosting with a log link", "logistic", "forest of three classes"]
    assert [yg.shap_values(fitted(name), X[:2]).scale for name in names] == [
        "log(y)",
        "log(y)",
        "log of y",
        "log-odds of two = no",
        "probability of each three",
    ]
    original = yg.partial_dependence(fitted("tree"), X[:1], "a", grid=X["a"][:1], scale="original")
    assert (original.scale, original.table["estimate"][0]) == ("y", pytest.approx(TABLE["y"][0]))


def test_shap_is_stable_at_any_depth():
    identity, y = np.eye(150), np.arange(1.0, 151)
    found = yg.shap_values(yg.TreeRegressor().fit(identity, y), identity)
    assert found.method == "exact, path-dependent"
    np.testing.assert_allclose(found.base_value + found.values.sum(axis=1), y, rtol=1e-11)


def test_a_model_can_supply_its_own_shap():
    class Doubling(Regressor):
        def _fit(self, training):
            pass

        def exact_shap(self, columns, background):
            return 2 * columns.to_matrix()[..., None], np.zeros(1)

    found = yg.shap_values(Doubling().fit(X["a", "b"], TABLE["y"]), X)
    np.testing.assert_array_equal(found.values, 2 * X["a", "b"].to_numpy())


def test_rows_that_a_linear_model_cannot_predict_are_counted():
    model, gappy = fitted("linear with interactions"), TABLE[:50].with_columns(TABLE["a"][:50].scatter([0, 3], None))
    with pytest.warns(yg.YanagiWarning, match="2 rows"):
        found = yg.shap_values(model, gappy)
    np.testing.assert_allclose(found.base_value + found.values.sum(axis=1), model.predict(gappy))
    with pytest.warns(yg.YanagiWarning, match="2 rows"):
        found = yg.partial_dependence(model, gappy, "b")
    assert found.table.equals(yg.partial_dependence(model, gappy.drop_nulls(), "b").table)


@pytest.mark.parametrize("kind", [yg.TreeRegressor, yg.BoostingRegressor, yg.Ridge])
def test_a_constant_outcome_has_zero_explanations(kind):
    y = np.full(50, 7.0)
    model = kind().fit(X[:50], y)
    np.testing.assert_allclose(yg.permutation_importance(model, X[:50], y).repeats, 0, atol=1e-12)
    np.testing.assert_allclose(yg.shap_values(model, X[:50]).values, 0, atol=1e-12)
    np.testing.assert_allclose(yg.h_statistic(model, X[:50]).table["h"], 0)
    np.testing.assert_allclose(yg.lime(model, X[:50]).table["effect"], 0, atol=1e-12)


def test_results_do_not_depend_on_the_threads():
    def explained(n_jobs):
        model = yg.BoostingRegressor(formula=f"y ~ {ALL}", n_jobs=n_jobs, **BOOSTING).fit(TABLE)
        curve, importance = yg.partial_dependence(model, X, "a").table, yg.permutation_importance(model, TABLE)
        return curve["estimate"].to_list(), importance.repeats.tolist(), yg.shap_values(model, X).values.tolist()

    assert explained(1) == explained(3)
