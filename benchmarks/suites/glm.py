"""Generalised linear models, and paths of 100 penalties. The loss column is the objective that was reached.

For a path it is the mean over the penalties. The peers keep their default tolerances, which are looser than ours.
"""

import numpy as np
import pandas as pd
import scipy

import yanagi as yg
from benchmarks.harness import OURS, Case

N_ALPHAS = 100
LEVELS = {"area": 6, "brand": 11, "region": 22, "power": 12, "fuel": 2, "band": 40}
NUMBERS = ["x0", "x1", "x2", "x3", "x4"]


def policies(warm_up):
    """Counts with an exposure, five numbers, and six factors whose levels are unevenly common."""
    random = np.random.default_rng(0)
    n_rows = 20_000 if warm_up else 300_000
    table = pd.DataFrame(random.normal(size=(n_rows, len(NUMBERS))), columns=NUMBERS)
    scores = table.to_numpy() @ [0.3, -0.2, 0.1, 0, 0] - 1.5
    for name, n_levels in LEVELS.items():
        codes = random.choice(n_levels, n_rows, p=random.dirichlet(np.full(n_levels, 3)))
        table[name] = pd.Categorical.from_codes(codes, [f"{name} {k:02}" for k in range(n_levels)])
        scores += (random.normal(0, 0.3, n_levels) * (random.random(n_levels) < 0.5))[codes]
    exposure = random.uniform(0.05, 1, n_rows)
    return {"X": table, "y": random.poisson(exposure * np.exp(scores)).astype(float), "offset": np.log(exposure)}


def ours_with_errors(data, threads):
    def call():
        tidy = yg.GLM(family="poisson").fit(data["X"], data["y"], offset=data["offset"]).tidy()
        return tidy["estimate"].to_numpy(), tidy["std_error"]

    return call


def glum_with_errors(data, threads):
    from glum import GeneralizedLinearRegressor

    def call():
        model = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True)
        model.fit(data["X"], data["y"], offset=data["offset"])
        errors = model.std_errors(data["X"], data["y"], offset=data["offset"], robust=False, dispersion=1)
        return np.append(model.intercept_, model.coef_), errors

    return call


def statsmodels_with_errors(data, threads):
    import statsmodels.api as sm

    def call():
        X = sm.add_constant(pd.get_dummies(data["X"], drop_first=True, dtype=float))
        fit = sm.GLM(data["y"], X, sm.families.Poisson(), offset=data["offset"]).fit()
        return fit.params.to_numpy(), fit.bse

    return call


def dummies(table, drop_first=False):
    return scipy.sparse.csc_array(pd.get_dummies(table, drop_first=drop_first, dtype=float).to_numpy())


def half_deviance(data, X, coefficients):
    means = np.exp(coefficients[0] + X @ coefficients[1:] + data["offset"])
    return scipy.special.kl_div(data["y"], means).mean()


def policies_with_alphas(warm_up):
    data = policies(warm_up)
    means = np.exp(data["offset"]) * data["y"].sum() / np.exp(data["offset"]).sum()
    highest = np.abs((data["y"] - means) @ dummies(data["X"])).max() / len(means)
    return data | {"alphas": np.geomspace(highest, highest / 1000, N_ALPHAS)}


def ours_poisson_path(data, threads):
    def call():
        model = yg.GLM(family="poisson", alpha=data["alphas"], l1_ratio=1, folds=False)
        model.fit(data["X"], data["y"], offset=data["offset"])
        return np.vstack([model.intercept_path_, model.coef_path_])

    return call


def glum_path(family):
    def prepare(data, threads):
        from glum import GeneralizedLinearRegressor

        def call():
            model = GeneralizedLinearRegressor(family=family, alpha=list(data["alphas"]), l1_ratio=1, alpha_search=True)
            model.fit(data["X"], data["y"], offset=data.get("offset"))
            return np.vstack([model.intercept_path_, model.coef_path_.T])

        return call

    return prepare


def poisson_objective(data, path):
    X = dummies(data["X"])
    losses = [half_deviance(data, X, coefficients) for coefficients in path.T]
    return float(np.mean(losses + data["alphas"] * np.abs(path[1:]).sum(axis=0)))


def policies_of_equal_exposure(warm_up):
    """skglm takes no offset."""
    data = policies_with_alphas(warm_up)
    return data | {"offset": np.zeros(len(data["y"]))}


