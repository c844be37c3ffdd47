"""From a model's raw scores to its predictions."""

from yanagi.core.types import Floats
from yanagi.data.outcome import Outcome
from yanagi.losses.links import Link


def predictions_from(scores: Floats, link: Link, outcome: Outcome) -> Floats:
    """Values, or probabilities of all classes, from scores whose last axis is the outputs."""
    return outcome.task.from_scores(scores, link)
