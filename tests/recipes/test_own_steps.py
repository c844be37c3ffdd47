"""A user's subclass of `Step` works in a recipe as ours do."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import yanagi as yg


@dataclass(frozen=True)
class ClipTop(yg.Step):
    share: float = 0.01

    def fit(self, frame, context):
        return {column.name: column.quantile(1 - self.share) for column in frame}

    def transform(self, frame, state):
        return frame.select(pl.col(name).clip(upper_bound=top) for name, top in state.items())


class Power(yg.Step):
    """Not a dataclass."""

    def __init__(self, exponent):
        self.exponent = exponent

    def transform(self, frame, state):
        return frame.select(pl.all() ** self.exponent)


X = np.arange(101.0)
TABLE = pl.DataFrame({"x": X, "z": X % 7, "y": np.minimum(X, 50)})


def test_it_learns_from_training_rows_and_takes_only_its_columns():
    prepared = yg.Recipe("y ~ .").step(ClipTop(0.5), "x").prep(TABLE)
    baked = prepared.bake(pl.DataFrame({"x": [10.0, 1e3], "z": [1e3, 1e3]}))
    assert baked.to_dict(as_series=False) == {"x": [10, 50], "z": [1e3, 1e3]}
    assert prepared.recipe.tidy()["step"].to_list() == ["clip_top"]


def test_its_fields_are_tuned():
    workflow = yg.Workflow(yg.Recipe("y ~ .").step(ClipTop(), "x"), yg.LinearRegression())
    search = yg.tune(workflow, TABLE, grid={"share": [0.1, 0.5, 0.9]}, progress=False)
    assert search.best_params == {"share": 0.5}


def test_steps_that_differ_in_plain_attributes_do_not_share_their_work():
    table = TABLE.with_columns(y=pl.col("x") ** 2)
    workflows = {k: yg.Workflow(yg.Recipe().step(Power(k), "x"), yg.LinearRegression()) for k in (1, 2)}
    board = yg.compare(workflows, table, formula="y ~ .", progress=False).table
    errors = dict(board.select("model", "mean").rows())
    assert errors["2"] < 1e-6 < errors["1"]


def test_saving_is_refused_by_name_even_under_the_name_of_one_of_ours(tmp_path):
    class Normalize(ClipTop):
        pass

    workflow = yg.Workflow(yg.Recipe("y ~ .").step(Normalize()), yg.Ridge()).fit(TABLE)
    with pytest.raises(yg.YanagiError, match="Cannot save the step Normalize"):
        workflow.save(tmp_path / "model.yanagi")
    assert not list(tmp_path.iterdir())


def test_mistakes_are_named():
    with pytest.raises(yg.YanagiError, match=r"not its class: ClipTop\(\)"):
        yg.Recipe().step(ClipTop)
    with pytest.raises(yg.YanagiError, match="Leave out learn="):
        yg.Recipe().step(ClipTop(), learn=len)
