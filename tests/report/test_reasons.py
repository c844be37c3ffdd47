"""A saved model gives a row the same reasons, whatever table the row comes in."""

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.analysis.review import review
from yanagi.report.evidence import Evidence


@pytest.mark.parametrize("n_columns", [3, 110])
def test_a_rows_reasons_follow_neither_the_table_nor_the_other_examples(n_columns):
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(200, n_columns)))
    table = table.with_columns(y=pl.col("column_0") > pl.col("column_1"))
    model = yg.LogisticRegression("y ~ .", alpha=10.0).fit(table)
    among_all = Evidence(review(model, table, "data", "", 0)).reasons(table[:4])
    alone = Evidence(review(model, table[:1].drop("y"), "data", "", 0)).reasons(table[:1])
    np.testing.assert_allclose(alone.sizes[0], among_all.sizes[0], atol=1e-12)
