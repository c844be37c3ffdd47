import io
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from tests.kinds import MAKERS, fitted, mixed_table


@pytest.fixture
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    area, size = random.uniform(1, 9, 120).round(2), random.choice(["S", "M", "L"], 120)
    price = (area * np.where(size == "L", 20, 10) * random.lognormal(0, 0.2, 120)).round(2)
    code, sold = random.choice(["007", "07", "7"], 120), np.where(area + random.normal(size=120) > 5, "yes", "no")
    table = pl.DataFrame({"area": area, "size": size, "code": code, "zone": np.arange(120) % 8, "sold": sold})
    table.with_columns(price=price).write_csv("sales.csv")
    return yg.read_table("sales.csv")


@pytest.fixture
def priced(sales):
    model = yg.Ridge(formula="log(price) ~ area + size + code").fit(sales)
    model.save("price.yanagi")
    return model


def test_fit_writes_three_files_and_predict_uses_them(run, sales):
    fitted = run("fit sales.csv --formula 'log(price) ~ . - sold' --model ridge --out a/b")
    assert fitted.status == 0 and "regression" in fitted.out and "baseline" in fitted.out and "Wrote" in fitted.err
    assert sorted(path.name for path in Path("a/b").iterdir()) == [
        "metrics.json",
        "model.yanagi",
        "report.html",
        "report.xlsx",
    ]
    saved = json.loads(Path("a/b/metrics.json").read_text())
    assert saved["outcome"] == "log(price)" and saved["metrics"]["rmse"] < saved["baseline"]["rmse"] / 2
    predicted = run("predict a/b sales.csv").table["pred_price"].cast(float)
    np.testing.assert_allclose(predicted, np.exp(yg.load("a/b/model.yanagi").predict(sales)))


def test_every_option_of_fit_reaches_the_model(run, sales, brief_report):
    options = "--set max_depth=2 --set criterion=entropy --drop price --weights area --seed 3 --positive no"
    columns = "--categorical zone --order 'size=S, M, L'"
    assert run(f"fit sales.csv --target sold --model tree {options} {columns}").status == 0
    model = yg.load("yanagi-out/model.yanagi")
    assert (model.max_depth, model.criterion, model.random_state) == (2, "entropy", 3)
    assert [(column.name, column.kind) for column in model.schema_] == [
        ("size", "ordered"),
        ("code", "category"),
        ("zone", "category"),
    ]
    assert model.schema_["size"].levels == ("S", "M", "L") and model.outcome_.positive_class == "no"
    assert "classification into" in run("fit sales.csv --target zone --task classification --model tree").out
    assert "periods" in run("fit sales.csv --target price --time zone --model tree").out
    assert "tuned tree" in run("fit sales.csv --target price --group zone --model tree --tune 2").out


def test_a_file_as_people_save_it_gives_the_same_model(run, sales, brief_report, monkeypatch):
    text = sales.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"Sales 2024\r\n\r\n{text}".encode("utf-16"))))
    clean, piped = (run(f"fit {source} --target price --model tree") for source in ("sales.csv", "-"))
    assert piped.status == 0 and piped.out == clean.out


def test_predict_keeps_the_cells_and_says_which_average_it_gives(run, priced):
    Path("new.csv").write_text("Size,note,code,area\nL,=1+1,7,2.50\nXL,,7,900\n")
    typical, mean = run("predict price.yanagi new.csv"), run("predict price.yanagi new.csv --mean")
    assert typical.table.drop("pred_price").rows() == [("L", "=1+1", "7", "2.50"), ("XL", None, "7", "900")]
    row = {"size": "L", "code": "7", "area": 2.5}
    assert float(typical.table["pred_price"][0]) == pytest.approx(priced.predict(row, scale="original")[0])
    assert float(mean.table["pred_price"][0]) == pytest.approx(priced.predict(row, scale="mean")[0])
    assert "median" in typical.err and "the mean price" in mean.err
    assert typical.err.count("'XL'") == typical.err.count("far outside") == 1


@pytest.mark.parametrize("out", ["scored.csv", "scored.xlsx", "scored.parquet"])
def test_predict_adds_class_probabilities(run, sales, out):
    model = yg.LogisticRegression("sold ~ area").fit(sales)
    model.save("sold.yanagi")
    assert run(f"predict sold.yanagi sales.csv --out {out}")[:2] == (0, "")
    scored = yg.read_table(out)
    assert scored.columns == [*sales.columns, "pred_sold", "prob_no", "prob_yes"]
    assert scored["pred_sold"].to_list() == model.predict(sales).tolist()
    np.testing.assert_allclose(scored["prob_no", "prob_yes"], model.predict_proba(sales))


