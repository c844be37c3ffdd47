"""Least squares with R's answers."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.number_format import number_text, p_value_text
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import interval_weights
from yanagi.data.frames.conversion import with_columns
from yanagi.data.frames.table import Table
from yanagi.linear import inference
from yanagi.linear.basis import Basis
from yanagi.linear.blocks import Block
from yanagi.linear.least_squares import LeastSquares, least_squares
from yanagi.models.base import Regressor
from yanagi.models.help_text import MODELS
from yanagi.models.linear.base import LinearRegressor
from yanagi.models.linear.family import LeastSquaresFamily
from yanagi.models.linear.glance import glance_table
from yanagi.models.linear.help_text import LINEAR
from yanagi.models.linear.rows import blocks_of, row_weights
from yanagi.models.linear.std_errors import STD_ERRORS, kind_of_errors

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot


@documented(MODELS, LINEAR)
class LinearRegression(Regressor, LinearRegressor):
    """Ordinary or weighted least squares, with the answers of R's `lm`.

    Rows with a missing value are left out, and their predictions are missing.

    Parameters
    ----------
    $formula
    $fit_intercept
    $std_errors
    $n_jobs

    Attributes
    ----------
    $slopes
    $terms_
    error_kind_ : str
        The kind of standard errors that the fit has, such as "classical" or "clustered".
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.LinearRegression("log(price) ~ log(carat)").fit(diamonds)
    >>> model.terms_, model.coef_.round(1).tolist()
    (['log(carat)'], [1.7])
    """

    Family = LeastSquaresFamily

    _root: Floats | None

    def __init__(
        self,
        formula: str | None = None,
        *,
        fit_intercept: bool = True,
        std_errors: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.formula = formula
        self.fit_intercept = fit_intercept
        self.std_errors = std_errors
        self.n_jobs = n_jobs

    def _fit_partitions(self, rows: PartitionedTraining) -> None:
        check_choice("std_errors", self.std_errors, ("auto", *STD_ERRORS))
        rows = self._learn_design(rows, imputes=False, contrasts=True)
        self._check_width()
        blocks = blocks_of(self.design_, rows)
        solution = least_squares(blocks, self.design_.intercept)
        self.solution_ = solution
        self._set_coefficients(solution.coefficients[:, None], solution.basis.kept)
        self._warn_of_aliases()

        header = rows.header
        is_weighted = header.weights is not None or header.weight_scale != 1
        self._log_weights = blocks.map(_log_weights).reduce(sum) if is_weighted else 0.0
        self._usual_weight = header.weight_scale if is_weighted else None
        self._weight_column: str | None = header.weight_column

        n_groups = len(rows.group_codes())
        self.error_kind_ = kind_of_errors(self.std_errors, n_groups)
        self._df = solution.n_rows - solution.rank
        self._root = None
        if self.error_kind_ == "clustered":
            self._df = n_groups - 1
            self._root = inference.clustered_root(solution, blocks)
        elif self.error_kind_ != "classical":
            self._root = inference.sandwich_root(solution, blocks, self.error_kind_)

    def _coefficient_root(self) -> Floats:
        self.check_fitted()
        root = self.solution_.basis.to_coefficients(self._root)
        return self._with_nulls(root * np.sqrt(self.solution_.variance) if self._root is None else root)

    def covariance(self) -> Floats:
        """Estimate the covariance of the coefficients, of the kind that `std_errors` names.

        Returns
        -------
        ndarray of shape (terms, terms)
            The matrix, in the order of `tidy`.
        """
        return self._covariance(self._coefficient_root())

    @documented(LINEAR)
    def tidy(self, conf_level: float = 0.95) -> pl.DataFrame:
        """List the coefficients, with their t tests.

        Parameters
        ----------
        $conf_level

        Returns
        -------
        polars.DataFrame
            A row for each `term`, with its `estimate`, `std_error`, `statistic`, `p_value`, `conf_low` and `conf_high`.
            An aliased term has nulls.
        """
        check_number("conf_level", conf_level, above=0, below=1)
        return self._term_table(self._tests(self._coefficient_root(), self._df, conf_level))

    def glance(self) -> pl.DataFrame:
        """Summarise the whole fit, as broom does.

        Returns
        -------
        polars.DataFrame
            One row, with R², sigma, the F test, the log likelihood, AIC and BIC. Under robust errors the F test is
            Wald's.
        """
        self.check_fitted()
        fit = self.solution_
        explained, residual, n_rows, rank = np.atleast_1d(
            fit.explained_squares, fit.residual_squares, fit.n_rows, fit.rank
        )
        columns = inference.fit_statistics(
            explained,
            residual,
            n_rows=n_rows,
            rank=rank,
            intercept=self.design_.intercept,
            log_weights=self._log_weights,
        )
        if self._root is not None:
            root = self._root[int(self.design_.intercept) :]
            test = inference.wald_test(fit.effects, root @ root.T, len(root), self._df)
            columns["statistic"][0], columns["p_value"][0] = test
        return glance_table(columns, self.design_.intercept)

    def _summary_notes(self) -> list[str]:
        facts = self.glance().row(0, named=True)
        said = {name: number_text(value) for name, value in facts.items() if not isinstance(value, str)}
        errors = f"clustered by {self._df + 1:,} groups" if self.error_kind_ == "clustered" else self.error_kind_
        p_value = p_value_text(facts["p_value"])
        return [
            f"{said['nobs']} rows; standard errors {errors}; 95% intervals",
            f"Residual standard error {said['sigma']} on {said['df_residual']} degrees of freedom",
            f"{self._r_squared_title} {said['r_squared']}, adjusted {said['adj_r_squared']}",
            f"F {said['statistic']} on {said['df']} and {self._df:,} degrees of freedom, p {p_value}",
        ]

    @documented(MODELS, LINEAR)
    def predict_interval(
        self,
        data: TableLike,
        level: float = 0.9,
        *,
        kind: str = "prediction",
        scale: str | None = None,
        sample_weight: ColumnLike | None = None,
        offset: ColumnLike | float | None = None,
    ) -> Floats:
        """Predict an interval for each row, which is exact under the model's assumptions.

        After `calibrate`, a prediction interval comes from those held-out errors instead, unless `sample_weight` is
        given.

        Parameters
        ----------
        $new_data
        $level
        kind : {"prediction", "confidence"}, default="prediction"
            Whether the interval is for a new observation, or for its mean.
        $interval_scale
        $row_weights
            A new observation's variance follows its weight.
        $no_offset

        Returns
        -------
        $interval
        """
        check_number("level", level, above=0, below=1)
        self._check_offset(offset)
        check_choice("kind", kind, ("prediction", "confidence"))
        check_choice("scale", scale, (None, "original"))
        if kind == "confidence" and sample_weight is not None:
            raise YanagiError("sample_weight sets a new observation's variance, so it needs kind='prediction'.")
        if kind == "prediction" and sample_weight is None and self.calibration_:
            return np.asarray(super().predict_interval(data, level, scale=scale))
        features = self.features(data)
        noise = self.solution_.variance
        fitted = self._predict(features)
        lengths = self._squared_lengths(features, fitted, self.solution_.basis, self._root)
        variances = lengths * (noise if self._root is None else 1)
        if kind == "prediction":
            weights = None
            if not isinstance(data, Columns):
                weights = row_weights(Table.of(data), sample_weight, self._weight_column)
            with np.errstate(divide="ignore", invalid="ignore"):
                variances += noise / interval_weights(weights, self._usual_weight or 1)
        reach = inference.t_quantile(self._df, level) * np.sqrt(variances)
        return np.sort([self.outcome_.rescale(fitted + side * reach, scale) for side in (-1, 1)], axis=0).T

    @documented(MODELS, LINEAR)
    def augment(
        self,
        data: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        offset: ColumnLike | float | None = None,
    ) -> Any:
        """Add the predictions and the regression diagnostics to a table.

        Parameters
        ----------
        $new_data
        $true_y
        $row_weights
        $no_offset

        Returns
        -------
        table
            The table, in its own type, with `fitted`. Where the outcome is known, it also has `residual`,
            `std_residual`, `leverage` and `cooks_distance`. The last three describe rows that were in the fit.
        """
        self._check_offset(offset)
        table = Table.of(data)
        return with_columns(table, self._augmented(table, y, sample_weight))

    def _augmented(  # type: ignore[override]
        self, table: Table, y: ColumnLike | None, sample_weight: ColumnLike | None = None
    ) -> dict[str, Any]:
        features = self.features(table)
        fitted = self._predict(features)
        weights = row_weights(table, sample_weight, self._weight_column)
        if y is None and not table.has(self.outcome_.expression.columns):
            return {"fitted": fitted}
        columns = {"fitted": fitted, "residual": self.truth(table, y) - fitted}
        if weights is None and self._usual_weight is not None:
            warn(Notice("leverage_needs_weights"))
            return columns
        fit = self.solution_
        lengths = self._squared_lengths(features, fitted, self.solution_.basis, None)
        return columns | inference.influence(columns["residual"], lengths, weights, fit.variance, fit.rank)

    @documented(MODELS, LINEAR)
    def plot_residuals(
        self, data: TableLike, y: ColumnLike | None = None, sample_weight: ColumnLike | None = None
    ) -> "Plot":
        """Draw R's four diagnostic plots: residuals against the fit, normal Q-Q, spread, and leverage.

        Parameters
        ----------
        data : table
            The rows that the model was fitted to.
        $true_y
        $row_weights

        Returns
        -------
        $plot
        """
        from yanagi.plots.linear import diagnostics

        columns = self._augmented(Table.of(data), y, sample_weight)
        return diagnostics(columns, self.outcome_.label)

    def _state(self) -> dict[str, Any]:
        fit = self.solution_
        return super()._state() | {
            "shift": fit.basis.shift,
            "inverse": fit.basis.inverse,
            "effects": fit.effects,
            "residual_squares": fit.residual_squares,
            "inflation": float(fit.inflation),
            "log_weights": self._log_weights,
            "usual_weight": self._usual_weight,
            "weight_column": self._weight_column,
            "std_errors": self.error_kind_,
            "df": int(self._df),
            "root": self._root,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        rank = len(self._kept)
        number = storage.checked_number

        def array(name: str, *shape: int) -> Floats:
            return storage.checked_array(state[name], np.float64, *shape)

        basis = Basis(kept=self._kept, shift=array("shift", self.design_.width), inverse=array("inverse", rank, rank))
        effects = array("effects", rank - self.design_.intercept)
        squares = number(state["residual_squares"], 0)
        self.solution_ = LeastSquares(
            coefficients=self._coefficients[:, 0],
            basis=basis,
            residual_squares=squares,
            effects=effects,
            n_rows=self.n_rows_,
            inflation=number(state["inflation"]),
        )
        self._log_weights = number(state["log_weights"])
        self._df = number(state["df"], 0, 2**62, whole=True)
        self._usual_weight = None if state["usual_weight"] is None else number(state["usual_weight"], 0)
        self._weight_column = state["weight_column"]
        self.error_kind_ = state["std_errors"]
        storage.require(
            self.error_kind_ in STD_ERRORS and isinstance(self._weight_column, str | None), "a name is not valid"
        )
        self._root = None if state["root"] is None else array("root", rank, rank)


def _log_weights(block: Block) -> float:
    return float(np.log(np.asarray(block.weights)).sum())
