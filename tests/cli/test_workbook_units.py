import zipfile
from xml.etree import ElementTree

import polars as pl
import pytest

import yanagi as yg

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")


def first_column(path):
    """Each cell's value and number format."""
    with zipfile.ZipFile(path) as book:
        styles, sheet = (
            ElementTree.fromstring(book.read(f"xl/{name}.xml")) for name in ("styles", "worksheets/sheet1")
        )
    codes = {each.get("numFmtId"): each.get("formatCode") for each in styles.findall("{*}numFmts/*")}
    formats = [codes.get(each.get("numFmtId"), "General") for each in styles.findall("{*}cellXfs/*")]
    for row in sheet.findall("{*}sheetData/*"):
        text = "".join(row[0].itertext())
        yield text if row[0].get("t") else float(text), formats[int(row[0].get("s", 0))]


@pytest.mark.parametrize(
    ("texts", "cells"),
    [
        (["22%", "7.25%", "-100%"], [(0.22, "#,##0%"), (0.0725, "#,##0.00%"), (-1, "#,##0%")]),
        (["€1,200", "€0.50", "-€5"], [(1200, '"€"#,##0'), (0.5, '"€"#,##0.00'), (-5, '"€"#,##0')]),
        (["1.200,5 €", "3 €", "?"], [(1200.5, '#,##0.0" €"'), (3, '#,##0" €"'), ("?", "General")]),
        (["20 kg", "1.5kg", "7 kg"], [(20, '#,##0" kg"'), (1.5, '#,##0.0"kg"'), (7, '#,##0" kg"')]),
        (["150万円", "900円", "2万円"], [("150万円", "General"), (900, '#,##0"円"'), ("2万円", "General")]),
    ],
)
def test_a_predictor_with_a_unit_is_a_number_that_shows_it(run, tmp_path, monkeypatch, texts, cells):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"x": texts * 4, "y": [1.0, 2.0, 4.0] * 4}).write_csv("rows.csv")
    yg.LinearRegression("y ~ x").fit(yg.read_table("rows.csv")).save("model.yanagi")
    assert run("predict model.yanagi rows.csv --out first.xlsx").status == 0
    assert list(first_column("first.xlsx"))[1:4] == cells
    assert run("predict model.yanagi first.xlsx --out again.csv").status == 0
    again = pl.read_csv("again.csv")
    assert again[:, -1].to_list() == pytest.approx(again["pred_y"].to_list())