def test_predict_overwrites_no_column(run, sales, priced):
    sales.with_columns(pred_price=1).write_csv("again.csv")
    ran = run("predict price.yanagi again.csv")
    assert set(ran.table["pred_price"]) == {"1"} and "pred_price_2" in ran.table.columns and "pred_price_2" in ran.err


def test_explain_works_with_and_without_the_outcome(run, sales, priced):
    scored = run("explain price.yanagi sales.csv --out with.html")
    sales.drop("price").write_csv("new.csv")
    unscored = run("explain price.yanagi new.csv")
    assert "RMSE" in scored.out
    assert unscored.status == 0 and "without the outcome" in unscored.out and "RMSE" not in unscored.out
    assert "Actual against predicted" in Path("with.html").read_text("utf-8")
    assert "not scored" in Path("explanation.html").read_text("utf-8")


def test_inspect_shows_a_table_or_a_model(run, priced):
    Path("odd.csv").write_text("day|code\n01/02/2024|007\n03/04/2024|12\n")
    assert run("inspect odd.csv").status == 2
    shown = run("inspect odd.csv --day-first").out
    assert "2024-02-01" in shown and "007" in shown and "2 rows" in shown
    Path("price.yanagi").rename("model.bin")
    shown = run("inspect model.bin").out
    assert "ridge regression" in shown and "log(price)" in shown and "007, 07, 7" in shown


