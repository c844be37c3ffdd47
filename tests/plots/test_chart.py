from xml.etree import ElementTree

import altair as alt
import numpy as np
import polars as pl
import pytest

from yanagi.core.errors import YanagiError
from yanagi.plots import theme
from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import histogram

AWKWARD = ["</script><b>", "mass [kg]", 'a\\"b', "気温（℃）"]


@pytest.fixture
def bars():
    table = pl.DataFrame({"name": AWKWARD, "value": [1.0, 2.0, 3.0, 4.0]})
    return finish(alt.Chart(table).mark_bar().encode(alt.X("value:Q", title=AWKWARD[2]), y="name:N"), AWKWARD[0])


def test_names_stay_text_in_every_format(bars, tmp_path):
    for suffix in ("png", "svg", "html"):
        bars.save(tmp_path / f"chart.{suffix}")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    svg, html = ((tmp_path / f"chart.{suffix}").read_text("utf-8") for suffix in ("svg", "html"))
    assert "&lt;/script&gt;&lt;b&gt;" in svg and "気温（℃）" in svg and svg.count(f'fill="{theme.PRIMARY}"') == 4
    assert "</script><b>" not in html and html.count("</script>") == 2 and "<script src" not in html


def test_an_unknown_format_is_refused(bars, tmp_path):
    with pytest.raises(YanagiError, match=r"\.png"):
        bars.save(tmp_path / "chart.docx")


def test_a_notebook_gets_a_picture(bars):
    assert bars._repr_mimebundle_()["image/svg+xml"].startswith("<svg")


def test_altair_still_works_on_it(bars):
    changed = (bars.properties(width=500) | bars).configure_axis(labelFontSize=20)
    assert isinstance(changed, Plot) and isinstance(changed, alt.HConcatChart)
    assert changed.to_dict()["config"]["axis"] == theme.CONFIG["axis"] | {"labelFontSize": 20}


def test_many_rows_and_values_that_json_lacks():
    table = pl.DataFrame({"x": np.r_[np.arange(6000.0), np.nan, np.inf]})
    (rows,) = finish(alt.Chart(table).mark_tick().encode(x="x:Q")).to_dict()["datasets"].values()
    assert len(rows) == 6002 and rows[-2:] == [{"x": None}] * 2


@pytest.mark.parametrize("name", ["constructor", "toString", "a\x01b", "a\nb", "\uffff"])
def test_text_that_the_renderer_chokes_on_is_drawn(name):
    table = pl.DataFrame({"name": [name, "other"], "value": [1, 2]})
    chart = alt.Chart(table).mark_bar().encode(alt.X("value:Q", title=name), y="name:N", color="name:N")
    picture = ElementTree.fromstring(finish(chart, name).to_svg())
    (bars,) = (group for group in picture.iter() if group.get("class", "").startswith("mark-rect role-mark"))
    assert len(bars) == 2


@pytest.mark.parametrize("values", [[0.3, 0.1 + 0.2], [1.7e12, 1.7e12 + 0.001]])
def test_a_histogram_counts_values_that_differ_only_by_rounding(values):
    assert histogram(np.array(values * 3), "x").data["rows"].sum() == 6
