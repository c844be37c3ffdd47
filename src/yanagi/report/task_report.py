"""What a report asks of a task: the words, figures and cautions that depend on what is predicted."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from markupsafe import Markup
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.data.frames.values import Level
from yanagi.report.findings import Findings, estimates
from yanagi.report.wording import in_a_sentence, score

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence
    from yanagi.report.page import Section


@dataclass(frozen=True)
class Headline:
    """A figure in large type."""

    label: str
    value: str
    detail: str
    metric: str | None = None
    """The metric that it shows, if any, so that none is shown twice."""


def bold(text: str) -> Markup:
    return Markup("<b>{}</b>").format(text)


class TaskReport:
    """Each task has a subclass, in `report.py` of its own folder. `findings.report` is the instance.

    The methods that take `evidence` are asked only where the rows have an outcome.
    """

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.outcome = findings.model.outcome_
        self.scores = estimates(findings.metrics)
        self.baseline = estimates(findings.baseline)

    # Words

    def subject(self) -> str:
        """As in "the model predicts ..."."""
        raise NotImplementedError

    def constrained(self) -> str:
        """As in "the predicted ... never falls"."""
        raise NotImplementedError

    def predicted(self, class_: Level | None) -> str:
        """What an effect is on."""
        raise NotImplementedError

    def estimate(self, value: float) -> str:
        """A point of an effect's curve."""
        raise NotImplementedError

    def coefficient_scale(self) -> str:
        """As in "each estimate is the change in ..."."""
        raise NotImplementedError

    def verdict(self, prediction: Floats, truth: float) -> tuple[str, str]:
        """One row's prediction and its truth."""
        raise NotImplementedError

    def sketch_score(self, share: str) -> str:
        """As in "the small tree ...", given its `Model.score` as a percentage."""
        raise NotImplementedError

    # Scores

    def headlines(self, evidence: "Evidence") -> list[Headline]:
        """Up to three."""
        raise NotImplementedError

    def against_baseline(self, label: str, metric: str) -> Headline:
        detail = f"Baseline: {score(metric, self.baseline[metric])}"
        return Headline(label, score(metric, self.scores[metric]), detail, metric)

    def how_well(self, evidence: "Evidence", rows: str) -> str:
        """A sentence that begins with `rows`, as in "On 100 rows"."""
        raise NotImplementedError

    def how_well_by_metric(self, evidence: "Evidence", rows: str) -> str:
        """The same, by the metric that decides."""
        metric = self.findings.metric.name
        return Markup("{}, its {} is {}, against {} for always predicting the same.").format(
            rows, in_a_sentence(metric), bold(score(metric, self.scores[metric])), score(metric, self.baseline[metric])
        )

    def about_the_scores(self, evidence: "Evidence") -> list[str]:
        """Paragraphs to go above the table of scores."""
        return []

    def section(self, evidence: "Evidence") -> "Section | None":
        """A section of its own, to follow the scores."""
        return None

    def figures(self) -> dict[str, Any]:
        """Plain values of its own, for `metrics.json`."""
        return {}

    def cautions(self) -> list[str]:
        """Where the scores on the findings' rows may mislead."""
        return []

    # What to explain

    def class_of(self, output: int) -> Level | None:
        """The class that an explanation's output speaks of, if any."""
        return None

    def raw_outcome(self, truth: NDArray[Any], output: int) -> Floats:
        """What an output's trend is checked against, with nothing held fixed."""
        raise NotImplementedError

    def ranking(self, predictions: Floats) -> tuple[Floats, tuple[str, str, str]]:
        """A number by which to pick rows as examples, and the words for a low, a middling and a high one."""
        return self.outcome.task.line(predictions), ("A low prediction", "A typical prediction", "A high prediction")

    def misses(self, truth: Floats, predictions: Floats) -> Floats:
        """A number for each row that is greatest for the worst prediction."""
        raise NotImplementedError

    def places(self, predictions: Floats) -> Floats:
        """A number for each row that is close for like predictions, along which to spread background rows."""
        raise NotImplementedError

    def shap_scale(self, n_cells: int) -> str | None:
        """The scale for the SHAP values of this many rows times columns. None is the model's own."""
        return None

    def anonymised(self) -> tuple[Findings, dict[str, str]]:
        """The findings with an outcome that names nobody, and an alias for each quoted name that it hides.

        It may change `findings.model`, which is a copy.
        """
        return self.findings, {}
