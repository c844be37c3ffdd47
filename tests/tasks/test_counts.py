"""Counts and amounts over an exposure, on policies whose true rate is known."""

import json
import re
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance, mean_tweedie_deviance

import yanagi as yg
from yanagi.analysis.review import review
from yanagi.cli.predicting import Request, predict_file
from yanagi.report import building
from yanagi.report.findings import estimates
from yanagi.tasks.counts.experience import Experience
from yanagi.tasks.counts.rate import gini


def policies_of(n_rows, seed, years=(0.05, 1.0), strength=1.0, level=1.0):
    random = np.random.default_rng(seed)
    age = random.uniform(0, 1, n_rows)
    town = random.choice(["a", "b", "c"], n_rows)
    exposure = random.uniform(*years, n_rows)
    rate = level * 0.2 * np.exp(strength * (0.5 - age + 0.5 * (town == "b")))
    table = {"age": age, "years": exposure, "town": town, "claims": random.poisson(rate * exposure)}
    return pl.DataFrame(table), rate


POLICIES = policies_of(10_000, 0)[0]
FEW = POLICIES[:2000]


def analysed(table=FEW, target="claims", **options):
    return yg.analyze(table, target, **{"exposure": "years", "model": "glm", "progress": False, **options})


@pytest.fixture(scope="module")
def glm():
    return analysed(POLICIES, by="town")


@pytest.fixture(scope="module")
def automatic():
    return analysed(POLICIES[:5000], model="auto", effort="quick")


@pytest.fixture(scope="module")
def blend():
    members = {"glm": yg.GLM(), "boosting": yg.BoostingRegressor(n_estimators=20)}
    return analysed(model=yg.Blend(members))


def test_the_glm_is_that_of_statsmodels(glm):
    matrix = np.column_stack([np.ones(len(POLICIES)), POLICIES["age"], *(POLICIES["town"] == t for t in "bc")])
    family = sm.families.Poisson()
    oracle = sm.GLM(POLICIES["claims"].to_numpy(), matrix, family, exposure=POLICIES["years"].to_numpy()).fit()
    assert glm.task == "counts"
    np.testing.assert_allclose(glm.model.predict(POLICIES), oracle.fittedvalues, rtol=1e-6)


def test_the_baseline_is_one_rate_times_the_exposure(glm):
    rate = glm.train["claims"].sum() / glm.train["years"].sum()
    deviance = mean_poisson_deviance(glm.test["claims"], rate * glm.test["years"])
    assert estimates(glm.baseline)["poisson_deviance"] == pytest.approx(deviance)
    board = dict(glm.leaderboard.select("model", "mean").rows())
    on_training_rows = mean_poisson_deviance(glm.train["claims"], rate * glm.train["years"])
    assert board["baseline"] == pytest.approx(on_training_rows, rel=1e-3)
    compared = yg.compare({"glm": glm.model}, glm.train, progress=False).table
    assert compared.filter(model="baseline")["mean"].item() == pytest.approx(on_training_rows, rel=1e-3)


def test_a_saved_model_has_that_baseline_on_other_rows(glm):
    new = policies_of(3000, 1, years=(2, 3))[0]
    new = new.with_columns(years=pl.when(pl.int_range(pl.len()) < 5).then(0).otherwise("years"))
    rate = POLICIES["claims"].sum() / POLICIES["years"].sum()
    deviance = mean_poisson_deviance(new["claims"][5:], rate * new["years"][5:])
    findings = review(glm.model, new, "new", "", 0)
    assert estimates(findings.baseline)["poisson_deviance"] == pytest.approx(deviance, rel=1e-3)


def test_every_candidate_fits_the_deviance(automatic):
    assert {"boosting", "linear", "baseline"} <= set(automatic.leaderboard["model"])
    assert set(automatic.leaderboard["metric"]) == {"poisson_deviance"}
    new, rate = policies_of(2000, 2)
    assert np.corrcoef(automatic.model.augment(new)["fitted_rate"], rate)[0, 1] > 0.9


