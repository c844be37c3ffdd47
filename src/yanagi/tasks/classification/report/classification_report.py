"""What a report says of predicted classes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.number_format import amount_text
from yanagi.core.translation import Message, tr
from yanagi.core.types import Floats
from yanagi.data.frames.values import Level, level_text
from yanagi.plots.performance import calibration
from yanagi.report.cautions import Caution
from yanagi.report.findings import FEW_ROWS, Findings
from yanagi.report.page import Figure, Section, TableBlock
from yanagi.report.privacy import rare_codes
from yanagi.report.task_report import Headline, TaskReport, bold
from yanagi.report.wording import effect_text, interval_text, share
from yanagi.tasks.classification.report.advice import about_the_cutoff, by_confidence
from yanagi.tasks.classification.report.calls import Calls, headline_of_share, in_the_top_tenth, is_right
from yanagi.tasks.classification.report.tables import by_class, confusion
from yanagi.tasks.measures import Measure

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_LOPSIDED = 0.85  # where one class has more than this share of the rows, accuracy says little
_FEW_OF_A_CLASS = 10
_USEFUL_AUC = 0.6
_CLEAR_RANKING = 2.5  # standard errors


class ClassificationReport(TaskReport):
    """It speaks of the positive class of two, and of any one of many."""

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self.classes = self.outcome.classes or ()
        self.names = [level_text(label) for label in self.classes]
        self.positive = self.outcome.positive or 0
        self.has_many = len(self.classes) > 2

    def subject(self) -> str:
        label = bold(self.outcome.label)
        if len(self.classes) == 2:
            return tr("whether {outcome} is “{label}”", outcome=label, label=self.names[self.positive])
        return tr("which of {n_classes} classes {outcome} falls in", n_classes=len(self.classes), outcome=label)

    def constrained(self) -> str:
        return tr("chance of {label!r}", label=self.names[self.positive])

    def predicted(self, class_: Level | None) -> str:
        return tr("chance of “{label}”", label=self.names[self.positive] if class_ is None else level_text(class_))

    def estimate_header(self) -> str:
        return tr("Chance") if self.has_many else tr("Chance of “{label}”", label=self.names[self.positive])

    def error_label(self) -> str:
        return tr("Share wrong")

    def weakness(self, error: float, elsewhere: float) -> str:
        return tr(
            "{error} of its calls are wrong, against {elsewhere} elsewhere",
            error=share(error),
            elsewhere=share(elsewhere),
        )

    def coefficient_scale(self) -> str:
        return tr("the log odds of “{label}”", label=self.outcome.positive_class)

    def own_prediction(self, prediction: Floats) -> float:
        return float(prediction[self._code_of(int(prediction.argmax()))])

    def estimate(self, value: float | None) -> str:
        return share(value)

    def difference(self, value: float) -> str:
        return effect_text(value, "points")

    def prediction_text(self, prediction: Floats) -> str:
        chance = super().prediction_text(prediction)
        return (
            tr("{label!r}: {change}", label=self.names[prediction.argmax()], change=chance) if self.has_many else chance
        )

    def truth_text(self, truth: float) -> str:
        return tr("“{label}”", label=self.names[int(truth)])

    def headlines(self, evidence: "Evidence") -> list[Headline]:
        if self.has_many:
            right = evidence.estimate(Measure(values=is_right(evidence), is_share=True))
            guessing = tr("Always guessing the commonest")
            return [
                Headline(tr("Right class"), share(right.value), interval_text(right, share), "accuracy"),
                Headline(tr("Without a model"), share(self.baseline["accuracy"]), guessing),
            ]
        calls = Calls.of(evidence, self._class_of_interest(evidence))
        label = self.names[calls.code]
        found = [
            headline_of_share(evidence, tr("“{label}” found", label=label), calls.is_flagged, calls.is_event),
            headline_of_share(evidence, tr("Alarms that are false"), ~calls.is_event, calls.is_flagged),
        ]
        decision = self.findings.decision
        if decision is not None and decision.costs is not None:
            others = tr(
                "Flagging all: {all}; flagging none: {none}",
                all=amount_text(decision.cost_of_flagging_all),
                none=amount_text(decision.cost_of_flagging_none),
            )
            found.append(Headline(tr("Cost of the mistakes"), amount_text(decision.cost), others))
        top = tr("“{label}” found in the top tenth", label=label)
        return [*found, Headline(top, share(in_the_top_tenth(evidence, calls.code)), tr("Guessing finds 10%"))]

    def how_well(self, evidence: "Evidence", rows: str) -> str:
        if self.has_many:
            return tr(
                "{rows}, it picks the right class {right} of the time, against {baseline} for always guessing the "
                "commonest.",
                rows=rows,
                right=bold(share(np.average(is_right(evidence), weights=evidence.weights))),
                baseline=share(self.baseline["accuracy"]),
            )
        calls = Calls.of(evidence, self._class_of_interest(evidence))
        return tr(
            "{rows}, it finds {caught} of the {n_events} that are “{label}”, and raises {alarms:counted false alarm}.",
            rows=rows,
            caught=bold(f"{np.sum(calls.is_event & calls.is_flagged):,}"),
            n_events=format(calls.is_event.sum(), ","),
            label=self.names[calls.code],
            alarms=int(np.sum(~calls.is_event & calls.is_flagged)),
        )

    def only_ranks(self) -> bool:
        """A few confident mistakes ruin the log loss, and a rare class leaves little of it to gain."""
        auc = self.scores.get("roc_auc")
        if auc is None or auc < _USEFUL_AUC or not self.findings.is_like_the_baseline:
            return False
        truth = self.findings.model.truth(self.findings.rows)
        counts = np.unique_counts(truth[truth >= 0]).counts
        rarest = counts.min()
        error_by_chance = np.sqrt((1 / rarest + 1 / (counts.sum() - rarest)) / 12)  # as in the Mann-Whitney test
        return bool(auc - 0.5 > _CLEAR_RANKING * error_by_chance)

    def actions(self, evidence: "Evidence") -> list[str]:
        if self.has_many:
            return by_confidence(evidence)
        decision = self.findings.decision
        if decision is not None and decision.is_set:
            return [about_the_cutoff(decision, self.names[self.positive], self.findings.rows_name)]
        code = self._class_of_interest(evidence)
        caught = in_the_top_tenth(evidence, code)
        undecided = tr(
            "Decide what a miss and a false alarm cost, or how many rows can be handled. The cut-off should follow "
            "from that; it is now simply 50%."
        )
        if caught is None:
            return [undecided]
        ranked = tr(
            "Work from the top of the list: the tenth that it ranks likeliest to be “{label}” holds {caught} of them.",
            label=self.names[code],
            caught=bold(share(caught)),
        )
        return [ranked, undecided]

    def performance(self, evidence: "Evidence") -> Section | None:
        """Two classes have the section on their cut-off."""
        if not self.has_many:
            return None
        said = tr("Each class on the {rows}, commonest first.", rows=self.findings.rows_name)
        return Section(tr("How well it predicts"), [said], [by_class(evidence, self.names)])

    def diagnostics(self, evidence: "Evidence") -> list[Figure | TableBlock]:
        if self.has_many:
            confidence = evidence.predictions.max(axis=1)
            is_likeliest = evidence.predictions.argmax(axis=1) == evidence.truth
            table = pl.DataFrame({"class": "likeliest", "happened": is_likeliest, "probability": confidence})
            return [confusion(evidence, self.names), Figure(calibration(table, tr("For each row's likeliest class")))]
        plots = self.outcome.task.performance_plots(evidence.scored)
        return [Figure(plots[kind]()) for kind in ("roc", "calibration")]

    def cautions(self) -> list[str]:
        findings = self.findings
        truth = findings.model.truth(findings.rows)
        counts = np.bincount(truth[truth >= 0].astype(np.intp), minlength=len(self.classes))
        said: list[str] = []
        if counts.max() / len(truth) > _LOPSIDED:
            said.append(Caution(analyst=self._about_the_imbalance(counts, len(truth))))
        enough = _FEW_OF_A_CLASS if len(truth) >= FEW_ROWS else 1  # or this would only repeat that all rows are few
        rare = [self.names[k] for k in np.flatnonzero(counts < enough)]
        if rare:
            said.append(
                Message(
                    "Too few of the {rows} are {names:quoted} to tell how well that is predicted.",
                    rows=findings.rows_name,
                    names=rare,
                )
            )
        n_new = int((truth < 0).sum())
        if n_new:
            said.append(
                Message(
                    "The class of {n_rows:counted row} never occurred in training, which is scored as wrong.",
                    n_rows=n_new,
                )
            )
        return said

    def _about_the_imbalance(self, counts: NDArray[Any], n_rows: int) -> str:
        findings = self.findings
        metrics = ""
        if findings.asked_metric is None or findings.asked_metric.name == "accuracy":
            metrics = Message(" Go by ROC AUC and log loss, and by the probabilities rather than the likeliest class.")
        positive = ""
        if len(self.classes) == 2 and findings.selection and self.positive == counts.argmax():
            positive = Message(
                " To have the report speak of {label!r}, name it (--positive).", label=self.names[counts.argmin()]
            )
        return Message(
            "{share} of the rows are {label!r}, so a high accuracy is easy.{metrics}{positive}",
            share=share(counts.max() / n_rows),
            label=self.names[counts.argmax()],
            metrics=metrics,
            positive=positive,
        )

    def class_of(self, output: int) -> Level:
        return self.classes[self._code_of(output)]

    def raw_outcome(self, truth: NDArray[Any], output: int) -> Floats:
        return np.asarray(truth == self._code_of(output), np.float64)

    def ranking(self, predictions: Floats) -> tuple[Floats, tuple[str, str, str]]:
        if not self.has_many:
            return super().ranking(predictions)
        words = tr("An unsure prediction"), tr("A typical prediction"), tr("A confident prediction")
        return predictions.max(axis=1), words

    def misses(self, truth: Floats, predictions: Floats) -> Floats:
        return -predictions[np.arange(len(truth)), truth.astype(np.intp)]

    def anonymised(self) -> tuple[Findings, dict[str, str]]:
        """The rare ones of many classes get numbers for names, in the model and in the tables."""
        findings = self.findings
        model = findings.model
        is_scored = findings.metrics is not None
        rare = rare_codes(model.truth(findings.table), len(self.classes)) if is_scored and self.has_many else []
        if not rare:
            return findings, {}
        aliases = {self.names[code]: tr("(rare class {number})", number=k + 1) for k, code in enumerate(rare)}
        shown = [aliases.get(name, name) for name in self.names]
        # Past the classes come one for a missing outcome, and one for any class that training never saw.
        choices = pl.Series([*shown, None, tr("(new class)")], dtype=pl.String)

        def renamed(table: pl.DataFrame) -> pl.DataFrame:
            codes = np.nan_to_num(model.truth(table), nan=len(shown)).astype(np.intp)
            return table.with_columns(choices.gather(codes).alias(self.outcome.label))

        findings = replace(findings, table=renamed(findings.table), rows=renamed(findings.rows))
        model.outcome_ = replace(self.outcome.renamed(self.outcome.label), classes=tuple(shown))
        model.classes_ = model.outcome_.labels
        return findings, {repr(name): alias for name, alias in aliases.items()}

    def _code_of(self, output: int) -> int:
        return output if self.has_many else self.positive

    def _class_of_interest(self, evidence: "Evidence") -> int:
        """Of two: the positive one, unless it is nearly every row and no cut-off was set for it."""
        decision = self.findings.decision
        is_set = decision is not None and decision.is_set
        is_usual = np.mean(evidence.truth == self.positive) > _LOPSIDED
        return 1 - self.positive if is_usual and not is_set and len(self.classes) == 2 else self.positive
