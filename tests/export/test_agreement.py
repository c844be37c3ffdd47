"""Each engine gives what `predict` gives, on every row."""

import datetime as dt
from functools import cache

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from tests import kinds
from tests.export.engines import check_onnx, check_sql
from tests.kinds import mixed_table, quietly
from yanagi.data.formula.functions import FUNCTIONS
from yanagi.recipes.steps import STEPS
from yanagi.trees.nodes import NO_SET

fitted = cache(kinds.fitted)


def new_rows(n_rows=60):
    """With new levels, and known ones in another case."""
    table = mixed_table(1, n_rows).with_row_index()
    row = pl.col("index")
    shop = pl.when(row % 9 == 0).then(pl.lit("new")).when(row % 9 == 1).then(pl.lit(" A ")).otherwise("shop")
    size = pl.when(row % 11 == 0).then(pl.lit("XL")).otherwise(pl.col("size").cast(pl.String))
    return table.with_columns(shop=shop, size=size).drop("index")


def fit(model, table):
    return quietly(model.fit, table)


@pytest.mark.parametrize("kind", kinds.MAKERS)
def test_every_kind_is_exported_or_refused_by_name(kind, check):
    is_sql = "dialect" in check.keywords
    if kind == "GaussianProcess" or (is_sql and kind.startswith("Network")):
        with pytest.raises(yg.YanagiError, match=r"Cannot export .*(Gaussian process|network)"):
            check(fitted(kind), new_rows())
    else:
        check(fitted(kind), new_rows())


RECIPES = {
    "log": lambda recipe: recipe.log("count [n]", base=10, offset=1).log("price"),
    "normalize": lambda recipe: recipe.normalize("x", "price", "flag"),
    "impute": lambda recipe: recipe.impute(indicator=True),
    "date_parts": lambda recipe: recipe.date_parts("day", keep=True),
    "interact": lambda recipe: recipe.dummy("shop").interact("x", yg.numeric()),
    "ordinal_score": lambda recipe: recipe.ordinal_score("size").ordinal_score("count [n]", order=[4, 2, 0, 1, 3]),
    "dummy": lambda recipe: recipe.date_parts("day", parts="quarter").dummy("day_quarter", "shop", "flag"),
    "lump": lambda recipe: recipe.lump("shop", "count [n]", threshold=0.25),
    "target_encode": lambda recipe: recipe.target_encode("shop", "count [n]"),
    "drop": lambda recipe: recipe.drop("x", "shop"),
    "drop_constant": lambda recipe: recipe.drop_constant(),
    "drop_correlated": lambda recipe: recipe.drop_correlated(threshold=0.05),
}
REFUSED_STEPS = {
    "text": lambda recipe: recipe.text("shop"),
    "step": lambda recipe: recipe.step(lambda frame: frame, "x"),
}


@pytest.mark.parametrize("step", STEPS)
def test_every_step_is_exported_or_refused_by_name(step, check):
    recipe = (RECIPES | REFUSED_STEPS)[step](yg.Recipe("price ~ . - grade"))
    members = {"line": yg.Ridge(), "tree": yg.TreeRegressor(min_samples_leaf=2)}
    model = fit(yg.Workflow(recipe, yg.Blend(members)), mixed_table())
    if step in RECIPES:
        check(model, new_rows())
    else:
        with pytest.raises(yg.YanagiError, match=rf"Cannot export the recipe's step {step}\("):
            check(model, new_rows())


