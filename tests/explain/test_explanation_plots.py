import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import yanagi as yg

NUMBER, SHOP, TAG = "mass [kg]", "a.b", "</script><b>"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    mass, shop = rng.random(120), rng.choice([TAG, "東京", "c"], 120)
    return pl.DataFrame(
        {
            NUMBER: pl.Series(mass).scatter([1, 5], None),
            SHOP: pl.Series(shop).scatter([2], None),
            "day": [date(2024, 1, 1) + timedelta(k) for k in range(120)],
            "y": mass + (shop == TAG) + mass * np.arange(120) / 100,
        }
    )


PLOTS = {
    "importance": lambda model, data: yg.permutation_importance(model, data).plot(),
    "ice": lambda model, data: yg.partial_dependence(model, data, NUMBER, ice=True, by=SHOP).plot(max_curves=5),
    "levels": lambda model, data: yg.partial_dependence(model, data, SHOP).plot(),
    "curves by level": lambda model, data: yg.partial_dependence(model, data, [SHOP, NUMBER]).plot(),
    "heat map": lambda model, data: yg.partial_dependence(model, data, ["day", NUMBER]).plot(),
    "interactions": lambda model, data: yg.h_statistic(model, data).plot(),
    "ale": lambda model, data: yg.ale(model, data, NUMBER).plot(),
    "beeswarm": lambda model, data: yg.shap_values(model, data).plot(),
    "dependence": lambda model, data: yg.shap_values(model, data).plot_dependence(SHOP, color=NUMBER),
    "waterfall": lambda model, data: yg.shap_values(model, data).plot_waterfall(2),
    "lime": lambda model, data: yg.lime(model, data, 1).plot(),
}


@pytest.mark.parametrize("many_classes", [False, True])
@pytest.mark.parametrize("draw", PLOTS.values(), ids=PLOTS)
def test_marks_are_drawn_and_names_stay_text(table, draw, many_classes):
    table = table.with_columns(pl.col("y").floor()) if many_classes else table
    model = (yg.TreeClassifier if many_classes else yg.TreeRegressor)(formula="y ~ .", max_depth=4).fit(table)
    svg = draw(model, table).to_svg()
    marks = re.findall(r'class="mark-(?:line|symbol|rect) role-mark[^>]*><path ([^>]*)', svg)
    assert marks
    assert "NaN" not in svg
    assert NUMBER in svg or SHOP in svg
    assert TAG not in svg


def test_results_print_safely(table):
    found = yg.ale(yg.Ridge(formula=f"`{TAG}` ~ .").fit(table.rename({"y": TAG})), table, SHOP)
    assert repr(found).startswith(f"Accumulated local effect of a.b on {TAG}")
    assert TAG not in found._repr_html_()
