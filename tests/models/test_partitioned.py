"""Models that are written against partitions learn the same from one part as from several."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.base import clone

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.core.notices import collected
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.linear import inference
from yanagi.models.internals import fit_partitions, fits_partitions, prepare
from yanagi.models.tree.forest_growth import forest_bins, room_to_grow
from yanagi.parallel.partitions import InMemory
from yanagi.trees import binning
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.grower import CartGrower


def table_of(n_rows=600):
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, n_rows))
    shop = rng.integers(6, size=n_rows)
    shop[-9:] = 6
    return {
        "a": a,
        "b": b,
        "holey": np.where((rng.random(n_rows) < 0.1) | (np.arange(n_rows) < 7), np.nan, c),
        "shop": np.array([f"shop {k}" for k in shop]),
        "y": np.exp(0.3 * (a * b + c + shop % 3 + rng.normal(size=n_rows))),
        "weight": rng.random(n_rows) * (rng.random(n_rows) < 0.9),
        "person": np.where(rng.random(n_rows) < 0.5, rng.integers(40, size=n_rows), 40 + np.arange(n_rows) // 5),
    }


def in_parts(training, starts=(0, 3, 4, 200, 450)):
    parts = [training.take(slice(*span)) for span in pairwise([*starts, training.n_rows])]
    counts = [part.n_rows for part in parts]
    return PartitionedTraining(parts=InMemory(parts), counts=counts, header=training.take(slice(0)))


def both_ways(model, table, **roles):
    with collected() as here:
        whole = clone(model).fit(table, **roles)
    with collected() as there:
        divided = clone(model)
        prepared = prepare(divided, Dataset.of(table, **roles))
        fit_partitions(divided, prepared.factors, prepared.outcome, in_parts(prepared.training))
    assert list(map(str, there)) == list(map(str, here))
    return divided, whole


@pytest.mark.parametrize(
    ("model", "roles"),
    [
        (yg.LinearRegression("log(y) ~ a * shop + holey"), {"sample_weight": "weight"}),
        (yg.LinearRegression("y ~ a + shop", std_errors="HC3"), {}),
        (yg.LinearRegression("y ~ a + holey + shop"), {"groups": "person", "sample_weight": "weight"}),
        (yg.Ridge(formula="y ~ a + holey + shop", splines=True, max_levels=4), {"sample_weight": "weight"}),
        (yg.Ridge([1, 30, 1e3], formula="y ~ a + holey + shop", folds=3), {"groups": "person"}),
    ],
    ids=["weighted", "robust", "clustered", "ridge", "ridge by groups"],
)
def test_linear_models_agree_to_rounding(monkeypatch, model, roles):
    monkeypatch.setattr(inference, "_CELLS_OF_CLUSTERS", 200)
    divided, whole = both_ways(model, table_of(), **roles)
    assert_frame_equal(divided.tidy(), whole.tidy(), rel_tol=1e-7)
    assert_frame_equal(divided.glance(), whole.glance(), rel_tol=1e-7)


def test_ridge_leaves_out_copies_that_lie_in_other_parts():
    table = {name: np.tile(values, 2) for name, values in table_of(300).items()}
    divided, whole = both_ways(yg.Ridge(formula="y ~ a + b + shop"), table)
    assert_allclose(divided.cv_errors_, whole.cv_errors_)
    assert_allclose(divided.calibration_.ratios, whole.calibration_.ratios, rtol=1e-5)


def test_an_ill_conditioned_fit_is_refined_across_parts():
    x = np.tile(np.arange(21.0), 30)
    table = {f"x{power}": x**power for power in range(1, 8)}
    table["y"] = 1 + sum(table.values())
    divided = both_ways(yg.LinearRegression("y ~ ."), table)[0]
    assert_allclose([divided.intercept_, *divided.coef_], 1, rtol=1e-13)


@pytest.mark.parametrize(
    "model",
    [
        yg.ForestRegressor(8, formula="y ~ a + holey + shop", quantiles=True),
        yg.BoostingRegressor("y ~ a + holey + shop", n_estimators=20, early_stopping=True),
    ],
    ids=["forest", "boosting"],
)
def test_trees_are_the_same_to_the_bit(monkeypatch, model):
    monkeypatch.setattr(binning, "SAMPLE_ROWS", 250)
    table = table_of()
    divided, whole = both_ways(model, table, sample_weight="weight")
    assert_array_equal(divided.predict(table), whole.predict(table))
    monkeypatch.undo()
    assert_array_equal(divided.predict_interval(table, 0.5), whole.predict_interval(table, 0.5))


def test_rows_are_taken_by_their_numbers_through_all_parts():
    training = prepare(yg.Ridge(formula="y ~ a"), Dataset.of(table_of(), sample_weight="weight")).training
    rows = in_parts(training)
    numbers = np.array([0, 3, 199, 200, 500])
    assert_array_equal(rows.take(numbers).rows, training.rows[numbers])
    assert_array_equal(rows.sample(100).outcome, PartitionedTraining.of(training).sample(100).outcome)
    assert PartitionedTraining.of(training).gathered() is training


def test_a_model_that_writes_its_own_fit_needs_all_rows():
    class Clipped(yg.Ridge):
        def _fit(self, training):
            super()._fit(training)

    assert fits_partitions(yg.Ridge())
    assert not fits_partitions(Clipped())
    assert not fits_partitions(yg.TreeRegressor())
    assert Clipped(formula="y ~ a").fit(table_of()).n_rows_ == 600


def bytes_in(holder):
    """Of all the arrays that an object or a tuple holds."""
    if isinstance(holder, np.ndarray):
        return holder.nbytes
    if isinstance(holder, tuple):
        return sum(map(bytes_in, holder))
    return bytes_in(tuple(vars(holder).values())) if isinstance(holder, CartGrower) else 0


@pytest.mark.parametrize("width", [1, 5])
def test_the_room_for_a_forest_counts_all_of_a_grower(width):
    short, long = (CodedTable.of_columns(Columns([np.zeros(n_rows)]), np.zeros(1)) for n_rows in (50_000, 51_000))
    a_row = (bytes_in(CartGrower(long, width)) - bytes_in(CartGrower(short, width))) / 1000
    prepared = prepare(yg.Ridge(formula="y ~ a"), Dataset.of(table_of()))
    bins = forest_bins(PartitionedTraining.of(prepared.training), 255, 0, 1)
    assert room_to_grow(prepared.factors.features, bins, width).bytes_a_row_and_thread == a_row


@pytest.mark.parametrize("max_bins", [255, 511])
def test_the_room_for_a_forest_counts_the_twin_of_a_column_with_missing_values(max_bins):
    counted = []
    coded = []
    for column in ("a", "holey"):
        prepared = prepare(yg.Ridge(formula=f"y ~ {column}"), Dataset.of(table_of()))
        bins = forest_bins(PartitionedTraining.of(prepared.training), max_bins, 0, 1)
        counted.append(room_to_grow(prepared.factors.features, bins, 1).bytes_a_row)
        coded.append(CodedTable.of_binned(bins, bins.apply(prepared.training.features)).matrix.nbytes / 600)
    assert counted[1] - counted[0] == 2 * (coded[1] - coded[0]) > 0
