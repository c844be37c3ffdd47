import re

import polars as pl
import pytest

from yanagi.core.errors import YanagiError
from yanagi.parallel.threads import limited_to
from yanagi.plots import rendering
from yanagi.plots.learning import learning_curve
from yanagi.plots.rendering import renderer


def test_the_other_process_draws_the_same_charts_in_order():
    plots = [
        learning_curve(pl.DataFrame({"round": [1, 2], "loss": [k + 1.0, 0.5]}), 2, "気温", f"y{k}") for k in range(9)
    ]
    with limited_to(2), renderer() as draw, renderer() as inner:
        found = [svg() for svg in [draw(plot) for plot in plots]]
    assert inner is draw
    assert found == [plot.to_svg() for plot in plots]
    assert [re.search(r"curve for y(\d)", svg)[1] for svg in found] == list("012345678")


@pytest.mark.parametrize("n_threads", [1, 2])
def test_a_renderer_that_fails_is_an_error_and_is_never_run_in_this_process(monkeypatch, n_threads):
    monkeypatch.setattr(rendering, "_OTHER_PROCESS", "raise SystemExit(1)")
    plot = learning_curve(pl.DataFrame({"round": [1, 2], "loss": [1.0, 0.5]}), 2, "loss", "y")
    with limited_to(n_threads), renderer() as draw, pytest.raises(YanagiError, match="stopped with status 1"):
        draw(plot)()
