"""Linear models, from a frame to the table of coefficients. The loss column is a check: one coefficient's value."""

import numpy as np
import polars as pl

import yanagi as yg
from benchmarks.harness import OURS, Case

NUMBERS = "x0 + x1 + x2 + x3 + x4"
ALPHAS = np.logspace(-2, 5, 100)


def table(n_rows, n_numbers, **others):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_numbers, n_rows))
    return pl.DataFrame(
        {"y": X.sum(axis=0) + rng.standard_normal(n_rows), **{f"x{j}": x for j, x in enumerate(X)}, **others}
    )


def with_factor(warm_up):
    codes = np.random.default_rng(1).integers(20, size=50_000 if warm_up else 1_000_000)
    data = table(len(codes), 5, g=pl.Series([f"level {k}" for k in range(20)]).gather(codes))
    return data.with_columns(y=pl.col("y") + codes / 10).to_pandas()


def with_categorical(warm_up):
    return with_factor(warm_up).astype({"g": "category"})


def with_groups(warm_up):
    n_groups = 20 if warm_up else 10_000
    return table(n_groups * 100, 2, g=np.arange(n_groups).repeat(100))


def with_shuffled_text_groups(warm_up):
    return with_groups(warm_up).with_columns(g=pl.format("shop {}", "g")).sample(fraction=1, shuffle=True, seed=0)


def wide(warm_up):
    data = table(2_000 if warm_up else 100_000, 100)
    return data.drop("y").to_numpy(order="c"), data["y"].to_numpy()


def classes(warm_up):
    X, y = wide(warm_up)
    return np.ascontiguousarray(X[:, :30]), y > 0


def ours(formula):
    return lambda data, threads: lambda: yg.LinearRegression(formula).fit(data).tidy().filter(term="x0")["estimate"][0]


def statsmodels_tidy(formula, data):
    import statsmodels.formula.api as smf

    fit = smf.ols(formula, data).fit()
    return fit.params["x0"], fit.bse, fit.tvalues, fit.pvalues, fit.conf_int()


def statsmodels(formula):
    return lambda data, threads: lambda: statsmodels_tidy(formula, data)[0]


def pyfixest(data, threads):
    import pyfixest as pf

    options = {"vcov": "iid", "lean": True, "store_data": False, "copy_data": False}
    return lambda: pf.feols(f"y ~ {NUMBERS} | g", data, **options).tidy().loc["x0", "Estimate"]


def ours_by_group(data, threads):
    model = yg.LinearRegression("y ~ x0 + x1")
    return lambda: yg.fit_many(model, data, by="g").tidy().filter(term="x0")["estimate"].mean()


def statsmodels_by_group(data, threads):
    frame = data.to_pandas()
    return lambda: np.mean([statsmodels_tidy("y ~ x0 + x1", part)[0] for _, part in frame.groupby("g")])


def polars_ds_by_group(data, threads):
    import polars_ds as pds

    report = pds.lin_reg_report("x0", "x1", target="y", add_bias=True).alias("report")
    return lambda: (
        data.group_by("g").agg(report).explode("report").unnest("report").filter(features="x0")["beta"].mean()
    )


def ours_ridge(data, threads):
    return lambda: yg.Ridge(ALPHAS, standardize=False).fit(*data).tidy()["estimate"][1]


def ridge_cv(data, threads):
    from sklearn.linear_model import RidgeCV

    return lambda: RidgeCV(ALPHAS).fit(*data).coef_[0]


def ours_logistic(data, threads):
    return lambda: yg.LogisticRegression().fit(*data).tidy()["estimate"][1]


def statsmodels_logit(data, threads):
    import statsmodels.api as sm

    return lambda: sm.Logit(data[1], sm.add_constant(data[0])).fit(disp=False).summary2().tables[1].iloc[1, 0]


def case(name, data, contenders, slow=False):
    return Case(name, data, contenders, lambda data, coefficient: float(coefficient), slow)


FACTOR = f"y ~ {NUMBERS} + g"
CASES = [
    case(
        "OLS, 1M rows, 5 numbers and 20 levels as text",
        with_factor,
        {OURS: ours(FACTOR), "pyfixest": pyfixest, "statsmodels": statsmodels(FACTOR)},
    ),
    case(
        "OLS, 1M rows, the levels as a pandas category",
        with_categorical,
        {OURS: ours(FACTOR), "pyfixest": pyfixest, "statsmodels": statsmodels(FACTOR)},
    ),
    case("OLS, 10,000 groups of 100 rows", with_groups, {OURS: ours_by_group, "polars-ds": polars_ds_by_group}),
    case(
        "OLS, 10,000 groups, text keys, shuffled",
        with_shuffled_text_groups,
        {OURS: ours_by_group, "polars-ds": polars_ds_by_group},
    ),
    case(
        "OLS, 10,000 groups, against a loop",
        with_groups,
        {OURS: ours_by_group, "statsmodels": statsmodels_by_group},
        slow=True,
    ),
    case(
        "OLS, 100 rows",
        lambda _: table(100, 5).to_pandas(),
        {OURS: ours(f"y ~ {NUMBERS}"), "statsmodels": statsmodels(f"y ~ {NUMBERS}")},
    ),
    case("ridge, 100 alphas, 100k x 100", wide, {OURS: ours_ridge, "scikit-learn RidgeCV": ridge_cv}),
    case("logistic, 100k x 30", classes, {OURS: ours_logistic, "statsmodels": statsmodels_logit}),
]
