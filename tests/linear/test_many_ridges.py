import numpy as np
from scipy import sparse

from yanagi.linear.many_ridges import solve_ridges
from yanagi.linear.sparse_directions import leading_directions


def test_each_problem_is_near_its_exact_solution_and_knows_no_other():
    rng = np.random.default_rng(0)
    dense = (rng.random((200, 50)) < 0.1) * np.float32(0.4)
    weights = rng.random((200, 20), np.float32)
    totals = weights * rng.standard_normal((200, 20), np.float32) * (np.arange(20) != 2)
    found = solve_ridges(sparse.csr_array(dense), weights, totals, 2.0)
    for k in range(20):
        exact = np.linalg.solve(dense.T @ (weights[:, [k]] * dense) + 2 * np.eye(50), dense.T @ totals[:, k])
        assert np.linalg.norm(found[:, k] - exact) <= 0.04 * np.linalg.norm(exact)
    totals[:, 1] = np.arange(200)
    np.testing.assert_array_equal(solve_ridges(sparse.csr_array(dense), weights, totals, 2.0)[:, 0], found[:, 0])


def test_the_leading_directions_span_a_matrix_of_low_rank_and_no_more():
    rng = np.random.default_rng(0)
    dense = rng.random((40, 2), np.float32) @ rng.random((2, 30), np.float32)
    directions = leading_directions(sparse.csr_array(dense), np.ones(40, np.float32), 4)
    np.testing.assert_allclose(dense @ directions @ directions.T, dense, atol=1e-4)
    assert not directions[:, 2:].any()
