"""A Dask DataFrame gives, bit for bit, the boosted model that its rows give in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import yanagi as yg
from yanagi.core.notices import collected
from yanagi.distributed import actors
from yanagi.models.internals import prepare
from yanagi.trees.boosting.shards.messages import FINISH, SPLIT, START

pytestmark = pytest.mark.usefixtures("large_from_1000_rows")

COLUMNS = "a + b + gappy + count + flag + shop + size + day"
FEW = {"n_estimators": 4, "subsample": 0.7, "max_features": 0.6, "max_leaf_nodes": 20}
QUICK = {"derive": False, "learning_rate": 0.8, "n_iter_no_change": 2, "max_leaf_nodes": 6}


def assert_same_model(found, expected):
    np.testing.assert_equal(found._to_state(), expected._to_state())


def fitted_both_ways(make, table, frame, **beside):
    with collected() as here:
        local = make().fit(table, **beside)
    with collected() as there:
        distant = make().fit(frame, **beside)
    assert_same_model(distant, local)
    assert sorted(map(str, there)) == sorted(map(str, here))
    return distant


@pytest.mark.parametrize(
    ("kind", "formula", "settings", "beside"),
    [
        (yg.BoostingRegressor, f"log(y) ~ {COLUMNS}", FEW, {"sample_weight": "weight"}),
        (yg.BoostingRegressor, "gappy ~ log(a) + C(count, ref=2) + poly(b, 2)", {**FEW, "loss": "huber"}, {}),
        (yg.BoostingRegressor, f"y ~ {COLUMNS}", {**QUICK, "loss": "gamma"}, {}),
        (yg.BoostingRegressor, f"y ~ {COLUMNS}", QUICK, {"groups": "person"}),
        (yg.BoostingClassifier, "flag ~ a + b + y", {**QUICK, "max_bins": 1000}, {"time": "day"}),
        (yg.BoostingClassifier, f"kind ~ {COLUMNS}", {**FEW, "class_weight": "balanced"}, {"sample_weight": "weight"}),
        (yg.BoostingClassifier, f"kind ~ {COLUMNS}", QUICK, {"sample_weight": "weight"}),
    ],
    ids=["weights", "formula", "holdout", "groups", "time", "classes", "vector-leaves"],
)
def test_the_model_and_the_warnings_are_the_local_ones(client, table, partitioned, kind, formula, settings, beside):
    fitted_both_ways(lambda: kind(formula, **settings), table, partitioned(table), **beside)


def test_any_partitions_and_series_beside_the_frame(client, table):
    X, y, weights = table[["a", "b", "shop"]].astype({"shop": "category"}), table["kind"], table["count"]
    local = yg.BoostingClassifier(**FEW).fit(X, y, weights)
    for n in (1, 19):
        assert_same_model(yg.BoostingClassifier(**FEW).fit(*(dd.from_pandas(v, n) for v in (X, y, weights))), local)


def test_a_small_table_gets_the_default_model_of_inner_folds(client, table, partitioned):
    model = fitted_both_ways(
        lambda: yg.BoostingRegressor("gappy ~ a + y", **QUICK), table[:300], partitioned(table[:300], (0, 9))
    )
    assert model.oof_prediction_ is not None


def test_derived_columns_are_off_and_a_warning_says_so(client, table, partitioned):
    local = yg.BoostingRegressor(f"y ~ {COLUMNS}", **QUICK).fit(table[:300])
    distant = yg.BoostingRegressor(f"y ~ {COLUMNS}", **{**QUICK, "derive": True})
    with pytest.warns(yg.YanagiWarning, match="Derived columns are off on Dask"):
        distant.fit(partitioned(table[:300], (0, 9)))
    assert_same_model(distant.set_params(derive=False), local)


def test_a_client_that_cannot_reach_the_workers_goes_through_the_scheduler(cluster, table, partitioned):
    with Client(cluster, direct_to_workers=False):
        fitted_both_ways(lambda: yg.BoostingRegressor("y ~ a + b", n_estimators=1), table, partitioned(table))


def test_a_killed_worker_costs_time_only(client, kill_a_worker, table, partitioned, monkeypatch):
    ask = actors.Actors.ask
    kinds = []

    def ask_and_kill(self, method, *args):
        if method == "answer":
            kinds.append(args[1].order["kind"][0])
            if kinds.count(FINISH) == 1 and kinds[-2:] == [START, SPLIT]:  # in the second tree, with rows held out
                kill_a_worker()
        return ask(self, method, *args)

    monkeypatch.setattr(actors.Actors, "ask", ask_and_kill)
    fitted_both_ways(lambda: yg.BoostingRegressor(f"y ~ {COLUMNS}", **QUICK), table, partitioned(table))
    client.submit(int, pure=False).result()  # events travel in order with tasks
    assert client.get_events("yanagi")[-1][1]["rebuilt"] >= 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "quantile"}, "The loss .*'quantile' needs all rows on one machine"),
        ({"max_bins": None}, "max_bins=None needs all rows"),
        ({"learning_rate": -1}, "learning_rate must be"),
        ({"formula": "log(a) ~ b"}, r"In partition 1: The outcome log\(a\) is infinite"),
        ({"formula": "y ~ c"}, "no column 'c'"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(client, table, partitioned, settings, message):
    model = yg.BoostingRegressor("y ~ a", n_estimators=1).set_params(**settings)
    with pytest.raises(yg.YanagiError, match=message):
        model.fit(partitioned(table))
    assert not hasattr(model, "schema_")


def test_frames_with_nothing_to_learn_from(client, table, partitioned):
    model = yg.BoostingRegressor("gappy ~ a", n_estimators=1)
    with pytest.raises(yg.YanagiError, match="no rows"):
        model.fit(partitioned(table[:0], (0, 0)))
    with pytest.raises(yg.YanagiError, match="missing in every row"):
        model.fit(partitioned(table[:11], (0, 4)))
    with pytest.raises(yg.YanagiError, match="y must be a column's name or a Dask Series"):
        yg.BoostingRegressor().fit(partitioned(table), table["y"])


def test_a_partition_that_changes_when_computed_again_is_noticed(table):
    from yanagi.distributed import schema_inference, training

    part = training._rows_of(pd.DataFrame({"x": [1.0, 2.0], "y": [1.0, 2.0]}), y="y")
    prepared = prepare(yg.BoostingRegressor(), part)
    question = schema_inference.Question(
        prepared.factors.formula, prepared.outcome.expression, prepared.outcome.task_type
    )
    encode = training._Encoder(
        question=question,
        factors=prepared.factors,
        outcome=prepared.outcome,
        groups=None,
        weight_scale=1.0,
        is_weighted=False,
        n_table_rows=2,
    )
    with pytest.raises(yg.YanagiError, match="held other rows"):
        encode(training._rows_of(part.table.data[::-1], y="y"), (question.counted(part).census, 0))
