import datetime
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

import yanagi as yg

HOSTILE = '</script><b>"&\\'


@pytest.fixture(scope="module")
def houses():
    random = np.random.default_rng(0)
    data = pl.DataFrame(
        {
            "mass [kg]": random.normal(size=300),
            "code": 20240300 + random.integers(5, size=300),
            "shop": random.choice(["a", "b", "東京", HOSTILE], 300),
        }
    )
    return data.with_columns(y=pl.col("mass [kg]") + pl.col("code") % 2 * 2 + 3 * (pl.col("shop") == HOSTILE))


@pytest.fixture(scope="module")
def tree(houses):
    return yg.TreeRegressor(formula="y ~ .", max_depth=5).fit(houses)


def holds(condition, row):
    name, sign, operand = re.match(r"(.+?) (<=|>|in|not in|is not|is) (.+)", condition).groups()
    if "is" in sign:
        return (row[name] == operand) == (sign == "is")
    if "in" in sign:
        return (row[name] in operand[1:-1].split(", ")) == (sign == "in")
    return (row[name] <= float(operand)) == (sign == "<=")


def texts(plot):
    return {element.text for element in ElementTree.fromstring(plot.to_svg()).iter() if element.text}


def test_following_the_rules_by_hand_gives_the_prediction(tree, houses):
    lines = [(line.count("|   "), *line.lstrip("| ").partition(": y = ")[::2]) for line in tree.rules().splitlines()]
    on_thresholds = tree.tidy().filter(feature="mass [kg]").select(pl.col("threshold").alias("mass [kg]"))
    rows = pl.concat([houses, houses[: len(on_thresholds)].with_columns(on_thresholds)])
    for row, prediction in zip(rows.iter_rows(named=True), tree.predict(rows), strict=True):
        depth = 0
        for indent, condition, value in lines:
            if indent == depth and holds(condition, row):
                depth += 1
                if value:
                    break
        assert float(value.split(",")[0]) == pytest.approx(prediction, rel=1e-5)


@pytest.mark.parametrize(
    ("values", "left", "right"),
    [
        (pl.Series([20240301, 20240302]), "x <= 20240301.5", "x > 20240301.5"),
        (pl.Series([False, True]), "x is False", "x is True"),
        (pl.Series([1.0, None]), "x is not missing", "x is missing"),
        (pl.Series(["no", "yes"]), "x is no", "x is yes"),
        (pl.Series(["a,b", None]), "x is 'a,b'", "x is not 'a,b' or missing"),
        (pl.Series(["low", "high"], dtype=pl.Enum(["low", "high"])), "x <= low", "x > low"),
        (pl.Series([datetime.date(2024, 3, 1), datetime.date(2024, 3, 2)]), "x <= 2024-03-01", "x > 2024-03-01"),
        (pl.Series(["\x1b[2J", None]), "x is \\x1b[2J", "x is not \\x1b[2J or missing"),
    ],
)
def test_conditions_are_in_the_users_terms(values, left, right):
    tree = yg.TreeClassifier().fit(pl.DataFrame({"x": values}), ["no", "yes"])
    assert tree.rules() == f"{left}: y = no (100%), 1 row\n{right}: y = yes (100%), 1 row"


def test_tidy_and_paths_agree_with_the_rows(tree, houses):
    nodes, paths = tree.tidy(), tree.decision_path(houses).toarray().astype(bool)
    assert_array_equal(nodes["rows"], paths.sum(axis=0))
    assert_allclose(nodes["value"], [houses["y"].filter(reached).mean() for reached in paths.T])
    assert_allclose(nodes["impurity"], [houses["y"].filter(reached).var(ddof=0) for reached in paths.T], atol=1e-12)
    trace = tree.trace(houses.to_pandas(), row=7)
    assert trace["node"][-1] == tree.apply(houses)[7] and trace["depth"].to_list() == list(range(len(trace)))
    assert all(holds(condition, houses.row(7, named=True)) for condition in trace["condition"][1:])


