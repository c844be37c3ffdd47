import re
import zipfile

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import yanagi as yg
from yanagi.io import scoring


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    income = rng.integers(1000, 9000, 400)
    job = rng.choice(["full time", "part time"], 400)
    risk = (job == "part time") - income / 2000 + rng.normal(1, 1, 400)
    table = pl.DataFrame(
        {
            "income": income,
            "job": job,
            "customer": [f"{i:05}" for i in range(400)],
            "status": np.where(risk > 0, "bad", "good"),
        }
    )
    table.write_csv("loans.csv")
    yg.LogisticRegression("status ~ income + job", positive="bad", threshold=0.2).fit(table).save("m.yanagi")
    yg.LinearRegression("log(income) ~ job + status").fit(table).save("income.yanagi")
    return table


@pytest.mark.parametrize(("option", "threshold"), [("", 0.2), ("--threshold 0.7", 0.7), ("--threshold 8.73%", 0.0873)])
def test_labels_follow_the_threshold(run, loans, option, threshold):
    ran = run(f"predict m.yanagi loans.csv {option}")
    assert (ran.table["pred_status"] == "bad").to_list() == (ran.table["prob_bad"].cast(float) >= threshold).to_list()
    assert f"at least {threshold}" in ran.err


@pytest.mark.parametrize("model", ["m.yanagi", "income.yanagi"])
@pytest.mark.parametrize("top", [7, 1000])
def test_the_top_rows_of_many_batches_are_those_of_the_whole_list(run, loans, monkeypatch, model, top):
    whole = run(f"predict {model} loans.csv --reasons 3 --id customer").table
    monkeypatch.setattr(scoring, "_MOST_BYTES", 2000)
    ran = run(f"predict {model} loans.csv --reasons 3 --id customer --top {top}")
    ranked_by = pl.col("prob_bad" if model == "m.yanagi" else "pred_income").cast(float)
    assert ran.table.equals(whole.sort(ranked_by, descending=True, maintain_order=True).head(top))
    assert whole.columns[0] == "customer"
    assert whole["reason_1"].to_list() == yg.reasons(yg.load(model), loans, n=1).table["text"].to_list()
    assert whole["reason_3"].is_null().all()


def test_a_table_of_no_rows_gets_the_same_columns(run, loans):
    loans.clear().write_csv("none.csv")
    assert run("predict m.yanagi none.csv --reasons 2 --top 3").table.columns[-2:] == ["reason_1", "reason_2"]


def test_the_workbook_is_ready_to_hand_over(run, loans):
    run("predict m.yanagi loans.csv --reasons 2 --top 20 --id customer --out calls.xlsx")
    with zipfile.ZipFile("calls.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
        styles = book.read("xl/styles.xml").decode()
    assert 'state="frozen"' in sheet
    assert 'autoFilter ref="A1:I21"' in sheet
    assert 'formatCode="0.0%"' in styles
    calls = yg.read_table("calls.xlsx", categorical=["customer"])
    assert float(re.findall(r'<col [^>]*width="([\d.]+)"', sheet)[-1]) > calls["reason_2"].str.len_chars().max()
    assert set(calls["customer"]) <= set(loans["customer"])


def test_one_row_is_found_by_its_id_or_its_number(run, loans):
    by_id = run("explain m.yanagi loans.csv --id customer --row 00012 --change income=+300 --change 'job=part time'")
    by_number = run("explain m.yanagi loans.csv --row 13 --change income=+300 --change 'job=part time'")
    result = yg.what_if(yg.load("m.yanagi"), loans, {"income": "+300", "job": "part time"}, row=12)
    assert by_id.out == f"customer 00012\n{result}\n"
    assert by_number.out == f"Row 13\n{result}\n"
    assert "90% range" in run("explain income.yanagi loans.csv --row 1").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict income.yanagi loans.csv --threshold 0.3", "two classes"),
        ("predict m.yanagi loans.csv --id income", "predicts from"),
        ("predict m.yanagi loans.csv --id client", "no column"),
        ("predict m.yanagi loans.csv --top 0", "--top"),
        ("explain m.yanagi loans.csv --change income=3", "--row"),
        ("explain m.yanagi loans.csv --row 401", "from 1 to 400"),
        ("explain m.yanagi loans.csv --row bad --id status", "must name one row"),
        ("explain m.yanagi loans.csv --row 1 --out a.html", "--out"),
    ],
)
def test_refusals(run, loans, command, message):
    ran = run(command)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


def test_the_fits_id_is_found_in_another_case_and_a_step_in_full_width(run, loans):
    yg.analyze(loans, "status", id="customer", model="linear").model.save("named.yanagi")
    loans.rename({"customer": "Customer"}).write_csv("new.csv")
    ran = run("explain named.yanagi new.csv --row 00007 --change income=＋３００")
    assert f"{loans['income'][7]:,} -> {loans['income'][7] + 300:,}" in ran.out


@pytest.mark.parametrize("command", ["explain m.yanagi loans.csv --out a.pdf", "check m.yanagi loans.csv --out a.xlsx"])
def test_a_page_is_not_written_under_another_formats_name(run, loans, tmp_path, command):
    assert "Give a name that ends in .html" in run(command).err
    assert not list(tmp_path.glob("a.*"))


def test_a_workbook_has_numbers_where_the_csv_had_separators(run, loans):
    written = loans.with_columns(income=pl.Series([f"{each:,}.5" for each in loans["income"]]))
    written.write_csv("new.csv")
    run("predict m.yanagi new.csv --top 400 --id customer --out new.xlsx")
    rows = CalamineWorkbook.from_path("new.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert sorted(row[:2] for row in rows[1:]) == [
        [name, income + 0.5] for name, income in loans["customer", "income"].rows()
    ]
