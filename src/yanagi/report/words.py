"""The section of a report that shows the words that matter most in each leading column of text."""

import numpy as np
import polars as pl

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.explain.words import word_effects
from yanagi.plots.ranking import bars
from yanagi.report.evidence import Evidence
from yanagi.report.page import Figure, Section

_MOST_COLUMNS = 4
_MOST_WORDS = 15


def words(evidence: Evidence) -> Section | None:
    schema = evidence.model.schema_
    names = [name for name in evidence.leading if schema[name].takes_any_string]
    figures = [figure for name in names[:_MOST_COLUMNS] if (figure := _figure(evidence, name))]
    if not figures:
        return None
    said = (
        f"Each common word was deleted from some of the {evidence.findings.rows_name} that hold it. Its bar is what "
        "the word adds to their predictions, on average: orange raises them and blue lowers them. A word is chosen "
        f"for both its effect and how often it occurs, and is never one of fewer than {FEWEST_ROWS_TO_NAME} rows."
    )
    return Section("The words that matter most", [said], list(figures))


def _figure(evidence: Evidence, name: str) -> Figure | None:
    """None if the model reads no word of the column."""
    found = word_effects(evidence.model, evidence.rows, name, evidence.weights, evidence.findings.seed)
    if not found.effects.any():
        return None
    effects = found.effects
    if effects.shape[1] > evidence.outcome.task.n_outputs:  # of two classes, only the positive one is spoken of
        effects = effects[:, [evidence.outcome.positive or 0]]
    importances = np.sqrt(found.shares)[:, None] * effects**2
    output = int(importances.sum(axis=0).argmax())
    leading = np.argsort(-importances[:, output], kind="stable")[:_MOST_WORDS]
    table = pl.DataFrame({"name": [found.words[k] for k in leading], "x": effects[leading, output]})
    table = table.filter(pl.col("x") != 0).sort("x", descending=True, maintain_order=True)
    subject = evidence.report.predicted(evidence.report.class_of(output))
    note = f"Of its {len(found.words):,} commonest words"
    return Figure(bars(table, _MOST_WORDS, f"Words in {name}", f"Change in the predicted {subject}", note, signed=True))
