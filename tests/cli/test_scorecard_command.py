import numpy as np
import polars as pl
import pytest

import yanagi as yg


@pytest.fixture
def shops(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    size = rng.integers(10, 90, 400)
    shop = rng.choice(["north", "south"], 400)
    return pl.DataFrame(
        {"size": size, "shop": shop, "sales": 20 * (size > 50) + 9 * (shop == "north") + rng.random(400)}
    )


def test_the_command_fits_prints_and_writes_a_scorecard(run, brief_report, shops, tmp_path):
    shops.write_csv("shops.csv")
    assert run("fit shops.csv --target sales --model additive --set max_lines=7 --out card").status == 0
    printed = run("scorecard card").out
    steps, printed = printed.split("\n\n")
    assert " ".join(steps.split()).endswith("The sum is the prediction of sales.")
    assert len(printed.splitlines()) <= 9 and "> 50" in printed and '"north"' in printed
    assert run("scorecard card --out card.xlsx").status == 0
    assert (tmp_path / "card.xlsx").stat().st_size


def test_another_model_has_no_scorecard(run, shops):
    yg.TreeRegressor(formula="sales ~ .").fit(shops).save("tree.yanagi")
    result = run("scorecard tree.yanagi")
    assert result.status == 2 and "--model additive" in result.err


def test_a_long_list_of_levels_goes_on_over_further_lines(run, shops):
    towns = [f"town_number_{k % 20}" for k in range(len(shops))]
    table = pl.DataFrame({"town": towns, "sales": np.arange(len(shops)) % 2})
    yg.AdditiveRegressor(formula="sales ~ town", max_lines=4).fit(table).save("card.yanagi")
    printed = run("scorecard card.yanagi").out
    assert max(map(len, printed.splitlines())) <= 100
    assert all(f'"{town}"' in printed for town in towns)
