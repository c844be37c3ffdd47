"""The examples, and the Python code in the README and the docs, run as they are written."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import yanagi as yg

ROOT = Path(__file__).parents[2]
ABALONE = ROOT / ".." / "shared" / "data" / "abalone.csv"
CODE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if CODE.search(page.read_text("utf-8"))]
PAGES.remove(ROOT / "docs" / "clusters.md")  # tests/cluster runs it
PAGES.remove(ROOT / "docs" / "serving.md")  # test_serving.py runs it
PRINTED = {
    "boosting_steps": r"1\.3: \[-0\.667 -0\.667  0\.667  0\.667\]\s+leaf_penalty 1\.4: \[0\. 0\. 0\. 0\.\]",
    "forecast_riders": r"2015-11-26 ┆ 1\d\.\d+ +┆ \S+ +┆ \S+ +┆ -1\d\.",
    "forest_explained": r"out-of-bag MSE 0\.0",
    "forest_workflow": r"r_squared +┆ 0\.9",
    "gp_abalone": r"guessed: test RMSE 2\.595; 95% intervals cover 36%",
    "gp_curve": r"among the rows 0\.[12]\d, between them 0\.[3-9]",
    "linear_diamonds": r"log\(carat\) +1\.[78]",
    "ridge_simulation": r"ridge: mean squared error 0\.0",
    "tree_houses": r"depth 5: held-out R² 0\.",
    "tree_moons": r"gini, depth 5: accuracy 1\.00",
    "tree_sine": r"0\.7645 0\.9449 0\.9962",
}


@pytest.fixture(autouse=True)
def few_diamonds_in_an_empty_folder(monkeypatch, tmp_path):
    """The figures on the whole table are tested with each model. Here a sample keeps the run short."""
    sample = yg.datasets.diamonds().sample(1200, seed=0)
    monkeypatch.setattr(yg.datasets, "diamonds", lambda: sample)
    monkeypatch.chdir(tmp_path)


def run_page(page):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in CODE.finditer(text):
        lines_before = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback gives the page's own line
        exec(compile(lines_before + block[1], str(page), "exec"), names)
    return names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_code_of_a_page_runs(page):
    assert run_page(page)["yg"] is yg


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.stem)
def test_an_example_prints_its_figures_and_draws(script, monkeypatch, capsys):
    if script.stem == "gp_abalone" and not ABALONE.exists():
        pytest.skip("the abalone table is not in ../shared")
    arguments = {"gp_abalone": [str(ABALONE), "pictures"], "ridge_simulation": ["pictures", "20"]}
    monkeypatch.setattr(sys, "argv", [str(script), *arguments.get(script.stem, ["pictures"])])
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(PRINTED[script.stem], capsys.readouterr().out)
    assert list(Path("pictures").glob("*.png"))


@pytest.mark.parametrize(
    ("page", "entries"),
    [
        ("docs/api.md", [rf"^::: yanagi\.{name}\b" for name in yg.__all__]),
        ("docs/examples.md", [f"`{script.name}`" for script in ROOT.glob("examples/*.py")]),
        ("README.md", [rf"\(docs/{page.name}\)" for page in ROOT.glob("docs/*.md") if page.stem != "index"]),
    ],
    ids=["names", "examples", "pages"],
)
def test_a_list_leaves_nothing_out(page, entries):
    text = (ROOT / page).read_text("utf-8")
    assert [entry for entry in entries if not re.search(entry, text, re.MULTILINE)] == []
