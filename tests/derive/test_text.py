import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import yanagi as yg
from tests.texts import reviews
from yanagi.arrays.row_set import RowSet
from yanagi.data.schema import Schema
from yanagi.data.text.grams import Grams
from yanagi.data.text.opening import opened
from yanagi.derive.lesson import Lesson
from yanagi.derive.text import TextScores
from yanagi.derive.text_reading import numbers_in
from yanagi.explain.words import word_effects
from yanagi.losses.regression import HalfSquaredError

N_ROWS = 400
TABLE = reviews(N_ROWS)
NEW = reviews(200, seed=1)
ODD = pl.DataFrame({"review": [None, "", " ", "🙂\x00", "superb " * 5000, "ＳＵＰＥＲＢ"], "x": [0.0] * 6})


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table["y"].to_numpy()) ** 2))


@pytest.fixture(scope="module", params=["boosting", "workflow"])
def model(request):
    if request.param == "boosting":
        return yg.BoostingRegressor("y ~ review + I(2 * x)").fit(TABLE)
    return yg.Workflow(yg.Recipe("y ~ .").text(), yg.Ridge()).fit(TABLE)


def proposal_for(table, **roles):
    schema, features = opened(*Schema.learn_and_encode(table, ["review"]), ["review"])
    rows = RowSet(features=features, outcome=table["y"].to_numpy(), **roles)
    return TextScores.propose(Lesson.of(rows, schema, HalfSquaredError(), 0))[0]


def moved_by(table, changed, hidden=None, **roles):
    """Which rows' held-out values follow the outcomes of some rows, which trade places."""
    outcome = table["y"].to_numpy().copy()
    outcome[changed] = outcome[changed][::-1]
    before = proposal_for(table, **roles).held_out(hidden)
    after = proposal_for(table.with_columns(y=outcome), **roles).held_out(hidden)
    return np.abs(np.subtract(after, before)).max(axis=0) > 1e-4


def test_no_score_knows_its_own_group_the_future_or_the_judges():
    groups = np.arange(N_ROWS) // 20
    moved = moved_by(TABLE, groups == 3, groups=groups)
    assert moved.any() and not moved[groups == 3].any()
    moved = moved_by(TABLE, slice(200, 240), time=np.arange(N_ROWS, dtype=float))
    assert moved[240:].any() and not moved[:240].any()
    repeated = TABLE.with_columns(review=TABLE["review"].gather(np.arange(N_ROWS) % 40))
    assert moved_by(repeated, groups == 3, groups=groups).any()
    assert not moved_by(repeated, groups == 3, groups == 3, groups=groups).any()


def test_only_grams_of_five_rows_are_kept_whatever_their_weight():
    weights = np.where(np.arange(N_ROWS) == 0, 100.0, 1.0)
    words, letters = proposal_for(TABLE, weights=weights).derived.reader.projections
    assert Grams.of(["superb"], "words").hashes[0] in words.vocabulary.hashes
    assert not np.isin(Grams.of(["zebulon"], "words").hashes, words.vocabulary.hashes).any()
    assert not np.isin(Grams.of(["zz"], "letters").hashes, letters.vocabulary.hashes).any()


def test_weights_decide_between_rows_that_disagree():
    both = pl.concat([TABLE, TABLE.with_columns(y=-pl.col("y"))])
    for sign in (1, -1):
        scores = proposal_for(both, weights=np.repeat([5.0, 1.0][::sign], N_ROWS)).held_out(None)[0]
        assert sign * np.corrcoef(scores[:N_ROWS], TABLE["y"])[0, 1] > 0.6


def test_numbers_are_read_as_people_write_them():
    assert numbers_in("190nm@ 1,750-3000rpm 7") == [190, 1750, 3000]
    assert numbers_in("1,5 kg 22.74") == [1.5, 22.74]


def test_new_strings_are_read_by_their_words(model):
    assert rmse(model, NEW) < 0.65
    assert np.isfinite(model.predict(ODD)).all()
    alone = [model.predict(NEW[k : k + 1])[0] for k in range(3)]
    np.testing.assert_allclose(alone, model.predict(NEW.to_pandas())[:3], rtol=1e-12)


def test_japanese_is_read_too_and_only_by_the_default_model():
    table = reviews(language="ja")
    new = reviews(200, "ja", seed=1)
    assert rmse(yg.BoostingRegressor("y ~ .").fit(table), new) < 0.65
    with pytest.warns(yg.YanagiWarning):
        assert rmse(yg.BoostingRegressor("y ~ .", derive=False).fit(table), new) > 1.5


