"""The linear model for classes."""

from typing import Any

import numpy as np
import polars as pl

from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.number_format import number_text
from yanagi.core.types import ClassWeightLike, ColumnLike, Floats, FoldsLike, Label, TableLike
from yanagi.core.wording import listing
from yanagi.data.frames.values import level_text
from yanagi.linear.inference import coefficient_tests
from yanagi.models.base import Classifier
from yanagi.models.help_text import MODELS
from yanagi.models.linear.coefficient_table import as_ratios
from yanagi.models.linear.family import LogisticFamily
from yanagi.models.linear.help_text import LINEAR
from yanagi.models.linear.logistic_fitting import LogisticModel
from yanagi.models.linear.path_model import USUAL_MAX_LEVELS


@documented(MODELS, LINEAR)
class LogisticRegression(Classifier, LogisticModel):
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
        max_levels: int = USUAL_MAX_LEVELS,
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

    @property
    def error_kind_(self) -> str:
        """The kind of standard errors."""
        self.check_fitted()
        return self._error_kind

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
        return self._features_and_scores(X, offset)[1]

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
        has_many = estimates.shape[1] > 1
        first = 1 if has_many and self._std_errors is not None else 0  # the others are set against the first class
        tables = []
        for k in range(first, estimates.shape[1]):
            columns = {"estimate": estimates[:, k]}
            if self._std_errors is not None:
                std_errors = self._with_nulls(self._std_errors)[:, k]
                columns = coefficient_tests(estimates[:, k], std_errors, np.inf, conf_level)
            table = self._term_table(as_ratios(columns) if exponentiate else columns)
            if has_many:
                label = level_text(self.classes_.tolist()[k])
                table = table.select(pl.lit(label).alias("class"), pl.all())
            tables.append(table)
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
