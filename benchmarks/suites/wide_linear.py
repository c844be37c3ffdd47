"""Linear models, Gaussian processes and `fit_many` on the awkward tables. The peers' own encoding is in their time."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

import yanagi as yg
from benchmarks.harness import OURS, Case
from benchmarks.shapes import CONTAINERS, SHAPES, shaped
from benchmarks.tables import held_out_loss, synthetic

N_GROUPS = 500
GP_ROWS = 600


def in_pandas(X):
    return X.to_pandas() if isinstance(X, pl.DataFrame) else pd.DataFrame(X).infer_objects()


def encoder(X, splines=False, most_levels=None):
    """What a user of scikit-learn puts in front of a model, as far as the table needs it."""
    from sklearn import compose, impute, pipeline, preprocessing

    kinds = [] if isinstance(X, np.ndarray) and X.dtype != object else in_pandas(X[:9]).dtypes
    text = [j for j, kind in enumerate(kinds) if not pd.api.types.is_numeric_dtype(kind)]
    steps = [impute.SimpleImputer(add_indicator=True)] if not text and np.isnan(np.asarray(X[:99])).any() else []
    steps += [preprocessing.SplineTransformer()] * splines + [preprocessing.StandardScaler()]
    if not text:
        return pipeline.make_pipeline(*steps)
    dummies = preprocessing.OneHotEncoder(
        handle_unknown="ignore", max_categories=most_levels, sparse_output=most_levels is None
    )
    return compose.make_column_transformer((dummies, text), remainder=pipeline.make_pipeline(*steps))


def scikit(name, options=None, **settings):
    def fit(split):
        from sklearn import linear_model, pipeline

        model = getattr(linear_model, name)(**settings)
        whole = pipeline.Pipeline([("encoder", encoder(split.X, **options or {})), ("model", model)])
        return whole.fit(split.X, split.y, model__sample_weight=split.weights)

    return fit


def scikit_gp(split):
    from sklearn import gaussian_process, pipeline

    prepare, kernels = encoder(split.X, most_levels=50).fit(split.X), gaussian_process.kernels
    points = prepare.transform(split.X)
    kernel = kernels.ConstantKernel() * kernels.Matern(np.full(points.shape[1], points.shape[1] ** 0.5))
    model = gaussian_process.GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.1), normalize_y=True)
    return pipeline.make_pipeline(prepare, model.fit(points, split.y))


def with_ones(X):
    frame = pd.get_dummies(in_pandas(X), drop_first=True, dtype=float)
    return np.column_stack([np.ones(len(frame)), frame])


def statsmodels_ols(split, **errors):
    import statsmodels.api as sm

    X = with_ones(split.X)
    fit = (sm.OLS(split.y, X) if split.weights is None else sm.WLS(split.y, X, split.weights)).fit(**errors)
    fit.conf_int(), fit.pvalues, fit.rsquared, fit.aic
    return fit


def statsmodels_logit(split):
    import statsmodels.api as sm

    X = with_ones(split.X)
    if split.weights is None:
        fit = (sm.Logit if split.y.max() == 1 else sm.MNLogit)(split.y, X).fit(disp=False)
    else:
        fit = sm.GLM(split.y, X, sm.families.Binomial(), var_weights=split.weights).fit()
    fit.conf_int(), fit.pvalues, fit.aic
    return fit


def statsmodels_influence(fit, split):
    influence = fit.get_influence()
    return influence.hat_matrix_diag, influence.resid_studentized_internal, influence.cooks_distance


def groups_of(split):
    return np.arange(len(split.y)) % min(N_GROUPS, len(split.y) // 40)


def ours(model, grouped=False, **settings):
    def fit(split):
        groups = groups_of(split) if grouped else None
        fitted = getattr(yg, model)(**settings).fit(split.X, split.y, split.weights, groups=groups)
        fitted.tidy(), fitted.glance()
        return fitted

    return fit


def with_keys(split):
    X = split.X if isinstance(split.X, pl.DataFrame) else pl.from_pandas(in_pandas(split.X).rename(columns=str))
    return X.with_columns(y=split.y, g=groups_of(split))


def our_groups(split):
    return yg.fit_many(yg.LinearRegression("y ~ ."), with_keys(split), by="g").tidy()


def polars_ds_groups(split):
    import polars_ds as pds

    table = with_keys(split)
    return table.group_by("g").agg(pds.lin_reg_report(*table.columns[:-2], target="y", add_bias=True))


def fitting(fit):
    return lambda split, threads: partial(fit, split)


def using(fit, use):
    return lambda split, threads: partial(use, fit(split), split)


def predict(model, split):
    return getattr(model, "predict_proba", model.predict)(split.X_test)


def predict_std(model, split):
    return model.predict(split.X_test, return_std=True)


def loss(split, model):
    return held_out_loss(split, model) if hasattr(model, "get_params") else np.nan


def table(shape, container, n_classes, most_rows, warm_up):
    if shape == "200 x 20,000":
        return synthetic(200, 500 if warm_up else 20_000, n_classes, 200)
    split = shaped(shape, container, n_classes, warm_up)
    if most_rows:  # spread over the table, whose rows may be sorted
        step = max(len(split.y) // (most_rows // 10 if warm_up else most_rows), 1)
        weights = None if split.weights is None else split.weights[::step]
        return split._replace(X=split.X[::step], y=split.y[::step], weights=weights)
    return split


NUMBERS = [shape for shape in SHAPES if shape != "50 classes"]
COMPLETE = ["200 rows", "5M rows", "skewed weights", "sorted rows"]
ALPHAS = np.logspace(-2, 7, 100)
ols, logit, gp = ours("LinearRegression"), ours("LogisticRegression"), ours("GaussianProcess")
ridge, scikit_ridge = ours("Ridge", alpha=1.0), scikit("Ridge")
penalised = ours("LogisticRegression", alpha=1.0, impute=True)
scikit_penalised = scikit("LogisticRegression", tol=1e-6, max_iter=1000)
chosen = {"alpha": "auto", "impute": True}
folds = {"scoring": "neg_log_loss", "max_iter": 1000}

# name: (classes, shapes, ours, the peer's name, the peer)
JOBS = {
    "OLS": (0, [*COMPLETE, "2,000 columns", "mostly text"], fitting(ols), "statsmodels", fitting(statsmodels_ols)),
    "OLS, HC3": (
        *(0, COMPLETE, fitting(ours("LinearRegression", std_errors="HC3"))),
        *("statsmodels", fitting(partial(statsmodels_ols, cov_type="HC3"))),
    ),
    "OLS, clustered": (
        *(0, COMPLETE, fitting(ours("LinearRegression", True, std_errors="clustered")), "statsmodels"),
        fitting(lambda split: statsmodels_ols(split, cov_type="cluster", cov_kwds={"groups": groups_of(split)})),
    ),
    "OLS intervals": (
        *(0, [*COMPLETE, "2,000 columns"], using(ols, lambda fit, split: fit.predict_interval(split.X_test))),
        "statsmodels",
        using(statsmodels_ols, lambda fit, split: fit.get_prediction(with_ones(split.X_test)).conf_int(obs=True)),
    ),
    "OLS augment": (
        *(0, ["200 rows", "5M rows", "2,000 columns"], using(ols, lambda fit, split: fit.augment(split.X, split.y))),
        *("statsmodels", using(statsmodels_ols, statsmodels_influence)),
    ),
    "OLS by group": (
        0,
        ["200 rows", "5M rows", "sorted rows"],
        fitting(our_groups),
        "polars-ds",
        fitting(polars_ds_groups),
    ),
    "ridge": (0, [*NUMBERS, "200 x 20,000"], fitting(ridge), "scikit-learn", fitting(scikit_ridge)),
    "ridge, 100 alphas": (
        *(0, [*NUMBERS, "200 x 20,000"], fitting(ours("Ridge"))),
        *("scikit-learn", fitting(scikit("RidgeCV", alphas=ALPHAS))),
    ),
    "ridge with splines": (
        *(0, ["200 rows", "mostly gaps", "sorted rows"], fitting(ours("Ridge", splines=True))),
        *("scikit-learn", fitting(scikit("RidgeCV", {"splines": True}, alphas=ALPHAS))),
    ),
    "ridge predicts": (0, NUMBERS, using(ridge, predict), "scikit-learn", using(scikit_ridge, predict)),
    "logistic": (2, [*COMPLETE, "50 classes"], fitting(logit), "statsmodels", fitting(statsmodels_logit)),
    "logistic, alpha 1": (2, [*SHAPES, "200 x 20,000"], fitting(penalised), "scikit-learn", fitting(scikit_penalised)),
    "logistic, chosen alpha": (
        *(2, [*SHAPES, "200 x 20,000"], fitting(ours("LogisticRegression", **chosen))),
        *("scikit-learn", fitting(scikit("LogisticRegressionCV", **folds))),
    ),
    "logistic with splines": (
        *(2, ["200 rows", "sorted rows", "50 classes"], fitting(ours("LogisticRegression", splines=True, **chosen))),
        *("scikit-learn", fitting(scikit("LogisticRegressionCV", {"splines": True}, **folds))),
    ),
    "logistic predicts": (2, SHAPES, using(penalised, predict), "scikit-learn", using(scikit_penalised, predict)),
    "GP": (0, [shape for shape in NUMBERS if shape != "5M rows"], fitting(gp), "scikit-learn", fitting(scikit_gp)),
    "GP predicts": (
        0,
        ["200 rows", "sorted rows"],
        using(gp, predict_std),
        "scikit-learn",
        using(scikit_gp, predict_std),
    ),
}


def cases():
    for turn, (job, (n_classes, shapes, our_call, peer, peer_call)) in enumerate(JOBS.items()):
        for shape, container in zip(shapes, itertools.islice(itertools.cycle(CONTAINERS), turn, None), strict=False):
            container = "NumPy" if shape not in SHAPES else container
            data = partial(table, shape, container, n_classes, GP_ROWS * job.startswith("GP"))
            slow = shape in ("5M rows", "2,000 columns", "mostly text", "50 classes") or job.startswith("GP")
            yield Case(f"{job}: {shape}, {container}", data, {OURS: our_call, peer: peer_call}, loss, slow)


CASES = list(cases())
