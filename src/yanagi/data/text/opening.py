"""From a text column that lists all its strings to an open one, which a model can keep, and back again."""

import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.data.column import Column
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import Values, level_text
from yanagi.data.schema import Schema
from yanagi.data.text.texts import Texts, missing_but_distinct, with_texts


def opened(schema: Schema, columns: Columns, names: Collection[str]) -> tuple[Schema, Columns]:
    """These columns of levels as open text: they keep the levels that several rows share, and carry their strings."""
    if not names:
        return schema, columns
    described = list(schema)
    recoded = {}
    texts = {}
    for j in map(schema.index, names):
        column = schema[j]
        texts[j] = Texts.coded(columns.column(j), column.strings)
        counts = np.bincount(texts[j].codes + 1, minlength=len(column.levels) + 1)[1:]
        shared = np.flatnonzero(counts >= FEWEST_ROWS_TO_NAME)
        lookup = np.append(missing_but_distinct(len(counts)), np.float32(np.nan))
        lookup[shared] = np.arange(len(shared))
        recoded[j] = lookup.take(texts[j].codes)
        described[j] = Column(
            name=column.name,
            kind="text",
            levels=tuple(column.strings.distinct[code] for code in shared.tolist()),
            low=0.0 if len(shared) else None,
            high=len(shared) - 1.0 if len(shared) else None,
            has_missing=bool(np.isnan(recoded[j]).any()),
            is_open=True,
        )
    return replace(schema, columns=tuple(described)), with_texts(columns.replace(recoded), texts)


def strings_of(schema: Schema, tables: Sequence[Table]) -> dict[int, list[Values]]:
    """What these tables hold in each column whose strings reach the model, by its position."""
    positions = [j for j, column in enumerate(schema) if column.takes_any_string]
    named = [(table, schema.names_in(table, "the model")) for table in tables] if positions else []
    return {j: [table.values(names[j]) for table, names in named] for j in positions}


def widened(schema: Schema, strings: Mapping[int, Sequence[Values]]) -> Schema:
    """The schema with all these strings as levels of their open columns, after the levels that those have.

    An explanation can then move strings about as it does any level. `Schema.narrowed` leads back to the model's codes.
    """
    if not strings:
        return schema
    described = list(schema)
    for j, parts in strings.items():
        column = described[j]
        found = {level_text(level) for values in parts for level in values.as_levels().levels}
        new = sorted(found.difference(column.levels))
        if new or column.is_open:
            n_known = len(column.levels) if column.is_open else column.n_known
            described[j] = replace(column, levels=(*column.levels, *new), is_open=False, n_known=n_known)
    return schema if all(map(operator.is_, described, schema)) else replace(schema, columns=tuple(described))