TERMS = [
    *(f"{name}(n + 1)" for name in ("log", "log2", "log10", "log1p", "sqrt", "cbrt")),
    *(f"{name}(x)" for name in "exp expm1 abs sign floor ceil ceiling sin cos tan tanh arcsinh asinh".split()),  # noqa: SIM905
    *(f"{name}(x)" for name in ("center", "scale", "is_na", "sqrt")),
    *(f"I(x {sign} n)" for sign in ("+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "&", "|")),
    "I(x / (n + 1))", "I(n^3)", "I(abs(x)^0.7)", "I(2^x)", "I(-x)", "I(!n)", "log(n + 2, base=3)", "pmin(x, n)",
    "pmax(x, 0)", "ifelse(shop == 'a', x, n)", "is_in(n, c(1, 3))", "I(shop %in% c('a', 'b'))", "as_numeric(size)",
    "I(size > 'S')", "I(day > '2024-06-01')", "factor(n)", "C(shop, ref='髙原')", "as_factor(x > 0)", "relevel(n, 2)",
    "I((x - mean(x)) / sd(x) + median(n) * min(x) * max(x))", "poly(x, 3)", "poly(n, 2, raw=TRUE)", "ns(x, df=4)",
    "bs(x + n, df=5, degree=2)", "shop:size", "x:shop", "poly(x, 2):flag:size", "floor(log10(10^n))",
]  # fmt: skip


def test_the_terms_call_every_function():
    formula = yg.Ridge(formula=f"price ~ {' + '.join(TERMS)}")
    factors = fit(formula, mixed_table().rename({"count [n]": "n"})).factors_.formula.factors
    assert {node.head for factor in factors for node in factor.walk()} >= set(FUNCTIONS)


def test_every_function_of_a_formula(check):
    model = fit(yg.Ridge(alpha=1, formula=f"price ~ {' + '.join(TERMS)}"), mixed_table().rename({"count [n]": "n"}))
    check(model, new_rows().rename({"count [n]": "n"}))


@pytest.mark.parametrize("outcome", ["sqrt(price)", "log1p(price)", "log10(price / 3)", "asinh(price)", "rank"])
def test_an_outcome_is_in_its_own_units_where_its_transform_can_be_undone(outcome, check):
    model = fit(yg.Ridge(formula=f"{outcome.replace('rank', 'abs(price - 3)')} ~ x + shop"), mixed_table())
    check(model, new_rows())


def test_the_mean_of_a_transformed_outcome(check):
    check(fit(yg.LinearRegression("log(price) ~ x + shop"), mixed_table()), new_rows(), mean=True)


@pytest.mark.parametrize(
    ("family", "link"),
    [("binomial", "probit"), ("binomial", "cloglog"), ("gamma", "inverse"), ("poisson", "sqrt"), ("poisson", "log")],
)
def test_every_link_with_an_offset(family, link, check):
    outcome = "I(1 * (price > 3))" if family == "binomial" else "ceil(price^0.2 + 1)"
    model = yg.GLM(f"{outcome} ~ x + shop + offset(`count [n]` / 100)", family=family, link=link)
    check(fit(model, mixed_table().drop_nulls("count [n]")), new_rows().with_columns(pl.col("x") * 3))


def test_splines_and_lumped_levels(check):
    check(fit(yg.Ridge(formula=kinds.NUMBER, splines=True, max_levels=2), mixed_table()), new_rows())


@pytest.mark.parametrize("positive", [False, True])
def test_the_threshold_and_the_offset_are_about_the_positive_class(positive, check):
    table = mixed_table().with_columns(dear=pl.col("price") > 3, known=pl.col("x").fill_null(0) / 2)
    model = yg.BoostingClassifier(formula="dear ~ x + shop + offset(known)", n_estimators=5, positive=positive)
    model = fit(model.set_params(threshold=0.3), table)
    found = check(model, table)
    if "dialect" not in check.keywords:
        assert found[1].tolist() == list(map(str, model.predict(table)))


def test_a_count_comes_with_its_rate(engine, tmp_path):
    table = mixed_table(n_rows=200).select("x", "shop", claims=pl.col("price").floor(), years=pl.col("price") % 1 + 0.5)
    model = quietly(lambda: yg.analyze(table, "claims", exposure="years", model="glm", progress=False).model)
    rows = table[:4].with_columns(years=pl.Series([2.0, 0, -1, None]))
    check_onnx(model, rows, tmp_path)
    found = check_sql(model, rows, tmp_path, *engine)
    assert found["pred_claims_rate"] == pytest.approx(model.predict(rows.with_columns(years=1.0)))


def test_values_on_a_threshold_and_beside_it(check):
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": random.normal(size=400) * 1e-3 + 0.1, "y": random.normal(size=400)})
    model = yg.TreeRegressor(formula="y ~ x", min_samples_leaf=1, max_depth=None).fit(table)
    nodes = model.ensemble_.nodes
    cuts = nodes.threshold[nodes.feature == 0]
    x = np.concatenate([cuts, np.nextafter(cuts, 1), np.nextafter(cuts, 0), [np.inf, -np.inf, np.nan]])
    assert len(cuts) > 100
    check(model, pl.DataFrame({"x": x}))


@pytest.mark.parametrize("term", ["log(x)", "scale(log1p(x))", "I(log10(x) / 3)", "I(1 / x)"])
def test_a_transformed_value_on_a_threshold(term, check):
    """The logarithm of 6 is halfway between those of 4 and 9, to within the last bit."""
    squares = np.arange(0.0, 200) ** 2 - ("1p" in term) * np.sign(np.arange(200))
    table = pl.DataFrame({"x": squares, "y": np.random.default_rng(0).normal(size=200)})
    model = fit(yg.TreeRegressor(formula=f"y ~ {term}", min_samples_leaf=1, max_depth=None), table)
    between = np.arange(0.0, 200) * np.arange(1, 201) - ("1p" in term)
    check(model, pl.DataFrame({"x": [*between, 0, -5, None]}))


def words(random, count):
    return ["".join(random.choice(list("abé髙'\\.😀"), random.integers(1, 5))) for _ in range(count)]


@pytest.mark.parametrize("kind", ["text", "numbers", "workflow"])
def test_a_new_level_goes_where_it_sorts(kind, check):
    random = np.random.default_rng(0)
    every = sorted(set(words(random, 400))) if kind != "numbers" else list(range(-100, 150))
    known = random.permutation(len(every))[:60]
    codes = random.choice(known, 500)
    table = pl.DataFrame({"code": [every[k] for k in codes], "y": np.sin(codes / 9) + random.normal(size=500) / 9})
    formula = "y ~ factor(code)" if kind == "numbers" else "y ~ code"
    if kind == "workflow":
        model = yg.Workflow(yg.Recipe(formula).drop_constant(), yg.ForestRegressor(n_estimators=5))
    else:
        model = yg.ForestRegressor(formula=formula, n_estimators=5)
    rows = pl.DataFrame({"code": [*every, None]})
    new = quietly(fit(model, table).predict, rows)[np.setdiff1d(np.arange(len(every)), known)]
    assert len(np.unique(new)) > 5
    check(model, rows)


@cache
def default_model(outcome):
    random = np.random.default_rng(0)
    n_rows = 1500
    store = random.integers(60, size=n_rows)
    kind = random.integers(20, size=n_rows)
    a, b = random.lognormal(size=(2, n_rows))
    minutes = random.integers(3 * 365 * 1440, size=n_rows)
    when = pl.Series(np.datetime64("2021-01-01", "us") + minutes * np.timedelta64(1, "m"))
    when = when.dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York")
    signal = random.normal(size=60)[store] + (when.dt.hour() > 11).to_numpy() * 2 + 2 * np.sign(a - b) + kind % 2
    table = pl.DataFrame({"store": store.astype(str), "kind": kind.astype(str), "a": a, "b": b, "when": when})
    table = table.with_columns(number=signal, classes=np.digitize(signal, [-1, 1, 3]))
    model = yg.BoostingRegressor if outcome == "number" else yg.BoostingClassifier
    settings = {"learning_rate": 0.5} if outcome == "number" else {"learning_rate": 1.0, "n_iter_no_change": 2}
    return model(formula=f"{outcome} ~ store + kind + a + b + when", **settings).fit(table[:1200]), table[1200:]


@pytest.mark.parametrize("outcome", ["number", "classes"])
def test_the_default_model_with_its_derived_columns(outcome, check):
    model, rows = default_model(outcome)
    if outcome == "number":
        assert {part.kind for part in model.derivation_.parts} >= {"calendar", "number_pair"}
        assert (model.ensemble_.nodes.level_set != NO_SET).any()
    odd = rows[:40].with_columns(store=pl.col("store") + "x", b=pl.Series([0.0, None] * 20))
    check(model, pl.concat([rows[:100], odd, rows[:1].clear(1)]))


@pytest.mark.parametrize("zone", [None, "Europe/London", "Australia/Lord_Howe"])
def test_every_part_of_a_date(zone, check):
    random = np.random.default_rng(0)
    anywhen = np.datetime64("1960-01-01", "us") + random.integers(100 * 365 * 1440, size=300) * np.timedelta64(1, "m")
    edges = [dt.datetime(2024, 3, 31, 0, 59), dt.datetime(2024, 3, 31, 1), dt.datetime(2000, 2, 29), None]
    ends_of_years = [dt.datetime(year, 1, 1) + dt.timedelta(k) for year in range(2015, 2027) for k in range(-3, 4)]
    when = pl.concat([pl.Series(anywhen), pl.Series(edges + ends_of_years)])
    when = when.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else when
    table = pl.DataFrame({"when": when, "y": random.normal(size=len(when))})
    parts = ("year", "quarter", "month", "week", "day", "weekday", "ordinal_day", "hour", "minute")
    check(fit(yg.Workflow(yg.Recipe("y ~ when").date_parts("when", parts=parts), yg.Ridge(alpha=1)), table), table)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_converted_model(library, check):
    module = pytest.importorskip(library)
    table = mixed_table(n_rows=300)
    frame = table.select("x", pl.col("shop").cast(pl.Categorical)).to_pandas()
    if library == "lightgbm":
        peer = module.LGBMClassifier(n_estimators=4, zero_as_missing=True, min_data_per_group=5, verbose=-1, n_jobs=1)
    else:
        peer = module.XGBClassifier(n_estimators=4, enable_categorical=True, n_jobs=1)
    model = yg.from_model(peer.fit(frame, table["grade"].rank("dense").to_numpy() - 1), data=frame)
    check(model, new_rows().select(pl.col("x").round(0), "shop"))


def test_a_model_that_reads_nothing_still_answers_every_row(check):
    model = yg.TreeRegressor(formula="price ~ x", min_samples_leaf=80).fit(mixed_table())
    check(model, new_rows())
    check(fit(yg.Lasso(1e6, formula="price ~ x"), mixed_table()), new_rows())


def test_a_network_with_embedded_levels_and_calendar_parts(tmp_path):
    rows = default_model("number")[1]
    model = yg.NetworkRegressor(formula="number ~ . - classes", width=8, n_networks=2, max_steps=20).fit(rows[:200])
    assert model.networks_.architecture.coding.embedded
    check_onnx(model, pl.concat([rows[200:], rows[:1].clear(1)]), tmp_path)


def test_postgres_does_not_compile_a_large_model_for_a_long_table(postgres, tmp_path):
    diamonds = yg.datasets.diamonds()[::20]
    model = yg.BoostingRegressor(formula="price ~ carat", n_estimators=100).fit(diamonds)
    model.export(tmp_path / "model.sql", dialect="postgres")
    with postgres.transaction(force_rollback=True):
        postgres.execute("CREATE VIEW data AS SELECT CAST(k AS float8) AS carat FROM generate_series(1, 10000000) AS k")
        (plan,) = postgres.execute("EXPLAIN (FORMAT JSON) " + (tmp_path / "model.sql").read_text()).fetchone()[0]
    assert "JIT" not in plan


@pytest.mark.parametrize("model", ["glm", "boosting"])
def test_a_model_with_an_exposure_gives_its_count_and_its_rate(check, model):
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": random.normal(size=300), "years": random.uniform(0.1, 2, 300)})
    table = table.with_columns(claims=random.poisson((table["years"] * table["x"].exp()).to_numpy()))
    settings = {"n_estimators": 10} if model == "boosting" else None
    fitted = yg.analyze(table, "claims", exposure="years", model=model, settings=settings, effort="quick").model
    found = check(fitted, table)
    if isinstance(found, dict):  # ONNX gives the count alone
        np.testing.assert_allclose(found["pred_claims_rate"], fitted.predict(table) / table["years"].to_numpy())
