import datetime as dt
import re

import numpy as np
import polars as pl
import pytest

import yanagi as yg

ODD = "</script><b>"


def awkward(n=400):
    random = np.random.default_rng(0)
    x, heat, shop = random.normal(size=n), random.normal(size=n), random.choice([ODD, "髙原", 'a\\"b'], n)
    table = {
        ODD: np.where(random.random(n) < 0.05, np.nan, x),
        "気温（℃）": heat,
        "mass [kg]": shop,
        "a.b": [dt.date(2024, 1, 1) + dt.timedelta(k) for k in range(n)],
        "signal": 2 * x + heat * (1 + 2 * (shop == ODD)) + 0.5 * random.normal(size=n),
    }
    return pl.DataFrame(table)


def test_names_stay_text(opened, tmp_path):
    table = awkward()
    outcome = np.array([ODD, "はい", "<i>"])[np.digitize(table["signal"], [-1, 1])]
    table = table.drop("signal").with_columns(pl.Series("<u>y", outcome))
    analysis = yg.analyze(table, "<u>y", model="boosting", settings={"n_estimators": 30}, by="mass [kg]")
    analysis.save_report(tmp_path / "report.html", title="{0} <i>")
    page = opened(tmp_path / "report.html")
    assert page.inner_text("h1") == "{0} <i>"
    assert all(name in page.inner_text("#summary") for name in (ODD, "<u>y", "気温（℃）"))
    assert page.locator("script, u, i, b b, :not(#story p, #story li, #appendix p) > b").count() == 0
    assert "yanagi.analyze(data, target='<u>y'" in page.inner_text("pre")


def test_a_saved_chart_draws_offline(opened, tmp_path):
    yg.explore(awkward(), "signal").plot("mass [kg]").save(tmp_path / "chart.html")
    page = opened(tmp_path / "chart.html")
    page.wait_for_selector("svg .role-mark")
    assert ODD in page.locator("svg text").all_text_contents() and page.locator("b").count() == 0


def test_a_reversed_trend_is_told_and_a_plain_one_is_not():
    random = np.random.default_rng(0)
    size, other = random.normal(size=(2, 600))
    quality = -size + 0.7 * random.normal(size=600)
    table = {"size": size, "quality": quality, "other": other, "y": 3 * size + quality + other}
    report = yg.analyze(table, "y", model="linear").report_html()
    assert set(re.findall(r"The trend of (\w+) reverses", report)) == {"quality"}
    assert "do not interact" in report and "Coefficients" in report


def test_a_rare_class_leads_with_the_share_that_is_caught():
    x = np.sort(np.random.default_rng(0).normal(size=1000))
    analysis = yg.analyze({"x": x, "loan": np.where(x > x[949], "bad", "good")}, "loan", model="ridge")
    assert "likeliest to be “bad” holds <b>100%</b>" in analysis.report_html()
    assert any("speak of 'bad', name it (--positive)" in note for note in analysis.notes)


def test_many_levels_do_not_crowd_out_the_coefficients_that_matter():
    random = np.random.default_rng(0)
    x, street = random.normal(size=400), random.integers(60, size=400).astype(str)
    report = yg.analyze({"street": street, "x": x, "y": 3 * x}, "y", model="ridge").report_html()
    table = report[report.index("Each estimate is") :].partition("</table>")[0]
    assert re.findall(r"<tr>\s*<td>(.*?)</td>", table) == ["Intercept", "x"]


def test_a_wide_table_with_many_levels_and_classes_stays_small():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(3000, 150)))
    code = random.integers(600, size=3000)
    table = table.with_columns(code=pl.Series(code).cast(str) + "x" * 200, y=pl.Series(code % 40).cast(str))
    assert len(yg.analyze(table, "y", model="tree").report_html().encode()) < 2e6


def test_performance_plots_take_any_model():
    from sklearn.linear_model import LogisticRegression

    x = np.random.default_rng(0).normal(size=(200, 2))
    model, y = LogisticRegression().fit(x, x[:, 0] > 0), x[:, 0] > 0
    assert "ROC curve" in yg.plot_performance(model, x, y, kind="roc").to_svg()
    assert "Residuals" in yg.plot_performance(yg.Ridge().fit(x, x[:, 1]), x, x[:, 1]).to_svg()
    with pytest.raises(yg.YanagiError, match="'confusion'"):
        yg.plot_performance(model, x, y, kind="residuals")
