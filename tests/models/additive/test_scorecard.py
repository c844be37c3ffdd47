"""A person with the printed table, and nothing else, must arrive at the model's prediction."""

import json
import math
import re
from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from python_calamine import CalamineWorkbook

import yanagi as yg

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

SIZES = ["XS", "S", "M", "L", "XL"]
SHOPS = ["a, b", 'say "hi"', "missing", "=1+1", "髙原", *(f"shop {k}" for k in range(45))]


def make_table(seed, n_rows=3000):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    count = rng.integers(12, size=n_rows)
    shop = rng.integers(len(SHOPS), size=n_rows)
    size = rng.integers(5, size=n_rows)
    flag = rng.random(n_rows) < 0.4
    day = rng.integers(300, size=n_rows)
    table = pl.DataFrame(
        {
            "x": x,
            "count": count,
            "shop": np.array(SHOPS)[shop],
            "size": pl.Series(np.array(SIZES)[size]).cast(pl.Enum(SIZES)),
            "flag": flag,
            "day": np.datetime64("2024-01-01") + day,
        }
    )
    signal = np.sin(2 * x) + (count > 6) * x + np.cos(shop) * (1 + flag) + size * (day > 100) / 3 + flag * (size > 2)
    holes = {name: pl.Series(rng.random(n_rows) < 0.05) for name in ("x", "shop", "size", "flag")}
    table = table.with_columns(table[name].set(hole, None) for name, hole in holes.items())
    y = signal + 2 * holes["x"].to_numpy() + rng.normal(size=n_rows) / 2
    return table.with_columns(
        y=y,
        claims=rng.poisson(np.exp(signal / 3)),
        churn=np.where(y > 1, "yes", "no"),
        grade=np.array(["low", "mid", "top"])[np.digitize(y, [0, 2])],
        years=rng.uniform(0.5, 2, n_rows),
    )


def meets(value, condition, named):
    """Reads a condition as a person would. `named` has the levels that the term's lines name."""
    if condition == "any":
        return True
    if condition == "any other or missing":
        return value not in named
    if value is None:
        return condition == "missing" or condition.endswith(", or missing")
    condition = condition.removesuffix(", or missing")
    if condition in ("missing", "not missing"):
        return condition == "not missing"
    if isinstance(value, bool):
        return condition == str(value)
    if value in SIZES:
        value = SIZES.index(value)
        condition = re.sub(r'"(\w+)"', lambda level: str(SIZES.index(level[1])), condition)
    if isinstance(value, str):
        return (value in json.loads(f"[{condition.removeprefix('any but ')}]")) != condition.startswith("any but ")
    read = date.fromisoformat if isinstance(value, date) else float
    bounds = [part.split(" ") for part in condition.split(" and ")]
    return all(value > read(bound) if sign == ">" else value <= read(bound) for sign, bound in bounds)


def add_up(card, rows, points="points"):
    terms = [term.rows(named=True) for term in card[1:].partition_by("term")]
    totals = [card[points][0]] * len(rows)
    for lines in terms:
        named = {
            level for level in SHOPS for line in lines if json.dumps(level, ensure_ascii=False) in line["condition"]
        }
        for k, row in enumerate(rows):
            (line,) = [
                line
                for line in lines
                if meets(row[line["column"]], line["condition"], named)
                and (line["column_2"] is None or meets(row[line["column_2"]], line["condition_2"], named))
            ]
            totals[k] += line[points]
    return np.array(totals)


def hard_rows(card):
    """New rows, with missing values, unseen levels, infinities, and values on and just past the card's own edges."""
    table = make_table(1, 40)
    rows = table.rows(named=True)
    edges = {name: set() for name in ("x", "count", "day")}
    for column, condition in [
        *card.select("column", "condition").rows(),
        *card.select("column_2", "condition_2").rows(),
    ]:
        edges.get(column, set()).update(re.findall(r"[>≤] ([^ ,]+)", condition or ""))
    changes = [{name: None} for name in ("x", "count", "shop", "size", "flag", "day")]
    changes += [{"shop": "new"}, {"shop": "shop 10b"}, {"x": math.inf}, {"x": -math.inf}]
    for edge in sorted(edges["x"])[::3]:
        changes += [{"x": float(edge)}, {"x": math.nextafter(float(edge), math.inf)}]
    changes += [{"count": int(edge)} for edge in edges["count"]]
    changes += [{"day": date.fromisoformat(edge)} for edge in edges["day"]]
    assert edges["x"] and edges["count"] and edges["day"]
    rows += [rows[k % 40] | change for k, change in enumerate(changes)]
    return rows, pl.DataFrame(rows, table.schema)


TERMS = "x + count + shop + size + flag + day"


@pytest.fixture(scope="module")
def table():
    return make_table(0)


@pytest.fixture(scope="module")
def regressor(table):
    pairs = [("x", "count"), ("shop", "flag"), ("size", "day"), ("size", "flag")]
    return yg.AdditiveRegressor(f"y ~ {TERMS}", interactions=pairs).fit(table)


