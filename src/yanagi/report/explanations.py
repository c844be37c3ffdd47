"""The sections of a report that explain the model."""

from dataclasses import replace

import numpy as np
import polars as pl

from yanagi.core.number_format import percent
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.wording import counted
from yanagi.data.schema import Schema
from yanagi.explain.shap import ShapValues
from yanagi.models.tree.decision_tree import TreeClassifier, TreeRegressor
from yanagi.plots.chart import finish
from yanagi.report.evidence import Effect, Evidence
from yanagi.report.page import Figure, Section, TableBlock
from yanagi.report.privacy import RARE, hidden_levels, masked
from yanagi.report.summary import reversal
from yanagi.report.wording import in_a_sentence, number

_ROWS_FOR_THE_TREE = 20_000


def importance(evidence: Evidence) -> Section:
    found = evidence.importance
    if isinstance(found, ShapValues):
        said = "Each dot shows how far a column moves one row's prediction from the average. The widest matter most."
        return Section("What it relies on", [said], [Figure(found.plot())])
    metric = in_a_sentence(found.metric)
    sign = evidence.findings.metric.sign if found.metric == evidence.findings.metric.name else 1
    said = (
        f"Each column was shuffled in the {evidence.findings.rows_name}, which breaks its link to the outcome. "
        f"The more the {metric} {'rises' if sign > 0 else 'falls'} from {number(found.baseline)}, the more the model "
        "relies on that column."
    )
    rows = [
        [name, number(found.baseline + sign * rise), _change(sign * rise, found.baseline)]
        for name, rise in found.table.select("feature", "importance")[:8].rows()
    ]
    table = TableBlock(headers=["Column", f"Shuffled {metric}", "Change"], rows=rows, numeric=range(1, 3), wide=False)
    return Section("What it relies on", [said], [Figure(found.plot()), table])


def _change(rise: float, baseline: float) -> str:
    if baseline <= 1e-12:
        return "–"
    return f"{rise / baseline:+z,.{0 if abs(rise) >= 0.1 * baseline else 1}%}"


def effects(evidence: Evidence) -> Section | None:
    if not evidence.effects:
        return None
    said = (
        "Each chart sets one column to each of its values in turn, holds the rest of every row fixed, and averages "
        f"the predictions over the {evidence.findings.rows_name}. These are associations, not causes."
    )
    figures = [
        Figure(effect.dependence.plot(max_curves=30), _described(evidence, effect)) for effect in evidence.effects
    ]
    return Section("Effects of the leading columns", [said], list(figures))


def _described(evidence: Evidence, effect: Effect) -> str:
    def estimate(index: int) -> str:
        return evidence.report.estimate(effect.estimates[index])

    if effect.trend:
        first = 0
        last = int(np.nanargmax(effect.points))
    else:
        first = int(effect.estimates.argmin())
        last = int(effect.estimates.argmax())
    said = (
        f"The predicted {evidence.report.predicted(effect.class_)} {('ranges', 'rises', 'falls')[effect.trend]} from "
        f"{estimate(first)}, where {effect.column.name} is {effect.column.text(effect.points[first], 4)}, to "
        f"{estimate(last)}, where it is {effect.column.text(effect.points[last], 4)}."
    )
    n_levels = len(effect.column.levels)
    if effect.column.is_nominal and n_levels > len(effect.points):
        said += f" Of its {n_levels:,} levels, only the commonest are shown."
    return f"{said} {reversal(evidence, effect)}" if effect.reverses else said


def interaction(evidence: Evidence) -> Section | None:
    found = evidence.interactions
    if found is None:
        return None
    first, second, share, strength = found.table.select("feature_1", "feature_2", "h", "strength").row(0)
    if not strength or share < 0.01:
        said = "In this model the leading columns do not interact: each has the same effect whatever the others are."
        return Section("The strongest interaction", [said])
    said = (
        f"Two columns interact when the effect of one depends on the other. Among the leading columns, {first} and "
        f"{second} do so most: the interaction is {share:.0%} of the size of their joint effect"
        + (", so it is slight." if share < 0.1 else ".")
    )
    class_ = next((effect.class_ for effect in evidence.effects if effect.column.name in (first, second)), None)
    joint = evidence.dependence((first, second), 12).plot(class_)
    return Section("The strongest interaction", [said], [Figure(joint), Figure(found.plot())])


def rows(evidence: Evidence) -> Section | None:
    if not evidence.leading:
        return None
    values = evidence.shap(evidence.rows[list(evidence.examples)])
    said = (
        "Each chart starts from the average prediction and adds each column's share of the difference (its SHAP "
        "value), ending at the prediction for that row. Orange pushes it up and blue pulls it down."
    )
    figures = [
        Figure(
            finish(
                values.plot_waterfall(k, max_features=6),
                f"{why} (row {evidence.positions[row] + 1:,})",
                _verdict(evidence, row),
            )
        )
        for k, (row, why) in enumerate(evidence.examples.items())
    ]
    return Section("A few rows explained", [said], list(figures))


def _verdict(evidence: Evidence, row: int) -> str:
    said, actual = evidence.report.verdict(evidence.predictions[row], evidence.truth[row])
    return said if evidence.findings.metrics is None else f"{said}; actually {actual}"


def _with_rare_levels_as_one(values: pl.Series, rare: list[str]) -> pl.Series:
    if not rare or values.dtype == pl.Enum:
        return values
    return values.alias("").cast(pl.String).replace(rare, RARE)


def small_tree(evidence: Evidence) -> Section | None:
    if evidence.findings.metrics is None or not evidence.leading:
        return None
    table = evidence.findings.table
    outcome = evidence.outcome
    table = table.sample(_ROWS_FOR_THE_TREE, seed=evidence.findings.seed) if len(table) > _ROWS_FOR_THE_TREE else table
    columns = dict.fromkeys([*evidence.leading[:20], *outcome.expression.columns])
    tree = outcome.task.served_by(regressor=TreeRegressor, classifier=TreeClassifier)(
        formula=f"{outcome.expression.text} ~ .", max_depth=3, max_leaf_nodes=6, min_samples_leaf=0.02
    )
    hidden = {column.name: hidden_levels(column) for column in evidence.exploration.schema}
    sketched = {name: _with_rare_levels_as_one(table[name], hidden.get(name, [])) for name in columns}
    fit = percent(max(0.0, tree.fit(sketched).score(sketched)))
    # Ordered levels cannot be merged, and a split names one of them.
    shown = [
        masked(column, [code for code, level in enumerate(column.levels) if level in hidden.get(column.name, ())])
        if column.kind == "ordered"
        else column
        for column in tree.factors_.features
    ]
    tree.factors_ = replace(tree.factors_, features=Schema(tuple(shown)))
    does = evidence.report.sketch_score(fit)
    said = (
        f"This is not the model, but a sketch of {counted(tree.n_rows_, 'row')} that can be followed by hand. "
        f"On those rows it {does}. Start at the top; the last line of a box is what it predicts for its rows."
    )
    split_on = zip(tree.feature_names_in_, tree.feature_importances_, strict=True)
    if any(gain > 0 and hidden.get(name) and table[name].dtype != pl.Enum for name, gain in split_on):
        said += f" Levels of fewer than {FEWEST_ROWS_TO_NAME} rows all count as one level, named {RARE}."
    return Section("A small tree", [said], [Figure(tree.plot(impurity=False))])
