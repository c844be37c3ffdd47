"""The trees inside another library's estimator, for explanations to read in place of calling it."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import is_sparse
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import DATED
from yanagi.data.schema import Schema
from yanagi.interop.convert import convert
from yanagi.interop.example import Example
from yanagi.interop.reading import reader_of
from yanagi.interop.source import NotConvertible
from yanagi.models.base import Model
from yanagi.models.family import Handover
from yanagi.models.foreign.adapter import ForeignModel
from yanagi.models.foreign.tables import rebuilt
from yanagi.models.internals import predict_features

_ROWS_TO_COMPARE = 64
_TOLERANCE = 1e-4  # of the largest prediction; XGBoost adds up its trees in float32

# A report asks for many explanations of one wrapper. A new fit gives the wrapper another estimator.
_found: WeakKeyDictionary[Model, tuple[Any, Handover | str]] = WeakKeyDictionary()


def trees_of(model: Model) -> Handover | str | None:
    """The way to the converted trees, or why there is none. None unless the model wraps another library's trees."""
    if not isinstance(model, ForeignModel) or reader_of(model.estimator_) is None:
        return None
    if model not in _found or _found[model][0] is not model.estimator_:
        try:
            with collected():  # warnings about made-up rows would only mislead
                _found[model] = model.estimator_, _handover(model)
        except NotConvertible as refusal:
            _found[model] = model.estimator_, refusal.reason
        except YanagiError:
            _found[model] = model.estimator_, "it reads these columns in a way of its own"
    return _found[model][1]


def _handover(wrapper: ForeignModel) -> Handover:
    factors = wrapper.factors_
    features = factors.features
    template = wrapper.template_
    rows = _made_up_rows(features)
    example = Example(Table.of(rebuilt(features, rows, template)), (), has_every_level=True)
    trees = convert(wrapper.estimator_, example, classes=_codes_of_classes(wrapper))
    if trees.library == "XGBoost" and is_sparse(template):  # it takes an absent cell for a missing value
        if trees.input_rules_.missing_ranges:
            raise NotConvertible("it has a number for missing values beside the absent cells of a sparse matrix")
        trees.input_rules_ = replace(trees.input_rules_, missing_ranges=dict.fromkeys(range(len(features)), (0.0, 0.0)))
    is_named = example.table.named
    places = [features.index(name) if is_named else j for j, name in enumerate(trees.schema_.names)]
    are_numbers = not any(column.has_levels or column.kind in DATED for column in (*features, *trees.schema_))

    def from_features(columns: Columns) -> Columns:
        if are_numbers:
            return Columns([columns.column(j) for j in places])
        return trees.encode(rebuilt(features, columns, template))

    theirs = predict_features(wrapper, rows)
    ours = trees.predict_encoded(from_features(rows))
    if ours.shape != theirs.shape or not np.abs(ours - theirs).max() <= _TOLERANCE * np.abs(theirs).max():
        raise NotConvertible("its trees alone do not give its predictions")
    sources = [frozenset(factor.columns) for factor, span in factors.spans.items() for _ in span]
    return Handover(
        model=trees,
        encode=lambda columns: from_features(columns if factors.plain else factors.evaluate(columns)),
        sources=[sources[j] for j in places],
    )


def _codes_of_classes(wrapper: ForeignModel) -> list[int] | None:
    """Where each of the estimator's classes stands among the wrapper's."""
    if wrapper.outcome_.classes is None:
        return None
    classes = np.asarray(wrapper.estimator_.classes_)
    return (classes if wrapper.coded_ else wrapper.outcome_.codes_of(classes)).astype(np.intp).tolist()


def _made_up_rows(schema: Schema) -> Columns:
    """They hold every level, and numbers from all over each column's range, with some zeros, which may be special."""
    n_rows = max(_ROWS_TO_COMPARE, *(len(column.levels) for column in schema))
    random = np.random.default_rng(0)
    arrays = []
    for column in schema:
        if column.has_levels:
            arrays.append((random.permutation(n_rows) % len(column.levels)).astype(np.float64))
            continue
        low = column.low or 0.0
        high = column.high or 0.0
        numbers = random.uniform(low, high, n_rows)
        if low <= 0 <= high:
            numbers[random.random(n_rows) < 0.2] = 0
        arrays.append(numbers.round() if column.whole or column.kind in ("boolean", "date") else numbers)
    return Columns(arrays)
