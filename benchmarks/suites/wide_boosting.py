"""Boosting, blends, intervals and model files on the awkward tables. The peers' encoding counts in their time."""

import itertools
import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import yanagi as yg
from benchmarks.harness import Case
from benchmarks.shapes import CONTAINERS, SHAPES, shaped
from benchmarks.suites.boosting import has_classes
from benchmarks.tables import Split, held_out_loss, synthetic


def flags(warm_up):
    """200 columns of 0 and 1, with 1 in a twentieth of the cells."""
    n_rows = 1000 if warm_up else 50_000
    rng = np.random.default_rng(0)
    X = (rng.random((2 * n_rows, 200)) < 0.05).astype(np.float32)
    y = X @ rng.normal(size=200) + 3 * X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def many_levels(warm_up):
    """Two of eight columns are text with 5,000 levels."""
    import pandas as pd

    n_rows = 1000 if warm_up else 40_000
    split = synthetic(n_rows, 6, n_test=n_rows)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.vstack([split.X, split.X_test])).add_prefix("x")
    y = np.r_[split.y, split.y_test]
    for name in ("shop", "item"):
        level = rng.integers(5000, size=len(y))
        X[name], y = np.char.add(name, level.astype(str)), y + rng.normal(size=5000)[level]
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


class Encoded:
    """A peer that is given text as the codes of its levels."""

    def __init__(self, model):
        self.model = model
        for method in ("predict", "predict_proba"):
            if hasattr(model, method):
                setattr(self, method, partial(self._call, method))

    def _call(self, method, X, **options):
        return getattr(self.model, method)(self._coded(X), **options)

    def _coded(self, X):
        import pandas as pd

        if not self.levels:
            return X
        X = pd.DataFrame(X.to_pandas() if hasattr(X, "to_pandas") else X).copy()
        for j, levels in self.levels.items():
            X.isetitem(j, levels.get_indexer(X.iloc[:, j]))
        return X.infer_objects()

    def fit(self, X, y, sample_weight):
        import pandas as pd

        text = [j for j, cell in enumerate(np.asarray(X[:1], object)[0]) if isinstance(cell, str)]
        self.levels = {
            j: pd.Index(pd.unique(np.asarray(X.iloc[:, j] if hasattr(X, "iloc") else X[:, j]))) for j in text
        }
        argument = {"lightgbm": "categorical_feature", "catboost": "cat_features"}.get(
            self.model.__module__.split(".")[0]
        )
        self.model.fit(
            self._coded(X), y, sample_weight=sample_weight, **({argument: text} if argument and text else {})
        )
        return self


def boosting(split, threads):
    kind = yg.BoostingClassifier if has_classes(split) else yg.BoostingRegressor
    return kind(n_estimators=50, min_samples_leaf=20, n_jobs=threads)


def lightgbm(split, threads, **settings):
    import lightgbm

    kind = lightgbm.LGBMClassifier if has_classes(split) else lightgbm.LGBMRegressor
    return Encoded(kind(n_estimators=50, reg_lambda=1, n_jobs=threads, verbose=-1, **settings))


def default_boosting(split, threads):
    return (yg.BoostingClassifier if has_classes(split) else yg.BoostingRegressor)(n_jobs=threads)


def catboost(split, threads):
    import catboost

    kind = catboost.CatBoostClassifier if has_classes(split) else catboost.CatBoostRegressor
    return Encoded(kind(thread_count=threads, verbose=False, allow_writing_files=False))


def forest(split, threads):
    return (yg.ForestClassifier if has_classes(split) else yg.ForestRegressor)(
        n_estimators=20, max_features=3, n_jobs=threads
    )


def scikit_learn_forest(split, threads):
    from sklearn import ensemble

    kind = ensemble.RandomForestClassifier if has_classes(split) else ensemble.RandomForestRegressor
    return Encoded(kind(20, max_features=3, n_jobs=threads))


def blend(split, threads):
    return yg.Blend({"boosting": boosting(split, threads), "forest": forest(split, threads)})


def voting(split, threads):
    from sklearn import ensemble

    members = [(make.__name__, make(split, threads).model) for make in (lightgbm, scikit_learn_forest)]
    return Encoded(
        ensemble.VotingClassifier(members, voting="soft") if has_classes(split) else ensemble.VotingRegressor(members)
    )


def fit(make, split, threads):
    return lambda: make(split, threads).fit(split.X, split.y, sample_weight=split.weights)


def predict(make, split, threads):
    return partial(fit(make, split, threads)().predict, split.X_test)


def apply(make, split, threads):
    model = fit(make, split, threads)()
    return partial(model.apply if hasattr(model, "apply") else partial(model.predict, pred_leaf=True), split.X_test)


def save(make, split, threads):
    model = fit(make, split, threads)()
    folder = tempfile.TemporaryDirectory()

    def write():
        path = Path(folder.name, "model")
        model.save(path) if hasattr(model, "save") else path.write_bytes(pickle.dumps(model.model))
        return path

    return write


def load(make, split, threads):
    write = save(make, split, threads)
    path = write()
    read = yg.load if hasattr(make(split, threads), "save") else lambda path: pickle.loads(path.read_bytes())
    return lambda: (read(path), write)  # the folder lasts as long as `write`


def interval(make, split, threads):
    """From a fitted model to 90% intervals. The peer fits a model for each end."""
    if make is lightgbm:
        ends = [partial(lightgbm, objective="quantile", alpha=level) for level in (0.05, 0.95)]
        return lambda: [predict(end, split, threads)() for end in ends]
    model = fit(make, split, threads)()
    return lambda: model.calibrate(split.X_test, split.y_test).predict_interval(split.X_test)


BOOSTING = {"yanagi": boosting, "LightGBM": lightgbm}
FOREST = {"yanagi": forest, "scikit-learn": scikit_learn_forest}
BLEND = {"yanagi": blend, "scikit-learn": voting}
DEFAULT = {"yanagi": default_boosting, "CatBoost": catboost}
WORK = {
    "fit boosting": (fit, BOOSTING),
    "predict boosting": (predict, BOOSTING),
    "apply boosting": (apply, BOOSTING),
    "save boosting": (save, BOOSTING),
    "load boosting": (load, BOOSTING),
    "intervals": (interval, BOOSTING),
    "predict a forest": (predict, FOREST),
    "save a forest": (save, FOREST),
    "load a forest": (load, FOREST),
    "fit a blend": (fit, BLEND),
    "predict a blend": (predict, BLEND),
    "fit default boosting": (fit, DEFAULT),
    "predict default boosting": (predict, DEFAULT),
}


def cases():
    for turn, (work, (job, makers)) in enumerate(WORK.items()):
        tables = {"flags, NumPy": flags, "5,000 levels, pandas": many_levels}
        for place, (shape, container) in enumerate(zip(SHAPES, itertools.cycle(np.roll(CONTAINERS, turn)))):
            n_classes = 0 if job is interval else 2 * (place % 2)
            tables[f"{shape}, {container}"] = partial(shaped, shape, container, n_classes)
        for name, table in tables.items():
            if not (job is interval and "classes" in name) and not ("5M" in name and makers is not BOOSTING):
                contenders = {library: partial(job, make) for library, make in makers.items()}
                slow = "5M" in name or (makers is DEFAULT and "200 rows" not in name)
                yield Case(f"{work}: {name}", table, contenders, held_out_loss if job is fit else None, slow)


CASES = list(cases())
