import math

import numpy as np
import pytest

from yanagi.core.number_format import number_text, p_value_text, percent


@pytest.mark.parametrize(
    ("value", "padded", "compact"),
    [
        (0.0, "0", "0"),
        (7, "7", "7"),
        (2.5, "2.500", "2.5"),
        (-0.012345, "-0.01235", "-0.01235"),
        (999.96, "1,000", "1000"),
        (1234567.8, "1,234,568", "1234568"),
        (1.5e-7, "1.500e-07", "1.5e-07"),
        (2e20, "2.000e+20", "2e+20"),
        (-math.inf, "-inf", "-inf"),
        (math.nan, "NA", "NA"),
        (None, "NA", "NA"),
    ],
)
def test_numbers(value, padded, compact):
    assert number_text(value) == padded
    assert number_text(value, compact=True) == compact


def test_a_number_reads_back_to_its_digits():
    rng = np.random.default_rng(0)
    for value in rng.normal(size=300) * 10.0 ** rng.integers(-20, 20, 300):
        assert float(number_text(value, 3).replace(",", "")) == pytest.approx(value, rel=0.005, abs=0)


def test_extremes_are_not_rounded_to_perfection():
    assert p_value_text(0.0) == "<2e-16"
    assert percent(0.9999) == "over 99.9%"
    assert percent(1.0) == "100%"
