from functools import partial

import numpy as np
import pytest
from sklearn import metrics as oracle

from yanagi.core.errors import YanagiError
from yanagi.metrics import class_metric, metric, number_metric, several_metrics

FOR_NUMBERS = {
    "rmse": oracle.root_mean_squared_error,
    "mse": oracle.mean_squared_error,
    "mae": oracle.mean_absolute_error,
    "r_squared": oracle.r2_score,
    "mape": oracle.mean_absolute_percentage_error,
    "median_absolute_error": oracle.median_absolute_error,
    "poisson_deviance": oracle.mean_poisson_deviance,
    "gamma_deviance": oracle.mean_gamma_deviance,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_metrics_of_numbers_equal_scikit_learns(name, weighted):
    truth, prediction, weights = np.random.default_rng(0).uniform(0.1, 5, (3, 200))
    weights = weights if weighted else None
    expected = FOR_NUMBERS[name](truth, prediction, sample_weight=weights)
    assert number_metric(name)(truth, prediction, weights) == pytest.approx(expected)
    assert number_metric(name).greater_is_better == number_metric(FOR_NUMBERS[name]).greater_is_better


@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_a_whole_weight_is_the_row_repeated(name):
    rng = np.random.default_rng(0)
    for _ in range(20):
        truth, prediction = rng.uniform(0.1, 5, (2, 8))
        counts = rng.integers(1, 4, 8)
        repeated = number_metric(name)(truth.repeat(counts), prediction.repeat(counts))
        assert number_metric(name)(truth, prediction, counts.astype(float)) == pytest.approx(repeated)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_metrics_of_classes_equal_scikit_learns(n_classes, weighted):
    if n_classes > 2:
        pytest.importorskip("sklearn", "1.7")  # for a Brier score of many classes
    rng = np.random.default_rng(1)
    truth, counts = rng.integers(n_classes, size=300), rng.integers(1, 4, (300, n_classes))  # with tied scores
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    weights = rng.uniform(0.1, 3, 300) if weighted else None
    average = "binary" if n_classes == 2 else "macro"
    twins = {
        "accuracy": oracle.accuracy_score,
        "balanced_accuracy": oracle.balanced_accuracy_score,
        "log_loss": oracle.log_loss,
        "brier": oracle.brier_score_loss,
        "roc_auc": partial(oracle.roc_auc_score, multi_class="ovr"),
        "average_precision": oracle.average_precision_score,
        "precision": partial(oracle.precision_score, average=average, zero_division=0),
        "recall": partial(oracle.recall_score, average=average),
        "f1": partial(oracle.f1_score, average=average),
        "kappa": oracle.cohen_kappa_score,
        "mcc": oracle.matthews_corrcoef,
    }
    for name, twin in twins.items():
        ours, theirs = (class_metric(each, np.arange(n_classes)) for each in (name, twin))
        assert ours(truth, probabilities, weights) == pytest.approx(theirs(truth, probabilities, weights)), name
        assert ours.greater_is_better == theirs.greater_is_better, name


def test_the_positive_class_can_be_the_first():
    classes, truth = np.array(["no", "yes"]), np.array([0, 0, 0, 1])
    probabilities = np.array([[0.9, 0.1], [0.8, 0.2], [0.4, 0.6], [0.3, 0.7]])
    assert class_metric("recall", classes)(truth, probabilities) == 1
    assert class_metric("recall", classes, 0)(truth, probabilities) == pytest.approx(2 / 3)
    assert class_metric("specificity", classes)(truth, probabilities) == pytest.approx(2 / 3)
    assert class_metric("roc_auc", classes, 0)(truth, probabilities) == 1


def test_an_undefined_metric_is_nan():
    assert np.isnan(number_metric("r_squared")(np.full(7, 0.1), np.zeros(7)))
    assert np.isnan(number_metric("mape")(np.array([0.0, 1]), np.ones(2)))
    assert np.isnan(class_metric("roc_auc", np.arange(2))(np.ones(3, int), np.full((3, 2), 0.5)))


def test_mistakes_are_named():
    with pytest.raises(YanagiError, match=r"'accuracy' is not a metric for a numeric outcome.*'rmse'"):
        number_metric("accuracy")
    with pytest.raises(YanagiError, match="name of its own"):
        several_metrics([lambda a, b: 0, lambda a, b: 1], number_metric)
    with pytest.raises(YanagiError, match="sample_weight"):
        number_metric(lambda a, b: 0)(np.ones(2), np.ones(2), np.ones(2))
    with pytest.raises(YanagiError, match="greater_is_better"):
        _ = number_metric(lambda a, b: np.mean(a - b)).sign
    assert number_metric(metric(lambda a, b: 0, greater_is_better=True)).sign == -1
