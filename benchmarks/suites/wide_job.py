"""The main job and the plots, on awkward tables.

The job fits some twenty models and writes a report. Its peer is one default CatBoost fit, which does far less.
"""

import io
from functools import partial

import polars as pl

import yanagi as yg
from benchmarks.commands import scratch_folder
from benchmarks.harness import Case
from benchmarks.shapes import shaped

JOBS = {  # the container and the classes
    "200 rows": ("pandas", 0),
    "5M rows": ("Polars", 0),
    "2,000 columns": ("pandas", 2),
    "mostly text": ("pandas", 2),
    "mostly gaps": ("Polars", 0),
    "50 classes": ("Polars", 50),
    "skewed weights": ("pandas", 0),
    "sorted rows": ("Polars", 2),
}
SLOW = ("5M rows", "2,000 columns", "mostly text", "50 classes")


def job(n_classes, split, threads):
    table = split.X.with_columns(y=split.y) if isinstance(split.X, pl.DataFrame) else split.X.assign(y=split.y)
    options = {"task": "classification" if n_classes else "regression", "weights": split.weights, "n_jobs": threads}
    return lambda: yg.analyze(table, "y", **options).save(scratch_folder())


def catboost(n_classes, split, threads):
    from catboost import CatBoostClassifier, CatBoostRegressor

    X = split.X.to_pandas() if isinstance(split.X, pl.DataFrame) else split.X
    options = {"cat_features": list(X.select_dtypes(exclude="number")), "allow_writing_files": False}
    model = (CatBoostClassifier if n_classes else CatBoostRegressor)(thread_count=threads, verbose=False, **options)
    return lambda: model.fit(X, split.y, sample_weight=split.weights)


def fitted(shape, n_classes, warm_up):
    X, y = shaped(shape, "NumPy", n_classes, warm_up)[:2]
    return (yg.LogisticRegression if n_classes else yg.Ridge)(alpha=1).fit(X[:5000], y[:5000]), X, y


def scikit_learn_plots(model, X, y):
    """The same panels, but the gain curve, which it lacks. Its scatters are of 1,000 rows, and ours count all."""
    import matplotlib.pyplot as plt
    from sklearn import calibration, metrics

    figure, axes = plt.subplots(1, 3)
    if hasattr(model, "classes_"):
        chances = model.predict_proba(X)[:, 1]
        metrics.ConfusionMatrixDisplay.from_predictions(y, chances > 0.5, ax=axes[0])
        metrics.RocCurveDisplay.from_predictions(y, chances, ax=axes[1])
        calibration.CalibrationDisplay.from_predictions(y, chances, ax=axes[2])
    else:
        predictions = model.predict(X)
        for axis, kind in zip(axes, ("actual_vs_predicted", "residual_vs_predicted"), strict=False):
            metrics.PredictionErrorDisplay.from_predictions(y, predictions, kind=kind, ax=axis)
    figure.savefig(io.StringIO(), format="svg")
    plt.close(figure)


PLOTTING = {
    "yanagi": lambda data, threads: lambda: yg.plot_performance(*data).to_svg(),
    "scikit-learn": lambda data, threads: lambda: scikit_learn_plots(*data),
}

CASES = [
    *(
        Case(
            f"analyze and save, {shape}",
            partial(shaped, shape, container, n_classes),
            {"yanagi": partial(job, n_classes), "one CatBoost fit": partial(catboost, n_classes)},
            slow=shape in SLOW,
        )
        for shape, (container, n_classes) in JOBS.items()
    ),
    *(
        Case(f"plot_performance, {shape}, {kind}", partial(fitted, shape, n_classes), PLOTTING)
        for shape in ("200 rows", "5M rows")
        for kind, n_classes in (("a number", 0), ("two classes", 2))
    ),
]
