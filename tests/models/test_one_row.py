import datetime
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg
from tests.kinds import MAKERS, fitted, mixed_table
from yanagi.arrays.columns import Columns
from yanagi.core.notices import collected
from yanagi.data.column import Column
from yanagi.data.frames.table import vector_values
from yanagi.data.row_encoder import RowEncoder

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")


def one_by_one(model, rows, **options):
    answers = [model.predict_row(row, **options) for row in rows]
    return [list(answer.values()) if isinstance(answer, dict) else answer for answer in answers]


def together(model, table):
    return model.predict_proba(table) if model.outcome_.classes else model.predict(table)


@pytest.mark.parametrize("kind", MAKERS)
def test_every_model_answers_as_it_does_for_a_table(kind):
    model = fitted(kind)
    table = mixed_table(1)[:25]
    assert_allclose(one_by_one(model, table.to_dicts()), together(model, table), rtol=1e-6)


def orders(n_rows, seed, n_shops=40):
    rng = np.random.default_rng(seed)
    shop = rng.integers(0, n_shops, n_rows)
    item = rng.integers(0, 6, n_rows)
    seconds = rng.integers(-400 * 86_400, 400 * 86_400, n_rows)
    a, b = rng.normal(size=(2, n_rows)).round(2)
    score = np.sin(shop * 7 + item * 3) + (seconds // 86_400 % 7 > 4) + 3 * (a - b > 0) + rng.normal(0, 0.2, n_rows)
    table = pl.DataFrame(
        {
            "shop": [f"s{k * 7 % 100}" for k in shop],
            "item": [f"i{k}" for k in item],
            "at": pl.Series(seconds * 10**6).cast(pl.Datetime("us")),
            "a": a,
            "b": b,
            "flag": a > 1,
        }
    )
    table = table.select(pl.when(pl.Series(rng.random(n_rows) > 0.05)).then(name).alias(name) for name in table.columns)
    return table.with_columns(score=score, grade=np.digitize(score, np.linspace(0, 4, 9)), high=score > 2)


@pytest.fixture(scope="module")
def booster():
    return yg.BoostingRegressor(formula="score ~ . - grade - high").fit(orders(4000, 0))


def test_the_default_booster_gives_the_same_bits_with_derived_columns_and_new_levels(booster):
    assert {part.kind for part in booster.derivation_.parts} >= {"calendar", "level_means"}
    table = orders(400, 1, n_shops=50).with_columns(b=pl.when(pl.col("a") > 2).then(float("inf")).otherwise("b"))
    assert_array_equal(one_by_one(booster, table.to_dicts()), booster.predict(table))
    assert pickle.loads(pickle.dumps(booster)).predict_row(table.row(0, named=True)) == booster.predict(table)[0]


def test_each_derived_column_of_a_row_equals_that_of_a_table(booster):
    from yanagi.derive.calendar import _PARTS, CalendarPart
    from yanagi.derive.pairs import _OPERATIONS, NumberPair

    parts = [CalendarPart(sources=(2,), part=part, time_zone=zone) for part in _PARTS for zone in (None, "Asia/Tokyo")]
    parts += [NumberPair(sources=(3, 4), operation=operation, factor=0.3) for operation in _OPERATIONS]
    features = booster.features(orders(300, 2, n_shops=50))
    for part in [*parts, *booster.derivation_.parts]:
        rows = [part.apply_to_row(cells) for cells in features.to_matrix().tolist()]
        assert_array_equal(rows, Columns(part.apply(features)).to_matrix())


@pytest.mark.parametrize(
    "model",
    [
        yg.ForestClassifier(formula="grade ~ . - score - high", n_estimators=5),
        yg.BoostingClassifier(formula="grade ~ . - score - high", n_estimators=3),
        yg.BoostingClassifier(formula="high ~ shop + I(a - b) + at", n_estimators=9),
        yg.TreeRegressor(formula="score ~ flag", min_samples_leaf=999),
    ],
    ids=["forest", "many classes", "formula", "stump"],
)
def test_other_trees_give_the_same_bits(model):
    model.fit(orders(800, 0))
    table = orders(200, 1, n_shops=50)
    assert_array_equal(one_by_one(model, table.to_dicts()), together(model, table))


@pytest.mark.parametrize(
    "cells",
    [
        {"at": "1970-03-01"},
        {"at": "1970-03-01T10:30:00"},
        {"at": datetime.date(1969, 3, 1)},
        {"at": np.datetime64("1970-03-01")},
        {"a": "0.5"},
        {"a": np.float32(0.5), "flag": np.True_},
        {"a": float("nan"), "shop": float("nan")},
        {"item": " I3"},
        {"flag": 1},
    ],
    ids=str,
)
def test_a_cell_of_any_type_is_read_as_in_a_table(booster, cells):
    row = orders(1, 3).row(0, named=True) | cells
    assert booster.predict_row(row) == booster.predict({name: [cell] for name, cell in row.items()})[0]


@pytest.mark.parametrize("levels", [["a", "c", "e"], [1, 3, 5], [1.0, 3.0, 5.5], ["1", "3", "5"], [False, True]])
@pytest.mark.parametrize("kind", ["category", "ordered"])
@pytest.mark.parametrize("cell", ["c", " C", "d", "", "3", "True", 1, 3, 4, 2**70])
def test_a_level_gets_the_code_and_the_warning_that_it_gets_in_a_table(levels, kind, cell):
    column = Column(name="x", kind=kind, levels=tuple(levels))
    with collected() as of_row:
        code = RowEncoder((column,)).encode({"x": cell})
    with collected() as of_table:
        codes = column.encode(vector_values([cell], "x"))
    assert np.float32(code).tobytes() == codes.tobytes()
    assert of_row == of_table


def test_answers_are_plain_and_mistakes_are_named(booster):
    row = orders(1, 3).row(0, named=True)
    assert type(booster.predict_row(row)) is float
    chances = yg.TreeClassifier(formula="high ~ a", max_depth=2).fit(orders(200, 0)).predict_row(row)
    assert [(type(label), type(chance)) for label, chance in chances.items()] == [(bool, float)] * 2
    priced = yg.LinearRegression("log(y) ~ x").fit({"x": [1, 2, 3], "y": [10, 100, 1000]})
    assert priced.predict_row({"x": 4}, scale="original") == pytest.approx(10_000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        booster.predict_row(row | {"shop": "new"})
    assert "never seen" in str(caught[0].message)
    for wrong, message in [({"a": 1}, "no columns"), (row | {"a": "many"}, "held numbers"), ([1, 2], "takes a dict")]:
        with pytest.raises(yg.YanagiError, match=message):
            booster.predict_row(wrong)


def test_a_subclass_with_its_own_predictions_is_not_bypassed():
    class Doubled(yg.TreeRegressor):
        def _predict(self, features):
            return 2 * super()._predict(features)

    class Capped(yg.TreeRegressor):
        def predict(self, X, scale=None):
            return super().predict(X, scale).clip(max=1)

    table = {"x": [0, 1], "y": [3, 5]}
    assert [kind(formula="y ~ x").fit(table).predict_row({"x": 1}) for kind in (Doubled, Capped)] == [10, 1]


def test_many_threads_get_their_own_answers(booster, tmp_path):
    booster.save(tmp_path / "model.yanagi")
    fresh = yg.load(tmp_path / "model.yanagi")  # so that the threads also race to make the layouts
    table = orders(2000, 4)
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(fresh.predict_row, table.to_dicts())), booster.predict(table))


def test_a_band_of_pandas_cut_is_the_level_that_it_is_in_a_table():
    ages = np.arange(90.0)
    table = pd.DataFrame({"band": pd.cut(ages, 3), "y": ages})
    model = yg.LinearRegression("y ~ band").fit(table)
    assert one_by_one(model, table.to_dict("records")) == pytest.approx(model.predict(table))


def test_a_warning_names_the_commonest_new_levels_first():
    model = yg.LinearRegression("y ~ x").fit(pl.DataFrame({"x": list("aabb"), "y": [1, 2, 3, 4]}))
    with pytest.warns(yg.YanagiWarning, match="'z', 'c', 'd'"):
        model.predict(pl.DataFrame({"x": list("hgfedczz") * 100}))
