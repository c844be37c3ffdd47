"""The scales on which a predicted number is explained."""

import numpy as np

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Label
from yanagi.data.fitting.outcome import Outcome
from yanagi.losses.links import LOG, Link
from yanagi.tasks.scale import Scale


class NumberScale(Scale):
    """`response` is the formula's scale, `original` the column's own units, and `log` the log of the response."""

    @classmethod
    def choose(cls, outcome: Outcome, name: str | None, class_: Label | None, link: Link) -> "NumberScale":
        if class_ is not None:
            raise YanagiError(f"class_ is for classifiers, but {outcome.label!r} is a number. Leave it out.")
        check_choice("scale", name, (None, "response", "original", "log"))
        if name == "original" and not outcome.transformed:
            name = "response"
        return cls(outcome, name or _additive(link))

    def __call__(self, scores: Floats, link: Link) -> Floats:
        if self.name == "log" and link == LOG:
            return scores
        values = self.outcome.task.from_scores(scores, link)[..., None]
        if self.name == "log" and (values <= 0).any():
            raise YanagiError("scale='log' needs predictions above 0. Use scale='response'.")
        if self.name == "original":
            return self.outcome.rescale(values, "original")
        return np.log(values) if self.name == "log" else values

    def is_linear_in(self, link: Link) -> bool:
        return self.name == _additive(link)

    def output_of(self, class_: Label | None) -> int:
        if class_ is not None:
            raise YanagiError(f"class_ must be a class of {self.outcome.label!r} (it has none); got {class_!r}.")
        return 0

    def label(self, output: int | None = None) -> str:
        outcome = self.outcome
        return {"response": outcome.label, "original": outcome.name, "log": f"log of {outcome.label}"}[self.name]


def _additive(link: Link) -> str:
    """The scale on which a model with this link adds up its parts."""
    return "log" if link == LOG else "response"
