import pickle
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer

import yanagi as yg
from tests.contract import ModelContract, assert_passes_sklearn_checks, messages
from yanagi.kernels import RBF, Kernel, Linear, Matern, Periodic

ABALONE = Path(__file__).parents[3] / ".." / "shared" / "data" / "abalone.csv"
Fixed = partial(yg.GaussianProcess, optimize=False, normalize=False)


def smooth(n_rows, n_columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    return X, np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] + 0.2 * rng.standard_normal(n_rows)


def coverage(model, X, y):
    low, high = model.predict_interval(X, 0.95).T
    return np.mean((low <= y) & (y <= high))


class TestExact(ModelContract):
    make = partial(yg.GaussianProcess)
    samples_rows = True


class TestCentres(ModelContract):
    make = partial(yg.GaussianProcess, method="centres")
    samples_rows = True


class TestVecchia(ModelContract):
    make = partial(yg.GaussianProcess, method="vecchia", optimize=False, n_neighbors=10)
    samples_rows = True


def test_weight_two_is_the_row_twice_where_nothing_is_tuned():
    assert_passes_sklearn_checks(yg.GaussianProcess(optimize=False))


@pytest.fixture
def abalone():
    if not ABALONE.exists():
        pytest.skip("../shared/data/abalone.csv is absent")
    return pl.read_csv(ABALONE)


def test_abalone_with_the_reference_kernel(abalone):
    X = abalone.drop("Rings").with_columns(pl.col("Sex").replace_strict({"M": 1, "I": 0, "F": -1})).to_numpy()
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), abalone["Rings"].to_numpy()
    model = Fixed(RBF(length_scale=0.2**0.5, variance=1), noise=0.1).fit(X[:3500], y[:3500])
    mean, std = model.predict(X[3500:], return_std=True)
    assert_allclose(mean[:3], [9.41532546, 9.92199319, 10.76366962], rtol=0, atol=1e-6)
    assert_allclose(std[:3], [0.57551146, 0.36208192, 0.35995027], rtol=0, atol=1e-6)
    assert np.sqrt(np.mean((mean - y[3500:]) ** 2)) == pytest.approx(2.59460413, abs=1e-6)
    assert model.log_marginal_likelihood_ == pytest.approx(-56327.45181, abs=1e-5)  # given to five places
    assert coverage(model, X[3500:], y[3500:]) == pytest.approx(0.36, abs=0.01)


def test_abalone_with_default_settings(abalone):
    model, test = yg.GaussianProcess(formula="Rings ~ .").fit(abalone[:3500]), abalone[3500:]
    assert model.method_ == "exact"
    assert np.sqrt(np.mean((model.predict(test) - test["Rings"].to_numpy()) ** 2)) < 1.920
    assert 0.93 <= coverage(model, test, test["Rings"].to_numpy()) <= 0.97
    assert model.tidy()["column"].drop_nulls().to_list() == abalone.columns[:-1]


