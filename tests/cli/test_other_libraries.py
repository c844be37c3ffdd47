"""`yanagi explain` on another library's file."""

from pathlib import Path

import pytest

import yanagi as yg
from tests.interop.tables import lgb, outcome, table, xgb


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = table(0).assign(paid=outcome("two"), y=outcome("number"))
    rows.to_csv("rows.csv", index=False)
    return rows


def test_the_report_of_a_classifier(run, rows):
    model = xgb("Classifier").fit(table(0), outcome("two") == "no")
    model.save_model("model.json")
    ran = run("explain model.json rows.csv --target paid --classes yes,no")
    accuracy = (model.predict(table(0)) == (rows["paid"] == "no")).mean()
    assert f"{accuracy:.1%}" in ran.out
    assert "XGBoost" in Path("explanation.html").read_text("utf-8")


def test_one_row_without_a_target(run, rows):
    model = lgb("Regressor").fit(table(0), rows["y"])
    model.booster_.save_model("model.txt")
    assert f"{model.predict(table(0))[2]:.3f}"[:-1] in run("explain model.txt rows.csv --row 3").out


def test_our_own_model_takes_no_target(run, rows):
    yg.Ridge(formula="y ~ x").fit(rows).save("m.yanagi")
    assert "leave them out" in run("explain m.yanagi rows.csv --target paid").err


def test_predict_and_export_take_the_file_and_other_commands_say_so(run, rows):
    numbers = table(0).select_dtypes("number")
    model = xgb("Classifier").fit(numbers, outcome("two") == "no")
    model.save_model("model.json")
    chances = run("predict model.json rows.csv").table["prob_1"].cast(float).to_numpy()
    assert chances == pytest.approx(model.predict_proba(numbers)[:, 1], abs=1e-5)
    assert run("export model.json --out model.sql").status == 0
    assert "prob_1" in Path("model.sql").read_text("utf-8")
    assert "only predict, export and explain" in run("check model.json rows.csv").err


def test_predict_guesses_no_column_by_its_position(run, rows):
    xgb("Regressor").fit(table(0).select_dtypes("number").to_numpy(), rows["y"]).save_model("model.json")
    ran = run("predict model.json rows.csv")
    assert ran.status == 2 and "from_model(path, data=" in ran.err


def test_predict_finds_the_columns_whose_spaces_lightgbm_wrote_as_underscores(run, rows):
    numbers = table(0).select_dtypes("number").add_prefix("the ")
    numbers.to_csv("spaced.csv", index=False)
    model = lgb("Regressor").fit(numbers, rows["y"])
    model.booster_.save_model("model.txt")
    scored = run("predict model.txt spaced.csv --reasons 1").table
    assert scored["pred_y"].cast(float).to_numpy() == pytest.approx(model.predict(numbers), abs=1e-5)
    assert scored["reason_1"].str.starts_with("the ").all()


@pytest.mark.parametrize("name", ["xgboost.json", "xgboost.ubj", "lightgbm.txt"])
def test_inspect_does_not_read_a_model_as_a_table(run, rows, name):
    if name.startswith("xgboost"):
        xgb("Regressor").fit(table(0), rows["y"]).save_model(name)
    else:
        lgb("Regressor").fit(table(0), rows["y"]).booster_.save_model(name)
    ran = run(f"inspect {name}")
    assert ran.status == 2 and "another library's model" in ran.err


@pytest.mark.parametrize(("name", "text"), [("a.jsonl", '{"learner": "Ann"}\n'), ("a.csv", "tree\noak\nash\n")])
def test_inspect_reads_a_table_that_begins_like_a_model(run, tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text(text, "utf-8")
    assert run(f"inspect {name}").status == 0
