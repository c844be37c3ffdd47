"""What a report says of predicted classes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.number_format import amount_text
from yanagi.core.translation import Message, sentences, tr
from yanagi.core.types import Floats
from yanagi.data.frames.values import Level, level_text
from yanagi.metrics.classification import ranked_counts
from yanagi.plots.performance import calibration
from yanagi.report.cautions import Caution
from yanagi.report.findings import FEW_ROWS, Findings
from yanagi.report.page import Bars, Figure, Section, TableBlock
from yanagi.report.privacy import rare_codes
from yanagi.report.task_report import Headline, TaskReport, bold
from yanagi.report.wording import cutoff_text, effect_text, interval_text, share
from yanagi.selection.decision import Decision
from yanagi.selection.segments import Estimate
from yanagi.tasks.measures import Measure

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_LOPSIDED = 0.85  # where one class has more than this share of the rows, accuracy says little
_FEW_OF_A_CLASS = 10
_MOST_CLASSES = 30
_FEWEST_TO_HALVE = 40
_MOST_CONFUSED_CLASSES = 8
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
            right = evidence.estimate(Measure(values=_is_right(evidence), is_share=True))
            guessing = tr("Always guessing the commonest")
            return [
                Headline(tr("Right class"), share(right.value), interval_text(right, share), "accuracy"),
                Headline(tr("Without a model"), share(self.baseline["accuracy"]), guessing),
            ]
        calls = _Calls.of(evidence, self._class_of_interest(evidence))
        label = self.names[calls.code]
        found = [
            _share_of(evidence, tr("“{label}” found", label=label), calls.is_flagged, calls.is_event),
            _share_of(evidence, tr("Alarms that are false"), ~calls.is_event, calls.is_flagged),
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
        return [*found, Headline(top, share(_in_the_top_tenth(evidence, calls.code)), tr("Guessing finds 10%"))]

    def how_well(self, evidence: "Evidence", rows: str) -> str:
        if self.has_many:
            return tr(
                "{rows}, it picks the right class {right} of the time, against {baseline} for always guessing the "
                "commonest.",
                rows=rows,
                right=bold(share(np.average(_is_right(evidence), weights=evidence.weights))),
                baseline=share(self.baseline["accuracy"]),
            )
        calls = _Calls.of(evidence, self._class_of_interest(evidence))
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
            return _by_confidence(evidence)
        decision = self.findings.decision
        if decision is not None and decision.is_set:
            return [self._about_the_cutoff(decision)]
        code = self._class_of_interest(evidence)
        caught = _in_the_top_tenth(evidence, code)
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

    def _about_the_cutoff(self, decision: Decision) -> str:
        flag = tr(
            "Flag each row whose chance of “{label}” is at least {cutoff}. That is {share} of the {rows}.",
            rows=self.findings.rows_name,
            label=self.names[self.positive],
            cutoff=bold(cutoff_text(decision.threshold)),
            share=share(decision.share_flagged),
        )
        if decision.cost is None:
            return flag
        savings = np.array([decision.cost_of_flagging_all, decision.cost_of_flagging_none]) - decision.cost
        if savings.min() > 0:
            saves = tr(
                "On the {rows} that saves {over_all} over flagging every row, and {over_none} over flagging none.",
                rows=self.findings.rows_name,
                over_all=amount_text(savings[0]),
                over_none=amount_text(savings[1]),
            )
            return sentences(flag, saves)
        policy = tr("flagging every row") if savings[0] <= savings[1] else tr("flagging none")
        return sentences(
            flag,
            tr("But on the {rows} that was no cheaper than {policy}.", rows=self.findings.rows_name, policy=policy),
        )

    def performance(self, evidence: "Evidence") -> Section | None:
        """Two classes have the section on their cut-off."""
        if not self.has_many:
            return None
        n_classes = len(self.classes)
        truth = evidence.truth.astype(np.intp)
        called = evidence.scored.decisions.argmax(axis=1)
        sizes = np.bincount(truth, minlength=n_classes)
        shown = np.argsort(-sizes, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(sizes))]
        rows = []
        found = []
        for code in shown:
            calls = _Calls.of(evidence, code)
            found.append(_share_among(evidence, calls.is_flagged, calls.is_event).value)
            right = _share_among(evidence, calls.is_event, calls.is_flagged).value
            mistakes = np.bincount(called[calls.is_event & ~calls.is_flagged], minlength=n_classes)
            mistaken = self.names[mistakes.argmax()] if mistakes.any() else "–"
            rows.append([self.names[code], f"{sizes[code]:,}", share(found[-1]), share(right), mistaken])
        table = TableBlock(
            headers=[tr("Class"), tr("Rows"), tr("Found"), tr("Right when picked"), tr("Most often taken for")],
            rows=rows,
            numeric=range(1, 4),
            bars=Bars(column=2, values=found),
            caption=""
            if len(shown) == n_classes
            else tr("The first {n_shown} of {n_all:,}.", n_shown=len(shown), n_all=n_classes),
        )
        said = tr("Each class on the {rows}, commonest first.", rows=self.findings.rows_name)
        return Section(tr("How well it predicts"), [said], [table])

    def diagnostics(self, evidence: "Evidence") -> list[Figure | TableBlock]:
        if self.has_many:
            confidence = evidence.predictions.max(axis=1)
            is_right = evidence.predictions.argmax(axis=1) == evidence.truth
            table = pl.DataFrame({"class": tr("the likeliest class"), "happened": is_right, "probability": confidence})
            return [self._confusion(evidence), Figure(calibration(table))]
        plots = self.outcome.task.performance_plots(evidence.scored)
        return [Figure(plots[kind]()) for kind in ("roc", "calibration")]

    def _confusion(self, evidence: "Evidence") -> TableBlock:
        """Of two classes, the table of what is caught and missed says the same."""
        n_classes = len(self.classes)
        counts = np.zeros((n_classes, n_classes), np.int64)
        np.add.at(counts, (evidence.truth.astype(np.intp), evidence.scored.decisions.argmax(axis=1)), 1)
        shown = np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CONFUSED_CLASSES]
        caption = tr("Each line is an actual class, and each column a predicted one.")
        if len(shown) < n_classes:
            caption = sentences(caption, tr("The first {n_shown} of {n_all:,}.", n_shown=len(shown), n_all=n_classes))
        return TableBlock(
            title=tr("Confusion matrix"),
            headers=[tr("Actual"), *(self.names[code] for code in shown)],
            rows=[[self.names[code], *(f"{count:,}" for count in counts[code, shown])] for code in shown],
            numeric=range(1, len(shown) + 1),
            caption=caption,
        )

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


@dataclass(frozen=True, kw_only=True)
class _Calls:
    """The rows that are of one class, and those that the model takes for it."""

    code: int
    is_event: NDArray[np.bool_]
    is_flagged: NDArray[np.bool_]

    @classmethod
    def of(cls, evidence: "Evidence", code: int) -> "_Calls":
        return cls(
            code=code, is_event=evidence.truth == code, is_flagged=evidence.scored.decisions.argmax(axis=1) == code
        )


def _share_among(evidence: "Evidence", rows: NDArray[np.bool_], among: NDArray[np.bool_]) -> Estimate:
    return evidence.estimate(
        Measure(values=(rows & among).astype(np.float64), among=among.astype(np.float64), is_share=True)
    )


def _share_of(evidence: "Evidence", label: str, rows: NDArray[np.bool_], among: NDArray[np.bool_]) -> Headline:
    found = _share_among(evidence, rows, among)
    counts = tr("{part:,} of {whole:,}", part=int(np.sum(rows & among)), whole=int(among.sum()))
    details = [counts if evidence.weights is None else tr("By weight"), interval_text(found, share)]
    return Headline(label, share(found.value), " · ".join(filter(None, details)))


def _is_right(evidence: "Evidence") -> Floats:
    return np.asarray(evidence.scored.decisions.argmax(axis=1) == evidence.truth, np.float64)


def _in_the_top_tenth(evidence: "Evidence", code: int) -> float | None:
    """The share of a class that lies in the tenth of the rows that are ranked likeliest to be of it."""
    found, others = ranked_counts(evidence.truth == code, evidence.predictions[:, code], evidence.weights)
    taken = np.r_[0, found + others]
    return float(np.interp(taken[-1] / 10, taken, np.r_[0, found]) / found[-1]) if found[-1] else None


def _by_confidence(evidence: "Evidence") -> list[str]:
    confidence = evidence.predictions.max(axis=1)
    middle = np.floor(100 * np.median(confidence)).clip(max=99) / 100
    is_sure = confidence >= middle
    is_right = _is_right(evidence) > 0
    sure = _share_among(evidence, is_right, is_sure).value
    unsure = _share_among(evidence, is_right, ~is_sure).value
    if len(confidence) < _FEWEST_TO_HALVE or not sure > unsure:
        return [tr("Treat each predicted class as a suggestion, and look at the chances of the others too.")]
    return [
        tr(
            "Check the unsure rows by hand. Where the likeliest class has a chance of at least {cutoff}, as in {share} "
            "of the rows, it is right {sure} of the time; elsewhere, {unsure}.",
            cutoff=cutoff_text(middle),
            share=share(np.average(is_sure, weights=evidence.weights)),
            sure=bold(share(sure)),
            unsure=share(unsure),
        )
    ]
