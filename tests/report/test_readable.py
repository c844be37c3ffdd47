import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.core.number_format import percent
from yanagi.report.evidence import Evidence
from yanagi.report.readable import readable, scorecard


def table_of(outcome):
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 1200))
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": outcome(a, b, c) + rng.normal(size=1200) / 5})


def section_for(outcome, **options):
    analysis = yg.analyze(table_of(outcome), "y", effort="quick", **options)
    return analysis, readable(Evidence(analysis.findings))


def test_it_says_how_much_the_best_readable_model_gives_up():
    models = {"additive": yg.AdditiveRegressor(interactions=0), "boosting": "boosting"}
    analysis, section = section_for(lambda a, b, c: a + b * c, model=models)
    means = dict(analysis.leaderboard.select("model", "mean").rows())
    said = section.paragraphs[0]
    assert "is an additive model" in said and not section.blocks
    stated = float(said.split("So it has ")[1].split("%")[0])
    assert stated == pytest.approx(100 * (means["additive"] / means["boosting"] - 1), abs=1)


def test_a_chosen_additive_model_costs_nothing_and_lists_its_terms():
    analysis, section = section_for(lambda a, b, c: 3 * (a > 0) + (b > 1), model={"additive": "additive", "glm": "glm"})
    assert analysis.chosen == "additive" and "costs no accuracy" in section.paragraphs[0]
    assert [row[0] for row in scorecard(Evidence(analysis.findings)).blocks[0].rows][:2] == ["a", "b"]


def test_one_model_alone_has_no_rival_to_speak_of():
    assert section_for(lambda a, b, c: a, model="tree")[1] is None


@pytest.mark.parametrize("scale", ["log", "sqrt"])
def test_the_scores_of_a_transformed_outcome_are_in_percent_or_left_out(scale):
    table = table_of(lambda a, b, c: a + b * c).with_columns(pl.col("y").truediv(5).exp())
    analysis = yg.analyze(
        table, formula=f"{scale}(y) ~ .", effort="quick", model={"glm": "glm", "boosting": "boosting"}
    )
    said = readable(Evidence(analysis.findings)).paragraphs[0]
    error = np.expm1(dict(analysis.leaderboard.select("model", "mean").rows())["glm"])
    assert (f"its RMSE as a share of y was {percent(error)}" in said) if scale == "log" else ("RMSE" not in said)
    assert "more error" in said