def skglm_poisson_path(data, threads):
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    X = scipy.sparse.csc_matrix(dummies(data["X"]))

    def call():
        model = GeneralizedLinearEstimator(datafits.Poisson(), solver=solvers.ProxNewton(warm_start=True))
        path = []
        for alpha in data["alphas"]:
            model.penalty = penalties.L1(alpha)
            model.fit(X, data["y"])
            path.append(np.append(model.intercept_, model.coef_))
        return np.transpose(path)

    return call


def correlated(n_rows, n_columns, depth):
    """Neighbouring columns correlate by 0.5, and 20 of them matter. The path falls to `depth` of its top."""

    def make(warm_up):
        random = np.random.default_rng(0)
        shape = (n_rows // 5, n_columns // 5) if warm_up else (n_rows, n_columns)
        X = scipy.signal.lfilter([0.75**0.5], [1, -0.5], random.normal(size=shape))
        signal = X[:, random.choice(shape[1], 20, replace=False)] @ random.normal(size=20)
        y = signal + random.normal(size=len(X)) * signal.std() / 2
        highest = np.abs((y - y.mean()) @ X).max() / len(y)
        return {"X": X, "y": y, "alphas": np.geomspace(highest, highest * depth, N_ALPHAS)}

    return make


def ours_path(data, threads):
    def call():
        model = yg.Lasso(data["alphas"], folds=False).fit(data["X"], data["y"])
        return np.vstack([model.intercept_path_, model.coef_path_])

    return call


def sklearn_path(data, threads):
    from sklearn.linear_model import lasso_path

    def call():
        means = data["X"].mean(axis=0)
        slopes = lasso_path(data["X"] - means, data["y"] - data["y"].mean(), alphas=data["alphas"])[1]
        return np.vstack([data["y"].mean() - means @ slopes, slopes])

    return call


def skglm_path(data, threads):
    from skglm import Lasso

    def call():
        path = Lasso().path(np.asfortranarray(data["X"]), data["y"], data["alphas"])[1]
        return np.roll(path, 1, axis=0)

    return call


def squared_objective(data, path):
    losses = np.square(data["y"][:, None] - path[0] - data["X"] @ path[1:]).mean(axis=0) / 2
    return float(np.mean(losses + data["alphas"] * np.abs(path[1:]).sum(axis=0)))


def ours_on_folds(data, threads):
    return lambda: yg.Lasso(data["alphas"]).fit(data["X"], data["y"]).cv_errors_.min()


def sklearn_on_folds(data, threads):
    from sklearn.linear_model import LassoCV

    model = LassoCV(alphas=data["alphas"], n_jobs=threads)
    return lambda: model.fit(data["X"], data["y"]).mse_path_.mean(axis=1).min()


def unpenalised_objective(data, fit):
    return half_deviance(data, dummies(data["X"], drop_first=True), fit[0])


LONG = correlated(20_000, 400, 1e-3)
WIDE = correlated(200, 20_000, 1e-2)
PATHS = {OURS: ours_path, "scikit-learn": sklearn_path, "skglm": skglm_path}
ON_FOLDS = {OURS: ours_on_folds, "scikit-learn": sklearn_on_folds}
CASES = [
    Case(
        "Poisson GLM with standard errors, 300k rows with factors",
        policies,
        {OURS: ours_with_errors, "glum": glum_with_errors, "statsmodels": statsmodels_with_errors},
        unpenalised_objective,
    ),
    Case("lasso path, 20k x 400", LONG, PATHS | {"glum": glum_path("normal")}, squared_objective),
    Case("lasso path, 200 x 20,000", WIDE, PATHS, squared_objective),
    Case(
        "Poisson lasso path, 300k rows with factors",
        policies_with_alphas,
        {OURS: ours_poisson_path, "glum": glum_path("poisson")},
        poisson_objective,
    ),
    Case("lasso on five folds, 20k x 400", LONG, ON_FOLDS, lambda data, error: float(error)),
    Case("lasso on five folds, 200 x 20,000", WIDE, ON_FOLDS, lambda data, error: float(error)),
    Case(
        "lasso path, 200 x 20,000, against glum",
        WIDE,
        {OURS: ours_path, "glum": glum_path("normal")},
        squared_objective,
        slow=True,
    ),
    Case(
        "Poisson lasso path, 300k rows, against skglm",
        policies_of_equal_exposure,
        {OURS: ours_poisson_path, "skglm": skglm_poisson_path},
        poisson_objective,
        slow=True,
    ),
]
