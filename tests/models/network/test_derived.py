"""What the network makes of free text and dates."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import yanagi as yg
from tests.texts import reviews

QUICK = {"width": 16, "depth": 2, "n_networks": 2, "max_steps": 150, "learning_rate": 0.02}


def days(n=600):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(n, 8)))
    table = table.with_columns(
        day=pl.Series([dt.date(2020, 1, 1) + dt.timedelta(int(k)) for k in random.permutation(n)])
    )
    return table.with_columns(y=3.0 * (pl.col("day").dt.weekday() == 7) + 0.1 * random.normal(size=n))


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")  # as a category, every text is a new level
@pytest.mark.parametrize("table", [days(), reviews(600)], ids=["dates", "text"])
def test_it_reads_them_unless_told_not_to_and_so_does_its_file(table, tmp_path):
    model = yg.NetworkRegressor("y ~ .", **QUICK).fit(table[:450])
    plain = yg.NetworkRegressor("y ~ .", derive=False, **QUICK).fit(table[:450]).score(table[450:])
    assert model.score(table[450:]) > max(0.7, plain + 0.3)
    model.save(tmp_path / "model.yanagi")
    assert_array_equal(yg.load(tmp_path / "model.yanagi").predict(table), model.predict(table))


def test_shap_gives_the_calendars_part_to_the_date(monkeypatch):
    monkeypatch.setattr("yanagi.explain.probes.network._MOST_COLUMNS_SAMPLED", 0)
    table = days()
    model = yg.NetworkRegressor("y ~ .", **QUICK).fit(table)
    shap = yg.shap_values(model, table[:30])
    assert shap.method.startswith("integrated")
    assert np.abs(shap.values).mean(axis=0).argmax() == model.schema_.names.index("day")
    assert_allclose(shap.base_value + shap.values.sum(axis=1), model.predict(table[:30]), atol=1e-9)


def test_the_scores_of_text_leak_nothing_into_the_held_out_predictions():
    table = reviews(1000).with_columns(y=np.random.default_rng(1).random(1000) < 0.5)
    model = yg.NetworkClassifier("y ~ .", **QUICK).fit(table)
    assert model.derivation_.parts
    assert abs(roc_auc_score(table["y"], model.oof_prediction_[:, 1]) - 0.5) < 0.06


def test_validation_rows_are_read_alike():
    table = days()
    X, y = table.drop("y"), table["y"]
    model = yg.NetworkRegressor(**QUICK).fit(X[:450], y[:450], X_val=X[450:], y_val=y[450:])
    assert model.validation_loss_ == pytest.approx(
        np.mean((model.predict(X[450:]) - y[450:].to_numpy()) ** 2) / 2, rel=1e-3
    )
