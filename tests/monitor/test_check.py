import json
import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

import yanagi as yg
from yanagi.core.number_format import pair_text, percent
from yanagi.io import scoring
from yanagi.monitor import watching


def bookings(n_rows, seed):
    rng = np.random.default_rng(seed)
    nights = rng.gamma(3, 1, n_rows)
    room = rng.choice(["single", "double", "suite"], n_rows, p=[0.5, 0.4, 0.1])
    price = 50 + 20 * nights + 40 * (room == "suite") + rng.normal(0, 10, n_rows)
    return pl.DataFrame(
        {
            "nights": nights,
            "room": room,
            "noise": rng.normal(size=n_rows),
            "day": pl.Series(19000 + 200 * seed + rng.integers(0, 200, n_rows)).cast(pl.Date),
            "price": price,
        }
    )


def with_classes(table):
    return table.with_columns(dear=pl.when(pl.col("price") > 140).then(pl.lit("yes")).otherwise(pl.lit("no"))).drop(
        "price"
    )


@pytest.fixture(scope="module")
def analysed():
    return yg.analyze(bookings(2000, 0), "price", model="linear")


@pytest.fixture(scope="module", params=["analysed", "fitted"])
def model(request, analysed):
    return analysed.model if request.param == "analysed" else yg.Ridge(formula="price ~ .").fit(bookings(2000, 0))


def test_rows_like_the_training_rows_are_ok_though_they_are_later(model):
    verdicts = [yg.check(model, bookings(n_rows, seed)).verdict for seed in range(1, 5) for n_rows in (8, 60, 1500)]
    assert set(verdicts) == {"ok"}


@pytest.mark.parametrize(
    ("changed", "change"),
    [
        (pl.col("nights") * 100, "out_of_range"),
        (pl.col("nights") * 0.6, "lower"),
        (pl.lit(3.0).alias("nights"), "constant"),
        (pl.when(pl.col("noise") > 0).then("nights").alias("nights"), "missing"),
        (pl.col("room").replace("double", "twin"), "new_levels"),
    ],
)
def test_a_leading_column_that_changes_is_named(model, changed, change):
    result = yg.check(model, bookings(1000, 1).with_columns(changed).drop("price"))
    assert result.verdict == "drifted"
    assert result.columns.filter("has_drifted").select("column", "change").rows() == [
        (changed.meta.output_name(), change)
    ]
    assert changed.meta.output_name() in result.sentence


def test_drift_in_a_column_that_does_not_matter_is_shown_and_let_pass(model):
    result = yg.check(model, bookings(1000, 1).with_columns(pl.col("noise") + 2))
    assert result.verdict == "ok"
    assert result.columns.filter(column="noise")["drift"].item() > 1


def test_a_rare_flag_that_never_shows_is_caught():
    flag = np.arange(4000) % 100 == 0
    table = pl.DataFrame({"flag": flag, "y": 50.0 * flag + np.random.default_rng(0).normal(size=4000)})
    model = yg.LinearRegression("y ~ flag").fit(table)
    assert yg.check(model, {"flag": [False] * 2000}).verdict == "drifted"
    assert yg.check(model, {"flag": [False] * 50}).verdict == "ok"


def test_prices_that_rise_degrade_the_model_and_show_by_period(model):
    rows = bookings(1500, 1)
    is_late = pl.col("day") > pl.col("day").median()
    rows = rows.with_columns(pl.col("price") * pl.when(is_late).then(1.4).otherwise(1))
    result = yg.check(model, rows)
    assert result.verdict == "degraded"
    now = dict(result.scores.select("measure", "now").rows())
    low, high = model.predict_interval(rows).T
    assert now["rmse"] == pytest.approx(root_mean_squared_error(rows["price"], model.predict(rows)))
    assert now["coverage"] == pytest.approx(
        np.mean((low <= rows["price"].to_numpy()) & (rows["price"].to_numpy() <= high))
    )
    assert now["bias"] == pytest.approx(np.mean(model.predict(rows) - rows["price"].to_numpy()))
    assert result.periods["rows"].sum() == 1500
    assert result.periods["coverage"][1] > 0.8 > 0.3 > result.periods["coverage"][-2]


