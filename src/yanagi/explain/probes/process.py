"""Reasons of a Gaussian process from its distances, where sampling would take thousands of predictions for a row."""

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.explain.background import Background
from yanagi.explain.probes.focus import Focus, Parts
from yanagi.explain.probes.probe import Lineage, Probe, quietly

if TYPE_CHECKING:
    from yanagi.models.gp.gaussian_process import GaussianProcess


@runtime_checkable
class HasPosterior(Protocol):
    """A fitted Gaussian process."""

    posterior_: Any
    scaling_: Any
    design_: Any


class ProcessProbe(Probe):
    """Everything but reasons is found by predicting."""

    model: "GaussianProcess"

    @property
    def has_shortcuts(self) -> bool:
        return False

    def _points(self, columns: Columns) -> Floats:
        return self.model.scaling_.points(quietly(self.model.design_.to_array, self.features(columns)))

    def quick_shap(self, columns: Columns, background: Background, focus: Focus) -> Parts | None:
        from yanagi.gp.attribution import shared_by_distance
        from yanagi.gp.exact import ExactPosterior
        from yanagi.gp.families import RBF, Exponential, Matern

        model = self.model
        posterior = model.posterior_
        if not isinstance(posterior, ExactPosterior) or type(posterior.kernel) not in (RBF, Matern, Exponential):
            return None
        terms = [self.route.sources_of(*term) for term in model.factors_.formula.terms]
        shares = Lineage([terms[term] for term in model.design_.sources]).shares(columns.n_columns)
        if shares is None:
            return None
        rows = background.rows(self)
        by_input = shared_by_distance(posterior, self._points(columns), self._points(rows), model.n_jobs)
        values = by_input @ shares * model.scaling_.outcome_spread
        base = focus.base(self.scores(rows).mean(axis=0))
        return Parts(values, base, f"estimated: each kernel's change is shared by distance, {background.words}")