def test_posterior_equals_scikit_learns_and_a_weight_divides_the_noise():
    (X, y), new, weights = smooth(80), smooth(9, seed=1)[0], np.linspace(1, 4, 80)
    X[1] = X[0]  # equal inputs share no noise
    ours = Fixed(Matern([1, 2, 3], 2) + Linear(), 0.3).fit(X, y, weights)
    theirs = GaussianProcessRegressor(
        2 * peer.Matern([1, 2, 3], nu=2.5) + peer.DotProduct(0, "fixed"), alpha=0.3 / weights
    )
    mean, covariance = theirs.set_params(optimizer=None).fit(X, y).predict(new, return_cov=True)
    assert_allclose(ours.predict(new), mean)
    assert_allclose(ours.predict(new, return_cov=True, include_noise=False)[1], covariance, atol=1e-12)
    assert_allclose(ours.predict(new, return_cov=True)[1], covariance + 0.3 * np.eye(9), atol=1e-12)
    assert_allclose(ours.predict(new, return_std=True, include_noise=False)[1] ** 2, covariance.diagonal())
    ends = stats.norm.interval(0.8, mean, np.sqrt(covariance.diagonal() + 0.3))
    assert_allclose(ours.predict_interval(new, 0.8).T, ends)
    assert ours.log_marginal_likelihood_ == pytest.approx(theirs.log_marginal_likelihood_value_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_rows", [100, 450])
def test_learning_reaches_scikit_learns_likelihood(n_rows):
    X, y = smooth(n_rows)
    theirs = GaussianProcessRegressor(peer.ConstantKernel() * peer.RBF(np.ones(3)) + peer.WhiteKernel(0.1)).fit(X, y)
    ours = yg.GaussianProcess(RBF(np.ones(3)), normalize=False).fit(X, y)
    assert ours.log_marginal_likelihood_ > theirs.log_marginal_likelihood_value_ - 0.1


def test_learned_settings_can_be_given_back_and_tidy_is_in_the_columns_units():
    X, y = smooth(60)
    X, y = X * [1e3, 1, 1e-3], 50 * (y - y.mean())
    model = yg.GaussianProcess(Matern("each")).fit(X, y)
    again = yg.GaussianProcess(model.kernel_, model.noise_, optimize=False).fit(X, y)
    *lengths, variance, noise = model.tidy()["estimate"]
    raw = Fixed(Matern(lengths, variance), noise).fit(X, y)
    for other in again, raw:
        assert_allclose(other.predict(X, return_std=True), model.predict(X, return_std=True), rtol=1e-7)
        assert other.log_marginal_likelihood_ == pytest.approx(model.log_marginal_likelihood_)
    assert model.glance()["sigma"][0] == pytest.approx(noise**0.5)


def test_defaults_follow_a_change_of_units():
    x = np.arange(1000.0, 9000, 1000)[:, None]
    assert yg.GaussianProcess().fit(x, 5000 + x[:, 0] / 2).predict([[4500]]) == pytest.approx(7250, abs=2)
    twelve = np.arange(1, 13)[:, None]
    assert yg.GaussianProcess().fit(twelve, 2 * twelve[:, 0]).score(twelve, 2 * twelve[:, 0]) > 0.999
    X, y = smooth(50)
    mean, std = yg.GaussianProcess().fit(X, y).predict(X, return_std=True)
    for factor in 1e-12, 1e12:
        moved = (X + 7) * factor
        found = yg.GaussianProcess().fit(moved, (y + 3) / factor).predict(moved, return_std=True)
        assert_allclose(np.multiply(found, factor), [mean + 3, std], rtol=1e-4)


def test_starting_values_come_from_the_data_when_it_is_not_scaled():
    X, y = smooth(80)
    model = yg.GaussianProcess(RBF("each"), normalize=False).fit(X * 1e6, y * 1e-4)
    assert model.noise_**0.5 == pytest.approx(0.2e-4, rel=0.3)


def test_a_period_is_in_the_columns_own_units():
    month = np.arange(60.0)[:, None]
    y = np.sin(2 * np.pi * month[:, 0] / 12) + 0.05 * np.random.default_rng(0).standard_normal(60)
    model = yg.GaussianProcess(Periodic(period=12)).fit(month, y)
    assert model.kernel_.period == pytest.approx(12, rel=0.01)
    assert model.tidy().filter(parameter="period")["estimate"][0] == pytest.approx(model.kernel_.period)
    assert model.predict([[75]]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("factor", [1e-3, 1e7])
def test_the_unit_of_the_weights_does_not_matter(factor):
    (X, y), weights = smooth(60), np.linspace(1, 3, 60)
    usual, other = (
        yg.GaussianProcess().fit(X, y, each).predict_interval(X, sample_weight=each)
        for each in (weights, factor * weights)
    )
    assert_allclose(other, usual, atol=0.01)


@pytest.mark.parametrize("method", ["exact", "vecchia"])
def test_intervals_widen_for_heavy_tails(method):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 1))
    y = np.sin(X[:, 0]) + rng.standard_normal(3000) * np.where(rng.random(3000) < 0.12, 1, 0.02)
    model = yg.GaussianProcess(method=method, n_neighbors=8).fit(X[:400], y[:400])
    mean, std = model.predict(X[400:], return_std=True)
    low, high = model.predict_interval(X[400:], 0.99).T
    assert np.mean(np.abs(y[400:] - mean) < 2.576 * std) < 0.965 < np.mean((low < y[400:]) & (y[400:] < high))


