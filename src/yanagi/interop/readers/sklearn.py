"""scikit-learn's trees, forests and both kinds of gradient boosting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import starts_of
from yanagi.core.types import Floats, Indices
from yanagi.interop.example import Example
from yanagi.interop.source import NotConvertible, Source, SourceTrees, last_rounding_to, set_bits
from yanagi.losses.links import IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT, Link

_LINKS = {
    "IdentityLink": IDENTITY,
    "LogLink": LOG,
    "LogitLink": LOGIT,
    "HalfLogitLink": LOGIT,
    "MultinomialLogit": MULTINOMIAL_LOGIT,
}


def read_average(model: Any, example: Example | None) -> Source:
    """A tree or a forest."""
    if model.n_outputs_ > 1:
        raise NotConvertible("it predicts several outcomes at once")
    members = getattr(model, "estimators_", [model])
    trees = _trees(members, np.zeros(len(members), np.intp), 1 / len(members))
    return _source(model, trees=trees, baseline=np.zeros(trees.value.shape[1]), link=IDENTITY)


def read_boosting(model: Any, example: Example | None) -> Source:
    """`GradientBoostingRegressor` or `GradientBoostingClassifier`."""
    start = model.init_
    is_constant = type(start).__name__.startswith("Dummy") and start.strategy not in ("stratified", "uniform")
    if not (is_constant or isinstance(start, str)):
        raise NotConvertible(f"it starts from another model (init={type(start).__name__})")
    link, scale = _link_and_scale(model)
    n_outputs = model.estimators_.shape[1]
    members = model.estimators_.ravel().tolist()
    baseline = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]  # noqa: SLF001
    trees = _trees(members, np.arange(len(members)) % n_outputs, model.learning_rate * scale)
    return _source(model, trees=trees, baseline=baseline * scale, link=link, takes_missing_values=False)


def read_histogram_boosting(model: Any, example: Example | None) -> Source:
    """`HistGradientBoostingRegressor` or `HistGradientBoostingClassifier`, whose trees are all private."""
    members = [tree for in_a_round in model._predictors for tree in in_a_round]  # noqa: SLF001
    nodes = np.concatenate([tree.nodes for tree in members])
    column_of = np.arange(model.n_features_in_)
    levels = {}
    if model.is_categorical_ is not None:
        column_of = np.argsort(~model.is_categorical_, kind="stable")  # its trees see the categories first
        encoder = model._preprocessor.named_transformers_["encoder"]  # noqa: SLF001
        for j, found in zip(column_of.tolist(), encoder.categories_, strict=False):
            levels[j] = tuple(level for level in found.tolist() if level is not None and level == level)
    by_category = np.flatnonzero((nodes["is_categorical"] == 1) & (nodes["is_leaf"] == 0))
    sizes = np.array([len(tree.nodes) for tree in members])
    tree_of = np.repeat(np.arange(len(members)), sizes)
    feature = column_of[nodes["feature_idx"]]
    sets = {}
    for node in by_category.tolist():
        codes = set_bits(members[tree_of[node]].raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        sets[node] = codes[codes < len(levels[feature[node]])]
    baseline = model._baseline_prediction.ravel()  # noqa: SLF001
    link, scale = _link_and_scale(model)
    trees = SourceTrees(
        sizes=sizes,
        outputs=np.arange(len(members)) % len(baseline),
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.intp)),
        right=nodes["right"].astype(np.intp),
        feature=feature,
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"] == 1,
        weight=nodes["count"],
        value=nodes["value"][:, None] * scale,
        gain=nodes["gain"],
        sets=sets,
    )
    levels = {j: found for j, found in levels.items() if found}
    return _source(model, trees=trees, baseline=baseline * scale, link=link, levels=levels)


def _link_and_scale(model: Any) -> tuple[Link, float]:
    """The exponential loss adds up half of the log-odds."""
    name = type(model._loss.link).__name__  # noqa: SLF001
    if name not in _LINKS:
        raise NotConvertible(f"yanagi has no link like scikit-learn's {name}")
    return _LINKS[name], 2.0 if name == "HalfLogitLink" else 1.0


def _source(model: Any, **parts: Any) -> Source:
    classes = model.classes_.tolist() if hasattr(model, "predict_proba") else None
    return Source(
        library="scikit-learn",
        n_classes=len(classes or ()),
        classes=classes,
        n_features=model.n_features_in_,
        names=model.feature_names_in_.tolist() if hasattr(model, "feature_names_in_") else None,
        **parts,
    )


def _trees(members: list[Any], outputs: Indices, scale: float) -> SourceTrees:
    def joined(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(member.tree_, name) for member in members])

    sizes = np.array([member.tree_.node_count for member in members])
    roots = np.repeat(starts_of(sizes), sizes)
    left = joined("children_left")
    right = joined("children_right")
    weight = joined("weighted_n_node_samples")
    impurity: Floats = weight * joined("impurity")
    return SourceTrees(
        sizes=sizes,
        outputs=outputs,
        left=left,
        right=right,
        feature=joined("feature"),
        threshold=last_rounding_to(joined("threshold")),
        missing_left=joined("missing_go_to_left") == 1,
        weight=weight,
        value=joined("value")[:, 0] * scale,
        gain=impurity - impurity[roots + left] - impurity[roots + right],
    )
