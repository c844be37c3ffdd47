"""Linear models, forests, prediction and SHAP on a Dask DataFrame, against the same in memory."""

import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.base import clone

import yanagi as yg
from yanagi.core.notices import collected
from yanagi.distributed import connecting, parts

COLUMNS = "a + b + gappy + count + flag + shop + size"


def both_ways(model, table, frame, **beside):
    with collected() as here:
        local = clone(model).fit(table, **beside)
    with collected() as there:
        distant = clone(model).fit(frame, **beside)
    assert sorted(map(str, there)) == sorted(map(str, here))
    assert distant.factors_.to_json() == local.factors_.to_json()
    np.testing.assert_equal(distant.factors_.summary.to_json(), local.factors_.summary.to_json())
    return distant, local


@pytest.mark.parametrize(
    ("model", "beside"),
    [
        (yg.LinearRegression(f"log(y) ~ {COLUMNS} + day + a:size + I(2 * a)"), {"sample_weight": "weight"}),
        (yg.LinearRegression("y ~ 0 + shop + ns(a, 3) + scale(b)", std_errors="HC3"), {}),
        (yg.LinearRegression("y ~ a + shop", std_errors="clustered"), {"groups": "person", "sample_weight": "count"}),
        (yg.Ridge(formula=f"y ~ {COLUMNS}", splines=True, max_levels=8), {"sample_weight": "weight"}),
        (yg.Ridge([1, 300, 1e4], formula=f"log(y) ~ {COLUMNS}"), {"groups": "person"}),
    ],
    ids=["weighted", "robust", "clustered", "ridge", "ridge by groups"],
)
def test_linear_models_agree_to_rounding(client, table, partitioned, tmp_path, model, beside):
    distant, local = both_ways(model, table, partitioned(table), **beside)
    distant.save(tmp_path / "model")
    distant = yg.load(tmp_path / "model")
    for verb in ("tidy", "glance"):
        assert_frame_equal(getattr(distant, verb)(), getattr(local, verb)(), rel_tol=1e-6, abs_tol=1e-9)
    with collected():
        assert_allclose(distant.predict(table, scale="mean"), local.predict(table, scale="mean"), rtol=1e-7)


def test_a_linear_model_names_an_infinite_value_by_its_row_in_the_whole_frame(client, table, partitioned):
    spoiled = table.assign(a=table["a"].mask(table.index == 2000, np.inf))
    with pytest.raises(yg.YanagiError, match="'a' is infinite in 1 row, first in row 2,001"):
        yg.Ridge(formula="y ~ a").fit(partitioned(spoiled))


@pytest.mark.parametrize(
    "model",
    [
        yg.ForestRegressor(5, formula=f"y ~ {COLUMNS}", min_samples_leaf=20, oob_importance=True, quantiles=True),
        yg.ForestClassifier(3, formula=f"kind ~ {COLUMNS}", class_weight="balanced", max_depth=6),
        yg.ForestRegressor(3, formula=f"y ~ {COLUMNS}", splitter="random", max_depth=6),
    ],
    ids=["numbers", "classes", "random"],
)
def test_forests_have_the_local_trees(client, table, partitioned, large_from_1000_rows, model):
    distant, local = both_ways(model, table, partitioned(table), sample_weight="weight")
    assert_allclose(distant.oob_prediction_, local.oob_prediction_, rtol=1e-12)
    for name in local._state().keys() - {"oob_prediction", "oob_score", "oob_loss"}:
        np.testing.assert_equal(distant._state()[name], local._state()[name])


def test_a_forest_says_when_the_table_cannot_fit_in_a_worker(client, table, partitioned, monkeypatch):
    monkeypatch.setattr(parts, "workers_of", lambda _: [connecting.Worker("", 1, memory=1e5)])
    with pytest.raises(yg.YanagiError, match=r"binned table.* does not fit in a worker limited to 0\.0001 GB"):
        yg.ForestRegressor(formula="y ~ a").fit(partitioned(table))


def test_other_models_and_verbs_never_gather_a_frame_in_silence(table, partitioned):
    frame, model = partitioned(table), yg.TreeRegressor(formula="y ~ a", max_depth=1)
    with pytest.raises(yg.YanagiError, match="TreeRegressor cannot fit a Dask DataFrame"):
        model.fit(frame)
    with pytest.raises(yg.YanagiError, match=r"pass data\.compute"):
        yg.cross_validate(model, frame)
    with pytest.raises(yg.YanagiError, match="Start or join one first"):
        yg.Ridge(formula="y ~ a").fit(frame)


def test_predictions_are_lazy_and_keep_the_index(client, table, partitioned):
    table = table.set_index(table.index * 2)
    frame = partitioned(table)
    numbers = yg.BoostingRegressor(f"log(y) ~ {COLUMNS}", n_estimators=3).fit(table)
    lazy, expected = numbers.predict(frame, scale="original"), numbers.predict(table, scale="original")
    numbers.fit(table[:100])
    assert isinstance(lazy, dd.Series)
    assert_array_equal(found := lazy.compute(), expected)
    assert found.index.equals(table.index)
    classes = yg.BoostingClassifier(f"kind ~ {COLUMNS}", n_estimators=3).fit(table)
    assert_array_equal(classes.predict(frame).compute(), classes.predict(table))
    assert_array_equal(chances := classes.predict_proba(frame).compute(), classes.predict_proba(table))
    assert list(chances) == list(classes.classes_)
    with pytest.raises(yg.YanagiError, match="no column 'a'"):
        classes.predict(frame.drop(columns="a"))


def test_a_warning_from_a_partition_reaches_the_user(client, table, partitioned):
    model = yg.BoostingRegressor("y ~ shop", n_estimators=1).fit(table[:2000])
    with pytest.warns(yg.YanagiWarning, match="'shop 12'.*never seen"):
        model.predict(partitioned(table)).compute()
        client.submit(int, pure=False).result()


def test_shap_values_map_over_partitions(client, table, partitioned):
    model, frame = yg.BoostingClassifier("kind ~ a + shop", n_estimators=3).fit(table), partitioned(table)
    found, expected = yg.shap_values(model, frame), yg.shap_values(model, table)
    assert_allclose(found.values.compute(), expected.values.reshape(len(table), -1), atol=1e-12)
    assert_allclose(found.base_value, expected.base_value)
    assert_frame_equal(found.importance, expected.importance)
    assert found.values.columns[1] == "a[high]"


def test_shap_values_against_a_background_add_up_in_every_partition(client, table, partitioned):
    model = yg.Ridge(formula="y ~ a + shop").fit(table)
    found = yg.shap_values(model, partitioned(table))
    assert_allclose(found.values.compute().sum(axis=1) + found.base_value, model.predict(table))
