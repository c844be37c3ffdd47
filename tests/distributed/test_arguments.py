"""What was asked for holds on a cluster too."""

import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import yanagi as yg


def test_a_patience_stops_and_gives_errors_for_the_mean(client, table, partitioned):
    def make():
        return yg.BoostingRegressor(
            "log(y) ~ a + b", n_estimators=500, learning_rate=1, max_depth=2, n_iter_no_change=1
        )

    distant = make().fit(partitioned(table))
    local = make().fit(table)
    assert distant.n_estimators_ == local.n_estimators_ < 50
    assert_allclose(distant.predict(partitioned(table), scale="mean").compute(), local.predict(table, scale="mean"))


def test_a_scale_is_refused_before_any_partition_is_read(client, table, partitioned):
    frame = partitioned(table)
    with pytest.raises(yg.YanagiError, match="calibrate"):
        yg.BoostingRegressor("log(y) ~ a", n_estimators=1).fit(frame).predict(frame, scale="mean")
    with pytest.raises(yg.YanagiError, match="scale"):
        yg.TreeClassifier(formula="flag ~ a", max_depth=1).fit(table).predict(frame, scale="nonsense")


def test_resampling_scores_a_models_own_threshold(client, table):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    result = yg.cross_validate(model, table, formula="flag ~ a", folds=2, metrics="recall", client=client)
    assert result.summary()["mean"].item() == 1
    with pytest.raises(yg.YanagiError, match="n_jobs"):
        yg.cross_validate(model, table, formula="flag ~ a", client=client, n_jobs=1)
