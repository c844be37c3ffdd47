"""XGBoost's boosters, its scikit-learn estimators, and their JSON files. XGBoost itself opens its binary files."""

import itertools
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import bounds_of, starts_of
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_LEVELS
from yanagi.core.types import Floats, Indices
from yanagi.data.frames.values import LEVELLED, Level, Values
from yanagi.interop.example import ASK_FOR_ROWS, Example
from yanagi.interop.source import NotConvertible, Source, SourceTrees, count_classes, last_rounding_to
from yanagi.losses.links import IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT, Link

_LINKS = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror"), IDENTITY),
    **dict.fromkeys(("reg:absoluteerror", "reg:quantileerror", "binary:logitraw"), IDENTITY),
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map"), IDENTITY),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), LOG),
    **dict.fromkeys(("binary:logistic", "reg:logistic"), LOGIT),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), MULTINOMIAL_LOGIT),
}


def read_binary_file(path: Path, example: Example | None) -> Source:
    """A file in UBJSON, which is what `save_model` writes unless the name ends in `.json`."""
    try:
        import xgboost
    except ImportError:
        raise YanagiError(
            f"Reading {path.name!r} needs XGBoost. Install it, or save the model under a name that ends in .json."
        ) from None
    return read_document(_document(xgboost.Booster(model_file=bytearray(path.read_bytes()))), example)


def _document(booster: Any) -> dict[str, Any]:
    return json.loads(booster.save_raw("json"))


def read_model(model: Any, example: Example | None) -> Source:
    """A `Booster`, or an estimator that holds one."""
    if not hasattr(model, "get_booster"):
        return _read(_document(model)["learner"], None, example)
    document = _document(model.get_booster())
    source = _read(document["learner"], "classifier" if hasattr(model, "predict_proba") else "regressor", example)
    if model.missing is None or np.isnan(model.missing):
        return source
    stand_in = np.float32(model.missing)
    low, high = last_rounding_to([-stand_in, stand_in]).tolist()
    return replace(source, missing_ranges=dict.fromkeys(range(source.n_features), (-low, high)))


def read_document(document: dict[str, Any], example: Example | None) -> Source:
    """The contents of a file. It says if an estimator saved it."""
    learner = document["learner"]
    wrapper = learner["attributes"].get("scikit_learn")
    return _read(learner, wrapper and json.loads(wrapper).get("_estimator_type", "unknown"), example)


def _read(learner: dict[str, Any], estimator: str | None, example: Example | None) -> Source:
    booster = learner["gradient_booster"]
    settings = learner["learner_model_param"]
    if booster["name"] not in ("gbtree", "dart"):
        raise NotConvertible(f"XGBoost's booster {booster['name']!r} has no trees")
    if int(settings.get("num_target", 1)) > 1:
        raise NotConvertible("it predicts several outcomes or quantiles at once")
    link = _link(learner["objective"]["name"], estimator)
    n_outputs = max(int(settings["num_class"]), 1)
    model = booster.get("gbtree", booster)["model"]
    n_trees = len(model["trees"])
    best = learner["attributes"].get("best_iteration")
    if estimator and best is not None:  # an estimator predicts at its best round, and a bare booster at its last
        in_a_round = n_outputs * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
        ends = model.get("iteration_indptr", range(0, n_trees + 1, in_a_round))
        n_trees = int(ends[min(int(best) + 1, len(ends) - 1)])
    if not n_trees:
        raise NotConvertible("it has no trees")
    scales = np.asarray(booster.get("weight_drop", np.ones(n_trees)), np.float64)
    trees = _trees(model["trees"][:n_trees], np.asarray(model["tree_info"][:n_trees], np.intp), scales[:n_trees])
    base = np.array(settings["base_score"].strip("[]").split(","), np.float32).astype(np.float64)
    source = Source(
        library="XGBoost",
        trees=trees,
        baseline=np.broadcast_to(base if link == MULTINOMIAL_LOGIT else link.link(base), n_outputs),
        link=link,
        n_classes=count_classes(link, n_outputs),
        n_features=int(settings["num_feature"]),
        names=learner.get("feature_names") or None,
    )
    return _with_categories(source, learner.get("feature_types", []), model.get("cats", {}).get("enc", []), example)


def _link(objective: str, estimator: str | None) -> Link:
    if objective not in _LINKS:
        raise NotConvertible(f"yanagi has no link for XGBoost's objective {objective!r}")
    link = _LINKS[objective]
    if estimator == ("regressor" if link in (LOGIT, MULTINOMIAL_LOGIT) else "classifier"):
        raise NotConvertible(f"it is a {estimator} with the objective {objective!r}")
    return link


