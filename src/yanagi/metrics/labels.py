"""What a reader calls each metric, and what it means."""

from typing import Self

from yanagi.core.translation import ENGLISH, Message, current_language, translated
from yanagi.metrics.lookup import name_and_number

_METRICS = {
    "rmse": (Message("RMSE"), Message("The typical error, with large ones counting more. Lower is better.")),
    "mae": (Message("MAE"), Message("The average size of an error. Lower is better.")),
    "r_squared": (Message("R²"), Message("The share of the variation that is accounted for. 1 is perfect.")),
    "accuracy": (Message("Accuracy"), Message("The share of rows whose predicted class is the right one.")),
    "log_loss": (
        Message("Log loss"),
        Message("How poor the probabilities are; confident mistakes cost most. Lower is better."),
    ),
    "roc_auc": (Message("ROC AUC"), Message("How well rows are ranked: 0.5 is guessing and 1 is perfect.")),
    "brier": (Message("Brier score"), Message("The squared error of the probabilities. Lower is better.")),
    "gini": (Message("Gini"), Message("How well rows are ranked by their rate: 0 is one rate for all.")),
    "mse": (Message("MSE"), Message("The average squared error. Lower is better.")),
    "mape": (Message("MAPE"), Message("The average error as a fraction of the true value. Lower is better.")),
    "median_absolute_error": (
        Message("Median error"),
        Message("Half of the errors are smaller than this. Lower is better."),
    ),
    "max_error": (Message("Largest error"), Message("The worst error in any row. Lower is better.")),
    "poisson_deviance": (
        Message("Poisson deviance"),
        Message("How poorly the predicted rates fit the counts. Lower is better."),
    ),
    "gamma_deviance": (
        Message("Gamma deviance"),
        Message("The errors in proportion to the predictions. Lower is better."),
    ),
    "tweedie_deviance": (
        Message("Tweedie deviance"),
        Message("How poorly the predictions fit amounts that may be 0. Lower is better."),
    ),
    "pinball": (
        Message("Pinball loss"),
        Message("How poorly the predictions mark this quantile of the outcome. Lower is better."),
    ),
    "huber": (
        Message("Huber loss"),
        Message("Errors count squared up to this size, and in proportion beyond it. Lower is better."),
    ),
    "weighted_log_loss": (
        Message("Weighted log loss"),
        Message("Log loss, with each row counting its class's weight. Lower is better."),
    ),
    "average_precision": (
        Message("Average precision"),
        Message("How pure the top of the ranking is, at every depth. 1 is perfect."),
    ),
    "balanced_accuracy": (
        Message("Balanced accuracy"),
        Message("The share of each class that is picked rightly, on average."),
    ),
    "precision": (
        Message("Precision"),
        Message("Of the rows that are picked as a class, the share that belong to it."),
    ),
    "recall": (Message("Recall"), Message("Of the rows of a class, the share that are picked as it.")),
    "specificity": (
        Message("Specificity"),
        Message("Of the rows outside a class, the share that are not picked as it."),
    ),
    "f1": (Message("F1 score"), Message("The harmonic mean of precision and recall. 1 is perfect.")),
    "kappa": (Message("Kappa"), Message("Agreement with the truth beyond chance: 0 is guessing and 1 is perfect.")),
    "mcc": (Message("MCC"), Message("The correlation of picked and true classes: 0 is guessing and 1 is perfect.")),
}
_PROPER_NAMES = ("Brier", "Poisson", "Tweedie", "Huber", "F1", "Gini")


def metric_label(metric: str) -> str:
    """As in a heading. A user's own metric keeps its name."""
    family, parameter = name_and_number(metric)
    label = _METRICS[family][0] if family in _METRICS else metric
    return label if parameter is None else Message("{metric} ({parameter:g})", metric=label, parameter=parameter)


def metric_meaning(metric: str) -> str:
    family = name_and_number(metric)[0]
    return _METRICS[family][1] if family in _METRICS else Message("The metric that was asked for.")


class _InLowerCase(str):
    """In English alone, since other languages have their own rules."""

    label: str

    def __new__(cls, label: str) -> Self:
        lowered = super().__new__(cls, label.lower())
        lowered.label = label
        return lowered

    def translated(self) -> str:
        return str(self) if current_language() == ENGLISH else str(translated(self.label))


def in_a_sentence(metric: str) -> str:
    name = metric_label(metric)
    keeps_case = name == metric or name.isupper() or name.startswith(_PROPER_NAMES)
    return name if keeps_case else _InLowerCase(name)