def test_the_last_rows_are_held_out_exactly(monkeypatch):
    monkeypatch.setattr("yanagi.gp.exact.MOST_HELD_OUT", 5)
    whole = Fixed(RBF(), 0.1).fit(*smooth(30)).posterior_
    without = type(whole)(whole.kernel, 0.1, whole.rows.take(np.delete(np.arange(30), 26)))
    mean, variance = without.predict(whole.rows.points[[26]], True)
    assert_allclose(np.array(whole.held_out())[:, 1], [whole.rows.targets[26] - mean[0], variance[0] + 0.1, 1])


def test_the_parts_of_a_kernel_have_their_own_terms():
    X, y = smooth(20, 2)
    model = Fixed(RBF() + RBF(3) * Linear()).fit(X, y)
    assert model.tidy()["term"].is_unique().all() and "RBF 2: length_scale[x1]" in model.tidy()["term"]
    assert model.predict(X[:0], return_cov=True)[1].shape == (0, 0)


def test_only_the_kernel_is_learned_on_request():
    model = yg.GaussianProcess(RBF(), 0.5, optimize="kernel").fit(*smooth(50))
    assert model.noise_ == 0.5 and model.kernel_ != RBF()


@pytest.mark.parametrize("method", ["exact", "vecchia"])
@pytest.mark.parametrize(("noise", "optimize"), [("auto", True), (0, True), (0, False)])
def test_repeated_inputs_get_bounded_jitter_that_is_reported(noise, optimize, method):
    x, y = np.array([[0, 0, 0, 1, 1 + 1e-12, 2]]).T, [1, 1.2, 0.8, 2, 2.1, 0]
    model, said = messages(lambda: yg.GaussianProcess(noise=noise, optimize=optimize, method=method).fit(x, y))
    mean, std = model.predict(np.vstack([x, [[0.5]]]), return_std=True)
    assert np.isfinite(std).all() and (std >= 0).all()
    assert_allclose(mean[[0, 3, 5]], [1, 2.05, 0], atol=0.2)
    assert len(said) == (noise == 0) == (model.jitter_ > 0) and all("jitter" in text for text in said)
    assert model.jitter_ <= 1e-4 * model.kernel_.variance


def test_constant_columns_and_outcomes_and_a_single_row():
    X = smooth(20)[0] * [1, 0, 1] + 0.1
    assert_allclose(yg.GaussianProcess().fit(X, np.full(20, 0.3)).predict(X + 1), 0.3)
    for method in "exact", "vecchia":
        assert_allclose(yg.GaussianProcess(method=method).fit(X[:1], [4.5]).predict(X), 4.5)


def test_a_gap_is_told_by_its_indicator():
    X, y = smooth(200)
    X[:50, 2], y[:50] = np.nan, y[:50] + 5
    mean = yg.GaussianProcess().fit(X, y).predict([[0, 0, np.nan], [0, 0, 0]])
    assert_allclose(mean, [5, 0], atol=0.4)


@pytest.mark.parametrize("method", ["exact", "vecchia"])
def test_a_far_row_gets_the_prior_and_an_infinite_one_is_named(method):
    X, y = smooth(40)
    model = yg.GaussianProcess(method=method).fit(X, y)
    assert model.predict([[1e308, 0, 0]]) == pytest.approx(y.mean())
    X[6, 1] = np.inf
    for call in model.predict, partial(model.fit, y=y):
        with pytest.raises(yg.YanagiError, match=r"'x1' is infinite.*row 7"):
            call(X)


def test_a_column_of_ids_stays_small():
    X, y = smooth(300)
    table = pl.DataFrame({"x": X[:, 0], "id": [f"row {k}" for k in range(300)], "y": y})
    model = messages(lambda: yg.GaussianProcess(formula="y ~ .").fit(table))[0]
    assert model.design_.width < 60 and model.tidy()["column"].drop_nulls().to_list() == ["x", "id"]


