"""What `analyze` is asked for holds in the fit to all rows on a cluster."""

import numpy as np
import pandas as pd
import pytest

import yanagi as yg
from yanagi.analysis import large


@pytest.fixture
def rows(client, partitioned, monkeypatch, large_from_1000_rows):
    monkeypatch.setattr(large, "_MOST_ROWS", 500)
    random = np.random.default_rng(0)
    a = random.uniform(0, 6, 2000)
    email = [f"regular{k % 3}@example.com" if k % 4 else f"once{k}@example.com" for k in range(2000)]
    return partitioned(pd.DataFrame({"a": a, "email": email, "y": random.normal(a + 2 * np.sin(2 * a))}))


def test_the_model_of_all_rows_is_monotone_and_lists_no_rare_address(rows):
    analysis = yg.analyze(rows, "y", monotone={"a": "up"}, metric="mae", settings={"n_estimators": 10})
    grid = {"a": np.linspace(0, 6, 99), "email": ["regular0@example.com"] * 99}
    assert analysis.model.n_rows_ == 2000 and np.diff(analysis.model.predict(grid)).min() >= -1e-12
    assert len(analysis.model.schema_["email"].levels) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [({"metric": "pinball_0.9"}, "all rows on one machine"), ({"settings": {"max_samples": 9}}, "not a setting")],
)
def test_what_a_cluster_cannot_do_is_refused(rows, options, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.analyze(rows, "y", **options)


def test_workers_rank_by_the_metric_that_was_asked_for(client, table):
    options = {"formula": "y ~ a + b", "model": "tree", "metric": "mae"}
    here, there = (yg.analyze(table[:300], client=each, **options) for each in (None, client))
    assert there.to_dict() == here.to_dict() and there.to_dict()["metric"] == "mae"
