import json
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.gaussian_process import kernels as peer

from yanagi import YanagiError
from yanagi.gp import small_solves, stationary
from yanagi.gp.exact import exact_likelihood
from yanagi.gp.families import kernel_from_json, kernel_to_json
from yanagi.gp.observations import Observations
from yanagi.gp.vecchia import conditioning_sets, vecchia_likelihood
from yanagi.kernels import RBF, Constant, Exponential, Kernel, Linear, Matern, Periodic

LENGTHS = (0.7, 1.5, 3.0)


@dataclass(frozen=True)
class Cauchy(Kernel):
    length_scale: float = 1.0
    learned = ("length_scale",)

    def __call__(self, left, right):
        return 1 / (1 + (((left[:, None] - right) / self.length_scale) ** 2).sum(axis=2))


def plane(left, right):
    return left @ right.T


BUILT_IN = [
    RBF(1.3, 2),
    RBF(LENGTHS),
    Matern(LENGTHS, 0.5),
    Matern(2, nu=1.5),
    Exponential(LENGTHS, 3),
    Periodic(2, 1.5, period=3),
    Periodic(LENGTHS, period=(2, 3, 4)),
    Linear(0.3),
    Linear(LENGTHS),
    Constant(2),
    RBF(LENGTHS) + Linear() + 1,
    2 * Matern(2) * Periodic(period=2.5),
    (RBF() + Constant(0.5)) * (Linear(LENGTHS) + Exponential(2)),
]


def observations(n_rows=40):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((n_rows, 3))
    points[1] = points[0]
    return Observations(points, rng.standard_normal(n_rows), rng.uniform(0.5, 2, n_rows))


@pytest.mark.parametrize(
    ("ours", "theirs", "n_columns"),
    [
        (RBF(LENGTHS, 2), 2 * peer.RBF(LENGTHS), 3),
        (Matern(LENGTHS), peer.Matern(LENGTHS, nu=2.5), 3),
        (Matern(0.4, nu=1.5), peer.Matern(0.4, nu=1.5), 2),
        (Exponential(2), peer.Matern(2, nu=0.5), 3),
        (Periodic(0.8, period=1.7), peer.ExpSineSquared(0.8, 1.7), 1),
        (Linear() * RBF() + 3, peer.DotProduct(0) * peer.RBF() + 3, 3),
    ],
    ids=lambda kernel: repr(kernel).partition(" at 0x")[0],
)
def test_values_equal_scikit_learns(ours, theirs, n_columns):
    points = observations(1100).points[:, :n_columns]
    np.testing.assert_allclose(ours(points[:50], points), theirs(points[:50], points), rtol=1e-11, atol=1e-14)
    np.testing.assert_allclose(ours(points[:50]), theirs(points[:50]), rtol=1e-11, atol=1e-14)
    np.testing.assert_allclose(ours.diagonal(points), theirs.diag(points))


def test_the_exponential_is_right_to_rounding_over_its_whole_range():
    distances = np.append(np.linspace(0, 299, 5000), [1e4, 1e200])
    np.testing.assert_allclose(Exponential()(distances[:, None], [[0]])[:, 0], np.exp(-distances), rtol=1e-15)
    assert Matern()([[1e200]], [[0]]) == 0


@pytest.mark.parametrize("method", ["exact", "vecchia"])
@pytest.mark.parametrize(
    "kernel", [*BUILT_IN, Cauchy(2), Cauchy() * RBF(2) + plane], ids=lambda kernel: repr(kernel).partition(" at 0x")[0]
)
def test_gradients_equal_central_differences(kernel, method):
    rows = observations()
    sets = conditioning_sets(kernel, rows.points, np.arange(40), 6, 1)

    def likelihood(logs):
        model = kernel.with_values(np.exp(logs[:-1])), np.exp(logs[-1]), rows
        return exact_likelihood(*model) if method == "exact" else vecchia_likelihood(*model, sets, 1)

    logs = np.log([*kernel.values(), 0.3])
    numeric = [(likelihood(logs + step)[0] - likelihood(logs - step)[0]) / 2e-6 for step in np.eye(len(logs)) * 1e-6]
    np.testing.assert_allclose(likelihood(logs)[1], numeric, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kernel", BUILT_IN, ids=lambda kernel: repr(kernel).partition(" at 0x")[0])
def test_kernels_are_values(kernel):
    assert kernel_from_json(json.loads(json.dumps(kernel_to_json(kernel)))) == kernel
    assert hash(kernel.with_values(kernel.values())) == hash(kernel)
    assert kernel.with_values(2 * kernel.values()) != kernel


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: RBF(0), "length_scale must be a number, above 0"),
        (lambda: RBF([1, np.nan]), "length_scale must be"),
        (lambda: RBF(variance=[1, 2]), "variance must be"),
        (lambda: Matern(nu=2), "nu must be 0.5, 1.5 or 2.5"),
        (lambda: RBF() + "linear", "a function of two matrices"),
        (lambda: RBF([1, 2])(np.ones((2, 3))), "2 values, for 3 columns"),
        (lambda: RBF()(np.ones((2, 3)), np.ones((2, 2))), "two matrices of the same columns"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(YanagiError, match=message):
        mistake()


@pytest.mark.parametrize("n_rows", [1, 3, 4, 7, 8, 9, 16, 21])
def test_blocks_of_every_shape_are_solved(n_rows):
    rows, kernel = observations().take(slice(n_rows)), Matern((1.0, 2.0, 0.5))
    sets = conditioning_sets(kernel, rows.points, np.arange(n_rows), n_rows, 1)
    found, expected = vecchia_likelihood(kernel, 0.1, rows, sets, 1), exact_likelihood(kernel, 0.1, rows)
    np.testing.assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-10)


def test_each_loop_compiles_once():
    rows = observations()
    for kernel in BUILT_IN:
        vecchia_likelihood(kernel, 0.1, rows, conditioning_sets(kernel, rows.points, np.arange(40), 3, 1), 1)
        exact_likelihood(kernel, 0.1, rows._replace(points=np.asfortranarray(rows.points)))
    for loop in stationary.fill_covariance, stationary.pull_back, small_solves.regress_last, small_solves.pair_up:
        assert len(loop.signatures) == 1
