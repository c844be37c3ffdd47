"""Linear models, Gaussian processes and `fit_many` on the awkward tables. The peers' own encoding is in their time."""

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
WIDE = "200 x 20,000"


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

    prepare = encoder(split.X, most_levels=50).fit(split.X)
    kernels = gaussian_process.kernels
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
    if shape == WIDE:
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
ols = ours("LinearRegression")
logit = ours("LogisticRegression")
gp = ours("GaussianProcess")
ridge = ours("Ridge", alpha=1.0)
scikit_ridge = scikit("Ridge")
penalised = ours("LogisticRegression", alpha=1.0, impute=True)
scikit_penalised = scikit("LogisticRegression", tol=1e-6, max_iter=1000)
chosen = partial(ours, "LogisticRegression", alpha="auto", impute=True)
folds = {"scoring": "neg_log_loss", "max_iter": 1000}

CASES = []


def add(job, shapes, our_call, peer_call, peer="scikit-learn"):
    """A case for each shape. The containers take turns."""
    n_classes = 2 * job.startswith("logistic")
    most_rows = GP_ROWS * job.startswith("GP")
    for shape in shapes:
        container = "NumPy" if shape == WIDE else CONTAINERS[len(CASES) % 3]
        slow = shape in ("5M rows", "2,000 columns", "mostly text", "50 classes") or bool(most_rows)
        data = partial(table, shape, container, n_classes, most_rows)
        CASES.append(Case(f"{job}: {shape}, {container}", data, {OURS: our_call, peer: peer_call}, loss, slow))


def add_fit(job, shapes, our_fit, peer_fit, peer="scikit-learn"):
    add(job, shapes, fitting(our_fit), fitting(peer_fit), peer)


def add_ols_use(job, shapes, our_use, peer_use):
    add(job, shapes, using(ols, our_use), using(statsmodels_ols, peer_use), "statsmodels")


def statsmodels_clustered(split):
    return statsmodels_ols(split, cov_type="cluster", cov_kwds={"groups": groups_of(split)})


def statsmodels_intervals(fit, split):
    return fit.get_prediction(with_ones(split.X_test)).conf_int(obs=True)


FEW = ["200 rows", "sorted rows"]
hc3 = ours("LinearRegression", std_errors="HC3")
clustered = ours("LinearRegression", True, std_errors="clustered")
scikit_ridge_cv = partial(scikit, "RidgeCV", alphas=ALPHAS)
scikit_cv = partial(scikit, "LogisticRegressionCV", **folds)

add_fit("OLS", [*COMPLETE, "2,000 columns", "mostly text"], ols, statsmodels_ols, "statsmodels")
add_fit("OLS, HC3", COMPLETE, hc3, partial(statsmodels_ols, cov_type="HC3"), "statsmodels")
add_fit("OLS, clustered", COMPLETE, clustered, statsmodels_clustered, "statsmodels")
add_ols_use(
    "OLS intervals",
    [*COMPLETE, "2,000 columns"],
    lambda fit, split: fit.predict_interval(split.X_test),
    statsmodels_intervals,
)
add_ols_use(
    "OLS augment",
    [*FEW, "5M rows", "2,000 columns"],
    lambda fit, split: fit.augment(split.X, split.y),
    statsmodels_influence,
)
add_fit("OLS by group", [*FEW, "5M rows"], our_groups, polars_ds_groups, "polars-ds")
add_fit("ridge", [*NUMBERS, WIDE], ridge, scikit_ridge)
add_fit("ridge, 100 alphas", [*NUMBERS, WIDE], ours("Ridge"), scikit_ridge_cv())
add_fit("ridge with splines", [*FEW, "mostly gaps"], ours("Ridge", splines=True), scikit_ridge_cv({"splines": True}))
add("ridge predicts", NUMBERS, using(ridge, predict), using(scikit_ridge, predict))
add_fit("logistic", [*COMPLETE, "50 classes"], logit, statsmodels_logit, "statsmodels")
add_fit("logistic, alpha 1", [*SHAPES, WIDE], penalised, scikit_penalised)
add_fit("logistic, chosen alpha", [*SHAPES, WIDE], chosen(), scikit_cv())
add_fit("logistic with splines", [*FEW, "50 classes"], chosen(splines=True), scikit_cv({"splines": True}))
add("logistic predicts", SHAPES, using(penalised, predict), using(scikit_penalised, predict))
add_fit("GP", [shape for shape in NUMBERS if shape != "5M rows"], gp, scikit_gp)
add("GP predicts", FEW, using(gp, predict_std), using(scikit_gp, predict_std))
