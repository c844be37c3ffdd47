"""A seeded sparse matrix whose columns are as uneven as words are."""

import numpy as np
import pytest
from scipy import sparse


def sparse_table(n_rows, n_columns, cells_a_row=6, missing=0.0, seed=0):
    """A CSR array of few distinct values, of both signs, and an outcome that its commoner columns explain."""
    random = np.random.default_rng(seed)
    rows = np.arange(n_rows).repeat(cells_a_row)
    columns = (n_columns ** random.random(len(rows))).astype(int) - 1
    values = random.choice([-2, -0.5, 0.25, 1, 1.5, 3], len(rows))
    X = sparse.csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=(n_rows, n_columns))
    signal = X @ random.normal(size=n_columns) + random.normal(size=n_rows)
    X.data[random.random(X.nnz) < missing] = np.nan
    return X, signal


@pytest.fixture
def never_filled(monkeypatch):
    """Trees take even a small matrix as sparse."""
    monkeypatch.setattr("yanagi.arrays.sparse._CELLS_ALWAYS_FILLED", 0)


def assert_same_trees(first, second):
    ours, theirs = first.ensemble_.nodes, second.ensemble_.nodes
    assert len(ours.feature) > 3
    for field in ("feature", "threshold", "left", "missing_left"):
        np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field), field)
    np.testing.assert_allclose(ours.value, theirs.value, atol=1e-12)
