"""From a model's raw scores to its predictions."""

import numpy as np

from yanagi.core.types import Floats
from yanagi.data.outcome import Outcome
from yanagi.losses.links import IDENTITY, Link


def predictions_from(scores: Floats, link: Link, outcome: Outcome) -> Floats:
    """Values, or probabilities of all classes, from scores whose last axis is the outputs."""
    if outcome.classes is None:
        return link.inverse(scores)[..., 0]
    if len(outcome.classes) == 1:
        return np.ones_like(scores)
    if link == IDENTITY:
        shares = scores.clip(0, 1)  # a sum of many leaves can round past 1
        return shares if scores.shape[-1] > 1 else np.concatenate([1 - shares, shares], axis=-1)
    return link.inverse(scores if scores.shape[-1] > 1 else np.concatenate([-scores, scores], axis=-1))
