"""A task that yanagi has never heard of needs its own classes and one line in the registry."""

from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.cli.predicting import Request, predict_file
from yanagi.report import building
from yanagi.report.page import Section
from yanagi.tasks.registry import TASKS
from yanagi.tasks.regression.report import RegressionReport
from yanagi.tasks.regression.task import Regression


class Tallies(Regression):
    name = "tallies"
    noun = "a count"
    usual_metrics = (*Regression.usual_metrics, "poisson_deviance")
    leading_metric = "poisson_deviance"

    @classmethod
    def learn(cls, expression, values, rows=None, positive=None):
        outcome, truth = super().learn(expression, values, rows, positive)
        if (truth < 0).any():
            raise yg.YanagiError("A count cannot be negative.")
        return outcome, truth

    def columns(self, name, predictions, decisions=None):
        return {name: predictions, "chance_of_any": 1 - np.exp(-predictions)}

    def report(self, findings):
        return TalliesReport(findings)


class TalliesReport(RegressionReport):
    def subject(self):
        return f"how many {self.outcome.label} there will be"

    def section(self, evidence):
        return Section("Actual against expected", [f"There were {evidence.truth.sum():.0f} in all."])

    def cautions(self):
        return ["Counts vary by chance."]


@pytest.fixture(scope="module")
def policies():
    random = np.random.default_rng(0)
    age = random.uniform(0, 1, 300)
    return pl.DataFrame({"age": age, "claims": random.poisson(np.exp(1 + age))})


@pytest.fixture(scope="module")
def analysis(policies):
    TASKS.append(Tallies)
    yield yg.analyze(policies, "claims", task="tallies", model="tree", progress=False)
    TASKS.remove(Tallies)


def test_its_metrics_rank_and_score_the_models(analysis, policies):
    assert analysis.task == "tallies"
    assert analysis.to_dict()["metric"] == "poisson_deviance"
    assert analysis.comparison[analysis.chosen].scoring.leading.name == "poisson_deviance"
    assert "poisson_deviance" in yg.evaluate(analysis.model, policies)["metric"]
    assert yg.permutation_importance(analysis.model, policies, progress=False).metric == "poisson_deviance"


def test_it_reads_its_own_outcome(analysis, policies):
    with pytest.raises(yg.YanagiError, match="cannot be negative"):
        yg.analyze(policies.with_columns(claims=pl.col("claims") - 5), "claims", task="tallies", progress=False)


def test_it_writes_its_part_of_the_report(analysis, monkeypatch):
    @contextmanager
    def no_pictures():
        yield lambda plot: lambda: '<svg width="1" height="1"></svg>'

    monkeypatch.setattr(building, "renderer", no_pictures)
    page = building.build_report(analysis.findings).html
    assert "The model predicts how many claims there will be" in page
    assert page.rindex("Actual against expected") < page.rindex("For the analyst")
    assert "Counts vary by chance." in page
    assert "Counts vary by chance." in analysis.notes


def test_a_saved_model_keeps_its_task_and_its_columns(analysis, policies, tmp_path):
    path = tmp_path / "model.yanagi"
    analysis.model.save(path)
    model = yg.load(path)
    assert model.outcome_.task_type is Tallies
    assert model.augment(policies).columns == ["age", "claims", "fitted", "chance_of_any", "residual"]
    policies.write_csv(tmp_path / "new.csv")
    predict_file(path, str(tmp_path / "new.csv"), tmp_path / "out.csv", Request(), None, {})
    assert pl.read_csv(tmp_path / "out.csv").columns[-2:] == ["pred_claims", "chance_of_any"]


def test_a_file_of_an_unknown_task_is_refused(analysis, tmp_path, monkeypatch):
    analysis.model.save(tmp_path / "model.yanagi")
    monkeypatch.setattr("yanagi.tasks.registry.TASKS", TASKS[:-1])
    with pytest.raises(yg.YanagiError):
        yg.load(tmp_path / "model.yanagi")