def test_a_number_adds_up(regressor):
    card = regressor.scorecard()
    assert {"x & count", "shop & flag", "size & day"} <= set(card["term"])
    rows, frame = hard_rows(card)
    assert_allclose(add_up(card, rows), regressor.predict(frame), atol=1e-12)
    assert all(round(points, 4) == points for points in card["points"])


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_two_classes_add_up_to_the_log_odds_of_the_positive_one(table, positive):
    model = yg.AdditiveClassifier(f"churn ~ {TERMS}", positive=positive).fit(table)
    rows, frame = hard_rows(model.scorecard())
    expected = model.predict_proba(frame)[:, model.classes_.tolist().index(positive)]
    assert_allclose(1 / (1 + np.exp(-add_up(model.scorecard(), rows))), expected, atol=1e-12)


def test_many_classes_add_up(table):
    model = yg.AdditiveClassifier(f"grade ~ {TERMS}", max_lines=150).fit(table)
    card = model.scorecard()
    rows, frame = hard_rows(card)
    odds = np.exp([add_up(card, rows, f"points_{label}") for label in model.classes_]).T
    assert_allclose(odds / odds.sum(axis=1, keepdims=True), model.predict_proba(frame), atol=1e-12)


def test_counts_add_up_with_their_offset(table):
    model = yg.AdditiveRegressor(f"claims ~ {TERMS} + offset(log(years))", loss="poisson").fit(table)
    rows = table[:50].rows(named=True)
    assert_allclose(np.exp(add_up(model.scorecard(), rows)) * table["years"][:50].to_numpy(), model.predict(table[:50]))


def test_max_lines_holds_and_its_cost_shows_in_the_held_out_loss(table, regressor):
    short = yg.AdditiveRegressor(f"y ~ {TERMS}", max_lines=15).fit(table)
    assert len(short.scorecard()) == short.glance()["n_lines"][0] <= 15
    test = make_table(2)
    loss = np.mean((short.predict(test) - test["y"].to_numpy()) ** 2) / 2
    assert short.validation_loss_ == pytest.approx(loss, rel=0.15)
    assert short.validation_loss_ > 1.5 * regressor.validation_loss_


def test_a_rare_level_is_never_named(table):
    rare = table[:4].with_columns(shop=pl.lit("Ms Rare"), y=pl.col("y") + 100)
    data = pl.concat([table, rare])
    ranks = data["size"].cast(pl.String).scatter(range(len(table), len(data)), "Dr Rare")
    data = data.with_columns(ranks.cast(pl.Enum([*SIZES[:2], "Dr Rare", *SIZES[2:]])))
    assert "Rare" not in yg.AdditiveRegressor(f"y ~ {TERMS}").fit(data).scorecard().write_csv()


def test_no_line_stands_for_a_few_rows(table, regressor):
    met = regressor.scorecard().filter(pl.col("share") > 0)
    assert round(met["share"].min() * len(table)) >= 5


def test_the_workbook_holds_the_same_card(regressor, tmp_path):
    card = regressor.scorecard(tmp_path / "card.xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "card.xlsx")
    header, *lines = book.get_sheet_by_name("Scorecard", load_merged_cells=False).to_python()
    assert list(header) == card.columns
    assert [line[:6] for line in lines] == [list(line[:6]) for line in card.fill_null("").rows()]
    assert (
        book.get_sheet_by_name("How to use", load_merged_cells=False).to_python()[-1][1]
        == "The sum is the prediction of y."
    )
    with pytest.raises(yg.YanagiError, match="xlsx"):
        regressor.scorecard(tmp_path / "card.doc")


def test_a_saved_model_has_the_same_card(regressor, tmp_path):
    regressor.save(tmp_path / "model.yanagi")
    assert yg.load(tmp_path / "model.yanagi").scorecard().equals(regressor.scorecard())


def test_the_plot_draws_terms_and_refuses_others(regressor):
    svg = regressor.plot("x", "shop & flag").to_svg()
    assert "shop &amp; flag" in svg and "missing" in svg
    with pytest.raises(yg.YanagiError, match="no term 'z'"):
        regressor.plot("z")
    with pytest.raises(yg.YanagiError, match="class_"):
        regressor.plot(class_="yes")


def test_a_level_named_like_the_rest_keeps_its_own_place_in_the_plot():
    shops = ["(other)", "north", "south", None] * 100
    y = np.tile([0, 3, 6, 9], 100) + np.random.default_rng(0).normal(size=400)
    model = yg.AdditiveRegressor("y ~ shop").fit(pl.DataFrame({"shop": shops, "y": y}))
    assert '["(other)", "north", "south", "(other)_2"]' in json.dumps(model.plot().to_dict())


def test_levels_that_find_no_room_in_the_plot_are_not_drawn_as_the_others():
    codes = np.arange(3000) % 30
    y = codes + np.random.default_rng(0).normal(size=3000)
    model = yg.AdditiveRegressor("y ~ shop").fit(pl.DataFrame({"shop": [f"s{k}" for k in codes], "y": y}))
    assert "(other)" not in json.dumps(model.plot().to_dict())
