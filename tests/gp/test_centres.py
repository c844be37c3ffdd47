import numpy as np
import pytest

import yanagi as yg
from yanagi.gp.centres import on_centres
from yanagi.gp.exact import ExactPosterior
from yanagi.gp.observations import Observations


def smooth(n, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.uniform(-2, 2, (2, n))
    shop = random.choice(["north", "south"], n)
    y = np.sin(a) * b + (shop == "north") + 0.1 * random.normal(size=n)
    return {"a": np.where(random.random(n) < 0.02, np.nan, a), "b": b, "shop": shop, "y": np.exp(y)}


def test_the_mean_and_the_errors_are_those_of_a_naive_fit_on_the_centres():
    random = np.random.default_rng(0)
    rows = Observations(random.normal(size=(43, 3)), random.normal(size=43), random.uniform(1, 3, 43))
    kernel = yg.kernels.Matern(1.0, nu=1.5).for_columns(np.arange(3))
    found = on_centres(kernel, 0.3, rows)
    centres = found.centres.points
    assert len(centres) == 10 and found.centres.weights.sum() == pytest.approx(rows.weights.sum())

    def naive(learned):
        basis = kernel.matrix(learned.points, centres)
        weighted = basis.T * learned.weights
        coefficients = np.linalg.solve(
            weighted @ basis + 0.3 * kernel.matrix(centres, centres), weighted @ learned.targets
        )
        return kernel.matrix(rows.points, centres) @ coefficients

    mean = ExactPosterior(kernel, found.noise, found.centres).predict(rows.points, False)[0]
    np.testing.assert_allclose(mean, naive(rows), atol=1e-5)
    left_out = [naive(rows.take(np.delete(np.arange(43), k)))[k] for k in range(43)]
    np.testing.assert_allclose(found.errors, rows.targets - left_out, atol=1e-5)


def test_it_predicts_saves_and_explains_without_its_rows(tmp_path):
    train, new = smooth(300), smooth(2000, 1)
    model = yg.GaussianProcess(method="centres", formula="log(y) ~ .").fit(train)
    model.save(tmp_path / "model.yanagi")
    loaded = yg.load(tmp_path / "model.yanagi")
    np.testing.assert_allclose(loaded.predict(new, scale="mean"), model.predict(new, scale="mean"))
    assert loaded.method_ == "centres" and loaded.n_rows_ == 300 and not loaded.plotted_rows_.size
    assert loaded.score(new) > 0.9
    low, high = loaded.predict_interval(new, scale="original").T
    assert 0.85 < np.mean((low <= new["y"]) & (new["y"] <= high)) < 0.95
    few = smooth(3, 2)
    values = yg.shap_values(loaded, few)
    np.testing.assert_allclose(values.base_value + values.values.sum(axis=1), loaded.predict(few))
    assert loaded.glance()["method"][0] == "centres" and len(loaded.tidy()) and loaded.plot(train) is not None
    with pytest.raises(yg.YanagiError, match="Pass data"):
        loaded.plot()


def test_it_needs_noise():
    with pytest.raises(yg.YanagiError, match="noise above 0"):
        yg.GaussianProcess(method="centres", noise=0).fit(smooth(30), "y")
