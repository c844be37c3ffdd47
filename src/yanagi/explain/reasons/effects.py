"""SHAP values in the units of the prediction: money, percent, or points of probability."""

import functools
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.frames.table import Table
from yanagi.data.text.texts import texts_of
from yanagi.explain.background import Background, Predicting, why_no_summary
from yanagi.explain.probes.focus import Focus, Parts, secant
from yanagi.explain.probes.probe import Attribution, Probe
from yanagi.explain.probes.structure import AverageProbe, probe_for
from yanagi.explain.shap.attribution import attribute
from yanagi.explain.subject import with_strings_of
from yanagi.losses.links import IDENTITY, LOG, Link
from yanagi.models.base import Model
from yanagi.tasks.scale import Scale

Unit = Literal["points", "percent", "amount"]

_BACKGROUND_ROWS = 100
_LEAST_CHANCE = 1e-300  # whose log is still precise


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


def effects_of(
    model: Model,
    columns: Columns,
    *,
    background: Columns | None = None,
    mean: bool = False,
    chances: Floats | None = None,
) -> Effects:
    """The effects on what `yanagi predict` writes. With `mean`, a transformed outcome's mean is explained.

    They are on the positive class of two, and on each row's likeliest of more, by its `chances` if those are known.
    """
    outcome = model.outcome_
    classes = np.full(columns.n_rows, outcome.positive or 0) if outcome.n_classes else None
    if outcome.n_classes > 2:
        chances = model.predict_encoded(columns) if chances is None else chances
        classes = chances.argmax(axis=1)
    model, columns = _with_strings_as_levels(model, columns)
    probe = probe_for(model)
    reference = _OwnBackground(given=background, model=model, n_rows=_BACKGROUND_ROWS, explained=columns)
    if probe.link == LOG and not outcome.transformed:
        found = _focused(probe, outcome, columns, reference, _focus_of(probe, columns, None, None))
        return Effects(sizes=found.values, base=np.exp(found.base), unit="percent", classes=None, method=found.method)
    parts = _parts(probe, outcome, columns, reference, classes, chances)
    if outcome.task.variance_power is not None and _is_a_blend_on_the_log_link(probe):
        slopes = secant(np.log, parts.base, parts.values.sum(axis=1))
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
    slopes = secant(in_own_units, parts.base, parts.values.sum(axis=1))
    return Effects(sizes=parts.values * slopes[:, None], base=base, unit="amount", classes=None, method=parts.method)


def _is_a_blend_on_the_log_link(probe: Probe) -> bool:
    return isinstance(probe, AverageProbe) and all(member.link == LOG for _, member in probe.members)


def _with_strings_as_levels(model: Model, columns: Columns) -> tuple[Model, Columns]:
    """An explanation moves cells between rows, which it can do only with numbers."""
    texts = texts_of(columns)
    if not texts:
        return model, columns
    model = with_strings_of(model, [Table(model.schema_.decode(columns))])
    return model, columns.replace({j: model.schema_[j].encode(each.to_values()) for j, each in texts.items()})


def _focused(probe: Probe, outcome: Outcome, columns: Columns, background: Background, focus: Focus) -> Parts:
    """Of the only score, or else of the probability of each row's class."""
    quick = probe.quick_shap(columns, background, focus)
    if quick is not None:
        return quick._replace(method=quick.method + probe.note)

    def explain(rows: Columns) -> Attribution:
        return attribute(probe, _Scores(outcome, "scores"), rows, background, n_repeats=1, seed=0)

    return focus.parts(explain, columns, columns.n_columns)


def _focus_of(probe: Probe, columns: Columns, classes: Indices | None, chances: Floats | None) -> Focus:
    """`chances` are the probe's own probabilities, if they are at hand: their logs spare it a prediction."""

    @functools.cache
    def scores() -> Floats:
        return np.log(chances) if chances is not None and (chances > _LEAST_CHANCE).all() else probe.scores(columns)

    if classes is None:
        return Focus(link=probe.link, n_outputs=1, classes=np.zeros(columns.n_rows, np.intp), scores=scores)
    n_outputs = probe.scores(columns.take(slice(1))).shape[1]
    return Focus(link=probe.link, n_outputs=n_outputs, classes=classes, scores=scores)


def _parts(
    probe: Probe,
    outcome: Outcome,
    columns: Columns,
    background: Background,
    classes: Indices | None,
    chances: Floats | None = None,
    effort: float = 1.0,
) -> Parts:
    """On the scale of `predict`, or of the probability of each row's class."""
    if isinstance(probe, AverageProbe):
        members = [
            (weight, _parts(member, outcome, columns, background, classes, effort=effort * weight))
            for weight, member in probe.members
        ]
        return Parts(
            functools.reduce(np.add, (weight * member.values for weight, member in members)),
            functools.reduce(np.add, (weight * member.base for weight, member in members)),
            " and ".join(dict.fromkeys(member.method for _, member in members)),
        )
    focus = replace(_focus_of(probe, columns, classes, chances), effort=effort)
    parts = _focused(probe, outcome, columns, background, focus)
    if focus.n_outputs > 1 or (classes is None and probe.link == IDENTITY):
        return parts

    def predict(scores: Floats) -> Floats:
        predictions = outcome.task.from_scores(scores[:, None], probe.link)
        return predictions if classes is None else predictions[np.arange(len(scores)), classes]

    values, start, method = parts
    return Parts(values * secant(predict, start, values.sum(axis=1))[:, None], predict(start), method)


def log_growth(outcome: Outcome) -> float | None:
    """If the outcome is a logarithm, the natural log of the factor by which one more multiplies the column."""
    with np.errstate(all="ignore"):
        steps = np.diff(np.log(outcome.rescale(np.arange(3.0), "original")))
    is_logarithm = np.isfinite(steps).all() and np.isclose(steps[0], steps[1], rtol=1e-9, atol=0)
    return float(steps[0]) if is_logarithm else None
