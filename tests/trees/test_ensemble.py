import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from tests.trees.random_trees import naive_leaves, naive_scores, random_ensemble, random_rows
from yanagi import YanagiError
from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import SparseColumns
from yanagi.jit.numba_internals.processors import portable_processors
from yanagi.losses.links import LOG, LOGIT, MULTINOMIAL_LOGIT
from yanagi.trees.ensemble import concatenate
from yanagi.trees.nodes import LEAF
from yanagi.trees.packing import pack, unpack
from yanagi.trees.rounding import rounded

MIXED = [0, 0, 5, 0, 3000, 70]
SHAPES = {
    "stumps": {"n_levels": MIXED, "n_trees": 9, "n_leaves": 2},
    "single leaves": {"n_levels": [0], "n_trees": 3, "n_leaves": 1},
    "boosted": {"n_levels": MIXED, "n_trees": 30, "n_leaves": 63},
    "many thresholds": {"n_levels": [0, 0], "n_trees": 25, "n_leaves": 130},
    "the most leaves for a byte": {"n_levels": MIXED, "n_trees": 6, "n_leaves": 256},
    "a tree for each class": {"n_levels": MIXED, "n_trees": 41, "n_outputs": 7},
    "vector leaves": {"n_levels": MIXED, "n_outputs": 5, "width": 3},
    "deep": {"n_levels": [0, 0, 0], "n_trees": 3, "n_leaves": 900},
    "deep with sparse sets": {"n_levels": [0, 9000], "n_trees": 3, "n_leaves": 500, "density": 2e-4},
    "deep with levels": {"n_levels": MIXED, "n_trees": 3, "n_leaves": 700, "n_outputs": 3, "width": 3},
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_row_gets_the_naive_twins_bits_in_any_batch(shape):
    ensemble, X = random_ensemble(**shape), random_rows(5000, shape["n_levels"])
    expected = naive_scores(ensemble, X)
    for n_rows, n_jobs in [(0, 1), (1, 1), (7, 2), (300, 1), (5000, 1), (5000, 3), (700, 2), (300, 1)]:
        np.testing.assert_array_equal(ensemble.scores(Columns(X[:n_rows]), n_jobs), expected[:n_rows])
    leaves = naive_leaves(ensemble, X)
    for n_rows in (3, 5000):
        np.testing.assert_array_equal(ensemble.leaves(Columns(X[:n_rows])), leaves[:n_rows])


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("most_units", [100, 2**15 - 1, 2**16])
@pytest.mark.parametrize("baseline", [0.5, 0.1, 2.0**60])
def test_leaves_that_are_whole_numbers_of_a_unit_give_the_same_bits(shape, most_units, baseline):
    ensemble, X = random_ensemble(**shape), random_rows(1500, shape["n_levels"])
    value = ensemble.nodes.value
    value[:] = np.random.default_rng(0).integers(-most_units // 4, most_units + 1, value.shape) / 1024
    ensemble.baseline[:] = baseline
    for n_rows in (1500, 1500, 1500, 1500, 1500, 1500, 700):  # few trees are laid out only after many rows
        scores = ensemble.scores(Columns(X[:n_rows]))
    np.testing.assert_array_equal(scores, naive_scores(ensemble, X[:700]))
    assert pickle.dumps(unpack(pack(ensemble))) == pickle.dumps(ensemble)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_rounding_keeps_the_smallest_trees_and_packs_values_in_two_bytes(scale):
    X = random_rows(1000, MIXED)
    members = [random_ensemble(MIXED, n_trees=50, seed=seed) for seed in range(2)]
    ensemble = concatenate(members, [scale, 30 * scale])
    coarse = rounded(ensemble)
    scores = coarse.scores(Columns(X))
    np.testing.assert_array_equal(scores, naive_scores(coarse, X))
    assert (scores - ensemble.scores(Columns(X))).std() < 0.01 * scale * members[0].scores(Columns(X)).std()
    np.testing.assert_allclose(coarse.importance(), ensemble.importance(), rtol=1e-7)
    assert pack(coarse)["value"].dtype == np.int16


def test_tests_that_are_dropped_for_room_are_made_again():
    ensemble, X = random_ensemble([0] * 30, n_trees=500, n_leaves=64), random_rows(600, [0] * 30)
    places = ensemble.predictor.stages.test_rules >> 48
    assert len(places) > len(set(places)) + 1000
    doubled = concatenate([ensemble, ensemble])
    walked = np.vstack([doubled.scores(Columns(row[None])) for row in X])
    np.testing.assert_array_equal(doubled.scores(Columns(X)), walked)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_sparse_rows_get_the_naive_twins_bits(shape):
    ensemble, X = random_ensemble(**shape), random_rows(3000, shape["n_levels"])
    X[np.random.default_rng(0).random(X.shape) < 0.94] = 0
    for n_jobs in (1, 3):
        columns = SparseColumns(csr_array(X))
        np.testing.assert_array_equal(ensemble.scores(columns, n_jobs), naive_scores(ensemble, X))
    np.testing.assert_array_equal(ensemble.leaves(columns), naive_leaves(ensemble, X))


@pytest.mark.parametrize(
    ("link", "twin"), [(LOG, np.exp), (LOGIT, expit), (MULTINOMIAL_LOGIT, lambda s: softmax(s, 1))]
)
def test_links(link, twin):
    ensemble, columns = random_ensemble(MIXED, n_outputs=11, link=link), Columns(random_rows(99, MIXED))
    predicted = ensemble.predict(columns)
    np.testing.assert_allclose(predicted, twin(ensemble.scores(columns)), rtol=1e-13)
    for row in range(99):
        np.testing.assert_array_equal(ensemble.predict(columns.take(slice(row, row + 1)))[0], predicted[row])


def test_importance_counts_splits_and_sums_gains():
    ensemble = random_ensemble(MIXED)
    uses = ensemble.nodes.feature == np.arange(len(MIXED))[:, None]
    np.testing.assert_array_equal(ensemble.importance("splits"), uses.sum(axis=1))
    np.testing.assert_allclose(ensemble.importance("gain"), uses @ ensemble.nodes.gain)


@pytest.mark.parametrize("widths", [(1, 1), (2, 2), (1, 3, 2)])
def test_concatenation_adds_scaled_scores(widths):
    members = [random_ensemble(MIXED, n_outputs=3, width=width, seed=seed) for seed, width in enumerate(widths)]
    scales, columns = [0.25, 0.5, 2][: len(widths)], Columns(random_rows(50, MIXED))
    joined = unpack(pack(concatenate(members, scales)))
    expected = sum(scale * member.scores(columns) for scale, member in zip(scales, members, strict=True))
    np.testing.assert_allclose(joined.scores(columns), expected, atol=1e-12)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_saving_loses_nothing(shape):
    ensemble = random_ensemble(**shape, link=LOG)
    ensemble.nodes.weight[:] = ensemble.nodes.weight.round()
    ensemble.nodes.value[:] = ensemble.nodes.value.round(1)
    loaded = unpack(pack(ensemble))
    assert pickle.dumps(loaded) == pickle.dumps(ensemble)


def test_a_pickle_holds_no_derived_layout():
    ensemble = random_ensemble(MIXED)
    before = pickle.dumps(ensemble)
    ensemble.scores(Columns(random_rows(1000, MIXED)))
    assert pickle.dumps(ensemble) == before


def test_a_child_out_of_range_is_refused():
    ensemble = random_ensemble(MIXED)
    ensemble.nodes.left[np.flatnonzero(ensemble.nodes.feature != LEAF)[-1]] += 1000
    with pytest.raises(YanagiError, match="child index is out of range"):
        unpack(pack(ensemble))


def test_damaged_arrays_are_refused_or_still_sound():
    rng, X, refused = np.random.default_rng(0), random_rows(100, MIXED), 0
    arrays = pack(random_ensemble(MIXED, n_trees=3, n_leaves=6, n_outputs=3, width=2))
    for _ in range(400):
        name = rng.choice(list(arrays))
        changed = arrays[name].astype(np.int64 if arrays[name].dtype.kind in "iu" else np.float64)
        changed[rng.integers(len(changed))] = rng.choice([-2, -1, 0, 1, 2, 3, 7, 2**31, 2**40])
        changed = [changed, changed, changed, changed[1:], changed[None], changed * np.nan][rng.integers(6)]
        try:
            loaded = unpack(arrays | {name: changed})
        except YanagiError:
            refused += 1
            continue
        if loaded.n_features == len(MIXED):
            np.testing.assert_array_equal(loaded.scores(Columns(X)), naive_scores(loaded, X))
    assert 200 < refused < 400


@pytest.mark.parametrize("processor", portable_processors(), ids=lambda processor: processor.name)
def test_a_processor_without_wide_registers_gives_the_same_bits(processor):
    program = """
import numpy as np
from tests.trees.random_trees import naive_scores, random_ensemble, random_rows
from yanagi.arrays.columns import Columns
from yanagi.jit.processor import has_avx512
from yanagi.trees.rounding import rounded

ensemble, X = random_ensemble([0, 0, 70], n_trees=40, n_leaves=80), random_rows(1500, [0, 0, 70])
assert not has_avx512()
for trees in ensemble, rounded(ensemble):
    np.testing.assert_array_equal(trees.scores(Columns(X)), naive_scores(trees, X))
"""
    plain = os.environ | processor.environment()
    subprocess.run([sys.executable, "-c", program], env=plain, cwd=Path(__file__).parents[2], check=True)
