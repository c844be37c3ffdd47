"""Generalised linear models with R's answers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.number_format import number_text
from yanagi.core.types import ArrayLike, ColumnLike, Floats, FoldsLike, TableLike
from yanagi.data.frames.conversion import with_columns
from yanagi.data.frames.table import Table
from yanagi.linear import inference
from yanagi.models.base import Regressor
from yanagi.models.help_text import MODELS
from yanagi.models.linear.coefficient_table import as_ratios
from yanagi.models.linear.family import GeneralisedFamily
from yanagi.models.linear.glm_families import FAMILIES
from yanagi.models.linear.glm_fitting import GeneralisedLinearModel
from yanagi.models.linear.help_text import LINEAR
from yanagi.models.linear.path_model import USUAL_MAX_LEVELS
from yanagi.models.linear.rows import row_weights
from yanagi.tasks.base import Task
from yanagi.tasks.regression.events import Events
from yanagi.tasks.regression.task import Regression

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_OVERDISPERSED = 1.5


@documented(MODELS, LINEAR)
class GLM(Regressor, GeneralisedLinearModel):
    """A generalised linear model of counts, amounts or shares, with the answers of R's `glm`.

    It predicts the mean. An exposure goes in as `offset(log(exposure))` in the formula, or as `fit(offset=)`.

    Parameters
    ----------
    $formula
    family : str, default="gaussian"
        `"gaussian"`, `"binomial"`, `"poisson"`, `"negative_binomial"`, `"gamma"`, `"tweedie"`, `"quasipoisson"` or
        `"quasibinomial"`. A binomial outcome is 0 or 1, a share whose weight is the number of trials, or two labels,
        of which the last is the event.
    link : str, default="auto"
        `"identity"`, `"log"`, `"logit"`, `"probit"`, `"cloglog"`, `"inverse"` or `"sqrt"`, as the family allows.
        `"auto"` is the identity for the Gaussian, the logit for the binomial, and otherwise the log.
    alpha : float, list of float or "auto", default=0.0
        The penalty in `mean deviance / 2 + alpha * (l1_ratio * |slopes|₁ + (1 - l1_ratio) * |slopes|² / 2)`, as in
        glum. `"auto"` or a list chooses it on folds. Only at 0 are there standard errors.
    l1_ratio : float, default=0.0
        The L1 penalty's share, from 0 to 1, which is the lasso.
    $std_errors
    theta : float or "auto", default="auto"
        Of the negative binomial, whose variance is `mean + mean² / theta`. `"auto"` estimates it, as `glm.nb` does.
    tweedie_power : float or "auto", default="auto"
        Of the Tweedie family, from 1 to 2. `"auto"` is 1.5.
    $path_settings
    $fit_intercept
    $impute
    $splines
        It needs a penalty.
    $max_levels
        It needs `impute`.
    $n_jobs

    Attributes
    ----------
    $slopes
    $terms_
    family_, link_ : str
        The family and the link that were fitted.
    theta_ : float
        Of the negative binomial.
    error_kind_ : str
        The kind of standard errors that a fit without a penalty has, such as "classical" or "clustered".
    $path
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.GLM("price ~ log(carat)", family="gamma").fit(diamonds)
    >>> model.coef_.round(1).tolist()
    [1.7]
    """

    Family = GeneralisedFamily

    def __init__(
        self,
        formula: str | None = None,
        family: str = "gaussian",
        link: str = "auto",
        *,
        alpha: float | str | Sequence[float] | ArrayLike = 0.0,
        l1_ratio: float = 0.0,
        std_errors: str = "auto",
        theta: float | str = "auto",
        tweedie_power: float | str = "auto",
        standardize: bool | str = "auto",
        folds: FoldsLike | bool | None = None,
        one_standard_error: bool = False,
        fit_intercept: bool = True,
        impute: bool = False,
        splines: bool = False,
        max_levels: int = USUAL_MAX_LEVELS,
        n_jobs: int | None = None,
    ) -> None:
        self.formula = formula
        self.family = family
        self.link = link
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.std_errors = std_errors
        self.theta = theta
        self.tweedie_power = tweedie_power
        self.standardize = standardize
        self.folds = folds
        self.one_standard_error = one_standard_error
        self.fit_intercept = fit_intercept
        self.impute = impute
        self.splines = splines
        self.max_levels = max_levels
        self.n_jobs = n_jobs

    @property
    def _reading_task(self) -> type[Task]:
        takes_labels = self._task is Regression and self.family in ("binomial", "quasibinomial")
        return Events if takes_labels else self._task

    @property
    def error_kind_(self) -> str:
        """The kind of standard errors."""
        if self._inference_ is None:
            raise AttributeError("Only a GLM that is fitted without a penalty has error_kind_.")
        return self._inference_.kind

    @property
    def _df(self) -> float:
        """Of the tests, which are t tests where the dispersion is estimated, and otherwise z tests."""
        if not FAMILIES[self.family_].has_dispersion:
            return np.inf
        n_clusters = self._tested("tests").n_clusters
        return n_clusters - 1 if n_clusters else self.n_rows_ - len(self._kept)

    def covariance(self) -> Floats:
        """Estimate the covariance of the coefficients, of the kind that `std_errors` names.

        Returns
        -------
        ndarray of shape (terms, terms)
            The matrix, in the order of `tidy`.
        """
        return self._covariance(self._tested("covariance").coefficient_root())

    @documented(LINEAR)
    def tidy(self, conf_level: float = 0.95, exponentiate: bool = False) -> pl.DataFrame:
        """List the coefficients and, without a penalty, their Wald tests and intervals.

        Parameters
        ----------
        $conf_level
        exponentiate : bool, default=False
            Whether the estimates and intervals are ratios: of rates or means on the log link, of odds on the logit
            link, and of hazards on the complementary log-log link.

        Returns
        -------
        polars.DataFrame
            A row for each `term`, with its `estimate`, `std_error`, `statistic`, `p_value`, `conf_low` and `conf_high`.
            An aliased term has nulls.
        """
        check_number("conf_level", conf_level, above=0, below=1)
        check_choice("exponentiate", exponentiate, (True, False))
        if exponentiate and self.link_ not in ("log", "logit", "cloglog"):
            raise YanagiError(f"On the {self.link_} link, exponentiate gives no ratios. Leave it out.")
        self.check_fitted()
        if self._inference_ is None:
            columns = {"estimate": self._coefficients[:, 0]}
        else:
            columns = self._tests(self._inference_.coefficient_root(), self._df, conf_level)
        return self._term_table(as_ratios(columns) if exponentiate else columns)

    def glance(self) -> pl.DataFrame:
        """Summarise the whole fit, as broom does.

        Returns
        -------
        polars.DataFrame
            One row, with the deviances, the log likelihood, AIC, BIC, the `dispersion` and `pearson_chi2`. A penalised
            fit has `alpha`, its `cv_deviance` for each unit of weight, and the slopes that are not 0 as `df`.
        """
        self.check_fitted()
        deviance, null_deviance = self._deviances.tolist()
        facts: dict[str, Any] = {"null_deviance": null_deviance, "df_null": self.n_rows_ - self.design_.intercept}
        tested = self._inference_
        if tested is None:
            facts |= {"alpha": self.alpha_, "cv_deviance": self._held_out_error, "df": self._n_selected}
            facts |= {"deviance": deviance, "nobs": self.n_rows_}
        else:
            n_parameters = len(self._kept) + (FAMILIES[self.family_].has_dispersion or self._estimates_theta)
            facts |= {
                "log_lik": tested.log_likelihood,
                "aic": 2 * n_parameters - 2 * tested.log_likelihood,
                "bic": np.log(self.n_rows_) * n_parameters - 2 * tested.log_likelihood,
                "deviance": deviance,
                "df_residual": self.n_rows_ - len(self._kept),
                "nobs": self.n_rows_,
                "dispersion": tested.dispersion,
                "pearson_chi2": tested.pearson,
            }
        if self.family_ == "negative_binomial":
            facts["theta"] = self.theta_
        return pl.DataFrame([facts]).fill_nan(None)

    def _summary_notes(self) -> list[str]:
        facts = self.glance().row(0, named=True)
        said = {name: number_text(value) for name, value in facts.items()}
        model = f"{said['nobs']} rows; {FAMILIES[self.family_].title} family, {self.link_} link"
        if "theta" in said:
            model += f", theta {said['theta']}"
        deviances = f"Deviance {said['deviance']}, against {said['null_deviance']} with no terms"
        tested = self._inference_
        if tested is None:
            return [model, self._penalty_note(), deviances]
        errors = f"clustered by {tested.n_clusters:,} groups" if tested.n_clusters else tested.kind
        notes = [
            f"{model}; standard errors {errors}; 95% Wald intervals",
            f"{deviances}; dispersion {said['dispersion']}" + (f"; AIC {said['aic']}" if facts["aic"] else ""),
        ]
        spread = tested.pearson / (facts["df_residual"] or np.inf)
        if self.family_ == "poisson" and tested.kind == "classical" and spread > _OVERDISPERSED:
            notes.append(
                f"The counts vary {spread:.1f} times as much as Poisson's, so these errors are too small. Use "
                "family='quasipoisson' or 'negative_binomial', or std_errors='HC1'."
            )
        return notes

    @documented(MODELS)
    def predict_interval(
        self,
        data: TableLike,
        level: float = 0.9,
        *,
        kind: str = "prediction",
        scale: str | None = None,
        offset: ColumnLike | float | None = None,
    ) -> Floats:
        """Predict an interval for each row's new outcome, from held-out errors, or Wald's interval for its mean.

        Parameters
        ----------
        $new_data
        $level
        kind : {"prediction", "confidence"}, default="prediction"
            Whether the interval is for a new observation, or for its mean. The second needs a fit without a penalty.
        $interval_scale
        $new_offset

        Returns
        -------
        $interval
        """
        check_number("level", level, above=0, below=1)
        check_choice("kind", kind, ("prediction", "confidence"))
        check_choice("scale", scale, (None, "original"))
        if kind == "prediction":
            ends = super().predict_interval(data, level, offset=offset)
        else:
            tested = self._tested("confidence intervals")
            features, scores = self._features_and_scores(data, offset)
            variances = self._squared_lengths(features, scores, tested.basis, tested.root) * tested.scale
            reach = inference.t_quantile(self._df, level) * np.sqrt(variances)
            moved = scores[:, None] + np.outer(reach, (-1, 1))
            if self.link_ == "inverse":  # past a score of 0 the mean has no bound
                moved[moved * scores[:, None] < 0] *= -0.0
            ends = self._loss.link.inverse(moved)
        distribution = self._loss.distribution
        return np.sort(self.outcome_.rescale(ends.clip(distribution.lowest, distribution.highest), scale), axis=1)

    @documented(MODELS, LINEAR)
    def augment(
        self,
        data: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        offset: ColumnLike | float | None = None,
    ) -> Any:
        """Add the predicted means and the regression diagnostics to a table.

        Parameters
        ----------
        $new_data
        $true_y
        $row_weights
        $new_offset

        Returns
        -------
        table
            The table, in its own type, with `fitted`. Where the outcome is known, it also has `residual`,
            `deviance_residual` and `pearson_residual`. Without a penalty, `std_residual` (of the deviance), `leverage`
            and `cooks_distance` describe rows that were in the fit.
        """
        table = Table.of(data)
        return with_columns(table, self._augmented(table, y, sample_weight, offset))

    def _augmented(  # type: ignore[override]
        self,
        table: Table,
        y: ColumnLike | None,
        sample_weight: ColumnLike | None = None,
        offset: ColumnLike | float | None = None,
    ) -> dict[str, Any]:
        features, scores = self._features_and_scores(table, offset)
        fitted = self._loss.link.inverse(scores)
        weights = row_weights(table, sample_weight, self._weight_column)
        columns = {"fitted": fitted, **self._rate_columns("fitted", table, offset)}
        if y is None and not table.has(self.outcome_.expression.columns):
            return columns
        truth = self.truth(table, y)
        columns["residual"] = truth - fitted
        if weights is None and self._is_weighted:
            warn(Notice("leverage_needs_weights"))
            return columns
        weights = np.ones(len(truth)) if weights is None else weights
        residuals, information = self._loss.working(truth, scores)
        signs = np.sign(columns["residual"])
        with np.errstate(all="ignore"):
            deviances = self._loss.distribution.deviances(truth, self._loss.means(scores))
            columns["deviance_residual"] = signs * np.sqrt(weights * np.maximum(deviances, 0))
            columns["pearson_residual"] = signs * np.abs(residuals) * np.sqrt(weights * information)
        if self._inference_ is None:
            return columns
        lengths = self._squared_lengths(features, scores, self._inference_.basis, None) * information * weights
        of_pearson, of_deviance = (
            inference.influence(columns[name], lengths, None, self._inference_.dispersion, len(self._kept))
            for name in ("pearson_residual", "deviance_residual")
        )
        return columns | of_pearson | {"std_residual": of_deviance["std_residual"]}

    @documented(MODELS, LINEAR)
    def plot_residuals(
        self,
        data: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        offset: ColumnLike | float | None = None,
    ) -> "Plot":
        """Draw the deviance residuals against the fit, their normal Q-Q plot, their spread, and leverage.

        Parameters
        ----------
        data : table
            The rows that the model was fitted to.
        $true_y
        $row_weights
        $new_offset

        Returns
        -------
        $plot
        """
        from yanagi.plots.linear import diagnostics

        self._tested("residual plots")
        columns = self._augmented(Table.of(data), y, sample_weight, offset)
        return diagnostics(columns | {"residual": columns.get("deviance_residual")}, self.outcome_.label)