def test_users_text_stays_text_in_the_terminal(run, sales, brief_report, monkeypatch):
    name = "[bold]\x1b[2Jsold"
    sales.rename({"sold": name}).with_columns(pl.col(name) + "\x1b]0;x\x07").write_parquet("odd.parquet")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for arguments in (
        ["fit", "odd.parquet", "--target", name, "--model", "tree"],
        ["inspect", "odd.parquet"],
        ["inspect", "yanagi-out"],
        ["predict", "yanagi-out", "odd.parquet"],
    ):
        status, out, err = run(shlex.join(arguments))
        assert status == 0 and "[bold]" in out and not {"\x1b", "\x07"} & set(out + err)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.csv --target price", "absent.csv"),
        ("fit sales.csv", "--target"),
        ("fit sales.csv --target prise", "Did you mean 'price'"),
        ("fit sales.csv --target price --drop zones", "Did you mean 'zone'"),
        ("fit sales.csv --target size --task regression", "numeric outcome"),
        ("fit sales.csv --target price --set depth", "a name and a value"),
        ("fit sales.csv --target price --model tree --set max_depth=-1", "max_depth must be"),
        ("fit sales.csv --target price --order size=S,M", "also holds 'L'"),
        ("fit sales.csv --target price --seed -1", "at least 0"),
        ("fit sales.csv --target price --out sales.csv/x", "not a writable folder"),
        ("predict sales.csv price.yanagi", "not a yanagi model"),
        ("predict price.yanagi bad.csv --out yanagi-out/report.html", "Cannot tell the format"),
        ("predict price.yanagi bad.csv --out yanagi-out/old.csv", "'area'"),
        ("predict price.yanagi sales.csv --out sales.csv", "is an input"),
        ("explain price.yanagi bad.csv --out yanagi-out/report.html", "'area'"),
        ("inspect absent.yanagi", "absent.yanagi"),
    ],
)
def test_a_mistake_gives_one_message_and_overwrites_nothing(run, priced, tmp_path, arguments, message):
    (tmp_path / "bad.csv").write_text("area,size,code\n1,S,7\nlarge,S,7\n")
    (tmp_path / "yanagi-out").mkdir()
    for name in ("model.yanagi", "report.html", "metrics.json", "old.csv"):
        (tmp_path / "yanagi-out" / name).write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    status, out, err = run(arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and err.startswith("Error: ") and message in err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_failure_in_the_last_file_keeps_the_others(run, sales, brief_report, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    assert run("fit sales.csv --target price --model tree").status == 0
    before = {path: path.read_bytes() for path in (tmp_path / "yanagi-out").iterdir()}
    monkeypatch.setattr("os.fsync", full_disk)
    ran = run("fit sales.csv --target sold --model tree")
    assert ran.status == 2 and "No space left" in ran.err
    assert {path: path.read_bytes() for path in (tmp_path / "yanagi-out").iterdir()} == before


def test_help_imports_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "yanagi", "fit", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == 0 and "--target" in ran.stdout and "--day-first" in ran.stdout
    assert "typer" in imported and not imported & {"numpy", "polars", "sklearn", "numba", "altair"}


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a named pipe and a POSIX signal")
def test_ctrl_c_gives_130_and_writes_nothing(sales, tmp_path):
    os.mkfifo("pipe.csv")
    arguments = ["fit", "pipe.csv", "--target", "price", "--model", "boosting", "--set", "n_estimators=900000"]
    with subprocess.Popen([sys.executable, "-m", "yanagi", *arguments], stderr=subprocess.PIPE, text=True) as job:
        (tmp_path / "pipe.csv").write_text(sales.write_csv())  # returns once the command is reading
        job.send_signal(signal.SIGINT)
        complaints = job.communicate()[1]
    assert job.returncode == 130 and "Traceback" not in complaints and not (tmp_path / "yanagi-out").exists()


@pytest.fixture
def coded(tmp_path, monkeypatch, brief_report):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(size=60)
    data = pl.DataFrame({"X": x, "W": 1, "NOTE": "=A1", "RESULT (A)": np.where(x > 0, "=1+1", "-ve")})
    data.write_csv("coded.csv")
    data.rename(str.lower).write_excel("lower.xlsx")


def test_names_are_matched_but_for_case(run, coded, monkeypatch):
    fit = run("fit coded.csv --target 'result (a)' --weights w --drop note --model tree --out m")
    assert fit.status == 0 and "only case" in fit.err and yg.load("m/model.yanagi").schema_.names == ["X"]
    monkeypatch.setattr(
        "yanagi.report.building.build_report", lambda *_, **__: SimpleNamespace(content_for=lambda _: b"")
    )
    assert "Accuracy" in run("explain m lower.xlsx --format xlsx").out


def test_a_predicted_label_is_no_formula_and_input_cells_stay(run, coded):
    run("fit coded.csv --target 'RESULT (A)' --model tree --out m")
    scored = run("predict m coded.csv")
    assert set(scored.table["pred_RESULT (A)"]) == {"'=1+1", "-ve"} and "apostrophe" in scored.err
    assert scored.table[:, :4].equals(pl.read_csv("coded.csv", infer_schema=False))


def test_a_report_never_replaces_the_model_in_its_folder(run, coded):
    run("fit coded.csv --target X --model tree --out m")
    assert run("explain m coded.csv --out m/model.yanagi").status == 2
    assert yg.load("m/model.yanagi").outcome_.name == "X"


@pytest.mark.parametrize("kind", [kind for kind, make in MAKERS.items() if hasattr(make(), "predict_interval")])
def test_the_command_gives_a_saved_models_own_intervals(kind, run, tmp_path):
    model, rows = fitted(kind), mixed_table(1).drop_nulls()
    if kind in ("TreeRegressor", "Blend", "BoostingRegressor", "ElasticNet"):
        model.calibrate(rows)
    model.save(tmp_path / "m.yanagi")
    rows.write_parquet(tmp_path / "rows.parquet")
    ends = run(f"predict {tmp_path}/m.yanagi {tmp_path}/rows.parquet --interval 0.8").table[:, -2:].cast(pl.Float64)
    np.testing.assert_allclose(ends, model.predict_interval(rows, 0.8, scale="original"))


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "parquet", "jsonl"])
def test_names_that_polars_reads_as_patterns_are_written(suffix, run, tmp_path):
    rows = pl.DataFrame({"^a$": [1, 2, 3], "*": [10**17, 2, 3], "y": [1.5, 2.5, 3.5]})
    yg.TreeRegressor(formula="y ~ .").fit(rows).save(tmp_path / "m.yanagi")
    rows.write_parquet(tmp_path / "rows.parquet")
    assert run(f"predict {tmp_path}/m.yanagi {tmp_path}/rows.parquet --out {tmp_path}/out.{suffix}").status == 0
    written = yg.read_table(tmp_path / f"out.{suffix}").to_dict(as_series=False)
    assert written == rows.to_dict(as_series=False) | {"pred_y": [1.5, 2.5, 3.5]}
