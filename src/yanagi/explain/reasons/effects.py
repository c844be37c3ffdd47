"""SHAP values in the units of the prediction: money, percent, or points of probability."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.frames.table import Table
from yanagi.data.text.texts import texts_of
from yanagi.explain.background import Background, Predicting, why_no_summary
from yanagi.explain.probes.probe import Probe
from yanagi.explain.probes.structure import AverageProbe, probe_for
from yanagi.explain.shap import attribute
from yanagi.explain.subject import with_strings_of
from yanagi.losses.links import IDENTITY, LOG, Link
from yanagi.models.base import Model
from yanagi.tasks.scale import Scale

Unit = Literal["points", "percent", "amount"]

_BACKGROUND_ROWS = 100
_STEP = 1e-6  # of a slope, where a row's score is the base's


class Parts(NamedTuple):
    """In each row, the `base` and the `values` add up to a prediction."""

    values: Floats
    """(rows, columns)"""
    base: Floats
    """(rows,)"""
    method: str


@dataclass(frozen=True, kw_only=True)
class Effects:
    """What each column does to each row's prediction. A row with no prediction has NaN."""

    sizes: Floats
    """(rows, columns), on a scale on which they add up. For `percent`, these are natural logs."""
    base: Floats
    """(rows,): the prediction that the effects start from."""
    unit: Unit
    classes: Indices | None
    """The code of the class whose probability each row's effects are on."""
    method: str

    def shown(self, sizes: Floats) -> Floats:
        """Some of `sizes` as they are reported: 0.12 for 12% more."""
        return np.expm1(sizes) if self.unit == "percent" else sizes


class _Scores(Scale):
    """The model's own scores, before its link."""

    def __call__(self, scores: Floats, link: Link) -> Floats:
        return scores

    def is_linear_in(self, link: Link) -> bool:
        return True


class _OwnBackground(Background):
    """Never the rows that are explained, or a row's reasons would depend on its company."""

    def rows(self, probe: Predicting, every_row: bool = False) -> Columns:
        if self.given is None and self.learned is None:
            raise YanagiError(
                f"Reasons compare a row with typical ones, but {why_no_summary(self.model)}. "
                "Fit it again, or in Python pass some training rows as background=."
            )
        return super().rows(probe, every_row)


def effects_of(model: Model, columns: Columns, *, background: Columns | None = None, mean: bool = False) -> Effects:
    """The effects on what `yanagi predict` writes. With `mean`, a transformed outcome's mean is explained."""
    outcome = model.outcome_
    classes = _classes_to_explain(model, columns)
    model, columns = _with_strings_as_levels(model, columns)
    probe = probe_for(model)
    reference = _OwnBackground(given=background, model=model, n_rows=_BACKGROUND_ROWS, explained=columns)
    if probe.link == LOG and not outcome.transformed:
        found = attribute(probe, _Scores(outcome, "scores"), columns, reference, n_repeats=1, seed=0)
        base = np.full(columns.n_rows, np.exp(found.base[0]))
        return Effects(sizes=found.values[..., 0], base=base, unit="percent", classes=None, method=found.method)
    parts = _parts(probe, outcome, columns, reference, classes)
    if outcome.task.variance_power is not None and _is_a_blend_on_the_log_link(probe):
        slopes = _secant(np.log, parts.base, parts.values.sum(axis=1))
        sizes = parts.values * slopes[:, None]
        return Effects(sizes=sizes, base=parts.base, unit="percent", classes=None, method=parts.method)
    if not (outcome.transformed and outcome.inverse):
        unit: Unit = "amount" if classes is None else "points"
        return Effects(sizes=parts.values, base=parts.base, unit=unit, classes=classes, method=parts.method)

    def in_own_units(predictions: Floats) -> Floats:
        return outcome.rescale(predictions, "mean" if mean else "original")

    base = in_own_units(parts.base)
    growth = log_growth(outcome)
    if growth is not None:
        return Effects(sizes=parts.values * growth, base=base, unit="percent", classes=None, method=parts.method)
    slopes = _secant(in_own_units, parts.base, parts.values.sum(axis=1))
    return Effects(sizes=parts.values * slopes[:, None], base=base, unit="amount", classes=None, method=parts.method)


