"""Forests and exact trees, beside scikit-learn and oneDAL on the same settings."""

import importlib
import importlib.util
import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import yanagi as yg
from benchmarks.harness import Case
from benchmarks.tables import Split, diamonds, held_out_loss, synthetic

PEERS = {"scikit-learn": "sklearn"} | ({"oneDAL": "sklearnex"} if importlib.util.find_spec("sklearnex") else {})


def diamond_cuts():
    """The five grades of cut, from the nine other columns."""
    X, y, X_test, y_test, _ = diamonds()
    return Split(*(part for x, price in [(X, y), (X_test, y_test)] for part in _cut_apart(x, price)))


def _cut_apart(X, price):
    return np.column_stack([np.delete(X, 1, axis=1), price]), X[:, 1].astype(int)


def ideal_diamonds():
    """Whether the cut is ideal."""
    split = diamond_cuts()
    return split._replace(y=(split.y == 4).astype(int), y_test=(split.y_test == 4).astype(int))


def data_from(make):
    def data(warm_up):
        split = make()
        return Split(*(part[:300] for part in split[:4])) if warm_up else split

    return data


def fitter(library, family, settings):
    def prepare(split, threads):
        task = "Classifier" if split.y.dtype.kind == "i" else "Regressor"
        if library == "yanagi":
            model = getattr(yg, family + task)(n_jobs=threads, **settings)
        elif family == "Tree":
            model = getattr(importlib.import_module("sklearn.tree"), f"DecisionTree{task}")(random_state=0, **settings)
        else:
            forests = importlib.import_module(f"{PEERS[library]}.ensemble")
            shared = {name: value for name, value in settings.items() if name != "splitter"}
            kind = "ExtraTrees" if "splitter" in settings else "RandomForest"
            model = getattr(forests, kind + task)(random_state=0, n_jobs=threads, **shared)
        return partial(model.fit, split.X, split.y)

    return prepare


def loss(split, model):
    """RMSE, or the Brier score: a forest's probability of 0 would make the log loss infinite."""
    if not hasattr(model, "predict_proba"):
        return held_out_loss(split, model)
    truth = split.y_test[:, None] == model.classes_
    return float(((model.predict_proba(split.X_test) - truth) ** 2).sum(axis=1).mean())


def fit_case(name, make, family="Forest", slow=False, **settings):
    libraries = ["yanagi", *(PEERS if family == "Forest" else ["scikit-learn"])]
    contenders = {library: fitter(library, family, settings) for library in libraries}
    if family == "Forest" and settings.get("bootstrap", True):
        contenders["yanagi with its default out-of-bag score"] = contenders["yanagi"]
        contenders["yanagi"] = fitter("yanagi", family, settings | {"oob_score": False})
    return Case(name, data_from(make), contenders, loss, slow)


def predict_case(name, make, **settings):
    def predictor(library, split, threads):
        model = fitter(library, "Forest", settings)(split, threads)()
        rows = np.resize(split.X_test, (100_000 if len(split.y) > 300 else 300, split.X.shape[1]))
        return partial(getattr(model, "predict_proba", model.predict), rows)

    return Case(name, data_from(make), {library: partial(predictor, library) for library in ["yanagi", *PEERS]})


def saver(library, split, threads):
    model = fitter(library, "Forest", {"n_estimators": 50, "max_features": 3})(split, threads)()

    def save():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "forest")
            model.save(path) if library == "yanagi" else path.write_bytes(pickle.dumps(model))
            return path.stat().st_size / 2**20

    return save


numbers = partial(synthetic, 100_000)
two_classes = partial(synthetic, 100_000, 28, 2)
EXTRA = {"splitter": "random", "bootstrap": False}
CASES = [
    fit_case("forest fit, diamonds, 3 columns a split", diamonds, max_features=3),
    fit_case("forest fit, diamonds, 3 columns, 5 rows to split", diamonds, max_features=3, min_samples_split=5),
    fit_case("forest fit, diamonds, 3 columns, 10 rows to split", diamonds, max_features=3, min_samples_split=10),
    fit_case("forest fit, diamonds, all columns, 50 trees", diamonds, n_estimators=50),
    fit_case("forest fit, diamonds, 2 classes", ideal_diamonds),
    fit_case("forest fit, diamonds, 5 classes", diamond_cuts),
    fit_case("forest fit, 100k x 28, 9 columns, 20 trees", numbers, n_estimators=20, max_features=9),
    fit_case("forest fit, 100k x 28, 2 classes, 20 trees", two_classes, n_estimators=20),
    fit_case("forest fit, 500 x 28, 9 columns", partial(synthetic, 500), max_features=9),
    fit_case("forest fit, 5k x 2,000, 2 classes, 50 trees", partial(synthetic, 5000, 2000, 2, 5000), n_estimators=50),
    fit_case("forest fit, 30k x 28, 30 classes, 20 trees", partial(synthetic, 30_000, 28, 30, 20_000), n_estimators=20),
    fit_case("forest fit, 1M x 28, 2 classes, 4 trees", partial(synthetic, 10**6, 28, 2), slow=True, n_estimators=4),
    fit_case("extra trees fit, diamonds, 50 trees", diamonds, n_estimators=50, **EXTRA),
    fit_case("extra trees fit, diamonds, 5 classes", diamond_cuts, **EXTRA),
    fit_case("extra trees fit, 100k x 28, 2 classes, 20 trees", two_classes, n_estimators=20, **EXTRA),
    predict_case("forest predict 100k rows, diamonds, 50 trees", diamonds, n_estimators=50, max_features=3),
    predict_case("forest predict 100k rows, 28 columns, 20 trees", partial(synthetic, 30_000, 28, 2), n_estimators=20),
    *(
        fit_case(f"exact tree, {name}, {criterion}", make, "Tree", criterion=criterion)
        for criteria, tables in [
            (["squared_error", "absolute_error"], {"diamonds": diamonds, "20k x 28": partial(synthetic, 20_000)}),
            (["gini", "entropy"], {"diamonds": diamond_cuts, "20k x 28": partial(synthetic, 20_000, 28, 2)}),
        ]
        for criterion in criteria
        for name, make in tables.items()
    ),
    Case(
        "forest saved, diamonds, 50 trees (the file's MB in place of a loss)",
        data_from(diamonds),
        {library: partial(saver, library) for library in ("yanagi", "scikit-learn")},
        lambda split, megabytes: megabytes,
    ),
]
