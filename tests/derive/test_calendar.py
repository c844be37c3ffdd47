import numpy as np
import pandas as pd
import pytest

from yanagi.arrays.row_set import RowSet
from yanagi.data.schema import Schema
from yanagi.derive.calendar import CalendarPart
from yanagi.derive.lesson import Lesson
from yanagi.losses.regression import HalfSquaredError


def parts_of(times):
    schema, features = Schema.learn_and_encode(pd.DataFrame({"when": times}))
    lesson = Lesson.of(RowSet(features=features, outcome=np.zeros(len(times))), schema, HalfSquaredError(), 0)
    return {each.derived.part: each.held_out(None)[0] for each in CalendarPart.propose(lesson)}


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/New_York"])
def test_the_parts_are_those_of_pandas(zone):
    times = pd.Series(pd.date_range("1968-12-25", periods=900, freq="1890min", tz=zone))
    times[5] = pd.NaT
    clock = times.dt
    expected = {
        "hour": clock.hour + clock.minute / 60,
        "weekday": clock.day_of_week + 1,
        "day_of_month": clock.day,
        "month": clock.month,
        "day_of_year": clock.day_of_year,
    }
    np.testing.assert_equal(parts_of(times), {part: values.to_numpy(float) for part, values in expected.items()})


def test_a_part_that_is_constant_or_never_comes_round_is_left_out():
    assert list(parts_of(pd.date_range("2024-01-01", periods=20))) == ["weekday"]
