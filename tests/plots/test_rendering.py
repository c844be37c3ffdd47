import re

import polars as pl

from yanagi.native.threads import limited_to
from yanagi.plots.learning import learning_curve
from yanagi.plots.rendering import renderer


def test_two_processes_draw_the_same_charts_in_order():
    plots = [
        learning_curve(pl.DataFrame({"round": [1, 2], "loss": [k + 1.0, 0.5]}), 2, "気温", f"y{k}") for k in range(9)
    ]
    with limited_to(2), renderer() as to_svgs:
        found = to_svgs(plots)
    assert found == [plot.to_svg() for plot in plots]
    assert [re.search(r"curve for y(\d)", svg)[1] for svg in found] == list("012345678")
