"""The section of a report that sketches the table as a few rules."""

from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.translation import sentences, tr, translated
from yanagi.data.column import Column
from yanagi.data.schema import Schema
from yanagi.models.tree.decision_tree import TreeClassifier, TreeRegressor
from yanagi.models.tree.view import levels_condition
from yanagi.report.evidence import Evidence
from yanagi.report.page import Bars, Section, TableBlock
from yanagi.report.privacy import RARE, hidden_levels, masked
from yanagi.trees.nodes import NO_SET

_MISSING = -1  # among the codes of levels
_MOST_ROWS = 20_000
_MOST_COLUMNS = 20
_LEAST_SHARE_IN_A_LEAF = 0.02


def small_tree(evidence: Evidence) -> Section | None:
    if evidence.findings.metrics is None or not evidence.leading:
        return None
    if evidence.outcome.exposure is not None:  # a tree of the counts would credit each row's exposure to its columns
        return None
    outcome = evidence.outcome
    table = evidence.findings.table
    table = table.sample(_MOST_ROWS, seed=evidence.findings.seed) if len(table) > _MOST_ROWS else table
    table = table[np.flatnonzero(outcome.task.is_known(evidence.model.truth(table)))]
    columns = dict.fromkeys([*evidence.leading[:_MOST_COLUMNS], *outcome.expression.columns])
    hidden = {column.name: hidden_levels(column) for column in evidence.exploration.schema}
    sketched = {name: _with_rare_levels_as_one(table[name], hidden.get(name, [])) for name in columns}
    tree = outcome.task.served_by(regressor=TreeRegressor, classifier=TreeClassifier)(
        formula=f"{outcome.expression.text} ~ .",
        max_depth=3,
        max_leaf_nodes=6,
        min_samples_leaf=max(FEWEST_ROWS_TO_NAME, int(_LEAST_SHARE_IN_A_LEAF * len(table))),
    ).fit(sketched)
    leaves, firsts, sizes = np.unique(tree.apply(sketched), return_index=True, return_counts=True)
    if len(leaves) < 2:
        return None
    predictions = outcome.task.aligned(tree.predict_encoded(tree.encode(sketched))[firsts], tree.outcome_)
    # Ordered levels cannot be merged, and a split names one of them.
    shown = [
        masked(column, [code for code, level in enumerate(column.levels) if level in hidden.get(column.name, ())])
        if column.kind == "ordered"
        else column
        for column in tree.factors_.features
    ]
    tree.factors_ = replace(tree.factors_, features=Schema(tuple(shown)))
    nodes = tree.tidy()
    report = evidence.report
    values = np.array([report.own_prediction(each) for each in predictions])
    order = np.argsort(-values, kind="stable")
    block = TableBlock(
        headers=[tr("Rule"), tr("Rows"), report.estimate_header()],
        rows=[
            [_rule(tree, nodes, int(leaves[k])), f"{sizes[k]:,}", report.prediction_text(predictions[k])] for k in order
        ],
        numeric=range(1, 3 if outcome.task.n_outputs == 1 else 2),
        bars=Bars(column=2, values=values[order].tolist()),
    )
    said = tr(
        "This is not the model, but a small decision tree of {n_rows:counted row} that can be followed by hand. "
        "Every row meets exactly one of its rules.",
        n_rows=len(table),
    )
    split_on = zip(tree.feature_names_in_, tree.feature_importances_, strict=True)
    if any(gain > 0 and hidden.get(name) and table[name].dtype != pl.Enum for name, gain in split_on):
        rare = tr(
            "Levels of fewer than {fewest} rows all count as one level, named {rare}.",
            fewest=FEWEST_ROWS_TO_NAME,
            rare=RARE,
        )
        said = sentences(said, rare)
    return Section(tr("Rules of thumb"), [said], [block])


def _with_rare_levels_as_one(values: pl.Series, rare: list[str]) -> pl.Series:
    if not rare or values.dtype == pl.Enum:
        return values
    return values.alias("").cast(pl.String).replace(rare, str(translated(RARE)))


def _rule(tree: Any, nodes: pl.DataFrame, leaf: int) -> str:
    """The conditions from the root down, less any bound that a later one tightens. A category has only one."""
    conditions: dict[object, str] = {}
    passing: dict[str, set[int]] = {}
    for parent, node in _steps(nodes, leaf):
        name = parent["feature"]
        is_left = parent["left"] == node["node"]
        column = tree.factors_.features[name]
        takes_missing = is_left == parent["missing_left"]
        level_set = tree.ensemble_.nodes.level_set[parent["node"]]
        if level_set == NO_SET:
            threshold = parent["threshold"]
            bound = (name, is_left, np.isfinite(threshold))
            says_missing = takes_missing and column.has_missing
            # An earlier bound stays if it is what keeps the missing values out.
            conditions.pop((bound, True), None)
            conditions.pop((bound, says_missing), None)
            midpoint = format(threshold, ".13g")  # or it may be 1.3849999999999998
            conditions[bound, says_missing] = node["condition"].replace(repr(threshold), midpoint)
            continue
        sets = tree.ensemble_.level_sets
        listed = set(sets.levels[sets.starts[level_set] : sets.starts[level_set + 1]].tolist())
        codes = passing.get(name, {_MISSING, *range(column.n_levels)})
        passing[name] = codes - listed if takes_missing else codes & listed
        conditions[name] = _shorter_list(column, passing[name])
    return reduce(lambda first, rest: tr("{condition}; and {rest}", condition=first, rest=rest), conditions.values())


def _steps(nodes: pl.DataFrame, leaf: int) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Each parent and child on the way from the root to a leaf."""
    path = [nodes.row(leaf, named=True)]
    while path[0]["parent"] is not None:
        path.insert(0, nodes.row(path[0]["parent"], named=True))
    return list(pairwise(path))


def _shorter_list(column: Column, passing: set[int]) -> str:
    """A condition that names the levels that pass it, or the others if those are fewer."""
    inside = sorted(passing - {_MISSING})
    outside = sorted(set(range(column.n_levels)) - passing)
    takes_missing = _MISSING in passing and column.has_missing
    if not inside:
        return tr("{name} is missing", name=column.name)
    if not outside:
        return tr("{name} is not missing", name=column.name)
    # "Not in" would seem to take a missing value too.
    excludes = len(outside) < len(inside) and takes_missing == column.has_missing
    rule = levels_condition(column, outside if excludes else inside, excludes)
    return tr("{rule} or missing", rule=rule) if takes_missing else rule