def test_scores_then_are_those_of_the_test_and_the_baseline_is_that_of_training(analysed):
    rows = bookings(500, 1).with_columns(pl.col("price") + 100)
    rmse = yg.check(analysed.model, rows).scores.row(0, named=True)
    assert rmse["then"] == pytest.approx(analysed.metrics["estimate"][0])
    constant = np.full(500, bookings(2000, 0)["price"].mean())
    assert rmse["baseline"] == pytest.approx(root_mean_squared_error(rows["price"], constant))


@pytest.mark.parametrize("is_analysed", [True, False])
def test_classes_that_lose_their_link_to_the_columns_degrade_the_model(is_analysed):
    train = with_classes(bookings(1500, 0))
    model = (
        yg.analyze(train, "dear", model="ridge").model if is_analysed else yg.LogisticRegression("dear ~ .").fit(train)
    )
    rows = with_classes(bookings(600, 1))
    result = yg.check(model, rows)
    assert result.verdict == "ok"
    assert result.scores.filter(measure="log_loss")["now"].item() == pytest.approx(
        log_loss(rows["dear"], model.predict_proba(rows))
    )
    assert yg.check(model, rows.with_columns(pl.col("dear").shuffle(0))).verdict == "degraded"


def test_a_file_in_many_batches_gives_what_the_table_does(model, tmp_path, monkeypatch):
    rows = bookings(3000, 1).with_columns(pl.col("nights") * 1.5)
    rows.write_csv(tmp_path / "new.csv")
    monkeypatch.setattr(watching, "_FEWEST_ROWS_KEPT", 1000)
    monkeypatch.setattr(watching, "_MOST_CELLS_KEPT", 1000)
    whole = yg.check(model, rows)
    monkeypatch.setattr(scoring, "_MOST_BYTES", 20_000)
    streamed = yg.check(model, tmp_path / "new.csv")
    assert json.dumps(streamed.to_dict()) == json.dumps(whole.to_dict())
    assert streamed.n_rows == 3000
    assert streamed.periods["rows"].sum() <= 1000


def test_training_rows_are_recognised_after_saving(model, tmp_path):
    model.save(tmp_path / "model.yanagi")
    model = yg.load(tmp_path / "model.yanagi")
    half_seen = pl.concat([bookings(2000, 0)[:300], bookings(300, 1)])
    with pytest.warns(yg.YanagiWarning, match="About 50% of these rows"):
        assert yg.check(model, half_seen).training_share == pytest.approx(0.5, abs=0.05)
    with pytest.warns(yg.YanagiWarning, match="fitted to"):
        model.calibrate(bookings(2000, 0)[:40])


@pytest.mark.filterwarnings("error")
def test_rows_that_equal_training_rows_by_chance_are_not_taken_for_them():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.integers(0, 6, 2000) for name in "abcdy"})
    model = yg.LinearRegression("y ~ .").fit(table[:1000])
    assert yg.check(model, table[1000:]).training_share == 0


def test_a_model_of_format_1_is_told_what_it_lacks():
    from pathlib import Path

    model = yg.load(next(Path(__file__).parents[1].glob("storage/fixtures/*1/*.yanagi")))
    with pytest.raises(yg.YanagiError, match="format 1"):
        yg.check(model, bookings(10, 0))
    with pytest.raises(yg.YanagiError, match="format 1"):
        yg.analyze(bookings(100, 0), like=model)


def test_like_repeats_the_choices_that_are_not_given_anew():
    first = yg.analyze(
        with_classes(bookings(400, 0)), "dear", model="ridge", drop="noise", capacity="10%", metric="roc_auc"
    )
    newer = with_classes(bookings(400, 1))
    again = yg.analyze(newer, like=first.model)
    assert (
        again.to_dict()
        == yg.analyze(newer, "dear", model="ridge", drop="noise", capacity=0.1, metric="roc_auc").to_dict()
    )
    changed = yg.analyze(newer, like=first.model, drop=(), threshold=0.3)
    assert ("noise" in changed.model.schema_.names, changed.model.threshold_) == (True, 0.3)
    weighted = yg.analyze(newer, "dear", model="ridge", weights=np.ones(400))
    with pytest.raises(yg.YanagiError, match="'weights'"):
        yg.analyze(newer, like=weighted.model)


