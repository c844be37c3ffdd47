"""The files, the command, and the choice of a model for export."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import pytest
import sqlglot

import yanagi as yg
from tests.export.conftest import require
from tests.export.engines import (
    assert_close,
    check_onnx,
    expected,
    feeds_of,
    onnx_session,
    run_duckdb,
    run_onnx,
    run_sqlite,
)
from tests.export.test_agreement import fitted, new_rows
from tests.kinds import mixed_table, quietly
from yanagi.cli import main
from yanagi.export.dialects import DIALECTS

NODE_MODULES = Path(__file__).parents[2] / "build" / "node" / "node_modules"


def test_node_loads_the_file(tmp_path):
    node = require((NODE_MODULES / "onnxruntime-node").is_dir() and shutil.which("node"), "onnxruntime-node")
    model = fitted("BoostingClassifier")
    path = tmp_path / "model.onnx"
    model.export(path)
    feeds = feeds_of(onnx_session(path), new_rows())
    columns = {name: [None if cell != cell else cell for cell in cells.tolist()] for name, cells in feeds.items()}
    (tmp_path / "rows.json").write_text(json.dumps(columns))
    command = [node, Path(__file__).with_name("predict.cjs"), path, tmp_path / "rows.json"]
    printed = subprocess.check_output(command, env={**os.environ, "NODE_PATH": str(NODE_MODULES)})
    assert_close(json.loads(printed), expected(model, new_rows()).ravel())


@pytest.mark.parametrize("kind", ["ForestClassifier", "NetworkRegressor", "Workflow"])
def test_the_file_is_standard_onnx(kind, tmp_path):
    fitted(kind).export(tmp_path / "model.onnx")
    file = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(file, full_check=True)
    assert {node.domain for node in file.graph.node} <= {"", "ai.onnx.ml"}
    assert [each.name for each in file.graph.input] == fitted(kind).schema_.names
    assert [each.name for each in file.graph.output] == ["probabilities" if "Class" in kind else "prediction"]


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_a_dialect_that_was_not_run_says_so_and_is_one_select(dialect, tmp_path):
    fitted("Workflow").export(tmp_path / "model.sql", dialect=dialect, table="sales.loans")
    text = (tmp_path / "model.sql").read_text("utf-8")
    (query,) = sqlglot.parse(text, dialect)
    assert "has not been run" in text
    assert query.named_selects == ["*", "pred_price"]


def test_names_and_levels_stay_text(check):
    levels = ["it's", 'say "no"', "back\\", "'); DROP TABLE data; --", "arg0", "%s ?", "line\nbreak", "A", "a", "É"]
    random = np.random.default_rng(0)
    codes = random.integers(len(levels), size=200)
    table = pl.DataFrame({"a\"b'; --": np.take(levels, codes), "arg1 `x`": random.normal(size=200), "v1": codes % 2})
    model = yg.TreeClassifier(max_depth=8).fit(table, np.take(levels, (codes * 3 + 1) % 7))
    check(model, table)


def test_a_deep_tree_and_many_levels_stay_within_the_limits(check):
    x = np.arange(300.0)
    deep = yg.TreeRegressor(max_depth=None, min_samples_leaf=1).fit({"x": x}, (-2.0) ** (x / 2 // 1))
    check(deep, pl.DataFrame({"x": [*x, None]}))
    table = pl.DataFrame({"id": [f"customer {k}" for k in range(2500)] * 2, "y": np.arange(5000.0) % 7})
    workflow = yg.Workflow(yg.Recipe("y ~ id").target_encode("id"), yg.LinearRegression()).fit(table)
    check(workflow, table[::50].with_columns(pl.col("id").str.to_uppercase()))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("model.txt", {}, "must end in .onnx or .sql"),
        ("model.onnx", {"dialect": "sqlite"}, "are for SQL"),
        ("model.sql", {"dialect": "oracle"}, "dialect"),
        ("model.sql", {"table": "a."}, "table must be"),
        ("model.sql", {"mean": True}, "has classes"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(name, options, cause, tmp_path):
    with pytest.raises(yg.YanagiError, match=cause):
        fitted("TreeClassifier").export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def reviews():
    random = np.random.default_rng(0)
    words = random.choice(["good", "bad", "the", "shoe", "was", "very", "quite", "red", "and", "late"], (300, 9))
    x = random.normal(size=300)
    return pl.DataFrame({"review": [" ".join(row) for row in words], "x": x, "y": (words == "good").sum(axis=1) + x})


def test_what_cannot_be_exported_is_refused_by_name(tmp_path):
    class Own(yg.Ridge):
        def _predict(self, features):
            return super()._predict(features) + 1

    table = mixed_table()
    quantiles = yg.BoostingRegressor(formula="price ~ x", loss="quantile", quantile=[0.1, 0.9], n_estimators=2)
    causes = {
        "free text in 'review'": yg.BoostingRegressor(formula="y ~ .").fit(reviews()),
        "quantile": quantiles.fit(table),
        "offset was an array": yg.GLM("price ~ shop").fit(table.drop_nulls(), offset=np.ones(len(table.drop_nulls()))),
        "Cannot export": Own(formula="price ~ x").fit(table),
    }
    for cause, model in causes.items():
        with pytest.raises(yg.YanagiError, match=cause):
            model.export(tmp_path / "model.onnx")


def test_only_an_exportable_model_wins_and_the_cost_is_told(tmp_path):
    analysis = quietly(lambda: yg.analyze(reviews(), "y", model="boosting", export="onnx", progress=False))
    assert analysis.chosen == "plain boosting"
    check_onnx(analysis.model, reviews(), tmp_path)
    assert "boosting" not in analysis.leaderboard["model"]
    assert "Export to ONNX cost" in str(analysis)
    assert "where boosting had" in " ".join(analysis.to_dict()["notes"])
    with pytest.raises(yg.YanagiError, match=r"Gaussian process.* to SQL"):
        yg.analyze(reviews().drop("review"), "y", model="gp", export="sql", progress=False)


@pytest.mark.parametrize("model", ["tree", "ridge"])
def test_free_text_is_taken_as_whole_values_by_a_model_that_reads_no_words(model, check):
    table = pl.concat([reviews(), *[reviews()[:3]] * 9])
    analysis = quietly(lambda: yg.analyze(table, "y", model=model, text="review", effort="quick", progress=False))
    check(analysis.model, pl.concat([table[:20], table[:3].with_columns(pl.col("review").str.to_uppercase())]))


def test_a_model_that_is_too_long_gives_way_also_after_tuning(monkeypatch):
    monkeypatch.setattr("yanagi.analysis.exporting._MOST_SQL_BYTES", 20_000)
    table = mixed_table(n_rows=200).select("x", "shop", "price")
    models = {"woods": yg.ForestRegressor(n_estimators=40), "tree": "tree"}
    analysis = quietly(lambda: yg.analyze(table, "price", model=models, export="sql", tune=2, progress=False))
    assert set(analysis.leaderboard["model"]) <= {"tree", "tuned tree", "blend", "baseline"}
    assert "Left out woods" in " ".join(analysis.to_dict()["notes"])


def test_a_model_that_outgrows_an_engine_is_refused_but_still_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(yg.Analysis, "_try_report", lambda *arguments: None)
    table = mixed_table().select("x", "price")
    analysis = quietly(lambda: yg.analyze(table, "price", model="tree", export="bigquery", progress=False))
    monkeypatch.setitem(DIALECTS, "bigquery", replace(DIALECTS["bigquery"], most_characters=100))
    with pytest.warns(yg.YanagiWarning, match=r"not its export\. Cannot export this model to BigQuery"):
        assert [path.name for path in analysis.save(tmp_path)] == ["model.yanagi", "metrics.json"]


def test_the_command_adds_the_columns_of_predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(yg.Analysis, "_try_report", lambda *arguments: None)
    table = mixed_table(n_rows=200).select("x", "shop", "grade")
    table.write_parquet("rows.parquet")

    def run(line):
        with pytest.raises(SystemExit, match="0"):
            main(line.split())

    run("fit rows.parquet --target grade --model ridge --export sql --out fit")
    run("predict fit rows.parquet --out scored.parquet")
    run("export fit --out own.sql --dialect sqlite --table rows")
    run("export fit --out own.onnx")
    scored = pl.read_parquet("scored.parquet")
    probabilities = scored.select(pl.selectors.starts_with("prob_"))
    assert_close(run_onnx("own.onnx", table)[0], probabilities.to_numpy())
    for found in (
        run_duckdb(Path("fit/model.sql").read_text("utf-8"), table),
        run_sqlite(Path("own.sql").read_text("utf-8"), table, "rows"),
    ):
        assert list(found) == scored.columns
        assert found["pred_grade"] == scored["pred_grade"].to_list()
        assert_close(pl.DataFrame(found)[probabilities.columns].to_numpy(), probabilities.to_numpy())
    run("fit rows.parquet --target grade --model tree --export onnx --out fit")
    assert not Path("fit/model.sql").exists()  # it was of the earlier model
    run("fit rows.parquet --target grade --model tree --out fit")
    assert not Path("fit/model.onnx").exists()