def test_samples_follow_the_prior_and_the_posterior():
    (X, y), new = smooth(30), smooth(3, seed=1)[0]
    model = Fixed(RBF(2, 3), 0.1)
    before = model.sample_y(new, 20_000)
    assert_allclose(np.cov(before), RBF(2, 3)(new), atol=0.12)
    assert_allclose(model.fit(X, y).sample_y(new, 20_000, prior=True), before)
    model = yg.GaussianProcess().fit(X, 10 * y + 100)
    mean, covariance = model.predict(new, return_cov=True, include_noise=False)
    draws = model.sample_y(new, 20_000)
    assert_allclose(draws.mean(axis=1), mean, atol=0.05 * covariance.max() ** 0.5)
    assert_allclose(np.cov(draws), covariance, atol=0.05 * covariance.max())
    assert not np.array_equal(model.sample_y(new, random_state=1), model.sample_y(new))


@pytest.mark.parametrize("method", ["exact", "vecchia"])
def test_a_logged_outcome_comes_back_in_its_own_units(method):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": (x := rng.random(400)), "y": np.exp(x + 0.5 * rng.standard_normal(400))})
    model = yg.GaussianProcess(formula="log(y) ~ x", method=method).fit(table)
    assert_allclose(model.predict_interval(table, scale="original"), np.exp(model.predict_interval(table)))
    assert_allclose(model.predict(table, scale="mean") / model.predict(table, scale="original"), np.exp(0.125), 0.08)


class Cauchy(Kernel):
    learned = ("length_scale",)

    def __init__(self, length_scale):
        self.length_scale = length_scale

    def __call__(self, left, right):
        return 1 / (1 + (((left[:, None] - right) / self.length_scale) ** 2).sum(axis=2))


def squared_exponential(left, right):
    return np.exp(-0.5 * ((left[:, None] - right) ** 2).sum(axis=2))


@pytest.mark.parametrize("method", ["exact", "vecchia"])
def test_a_users_kernels_are_used_and_learned_but_not_saved(method, tmp_path):
    X, y = smooth(50, 2)
    plain = Fixed(squared_exponential, 0.1, method=method).fit(X, y)
    assert_allclose(plain.predict(X, return_std=True), Fixed(RBF(), 0.1).fit(X, y).predict(X, return_std=True))
    learned = yg.GaussianProcess(2 * Cauchy(50), method=method).fit(X, y)
    assert learned.kernel_.right.length_scale < 10 and learned.score(X, y) > 0.9
    for model in plain, learned:
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
        with pytest.raises(yg.YanagiError, match="Python code"):
            model.save(tmp_path / "model.yanagi")
    assert not list(tmp_path.iterdir())


