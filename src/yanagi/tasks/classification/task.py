"""The task of predicting a class, with a probability for each."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_CLASSES
from yanagi.core.notices import Notice, warn
from yanagi.core.terminal import printable
from yanagi.core.types import Floats, Indices, Label
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import Expression
from yanagi.data.frames.values import Level, Values, level_text, missing_value_for
from yanagi.data.matching import Matcher
from yanagi.data.names import unique_names
from yanagi.losses.links import IDENTITY, LOGIT, MULTINOMIAL_LOGIT, Link
from yanagi.metrics import Metric, MetricLike
from yanagi.metrics.lookup import class_metric, several_metrics
from yanagi.tasks.base import EstimatorType, Scored, Task, unpredicted
from yanagi.tasks.classification.reading import holds_classes, learn_classes, position_of_positive
from yanagi.tasks.classification.scale import ClassScale
from yanagi.tasks.measures import Measure
from yanagi.tasks.scale import Scale

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot
    from yanagi.report.findings import Findings
    from yanagi.report.task_report import TaskReport


class Classification(Task):
    """The truth is a class's position in `classes`, or -1 for a new class. A prediction is a row of probabilities."""

    name = "classification"
    noun = "classes"
    estimator_type: ClassVar[EstimatorType] = "classifier"
    has_scale = False
    has_intervals = False
    dtype = np.int32
    usual_metrics: ClassVar[tuple[str, ...]] = ("accuracy", "log_loss", "roc_auc", "brier")
    leading_metric = "log_loss"
    score_metric = "accuracy"

    @property
    def classes(self) -> tuple[Level, ...]:
        return self.outcome.classes or ()

    @property
    def names(self) -> list[str]:
        """The classes as text."""
        return [level_text(label) for label in self.classes]

    @property
    def description(self) -> str:
        said = f"{self.name} into {listing(self.names, most=4)}"
        return said if self.positive is None else f"{said}; the positive class is {level_text(self.positive)!r}"

    @classmethod
    def recognises(cls, values: Values) -> bool:
        return holds_classes(values)

    @classmethod
    def learn(
        cls, expression: Expression, values: Values, rows: Indices | None = None, positive: Label | None = None
    ) -> tuple[Outcome, NDArray[Any]]:
        classes, codes = learn_classes(values.take(rows), expression.label)
        position = position_of_positive(classes, positive, expression.label)
        return Outcome(expression=expression, task_type=cls, classes=classes, positive=position), codes

    @classmethod
    def telling_rows(cls, values: Values) -> Indices:
        """The first of each class."""
        levelled = values.as_levels()
        firsts = np.full(len(levelled.levels), -1)
        firsts[levelled.array[::-1]] = np.arange(len(levelled.array))[::-1]
        return firsts[firsts >= 0][: MOST_CLASSES + 1]

    def encode(self, values: Values) -> Floats:
        values = values.as_levels()
        return np.array([*Matcher(self.classes).match(values.levels)[0], np.nan])[values.array]

    def decode(self, truth: NDArray[Any]) -> NDArray[Any]:
        return self.outcome.labels[truth]

    def is_known(self, truth: Floats) -> NDArray[np.bool_]:
        return truth >= 0

    def is_valid(self) -> bool:
        classes = self.classes
        positive = self.outcome.positive
        return (
            set(map(type, classes)) in ({str}, {bool}, {int}, {float}, {int, float})
            and len(set(classes)) == len(classes) <= MOST_CLASSES
            and type(positive) is int
            and 0 <= positive < len(classes)
        )

    def among(self, truth: NDArray[Any]) -> Outcome:
        present = tuple(self.classes[code] for code in np.flatnonzero(np.bincount(truth)))
        positive = self.outcome.positive_class
        position = present.index(positive) if positive in present else len(present) - 1
        return replace(self.outcome, classes=present, positive=position)

    def with_positive(self, positive: Label | None) -> Outcome:
        if positive is None:
            return self.outcome
        label = self.outcome.label
        if len(self.classes) > 2:
            raise YanagiError(
                f"positive is for two classes, but {label!r} has {len(self.classes)}, over which metrics are "
                "averaged. Leave it out."
            )
        return replace(self.outcome, positive=position_of_positive(self.classes, positive, label))

    @property
    def positive(self) -> Level | None:
        return self.outcome.positive_class if len(self.classes) == 2 else None

    def strata(self, truth: NDArray[Any]) -> pl.Series:
        return pl.Series(truth).cast(pl.String)  # as numbers, the codes would be cut into deciles

    def fold_strata(self, truth: NDArray[Any]) -> pl.Series:
        return self.strata(truth)

    def aligned(self, predictions: Floats, of_fold: Outcome) -> Floats:
        """A column of probabilities for every class, also for those that the fold lacked."""
        if of_fold.classes == self.classes:
            return predictions
        aligned = np.zeros((len(predictions), len(self.classes)))
        aligned[:, Matcher(self.classes).match(of_fold.classes or ())[0]] = predictions
        aligned[unpredicted(predictions)] = np.nan
        return aligned

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        return (len(self.classes),)

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1

    @property
    def link(self) -> Link:
        return MULTINOMIAL_LOGIT if len(self.classes) > 2 else LOGIT

    def takes_scores(self, link: Link, n_outputs: int) -> bool:
        """For two classes one output is enough: the second class's log-odds, or its probability."""
        if link in (IDENTITY, MULTINOMIAL_LOGIT) and n_outputs == len(self.classes):
            return True
        return link in (IDENTITY, LOGIT) and n_outputs == 1 and len(self.classes) <= 2

    def from_scores(self, scores: Floats, link: Link) -> Floats:
        if len(self.classes) == 1:
            return np.ones_like(scores)
        if link == IDENTITY:
            shares = scores.clip(0, 1)  # a sum of many leaves can round past 1
            return shares if scores.shape[-1] > 1 else np.concatenate([1 - shares, shares], axis=-1)
        return link.inverse(scores if scores.shape[-1] > 1 else np.concatenate([-scores, scores], axis=-1))

    def baseline(self, truth: NDArray[Any], weights: Floats | None) -> Floats:
        totals = np.bincount(truth, weights, len(self.classes))
        return totals / totals.sum()

    def check_scale(self, scale: str | None) -> None:
        if scale is not None:
            raise YanagiError(
                f"scale is for a numeric outcome, but {self.outcome.label!r} has classes; got {scale!r}. Leave it out. "
                "predict_proba gives probabilities."
            )

    def answers(self, predictions: Floats, scale: str | None = None) -> NDArray[Any]:
        """The likeliest class of each row, or a missing value."""
        labels = self.decode(predictions.argmax(axis=1))
        missing = unpredicted(predictions)
        return np.where(missing, missing_value_for(self.outcome.labels), labels) if missing.any() else labels

    def as_truth(self, predictions: Floats) -> Floats:
        return np.where(unpredicted(predictions), np.nan, predictions.argmax(axis=1))

    def columns(self, name: str, predictions: Floats, decisions: Floats | None = None) -> dict[str, Any]:
        codes = (predictions if decisions is None else decisions).argmax(axis=1)
        predicted = Values("category", np.where(unpredicted(predictions), -1, codes), self.classes)
        return {name: predicted, **self._probability_columns(predictions)}

    def result_columns(self, name: str, predictions: Floats, decisions: Floats) -> dict[str, Any]:
        codes = np.where(unpredicted(predictions), len(self.classes), decisions.argmax(axis=1))
        return {name: self.truth_column(codes), **self._probability_columns(predictions)}

    def truth_column(self, truth: NDArray[Any]) -> pl.Series:
        """The code after the last class gives a missing value."""
        return pl.Series([*self.outcome.labels.tolist(), None]).gather(truth)

    def text(self, prediction: Floats, digits: int) -> str:
        return f"{printable(level_text(self.classes[prediction.argmax()]))} ({prediction.max():.0%})"

    def _probability_columns(self, predictions: Floats) -> dict[str, Floats]:
        names = unique_names(f"prob_{name}" for name in self.names)
        return dict(zip(names, predictions.T, strict=True))

    def metric(self, wanted: MetricLike | Metric | None = None) -> Metric:
        return self._metric(self.leading_metric if wanted is None else wanted, self.outcome.labels)

    def default_metric(self, has_probabilities: bool) -> str:
        return self.leading_metric if has_probabilities else self.score_metric

    def metrics(self, wanted: Any = None, has_probabilities: bool = True) -> list[Metric]:
        return self._metrics(wanted, has_probabilities, self.outcome.labels)

    def _metric(self, wanted: MetricLike | Metric, labels: NDArray[Any]) -> Metric:
        return class_metric(wanted, labels, self.outcome.positive if len(self.classes) == 2 else None)

    def _metrics(self, wanted: Any, has_probabilities: bool, labels: NDArray[Any]) -> list[Metric]:
        if wanted is None:
            wanted = self.usual_metrics if has_probabilities else self.score_metric
        found = several_metrics(wanted, lambda each: self._metric(each, labels))
        unmet = [metric.name for metric in found if metric.needs_probabilities and not has_probabilities]
        if unmet:
            raise YanagiError(f"{listing(unmet)} needs a model with predict_proba. Use a metric such as 'accuracy'.")
        return found

    def scored(
        self, rows: Scored, chosen: Indices, wanted: Any, has_probabilities: bool
    ) -> tuple[Scored, list[Metric]]:
        """Classes that training never saw count as one more, which is never predicted."""
        labels = self.outcome.labels
        codes = np.nan_to_num(rows.truth).astype(np.intp)
        n_new = int((rows.truth[chosen] < 0).sum())
        if n_new == len(chosen):
            raise YanagiError(f"No outcome is one of the model's classes, which are {listing(labels)}.")
        if not n_new:
            return replace(rows, truth=np.maximum(codes, 0)), self.metrics(wanted, has_probabilities)
        warn(Notice("unseen_class", column=self.outcome.label, count=n_new))
        labels = np.append(labels, "(new)" if labels.dtype == object else labels.max() + 1)
        one_more = ((0, 0), (0, 1))
        widened = Scored(
            truth=codes % len(labels),
            predictions=np.pad(rows.predictions, one_more),
            decisions=np.pad(rows.decisions, one_more),
        )
        return widened, self._metrics(wanted, has_probabilities, labels)

    def score(self, truth: Floats, decisions: Floats, weights: Floats | None) -> float:
        return float(np.average(decisions.argmax(axis=1) == truth, weights=weights))

    def measures(self, rows: Scored) -> dict[str, Measure]:
        """Of many classes, `actual` is the share that is right, and `predicted` the model's confidence."""
        called = rows.decisions.argmax(axis=1)
        has_two = self.positive is not None
        codes = np.full(len(called), self.outcome.positive) if has_two else called
        is_event = (rows.truth == codes).astype(np.float64)
        chances = rows.predictions[np.arange(len(codes)), codes]
        measures = {
            "error": Measure(values=self.errors(rows), is_share=True),
            "actual": Measure(values=is_event, is_share=True),
            "predicted": Measure(values=chances),
            "calibration": Measure(values=chances - is_event, has_ratio=False),
        }
        if has_two:
            is_flagged = (called == codes).astype(np.float64)
            is_other = 1 - is_event
            measures["share_flagged"] = Measure(values=is_flagged, is_share=True)
            measures["miss_rate"] = Measure(values=is_event * (1 - is_flagged), among=is_event, is_share=True)
            measures["false_alarm_rate"] = Measure(values=is_other * is_flagged, among=is_other, is_share=True)
        return measures

    def errors(self, rows: Scored) -> Floats:
        """1 for a wrong call."""
        return (rows.decisions.argmax(axis=1) != rows.truth).astype(np.float64)

    def scale(self, name: str | None, class_: Label | None, link: Link = IDENTITY) -> Scale:
        return ClassScale.choose(self.outcome, name, class_, link)

    def shown(self, truth: NDArray[Any]) -> pl.Series:
        return pl.Series(self.names, dtype=pl.Enum(list(dict.fromkeys(self.names)))).gather(truth)

    def line(self, predictions: Floats) -> Floats:
        return predictions[:, self.outcome.positive or 0]

    def points(self, truth: Floats) -> Floats:
        return np.where(np.isnan(truth), np.nan, truth == self.outcome.positive)

    @property
    def line_title(self) -> str:
        return f"Probability of {self.outcome.positive_class}"

    def performance_plots(self, scored: Scored) -> dict[str, Callable[[], "Plot"]]:
        from yanagi.tasks.classification.plots import performance_plots

        positive = self.outcome.positive or 0
        return performance_plots(self.names, positive, scored.truth, scored.predictions, scored.decisions)

    def report(self, findings: "Findings") -> "TaskReport":
        from yanagi.tasks.classification.report.classification_report import ClassificationReport

        return ClassificationReport(findings)
