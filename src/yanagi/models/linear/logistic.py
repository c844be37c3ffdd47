"""The linear model for classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.folds import Fold
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.number_format import number_text
from yanagi.core.types import ClassWeightLike, ColumnLike, Floats, FoldsLike, Label, TableLike
from yanagi.core.wording import listing
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training
from yanagi.data.frames.values import level_text
from yanagi.linear.inference import coefficient_tests
from yanagi.linear.likelihood import null_model
from yanagi.linear.logistic import ClassifiedRows, Folds, LogisticFit, fit_penalised, fit_unpenalised
from yanagi.linear.sparse_ridge import fit_sparse
from yanagi.losses.classification import log_loss_for
from yanagi.losses.links import MULTINOMIAL_LOGIT
from yanagi.models.base import Classifier
from yanagi.models.class_weights import class_weights
from yanagi.models.help_text import MODELS
from yanagi.models.linear.coefficient_table import as_ratios
from yanagi.models.linear.family import LogisticFamily
from yanagi.models.linear.help_text import LINEAR
from yanagi.models.linear.path_model import MOST_LEVELS, PathModel, refuse_idle
from yanagi.models.linear.penalty_folds import enough_folds
from yanagi.models.linear.sparse_fit import sparse_problem, stays_sparse
from yanagi.models.linear.std_errors import STD_ERRORS, kind_of_errors


@documented(MODELS, LINEAR)
class LogisticRegression(Classifier, PathModel):
    """Logistic regression for two classes, with the answers of R's `glm`, or multinomial regression for more.

    Parameters
    ----------
    $formula
    alpha : float or "auto", default=0.0
        The penalty in `deviance + alpha * |slopes|²`, which `"auto"` chooses on folds. It acts on the weights as they
        are given. Only at 0 are there standard errors.
    l1_ratio : float, default=0.0
        The L1 penalty's share, which makes the penalty `alpha * (2 * l1_ratio * |slopes|₁ + (1 - l1_ratio) *
        |slopes|²)`. Above 0, the fit goes down a path, as that of `Lasso` does, and has its attributes.
    $standardize
        With False, alpha is scikit-learn's `1 / C`.
    $fit_intercept
    positive : label, optional
        Of two classes, the one whose log-odds the coefficients give. By default it is the last in sorted order.
    $threshold
    $class_weight
    $impute
    folds : int, plan, splitter or list of pairs, optional
        The folds for `alpha="auto"`. By default it takes as many of five folds as hold 2,000 rows, or all five with
        an `l1_ratio`.
    one_standard_error : bool, default=False
        With an `l1_ratio`, whether to choose the largest alpha that is within one standard error of the best.
    $splines
        It needs a penalty.
    $max_levels
        It needs `impute`.
    $std_errors
        With `class_weight`, `"HC0"` takes the place of classical. `"HC2"` and `"HC3"` need two classes.
    $n_jobs

    Attributes
    ----------
    $classes_
    coef_ : ndarray
        A row of slopes for the positive class of two, or a row for each of more classes. A slope is NaN where its term
        cannot be estimated.
    intercept_ : ndarray
        The intercept of each row of `coef_`.
    $terms_
    alpha_ : float
        The penalty that was used.
    error_kind_ : str
        The kind of standard errors that the fit has, such as "classical" or "clustered".
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.LogisticRegression("I(cut == 'Ideal') ~ depth + table").fit(diamonds)
    >>> model.tidy(exponentiate=True)["term"].to_list()
    ['Intercept', 'depth', 'table']
    """

    Family = LogisticFamily

    def __init__(
        self,
        formula: str | None = None,
        *,
        alpha: float | str = 0.0,
        l1_ratio: float = 0.0,
        standardize: bool = True,
        fit_intercept: bool = True,
        positive: Label | None = None,
        threshold: float | None = None,
        class_weight: ClassWeightLike | None = None,
        impute: bool = False,
        folds: FoldsLike | None = None,
        one_standard_error: bool = False,
        splines: bool = False,
        max_levels: int = MOST_LEVELS,
        std_errors: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.formula = formula
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.threshold = threshold
        self.class_weight = class_weight
        self.impute = impute
        self.folds = folds
        self.one_standard_error = one_standard_error
        self.splines = splines
        self.max_levels = max_levels
        self.std_errors = std_errors
        self.n_jobs = n_jobs

    def _check_settings(self) -> None:
        check_number("alpha", self.alpha, at_least=0, also=("auto",))
        for name in ("standardize", "impute"):
            check_choice(name, getattr(self, name), (True, False))
        if self.splines and self.alpha == 0:
            raise YanagiError(
                "splines=True needs a penalty. Set alpha='auto', or write ns(x, 4) in the formula.", setting="splines"
            )
        check_choice("std_errors", self.std_errors, ("auto", *STD_ERRORS))
        if self.std_errors != "auto" and self.alpha != 0:
            raise YanagiError(
                "A penalised fit has no standard errors. Leave out std_errors, or set alpha=0.", setting="std_errors"
            )
        if self.folds is not None and self.alpha != "auto":
            raise YanagiError(
                "folds serve to choose alpha, but it is given. Leave out folds, or set alpha='auto'.", setting="folds"
            )
        if self.max_levels != MOST_LEVELS and not self.impute:
            raise YanagiError(
                "max_levels needs impute=True, under which rare levels can share a coefficient.", setting="max_levels"
            )
        self._check_penalty()
        if self.alpha == 0:
            refuse_idle(self, {"l1_ratio": 0}, "a penalty, as alpha='auto'")
        if self.l1_ratio == 0:
            refuse_idle(self, {"one_standard_error": False}, "an l1_ratio above 0")

    @property
    def error_kind_(self) -> str:
        """The kind of standard errors."""
        self.check_fitted()
        return self._error_kind

    @property
    def _takes_offset(self) -> bool:
        return True

    def _fit(self, training: Training) -> None:
        self._check_settings()
        usable = self._learn_design(
            PartitionedTraining.of(training),
            imputes=self.impute,
            contrasts=self.alpha == 0,
            splines=self.splines,
            most_levels=self.max_levels,
        )
        training = usable.gathered()
        weighted = self._with_class_weights(training)
        self._std_errors: Floats | None = None
        self._error_kind = "classical"
        self._n_clusters = 0
        if self.l1_ratio and training.n_classes > 1:
            self._fit_elastic_net(weighted, self._path_folds(training))
            return
        training = weighted
        if self.alpha != 0 and stays_sparse(self.design_, training):
            self._fit_sparse(training)
            return
        if self.alpha == 0:
            self._check_width(max(training.n_classes - 1, 1))
        else:
            self._check_penalised_width(training.n_classes)
        weights = np.ones(self.n_rows_) if training.weights is None else training.weights
        rows = ClassifiedRows(
            matrix=self.design_.matrix(training.features),
            outcome=training.outcome.astype(np.intp),
            weights=weights,
            loss=log_loss_for(training.n_classes),
            offset=None if training.offset is None else training.offset.T,
        )
        if self.alpha == 0:
            self._choose_errors(len(usable.group_codes()), training.n_classes)
        fit = self._solve(rows, training)
        intercept = self.design_.intercept
        scale = training.weight_scale
        self._set_coefficients(fit.coefficients, fit.kept)
        self.alpha_ = fit.alpha * scale if isinstance(self.alpha, str) else float(self.alpha)
        self._std_errors = fit.std_errors
        if (
            fit.std_errors is not None and self._error_kind == "classical"
        ):  # a sandwich does not depend on the weights' scale
            self._std_errors = fit.std_errors / np.sqrt(scale)
        self._deviances = np.array([fit.deviance, rows.null_deviance(intercept)]) * scale
        self._warn_of_aliases()
        if fit.separating and training.n_classes > 1:
            terms = Examples.of(self.design_.names[j] for j in fit.separating)
            warn(Notice("separation", terms=terms))
        elif not fit.converged:
            warn(Notice("not_converged"))

    def _with_class_weights(self, training: Training) -> Training:
        if self.class_weight is None:
            return training
        totals = np.bincount(training.outcome, training.weights, training.n_classes).astype(np.float64)
        usual = totals[totals > 0].mean()  # for a class whose rows are all incomplete
        factors = class_weights(self.class_weight, self.outcome_, np.where(totals > 0, totals, usual))[training.outcome]
        return replace(training, weights=factors if training.weights is None else factors * training.weights)

    def _choose_errors(self, n_groups: int, n_classes: int) -> None:
        kind = kind_of_errors(self.std_errors, n_groups)
        if self.class_weight is not None and self.std_errors == "auto" and kind == "classical":
            kind = "HC0"  # classical errors would count a row of a heavy class as many rows
        if kind in ("HC2", "HC3") and n_classes > 2:
            raise YanagiError(f"std_errors={kind!r} needs two classes. Use 'HC0' or 'HC1'.", setting="std_errors")
        self._error_kind = kind
        self._n_clusters = n_groups if kind == "clustered" else 0

    def _fit_elastic_net(self, training: Training, folds: list[Fold]) -> None:
        rows = self._problem(training, log_loss_for(training.n_classes))
        self._warn_of_path(self._fit_path(rows, folds, unit=rows.weights.sum() * training.weight_scale))
        null = np.zeros_like(self._coefficients)
        null[0] = null_model(rows, self.design_.intercept)[0]
        known = 0.0 if rows.offset is None else rows.offset
        losses = [rows.loss.values(rows.outcome, rows.scores(each) + known) for each in (self._coefficients, null)]
        self._deviances = 2 * training.weight_scale * (np.array(losses) @ rows.weights)

    def _solve(self, rows: ClassifiedRows, training: Training) -> LogisticFit:
        if self.alpha == 0:
            return fit_unpenalised(rows, self.design_.intercept, self._error_kind, training.groups)
        return fit_penalised(rows, self.design_.intercept, self._alpha_or_folds(training), self.standardize)

    def _alpha_or_folds(self, training: Training) -> float | Folds:
        if isinstance(self.alpha, str):
            return enough_folds(self.folds, training) or 1.0
        return self.alpha / training.weight_scale

    def _fit_sparse(self, training: Training) -> None:
        intercept = self.design_.intercept
        rows = sparse_problem(self.design_, training, log_loss_for(training.n_classes))
        fit = fit_sparse(rows, intercept, self._alpha_or_folds(training), self.standardize)
        self._set_coefficients(fit.coefficients, np.arange(int(not intercept), len(fit.coefficients)))
        self.alpha_ = fit.alpha * training.weight_scale if isinstance(self.alpha, str) else float(self.alpha)
        self._deviances = np.array([fit.deviance, fit.null_deviance]) * training.weight_scale
        if not fit.converged:
            warn(Notice("not_converged"))

    def _predict(self, features: Columns) -> Floats:
        return self._predict_with_offset(features, 0.0)

    def _predict_with_offset(self, features: Columns, offset: Floats | float) -> Floats:
        if len(self.classes_) == 1:
            return np.ones((features.n_rows, 1))
        with np.errstate(invalid="ignore"):
            by_class = np.atleast_2d((self.linear_scores(features) + offset).T)
            if len(by_class) == 1:  # the first of two classes has the score 0
                by_class = np.vstack([np.zeros_like(by_class), by_class])
            return MULTINOMIAL_LOGIT.inverse(by_class.T)

    @documented(MODELS)
    def decision_function(self, X: TableLike, *, offset: ColumnLike | float | None = None) -> Floats:
        """Compute the linear scores behind the probabilities.

        Parameters
        ----------
        $new_X
        $new_offset

        Returns
        -------
        ndarray
            For each row, the log-odds of the second of two `classes_`, or with more classes a score for each.
        """
        columns, known = self._encode_with_offset(X, offset)
        return self.linear_scores(self.features(columns)) + (0.0 if known is None else known)

    def _reported(self) -> Floats:
        """The coefficients, turned towards the positive class."""
        self.check_fitted()
        return self._coefficients * self._sign

    @property
    def coef_(self) -> Floats:
        """A row of slopes for the positive class of two, or for each of more classes; NaN where aliased."""
        return self._with_nulls(self._reported())[1:][self.design_.reported].T

    @property
    def intercept_(self) -> Floats:
        return np.asarray(self._reported()[0])

    @documented(LINEAR)
    def tidy(self, conf_level: float = 0.95, exponentiate: bool = False) -> pl.DataFrame:
        """List the coefficients and, without a penalty, their Wald tests and intervals.

        Parameters
        ----------
        $conf_level
        exponentiate : bool, default=False
            Whether the estimates and intervals are odds ratios in place of log-odds.

        Returns
        -------
        polars.DataFrame
            A row for each `term`, with its `estimate`. With more than two classes there is a `class` column, and
            without a penalty each class is set against the first.
        """
        check_number("conf_level", conf_level, above=0, below=1)
        check_choice("exponentiate", exponentiate, (True, False))
        estimates = self._with_nulls(self._reported())
        tables = []
        many = estimates.shape[1] > 1
        for k in range(int(many and self._std_errors is not None), estimates.shape[1]):
            columns = {"estimate": estimates[:, k]}
            if self._std_errors is not None:
                columns = coefficient_tests(
                    estimates[:, k], self._with_nulls(self._std_errors)[:, k], np.inf, conf_level
                )
            table = self._term_table(as_ratios(columns) if exponentiate else columns)
            tables.append(
                table.select(pl.lit(level_text(self.classes_.tolist()[k])).alias("class"), pl.all()) if many else table
            )
        return pl.concat(tables)

    def glance(self) -> pl.DataFrame:
        """Summarise the whole fit, as broom does for `glm`.

        Returns
        -------
        polars.DataFrame
            One row, with the deviances, the log likelihood, AIC and BIC. A penalised fit has `alpha` in place of the
            last two.
        """
        self.check_fitted()
        deviance, null_deviance = self._deviances.tolist()
        others = max(len(self.classes_) - 1, 1)
        facts: dict[str, Any] = {
            "null_deviance": null_deviance,
            "df_null": self.n_rows_ - others * self.design_.intercept,
        }
        if self.alpha_ == 0:
            n = others * len(self._kept)
            facts |= {"log_lik": -deviance / 2, "aic": deviance + 2 * n, "bic": deviance + np.log(self.n_rows_) * n}
            facts |= {"deviance": deviance, "df_residual": self.n_rows_ - n, "nobs": self.n_rows_}
        else:
            facts |= {"log_lik": -deviance / 2, "alpha": self.alpha_, "deviance": deviance, "nobs": self.n_rows_}
        if self.outcome_.task.positive is not None:
            facts["positive"] = self.outcome_.positive_class
        return pl.DataFrame([facts])

    def _summary_notes(self) -> list[str]:
        deviance, null_deviance = map(number_text, self._deviances.tolist())
        if len(self.classes_) <= 2:
            meaning = f"log odds of {self.outcome_.positive_class!r}"
        else:
            meaning = f"log odds against {listing(self.classes_[:1])}" if self.alpha_ == 0 else "each class's score"
        detail = "95% Wald intervals" if self.alpha_ == 0 else f"alpha {number_text(self.alpha_)}"
        if self._path_ is not None:
            detail = self._penalty_note()
        elif self._n_clusters:
            detail += f", clustered by {self._n_clusters:,} groups"
        elif self._error_kind != "classical":
            detail += f", from {self._error_kind} standard errors"
        return [
            f"{self.n_rows_:,} rows; {meaning}; {detail}",
            f"Deviance {deviance}, against {null_deviance} with no terms",
        ]

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "alpha": self.alpha_,
            "std_errors": self._std_errors,
            "deviances": self._deviances,
            "error_kind": self._error_kind,
            "n_clusters": self._n_clusters,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.alpha_ = storage.checked_number(state["alpha"], 0)
        errors = state["std_errors"]
        self._std_errors = (
            None if errors is None else storage.checked_array(errors, np.float64, *self._coefficients.shape)
        )
        self._deviances = storage.checked_array(state["deviances"], np.float64, 2)
        self._error_kind = state["error_kind"]
        storage.require(self._error_kind in STD_ERRORS, "a name is not valid")
        self._n_clusters = storage.checked_number(state["n_clusters"], 0, 2**62, whole=True)
