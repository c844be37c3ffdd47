import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from yanagi.plots import performance


def drawn(plot, field):
    return pl.DataFrame(next(rows for rows in plot.to_dict()["datasets"].values() if field in rows[0]))


@pytest.fixture
def probabilities():
    random = np.random.default_rng(0)
    probability = random.random(20_000)
    return pl.DataFrame({"class": "yes", "happened": random.random(20_000) < probability, "probability": probability})


def test_a_density_counts_every_row_and_stays_small():
    values = np.random.default_rng(0).normal(size=(2, 300_000))
    table = pl.DataFrame({"truth": values.sum(axis=0), "prediction": values[0]})
    for plot in (performance.truth_against_prediction(table, "y"), performance.residuals(table, "y")):
        assert drawn(plot, "rows")["rows"].sum() == 300_000
        assert len(plot.to_svg()) < 300_000


def test_the_confusion_matrix_is_scikit_learns():
    truth, prediction = np.random.default_rng(0).choice(["a", "b", "c"], (2, 100))
    plot = performance.confusion(pl.DataFrame({"truth": truth, "prediction": prediction}), ["a", "b", "c"])
    assert drawn(plot, "rows")["rows"].to_list() == confusion_matrix(truth, prediction).ravel().tolist()


def test_the_thinned_roc_curve_keeps_its_area(probabilities):
    curve = drawn(performance.roc(probabilities), "class")
    area = roc_auc_score(probabilities["happened"], probabilities["probability"])
    assert np.trapezoid(curve["y"], curve["x"]) == pytest.approx(area, abs=1e-3)


def test_true_probabilities_lie_on_the_diagonal(probabilities):
    bins = drawn(performance.calibration(probabilities), "class")
    assert len(bins) == 10 and (bins["x"] - bins["y"]).abs().max() < 0.03
