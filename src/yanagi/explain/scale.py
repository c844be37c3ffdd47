"""The scale that an explanation is on, and the classes that it speaks of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.core.wording import listing
from yanagi.data.matching import UNMATCHED, Matcher
from yanagi.data.outcome import Outcome
from yanagi.data.values import Level, level_text
from yanagi.losses.links import IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT, Link
from yanagi.models.scores import predictions_from

_LEAST_PROBABILITY = 1e-12  # keeps finite the log-odds of a model that is certain
_OF_SCORES = {LOGIT: "log-odds", MULTINOMIAL_LOGIT: "log-odds", LOG: "log"}


@dataclass(frozen=True)
class Scale:
    """Turns a model's scores into the numbers that are explained: one output, or one for each of many classes."""

    outcome: Outcome
    name: str
    """`response`, `original` or `log` for a number; `probability` or `log-odds` for classes."""
    codes: tuple[int, ...]
    """The classes that are explained; (0,) for a number."""

    @staticmethod
    def choose(outcome: Outcome, name: str | None, class_: Any, link: Link = IDENTITY) -> "Scale":
        """With no `name`, the scale on which a model with this link adds up its parts."""
        if outcome.classes is None:
            if class_ is not None:
                raise YanagiError(f"class_ is for classifiers, but {outcome.label!r} is a number. Leave it out.")
            check_choice("scale", name, (None, "response", "original", "log"))
            name = "response" if name == "original" and not outcome.transformed else name
            return Scale(outcome, name or _OF_SCORES.get(link, "response"), (0,))
        check_choice("scale", name, (None, "probability", "log-odds"))
        codes = tuple(range(len(outcome.classes)))
        if class_ is not None or len(codes) <= 2:
            codes = (_class_code(outcome, outcome.positive_class if class_ is None else class_),)
        return Scale(outcome, name or _OF_SCORES.get(link, "probability"), codes)

    def __call__(self, scores: Floats, link: Link) -> Floats:
        """The last axis of `scores` is the model's outputs, and that of the result is `codes`."""
        if self.outcome.classes is None:
            if self.name == "log" and link == LOG:
                return scores
            values = predictions_from(scores, link, self.outcome)[..., None]
            if self.name == "log" and (values <= 0).any():
                raise YanagiError("scale='log' needs predictions above 0. Use scale='response'.")
            if self.name == "original":
                return self.outcome.rescale(values, "original")
            return np.log(values) if self.name == "log" else values
        if self.name == "probability" and link == LOGIT and len(self.outcome.classes) == 2:
            return link.inverse(scores if self.codes == (1,) else -scores)  # half the work of both classes
        if self.name == "probability":
            return predictions_from(scores, link, self.outcome)[..., self._chosen]
        if link == IDENTITY:
            logs = np.log(predictions_from(scores, link, self.outcome).clip(_LEAST_PROBABILITY))
        else:
            logs = scores if scores.shape[-1] > 1 else np.concatenate([np.zeros_like(scores), scores], axis=-1)
        # Against the other class if there are two, and otherwise against the average class.
        return (logs - logs.mean(axis=-1, keepdims=True))[..., self._chosen] * (2 if logs.shape[-1] == 2 else 1)

    @property
    def _chosen(self) -> slice:
        """`codes` are one class or all."""
        return slice(self.codes[0], self.codes[-1] + 1)

    def is_linear_in(self, link: Link) -> bool:
        """Whether sums and averages of scores carry over to this scale."""
        return self.name in ((_OF_SCORES[link],) if link in _OF_SCORES else ("response", "probability"))

    def of_parts(self, parts: Floats, link: Link) -> Floats:
        """Terms of a sum of scores as terms on this scale, which must be linear in them."""
        n_scores = parts.shape[-1]
        slopes = self(np.eye(n_scores), link) - self(np.zeros(n_scores), link)
        return parts if np.array_equal(slopes, np.eye(n_scores)) else np.tensordot(parts, slopes, 1)

    @property
    def classes(self) -> list[Level]:
        """The classes that are explained, if the outcome has any."""
        return [] if self.outcome.classes is None else [self.outcome.classes[code] for code in self.codes]

    def output_of(self, class_: Any) -> int:
        """The position of a class among the outputs. For None, the only output or the positive class."""
        if class_ is None and len(self.codes) == 1:
            return 0
        code = _class_code(self.outcome, self.outcome.positive_class if class_ is None else class_)
        if code not in self.codes:
            raise YanagiError(f"Only the class {listing(self.classes)} was explained. Explain again with class_=.")
        return self.codes.index(code)

    def label(self, output: int | None = None) -> str:
        """`log(price)`, `probability of churn = yes`, or for all of many classes, `probability of each species`."""
        outcome = self.outcome
        if outcome.classes is None:
            return {"response": outcome.label, "original": outcome.name, "log": f"log of {outcome.label}"}[self.name]
        if output is None and len(self.codes) > 1:
            return f"{self.name} of each {outcome.label}"
        return f"{self.name} of {outcome.label} = {level_text(self.classes[output or 0])}"


def _class_code(outcome: Outcome, label: Any) -> int:
    classes = outcome.classes or ()
    label = label.item() if isinstance(label, np.generic) else label
    code = Matcher(classes).match([label if isinstance(label, Level) else str(label)])[0][0] if classes else UNMATCHED
    if code == UNMATCHED:
        raise YanagiError(
            f"class_ must be a class of {outcome.label!r} ({listing(classes) or 'it has none'}); got {label!r}."
        )
    return code
