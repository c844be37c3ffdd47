"""What the report says of the columns that a model made for itself."""

import numpy as np
import pytest

import yanagi as yg
from yanagi.report.evidence import Evidence
from yanagi.report.examples import examples


@pytest.mark.parametrize("derive", [True, False])
def test_it_says_that_the_columns_of_a_pair_share_its_effect(derive):
    a, b = np.random.default_rng(0).normal(size=(2, 500))
    analysis = yg.analyze({"a": a, "b": b, "y": np.sign(a - b)}, "y", model="boosting", settings={"derive": derive})
    assert ("share that effect equally" in repr(examples(Evidence(analysis.findings)))) == derive