def test_dot_quotes_every_label(tree):
    dot = tree.to_dot(max_depth=3)
    quoted = r'label="(?:[^"\\]|\\.)*"'
    assert len(re.findall(rf"^  \d+ \[{quoted}(?:, style=\S+)?\];$", dot, re.MULTILINE)) == 15
    assert len(re.findall(rf"^  \d+ -> \d+ \[{quoted}\];$", dot, re.MULTILINE)) == 14
    assert r"</script><b>\"&amp;\\" in dot


def test_the_drawing_shows_split_impurity_rows_and_value_in_boxes_that_do_not_overlap(tree):
    root, plot = tree.tidy().row(0, named=True), tree.plot(max_depth=4)
    shown = texts(plot)
    assert {f"squared error {root['impurity']:.3g}", "300 rows", f"value {root['value']:.4g}"} <= shown
    assert any(HOSTILE in text for text in shown) and "code <= 20240300.5" in shown
    boxes = pl.DataFrame(max(plot.to_dict()["datasets"].values(), key=len)).sort("depth", "left")
    assert boxes.select((pl.col("left") - pl.col("right").shift()).over("depth").min()).item() > 0
    assert "300 rows" in texts(tree.plot(max_depth=0))
    with pytest.raises(yg.YanagiError, match="max_depth"):
        yg.TreeRegressor().fit(np.arange(300.0)[:, None], np.arange(300.0)).plot(max_depth=None)


def test_a_drawn_split_of_long_names_keeps_the_words_between_them():
    titles = [f"{letter} senior information technology specialist" for letter in "ABCDEFGH"]
    data = pl.DataFrame({"position_title_of_the_employee": titles * 30, "y": [0.0, 1.0] * 120})
    tree = yg.TreeRegressor(max_depth=1).fit(data, "y")
    (split,) = (text for text in texts(tree.plot()) if text.startswith("position"))
    assert " in {" in split and split.endswith(" and 3 more}") and len(split) < 80
    assert (" not in " in split) == (" not in " in tree.rules().splitlines()[0])


def layer_data(plot, layer):
    spec = plot.to_dict()
    return pl.DataFrame(spec["datasets"][spec["layer"][layer]["data"]["name"]])


def test_regions_hold_any_models_predictions():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.array(["a", "b", HOSTILE])[np.digitize(X.sum(axis=1), [-1, 1])]
    for model in (yg.TreeClassifier().fit(X, y), LogisticRegression().fit(X, y)):
        plot = yg.plot_decision_regions(model, X, y, grid_resolution=40)
        runs = layer_data(plot, 0)
        centres = np.column_stack([runs["x"] + np.ptp(X[:, 0]) * 1.12 / 80, (runs["y"] + runs["y2"]) / 2])
        assert runs["name"].to_list() == model.predict(centres).tolist()
        assert HOSTILE in texts(plot)


def test_the_curve_holds_other_columns_at_typical_values(tree, houses):
    curve = layer_data(yg.plot_fitted_curve(tree, houses, feature="mass [kg]", limits=(-9, 9)), 1)
    typical = {"code": houses["code"].median(), "shop": houses["shop"].mode()[0]}
    assert_allclose(curve["y"], tree.predict(pl.DataFrame({"mass [kg]": curve["x"], **typical})))
    assert (curve["x"][0], curve["x"][-1]) == (-9, 9)
    with pytest.raises(yg.YanagiError, match="feature="):
        yg.plot_fitted_curve(tree, houses)


def test_a_level_is_drawn_as_a_named_band():
    data = pl.DataFrame({"shop": ["a", HOSTILE] * 4, "open": [True] * 4 + [False] * 4, "y": [1, 5, 1, 5, 2, 7, 2, 7]})
    model = yg.TreeRegressor(formula="y ~ .").fit(data)
    curve, regions = yg.plot_fitted_curve(model, data, feature="shop"), yg.plot_decision_regions(model, data)
    assert HOSTILE in texts(curve) and {HOSTILE, "True"} <= set(texts(regions))
    steps = next(rows for rows in curve.to_dict()["datasets"].values() if len(rows) == 4)
    assert [(step["x"], step["y"]) for step in steps] == [(-0.5, 7), (0.5, 7), (0.5, 2), (1.5, 2)]
