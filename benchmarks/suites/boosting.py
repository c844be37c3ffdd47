"""Fitting 100 trees of 63 leaves, binning included."""

from functools import partial

import numpy as np

from benchmarks import tables
from benchmarks.harness import Case
from benchmarks.tables import Split, held_out_loss, synthetic


def has_classes(split):
    return split.y.dtype.kind == "i"


def fitting(model, split, options=None):
    return lambda: model.fit(split.X, split.y, sample_weight=split.weights, **(options or {}))


def yanagi(split, threads, options=None, **settings):
    import yanagi as yg

    kind = yg.BoostingClassifier if has_classes(split) else yg.BoostingRegressor
    return fitting(
        kind(n_estimators=100, max_leaf_nodes=63, min_samples_leaf=20, n_jobs=threads, **settings), split, options
    )


def lightgbm(split, threads, options=None, **settings):
    import lightgbm

    kind = lightgbm.LGBMClassifier if has_classes(split) else lightgbm.LGBMRegressor
    return fitting(kind(num_leaves=63, reg_lambda=1, n_jobs=threads, verbose=-1, **settings), split, options)


def xgboost(split, threads, options=None, **settings):
    import xgboost

    kind = xgboost.XGBClassifier if has_classes(split) else xgboost.XGBRegressor
    shape = {"max_leaves": 63, "max_depth": 0, "grow_policy": "lossguide"}
    least = {0: 20, 2: 4}.get(split.y.max() + 1 if has_classes(split) else 0, 5)  # about the hessian of 20 rows
    return fitting(
        kind(learning_rate=0.1, min_child_weight=least, enable_categorical=True, n_jobs=threads, **shape, **settings),
        split,
        options,
    )


def scikit_learn(split, threads):
    from sklearn import ensemble

    kind = ensemble.HistGradientBoostingClassifier if has_classes(split) else ensemble.HistGradientBoostingRegressor
    return fitting(kind(max_leaf_nodes=63, l2_regularization=1, early_stopping=False), split)


def with_categories(contender):
    """The peers take text only as pandas categories. That conversion is not timed."""

    def prepare(split, threads):
        for name in split.X.select_dtypes("str"):
            split.X[name] = split.X[name].astype("category")
            split.X_test[name] = split.X_test[name].astype(split.X[name].dtype)
        return contender(split, threads)

    return prepare


PEERS = {
    "LightGBM": lightgbm,
    "LightGBM quantised": partial(lightgbm, use_quantized_grad=True),
    "XGBoost": xgboost,
    "scikit-learn": scikit_learn,
}


def mixed_frame(n_rows):
    """22 numeric columns and six of text, with 10% gaps, and weights."""
    import pandas as pd

    split = synthetic(n_rows, 22)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(np.vstack([split.X, split.X_test])).add_prefix("x")
    y = np.r_[split.y, split.y_test]
    for n_levels in (3, 5, 12, 30, 80, 200):
        level = rng.integers(n_levels, size=len(y))
        frame[f"text{n_levels}"] = pd.array([f"level {k}" for k in range(n_levels)], "str").take(level)
        y = y + 0.3 * rng.normal(size=n_levels)[level]
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    return Split(frame[:n_rows], y[:n_rows], frame[n_rows:], y[n_rows:], rng.uniform(0.5, 2, n_rows))


def dense(name, n_rows, n_columns=28, n_classes=0, slow=False):
    def data(warm_up):
        return synthetic(300, 28, n_classes, n_test=10) if warm_up else synthetic(n_rows, n_columns, n_classes)

    return Case(name, data, {"yanagi": yanagi, **PEERS}, held_out_loss, slow)


def skewed(name, n_rows, n_classes=0):
    def data(warm_up):
        return tables.skewed(3000 if warm_up else n_rows, n_classes)

    return Case(name, data, {"yanagi": yanagi, **PEERS}, held_out_loss)


def positive_outcome(warm_up):
    split = synthetic(300 if warm_up else 100_000)
    return split._replace(y=np.exp(split.y / 3), y_test=np.exp(split.y_test / 3))


