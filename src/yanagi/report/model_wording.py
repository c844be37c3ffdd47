"""Models and candidates in a reader's words."""

from yanagi.core.translation import Message, tr
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.report.findings import Findings

_CANDIDATES = {
    "additive": Message("additive"),
    "baseline": Message("baseline"),
    "blend": Message("blend"),
    "boosting": Message("boosting"),
    "elastic_net": Message("elastic_net"),
    "forest": Message("forest"),
    "glm": Message("glm"),
    "gp": Message("gp"),
    "lasso": Message("lasso"),
    "linear": Message("linear"),
    "network": Message("network"),
    "plain boosting": Message("plain boosting"),
    "ridge": Message("ridge"),
    "small boosting": Message("small boosting"),
    "splines": Message("splines"),
    "tree": Message("tree"),
}
"""A translation keeps the English beside it, since that is what `--model` takes."""


def candidate_name(name: str) -> str:
    """As a `Message`, which a page can translate. A user's own name stays as it is."""
    untuned = name.removeprefix("tuned ")
    label = _CANDIDATES.get(untuned, untuned)
    return label if untuned == name else Message("tuned {model}", model=label)


def promises(findings: Findings) -> list[str]:
    """What the model was made to do beyond predicting well, in sentences."""
    subject = findings.report.constrained()
    ways = [
        tr("never falls as {name} rises", name=name) if way > 0 else tr("never rises as {name} rises", name=name)
        for name, way in findings.monotone.items()
    ]
    if not ways:
        return []
    return [
        tr("By constraint, with other things equal, the predicted {subject} {ways:and}.", subject=subject, ways=ways)
    ]


def model_name(model: Model) -> str:
    """As in "the model is ..."."""
    return family_of(model).name
