"""The section of a report that sketches the table as a few rules."""

from dataclasses import replace

import numpy as np
import polars as pl

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.translation import sentences, tr, translated
from yanagi.data.schema import Schema
from yanagi.models.tree.decision_tree import TreeClassifier, TreeRegressor
from yanagi.report.evidence import Evidence
from yanagi.report.page import Bars, Section, TableBlock
from yanagi.report.privacy import RARE, hidden_levels, masked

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
        rows=[[_rule(nodes, int(leaves[k])), f"{sizes[k]:,}", report.prediction_text(predictions[k])] for k in order],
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


def _rule(nodes: pl.DataFrame, leaf: int) -> str:
    """The conditions from the root down, less any bound that a later one tightens."""
    rule = ""
    bounds = set()
    node = nodes.row(leaf, named=True)
    while node["parent"] is not None:
        parent = nodes.row(node["parent"], named=True)
        bound = (parent["feature"], parent["left"] == node["node"])
        is_bound = parent["threshold"] is not None and np.isfinite(parent["threshold"])
        if not (is_bound and bound in bounds):
            condition = node["condition"]
            if is_bound:  # a midpoint such as 1.3849999999999998
                condition = condition.replace(repr(parent["threshold"]), format(parent["threshold"], ".13g"))
            rule = tr("{condition}; and {rest}", condition=condition, rest=rule) if rule else condition
        if is_bound:
            bounds.add(bound)
        node = parent
    return rule