def loss_case(name, ours, theirs, metric):
    def loss(split, model):
        from sklearn import metrics

        return metric(metrics, split.y_test, model.predict(split.X_test))

    contenders = {"yanagi": partial(yanagi, **ours), "LightGBM": partial(lightgbm, **theirs)}
    return Case(f"100k x 28, {name} loss", positive_outcome, contenders, loss)


def squared_error(y, scores):
    return scores - y, np.ones_like(y)


def absolute(metrics, y, predictions):
    return metrics.mean_absolute_error(y, predictions)


def deviance(power):
    return lambda metrics, y, predictions: metrics.mean_tweedie_deviance(y, predictions, power=power)


def watched_case(n_rows, n_classes, ours, of_lightgbm, of_xgboost):
    """100 rounds, each scored on a quarter as many validation rows. Only yanagi also scores training rows."""

    def data(warm_up):
        size = 400 if warm_up else n_rows
        return synthetic(size, 28, n_classes, n_test=size // 4)

    def with_ours(split, threads):
        settings = {"eval_metric": ours, "early_stopping": False}
        return yanagi(split, threads, {"X_val": split.X_test, "y_val": split.y_test}, **settings)

    def with_lightgbm(split, threads, **settings):
        return lightgbm(
            split, threads, {"eval_X": split.X_test, "eval_y": split.y_test}, metric=of_lightgbm, **settings
        )

    def with_xgboost(split, threads):
        options = {"eval_set": [(split.X_test, split.y_test)], "verbose": False}
        return xgboost(split, threads, options, eval_metric=of_xgboost)

    contenders = {
        "yanagi": with_ours,
        "LightGBM": with_lightgbm,
        "LightGBM quantised": partial(with_lightgbm, use_quantized_grad=True),
        "XGBoost": with_xgboost,
    }
    return Case(f"{n_rows:,} x 28, validation {ours} each round", data, contenders, held_out_loss)


CASES = [
    dense("1M x 28, regression", 1_000_000),
    dense("1M x 28, binary", 1_000_000, n_classes=2),
    skewed("1M x 28 of skewed, counted and correlated columns, regression", 1_000_000),
    skewed("1M x 28 of skewed, counted and correlated columns, binary", 1_000_000, n_classes=2),
    dense("100k x 28, regression", 100_000),
    dense("100k x 28, binary", 100_000, n_classes=2),
    dense("100k x 28, 5 classes", 100_000, n_classes=5),
    dense("2,000 x 28, regression", 2000),
    dense("20k x 500, regression", 20_000, 500),
    dense("10M x 28, regression", 10_000_000, slow=True),
    Case("diamonds", lambda warm_up: tables.diamonds(), {"yanagi": yanagi, **PEERS}, held_out_loss),
    Case(
        "1M x 28 from pandas, with gaps, text and weights",
        lambda warm_up: mixed_frame(3000 if warm_up else 1_000_000),
        {"yanagi": yanagi, **{name: with_categories(peer) for name, peer in PEERS.items()}},
        held_out_loss,
    ),
    watched_case(100_000, 2, "auc", "auc", "auc"),
    watched_case(100_000, 0, "mae", "l1", "mae"),
    watched_case(100_000, 2, "log_loss", "binary_logloss", "logloss"),
    watched_case(5000, 2, "auc", "auc", "auc"),
    loss_case("absolute", {"loss": "absolute_error"}, {"objective": "l1"}, absolute),
    loss_case("Huber", {"loss": "huber", "huber_delta": 0.9}, {"objective": "huber"}, absolute),
    loss_case(
        "quantile",
        {"loss": "quantile", "quantile": 0.9},
        {"objective": "quantile"},
        lambda metrics, y, predictions: metrics.mean_pinball_loss(y, predictions, alpha=0.9),
    ),
    loss_case("Poisson", {"loss": "poisson"}, {"objective": "poisson"}, deviance(1)),
    loss_case("gamma", {"loss": "gamma"}, {"objective": "gamma"}, deviance(2)),
    loss_case("Tweedie", {"loss": "tweedie"}, {"objective": "tweedie"}, deviance(1.5)),
    loss_case("a user's", {"loss": squared_error}, {"objective": squared_error}, deviance(0)),
]
