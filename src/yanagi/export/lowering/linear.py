"""The scores of a linear model."""

import functools
import itertools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.data.design.coding import Numbers
from yanagi.data.design.terms import Term
from yanagi.data.formula import bases
from yanagi.export.form import Node, clip, fill, finite, is_missing, lookup, node_of, total, where
from yanagi.export.lowering.curves import piecewise
from yanagi.export.lowering.features import Feature, slot_codes

if TYPE_CHECKING:
    from yanagi.models.linear.base import LinearModel


def linear_scores(model: "LinearModel", features: Sequence[Feature]) -> list[Node]:
    """One, or one for each class. A row with an infinite feature, which `predict` refuses, gets a missing score."""
    design = model.design_
    intercepts = model.all_coefficients[0]
    slopes = model.all_coefficients[1:]
    effects = [[node_of(intercept)] for intercept in intercepts]
    for term in design.terms:
        own = slopes[term.span.start : term.span.stop]
        if design.imputes and not own.any():  # without imputing, even a slope of 0 hands on a missing value
            continue
        for parts, effect in zip(effects, _effects(term, features, own), strict=True):
            parts.append(effect)
    for j, own in zip(design.indicated, slopes[design.width - len(design.indicated) :], strict=True):
        for parts, slope in zip(effects, own, strict=True):
            parts.append(where(is_missing(features[j].value), slope, 0))
    return [finite(total(parts)) for parts in effects]


def _effects(term: Term, features: Sequence[Feature], slopes: Floats) -> list[Node]:
    """As `Term.effect`."""
    numbers = [part for part in term.parts if isinstance(part, Numbers)]
    if numbers and numbers[0].knots:  # such a feature is in no interaction
        return _curves(numbers[0], features[numbers[0].features[0]].value, slopes)
    table = term.table(slopes)
    cells = []
    for axis, (part, _) in enumerate(term.levelled):
        positions = replace(part, feature=0).positions(Columns([slot_codes(part.column)])) % table.shape[axis]
        stride = int(np.prod(table.shape[axis + 1 : -2]))
        cells.append(lookup(features[part.feature].slot, positions * stride))
    cell = total(cells)
    table = table.reshape(-1, *table.shape[-2:])
    each = [_filled(part, features) for part in numbers]
    products = list(itertools.product(*each[::-1]))
    return [
        total(functools.reduce(operator.mul, factors, lookup(cell, own[:, k])) for k, factors in enumerate(products))
        for own in np.moveaxis(table, -1, 0)
    ]


def _filled(part: Numbers, features: Sequence[Feature]) -> list[Node]:
    values = [features[j].value for j in part.features]
    return values if part.means is None else list(map(fill, values, part.means))


def _curves(part: Numbers, x: Node, slopes: Floats) -> list[Node]:
    """A feature's line and its splines, added up."""
    knots = np.array(part.knots)
    bounded = clip(x, *part.bounds)
    inside = clip(x, knots[0], knots[-1])
    bends = piecewise(inside, knots, 3, lambda points: bases.b_splines(points, knots, 3) @ slopes[1:])
    curves = [bounded * slope + bend for slope, bend in zip(slopes[0], bends, strict=True)]
    return curves if part.means is None else list(map(fill, curves, part.means @ slopes))
