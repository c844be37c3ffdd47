"""Splits, metrics, steps on text and resampling on the awkward tables, beside scikit-learn."""

import itertools
from functools import lru_cache, partial

import numpy as np
import polars as pl
from sklearn import compose, linear_model, metrics, model_selection, pipeline, preprocessing

import yanagi as yg
from benchmarks.harness import OURS, Case
from benchmarks.shapes import CONTAINERS, SHAPES, shaped

TEXT = list(range(16))
NUMBERS = [shape for shape in SHAPES if shape != "mostly text"]
ALL = list(SHAPES)
COMPLETE = [shape for shape in NUMBERS if shape != "mostly gaps"]
SHORT = [shape for shape in COMPLETE if shape != "5M rows"]
UNKNOWN_AS_MISSING = {"handle_unknown": "use_encoded_value", "unknown_value": np.nan}
ALPHAS = {"alpha": [0.1, 1.0, 10.0, 100.0]}


@lru_cache(2)
def _table(shape, container, n_classes, warm_up):
    return shaped(shape, container, n_classes, warm_up)


def _groups(table):
    return np.arange(len(table.y)) * 7919 % (len(table.y) // 5)


def _folds(plan, splitter):
    return (
        lambda table: plan(table).split(table.X),
        lambda table: list(splitter.split(table.X, table.y, _groups(table) if "Group" in repr(splitter) else None)),
    )


def _step(recipe, transformer, columns):
    """Learn from the training rows, and give them and the test rows back transformed."""

    def ours(table):
        prepared = recipe.prep(table.X, table.y)
        return prepared.bake(), prepared.bake(table.X_test)

    def theirs(table):
        fitted = compose.make_column_transformer((transformer, columns), remainder="passthrough")
        return fitted.fit_transform(table.X, table.y), fitted.transform(table.X_test)

    return ours, theirs


@lru_cache(1)
def _fitted(kind, key):
    table = _table(*key)
    rows = slice(None, None, 1 + len(table.y) // 10_000)
    return kind().fit(table.X[rows], table.y[rows])


def _our_scores(table, key):
    model = _fitted(yg.Ridge if table.y.dtype.kind == "f" else yg.LogisticRegression, key)
    return yg.evaluate(model, table.X, table.y, sample_weight=table.weights)


def _peer_scores(table, key):
    y = table.y
    weights = {"sample_weight": table.weights}
    if y.dtype.kind == "f":
        made = _fitted(linear_model.Ridge, key).predict(table.X)
        wanted = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
        return [metric(y, made, **weights) for metric in wanted]
    made = _fitted(linear_model.LogisticRegression, key).predict_proba(table.X)
    chances = made[:, 1] if made.shape[1] == 2 else made
    wanted = metrics.log_loss, partial(metrics.roc_auc_score, multi_class="ovr"), metrics.brier_score_loss
    return [
        metrics.accuracy_score(y, made.argmax(axis=1), **weights),
        *(each(y, chances, **weights) for each in wanted),
    ]


def _our_group_scores(table, key):
    return yg.evaluate(_fitted(yg.Ridge, key), table.X, table.y, by=_groups(table) % 10_000)


def _polars_group_scores(table, key):
    errors = table.y - _fitted(linear_model.Ridge, key).predict(table.X)
    frame = pl.DataFrame({"y": table.y, "e": errors, "by": _groups(table) % 10_000})
    squares = pl.col("e").pow(2).mean()
    scores = {"rmse": squares.sqrt(), "mae": pl.col("e").abs().mean(), "r2": 1 - squares / pl.col("y").var(0)}
    return frame.group_by("by").agg(**scores).sort("by")


def _text_pipeline():
    encoder = compose.make_column_transformer((preprocessing.TargetEncoder(smooth=10), TEXT), remainder="passthrough")
    return pipeline.make_pipeline(encoder, preprocessing.StandardScaler(), linear_model.Ridge())


def _text_workflow():
    return yg.Workflow(yg.Recipe().target_encode().normalize(), yg.Ridge(alpha=1.0))


def _peer_validation(model, table):
    scoring = ["neg_root_mean_squared_error", "neg_mean_absolute_error", "r2"]
    return model_selection.cross_validate(model, table.X, table.y, cv=_shuffled(), scoring=scoring)


def _shuffled(kind=model_selection.KFold):
    return kind(5, shuffle=True, random_state=0)


# For each: the shapes, the number of classes, and then our call and the peer's, which take the table.
WORK = {
    "initial_split": (
        ALL,
        0,
        lambda table: yg.initial_split(table.X),
        lambda table: model_selection.train_test_split(table.X, train_size=0.8),
    ),
    "initial_split by strata": (
        ALL,
        2,
        lambda table: yg.initial_split(table.X, strata=table.y),
        lambda table: model_selection.train_test_split(table.X, train_size=0.8, stratify=table.y),
    ),
    "vfold": (ALL, 0, *_folds(lambda table: yg.vfold(5), _shuffled())),
    "vfold by strata": (
        ALL,
        2,
        *_folds(lambda table: yg.vfold(5, strata=table.y), _shuffled(model_selection.StratifiedKFold)),
    ),
    "group_vfold": (ALL, 0, *_folds(lambda table: yg.group_vfold(5, _groups(table)), model_selection.GroupKFold(5))),
    "time_folds": (ALL, 0, *_folds(lambda table: yg.time_folds(5), model_selection.TimeSeriesSplit(5))),
    "bootstraps": (
        ALL,
        0,
        lambda table: yg.bootstraps(5).split(table.X),
        lambda table: [
            (drawn, np.flatnonzero(np.bincount(drawn, minlength=len(drawn)) == 0))
            for drawn in np.random.default_rng(0).integers(len(table.y), size=(5, len(table.y)))
        ],
    ),
    "dummy": (
        ["mostly text"] * 3,
        0,
        *_step(yg.Recipe().dummy(), preprocessing.OneHotEncoder(drop="first", handle_unknown="ignore"), TEXT),
    ),
    "lump": (
        ["mostly text"] * 3,
        0,
        *_step(yg.Recipe().lump(), preprocessing.OrdinalEncoder(min_frequency=0.05, **UNKNOWN_AS_MISSING), TEXT),
    ),
    "target_encode": (
        ["mostly text"] * 3,
        2,
        *_step(yg.Recipe().target_encode(), preprocessing.TargetEncoder(smooth=10), TEXT),
    ),
    "cross_validate of a workflow": (
        ["mostly text"] * 3,
        0,
        lambda table: yg.cross_validate(_text_workflow(), table.X, table.y).summary(),
        lambda table: _peer_validation(_text_pipeline(), table),
    ),
    "cross_validate of a peer's ridge": (
        COMPLETE,
        0,
        lambda table: yg.cross_validate(linear_model.Ridge(), table.X, table.y).summary(),
        lambda table: _peer_validation(linear_model.Ridge(), table),
    ),
    "compare of a peer's two": (
        SHORT,
        0,
        lambda table: yg.compare([linear_model.Ridge(), linear_model.Lasso()], table.X, table.y).table,
        lambda table: [_peer_validation(model, table) for model in (linear_model.Ridge(), linear_model.Lasso())],
    ),
    "tune of a peer's lasso": (
        SHORT,
        0,
        lambda table: yg.tune(linear_model.Lasso(), table.X, table.y, grid=ALPHAS).fit_best(),
        lambda table: model_selection.GridSearchCV(linear_model.Lasso(), ALPHAS, cv=_shuffled()).fit(table.X, table.y),
    ),
}
WITH_A_MODEL = {
    "evaluate of numbers": (COMPLETE, 0, _our_scores, _peer_scores),
    "evaluate of classes": (COMPLETE, 2, _our_scores, _peer_scores),
    "evaluate by group": (["sorted rows", "5M rows"], 0, _our_group_scores, _polars_group_scores),
}


def _anova_case(shape):
    formulas = "y ~ x0", "y ~ x0 + x1 + x2"

    def data(warm_up):
        table = shaped(shape, "pandas", 0, warm_up)
        return table.X.assign(y=table.y)

    def ours(frame, threads):
        return partial(yg.anova, *(yg.LinearRegression(formula=formula).fit(frame) for formula in formulas))

    def theirs(frame, threads):
        from statsmodels.formula.api import ols
        from statsmodels.stats.anova import anova_lm

        return partial(anova_lm, *(ols(formula, frame).fit() for formula in formulas))

    return Case(f"anova, {shape}, pandas", data, {OURS: ours, "peer": theirs})


def _case(work, shape, container):
    _, n_classes, ours, theirs = (WORK | WITH_A_MODEL)[work]

    def prepare(call, key, threads):
        return partial(call, _table(*key), *[key] * (work in WITH_A_MODEL))

    contenders = {OURS: partial(prepare, ours), "peer": partial(prepare, theirs)}
    return Case(f"{work}, {shape}, {container}", lambda warm_up: (shape, container, n_classes, warm_up), contenders)


CASES = [
    _case(work, shape, container)
    for k, (work, (shapes, n_classes, *_)) in enumerate((WORK | WITH_A_MODEL).items())
    for shape, container in zip(shapes, itertools.islice(itertools.cycle(CONTAINERS), k, None), strict=False)
    if n_classes or shape != "50 classes"
]
CASES += [_anova_case(shape) for shape in ("200 rows", "sorted rows")]