def _is_a_blend_on_the_log_link(probe: Probe) -> bool:
    return isinstance(probe, AverageProbe) and all(member.link == LOG for _, member in probe.members)


def _classes_to_explain(model: Model, columns: Columns) -> Indices | None:
    """The positive class of two, and each row's likeliest of more."""
    outcome = model.outcome_
    if not outcome.n_classes:
        return None
    if outcome.n_classes <= 2:
        return np.full(columns.n_rows, outcome.positive or 0)
    return model.predict_encoded(columns).argmax(axis=1)


def _with_strings_as_levels(model: Model, columns: Columns) -> tuple[Model, Columns]:
    """An explanation moves cells between rows, which it can do only with numbers."""
    texts = texts_of(columns)
    if not texts:
        return model, columns
    model = with_strings_of(model, [Table(model.schema_.decode(columns))])
    return model, columns.replace({j: model.schema_[j].encode(each.to_values()) for j, each in texts.items()})


def _parts(probe: Probe, outcome: Outcome, columns: Columns, background: Background, classes: Indices | None) -> Parts:
    """On the scale of `predict`, or of the probability of each row's class."""
    if isinstance(probe, AverageProbe):
        weights = np.array([weight for weight, _ in probe.members])
        members = [_parts(member, outcome, columns, background, classes) for _, member in probe.members]
        return Parts(
            np.einsum("m,mrc->rc", weights, [member.values for member in members]),
            np.einsum("m,mr->r", weights, [member.base for member in members]),
            " and ".join(dict.fromkeys(member.method for member in members)),
        )
    values, base, method = attribute(probe, _Scores(outcome, "scores"), columns, background, n_repeats=1, seed=0)
    rows = np.arange(columns.n_rows)
    if len(base) > 1 and probe.link == IDENTITY:
        return Parts(values[rows, :, classes], base[classes], method)
    if len(base) > 1:
        return Parts(*_through_softmax(values, base, np.asarray(classes)), method)

    def predict(scores: Floats) -> Floats:
        predictions = outcome.task.from_scores(scores[:, None], probe.link)
        return predictions if classes is None else predictions[rows, classes]

    values = values[..., 0]
    start = np.full(columns.n_rows, base[0])
    if classes is None and probe.link == IDENTITY:
        return Parts(values, start, method)
    return Parts(values * _secant(predict, start, values.sum(axis=1))[:, None], predict(start), method)


def _through_softmax(values: Floats, base: Floats, classes: Indices) -> tuple[Floats, Floats]:
    """A class's probability is one over the sum of every class's odds against it. Each step is rescaled in turn."""
    rows = np.arange(len(classes))
    gaps = values - values[rows, :, classes][..., None]
    base_gaps = base - base[classes, None]
    odds = (gaps * _secant(np.exp, base_gaps, gaps.sum(axis=1))[:, None]).sum(axis=2)
    start = np.exp(base_gaps).sum(axis=1)
    end = np.exp(base_gaps + gaps.sum(axis=1)).sum(axis=1)
    return -odds / (start * end)[:, None], 1 / start


def _secant(function: Callable[[Floats], Floats], start: Floats, change: Floats) -> Floats:
    """The slope of a function over a change."""
    change = np.where(np.abs(change) < _STEP, _STEP, change)
    return (function(start + change) - function(start)) / change


def log_growth(outcome: Outcome) -> float | None:
    """If the outcome is a logarithm, the natural log of the factor by which one more multiplies the column."""
    with np.errstate(all="ignore"):
        steps = np.diff(np.log(outcome.rescale(np.arange(3.0), "original")))
    is_logarithm = np.isfinite(steps).all() and np.isclose(steps[0], steps[1], rtol=1e-9, atol=0)
    return float(steps[0]) if is_logarithm else None
