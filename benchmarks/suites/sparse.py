"""Boosting, forests and penalised linear models on made-up text: 100k rows of 50 words, out of 50k."""

from functools import partial

import numpy as np
from scipy import sparse

import yanagi as yg
from benchmarks.harness import OURS, Case
from benchmarks.tables import Split, held_out_loss

N_WORDS = 50_000
WORDS_A_ROW = 50


def text(weighting, warm_up, n_rows=100_000):
    """Words follow Zipf's law, unless the weighting is "even words". A tenth of them bear on the two classes."""
    from sklearn.feature_extraction.text import TfidfTransformer

    n_rows = 2000 if warm_up else n_rows
    n_all = n_rows + n_rows // 5
    rng = np.random.default_rng(0)
    chances = np.ones(N_WORDS) if weighting == "even words" else 1 / (rng.permutation(N_WORDS) + 10)
    words = rng.choice(N_WORDS, n_all * WORDS_A_ROW, p=chances / chances.sum())
    rows = np.arange(n_all).repeat(WORDS_A_ROW)
    X = sparse.csr_matrix((np.ones(len(words)), (rows, words)), shape=(n_all, N_WORDS))
    signal = X @ (rng.normal(size=N_WORDS) * (rng.random(N_WORDS) < 0.1))
    y = (signal - np.median(signal) + rng.logistic(size=n_all) / 2 > 0).astype(int)
    X = X if weighting == "counts" else TfidfTransformer().fit_transform(X)
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def fitting(make):
    return lambda split, threads: partial(make(threads).fit, split.X, split.y)


def predicting(make):
    return lambda split, threads: partial(make(threads).fit(split.X, split.y).predict_proba, split.X)


def boosting(threads):
    return yg.BoostingClassifier(n_estimators=100, min_samples_leaf=20, n_jobs=threads)


def lightgbm(threads):
    import lightgbm

    return lightgbm.LGBMClassifier(reg_lambda=1, n_jobs=threads, verbose=-1)


def forest(threads):
    return yg.ForestClassifier(10, n_jobs=threads)


def scikit_forest(threads):
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(10, n_jobs=threads)


def scikit_linear(name, threads, **settings):
    from sklearn import linear_model

    return getattr(linear_model, name)(**settings)


def error_rate(split, model):
    return 1 - model.score(split.X_test, split.y_test)


# The peers stop at their default tolerances, which are looser than ours.
LOGISTIC = {
    OURS: fitting(lambda threads: yg.LogisticRegression(alpha=1, standardize=False, n_jobs=threads)),
    **{
        f"scikit-learn {solver}": fitting(partial(scikit_linear, "LogisticRegression", solver=solver, max_iter=1000))
        for solver in ("lbfgs", "newton-cg", "liblinear")
    },
}
RIDGE = {
    OURS: fitting(lambda threads: yg.Ridge(1.0, standardize=False, n_jobs=threads)),
    **{
        f"scikit-learn {solver}": fitting(partial(scikit_linear, "Ridge", solver=solver))
        for solver in ("sparse_cg", "lsqr")
    },
}
BOOSTING = {OURS: fitting(boosting), "LightGBM": fitting(lightgbm)}
FORESTS = {OURS: fitting(forest), "scikit-learn": fitting(scikit_forest)}
FOREST_PREDICTION = {OURS: predicting(forest), "scikit-learn": predicting(scikit_forest)}
PREDICTION = {OURS: predicting(boosting), "LightGBM": predicting(lightgbm)}

CASES = [
    Case("boosting, tf-idf", partial(text, "tf-idf"), BOOSTING, held_out_loss, slow=True),
    Case("boosting, counts", partial(text, "counts"), BOOSTING, held_out_loss, slow=True),
    Case("boosting, even words", partial(text, "even words"), BOOSTING, held_out_loss, slow=True),
    Case("boosting, tf-idf of 10k rows", partial(text, "tf-idf", n_rows=10_000), BOOSTING, held_out_loss),
    Case("boosting predicts, 10k rows", partial(text, "counts", n_rows=10_000), PREDICTION),
    Case("forest, tf-idf of 30k rows", partial(text, "tf-idf", n_rows=30_000), FORESTS, error_rate),
    Case("forest predicts, 30k rows", partial(text, "tf-idf", n_rows=30_000), FOREST_PREDICTION),
    Case("logistic, tf-idf", partial(text, "tf-idf"), LOGISTIC, held_out_loss),
    Case("logistic, counts", partial(text, "counts"), LOGISTIC, held_out_loss),
    Case("ridge, tf-idf", partial(text, "tf-idf"), RIDGE, held_out_loss),
]
