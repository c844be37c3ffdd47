"""scikit-learn's metric functions score what our named metrics do, on any labels."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as theirs

import yanagi as yg
from yanagi.metrics import class_metric, number_metric, several_metrics

TWINS = {
    "recall": theirs.recall_score,
    "precision": theirs.precision_score,
    "f1": partial(theirs.fbeta_score, beta=1),
    "log_loss": theirs.log_loss,
    "brier": theirs.brier_score_loss,
    "roc_auc": theirs.roc_auc_score,
    "average_precision": theirs.average_precision_score,
}


def scored(n_classes):
    rng = np.random.default_rng(0)
    return rng.integers(n_classes, size=60), rng.dirichlet(np.ones(n_classes), 60), rng.uniform(1, 2, 60)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [([1, 2], 1), (["no", "yes"], 1), (["no", "yes"], 0), ([0, 1], 0), ([0.5, 1.5], 1), (["a", "b", "c"], None)],
)
def test_a_function_scores_the_positive_class(labels, positive):
    if len(labels) > 2:
        pytest.importorskip("sklearn", "1.7")  # for a Brier score of many classes
    rows = scored(len(labels))
    for name, function in TWINS.items():
        named = class_metric(name, np.array(labels), positive)
        given = class_metric(function, np.array(labels), positive)
        assert given(*rows) == pytest.approx(named(*rows)), name
        assert given.greater_is_better == named.greater_is_better, name


def test_a_class_that_the_user_names_holds():
    labels = np.array(["no", "yes"])
    rows = scored(2)
    for name in ("recall", "average_precision"):
        given = class_metric(partial(TWINS[name], pos_label="no"), labels)
        assert given(*rows) == pytest.approx(class_metric(name, labels, 0)(*rows))
    macro = class_metric(partial(theirs.recall_score, average="macro"), labels)
    assert macro(*rows) == pytest.approx(class_metric("balanced_accuracy", labels)(*rows))


def test_a_users_own_function_gets_labels_and_the_positive_one():
    def share(truth, called, pos_label):
        return np.mean(truth == pos_label)

    assert class_metric(share, np.array(["no", "yes"]), 0)(np.array([0, 0, 0, 1]), np.full((4, 2), 0.5)) == 0.75


def test_rows_may_lack_a_class():
    truth, probabilities, _ = scored(3)
    rows = truth % 2, probabilities
    assert class_metric(theirs.log_loss, np.arange(3))(*rows) == pytest.approx(
        class_metric("log_loss", np.arange(3))(*rows)
    )


def test_an_undefined_precision_is_null():
    X = np.zeros((10, 1))
    y = ["no"] * 8 + ["yes"] * 2
    model = yg.TreeClassifier().fit(X, y)
    found = yg.evaluate(model, X, y, metrics=["precision", theirs.precision_score, "recall", "f1"])
    assert found["estimate"].to_list() == [None, None, 0, 0]


def test_a_dict_names_every_kind_of_metric():
    wanted = {"a": "rmse", "b": theirs.r2_score, "c": yg.metric(theirs.max_error)}
    assert [each.name for each in several_metrics(wanted, number_metric)] == ["a", "b", "c"]
    with pytest.raises(yg.YanagiError, match="greater_is_better"):
        yg.metric(theirs.max_error, greater_is_better="no")