def test_a_loaded_model_keeps_its_kernel(tmp_path):
    X, y = smooth(40)
    model = yg.GaussianProcess(Matern("each") * Periodic(period=9) + Linear()).fit(X, y)
    model.save(tmp_path / "model.yanagi")
    loaded = yg.load(tmp_path / "model.yanagi")
    assert loaded.get_params() == model.get_params() and loaded.kernel_ == model.kernel_
    assert_array_equal(loaded.predict(X, return_std=True), model.predict(X, return_std=True))


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["rows"].update(points=state["rows"]["points"][:, :2]),
        lambda state: state["rows"].update(weights=-state["rows"]["weights"]),
        lambda state: state["kernel"].update(family="Function"),
        lambda state: state["kernel"].update(length_scale=[1.0]),
        lambda state: state.update(noise=-1.0),
        lambda state: state.update(n_neighbors=10**9),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    model = yg.GaussianProcess(optimize=False).fit(*smooth(20))
    damage(state := model._state())
    model._state = lambda: state
    model.save(tmp_path / "model.yanagi")
    with pytest.raises(yg.YanagiError):
        yg.load(tmp_path / "model.yanagi")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise": -1}, "noise must be"),
        ({"method": "fast"}, "method must be one of"),
        ({"kernel": "rbf"}, "kernel must be"),
        ({"kernel": RBF([1, 2])}, "2 values, for 3 columns"),
        ({"kernel": lambda left, right: left}, "covariance of every pair"),
        ({"kernel": lambda left, right: -left @ right.T}, "not a covariance"),
        ({"kernel": lambda left, right: -left @ right.T, "method": "vecchia"}, "not a covariance"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.GaussianProcess(**settings).fit(*smooth(20))


def test_what_would_not_fit_in_memory_is_refused_with_its_size():
    X, y = smooth(1_000_000, 2)
    with pytest.raises(yg.YanagiError, match=r"8,000\.0 GB.*method='vecchia'"):
        yg.GaussianProcess(method="exact").fit(X, y)
    with pytest.raises(yg.YanagiError, match="full covariance on 1,000,000 rows"):
        Fixed().fit(X[:9], y[:9]).predict(X, return_cov=True)


@pytest.mark.parametrize("kernel", [Matern([1, 2, 3]), RBF(2) * Periodic(period=5) + Linear()], ids=repr)
def test_vecchia_with_all_earlier_rows_is_exact(kernel):
    (X, y), new, weights = smooth(70), smooth(9, seed=1)[0], np.linspace(1, 3, 70)
    exact = Fixed(kernel, 0.1).fit(X, y, weights)
    near = Fixed(kernel, 0.1, method="vecchia", n_neighbors=69).fit(X, y, weights)
    assert near.log_marginal_likelihood_ == pytest.approx(exact.log_marginal_likelihood_, rel=1e-10)
    for wanted in "return_std", "return_cov":
        for found, expected in zip(*(model.predict(new, **{wanted: True}) for model in (near, exact)), strict=True):
            assert_allclose(found, expected, atol=1e-10)


def test_a_large_table_is_approximated_and_says_so():
    (X, y), (new, truth) = smooth(6000, 6), smooth(1000, 6, seed=1)
    model, said = messages(lambda: yg.GaussianProcess(n_jobs=3).fit(X, y))
    assert model.method_ == "vecchia" and len(said) == 1 and "Vecchia" in said[0]
    mean, std = model.predict(new, return_std=True)
    assert np.sqrt(np.mean((mean - truth) ** 2)) < 0.215 and 0.93 <= coverage(model, new, truth) <= 0.97
    covariance = model.predict(new[:30], return_cov=True)[1]
    assert_allclose(covariance.diagonal(), std[:30] ** 2)
    assert np.linalg.eigvalsh(covariance).min() > 0.999 * model.glance()["sigma"][0] ** 2


def test_vecchia_keeps_its_coverage_where_many_columns_matter():
    rng = np.random.default_rng(0)
    X = rng.random((2600, 16))
    y = np.sin(5 * X).sum(axis=1) + 0.3 * rng.standard_normal(2600)
    model = yg.GaussianProcess(method="vecchia", n_neighbors=15).fit(X[:2000], y[:2000])
    assert 0.92 <= coverage(model, X[2000:], y[2000:]) <= 0.98


def test_vecchia_gives_one_model_on_any_number_of_threads():
    X, y = smooth(700)
    one, three = (yg.GaussianProcess(method="vecchia", n_jobs=count).fit(X, y).predict(X[:50]) for count in (1, 3))
    assert_array_equal(one, three)


def test_detail_that_a_few_hundred_rows_cannot_show_is_found():
    rng = np.random.default_rng(0)
    x = rng.random((5000, 1))
    model = yg.GaussianProcess(method="vecchia", n_neighbors=10)
    model.fit(x, np.sin(2500 * x[:, 0]) + 0.2 * rng.standard_normal(5000))
    assert model.glance()["sigma"][0] == pytest.approx(0.2, rel=0.15)


@pytest.mark.parametrize(("fitted", "set_later"), [("centres", "exact"), ("exact", "centres")])
def test_a_file_opens_though_the_method_was_set_anew_after_the_fit(fitted, set_later, tmp_path):
    X, y = smooth(40)
    model = Fixed(method=fitted).fit(X, y).set_params(method=set_later)
    model.save(tmp_path / "model.yanagi")
    loaded = yg.load(tmp_path / "model.yanagi")
    assert loaded.method_ == fitted
    assert_allclose(loaded.predict(X), model.predict(X))
