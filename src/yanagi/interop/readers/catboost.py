"""CatBoost's models and their JSON files. Its binary files are opened by CatBoost itself."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.data.frames.values import Level, Values, level_text
from yanagi.interop.example import Example
from yanagi.interop.source import NotConvertible, Source, SourceTrees, count_classes, last_rounding_to
from yanagi.losses.links import IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT

# Any other loss with one output predicts its sum of leaves.
_LINKS = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "Focal"), LOGIT),
    **dict.fromkeys(("Poisson", "Tweedie"), LOG),
    "MultiClass": MULTINOMIAL_LOGIT,
}
_HASH_MASK = 2**32 - 1  # a file has hashes both with a sign and without


def read_file(path: Path, file_format: str, example: Example | None) -> Source:
    """By way of CatBoost, for a binary file or to hash levels."""
    try:
        import catboost
    except ImportError:
        raise YanagiError(
            f"Reading {path.name!r} needs CatBoost. Install it, or save the model with format='json' and pool=."
        ) from None
    try:
        model = catboost.CatBoost().load_model(str(path), file_format)
    except catboost.CatBoostError as problem:
        raise ValueError("CatBoost cannot open it") from problem
    return read_model(model, example)


def read_model(model: Any, example: Example | None) -> Source:
    """A fitted model. CatBoost shows its trees only in a file."""
    if len(model.get_text_feature_indices()) or len(model.get_embedding_feature_indices()):
        raise NotConvertible("it has text or embedding features")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json", pool=_pool_of_levels(model, example))
        return read_document(json.loads(path.read_bytes()), example)


def _pool_of_levels(model: Any, example: Example | None) -> Any:
    """CatBoost keeps only the hash of a level, and writes beside it the name of each one in a pool."""
    categories = list(model.get_cat_feature_indices())
    if example is None or not categories:
        return None
    from catboost import Pool

    shown = example.columns(_names(model.feature_names_), len(model.feature_names_))
    levels = {j: [level_text(level) for level in shown[j].as_levels().levels] or [""] for j in categories}
    rows = np.zeros((max(map(len, levels.values())), len(shown)), object)
    for j, found in levels.items():
        rows[:, j] = np.resize(np.array(found, object), len(rows))
    return Pool(rows, cat_features=categories, feature_names=model.feature_names_)


def needs_names_of_levels(document: dict[str, Any]) -> bool:
    """Whether a file has categories, and was saved without a pool."""
    info = document["features_info"]
    return bool(info.get("categorical_features")) and "cat_features_hash" not in info


def read_document(document: dict[str, Any], example: Example | None) -> Source:
    """The contents of a JSON file."""
    info = document["features_info"]
    if info.get("ctrs"):
        raise NotConvertible(
            "it uses target statistics of its categories",
            "Fit it with a one_hot_max_size of at least their number of levels, or explain the fitted model itself.",
        )
    if info.get("text_features") or info.get("embedding_features"):
        raise NotConvertible("it has text or embedding features")
    about = document["model_info"]
    loss = about.get("params", {}).get("loss_function", {}).get("type")
    if loss is None:
        raise NotConvertible("it does not record its loss")
    scale, bias = document["scale_and_bias"]
    baseline = np.atleast_1d(np.array(bias, np.float64))
    link = _LINKS.get(loss, IDENTITY)
    if len(baseline) > 1 and link != MULTINOMIAL_LOGIT:
        raise NotConvertible(f"yanagi has no link for CatBoost's loss {loss!r}")
    features = [*info.get("float_features", ()), *info.get("categorical_features", ())]
    features.sort(key=lambda feature: feature["flat_feature_index"])
    names = _names([feature.get("feature_id", "") for feature in features])
    hashes, levels = _levels(info, example, example.columns(names, len(features)) if example else None)
    nested = document.get("trees") or [_unfolded(tree, len(baseline)) for tree in document["oblivious_trees"]]
    n_classes = count_classes(link, len(baseline))
    return Source(
        library="CatBoost",
        trees=_trees(nested, info, hashes, len(baseline), scale),
        baseline=baseline,
        link=link,
        n_classes=n_classes,
        classes=_classes(about, n_classes),
        n_features=len(features),
        names=names,
        levels=levels,
    )


def _names(names: list[str]) -> list[str] | None:
    return None if all(name in ("", str(j)) for j, name in enumerate(names)) else list(names)


def _classes(about: dict[str, Any], n_classes: int) -> list[Level] | None:
    settings = about.get("class_params", {})
    names = settings.get("class_names")
    if not (n_classes and names):
        return None
    if len(names) != n_classes:
        raise NotConvertible("some of its classes had no training rows")
    kind = {"Boolean": bool, "Float": float, "Integer": int}.get(settings.get("class_label_type"), str)
    return [name in (True, "true", "True") if kind is bool else kind(name) for name in names]


def _levels(
    info: dict[str, Any], example: Example | None, shown: list[Values] | None
) -> tuple[dict[int, list[int]], dict[int, tuple[Level, ...]]]:
    """For each category, the hashes of the levels that its splits single out, and those levels before the others."""
    name_of = {entry["hash"] & _HASH_MASK: entry["value"] for entry in info.get("cat_features_hash", ())}
    hashes = {}
    levels: dict[int, tuple[Level, ...]] = {}
    for feature in info.get("categorical_features", ()):
        j = feature["flat_feature_index"]
        hashes[j] = [value & _HASH_MASK for value in feature.get("values", ())]
        if example is not None and example.has_every_level:
            name_of = {value: f"level with the hash {value}" for value in hashes[j]} | name_of
        if not name_of or not name_of.keys() >= set(hashes[j]):
            raise NotConvertible(
                f"CatBoost keeps only hashes of the levels in {feature.get('feature_id') or f'x{j}'!r}",
                "Pass training rows that have all of them as data=.",
            )
        others = map(level_text, shown[j].as_levels().levels) if shown else ()
        known = tuple(dict.fromkeys([*(name_of[value] for value in hashes[j]), *others]))
        levels[j] = known or (next(iter(name_of.values())),)  # a category needs some level, even if it is never split
    return hashes, levels


def _unfolded(tree: dict[str, Any], width: int) -> dict[str, Any]:
    """A symmetric tree as a nested one. Its first split gives the lowest bit of a leaf's number."""
    values = np.reshape(tree["leaf_values"], (-1, width)).tolist()
    nodes = [{"value": value, "weight": weight} for value, weight in zip(values, tree["leaf_weights"], strict=True)]
    for split in tree["splits"] or ():
        nodes = [{"split": split, "left": nodes[k], "right": nodes[k + 1]} for k in range(0, len(nodes), 2)]
    return nodes[0]