@pytest.mark.parametrize("name", ["boosting", "additive", "network", "lasso"])
def test_a_prediction_is_in_proportion_to_the_exposure(name):
    settings = {"network": {"max_steps": 60, "n_networks": 2, "width": 16}}.get(name)
    model = analysed(model=name, settings=settings, effort="quick").model
    np.testing.assert_allclose(model.predict(FEW.with_columns(pl.col("years") / 3)), model.predict(FEW) / 3)
    assert model.predict(FEW).sum() == pytest.approx(FEW["claims"].sum(), rel=0.15)


def test_weights_count_as_repeated_rows():
    counts = np.arange(len(FEW)) % 3
    weighted = analysed(FEW.with_columns(w=counts), weights="w").model
    repeated = analysed(FEW[np.repeat(np.arange(len(FEW)), counts)]).model
    np.testing.assert_allclose(weighted.predict(FEW), repeated.predict(FEW), rtol=1e-6)


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
@pytest.mark.parametrize(
    "model", [yg.GLM(), yg.BoostingRegressor(n_estimators=10), yg.Workflow(yg.Recipe().impute(), yg.GLM())]
)
def test_a_model_of_the_users_own_gets_the_loss_and_the_exposure(model, tmp_path):
    table = FEW.with_columns(age=pl.when(pl.int_range(pl.len()) % 50 > 0).then("age"))
    analysed(table, model=model).model.save(tmp_path / "model.yanagi")
    fitted = yg.load(tmp_path / "model.yanagi")
    added = fitted.augment(table)
    np.testing.assert_allclose(added["fitted"], added["fitted_rate"] * table["years"])
    assert "years" not in yg.reasons(fitted, table[:20], progress=False).table["feature"]


@pytest.mark.parametrize("fixture", ["glm", "blend"])
def test_explanations_are_of_the_rate(fixture, request):
    model = request.getfixturevalue(fixture).model
    rows = FEW[:30]
    rates = model.augment(rows)["fitted_rate"].to_numpy()
    reasons = yg.reasons(model, rows, n=3, progress=False)
    assert (reasons.unit, set(reasons.table["feature"])) == ("percent", {"age", "town"})
    factors = reasons.table.group_by("row", maintain_order=True).agg((pl.col("effect") + 1).product())["effect"]
    np.testing.assert_allclose(reasons.base * factors.to_numpy(), rates, rtol=1e-5)
    shap = yg.shap_values(model, rows, scale="response", progress=False)
    assert shap.features == ["age", "town"]
    np.testing.assert_allclose(shap.base_value + shap.values.sum(axis=1), rates)
    importance = yg.permutation_importance(model, FEW, progress=False)
    assert set(importance.table["feature"]) == {"age", "town"}
    assert importance.baseline == pytest.approx(mean_poisson_deviance(FEW["claims"], model.predict(FEW)))
    curve = yg.partial_dependence(model, rows, "town").table
    at_b = model.predict(rows.with_columns(town=pl.lit("b"), years=1.0)).mean()
    assert curve.filter(value="b")["estimate"].item() == pytest.approx(at_b)


def test_what_if_changes_the_count_and_not_the_rate(glm):
    table = yg.what_if(glm.model, FEW, {"years": "*0.5"}, row=0).table
    assert table["prediction"][1] == pytest.approx(table["prediction"][0] / 2)
    assert table["prediction_rate"].n_unique() == 1


def test_groups_are_compared_by_their_rates(glm):
    rows = glm.test.filter(town="b")
    found = glm.groups.filter(group="b", measure="actual")["estimate"].item()
    assert found == pytest.approx(rows["claims"].sum() / rows["years"].sum())