def test_a_saved_model_predicts_the_same_and_names_nobody(model, tmp_path):
    model.save(tmp_path / "model.yanagi")
    for copy in (yg.load(tmp_path / "model.yanagi"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(NEW), model.predict(NEW))
    assert b"ebulon" not in pickle.dumps(model)


def test_explanations_speak_of_the_users_column(model):
    shap = yg.shap_values(model, NEW)
    assert shap.importance["feature"].to_list() == ["review", "x"]
    np.testing.assert_allclose(shap.values.sum(axis=1) + shap.base_value, model.predict(NEW), atol=1e-5)
    assert yg.permutation_importance(model, NEW).table["feature"].to_list() == ["review", "x"]
    curve = yg.partial_dependence(model, NEW, "x", grid=[0.5]).table["estimate"][0]
    assert curve == pytest.approx(model.predict(NEW.with_columns(x=0.5)).mean())
    curve = yg.partial_dependence(model, NEW, "review", grid=["an awful box"]).table["estimate"][0]
    assert curve == pytest.approx(model.predict(NEW.with_columns(review=pl.lit("an awful box"))).mean())


def test_a_words_effect_is_what_deleting_it_takes_away(model):
    rows = NEW[:30]
    found = word_effects(model, rows, "review", None, 0)
    holding = rows.filter(pl.col("review").str.contains("superb"))
    without = holding.with_columns(pl.col("review").str.replace("superb", ""))
    expected = np.mean(model.predict(holding) - model.predict(without))
    assert found.effects[found.words.index("superb"), 0] == pytest.approx(expected)
    assert expected > 1 and "zebulon" not in found.words


def test_many_classes_and_missing_text():
    def labelled(table):
        return table.with_columns(
            review=pl.when(pl.col("x") < 1.5).then("review"),
            y=np.array(["low", "middle", "high"])[np.digitize(table["y"], [-1, 1])],
        )

    table = labelled(TABLE)
    assert yg.BoostingClassifier("y ~ .").fit(table).score(labelled(NEW)) > 0.8
    baked = yg.Recipe("y ~ review").text(topics=1).prep(table).bake(ODD)
    assert baked.columns[:4] == ["review_words_high", "review_words_low", "review_words_middle", "review_topic_1"]
    assert baked.row(0) == baked.row(1) == baked.row(2)


@pytest.mark.filterwarnings("ignore:.*never seen in training")
@pytest.mark.parametrize("n_texts", [1200, 100])
def test_a_random_outcome_stays_unpredictable(n_texts):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 4)) for _ in range(300)]
    texts = [" ".join(rng.choice(words, 7)) for _ in range(n_texts)]
    columns = {"id": [f"id{k}" for k in range(1200)], "note": np.resize(texts, 1200), "y": rng.integers(0, 2, 1200)}
    table = pl.DataFrame(columns)
    model = yg.BoostingClassifier("y ~ .").fit(table)
    assert model.schema_["note"].is_open
    assert roc_auc_score(table["y"], model.oof_prediction_[:, 1]) < 0.56
    scores = yg.cross_validate(model, table, folds=3, metrics=["roc_auc"])
    assert abs(scores.summary()["mean"][0] - 0.5) < 0.06
    baked = yg.Recipe("y ~ note").text().prep(table).bake()
    assert abs(roc_auc_score(baked["y"], baked["note_words"]) - 0.5) < 0.06


def test_the_step_takes_what_it_is_told_and_refuses_what_it_cannot():
    table = TABLE.with_columns(code=pl.format("k{}", pl.int_range(N_ROWS) % 3))
    assert "code" in yg.Recipe("y ~ .").text().prep(table).bake().columns
    baked = yg.Recipe("y ~ code").text("code", topics=0).prep(table).bake()
    assert baked.columns == ["code_words", "code_letters", "code_length", "y"]
    assert yg.Recipe("y ~ .").drop(yg.nominal()).prep(table).bake().columns == ["x", "y"]
    with pytest.raises(yg.YanagiError, match="needs strings"):
        yg.Recipe("y ~ .").text("x").prep(table)
    with pytest.raises(yg.YanagiError, match="needs the outcome"):
        yg.Recipe().text().prep(table)


def test_the_step_learns_the_very_same_each_time_and_from_either_frame():
    recipe = yg.Recipe("y ~ .").text()
    first, *others = (recipe.prep(table).bake(NEW) for table in (TABLE, TABLE, TABLE.to_pandas()))
    assert all(first.equals(other) for other in others)


def test_the_steps_score_is_of_the_positive_class():
    table = TABLE.with_columns(y=pl.when(pl.col("y") > 0).then(pl.lit("good")).otherwise(pl.lit("poor")))
    for positive, sign in (("good", 1), ("poor", -1)):
        workflow = yg.Workflow(yg.Recipe("y ~ .").text(), yg.LogisticRegression(positive=positive)).fit(table)
        assert sign * workflow.recipe_.bake(ODD)["review_words"][-1] > 0
