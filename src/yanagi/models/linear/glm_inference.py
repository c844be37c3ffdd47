"""What a generalised linear model without a penalty keeps for its tests, intervals and diagnostics."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi import storage
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.training import Training
from yanagi.linear.basis import Basis
from yanagi.linear.glm import GLMFit
from yanagi.models.linear.glm_families import GLMFamily
from yanagi.models.linear.std_errors import STD_ERRORS, count_groups, kind_of_errors


@dataclass(frozen=True, kw_only=True)
class Inference:
    basis: Basis
    """In which the information, at a dispersion of 1, is the identity."""
    root: Floats | None
    """C such that CC' is the robust covariance of the coordinates in `basis`; None for the classical one."""
    kind: str
    n_clusters: int
    dispersion: float
    pearson: float
    log_likelihood: float

    @classmethod
    def of(cls, fit: GLMFit, family: GLMFamily, training: Training, std_errors: str, deviance: float) -> "Inference":
        maximum = fit.maximum
        rows = maximum.solver.likelihood.rows
        n_groups = count_groups(training)
        kind = kind_of_errors(std_errors, n_groups)
        shift = np.zeros(maximum.width)
        shift[maximum.columns] = fit.basis.shift
        kept = np.append(0, 1 + maximum.columns)[fit.basis.kept]
        df_residual = training.n_rows - len(maximum.kept)
        pearson = fit.pearson
        dispersion = 1.0
        if family.has_dispersion:
            dispersion = pearson / df_residual if df_residual else np.nan
        log_likelihood = np.nan
        if family.has_likelihood:
            with np.errstate(divide="ignore"):
                log_likelihood = fit.loss.distribution.log_likelihood(rows.outcome, rows.weights, deviance)
        return cls(
            basis=Basis(kept=kept, shift=shift, inverse=fit.basis.inverse),
            root=None if kind == "classical" else fit.robust_root(kind, training.groups),
            kind=kind,
            n_clusters=n_groups if kind == "clustered" else 0,
            dispersion=dispersion,
            pearson=pearson,
            log_likelihood=log_likelihood,
        )

    @property
    def scale(self) -> float:
        """The factor of the variances that follow from `root`."""
        return self.dispersion if self.root is None else 1.0

    def coefficient_root(self) -> Floats:
        """R such that RR' is the covariance of the coefficients. A term without an error has a row of NaN."""
        root = np.full((len(self.basis.shift) + 1, len(self.basis.kept)), np.nan)
        root[self.basis.kept] = self.basis.to_coefficients(self.root)[self.basis.kept] * np.sqrt(self.scale)
        return root

    def to_state(self) -> dict[str, Any]:
        return {
            "kept": self.basis.kept.astype(np.int64),
            "shift": self.basis.shift,
            "inverse": self.basis.inverse,
            "root": self.root,
            "kind": self.kind,
            "n_clusters": self.n_clusters,
            "facts": np.array([self.dispersion, self.pearson, self.log_likelihood]),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], width: int) -> "Inference":
        kept: Indices = storage.checked_array(state["kept"], np.int64, None)
        is_rising = (np.diff(kept, prepend=-1, append=width + 1) > 0).all()
        storage.require(is_rising and state["kind"] in STD_ERRORS, "the standard errors are not valid")
        square = len(kept), len(kept)
        dispersion, pearson, log_likelihood = storage.checked_array(state["facts"], np.float64, 3).tolist()
        return cls(
            basis=Basis(
                kept=kept,
                shift=storage.checked_array(state["shift"], np.float64, width),
                inverse=storage.checked_array(state["inverse"], np.float64, *square),
            ),
            root=None if state["root"] is None else storage.checked_array(state["root"], np.float64, *square),
            kind=state["kind"],
            n_clusters=storage.checked_number(state["n_clusters"], 0, 2**62, whole=True),
            dispersion=dispersion,
            pearson=pearson,
            log_likelihood=log_likelihood,
        )
