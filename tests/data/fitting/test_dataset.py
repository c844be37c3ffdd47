"""Every role follows its rows, from the user's table to the arrays of a fit."""

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.arrays.row_set import joined
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.internals import prepare

NUMBERS = np.arange(10.0)
TABLE = pl.DataFrame({"x": NUMBERS, "known": -NUMBERS, "y": [None, *NUMBERS[1:]]})


def training_of(dataset):
    with pytest.warns(yg.YanagiWarning, match="Left out 1 row"):
        return prepare(yg.Ridge(formula="y ~ ."), dataset).training


def test_roles_given_as_arrays_and_as_names_are_taken_together():
    dataset = Dataset.of(TABLE, sample_weight=list(NUMBERS + 1), groups=NUMBERS // 4, time="x", offset="known")
    training = training_of(dataset.take(np.arange(10)[::-1]).take(np.array([0, 9, 4, 7])))
    rows = np.array([9, 5, 2])
    np.testing.assert_array_equal(training.features.to_matrix(), rows[:, None])
    expected = {"outcome": rows, "weights": rows + 1, "groups": rows // 4, "time": rows, "offset": -rows}
    np.testing.assert_equal(training.arrays, expected)
    assert [training.row_number(row) for row in range(3)] == [10, 6, 3]


def test_encoded_rows_are_taken_and_joined_with_their_offsets():
    training = training_of(Dataset.of(TABLE, offset="known"))
    last = training.take(slice(5, None))
    assert last.row_number(0) == 7
    np.testing.assert_equal(joined([training.take(training.outcome < 6), last]).arrays, training.arrays)


def test_an_offset_is_finite():
    with pytest.raises(yg.YanagiError, match="offset must be a finite number"):
        prepare(yg.Ridge(formula="x ~ known"), Dataset.of(TABLE, offset="y"))


def test_a_models_own_folds_work_within_a_fold_and_within_a_workflow():
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"x": rng.normal(size=60), "y": rng.normal(size=60)})
    model = yg.Ridge(formula="y ~ x", folds=yg.vfold(3))
    scored = yg.cross_validate(model, data, folds=[(np.arange(20, 60), np.arange(20))], progress=False)
    np.testing.assert_allclose(scored.out_of_fold[:20], model.fit(data[20:]).predict(data[:20]))
    weights = np.arange(60) % 7
    workflow = yg.Workflow(yg.Recipe("y ~ x"), yg.Ridge(folds=yg.vfold(3))).fit(data, sample_weight=weights)
    np.testing.assert_allclose(workflow.predict(data), model.fit(data, sample_weight=weights).predict(data))