def test_the_command_writes_the_count_and_the_rate(blend, tmp_path):
    blend.model.save(tmp_path / "model.yanagi")
    new = pl.DataFrame({"age": 0.3, "town": "a", "years": [1.0, 0.5, 0.0, None, -1.0]})
    new.write_csv(tmp_path / "new.csv")
    with pytest.warns(yg.YanagiWarning) as caught:
        predict_file(
            tmp_path / "model.yanagi", str(tmp_path / "new.csv"), tmp_path / "out.csv", Request(n_reasons=2), None, {}
        )
    assert [each.message.notice.count for each in caught if each.message.notice.code == "no_exposure"] == [2]
    out = pl.read_csv(tmp_path / "out.csv")
    rate = out["pred_claims_rate"].unique().item()
    np.testing.assert_allclose(out["pred_claims"], [rate, rate / 2, 0, np.nan, np.nan], rtol=1e-5)
    assert out["reason_1"].n_unique() == 1


def test_rows_without_exposure_are_left_out_with_their_claims_counted():
    extra = pl.DataFrame({"age": 0.5, "years": [0.0, 0.0, None], "town": "a", "claims": [0, 2, 1]})
    with pytest.warns(yg.YanagiWarning) as caught:
        analysis = analysed(pl.concat([extra, FEW], how="vertical_relaxed"))
    notices = [each.message.notice for each in caught]
    assert [(each.code, each.count, each.details["total"]) for each in notices] == [
        ("zero_exposure", 2, "2"),
        ("missing_exposure", 1, "1"),
    ]
    assert all(str(notice) in analysis.notes for notice in notices)
    np.testing.assert_allclose(analysis.model.predict(FEW), analysed().model.predict(FEW))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (FEW.with_columns(pl.col("years") - 0.1), {}, "negative or infinite in"),
        (FEW.with_columns(years=0), {}, "0 or missing in every row"),
        (FEW.with_columns(pl.col("claims") - 1), {}, "cannot be negative"),
        (FEW, {"exposure": "town"}, "must hold numbers"),
        (FEW, {"exposure": FEW["years"]}, "name of a column"),
        (FEW, {"exposure": "claims"}, "is the outcome"),
        (FEW, {"weights": "years"}, "counts for more already"),
        (FEW, {"drop": "years"}, "cannot also be dropped"),
        (FEW, {"task": "regression"}, "for counts or amounts"),
        (FEW, {"target": None, "formula": "claims ~ age + years"}, "cannot be a predictor too"),
        (FEW, {"target": None, "formula": "log1p(claims) ~ ."}, "plain column"),
        (FEW, {"target": None, "formula": "claims ~ . + offset(log(years))"}, "given twice"),
        (
            FEW,
            {"target": None, "formula": "claims ~ . + offset(age)", "exposure": None, "task": "counts"},
            "only offset",
        ),
        (FEW, {"model": "forest"}, "cannot model counts"),
        (FEW, {"model": PoissonRegressor()}, "cannot model counts"),
        (FEW, {"model": yg.BoostingRegressor(loss="huber")}, "cannot model counts"),
        (FEW, {"model": "boosting", "settings": {"loss": "absolute_error"}}, "multiply"),
        (FEW, {"settings": {"link": "identity"}}, "multiply"),
        (FEW, {"metric": "pinball_0.9"}, "no quantile"),
    ],
)
def test_what_cannot_be_right_is_refused(table, options, message):
    with pytest.raises(yg.YanagiError, match=message):
        analysed(table, **options)


def test_intervals_are_refused_by_name(glm):
    for ask in (
        lambda: glm.model.predict_interval(FEW),
        lambda: glm.model.calibrate(FEW),
        lambda: yg.what_if(glm.model, FEW[:1], {}, level=0.9),
        lambda: Request(level=0.9).check(glm.model),
    ):
        with pytest.raises(yg.YanagiError, match="no prediction intervals"):
            ask()
    low, high = glm.model.predict_interval(FEW, kind="confidence").T
    assert ((low < glm.model.predict(FEW)) & (glm.model.predict(FEW) < high)).all()


def costs():
    sizes = np.random.default_rng(0).gamma(2 * POLICIES["claims"].to_numpy(), 500).round()
    return POLICIES.drop("claims").with_columns(cost=sizes)[:4000]


