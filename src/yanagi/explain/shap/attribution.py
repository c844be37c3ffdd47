"""Chooses how SHAP values are found: from the model's structure, from every subset of the columns, or by sampling."""

from typing import Protocol, runtime_checkable

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.explain.background import Background
from yanagi.explain.probes.probe import Attribution, Probe
from yanagi.explain.probes.structure import AverageProbe
from yanagi.explain.shapley import MOST_ENUMERATED, enumerated, sampled
from yanagi.losses.links import IDENTITY
from yanagi.tasks.scale import Scale


@runtime_checkable
class OwnShap(Protocol):
    """A model that knows its own exact SHAP values."""

    def exact_shap(self, columns: Columns, background: Columns | None) -> tuple[Floats, Floats] | None:
        """Values (rows, columns, outputs) and base (outputs) for what `predict_encoded` gives, or None."""


def attribute(
    probe: Probe, scale: Scale, columns: Columns, background: Background, *, n_repeats: int, seed: int
) -> Attribution:
    """SHAP values on a scale, by the fastest way that the probe knows."""
    if scale.is_linear_in(probe.link):
        exact = _exact(probe, columns, background)
        if exact is not None:
            values = scale.of_parts(exact.values, probe.link)
            return Attribution(values, scale(exact.base, probe.link), exact.method + probe.note)
        if isinstance(probe, AverageProbe):
            parts = [
                (weight, attribute(member, scale, columns, background, n_repeats=n_repeats, seed=seed))
                for weight, member in probe.members
            ]
            return Attribution.average(parts)

    def predict(mixed: Columns) -> Floats:
        return scale(probe.scores(mixed), probe.link)

    rows = background.rows(probe)
    base = predict(rows).mean(axis=0)
    n_columns = columns.n_columns
    if n_columns <= MOST_ENUMERATED and 2**n_columns <= max(16, 2 * n_columns * n_repeats):
        values = enumerated(predict, columns, rows, list(range(n_columns)))
        return Attribution(values, base, f"exact, {background.words}{probe.note}")
    values = sampled(probe, scale, columns, rows, n_repeats=n_repeats, seed=seed)
    return Attribution(values, base, f"sampled, {background.words}{probe.note}")


def _exact(probe: Probe, columns: Columns, background: Background) -> Attribution | None:
    if isinstance(probe.model, OwnShap) and probe.route.step is None and probe.link == IDENTITY:
        own = probe.model.exact_shap(columns, background.given)
        if own is not None:
            return Attribution(own[0], own[1], "exact")
    return probe.exact_shap(columns, background)