def _trees(
    nested: list[dict[str, Any]], info: dict[str, Any], hashes: dict[int, list[int]], width: int, scale: float
) -> SourceTrees:
    numbers = {feature["feature_index"]: feature for feature in info.get("float_features", ())}
    categories = {feature["feature_index"]: feature for feature in info.get("categorical_features", ())}
    nodes: list[dict[str, Any]] = []
    left = []
    sizes = []
    for root in nested:
        queue = [root]
        for node in queue:
            left.append(len(queue) if "split" in node else -1)
            if "split" in node:
                queue += [node["left"], node["right"]]
        nodes += queue
        sizes.append(len(queue))
    feature = np.zeros(len(nodes), np.intp)
    border = np.zeros(len(nodes))
    missing_left = np.ones(len(nodes), np.bool_)
    value = np.zeros((len(nodes), width))
    sets = {}
    for index, node in enumerate(nodes):
        split = node.get("split")
        if split is None:
            value[index] = node["value"]
        elif split["split_type"] == "FloatFeature":
            column = numbers[split["float_feature_index"]]
            feature[index] = column["flat_feature_index"]
            border[index] = split["border"]
            missing_left[index] = column["nan_value_treatment"] != "AsTrue"
        elif split["split_type"] == "OneHotFeature":
            j = categories[split["cat_feature_index"]]["flat_feature_index"]
            feature[index] = j
            sets[index] = np.array([hashes[j].index(split["value"] & _HASH_MASK)])
        else:
            raise NotConvertible(f"it has splits of CatBoost's kind {split['split_type']!r}")
    return SourceTrees(
        sizes=np.array(sizes),
        outputs=np.zeros(len(sizes), np.intp),
        left=np.array(left),
        right=np.array(left) + 1,
        feature=feature,
        threshold=last_rounding_to(border.astype(np.float32)),
        missing_left=missing_left,
        weight=np.array([node.get("weight", 0) for node in nodes], np.float64),
        value=value * scale,
        sets=sets,
        sets_go_left=False,
    )
