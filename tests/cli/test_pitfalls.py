"""The usual faults of tables, for every model, from a file to a scored file."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

MODELS = ["boosting", "forest", "tree", "linear", "ridge", "gp"]
pytestmark = pytest.mark.usefixtures("brief_report")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    x, shop, code = random.uniform(0, 10, 200), random.integers(3, size=200), random.integers(4, size=200)
    return pl.DataFrame(
        {
            "mass [kg]": x,
            "地域": np.array(["EU", "NA", "JP"])[shop],
            "a,b": np.array(["007", "07", "7", "120"])[code],
            "flat": 1,
            "y": x + 5 * (shop == 1) + 4 * (code == 0) + random.normal(size=200) / 5,
        }
    )


def scored(run, text):
    Path("new.csv").write_text(text, encoding="utf-8")
    return run("predict out new.csv")


@pytest.mark.parametrize("model", MODELS)
def test_columns_and_levels(run, table, model):
    table.with_columns(y=pl.when(pl.int_range(200) >= 3).then("y")).write_csv("train.csv")
    fit = run(f"fit train.csv --target y --model {model} --out out")
    assert fit.status == 0 and "3 rows" in fit.out + fit.err

    header = 'mass [kg],地域,"a,b",flat\n'
    batch = scored(run, header + "5,EU,120,1\n5,NA,120,1\n5,EU,007,1\n5,eu ,120,1\n5,Mars,120,1\n,EU,120,1\n5,,120,1\n")
    plain, by_region, by_code, forgiven, *_ = predictions = batch.table["pred_y"].cast(pl.Float64).to_list()
    assert by_region > plain + 2 and by_code > plain + 1 and forgiven == plain
    assert batch.table["a,b"].to_list()[:3] == ["120", "120", "007"] and "'Mars'" in batch.err
    assert (None in predictions) == (model == "linear")

    alone = scored(run, 'extra,flat,"a,b",pred_y,地域,mass [kg]\nx,1,120,mine,EU,5\n').table
    assert alone["pred_y"].item() == "mine" and float(alone[0, -1]) == pytest.approx(plain)
    only_a_gap = scored(run, header + "5,,120,1\n").table["pred_y"].cast(pl.Float64).item()
    assert only_a_gap == pytest.approx(predictions[-1])
    for text, named in [("mass [kg],地域,flat\n5,EU,1\n", "a,b"), (header + "5,EU,7,1\n<0.1,EU,7,1\n", "<0.1")]:
        refused = scored(run, text)
        assert refused.status == 2 and named in refused.err


@pytest.mark.parametrize("model", MODELS)
def test_weights_and_extreme_units(run, table, model):
    table = table.select(t=1.7e12 + pl.col("mass [kg]") * 1000, y=pl.col("mass [kg]") * 1e-9, w=0.001)
    pl.concat([table, table[:20].with_columns(y=999.0, w=0.0)]).write_csv("train.csv")
    assert run(f"fit train.csv --target y --weights w --model {model} --out out").status == 0
    assert float(scored(run, "t\n1700000005000\n").table["pred_y"].item()) == pytest.approx(5e-9, rel=0.1)
    table.with_columns(w=-1).write_csv("train.csv")
    assert run(f"fit train.csv --target y --weights w --model {model} --out out").status == 2


@pytest.mark.parametrize("labels", [["no", "yes"], ["-1", "1"], ["2", "10", "30"]], ids="/".join)
@pytest.mark.parametrize("model", MODELS[:-1])
def test_labels_come_back_as_they_were(run, table, model, labels):
    classes = (table["mass [kg]"].to_numpy() * len(labels) / 10).astype(int)
    table.select("mass [kg]", y=np.array(labels)[classes]).write_csv("train.csv")
    assert run(f"fit train.csv --target y --task classification --model {model} --out out").status == 0
    found = scored(run, "mass [kg]\n0.5\n9.5\n").table
    assert found["pred_y"].to_list() == [labels[0], labels[-1]]
    assert found.columns[2:] == [f"prob_{label}" for label in labels]
