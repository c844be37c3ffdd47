"""What the steps share with the user's table, and the shortcuts that wide tables take."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import yanagi as yg


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("contain", [lambda X: X, lambda X: pd.DataFrame(X, columns=["x0", "x1", "x2"], copy=False)])
def test_a_later_change_to_the_table_does_not_reach_the_baked_rows(order, contain):
    X = np.array(np.random.default_rng(0).normal(size=(20, 3)), order=order)
    prepared = yg.Recipe().impute("x0").prep(contain(X))
    baked = prepared.bake(contain(X))
    expected = X.copy()
    X[:] = 0
    np.testing.assert_array_equal(baked.to_numpy(), expected)
    np.testing.assert_array_equal(prepared.bake().to_numpy(), expected)


def test_an_untouched_polars_column_is_shared_unless_it_holds_nan():
    table = pl.DataFrame({"plain": [1.0, 2.0, 3.0], "nan": [1.0, np.nan, None], "x": [1.0, 2.0, 4.0]})
    baked = yg.Recipe().normalize("x").prep(table).bake(table)
    assert np.shares_memory(baked["plain"].to_numpy(), table["plain"].to_numpy())
    assert baked["nan"].to_list() == [1.0, None, None]


def test_a_recipe_learned_on_an_array_takes_a_frame_by_position():
    prepared = yg.Recipe().prep(np.array([[1.0, 2.0], [3.0, 4.0]]))
    assert prepared.bake(pl.DataFrame({"b": [5.0], "x0": [6.0]})).row(0) == (5.0, 6.0)


def test_a_wide_table_is_baked_as_its_columns_are_one_by_one():
    rng = np.random.default_rng(1)
    kinds = [
        lambda: pl.Series(rng.lognormal(size=30)),
        lambda: pl.Series(rng.integers(1, 9, 30)),
        lambda: pl.Series(rng.choice(["a", "b", "c"], 30)),
        lambda: pl.Series(rng.choice(["a", "b", "c"], 30)).cast(pl.Enum(rng.permutation(["a", "b", "c"]))),
    ]
    names = [*(f"x{j}" for j in range(119)), "^x.*$"]
    table = pl.DataFrame({name: kinds[j % 4]().scatter(j % 30, None) for j, name in enumerate(names)})
    recipe = yg.Recipe().log(yg.numeric()).ordinal_score().normalize().lump(threshold=0.3)
    alone = [recipe.prep(series.to_frame()).bake().to_series() for series in table]
    assert_frame_equal(recipe.prep(table).bake(table), pl.DataFrame(alone), check_exact=True)


def test_an_undefined_product_is_a_missing_value():
    table = {"a": [0.0, 1.0, 2.0], "b": [np.inf, 3.0, 4.0]}
    baked = yg.Recipe().interact("a", "b").impute("a_x_b", value=-1).prep(table).bake()
    assert baked["a_x_b"].to_list() == [-1, 3, 8]


def test_a_column_without_a_name_gets_one_and_can_be_explained():
    table = pl.DataFrame({"": np.arange(30.0), "a": np.arange(30.0) % 7, "y": np.arange(30.0) ** 2})
    workflow = yg.Workflow(yg.Recipe("y ~ .").normalize(), yg.Ridge(alpha=1)).fit(table)
    assert workflow.model_.schema_.names == ["column_0", "a"]
    assert workflow.recipe_.bake(table).columns == ["column_0", "a", "y"]
    shap = yg.shap_values(workflow, table)
    np.testing.assert_allclose(shap.values.sum(axis=1) + shap.base_value, workflow.predict(table))
