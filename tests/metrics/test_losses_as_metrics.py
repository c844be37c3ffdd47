import numpy as np
import pytest
from scipy import special
from sklearn import metrics

import yanagi as yg
from yanagi.metrics import number_metric

TRUTH, PREDICTION, WEIGHTS = np.random.default_rng(0).gamma(2, size=(3, 50))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pinball_0.9", metrics.mean_pinball_loss(TRUTH, PREDICTION, sample_weight=WEIGHTS, alpha=0.9)),
        ("huber_0.5", np.average(special.huber(0.5, TRUTH - PREDICTION), weights=WEIGHTS)),
        *(
            (f"tweedie_deviance_{p}", metrics.mean_tweedie_deviance(TRUTH, PREDICTION, sample_weight=WEIGHTS, power=p))
            for p in (1, 1.3, 2)
        ),
    ],
)
def test_a_metric_with_a_number_agrees_with_its_peer(name, expected):
    metric = number_metric(name)
    assert metric(TRUTH, PREDICTION, WEIGHTS) == pytest.approx(expected)
    assert not metric.greater_is_better


@pytest.mark.parametrize(("name", "message"), [("pinball_90", "below 1"), ("pinball", "'pinball_0.9'")])
def test_a_wrong_or_absent_number_is_refused(name, message):
    with pytest.raises(yg.YanagiError, match=message):
        number_metric(name)
