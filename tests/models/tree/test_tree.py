import itertools
from functools import partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import yanagi as yg
from benchmarks.tables import synthetic
from tests.contract import ModelContract, raw
from tests.trees.cart.naive import IMPURITIES, naive_tree, nested

TASKS = [("squared_error", 0), ("absolute_error", 0), ("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 4)]


class TestTreeRegressor(ModelContract):
    make = partial(yg.TreeRegressor)


class TestTreeClassifier(ModelContract):
    make = partial(yg.TreeClassifier)


def tree_for(n_classes, **settings):
    return (yg.TreeClassifier if n_classes else yg.TreeRegressor)(**settings)


def peer_for(n_classes, **settings):
    return (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(random_state=0, **settings)


def table(n_rows, n_classes, seed=0, n_columns=4):
    random = np.random.default_rng(seed)
    X = random.standard_normal((n_rows, n_columns), np.float32)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + random.normal(size=n_rows)
    return X, np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes)) if n_classes else y, random


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(
    ("criterion", "depth", "accuracy", "n_leaves", "first_importance"),
    [
        ("entropy", 1, 0.78, 2, 0),
        ("entropy", 3, 0.88, 4, 0.28491031),
        ("entropy", 9, 1, 7, 0.49836396),
        ("gini", 1, 0.82, 2, 0),
        ("gini", 3, 0.92, 6, 0.39375244),
        ("gini", 9, 1, 9, 0.47248044),
    ],
)
def test_reference_moons(criterion, depth, accuracy, n_leaves, first_importance):
    X, y = make_moons(n_samples=100, noise=0.25, random_state=0)
    tree = yg.TreeClassifier(criterion=criterion, max_depth=depth).fit(X, y)
    assert (tree.score(X, y), tree.get_n_leaves()) == (accuracy, n_leaves)
    assert_allclose(tree.feature_importances_, [first_importance, 1 - first_importance], atol=1e-8)
    root, is_entropy = tree.tidy().row(0, named=True), criterion == "entropy"
    assert root["feature"] == "x1"
    assert root["threshold"] == pytest.approx(0.58105985 if is_entropy else 0.17268989)
    assert not is_entropy or root["gain"] == pytest.approx(0.360657, abs=1e-6)
    assert tree.get_depth() == min(depth, 6 if is_entropy else 5)


@pytest.mark.parametrize(
    ("criterion", "root", "scores"),
    [
        ("squared_error", 2.93965144, [0.76445455, 0.94493925, 0.99622183]),
        ("absolute_error", 3.21778426, [0.75433653, 0.93489456, 0.98683209]),
    ],
)
def test_reference_sine(criterion, root, scores):
    random = np.random.RandomState(1)
    X = np.sort(5 * random.rand(100, 1), axis=0)
    y = np.sin(X[:, 0])
    y[::5] += 0.5 - random.rand(20)
    trees = [yg.TreeRegressor(criterion=criterion, max_depth=depth).fit(X, y) for depth in (1, 3, 9)]
    assert_allclose([tree.score(X, y) for tree in trees], scores, atol=1e-8)
    assert trees[0].tidy()["threshold"][0] == pytest.approx(root)
    assert_array_equal(trees[2].predict(column(-9, 50)), trees[2].predict(X[[0, -1]]))


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize("decimals", [1, 7])
def test_rows_are_partitioned_as_by_scikit_learn(criterion, n_classes, decimals):
    if criterion == "absolute_error":
        pytest.importorskip("sklearn", "1.8")  # an older one grows another tree under weights
    X, y, random = table(3000, n_classes)
    X = X.round(decimals)
    # Counts of classes and absolute errors tie often, and scikit-learn breaks ties at random. Weights part them.
    settings, weights = {"min_samples_leaf": 20}, None
    if criterion != "squared_error":
        settings, weights = {"min_weight_fraction_leaf": 0.04}, random.uniform(1, 2, len(y))
    ours, theirs = (
        make(n_classes, criterion=criterion, **settings).fit(X, y, weights) for make in (tree_for, peer_for)
    )
    assert ours.get_n_leaves() == theirs.get_n_leaves() == len(set(zip(ours.apply(X), theirs.apply(X), strict=True)))
    assert_allclose(raw(ours, X), raw(theirs, X), atol=1e-12)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert_allclose(np.sort(ours.tidy()["impurity"]), np.sort(theirs.tree_.impurity), atol=1e-9)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize("seed", range(4))
def test_deep_trees_with_ties_gaps_and_weights_equal_the_naive_twin(criterion, n_classes, seed):
    X, y, random = table(90, n_classes, seed, n_columns=3)
    X, y = X.astype(float).round([0, 1, 1, 3][seed]), y.round()
    X[random.random(X.shape) < 0.15 * (seed % 2)] = np.nan
    weights, least = random.integers(1, 1 + seed + 1, len(y)).astype(float), [1, 1, 4, 3][seed]
    tree = tree_for(n_classes, criterion=criterion, min_samples_leaf=least).fit(X, y, weights)
    assert nested(tree) == naive_tree(X, y, weights, criterion, least)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
def test_weight_two_is_the_row_twice_for_the_size_limits_too(criterion, n_classes):
    X, y, random = table(300, n_classes)
    X = pl.DataFrame(X).with_columns(shop=random.choice(list("abcdef"), 300))
    times = random.integers(0, 4, 300)
    repeated = np.repeat(np.arange(300), times)
    for settings in ({}, {"min_samples_leaf": 5, "min_samples_split": 14, "max_features": 2}):
        tree = partial(tree_for, n_classes, criterion=criterion, **settings)
        assert_allclose(raw(tree().fit(X, y, times), X), raw(tree().fit(X[repeated], y[repeated]), X), atol=1e-12)


def test_a_users_criterion_gives_the_tree_of_its_built_in_twin():
    X, y, random = table(70, 0)
    X[::9, 1] = np.nan
    X = pl.DataFrame(X).with_columns(shop=random.choice(list("abcd"), 70))
    whole, fractional, classes = random.integers(1, 3, 70), random.uniform(1, 2, 70), np.digitize(y, [-1, 1])
    for n_classes, name, function, weights in [
        (0, "squared_error", lambda y: np.var(y), None),
        (0, "squared_error", np.var, whole),
        (0, "squared_error", lambda y, weights: IMPURITIES["squared_error"](y, weights), fractional),
        (3, "gini", lambda y: 1 - ((np.bincount(y) / len(y)) ** 2).sum(), None),
    ]:
        outcome = classes if n_classes else y
        own, twin = (tree_for(n_classes, criterion=c).fit(X, outcome, weights).tidy() for c in (function, name))
        assert own["condition"].equals(twin["condition"])
        assert_allclose(own["impurity"], twin["impurity"], atol=1e-12)


def test_a_users_criterion_fails_clearly_and_is_not_needed_to_predict(tmp_path):
    X, y, _ = table(30, 0)
    with pytest.raises(ZeroDivisionError):
        yg.TreeRegressor(criterion=lambda y: 1 / (len(y) - 7)).fit(X, y)
    with pytest.raises(yg.YanagiError, match="one finite number"):
        yg.TreeRegressor(criterion=lambda y: np.nan).fit(X, y)
    with pytest.raises(yg.YanagiError, match="`weights`"):
        yg.TreeRegressor(criterion=np.var).fit(X, y, np.full(30, 1.5))
    yg.TreeRegressor(criterion=lambda y: np.ptp(y)).fit(X, y).save(tmp_path / "tree.yanagi")
    assert_array_equal(yg.load(tmp_path / "tree.yanagi").predict(X), y)


@pytest.mark.parametrize(("criterion", "n_classes"), [("squared_error", 0), ("gini", 2), ("entropy", 2)])
def test_a_category_split_is_the_best_of_all_subsets(criterion, n_classes):
    _, y, random = table(200, n_classes)
    codes, weights = random.integers(7, size=200), random.uniform(1, 3, 200)
    data = pl.DataFrame({"shop": [[*"abcdef", None][code] for code in codes]})
    tree = tree_for(n_classes, criterion=criterion, max_depth=1).fit(data, y, weights)

    def cost(left):
        return sum(weights[side].sum() * IMPURITIES[criterion](y[side], weights[side]) for side in (left, ~left))

    subsets = (subset for size in range(1, 4) for subset in itertools.combinations(range(7), size))
    assert cost(tree.apply(data) == 1) == pytest.approx(min(cost(np.isin(codes, subset)) for subset in subsets))


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
def test_thousands_of_levels_are_fitted_exactly(criterion, n_classes):
    random = np.random.default_rng(0)
    codes = random.integers(3000, size=6000)
    data, y = pl.DataFrame({"shop": codes.astype(str)}), random.integers(n_classes or 500, size=3000)[codes]
    assert_array_equal(tree_for(n_classes, criterion=criterion).fit(data, y).predict(data), y)


@pytest.mark.parametrize(
    "x",
    [
        [1e-9, 2e-9, 3e-9, 4e-9],
        1700000000 + np.arange(4),
        [1, 1, np.nextafter(1, 2), np.nextafter(1, 2)],
        [1e308, 1e308, 1.7e308, 1.7e308],
        [-np.inf, -np.inf, np.inf, np.inf],
    ],
)
def test_close_and_huge_values_are_told_apart(x):
    tree = yg.TreeRegressor().fit(column(*x), [0, 0, 1, 1])
    assert x[1] <= tree.tidy()["threshold"][0] < x[2]
    assert tree.predict(column(*x)).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_the_outcomes_units_and_range_do_not_matter(criterion):
    X, y, tree = column(*range(6)), np.array([1.0, 1, 1, 2, 2, 2]), yg.TreeRegressor(criterion=criterion)
    for moved in (y * 1e-12, y * 1e12, y + 1e12):
        assert nested(tree.fit(X, moved)) == (0, 2.5, 3, 3)
    X, y, random = table(500, 0)
    y[0] = 1e6
    assert_array_equal(tree.fit(X, y, 10 ** random.uniform(-6, 6, 500)).predict(X), y)
    with pytest.raises(yg.YanagiError, match="larger units"):
        tree.fit(X, y * 1e200)


def test_infinities_are_values_apart_from_gaps(tmp_path):
    X, y = column(-np.inf, 2, 5, np.inf, np.nan, np.nan), [1, 2, 3, 4, 5, 5]
    yg.TreeRegressor().fit(X, y).save(tmp_path / "tree.yanagi")
    assert yg.load(tmp_path / "tree.yanagi").predict(X).tolist() == y


@pytest.mark.parametrize("y", [[7, 7, 7, 1], [1, 7, 7, 7]])
def test_a_new_gap_or_level_goes_to_the_heavier_child(y):
    assert yg.TreeRegressor().fit(column(1, 2, 3, 4), y).predict(column(np.nan)) == [7]
    tree = yg.TreeRegressor().fit(pl.DataFrame({"shop": list("abcd")}), y)
    with pytest.warns(yg.YanagiWarning, match="never seen"):
        assert tree.predict(pl.DataFrame({"shop": ["new", None]})).tolist() == [7, 7]


@pytest.mark.parametrize("model", [yg.TreeRegressor, yg.ForestRegressor])
def test_nothing_to_learn_gives_a_constant(model):
    for X, y in [(column(1, 2, 3), [4, 4, 4]), (column(1, 1, 1), [4, 4, 4]), (column(1), [4])]:
        fitted = model().fit(X, y)
        assert fitted.predict(column(9)) == pytest.approx(4) and fitted.feature_importances_.tolist() == [0]
    data = pl.DataFrame({"x": [None, None], "y": [4, 4]}, {"x": pl.Float64, "y": pl.Int64})
    for formula in ("y ~ 1", "y ~ x"):
        assert_allclose(model(formula=formula).fit(data).predict(data), 4)


@pytest.mark.parametrize(
    "settings",
    [{"max_leaf_nodes": 17}, {"min_impurity_decrease": 0.01}, {"min_samples_split": 0.1}, {"min_samples_leaf": 0.031}],
)
def test_other_limits_match_scikit_learn(settings):
    X, y, _ = table(500, 0)
    assert_allclose(tree_for(0, **settings).fit(X, y).predict(X), peer_for(0, **settings).fit(X, y).predict(X))


def test_pruning_and_its_path_match_scikit_learn():
    X, y, _ = table(400, 0)
    path, expected = (make(0, min_samples_leaf=4).cost_complexity_pruning_path(X, y) for make in (tree_for, peer_for))
    assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    assert_allclose(path.impurities, expected.impurities)
    for alpha, n_leaves in list(zip(path.ccp_alphas, path.n_leaves, strict=True))[::-7]:
        pruned = tree_for(0, min_samples_leaf=4, ccp_alpha=alpha).fit(X, y)
        assert pruned.get_n_leaves() == n_leaves
        peer = peer_for(0, min_samples_leaf=4, ccp_alpha=alpha * (1 + 1e-9)).fit(X, y)
        assert_allclose(pruned.predict(X), peer.predict(X))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.3, 2: 4.7}])