def test_saved_models_differ_as_a_paired_t_test_says():
    from scipy import stats

    train = bookings(60, 0)
    rows = bookings(100, 1)  # so that the jackknife leaves out one row at a time
    models = {
        "plain": yg.LinearRegression("price ~ nights").fit(train),
        "log": yg.LinearRegression("log(price) ~ .").fit(train),
    }
    result = yg.compare(models, rows, refit=False, metrics="mae")
    errors = {
        name: np.abs(model.predict(rows, scale="original") - rows["price"].to_numpy()) for name, model in models.items()
    }
    assert result.table["p_value"][1] == pytest.approx(stats.ttest_rel(*errors.values()).pvalue)
    assert dict(result.table.select("model", "mean").rows()) == pytest.approx(
        {name: each.mean() for name, each in errors.items()}
    )
    with pytest.raises(yg.YanagiError, match="folds"):
        yg.compare(models, rows, refit=False, folds=3)


def test_a_warning_that_only_one_of_the_saved_models_gives_names_it():
    train = bookings(300, 0)
    models = {
        "old": yg.TreeRegressor(formula="price ~ nights + room").fit(train.filter(pl.col("room") != "suite")),
        "new": yg.TreeRegressor(formula="price ~ nights + room").fit(train),
    }
    with pytest.warns(yg.YanagiWarning, match="For 'old': Column 'room': 'suite'") as caught:
        yg.compare(models, bookings(300, 1), refit=False)
    assert len(caught) == 1


@pytest.mark.parametrize("n_seen", [80, 1000])
def test_a_model_that_has_learned_rows_by_heart_does_not_win_by_them(n_seen):
    seen = bookings(1000, 1)
    new = bookings(1000, 2)
    models = {
        "old": yg.LinearRegression("price ~ nights + room").fit(bookings(1000, 0)),
        "new": yg.TreeRegressor(formula="price ~ nights + room", min_samples_leaf=1, max_depth=None).fit(seen),
    }
    with pytest.raises(yg.YanagiError, match="about 100% of its rows are ones that 'new' was fitted to"):
        yg.compare(models, seen, refit=False)
    with pytest.warns(yg.YanagiWarning, match="left out"):
        result = yg.compare(models, pl.concat([seen[:n_seen], new]), refit=False)
    assert result.best == "old" and result.n_left_out >= n_seen
    assert f"{result.n_rows:,} rows (of {result.n_rows + result.n_left_out:,}) that no model" in result.sentence
    assert yg.compare(models, new, refit=False).n_left_out == 0


def test_models_are_not_ranked_where_the_training_rows_cannot_be_told_from_the_others():
    seen = bookings(20_000, 0)  # more than a model keeps fingerprints of
    models = {name: yg.LinearRegression(f"price ~ nights + {name}").fit(seen) for name in ("room", "noise")}
    with pytest.raises(yg.YanagiError, match="cannot be ranked"):
        yg.compare(models, pl.concat([seen[:1000], bookings(1000, 1)]), refit=False)


def test_an_analysed_model_tells_all_its_training_rows_from_new_ones(tmp_path):
    seen = bookings(20_000, 0)
    yg.analyze(seen, "price", model="linear").model.save(tmp_path / "model.yanagi")
    models = {
        "new": yg.load(tmp_path / "model.yanagi"),
        "old": yg.LinearRegression("price ~ nights").fit(bookings(99, 2)),
    }
    new = bookings(1000, 1)
    with pytest.warns(yg.YanagiWarning, match="About 50% of these rows"):
        result = yg.compare(models, pl.concat([seen[:1000], new]), refit=False)
    assert result.n_rows == pytest.approx(880, abs=40)
    assert yg.compare(models, new, refit=False).n_left_out == 0


def with_copies(rows, seed):
    """As where a party books several rooms at once."""
    rng = np.random.default_rng(seed)
    repeats = np.where(rng.random(len(rows)) < 0.15, rng.integers(2, 12, len(rows)), 1)
    return rows[np.repeat(np.arange(len(rows)), repeats)]


