"""What a report says of predicted classes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from markupsafe import Markup
from numpy.typing import NDArray

from yanagi.core.number_format import percent
from yanagi.core.types import Floats
from yanagi.core.wording import counted, listing
from yanagi.data.frames.values import Level, level_text
from yanagi.metrics.classification import ranked_counts
from yanagi.report.findings import FEW_ROWS, Findings
from yanagi.report.privacy import rare_codes
from yanagi.report.task_report import Headline, TaskReport, bold
from yanagi.report.wording import score

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_LOPSIDED = 0.85  # where one class has more than this share of the rows, accuracy says little
_FEW_OF_A_CLASS = 10
_MOST_SAMPLED_CELLS = 400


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
            return Markup("whether {} is “{}”").format(label, self.names[self.positive])
        return Markup("which of {} classes {} falls in").format(len(self.classes), label)

    def constrained(self) -> str:
        return f"chance of {self.names[self.positive]!r}"

    def predicted(self, class_: Level | None) -> str:
        return f"chance of “{self.names[self.positive] if class_ is None else level_text(class_)}”"

    def estimate(self, value: float) -> str:
        return percent(value)

    def coefficient_scale(self) -> str:
        return f"the log odds of “{self.outcome.positive_class}”"

    def verdict(self, prediction: Floats, truth: float) -> tuple[str, str]:
        code = self._code_of(int(prediction.argmax()))
        return (
            f"Chance of “{self.names[code][:20]}” {percent(prediction[code])}",
            f"“{self.names[int(truth)][:20]}”",
        )

    def sketch_score(self, share: str) -> str:
        return f"is right {share} of the time"

    def headlines(self, evidence: "Evidence") -> list[Headline]:
        catch = self._catch(evidence)
        if catch:
            rare, share = catch
            first = Headline(f"“{rare[:20]}” in the top tenth", f"{share:.0%}", "Guessing finds 10%")
        else:
            first = self.against_baseline("Accuracy", "accuracy")
        return [
            first,
            Headline("ROC AUC", score("roc_auc", self.scores["roc_auc"]), "Guessing gives 0.5", "roc_auc"),
            self.against_baseline("Log loss", "log_loss"),
        ]

    def how_well(self, evidence: "Evidence", rows: str) -> str:
        catch = self._catch(evidence)
        if catch:
            rare, share = catch
            return Markup(
                "{0}, the tenth that it ranks likeliest to be “{1}” holds {2} of the “{1}” rows. A tenth picked at "
                "random would hold 10%."
            ).format(rows, rare, bold(f"{share:.0%}"))
        return Markup(
            "{}, it picks the right class {} of the time, against {} for always guessing the commonest."
        ).format(rows, bold(percent(self.scores["accuracy"])), percent(self.baseline["accuracy"]))

    def cautions(self) -> list[str]:
        findings = self.findings
        truth = findings.model.truth(findings.rows)
        counts = np.bincount(truth[truth >= 0].astype(np.intp), minlength=len(self.classes))
        said = []
        share = counts.max() / len(truth)
        if share > _LOPSIDED:
            said.append(
                f"{percent(share)} of the rows are {self.names[counts.argmax()]!r}, so a high accuracy is easy."
            )
            if findings.asked_metric is None or findings.asked_metric.name == "accuracy":
                said[-1] += " Go by ROC AUC and log loss, and by the probabilities rather than the likeliest class."
            if len(self.classes) == 2 and findings.selection and self.positive == counts.argmax():
                said[-1] += f" To have the report speak of {self.names[counts.argmin()]!r}, name it (--positive)."
        enough = _FEW_OF_A_CLASS if len(truth) >= FEW_ROWS else 1  # or this would only repeat that all rows are few
        rare = listing(self.names[k] for k in np.flatnonzero(counts < enough))
        if rare:
            said.append(f"Too few of the {findings.rows_name} are {rare} to tell how well that is predicted.")
        n_new = int((truth < 0).sum())
        if n_new:
            said.append(f"The class of {counted(n_new, 'row')} never occurred in training, which is scored as wrong.")
        return said

    def class_of(self, output: int) -> Level:
        return self.classes[self._code_of(output)]

    def raw_outcome(self, truth: NDArray[Any], output: int) -> Floats:
        return np.asarray(truth == self._code_of(output), np.float64)

    def ranking(self, predictions: Floats) -> tuple[Floats, tuple[str, str, str]]:
        if not self.has_many:
            return super().ranking(predictions)
        return predictions.max(axis=1), ("An unsure prediction", "A typical prediction", "A confident prediction")

    def misses(self, truth: Floats, predictions: Floats) -> Floats:
        return -predictions[np.arange(len(truth)), truth.astype(np.intp)]

    def places(self, predictions: Floats) -> Floats:
        return predictions.argmax(axis=1) + predictions.max(axis=1)

    def shap_scale(self, n_cells: int) -> str | None:
        """Readers think in chances, not log odds, but those are sampled, at a cost that grows with the columns."""
        return "probability" if n_cells <= _MOST_SAMPLED_CELLS else None

    def anonymised(self) -> tuple[Findings, dict[str, str]]:
        """The rare ones of many classes get numbers for names, in the model and in the tables."""
        findings = self.findings
        model = findings.model
        is_scored = findings.metrics is not None
        rare = rare_codes(model.truth(findings.table), len(self.classes)) if is_scored and self.has_many else []
        if not rare:
            return findings, {}
        aliases = {self.names[code]: f"(rare class {k + 1})" for k, code in enumerate(rare)}
        shown = [aliases.get(name, name) for name in self.names]
        # Past the classes come one for a missing outcome, and one for any class that training never saw.
        choices = pl.Series([*shown, None, "(new class)"], dtype=pl.String)

        def renamed(table: pl.DataFrame) -> pl.DataFrame:
            codes = np.nan_to_num(model.truth(table), nan=len(shown)).astype(np.intp)
            return table.with_columns(choices.gather(codes).alias(self.outcome.label))

        findings = replace(findings, table=renamed(findings.table), rows=renamed(findings.rows))
        model.outcome_ = replace(self.outcome.renamed(self.outcome.label), classes=tuple(shown))
        model.classes_ = model.outcome_.labels
        return findings, {repr(name): alias for name, alias in aliases.items()}

    def _code_of(self, output: int) -> int:
        return output if self.has_many else self.positive

    def _catch(self, evidence: "Evidence") -> tuple[str, float] | None:
        """Where one of two classes is rare: that class, and its share that lies in the tenth of rows ranked first."""
        if len(self.classes) != 2:
            return None
        counts = np.bincount(evidence.truth.astype(np.intp), minlength=2)
        if not counts.all() or counts.max() <= _LOPSIDED * counts.sum():
            return None
        rare = int(counts.argmin())
        found, others = ranked_counts(evidence.truth == rare, evidence.predictions[:, rare], evidence.weights)
        taken = np.r_[0, found + others]
        return self.names[rare], float(np.interp(taken[-1] / 10, taken, np.r_[0, found]) / found[-1])
