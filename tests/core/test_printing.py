import io
import sys

import pytest

import yanagi as yg
from tests.kinds import mixed_table


@pytest.mark.parametrize("code_page", ["ascii", "cp932", "cp1252"])
def test_results_print_under_any_code_page(monkeypatch, code_page):
    data = mixed_table().select("price", 面積="x").drop_nulls()
    model = yg.LinearRegression("price ~ 面積").fit(data)
    results = [
        model.summary(),
        yg.cross_validate(model, data, folds=2),
        yg.compare({"line": model}, data, folds=2),
        yg.tune(yg.Ridge(formula="price ~ 面積"), data, grid={"alpha": [1, 2]}, folds=2),
    ]
    screen = io.TextIOWrapper(io.BytesIO(), code_page, write_through=True)
    monkeypatch.setattr(sys, "stdout", screen)
    print(*results)
    shown = screen.buffer.getvalue().decode(code_page)
    assert ("R²" if code_page == "cp1252" else "R2") in shown and r"\u25" not in shown
    assert "R²" in repr(results[0])