def test_copies_among_the_training_rows_do_not_hide_them_from_an_analysed_model():
    seen = with_copies(bookings(2000, 0), 0)
    new = with_copies(bookings(2000, 1), 1)
    model = yg.analyze(seen, "price", model="linear").model
    with pytest.warns(yg.YanagiWarning, match="fitted to"):
        assert yg.check(model, pl.concat([seen[:1000], new])).training_share == pytest.approx(0.2, abs=0.06)
    assert yg.check(model, new).training_share == 0


def test_a_long_table_of_many_copies_is_recognised_by_a_sample_of_its_rows():
    seen = with_copies(bookings(60_000, 0), 0)
    model = yg.LinearRegression("price ~ .").fit(seen)
    with pytest.warns(yg.YanagiWarning, match="fitted to"):
        assert yg.check(model, seen).training_share > 0.8
    assert yg.check(model, with_copies(bookings(20_000, 1), 1)).training_share == 0


def test_a_model_that_left_out_incomplete_rows_may_still_have_more_than_its_fingerprints():
    seen = bookings(20_000, 0).with_columns(pl.when(pl.int_range(20_000) < 9000).then("nights"))
    with pytest.warns(yg.YanagiWarning):
        models = {name: yg.LinearRegression(f"price ~ nights + noise + {name}").fit(seen) for name in ("room", "1")}
    with pytest.raises(yg.YanagiError, match="cannot be ranked"):
        yg.compare(models, pl.concat([seen[:1000], bookings(1000, 1)]), refit=False)


def test_rare_levels_that_analyze_hides_are_neither_missing_nor_drift():
    rng = np.random.default_rng(0)
    shop = rng.zipf(1.3, 2000) % 500
    table = pl.DataFrame({"shop": [f"s{k}" for k in shop], "y": (shop % 3) + rng.normal(0, 0.3, 2000)})
    model = yg.analyze(table[:1000], "y", model="tree").model
    assert model.schema_["shop"].has_missing
    result = yg.check(model, table[1000:])
    assert (result.verdict, result.columns["missing_then"].item()) == ("ok", 0)
    emptied = yg.check(model, table[1000:].select(pl.when(pl.col("y") > 1).then("shop")))
    assert emptied.columns["change"].item() == "missing"


def test_the_sentence_names_the_column_behind_a_decline_and_the_scale_of_the_score():
    old, new = yg.initial_split(yg.datasets.diamonds()[::20], prop=0.5)
    model = yg.analyze(old, formula="log(price) ~ log(carat)", model="linear").model
    result = yg.check(model, new.with_columns(new["carat"] * 0.2))
    then, now = np.expm1(result.scores.filter(measure="rmse").select("then", "now").row(0))
    assert f"RMSE as a share of price has gone from {percent(then)} to {percent(now)}" in result.sentence
    assert "carat" in result.sentence and "log" not in result.sentence
    assert re.search(r"expects price to average [\d,]+, where the actual mean is [\d,]+[;.]", result.sentence)


def test_the_error_of_another_transform_is_given_by_its_growth():
    old, new = yg.initial_split(yg.datasets.diamonds()[::20], prop=0.5)
    model = yg.analyze(old, formula="sqrt(price) ~ carat", model="linear").model
    assert "its RMSE has grown by" in yg.check(model, new.with_columns(new["carat"] * 0.2)).sentence


@pytest.mark.parametrize(
    ("means", "texts"),
    [((133.02, 215.2), ("133", "215")), ((9.5, 12), ("9.5", "12.0")), ((100.21, 100.44), ("100.2", "100.4"))],
)
def test_two_means_have_the_same_decimals(means, texts):
    assert pair_text(*means) == texts


def test_a_recipe_that_logs_the_outcome_has_the_baseline_of_a_formula_that_does():
    old, new = yg.initial_split(yg.datasets.diamonds()[::20], prop=0.5)
    by_recipe = yg.Workflow(yg.Recipe("price ~ carat").log("price"), yg.LinearRegression()).fit(old)
    by_formula = yg.LinearRegression("log(price) ~ carat").fit(old)
    baselines = [yg.check(model, new).scores["baseline"][0] for model in (by_recipe, by_formula)]
    assert baselines[0] == pytest.approx(baselines[1])
