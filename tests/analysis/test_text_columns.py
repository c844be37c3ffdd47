import numpy as np
import polars as pl
import pytest

import yanagi as yg
from tests.texts import reviews
from yanagi.cli import main
from yanagi.io.scoring import read_batches
from yanagi.report.evidence import Evidence
from yanagi.report.privacy import anonymised
from yanagi.report.words import words


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    assert not stop.value.code


def test_the_command_reads_text_predicts_from_it_and_reports_its_words(tmp_path):
    reviews(300, "ja").write_csv(tmp_path / "train.csv")
    new = pl.concat([reviews(100, "ja", seed=1)] * 50)
    new.write_csv(tmp_path / "new.csv")
    run("fit", tmp_path / "train.csv", "--target", "y", "--model", "boosting", "--out", tmp_path / "fit")
    page = (tmp_path / "fit" / "report.html").read_text()
    assert "Words in review" in page and ">最高<" in page and "ebulon" not in page
    assert "dependence on review" not in page
    assert "The words of review" in page and "review = (rare)" not in page
    model = yg.load(tmp_path / "fit" / "model.yanagi")
    assert model.score(new) > 0.8
    run("predict", tmp_path / "fit", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["pred_y"].to_list() == pytest.approx(model.predict(new), abs=1e-4)
    batches = read_batches(tmp_path / "new.csv", model.schema_, batch_bytes=50_000)
    parts = [model.predict_encoded(batch.data) for batch in batches]
    assert len(parts) > 2
    assert np.concatenate(parts) == pytest.approx(model.predict(new))


def test_text_settles_what_looks_like_an_id():
    table = reviews(300).with_columns(pl.col("review").str.replace_all(" ", "_"))
    assert "review" not in yg.analyze(table, target="y", model="boosting").model.schema_.names
    analysis = yg.analyze(table, target="y", model="boosting", text="review")
    assert analysis.model.schema_["review"].is_open
    assert analysis.model.score(reviews(100, seed=1).with_columns(pl.col("review").str.replace_all(" ", "_"))) > 0.8


def test_a_blend_hands_the_strings_to_the_members_that_read_them():
    members = {
        "boosting": yg.BoostingRegressor(),
        "forest": yg.ForestRegressor(n_estimators=5),
    }
    new = reviews(100, seed=1)
    blend = yg.Blend(members, formula="y ~ .").fit(reviews(300))
    assert blend.score(new) > 0.6
    shap = yg.shap_values(blend, new[:5], new[5:20])
    assert (shap.values.sum(axis=1) + shap.base_value).tolist() == pytest.approx(blend.predict(new[:5]), abs=1e-5)


def test_the_words_of_two_classes_speak_of_the_positive_one():
    table = reviews(300).with_columns(y=pl.when(pl.col("y") > 0).then(pl.lit("good")).otherwise(pl.lit("poor")))
    analysis = yg.analyze(table, target="y", model="boosting", positive="good")
    (table,) = words(Evidence(anonymised(analysis.findings))).blocks
    assert "chance of “good”" in table.headers[1]
    assert table.rows[0][0] == "superb" and table.bars.values[0] > 0.1
    assert table.rows[-1][0] == "awful" and table.bars.values[-1] < -0.1
