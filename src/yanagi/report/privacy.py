"""Keeps out of a report every level that only a few rows share, since such a level may name a person."""

import copy
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.translation import Message, changed, translated
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import level_text
from yanagi.data.schema import Schema
from yanagi.data.summary import sampled_rows
from yanagi.explain.subject import with_strings_of
from yanagi.report.findings import Findings

RARE = Message("(rare)")

_SURELY_COMMON = 20  # rows; a model knows shares of the weight, which only roughly tell the rows
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")  # as `repr` writes text


@dataclass(frozen=True, kw_only=True)
class MaskedColumn(Column):
    """A column that reads and predicts as before, but shows some of its levels as `RARE`."""

    hidden: frozenset[int] = frozenset()

    def text(self, value: float, digits: int | None = 6) -> str:
        return translated(RARE) if float(value) in self.hidden else super().text(value, digits)


def hidden_codes(column: Column) -> frozenset[int]:
    return column.hidden if isinstance(column, MaskedColumn) else frozenset()


def hidden_levels(column: Column) -> list[str]:
    return [level_text(column.levels[code]) for code in hidden_codes(column)]


def masked(column: Column, hidden: Collection[int]) -> Column:
    """The column with these codes hidden."""
    if not len(hidden):
        return column
    own: dict[str, Any] = {name: getattr(column, name) for name in Column.__dataclass_fields__}
    return MaskedColumn(**own, hidden=frozenset(hidden))


def masked_schema(schema: Schema, rows: Columns, findings: Findings) -> Schema:
    """The schema with every level hidden that few of these encoded rows have, unless many training rows had it."""
    columns = []
    for j, column in enumerate(schema):
        rare = rare_codes(rows.column(j), len(column.levels)) if column.has_levels else []
        common = _common_in_training(column.name, findings) if rare else set()
        columns.append(masked(column, [code for code in rare if level_text(column.levels[code]) not in common]))
    return replace(schema, columns=tuple(columns))


def _common_in_training(name: str, findings: Findings) -> set[str]:
    """For a saved model on other rows, which may be so few that every level is rare among them."""
    factors = findings.model.factors_
    if findings.selection or factors.summary is None or name not in factors.inputs.names:
        return set()
    column = factors.inputs[name]
    if not column.has_levels:
        return set()
    seen = factors.summary[name]
    n_sampled = len(sampled_rows(findings.model.n_rows_, len(factors.inputs)))
    return {column.text(code) for code in seen.values[seen.shares * n_sampled >= _SURELY_COMMON]}


def rare_codes(codes: Floats, n_levels: int) -> list[int]:
    """The levels that too few of these rows have."""
    counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=n_levels)
    return list(np.flatnonzero(counts < FEWEST_ROWS_TO_NAME).tolist())


def _with_names_as_in_training(findings: Findings) -> Findings:
    """A header may differ in case or outer spaces."""
    schema = findings.model.schema_
    names = dict(zip(schema.names_in(Table(findings.table), "The model"), schema.names, strict=True))
    if all(given == own for given, own in names.items()):
        return findings
    return replace(findings, table=findings.table.rename(names), rows=findings.rows.rename(names))


def anonymised(findings: Findings) -> Findings:
    """The findings with a model that predicts the same, but gives the name of no rare level or class."""
    known = {name: getattr(findings, name) for name in ("decision", "groups", "weak_segments")}  # they name no one
    findings = _with_names_as_in_training(findings)
    model = copy.copy(with_strings_of(findings.model, [Table(findings.table)]))
    if any(column.has_levels for column in model.schema_):
        model.schema_ = masked_schema(model.schema_, model.encode(findings.table), findings)
    names = {repr(level): translated(RARE) for column in model.schema_ for level in hidden_levels(column)}
    findings, aliases = replace(findings, model=model).report.anonymised()
    names |= aliases

    for name in findings.table.columns:
        names.pop(repr(name), None)

    def scrubbed_text(text: str) -> str:
        """It is a name by itself, or text that may quote some."""
        return (text and names.get(repr(str(text)))) or _QUOTED.sub(
            lambda quoted: names.get(quoted[0], quoted[0]), text
        )

    def scrubbed(notes: list[str]) -> list[str]:
        return [changed(note, scrubbed_text) for note in notes]

    selection = findings.selection and replace(findings.selection, notes=scrubbed(findings.selection.notes))
    findings = replace(findings, cautions=scrubbed(findings.cautions), selection=selection)
    vars(findings).update(known)
    return findings