@pytest.mark.parametrize(
    ("options", "power"),
    [({}, 1.5), ({"settings": {"tweedie_power": 1.2}}, 1.2), ({"metric": "tweedie_deviance_1.7"}, 1.7)],
)
def test_amounts_are_fitted_and_judged_by_the_tweedie_deviance(options, power):
    analysis = analysed(costs(), "cost", **options)
    assert (analysis.task, analysis.model.family, analysis.model.tweedie_power) == ("amounts", "tweedie", power)
    deviance = mean_tweedie_deviance(analysis.test["cost"], analysis.tested_model.predict(analysis.test), power=power)
    assert analysis.metrics.row(0)[:2] == (f"tweedie_deviance_{power}", pytest.approx(deviance))


def test_counts_need_no_exposure():
    analysis = analysed(exposure=None, task="counts")
    assert (analysis.model.family, analysis.model.schema_.names) == ("poisson", ["age", "years", "town"])
    assert "fitted_rate" not in analysis.model.augment(FEW).columns


def test_an_outcome_that_looks_like_a_count_gets_a_suggestion():
    def suggestions(table, target, **options):
        notes = analysed(table, target, exposure=None, model="linear", **options).notes
        return " ".join(note for note in notes if "looks like a" in note)

    assert "If 'years' is each row's time at risk" in suggestions(FEW, "claims")
    assert "--task amounts" in suggestions(costs().drop("years"), "cost")
    assert not suggestions(FEW, "claims", task="regression")
    assert not suggestions(FEW.with_columns(stars=np.arange(len(FEW)) % 6), "stars")


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "ok"),
        ({"years": (0.02, 0.2)}, "ok"),
        ({"years": (2, 4)}, "ok"),
        ({"level": 1.6}, "degraded"),
        ({"strength": -1.0}, "degraded"),
    ],
)
def test_a_shift_in_exposure_alone_is_no_decline(glm, change, verdict):
    assert yg.check(glm.model, policies_of(8000, 3, **change)[0]).verdict == verdict


def test_a_check_gives_the_deviance_as_the_fit_did(glm):
    new = policies_of(2000, 4)[0]
    result = yg.check(glm.model, pl.concat([new, new[:5].with_columns(years=0.0)]))
    then, now, baseline = result.scores.filter(measure="poisson_deviance").row(0)[1:]
    assert then == pytest.approx(glm.metrics.filter(metric="poisson_deviance")["estimate"].item())
    assert now == pytest.approx(mean_poisson_deviance(new["claims"], glm.model.predict(new)))
    rate = glm.findings.table["claims"].sum() / glm.findings.table["years"].sum()
    assert baseline == pytest.approx(mean_poisson_deviance(new["claims"], rate * new["years"]), rel=1e-3)
    assert "Actual rate" in str(result) and "Actual mean" not in str(result)


def test_saved_models_are_compared_by_deviance_and_repeated(glm, blend):
    new = policies_of(2000, 4)[0]
    table = yg.compare({"glm": glm.model, "blend": blend.model}, new, refit=False).table
    assert table.filter(model="glm")["mean"].item() == pytest.approx(
        mean_poisson_deviance(new["claims"], glm.model.predict(new))
    )
    assert yg.analyze(new, like=glm.model, progress=False).model.outcome_.exposure == "years"


def test_gini_is_that_of_all_pairs():
    random = np.random.default_rng(0)
    exposures = random.uniform(0.1, 1, 200)
    predicted = random.integers(1, 9, 200) / 4
    counts = random.poisson(predicted * exposures)
    pairs = np.outer(counts, exposures) * np.sign(predicted[:, None] - predicted)
    assert gini(counts / exposures, predicted, exposures) == pytest.approx(pairs.sum() / counts.sum() / exposures.sum())
    assert gini(counts / exposures, np.ones(200), exposures) == 0


