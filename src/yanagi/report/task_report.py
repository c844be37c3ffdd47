"""What a report asks of a task: the words, figures and cautions that depend on what is predicted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from markupsafe import Markup
from numpy.typing import NDArray

from yanagi.core.translation import tr, translated
from yanagi.core.types import Floats
from yanagi.data.frames.values import Level
from yanagi.report.findings import Findings, estimates
from yanagi.report.wording import score

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence
    from yanagi.report.page import Figure, Section, TableBlock


@dataclass(frozen=True)
class Headline:
    """A figure in large type."""

    label: str
    value: str
    detail: str
    metric: str | None = None
    """The metric that it shows, if any, so that none is shown twice."""


def bold(text: str) -> Markup:
    return Markup("<b>{}</b>").format(translated(text))


class TaskReport:
    """Each task has a subclass, in `report` of its own folder. `findings.report` is the instance.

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

    def estimate_header(self) -> str:
        """Above a column of `estimate`s."""
        raise NotImplementedError

    def error_label(self) -> str:
        """The name of the task's measure `error`."""
        raise NotImplementedError

    def weakness(self, error: float, elsewhere: float) -> str:
        """As in "where x is 1, ...", from the task's mean `errors` in a segment and outside it."""
        raise NotImplementedError

    def coefficient_scale(self) -> str:
        """As in "each estimate is the change in ..."."""
        raise NotImplementedError

    def about_the_baseline(self) -> str:
        return tr("The baseline predicts the same for every row.")

    # Figures in the outcome's own units, which are never logs

    def in_own_units(self, values: Floats) -> Floats:
        """From the scale of predictions."""
        return values

    def own_prediction(self, prediction: Floats) -> float:
        """The one number in a row's prediction that its reasons add up to."""
        raise NotImplementedError

    def estimate(self, value: float | None) -> str:
        raise NotImplementedError

    def difference(self, value: float) -> str:
        """Between two estimates, with its sign."""
        raise NotImplementedError

    def change(self, before: float, after: float) -> tuple[float, str]:
        """The length of its bar, and its words."""
        return after - before, self.difference(after - before)

    def shift(self, evidence: "Evidence", size: float) -> tuple[float, str]:
        """The `change` of a typical prediction by an amount on the scale of predictions."""
        return self.change(0, size)

    def prediction_text(self, prediction: Floats) -> str:
        return self.estimate(self.own_prediction(prediction))

    def truth_text(self, truth: float) -> str:
        """From an encoded outcome."""
        raise NotImplementedError

    # Scores

    def headlines(self, evidence: "Evidence") -> list[Headline]:
        """Up to four, of which the first two matter most."""
        raise NotImplementedError

    def against_baseline(self, label: str, metric: str) -> Headline:
        detail = tr("Baseline: {score}", score=score(metric, self.baseline[metric]))
        return Headline(label, score(metric, self.scores[metric]), detail, metric)

    def how_well(self, evidence: "Evidence", rows: str) -> str:
        """A sentence that begins with `rows`, as in "On 100 rows"."""
        raise NotImplementedError

    def is_of_no_use(self) -> bool:
        """Whether the reader is told not to rely on the model."""
        return self.findings.is_like_the_baseline and not self.only_ranks()

    def only_ranks(self) -> bool:
        """Whether it scores like the baseline, and yet puts the rows in a useful order."""
        return False

    def why_of_no_use(self) -> str | None:
        """A `Message`, where the rule is the task's own."""
        return None

    def actions(self, evidence: "Evidence") -> list[str]:
        """What a reader can do with a model that is of some use."""
        return []

    def performance(self, evidence: "Evidence") -> "Section | None":
        """How well it predicts, for any reader."""
        return None

    def diagnostics(self, evidence: "Evidence") -> Sequence["Figure | TableBlock"]:
        """Charts and tables for the analyst, to follow the table of scores."""
        return []

    def section(self, evidence: "Evidence") -> "Section | None":
        """A section of its own, which comes first among the findings."""
        return None

    def more_effects(self, evidence: "Evidence") -> "Section | None":
        """A section of its own, to follow the effects. It is asked for also where the rows have no outcome."""
        return None

    def in_a_terminal(self) -> str:
        """A paragraph to follow the scores, in English."""
        return ""

    def figures(self) -> dict[str, Any]:
        """Plain values of its own, for `metrics.json`."""
        return {}

    def cautions(self) -> list[str]:
        """Where the scores on the findings' rows may mislead. They are made early, so each is a `Message`."""
        return []

    # What to explain

    def rarity(self) -> int:
        """How many times the usual rows it takes to see what shuffling a column costs."""
        return 1

    def class_of(self, output: int) -> Level | None:
        """The class that an explanation's output speaks of, if any."""
        return None

    def raw_outcome(self, truth: NDArray[Any], output: int) -> Floats:
        """What an output's trend is checked against, with nothing held fixed."""
        raise NotImplementedError

    def ranking(self, predictions: Floats) -> tuple[Floats, tuple[str, str, str]]:
        """A number by which to pick rows as examples, and the words for a low, a middling and a high one."""
        words = tr("A low prediction"), tr("A typical prediction"), tr("A high prediction")
        return self.outcome.task.line(predictions), words

    def misses(self, truth: Floats, predictions: Floats) -> Floats:
        """A number for each row that is greatest for the worst prediction."""
        raise NotImplementedError

    def anonymised(self) -> tuple[Findings, dict[str, str]]:
        """The findings with an outcome that names nobody, and an alias for each quoted name that it hides.

        It may change `findings.model`, which is a copy.
        """
        return self.findings, {}
