import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.report.building import build_report


def quarter(seed, rise=0.0):
    rng = np.random.default_rng(seed)
    size = rng.uniform(10, 90, 300).round(1)
    shop = rng.choice(["007", "12", "31"], 300)
    table = {"size": size, "shop": shop, "ref": np.arange(300), "day": pl.Series(np.arange(300) + 19000).cast(pl.Date)}
    return pl.DataFrame({**table, "sales": 3 * size + 30 * (shop == "12") + rise + rng.normal(0, 5, 300)})


@pytest.fixture
def fitted(run, brief_report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quarter(0).write_csv("q1.csv")
    assert run("fit q1.csv --target sales --model linear --id ref --drop day --out first").status == 0


@pytest.mark.parametrize(
    ("rows", "verdict", "status"),
    [
        (quarter(1), "ok", 0),
        (quarter(1).drop("sales").with_columns(pl.col("size") * 10), "drifted", 3),
        (quarter(1, rise=40).rename({"sales": "Sales "}), "degraded", 4),
    ],
)
def test_check_gives_its_verdict_in_every_form(run, fitted, rows, verdict, status):
    rows.write_csv("new.csv")
    ran = run("check first new.csv")
    written = json.loads(Path("yanagi-check/check.json").read_text("utf-8"))
    assert (ran.status, written["verdict"]) == (status, verdict)
    assert " ".join(ran.out.split()).startswith(written["sentence"])
    assert written["sentence"] in Path("yanagi-check/check.html").read_text("utf-8")
    assert sum(period["rows"] for period in written["periods"]) == 300


def test_explain_leads_with_the_verdict_and_knows_its_training_rows(run, fitted, monkeypatch):
    monkeypatch.setattr("yanagi.report.building.build_report", build_report)  # the real one
    quarter(1, rise=400).write_csv("new.csv")
    ran = run("explain first new.csv")
    assert ran.out.startswith("The model has degraded")
    assert "The model has degraded" in Path("explanation.html").read_text("utf-8")
    assert "flatter" not in ran.out
    assert "was fitted to" in " ".join(run("explain first q1.csv").out.split())


def test_fit_again_on_several_files_and_compare(run, fitted):
    quarter(1, rise=40).filter(pl.col("shop") != "007").select(pl.nth(4, 3, 2, 1, 0)).write_csv("q2.csv")
    assert run("fit q1.csv q2.csv --like first --out second").status == 0
    second = yg.load("second/model.yanagi")
    assert (type(second), second.schema_.names) == (yg.LinearRegression, ["size", "shop"])
    assert second.n_rows_ > 450
    assert second.schema_["shop"].levels == ("007", "12", "31")
    shown = run("inspect second").out
    assert "yanagi fit q1.csv q2.csv --like first" in shown
    assert "test RMSE" in shown
    quarter(2, rise=40).write_csv("q3.csv")
    compared = run("compare first second q3.csv").out
    assert "'second' is better than 'first', beyond chance" in compared
    assert "RMSE less the best's" in compared and "rmse" not in compared
    assert run("compare first q3.csv").status == 2
    flattered = run("compare first second q2.csv")
    assert (flattered.status, flattered.out) == (2, "") and "'second' was fitted to" in flattered.err


def test_like_repeats_the_title_and_the_language_unless_others_are_given(run, fitted, monkeypatch):
    pages = []
    save = yg.Analysis.save
    monkeypatch.setattr(yg.Analysis, "save", lambda analysis, out, **page: pages.append(page) or save(analysis, out))
    run("fit q1.csv --like first --title Sales --language ja --out second")
    run("fit q1.csv --like second --out third")
    run("fit q1.csv --like third --language en --out fourth")
    assert pages == [{"title": "Sales", "language": language} for language in ("ja", "ja", "en")]


def test_percentages_are_not_joined_to_the_same_figures_without_their_sign(tmp_path):
    texts = {"percent": "22%\n2,35%", "bare": "22\n2,35", "fractions": "0.22\n2,0.35"}
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(f"id,rate\n1,{text}\n", "utf-8")
    bare, fractions, percent = sorted(tmp_path.glob("*.csv"))
    assert yg.read_table([percent, fractions])["rate"].to_list() == [0.22, 0.35] * 2
    for files in ([percent, bare], [bare, percent]):
        with pytest.raises(yg.YanagiError, match=r"different units: % in .*percent.*bare numbers in .*bare"):
            yg.read_table(files)


def test_files_make_one_table_or_say_how_they_differ(tmp_path):
    texts = {
        "a": "code,cost,note\n7,$5,\n",
        "b": "Cost,code,note\n$6.5,A7,late\n",
        "c": "code,cost,note\n1,€5,\n",
        "d": "code\n1\n",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(text, "utf-8")
    a, b, c, d = sorted(tmp_path.glob("*.csv"))
    assert yg.read_table([a, b]).rows() == [("7", 5.0, None), ("A7", 6.5, "late")]
    with pytest.raises(yg.YanagiError, match="different units"):
        yg.read_table([a, c])
    with pytest.raises(yg.YanagiError, match="lacks 'cost', 'note'"):
        yg.read_table([a, d])