def test_class_weights_match_scikit_learn(class_weight):
    X, y, _ = table(600, 0)
    settings, y = {"class_weight": class_weight, "max_depth": 3, "min_samples_leaf": 30}, np.digitize(y, [0.5, 1.5])
    assert_allclose(raw(tree_for(3, **settings).fit(X, y), X), raw(peer_for(3, **settings).fit(X, y), X))


@pytest.mark.parametrize(
    "setting",
    [
        {"criterion": "squared_error"},
        {"max_depth": 0},
        {"min_samples_split": 1},
        {"min_samples_leaf": 2.5},
        {"max_features": "half"},
        {"max_features": 0},
        {"ccp_alpha": -1},
        {"class_weight": {"maybe": 2}},
        {"class_weight": {"no": -1}},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(yg.YanagiError, match=next(iter(setting))):
        yg.TreeClassifier(**setting).fit(column(1, 2), ["no", "yes"])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_smoothing_adds_rows_in_the_tables_shares_to_each_leaf(n_classes):
    X, y, *_ = synthetic(200, 4, n_classes, 0)
    plain, smooth = (yg.TreeClassifier(max_depth=5, smoothing=rows).fit(X, y) for rows in (0, 2))
    assert_array_equal(smooth.apply(X), leaves := plain.apply(X))
    counts = (leaves[:, None] == leaves) @ np.eye(n_classes)[y] + 2 * np.bincount(y) / len(y)
    assert_allclose(smooth.predict_proba(X), counts / counts.sum(axis=1, keepdims=True))