def _trees(trees: list[dict[str, Any]], outputs: Indices, scales: Floats) -> SourceTrees:
    def joined(name: str, dtype: Any) -> NDArray[Any]:
        return np.fromiter(itertools.chain.from_iterable(tree[name] for tree in trees), dtype)

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    left = joined("left_children", np.intp)
    right = joined("right_children", np.intp)
    feature = joined("split_indices", np.intp)
    left[feature == 2**31 - 1] = -1  # a node that pruning deleted
    conditions = joined("split_conditions", np.float32)  # at a leaf, its value
    value = conditions[:, None]
    width = int(trees[0]["tree_param"]["size_leaf_vector"])
    if width > 1:
        if "leaf_weights" not in trees[0]:
            raise NotConvertible("its leaves are vectors, which XGBoost saves with their weights only from 3.2 on")
        firsts = np.repeat(starts_of([len(tree["leaf_weights"]) // width for tree in trees]), sizes)
        value = joined("leaf_weights", np.float32).reshape(-1, width)[np.where(left < 0, firsts + right, 0)]
    sets: dict[int, Indices] = {}
    for tree, root in zip(trees, starts_of(sizes).tolist(), strict=True):
        if len(tree.get("categories_nodes", ())):
            codes = np.asarray(tree["categories"], np.intp)
            parts = (np.asarray(tree[f"categories_{part}"]).tolist() for part in ("nodes", "segments", "sizes"))
            sets |= {root + node: codes[first : first + count] for node, first, count in zip(*parts, strict=True)}
    return SourceTrees(
        sizes=sizes,
        outputs=outputs,
        left=left,
        right=right,
        feature=feature,
        threshold=last_rounding_to(np.nextafter(conditions, np.float32(-np.inf))),  # XGBoost's test is `x < condition`
        missing_left=joined("default_left", np.bool_),
        weight=joined("sum_hessian", np.float64),
        value=value * np.repeat(scales, sizes)[:, None],
        gain=joined("loss_changes", np.float64),
        sets=sets,
        sets_go_left=False,
    )


def _with_categories(source: Source, types: list[str], stored: list[dict[str, Any]], example: Example | None) -> Source:
    """XGBoost keeps the levels of a frame's categories from 3.1 on. Before that, it knew only their codes."""
    trees = source.trees
    highest = {j: 0 for j, kind in enumerate(types) if kind == "c"}
    for node, members in trees.sets.items():
        j = int(trees.feature[node])
        if trees.left[node] >= 0:
            highest[j] = max(highest.get(j, 0), int(members.max(initial=0)))
    if not highest:
        return source
    if max(highest.values()) >= MOST_LEVELS:
        raise ValueError("a level's code is out of range")
    shown = example.columns(source.names, source.n_features) if example else None
    levels = {}
    codes = {}
    unnamed = frozenset(j for j in highest if not (stored and len(stored[j]["values"])))
    for j, top in highest.items():
        values = shown[j] if shown else None
        name = source.names[j] if source.names else f"x{j}"
        if j not in unnamed:
            levels[j] = _stored_levels(stored[j], values, name)
        elif values is not None and values.declared and len(values.levels) > top:
            levels[j] = values.levels
        elif values is not None and values.kind in LEVELLED and not all(map(_is_code, values.levels)):
            raise NotConvertible(f"it knows only the codes of the levels in {name!r}", ASK_FOR_ROWS)
        else:
            codes[j] = np.arange(top + 2)  # the last is in no set, and stands for any other code
    return replace(source, levels=levels, codes=codes, new_level_columns=unnamed)


def _is_code(level: Level) -> bool:
    return not isinstance(level, str) or level.isdecimal()


def _stored_levels(stored: dict[str, Any], values: Values | None, name: str) -> tuple[Level, ...]:
    if "offsets" not in stored:
        return tuple(np.asarray(stored["values"]).tolist())
    content = np.asarray(stored["values"]).astype(np.uint8).tobytes()
    offsets = np.asarray(stored["offsets"]).tolist()
    pieces = [content[start:end] for start, end in itertools.pairwise(offsets)]
    if content.isascii():
        return tuple(piece.decode() for piece in pieces)
    # From pandas, XGBoost counts characters where it should count bytes, and so loses the end of the text.
    given = [str(level) for level in values.levels] if values is not None else []
    for guess in (given, sorted(given)):
        if bounds_of([len(level) for level in guess]).tolist() == offsets and "".join(guess).encode().startswith(
            content
        ):
            return tuple(guess)
    with suppress(UnicodeDecodeError):
        whole = tuple(piece.decode() for piece in pieces)
        if any(not level.isascii() for level in given) and set(given) <= set(whole):
            return whole
    raise NotConvertible(
        f"XGBoost may have cut short the levels of {name!r}, which are not ASCII",
        "Pass training rows that have all of them as data=.",
    )
