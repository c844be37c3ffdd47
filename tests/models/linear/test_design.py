"""Model matrices as R builds them, and the encoding that serves every row."""

import formulaic
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg
from tests.contract import messages
from yanagi.data.design.design import Design
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.preparation import prepare
from yanagi.tasks.registry import Undecided


def design_of(formula, data, **options):
    prepared = prepare(Dataset.of(data), formula, task=Undecided)
    design = Design.learn(prepared.factors, prepared.training, **(options or {"imputes": False, "contrasts": True}))
    return design, lambda rows: design.to_array(design.factors.evaluate(design.factors.inputs.encode(rows)))


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("g * h", "g[b] g[c] h[v] g[b]:h[v] g[c]:h[v]"),
        ("0 + x + g + h", "x g[a] g[b] g[c] h[v]"),
        ("g:h", "g[a]:h[u] g[b]:h[u] g[c]:h[u] g[a]:h[v] g[b]:h[v] g[c]:h[v]"),
        ("h / x", "h[v] h[u]:x h[v]:x"),
        ("x + x:h", "x x:h[v]"),
        ("(x + z + h)^2 - x:z", "x z h[v] x:h[v] z:h[v]"),
        (". - w - firm - g", "x z h[v]"),
        ("C(g,ref='b')", "C(g,ref='b')[a] C(g,ref='b')[c]"),
        ("I(x>0) * z", "I(x>0)[True] z I(x>0)[True]:z"),
    ],
)
def test_columns_are_those_of_r(table, terms, names):
    assert [name.replace(" ", "") for name in design_of(f"y ~ {terms}", table)[0].names] == names.split()


def test_each_column_is_the_product_that_its_name_says(table):
    design, array_of = design_of("y ~ poly(x, 2, raw=TRUE):g:poly(z, 2, raw=TRUE):h + x:z", table)
    parts = {f"poly({name}, 2, raw=True)[{k}]": table[name] ** k for name in "xz" for k in (1, 2)}
    parts |= {f"{name}[{level}]": table[name] == level for name in "gh" for level in table[name]} | table.to_dict()
    expected = [np.prod([parts[part].to_numpy() for part in name.split(":")], axis=0) for name in design.names]
    assert design.width == 25
    assert_allclose(array_of(table), np.transpose(expected))


@pytest.mark.parametrize("term", ["poly(z, 5)", "bs(z, df=6)", "bs(z, knots=[3, 5.5], degree=2)"])
def test_polynomials_and_b_splines_equal_formulaic(table, term):
    expected = formulaic.model_matrix(f"0 + {term}", table.to_pandas())
    assert_allclose(design_of(f"y ~ {term}", table)[1](table), expected, atol=1e-12)


def test_natural_splines_span_the_truncated_powers_and_end_straight(table):
    def truncated(z, knots):
        def cubes(k):
            return (np.maximum(z - knots[k], 0) ** 3 - np.maximum(z - knots[-1], 0) ** 3) / (knots[-1] - knots[k])

        return np.column_stack([z, *(cubes(k) - cubes(-2) for k in range(len(knots) - 2))])

    z, new = table["z"].to_numpy(), np.linspace(-5, 15, 30)
    knots = np.quantile(z, [0, 0.25, 0.5, 0.75, 1])
    expected = yg.LinearRegression().fit(truncated(z, knots), table["y"]).predict(truncated(new, knots))
    assert_allclose(yg.LinearRegression("y ~ ns(z, 4)").fit(table).predict({"z": new}), expected)


@pytest.mark.parametrize("term", ["poly(x, 2)", "I(scale(x)^2)", "I(x - mean(x))", "ns(log(z), 3):g", "bs(x, 5)"])
def test_what_a_transform_learned_survives_one_row_and_saving(table, term, tmp_path):
    model = yg.LinearRegression(f"y ~ {term}").fit(table)
    model.save(tmp_path / "model.yanagi")
    for each in model, yg.load(tmp_path / "model.yanagi"):
        assert_array_equal(each.predict(table[7]), model.predict(table)[7])
        assert np.isnan(each.predict(table[7].with_columns(x=None, z=None))).all()


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ("poly(firm, 17)", "distinct"),
        ("poly(x, 1000000)", "at most"),
        ("ns(x, 0)", "df"),
        ("bs(x, 2)", "at least 3"),
        ("ns(g, 3)", "needs numbers"),
        ("bs(z, knots=c(50))", "between"),
    ],
)
def test_a_wrong_basis_gets_a_cause(table, term, cause):
    with pytest.raises(yg.YanagiError, match=cause):
        design_of(f"y ~ {term}", table)


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
@pytest.mark.parametrize("factor", ["g", "C(g)"])
def test_gaps_are_imputed_and_an_unseen_level_is_the_average(factor):
    data = pl.DataFrame({"y": [1, 2, 3, 4], "x": [1, None, 2, 6], "z": [1, 2, 3, 6], "g": ["a", "a", "b", None]})
    design, array_of = design_of(f"y ~ x + z + {factor}", data, imputes=True)
    assert design.names == ["x", "z", f"{factor}[a]", f"{factor}[b]", f"{factor}[(missing)]", "x[(missing)]"]
    new = pl.DataFrame({"x": [None, 5], "z": [None, 1], "g": ["new", None]})
    assert_allclose(array_of(new), [[3, 3, 0.5, 0.25, 0.25, 1], [5, 1, 0, 0, 1, 0]])


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
def test_products_and_effects_agree_with_the_whole_matrix(table):
    data = table.with_columns(x=pl.when(pl.col("firm") > 2).then("x"))
    design, array_of = design_of("y ~ g * h * x + z + firm", data, imputes=True, splines=True)
    new = data.with_columns(g=pl.col("g").replace("a", "new"), z=pl.col("z") * 2)
    features = design.factors.evaluate(design.factors.inputs.encode(new))
    slopes = np.random.default_rng(0).normal(size=(design.width, 3))
    assert_allclose(design.times(features, slopes).T, array_of(new) @ slopes)
    assert_allclose(design.effects(features, slopes).sum(axis=0), array_of(new) @ slopes)


def test_an_id_column_is_lumped_and_names_stay_unique():
    ids = pl.DataFrame({"y": np.arange(20_000.0), "id": ["common"] * 10 + list(map(str, range(19_990)))})
    (design, _), said = messages(lambda: design_of("y ~ id", ids, most_levels=100))
    assert design.names == ["id[common]", "id[(other)]"] and "19,990 rarest" in said[0]
    clash = pl.DataFrame({"y": [1, 2], "g": ["a", "b"], "g[b]": [3, 4], "Intercept": [5, 7]})
    assert design_of("y ~ .", clash)[0].names == ["g[b]", "g[b]_2", "Intercept_2"]
