"""What `analyze` saves holds no training row, and a report names no level that only a few rows share."""

import re
import zipfile

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.analysis.review import review
from yanagi.plots.chart import Plot
from yanagi.report import building

QUICK = {"n_estimators": 20}


def customers():
    """Ten regulars have half of the rows, and 75 others two each. Whatever is rare has `secret` in its name."""
    random = np.random.default_rng(0)
    who = np.r_[np.arange(150) % 10, 10 + np.arange(150) // 2]
    x = random.normal(size=300)
    shop = np.where(np.arange(300) % 100 == 1, "a_secret", random.choice(["north", "south"], 300))
    size = np.where(np.arange(300) % 100 == 2, "secret_size", random.choice(["small", "large"], 300))
    y = x + 3 * random.normal(size=85)[who] + 30 * (shop == "a_secret") + 4 * (size == "large")
    return pl.DataFrame(
        {
            "x": x,
            "contact": [f"{'regular' if k < 10 else 'a_secret'}{k}@example.com" for k in who],
            "shop": shop,
            "size": pl.Series(size, dtype=pl.Enum(["small", "secret_size", "large"])),
            "y": y,
        }
    )


@pytest.fixture(autouse=True)
def charts_as_their_data(monkeypatch):
    """A chart's whole specification stands in for its picture: quicker, and no label is shortened or dropped."""

    class Renderer:
        def __enter__(self):
            return lambda plot: lambda: f'<svg width="1">{Plot.to_dict(plot, validate=False)}</svg>'

        def __exit__(self, *_):
            pass

    monkeypatch.setattr(building, "renderer", Renderer)


def contents(model, folder):
    model.save(folder / "model.yanagi")
    with zipfile.ZipFile(folder / "model.yanagi") as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_a_smooth_table_is_not_given_back_unless_a_gaussian_process_is_asked_for(tmp_path):
    random = np.random.default_rng(0)
    a, b = random.uniform(-2, 2, (2, 300))
    table = {"a": a, "b": b, "y": np.sin(2 * a) * np.cos(b) + 0.02 * random.normal(size=300)}
    analysis = yg.analyze(table, "y", settings=QUICK)
    saved = contents(analysis.model, tmp_path)
    loaded = yg.load(tmp_path / "model.yanagi")
    kept = loaded.posterior_.rows.points * loaded.scaling_.spreads + loaded.scaling_.centres
    assert analysis.chosen == "gp" and len(kept) == 75
    assert np.abs(kept[:, None] - np.c_[a, b]).max(axis=2).min() > 1e-3
    assert not any(value.tobytes() in saved for value in table["y"])
    assert yg.analyze(table, "y", model="gp").model.method_ == "exact"


@pytest.mark.parametrize("model", ["tree", "forest"])
@pytest.mark.parametrize(
    "options", [{}, {"tune": 4}, {"weights": np.arange(1, 61) * 10.0}, {"weights": np.arange(1, 61) / 99}]
)
def test_no_leaf_is_of_one_row(model, options):
    x = np.random.default_rng(0).normal(size=60)
    fitted = yg.analyze({"x": x, "y": np.exp(x)}, "y", model=model, **options).model
    leaves = fitted.apply({"x": x}).reshape(60, -1)
    assert min(np.unique(tree, return_counts=True)[1].min() for tree in leaves.T) > 1


@pytest.mark.parametrize("model", ["auto", "linear"])
@pytest.mark.filterwarnings("ignore:.*never seen in training")
def test_a_model_lists_no_rare_address_and_still_predicts_its_rows(model, tmp_path):
    table = customers()
    analysis = yg.analyze(table, "y", model=model, settings=QUICK if model == "auto" else None)
    addresses = set(re.findall(rb"\w+@example", contents(analysis.model, tmp_path)))
    assert addresses == {b"regular%d@example" % k for k in range(10)}
    assert np.isfinite(analysis.model.predict(table)).all()
    assert analysis.test["contact"].null_count() == 0
    assert analysis.metrics.equals(yg.evaluate(analysis.tested_model, analysis.test))


def test_a_column_of_only_rare_levels_is_left_out_unless_it_is_kept():
    table = customers()[150:].select("x", "contact", "y")
    assert yg.analyze(table, "y", model="tree").model.schema_.names == ["x"]
    assert len(yg.analyze(table, "y", model="tree", keep="contact").model.schema_["contact"].levels) == 75


@pytest.mark.parametrize("model", ["tree", "ridge", "linear"])
def test_a_report_names_no_rare_level_even_of_a_kept_column(model):
    report = yg.analyze(customers(), "y", model=model, keep="contact").report_html()
    assert "secret" not in report and "regular3@" in report and "north" in report


def test_a_report_names_no_rare_level_that_a_formula_makes():
    table = customers().with_columns(ward=np.where(np.arange(300) < 3, 98765, np.arange(300) % 3))
    report = yg.analyze(table, formula="y ~ x + factor(ward)", model="ridge").report_html()
    assert "factor(ward)[1]" in report and "[98765]" not in report


@pytest.mark.parametrize("with_outcome", [True, False])
def test_a_report_on_a_saved_blend_names_no_rare_level(with_outcome):
    table = customers()
    members = {"ridge": yg.Ridge(), "forest": yg.ForestRegressor(10)}
    blend = yg.Blend(members, formula="y ~ .").fit(table)
    before = blend.predict(table)
    report = building.build_report(review(blend, table if with_outcome else table.drop("y"), "data", "", 0)).html
    assert "secret" not in report and "regular3@" in report
    np.testing.assert_array_equal(blend.predict(table), before)


def test_a_report_on_a_few_rows_names_the_levels_that_were_common_in_training():
    table = customers()
    model = yg.Ridge(formula="y ~ x + shop").fit(table)
    report = building.build_report(review(model, table[:6], "data", "", 0)).html
    assert "secret" not in report and "north" in report and "south" in report


def test_a_report_names_no_rare_class():
    table = customers().drop("y", "contact").with_columns(pl.col("x") + 9 * (pl.col("shop") == "a_secret"))
    analysis = yg.analyze(table, "shop", model="ridge")
    report = analysis.report_html()
    assert "secret" not in report and "(rare class 1)" in report
    assert "a_secret" in analysis.tested_model.classes_


def test_the_copies_of_one_row_do_not_fill_a_leaf():
    x = np.random.default_rng(0).normal(size=60)
    table = pl.DataFrame({"x": x, "y": np.sin(x)})
    model = yg.analyze(pl.concat([table] * 4), "y", model="tree", progress=False).model
    assert not np.isclose(model.predict(table), table["y"], rtol=0, atol=1e-9).any()


def test_a_threshold_on_names_shows_none_that_is_rare():
    codes = np.r_[np.arange(0, 60, 3).repeat(10), np.arange(1, 60, 3)]
    names = [f"{code:02} {'secret' if code % 3 else 'usual'}" for code in codes]
    table = pl.DataFrame({"name": names, "y": codes + np.random.default_rng(0).normal(size=220)})
    report = building.build_report(review(yg.TreeRegressor(formula="y ~ name").fit(table), table, "data", "", 0)).html
    assert "secret" not in report
    assert "all count as one level" in report
