"""A whole model: from the user's columns, through workflows and blends, to what `yanagi predict` adds."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.names import unique_names
from yanagi.export.form import MISSING, Node, Program, clip, finite, missing_with, node_of, total, where
from yanagi.export.lowering.features import Feature, read
from yanagi.export.lowering.formulas import FormulaLowering
from yanagi.export.lowering.linear import linear_scores
from yanagi.export.lowering.networks import network_scores
from yanagi.export.lowering.recipes import baked, check_steps
from yanagi.export.lowering.trees import tree_scores
from yanagi.export.refusal import refusal
from yanagi.losses.links import IDENTITY, LOGIT, MULTINOMIAL_LOGIT, Link
from yanagi.models import internals
from yanagi.models.base import Model
from yanagi.models.blend import Blend
from yanagi.models.family import family_of
from yanagi.recipes.workflow import Workflow

# For each structure, the scores of a model, and their link.
_SCORES: dict[str, Callable[[Any, Sequence[Feature]], tuple[list[Node], Link]]] = {
    "trees": lambda model, features: (tree_scores(model, features), model.ensemble_.link),
    "linear": lambda model, features: (linear_scores(model, features), model.score_link),
    "network": lambda model, features: (network_scores(model, features), model.networks_.link),
}
_PREDICTING = ("predict", "predict_proba", "predict_encoded", "encode", "_predict", "_predict_with_offset")


def check_parts(model: Model, structures: Collection[str], target: str) -> None:
    """Refuse a model, fitted or not, with a part that the target cannot hold."""
    family = family_of(model)
    is_fitted = model.__sklearn_is_fitted__()
    if isinstance(model, Workflow):
        check_steps(model.recipe.steps)
        parts = [model.model_] if is_fitted else family.members
    elif isinstance(model, Blend):
        parts = list(model.models_.values()) if is_fitted else family.members
    elif family.exported_structure in structures:
        parts = []
    else:
        raise refusal(f"{family.name} to {target}")
    if family.is_rewritten(*_PREDICTING):
        raise refusal(f"{type(model).__name__}, which predicts by code of its own")
    for part in parts:
        check_parts(part, structures, target)


def lowered(model: Model, mean: bool) -> Program:
    """With `mean`, a transformed outcome is predicted as by `scale="mean"`, and otherwise as by `"original"`."""
    if model.factors_.has_offset_array:
        raise refusal("a model whose offset was an array", "Fit it with the offset in a column, as offset='name'.")
    outcome = model.outcome_
    inputs = list(model.schema_)
    text = [column.name for column in inputs if column.is_open]
    if text and internals.reads_text(model):
        raise refusal(f"the free text in {listing(text)}", "Leave the text out, or fit again with export= (--export).")
    with collected():  # the tables of levels hold new and missing ones, which are no news to the user
        features = [read(column) for column in inputs]
        predictions = _from_columns(model, features, None if outcome.exposure is None else node_of(0))
    name = f"pred_{outcome.name}"
    threshold = internals.threshold_of(model)
    if outcome.exposure is not None:
        exposure = features[model.schema_.index(outcome.exposure)].value
        added = {name: predictions[0] * where(exposure >= 0, finite(exposure), MISSING), f"{name}_rate": predictions[0]}
    elif outcome.classes is None:
        added = {name: _rescaled(outcome, predictions[0], mean)}
    else:
        names = outcome.task.columns(name, np.empty((0, outcome.n_classes)))
        added = dict(zip(names, [_decision(outcome, predictions, threshold), *predictions], strict=True))
    columns = dict(zip(unique_names(added, model.schema_.names), added.values(), strict=True))
    return Program(inputs, columns, () if outcome.classes is None else predictions, threshold is not None)


def _from_columns(model: Model, inputs: Sequence[Feature], offset: Node | None) -> list[Node]:
    """As `predict_encoded`: a value, or each class's probability."""
    formula = FormulaLowering(model.factors_, inputs)
    own = model.factors_.formula.offset
    if offset is None and own is not None:
        offset = finite(formula.number(own))
        offset = -offset if model.outcome_.positive == 0 else offset
    return _from_features(model, formula.features(), offset)


def _from_features(model: Model, features: Sequence[Feature], offset: Node | None) -> list[Node]:
    if isinstance(model, Workflow):
        baker = model.recipe_.baker
        predictions: Any = _from_columns(model.model_, baked(baker, features, model.model_.schema_), offset)
        return [baker.unscaled(prediction) for prediction in predictions]  # type: ignore[misc]
    if isinstance(model, Blend):
        each = [[share * p for p in _from_features(member, features, offset)] for share, member in model.averaged()]
        return [total(parts) for parts in zip(*each, strict=True)]
    if model.outcome_.n_classes == 1:
        return [node_of(1)]
    scores, link = _SCORES[str(family_of(model).exported_structure)](model, features)
    if offset is not None:
        scores = [score + offset for score in scores]
    return _probabilities(scores, link) if model.outcome_.n_classes else [_inverse(link, scores[0])]


def _inverse(link: Link, score: Any) -> Node:
    found: Any = link.inverse(score)
    return found if isinstance(found, Node) else found.item()  # a link may have wrapped it in an array


def _probabilities(scores: list[Node], link: Link) -> list[Node]:
    """As `Classification.from_scores`."""
    if link == IDENTITY:
        shares = [clip(score, 0, 1) for score in scores]
        return shares if len(shares) > 1 else [1 - shares[0], shares[0]]
    if len(scores) == 1:
        return [_inverse(LOGIT, -scores[0]), _inverse(LOGIT, scores[0])]
    if link != MULTINOMIAL_LOGIT:
        return [_inverse(link, score) for score in scores]
    largest = _largest(scores)[1]
    odds: list[Any] = [np.exp(score - largest) for score in scores]
    all_odds = total(odds)
    return [own / all_odds for own in odds]


def _largest(values: list[Node], first: int = 0) -> tuple[Node, Node]:
    """The position of the first of the largest values, and that value. Halving keeps the graph shallow."""
    if len(values) == 1:
        return node_of(first), values[0]
    half = len(values) // 2
    early_position, early = _largest(values[:half], first)
    late_position, late = _largest(values[half:], first + half)
    is_later = late > early
    return where(is_later, late_position, early_position), where(is_later, late, early)


def _decision(outcome: Outcome, probabilities: list[Node], threshold: float | None) -> Node:
    positive = outcome.positive
    if threshold is None or positive is None:
        position = _largest(probabilities)[0]
    else:
        position = where(probabilities[positive] >= threshold, positive, 1 - positive)
    return Node("label", (missing_with(probabilities[:1], position),), outcome.classes)


def _rescaled(outcome: Outcome, prediction: Node, mean: bool) -> Node:
    """As `Outcome.rescale`. A transform that cannot be undone stays."""
    inverse: Any = outcome.inverse
    if not outcome.transformed or (inverse is None and not mean):
        return prediction
    if inverse is None:
        raise YanagiError(f"{outcome.label} cannot be undone, so there is no mean to give. Leave out mean (--mean).")
    if mean:
        outcome.rescale(np.zeros(0), "mean")  # it refuses a model that kept no errors
    if not (mean and outcome.errors):
        return inverse(prediction)
    return total(share * inverse(prediction + error) for error, share in outcome.errors)
