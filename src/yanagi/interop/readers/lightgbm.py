"""LightGBM's boosters, its scikit-learn estimators, and their text files."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import joined_ranges, starts_of
from yanagi.core.types import Indices
from yanagi.core.wording import listing
from yanagi.data.frames.values import LEVELLED, Level, Values
from yanagi.interop.example import ASK_FOR_ROWS, Example
from yanagi.interop.source import NotConvertible, Source, SourceTrees, count_classes, set_bits
from yanagi.losses.links import IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT

_LINKS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), IDENTITY),
    **dict.fromkeys(("lambdarank", "rank_xendcg", "custom"), IDENTITY),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), LOG),
    **dict.fromkeys(("binary", "cross_entropy"), LOGIT),
    "multiclass": MULTINOMIAL_LOGIT,
}
_ZERO = float(np.float32(1e-35))  # LightGBM takes any smaller number for 0
# The parts of a split's `decision_type`.
_IS_CATEGORY = 1
_MISSING_LEFT = 2
_MISSING_KIND = 12
_ZERO_IS_MISSING = 4
_NAN_IS_MISSING = 8


def read_model(model: Any, example: Example | None) -> Source:
    """A `Booster`, or an estimator that holds one. Both give their trees up to the best round."""
    if not hasattr(model, "booster_"):
        return read_text(model.model_to_string(), example)
    source = read_text(model.booster_.model_to_string(), example)
    is_classifier = hasattr(model, "predict_proba")
    if is_classifier != bool(source.n_classes):
        objective = model.objective_ if isinstance(model.objective_, str) else "custom"
        raise NotConvertible(
            f"it is a {'classifier' if is_classifier else 'regressor'} with the objective {objective!r}"
        )
    return replace(source, classes=model.classes_.tolist()) if is_classifier else source


def read_text(text: str, example: Example | None) -> Source:
    """The contents of a file."""
    body, ending = text.replace("\r\n", "\n").split("\nend of trees\n")
    header, *trees = map(_fields, body.split("\nTree="))
    objective, *options = header.get("objective", "custom").split()
    n_outputs = int(header["num_tree_per_iteration"])
    if objective not in _LINKS or "sqrt" in options or (n_outputs > 1 and objective != "multiclass"):
        raise NotConvertible(f"yanagi has no link for LightGBM's objective {header.get('objective', 'custom')!r}")
    if any(tree.get("is_linear") == "1" for tree in trees):
        raise NotConvertible("its leaves hold linear models (linear_tree)")
    if not trees:
        raise NotConvertible("it has no trees")
    scale = next((float(option[8:]) for option in options if option.startswith("sigmoid:")), 1.0)
    if "average_output" in header:
        scale /= len(trees) // n_outputs
    names = header["feature_names"].split(" ")
    nodes, zero_is_missing = _trees(trees, n_outputs, scale)
    link = _LINKS[objective]
    source = Source(
        library="LightGBM",
        trees=nodes,
        baseline=np.zeros(n_outputs),
        link=link,
        n_classes=count_classes(link, n_outputs),
        n_features=len(names),
        names=None if names == [f"Column_{j}" for j in range(len(names))] else names,
        missing_ranges=dict.fromkeys(zero_is_missing, (-_ZERO, _ZERO)),
    )
    found = re.search(r"^pandas_categorical:(.*)$", ending, re.MULTILINE)
    level_lists = (found and json.loads(found[1])) or []
    return _with_categories(source, header["feature_infos"].split(" "), level_lists, example)


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _numbers(text: str, dtype: Any) -> NDArray[Any]:
    return np.fromstring(text, dtype, sep=" ") if text.strip() else np.empty(0, dtype)


def _trees(trees: list[dict[str, str]], n_outputs: int, scale: float) -> tuple[SourceTrees, list[int]]:
    """The trees, each as its splits and then its leaves; and the columns in which 0 is a missing value."""
    n_splits = np.array([tree["leaf_value"].count(" ") for tree in trees])
    sizes = 2 * n_splits + 1
    roots = starts_of(sizes)
    splits = joined_ranges(roots, n_splits)
    leaves = joined_ranges(roots + n_splits, n_splits + 1)

    def spread(name: str, dtype: Any, where: Indices = splits, absent: str = "") -> NDArray[Any]:
        array = np.zeros(sizes.sum(), dtype)
        array[where] = _numbers(" ".join(tree.get(name) or absent for tree in trees), dtype)
        return array

    def children(name: str) -> Indices:
        child = spread(name, np.intp)
        child = np.where(child < 0, np.repeat(n_splits, sizes) + ~child, child)
        child[leaves] = -1
        return child

    feature = spread("split_feature", np.intp)
    threshold = spread("threshold", np.float64)
    decision = spread("decision_type", np.intp)
    is_category = (decision & _IS_CATEGORY) > 0
    missing_kind = np.where(is_category, 0, decision & _MISSING_KIND)
    # A split that met no missing value in training takes one for 0.
    missing_left = np.where(missing_kind > 0, (decision & _MISSING_LEFT) > 0, threshold >= 0) & ~is_category
    zero_is_missing = np.unique(feature[missing_kind == _ZERO_IS_MISSING])
    if np.isin(feature[missing_kind == _NAN_IS_MISSING], zero_is_missing).any():
        raise NotConvertible("only some of its trees take 0 for a missing value (zero_as_missing)")
    sets = {}
    for tree, root, count in zip(trees, roots.tolist(), n_splits.tolist(), strict=True):
        if "cat_boundaries" in tree:
            bounds = _numbers(tree["cat_boundaries"], np.intp).tolist()
            words = _numbers(tree["cat_threshold"], np.uint32)
            for node in (root + is_category[root : root + count].nonzero()[0]).tolist():
                index = int(threshold[node])
                sets[node] = set_bits(words[bounds[index] : bounds[index + 1]])
    nodes = SourceTrees(
        sizes=sizes,
        outputs=np.arange(len(trees)) % n_outputs,
        left=children("left_child"),
        right=children("right_child"),
        feature=feature,
        threshold=threshold,
        missing_left=missing_left,
        weight=spread("leaf_count", np.intp, leaves, absent="1"),  # LightGBM's own SHAP values follow the counts
        value=spread("leaf_value", np.float64, leaves)[:, None] * scale,
        gain=spread("split_gain", np.float64),
        sets=sets,
    )
    return nodes, zero_is_missing.tolist()


def _with_categories(
    source: Source, seen: list[str], level_lists: list[list[Level]], example: Example | None
) -> Source:
    """`seen` says what each column held: `[low:high]`, codes such as `-1:2:0`, or `none` if it was constant."""
    codes = {j: np.array(text.split(":"), np.intp) for j, text in enumerate(seen) if text[0] not in "[n"}
    codes = {j: np.unique(found[found >= 0]) for j, found in codes.items()}
    if not level_lists:
        return replace(source, codes=codes)
    shown = example.columns(source.names, source.n_features) if example and example.table.named else None
    owners = _owners(seen, codes, level_lists, shown)
    levels = {j: tuple(level_list) for j, level_list in zip(owners, level_lists, strict=True) if level_list}
    return replace(
        source,
        levels=levels,
        ordered=frozenset(j for j in levels if seen[j][0] == "["),
        codes={j: found for j, found in codes.items() if j not in levels},
    )


def _owners(
    seen: list[str], codes: dict[int, Indices], level_lists: list[list[Level]], shown: list[Values] | None
) -> list[int]:
    """LightGBM keeps the levels of a pandas frame's categories in order, but not which columns those were."""

    def can_hold(j: int, levels: list[Level]) -> bool:
        if j in codes:
            return bool(codes[j].max(initial=0) < len(levels))
        if seen[j] == "none":
            return True
        low, high = map(float, seen[j].strip("[]").split(":"))
        return low.is_integer() and high.is_integer() and low >= 0 and high < len(levels)

    # The likeliest sets of columns come first. An ordered category is split as a number.
    candidates = [list(codes), list(range(len(seen)))]
    if shown is not None:
        declared = [j for j, values in enumerate(shown) if values.declared]
        levelled = [j for j, values in enumerate(shown) if values.kind in LEVELLED]
        candidates = [declared, sorted({*levelled, *codes}), *candidates]
    for columns in candidates:
        earliest = _first_fit(columns, level_lists, can_hold)
        latest = _first_fit(columns[::-1], level_lists[::-1], can_hold)[::-1]
        if len(earliest) == len(level_lists) and earliest == latest:
            return earliest
    pairs = zip(level_lists, earliest, latest, strict=False)
    unsure = next((levels for levels, first, last in pairs if first != last), level_lists[0])
    raise NotConvertible(f"LightGBM does not record which column has the levels {listing(unsure)}", ASK_FOR_ROWS)


def _first_fit(
    columns: list[int], level_lists: list[list[Level]], can_hold: Callable[[int, list[Level]], bool]
) -> list[int]:
    """Give each list the next column that can hold it, for as long as there are any."""
    owners: list[int] = []
    for j in columns:
        if len(owners) < len(level_lists) and can_hold(j, level_lists[len(owners)]):
            owners.append(j)
    return owners
