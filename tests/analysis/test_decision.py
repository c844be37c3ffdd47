"""The threshold that `analyze` chooses, and the figures of groups."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import yanagi as yg
from yanagi.analysis.goals.cutoff import CutoffGoal
from yanagi.metrics.decision import Ranking
from yanagi.selection.segments import group_scores
from yanagi.selection.weak_segments import weak_segments

COST = {"miss": 10, "false_alarm": 1}


def loans(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=n_rows)
    is_bad = 1.5 * risk - 2 + rng.logistic(size=n_rows) > 0
    return pl.DataFrame(
        {
            "customer": np.arange(n_rows) % 500,
            "risk": risk,
            "region": rng.choice(["north", "south", "west"], n_rows, p=[0.5, 0.3, 0.2]),
            "status": np.where(is_bad, "bad", "good"),
        }
    )


LOANS = loans(4000)


def analysed(model="ridge", **options):
    return yg.analyze(LOANS, "status", positive="bad", model=model, id="customer", progress=False, **options)


@pytest.fixture(scope="module")
def analysis():
    return analysed(cost=COST, by=["region", "risk"], drop="region")


def test_the_threshold_is_near_the_one_that_theory_gives(analysis, tmp_path):
    assert analysis.model.threshold_ == pytest.approx(1 / 11, abs=0.02)
    assert analysis.model.schema_.names == ["risk"]
    analysis.model.save(tmp_path / "model.yanagi")
    model = yg.load(tmp_path / "model.yanagi")
    assert_array_equal(model.predict(LOANS) == "bad", model.predict_proba(LOANS)[:, 0] >= analysis.model.threshold_)


def test_costs_move_only_the_threshold(analysis):
    plain = analysed(drop="region")
    assert_array_equal(plain.model.predict_proba(LOANS), analysis.model.predict_proba(LOANS))
    assert plain.model.threshold is None


def test_class_weights_are_undone(analysis):
    weighted = analysed(yg.BoostingClassifier(n_estimators=40, max_depth=1, class_weight="balanced"), cost=COST)
    assert weighted.model.threshold_ > 0.25
    assert np.mean(weighted.model.predict(LOANS) == analysis.model.predict(LOANS)) > 0.9


def test_the_counts_are_those_of_the_test_rows(analysis):
    is_bad = analysis.test["status"].to_numpy() == "bad"
    is_flagged = analysis.tested_model.predict(analysis.test) == "bad"
    saved = json.loads(json.dumps(analysis.to_dict()))
    assert saved["decision"]["caught"] == (is_bad & is_flagged).sum()
    assert saved["decision"]["cost"] == 10 * (is_bad & ~is_flagged).sum() + (~is_bad & is_flagged).sum()
    assert saved["decision"]["cost_of_flagging_all"] == (~is_bad).sum()
    assert saved["metrics"]["accuracy"] == pytest.approx(np.mean(is_bad == is_flagged))
    at_threshold = analysis.decision.curve.filter(threshold=analysis.decision.threshold)
    assert at_threshold["cost"].item() == saved["decision"]["cost"]
    assert f"cost {analysis.decision.cost:,.0f}" in " ".join(str(analysis).split())


@pytest.mark.parametrize("options", [{"capacity": "10%"}, {"capacity": 0.1, "cost": "miss=10, false_alarm=1"}])
def test_a_capacity_holds_on_new_rows(options):
    flagged = analysed(**options).model.predict(loans(20_000, seed=1)) == "bad"
    assert flagged.mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("seed", range(20))
def test_a_capacity_is_filled_but_never_passed_on_the_held_out_rows(analysis, seed):
    rng = np.random.default_rng(seed)
    chances = rng.random(60).round(rng.integers(1, 6)).clip(0, 0.99)
    weights = rng.integers(1, 4, 60).astype(float)
    held_out = np.column_stack([chances, 1 - chances])
    threshold = CutoffGoal(capacity=0.3).choose(analysis.model.outcome_, rng.integers(0, 2, 60), held_out, weights)
    assert np.average(chances >= threshold, weights=weights) <= 0.3 + 1e-9
    assert np.average(chances >= chances[chances < threshold].max(), weights=weights) > 0.3


def test_deciles_equal_those_of_sorted_rows():
    rng = np.random.default_rng(0)
    chances = rng.random(200)
    is_event = rng.random(200) < chances
    order = np.argsort(-chances).reshape(10, 20)
    deciles = Ranking.of(is_event, chances, None).deciles()
    assert_allclose(deciles["actual_rate"], is_event[order].mean(axis=1))
    assert_allclose(deciles["predicted_rate"], chances[order].mean(axis=1))
    assert_allclose(deciles["lowest_probability"], chances[order].min(axis=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": "miss=1,000,false_alarm=1"}, "no commas inside a number"),
        ({"cost": {"miss": 10}}, "of a miss and of a false alarm"),
        ({"cost": {"miss": 0, "false_alarm": 1}}, "above 0"),
        ({"capacity": 500}, "--top"),
        ({"capacity": 0.1, "threshold": 0.2}, "Leave one out"),
        ({"by": "regoin"}, "region"),
    ],
)
def test_unclear_arguments_are_refused(options, message):
    with pytest.raises(yg.YanagiError, match=message):
        analysed(**options)


def test_a_cost_needs_two_classes():
    with pytest.raises(yg.YanagiError, match="cost is for an outcome of two classes, but 'risk' is a number"):
        yg.analyze(LOANS, "risk", cost=COST)


def test_each_group_s_rates_equal_statsmodels(analysis):
    test = analysis.test.with_columns(called=pl.Series(analysis.tested_model.predict(analysis.test), dtype=pl.String))
    counts = {}
    for (region,), rows in test.filter(status="good").group_by("region"):
        counts[region] = ((rows["called"] == "bad").sum(), len(rows))
    found = analysis.groups.filter(column="region", measure="false_alarm_rate")
    assert found["rows"].sum() == len(test)
    for row in found.to_dicts():
        assert_allclose((row["low"], row["high"]), proportion_confint(*counts[row["group"]], method="wilson"))
        if row["group"] != "north":
            ends = confint_proportions_2indep(*counts[row["group"]], *counts["north"], compare="ratio", method="score")
            assert_allclose((row["ratio_low"], row["ratio_high"]), ends, rtol=0.02)
    assert analysis.groups.filter(column="risk", measure="error").height == 4


def noisy_in_the_west(seed, factor):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(rng.normal(size=(400, 6))).with_columns(region=rng.choice(["east", "north", "west"], 400))
    noise = rng.standard_t(3, 400) * np.where(table["region"] == "west", factor, 1)
    return table.with_columns(y=table["column_0"] + noise)


def test_a_mean_s_interval_is_student_s_and_a_tiny_group_shows_nothing():
    table = noisy_in_the_west(0, 1).with_columns(region=pl.Series(["Ann"] * 2 + ["east"] * 398))
    model = yg.LinearRegression("y ~ column_0").fit(table)
    found = group_scores(model, table, ["region"], None).filter(measure="calibration")
    errors = (model.predict(table) - table["y"].to_numpy())[2:]
    assert found["group"].to_list() == ["east", "(other)"]
    assert_allclose(found.select("low", "high").row(0), stats.ttest_1samp(errors, 0).confidence_interval())
    assert found["estimate"][1] is None


def test_weak_segments_are_named_only_beyond_chance():
    model = yg.LinearRegression("y ~ .").fit(noisy_in_the_west(99, 1))
    assert weak_segments(model, noisy_in_the_west(0, 2.5), None, 0).row(0)[:2] == ("region", "west")
    assert sum(len(weak_segments(model, noisy_in_the_west(seed, 1), None, 0)) > 0 for seed in range(40)) <= 5


def test_rows_of_one_cluster_count_as_one_witness():
    """Every cluster is one row forty times over, so the figures must be those of the single rows."""
    rng = np.random.default_rng(0)
    single = pl.DataFrame({f"x{j}": rng.normal(size=60) for j in range(8)} | {"y": rng.normal(size=60)})
    single = single.with_columns(side=pl.col("x0") > 0)
    model = yg.LinearRegression("y ~ .").fit(single)
    clusters = np.arange(60).repeat(40)
    repeated = single[clusters]
    ends = ["estimate", "low", "high"]
    expected = group_scores(model, single, ["side"], None)[ends]
    np.testing.assert_allclose(group_scores(model, repeated, ["side"], None, clusters)[ends], expected, atol=1e-12)
    assert len(weak_segments(model, repeated, None, 0))
    assert weak_segments(model, repeated, None, 0, clusters).is_empty()
