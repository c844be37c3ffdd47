"""The scales on which the probabilities of classes are explained."""

import numpy as np

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Label
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.frames.values import Level, level_text
from yanagi.data.matching import UNMATCHED, Matcher
from yanagi.losses.links import IDENTITY, LOGIT, Link
from yanagi.tasks.scale import Scale

_LEAST_PROBABILITY = 1e-12  # keeps finite the log-odds of a model that is certain


class ClassScale(Scale):
    """The `probability` or the `log-odds` of one class, or of each of many."""

    @classmethod
    def choose(cls, outcome: Outcome, name: str | None, class_: Label | None, link: Link) -> "ClassScale":
        check_choice("scale", name, (None, "probability", "log-odds"))
        codes = tuple(range(outcome.n_classes))
        if class_ is not None or len(codes) <= 2:
            codes = (_code_of(outcome, class_),)
        return cls(outcome, name or _additive(link), codes)

    def __call__(self, scores: Floats, link: Link) -> Floats:
        task = self.outcome.task
        chosen = slice(self.codes[0], self.codes[-1] + 1)  # one class or all
        if self.name == "probability" and link == LOGIT and self.outcome.n_classes == 2:
            return link.inverse(scores if self.codes == (1,) else -scores)  # half the work of both classes
        if self.name == "probability":
            return task.from_scores(scores, link)[..., chosen]
        if link == IDENTITY:
            logs = np.log(task.from_scores(scores, link).clip(_LEAST_PROBABILITY))
        else:
            logs = scores if scores.shape[-1] > 1 else np.concatenate([np.zeros_like(scores), scores], axis=-1)
        # Against the other class if there are two, and otherwise against the average class.
        return (logs - logs.mean(axis=-1, keepdims=True))[..., chosen] * (2 if logs.shape[-1] == 2 else 1)

    def is_linear_in(self, link: Link) -> bool:
        return self.name == _additive(link)

    @property
    def classes(self) -> list[Level]:
        classes = self.outcome.classes or ()
        return [classes[code] for code in self.codes]

    def output_of(self, class_: Label | None) -> int:
        if class_ is None and len(self.codes) == 1:
            return 0
        code = _code_of(self.outcome, class_)
        if code not in self.codes:
            raise YanagiError(f"Only the class {listing(self.classes)} was explained. Explain again with class_=.")
        return self.codes.index(code)

    def label(self, output: int | None = None) -> str:
        if output is None and len(self.codes) > 1:
            return f"{self.name} of each {self.outcome.label}"
        return f"{self.name} of {self.outcome.label} = {level_text(self.classes[output or 0])}"


def _additive(link: Link) -> str:
    """The scale on which a model with this link adds up its parts."""
    return "probability" if link == IDENTITY else "log-odds"


def _code_of(outcome: Outcome, label: Label | None) -> int:
    """The position of a class, or of the positive one for None."""
    classes = outcome.classes or ()
    label = outcome.positive_class if label is None else label
    label = label.item() if isinstance(label, np.generic) else label
    (code,), _ = Matcher(classes).match([label if isinstance(label, Level) else str(label)])
    if code == UNMATCHED:
        raise YanagiError(f"class_ must be a class of {outcome.label!r} ({listing(classes)}); got {label!r}.")
    return code
