"""Integers that a float64 would merge stay apart wherever they serve as labels."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg
from yanagi.data.fitting.training import read_groups
from yanagi.data.frames.conversion import to_polars

FIRST = 1_234_567_890_123_456_789
CODES = np.arange(60) % 3
X = np.column_stack([CODES, np.random.default_rng(0).normal(size=60)])
AMOUNTS = 10.0 * CODES**2

HOLDERS = {
    "list": list,
    "numpy": np.array,
    "objects": lambda ids: np.array(ids, object),
    "masked": lambda ids: np.ma.array(ids, mask=False),
    "pandas": pd.Series,
    "nullable": pd.array,
    "arrow": lambda ids: pd.Series(ids, dtype="int64[pyarrow]"),
    "decimals": lambda ids: pd.Series(map(Decimal, ids)),
    "polars": pl.Series,
    "polars decimals": lambda ids: pl.Series(ids).cast(pl.Decimal(20, 0)),
    "polars 128": lambda ids: pl.Series(ids, dtype=pl.Int128),
}


def ids_from(first=FIRST, step=100):
    return [first + step * code for code in CODES.tolist()]


@pytest.mark.parametrize("holder", HOLDERS)
def test_classes_and_groups_stay_apart(holder, tmp_path):
    ids = HOLDERS[holder](ids_from(step=1))
    yg.TreeClassifier(positive=FIRST + 1).fit(X, ids).save(tmp_path / "m")
    model = yg.load(tmp_path / "m")
    assert model.predict(X).tolist() == ids_from(step=1)
    assert model.augment(X)["fitted"].to_list() == ids_from(step=1)
    assert model.score(X, ids) == 1
    assert model.outcome_.positive_class == FIRST + 1
    assert read_groups(X, ids).tolist() == CODES.tolist()


@pytest.mark.parametrize(("first", "step"), [(-FIRST, 1), (2**63 - 1, 1), (2**64 - 1, 1), (1, 2**62)])
def test_classes_of_any_sign_and_size(first, step):
    ids = ids_from(first, step)
    model = yg.TreeClassifier().fit(X, ids)
    assert model.classes_.tolist() == ids[:3]
    assert set(model.augment(X)["fitted"]) <= set(ids)


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_value_does_not_round_the_others(missing):
    ids = [*ids_from()[:-1], missing]
    with pytest.warns(yg.YanagiWarning, match="Left out 1 row"):
        assert yg.TreeClassifier().fit(X, ids).classes_.tolist() == ids[:3]
    assert to_polars({"id": ids})["id"].to_list() == [*ids[:-1], None]


def test_a_row_with_no_prediction_does_not_round_the_others():
    table = pd.DataFrame({"shop": np.arange(60) % 2, "x": CODES, "y": ids_from()})
    fits = yg.fit_many(yg.TreeClassifier(formula="y ~ x"), table, by="shop")
    new = table[:3].assign(shop=[0, 1, 2])
    with pytest.warns(yg.YanagiWarning, match="No model"):
        assert fits.predict(new).tolist() == [FIRST, FIRST + 100, None]
        assert fits.augment(new)["fitted"][:2].tolist() == [FIRST, FIRST + 100]


def test_two_long_labels_are_classes():
    table = pl.DataFrame({"x": CODES, "y": ids_from()}).filter(pl.col("x") < 2)
    assert yg.explore(table, "y").outcome.classes == (FIRST, FIRST + 100)


@pytest.mark.parametrize(
    "model",
    [
        yg.LinearRegression("y ~ factor(id)"),
        yg.LinearRegression(f"y ~ relevel(id, ref={FIRST + 200})"),
        yg.LinearRegression(f"y ~ I(id == {FIRST}) + I(id %in% c({FIRST + 100}))"),
        yg.TreeRegressor(formula="y ~ factor(id)"),
        yg.Workflow(yg.Recipe("y ~ id").dummy("id"), yg.LinearRegression()),
        yg.Workflow(yg.Recipe("y ~ id"), yg.LinearRegression("~ factor(id)")),
    ],
    ids=range(6),
)
def test_a_factor_keeps_its_levels(model, tmp_path):
    table = pl.DataFrame({"id": ids_from(), "y": AMOUNTS})
    model.fit(table).save(tmp_path / "m")
    model = yg.load(tmp_path / "m")
    table.write_csv(tmp_path / "new.csv")
    from_file = yg.read_table(tmp_path / "new.csv", schema=model.schema_)
    for new in (table, table.to_pandas(), table.to_dicts(), from_file):
        assert_allclose(model.predict(new), AMOUNTS, atol=1e-9)


def test_a_factor_of_an_array():
    ids = np.array(ids_from())[:, None]
    assert_allclose(yg.LinearRegression("~ factor(x0)").fit(ids, AMOUNTS).predict(ids), AMOUNTS, atol=1e-9)


def test_a_long_amount_stays_a_number():
    nanoseconds = pl.DataFrame({"at": FIRST + np.arange(60) * 10**15, "y": np.arange(60.0)})
    assert yg.LinearRegression("y ~ at").fit(nanoseconds).schema_["at"].kind == "number"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson"])
@pytest.mark.parametrize("first", [FIRST, FIRST // 10, -FIRST])
def test_labels_from_a_file(suffix, first, tmp_path):
    ids = ids_from(first, 1)
    getattr(pl.DataFrame({"x": CODES, "id": ids}), f"write_{suffix}")(tmp_path / f"t.{suffix}")
    table = yg.read_table(tmp_path / f"t.{suffix}")
    assert list(map(int, yg.TreeClassifier(formula="id ~ x").fit(table).predict(table))) == ids


@pytest.mark.parametrize("holder", ["pandas", "nullable", "objects", "decimals"])
def test_keys_of_groups(holder):
    table = pd.DataFrame({"id": HOLDERS[holder](ids_from()), "x": X[:, 1], "y": AMOUNTS})
    fits = yg.fit_many(yg.LinearRegression("y ~ x"), table, by="id")
    assert fits.groups["id"].to_list() == ids_from()[:3]
    assert_allclose(fits.predict(table), AMOUNTS, atol=1e-9)
    model = fits[FIRST + 100]
    assert yg.evaluate(model, table, metrics="mae", by="id")["id"].to_list() == ids_from()[:3]
    assert yg.partial_dependence(model, table, "x", by="id").table["group"].n_unique() == 3


def test_strata_keep_their_proportions():
    for fold in yg.vfold(5, strata=ids_from()).split(X):
        assert np.bincount(CODES[fold.assessment]).tolist() == [4, 4, 4]


def test_analyze_keeps_the_classes():
    table = pd.DataFrame({"x": CODES + X[:, 1] / 20, "id": ids_from()})
    analysis = yg.analyze(table, "id", task="classification", model="tree", progress=False)
    assert analysis.model.predict(table).tolist() == ids_from()