def test_bands_have_equal_exposure_and_intervals_that_hold():
    held = []
    for seed in range(20):
        table, rate = policies_of(4000, seed)
        bands = Experience.of(table["claims"].to_numpy(), rate, table["years"].to_numpy()).bands
        np.testing.assert_allclose(bands["exposure"], table["years"].sum() / 10, rtol=0.01)
        assert bands["actual"].sum() == table["claims"].sum()
        held += ((bands["ratio_low"] <= 1) & (bands["ratio_high"] >= 1)).to_list()
    assert 0.9 < np.mean(held) < 0.99


def page_of(findings, monkeypatch, language="en"):
    @contextmanager
    def no_pictures():
        yield lambda plot: lambda: '<svg width="1" height="1"></svg>'

    monkeypatch.setattr(building, "renderer", no_pictures)
    return building.build_report(findings, language=language)


def test_a_model_that_gains_little_is_trusted_unless_that_is_chance():
    weak = analysed(policies_of(30_000, 0, strength=0.5)[0])
    assert 0 < weak.findings.gain < 0.02 * estimates(weak.baseline)["poisson_deviance"]
    assert not any("Do not rely" in note or "not in proportion" in note for note in weak.notes)
    noise = analysed(policies_of(5000, 0, strength=0)[0])
    assert any("Do not rely" in note for note in noise.notes)


def test_claims_that_are_not_in_proportion_get_a_caution():
    table = POLICIES.with_columns(pl.col("years") ** 2)
    assert any("claims is not in proportion to years" in note for note in analysed(table).notes)


def test_the_report_has_the_bands_and_the_relativities(glm, monkeypatch):
    report = page_of(glm.findings, monkeypatch)
    tables = dict(report.page.tables())
    assert sum(int(row[2]) for row in tables["Actual against expected"].rows) == glm.test["claims"].sum()
    assert len(tables["Actual against expected"].rows) == 10
    factors = np.exp([0, *glm.tested_model.coef_[1:]])
    base = glm.test.group_by("town").agg(pl.col("years").sum()).sort("town")["years"].arg_max()
    assert [row[2] for row in tables["Relativities of town"].rows] == [f"{f:.2f}" for f in factors / factors[base]]
    assert not any("years" in row[0] for _, table in report.page.tables() for row in table.rows)
    assert "相対係数" in page_of(glm.findings, monkeypatch, "ja").html
    figures = json.loads(json.dumps(glm.to_dict(), allow_nan=False))
    assert figures["expected"] == pytest.approx(glm.tested_model.predict(glm.test).sum())


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
@pytest.mark.parametrize(
    "rows",
    [
        FEW[:300].drop("claims"),
        FEW[:300].with_columns(claims=0),
        FEW[:3],
        FEW[:300].with_columns(years=pl.Series([0, None, 1] * 100)),
    ],
    ids=["no outcome", "no claims", "three rows", "no exposure"],
)
def test_a_saved_model_is_explained_on_awkward_rows(blend, rows, monkeypatch):
    html = page_of(review(blend.model, rows, "new", "", 0), monkeypatch).html
    assert "as a rate times" in html
    assert not re.search(r"\b(nan|inf)\b", html)


def test_amounts_and_plain_counts_have_the_same_report(monkeypatch):
    for analysis in (analysed(costs(), "cost", model="additive"), analysed(exposure=None, task="counts")):
        assert "Actual against expected" in dict(page_of(analysis.findings, monkeypatch).page.tables())


def test_a_model_that_reads_text_is_checked():
    common = ["the", "car", "was", "parked", "near", "an", "old", "red", "house", "at", "night"]
    words = np.random.default_rng(0).choice(common, (len(FEW), 7))
    table = FEW.with_columns(
        note=pl.Series(map(" ".join, words)) + pl.Series([" fine", " crash"])[FEW["claims"].clip(0, 1)]
    )
    model = analysed(table, model="boosting", effort="quick").model
    assert model.schema_["note"].kind == "text"
    assert yg.check(model, table.drop("claims").with_columns(pl.col("age").reverse())).verdict == "ok"
