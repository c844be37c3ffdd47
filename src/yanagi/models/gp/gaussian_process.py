"""Gaussian process regression."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import ColumnLike, Floats, SeedLike, TableLike
from yanagi.data.fitting.training import interval_weights, read_new_weights
from yanagi.gp.kernel import Kernel
from yanagi.models.base import Regressor
from yanagi.models.gp.base import ProcessModel
from yanagi.models.gp.family import GaussianProcessFamily
from yanagi.models.gp.process import check_joint_fits, draw
from yanagi.models.gp.views import hyperparameter_table, plot_predictions, plotted_rows
from yanagi.models.help_text import MODELS

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot


@documented(MODELS)
class GaussianProcess(Regressor, ProcessModel):
    """Gaussian process regression, which says how sure it is of each prediction.

    Parameters
    ----------
    kernel : Kernel or function, optional
        One of `yanagi.kernels`, or a function of two matrices. By default it is a Matérn kernel, or RBF where the data
        are clearly smoother, with a length scale for each column. A weak prior keeps those near one another.
    noise : float or "auto", default="auto"
        The variance of a row of weight 1 around the function. `"auto"` is a tenth of the outcome's.
    optimize : bool or "kernel", default=True
        True learns the kernel's numbers and the noise by maximum likelihood, so that those given are only one starting
        point, though a noise of 0 stays 0. `"kernel"` holds the noise fixed, and False holds everything.
    normalize : bool, default=True
        Whether to z-score the inputs and the outcome. The kernel's numbers and `noise` are then in those scaled units,
        except for a period. `tidy()` has them all in the columns' own.
    method : {"auto", "exact", "vecchia", "centres"}, default="auto"
        `"vecchia"` conditions each row on its neighbours, and suits large tables. `"auto"` does so past 5,000 rows. Up
        to there it is exact, but learns its hyperparameters from at most 2,000 rows. `"centres"` keeps averages of four
        rows in place of the rows, so that its file holds none of them.
    n_neighbors : int, default=30
        The neighbours of each row in Vecchia's likelihood. A prediction uses four times as many.
    $formula
    $random_state
    $n_jobs

    Attributes
    ----------
    kernel_ : Kernel
        The kernel as it was learned, in the same units as `kernel`.
    noise_ : float
        The noise as it was learned, in the same units as `noise`.
    method_ : {"exact", "vecchia", "centres"}
        The method that was used.
    log_marginal_likelihood_ : float
        The log density of all training outcomes, in their own units. For Vecchia it is computed when first read, and on
        centres it is NaN.
    optimism_ : float
        The factor by which intervals raise a new row's variance because the noise was learned, or else 1.
    jitter_ : float
        The variance that had to be added to every row to solve the equations.
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.GaussianProcess(formula="log(price) ~ carat").fit(diamonds[::5])
    >>> mean, std = model.predict({"carat": [1.0, 10.0]}, return_std=True)
    >>> bool(std[0] < std[1])  # it has seen nothing like the second
    True
    """

    Family = GaussianProcessFamily

    def __init__(
        self,
        kernel: Kernel | Callable[..., Any] | float | None = None,
        noise: float | str = "auto",
        optimize: bool | str = True,
        normalize: bool = True,
        method: str = "auto",
        *,
        n_neighbors: int = 30,
        formula: str | None = None,
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.optimize = optimize
        self.normalize = normalize
        self.method = method
        self.n_neighbors = n_neighbors
        self.formula = formula
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def log_marginal_likelihood_(self) -> float:
        """Of all training rows, with the outcome in its own units. For Vecchia it is computed when first read.

        It is NaN on centres, where the rows are gone.
        """
        self.check_fitted()
        if self.method_ == "centres":
            return np.nan
        return self.posterior_.log_likelihood(self.n_jobs) - self.n_rows_ * float(np.log(self.scaling_.outcome_spread))

    @documented(MODELS)
    def predict(
        self,
        X: TableLike,
        scale: str | None = None,
        *,
        return_std: bool = False,
        return_cov: bool = False,
        include_noise: bool = True,
        offset: ColumnLike | float | None = None,
    ) -> Any:
        """Predict the mean for each row, and on request its uncertainty.

        Parameters
        ----------
        $new_X
        $scale
        return_std : bool, default=False
            Whether to return the standard deviations too. They are on the formula's scale, so this does not go with
            `scale`.
        return_cov : bool, default=False
            Whether to return the full covariance in their place.
        include_noise : bool, default=True
            Whether those are of a new observation of weight 1, or with False of the function alone.
        $no_offset

        Returns
        -------
        ndarray or pair of ndarrays
            The means, alone or with the standard deviations or the covariance matrix.
        """
        self._check_offset(offset)
        if not (return_std or return_cov):
            if not include_noise:
                raise YanagiError("include_noise is for return_std or return_cov. Ask for one, or leave it out.")
            return super().predict(X, scale)
        if return_std and return_cov:
            raise YanagiError(
                "Ask for return_std or return_cov, not both: the variances are the covariance's diagonal."
            )
        if scale is not None:
            raise YanagiError("Deviations are on the formula's scale. Use predict_interval(data, scale='original').")
        features = self.features(X)
        if return_std:
            return self._process().mean_and_std(features, noise_share=1.0 if include_noise else 0.0)
        return self._process().mean_and_covariance(features, include_noise)

    @documented(MODELS)
    def predict_interval(
        self,
        data: TableLike,
        level: float = 0.9,
        *,
        scale: str | None = None,
        include_noise: bool = True,
        sample_weight: ColumnLike | None = None,
        offset: ColumnLike | float | None = None,
    ) -> Floats:
        """Predict an interval for each row.

        Parameters
        ----------
        $new_data
        $level
        $interval_scale
        include_noise : bool, default=True
            Whether the interval is for a new observation, or with False for the function alone.
        sample_weight : str or array, optional
            The new observations' weights, which set their noise. By default each has weight 1, or the training rows'
            mean weight if that is lower.
        $no_offset

        Returns
        -------
        $interval
        """
        self._check_offset(offset)
        check_choice("scale", scale, (None, "original"))
        if sample_weight is not None and not include_noise:
            raise YanagiError("sample_weight sets a new row's noise, so it does not go with include_noise=False.")
        if include_noise and sample_weight is None and self.calibration_:
            return np.asarray(super().predict_interval(data, level, scale=scale))
        weights = interval_weights(read_new_weights(data, sample_weight), self.weight_scale_)
        with np.errstate(divide="ignore"):
            noise_share = self.weight_scale_ / weights if include_noise else 0.0
        features = self.features(data)
        ends = np.column_stack(self._process().band(features, level, noise_share)[1:])
        return ends if scale is None else np.sort(self.outcome_.rescale(ends.ravel(), scale).reshape(-1, 2), axis=1)

    @documented()
    def sample_y(
        self,
        X: TableLike,
        n_samples: int = 1,
        random_state: SeedLike = 0,
        *,
        prior: bool = False,
        include_noise: bool = False,
    ) -> Floats:
        """Draw random functions from the posterior or the prior.

        Before `fit`, they come from `kernel` as it was given.

        Parameters
        ----------
        X : table
            The rows at which the functions are drawn. Before `fit`, it is a matrix of numbers.
        n_samples : int, default=1
            The number of functions.
        $random_state
        prior : bool, default=False
            Whether to draw from the learned prior in place of the posterior.
        include_noise : bool, default=False
            Whether to add the noise of new observations.

        Returns
        -------
        ndarray of shape (rows, n_samples)
            A function in each column.
        """
        check_number("n_samples", n_samples, at_least=1, whole=True)
        if self.__sklearn_is_fitted__():
            return self._process().sample(
                self.features(X), n_samples, random_state, include_noise=include_noise, prior=prior
            )
        from sklearn.utils import check_array

        points = check_array(X, dtype=np.float64)
        check_joint_fits(len(points))
        if include_noise:
            check_number("Before fit, noise", self.noise, at_least=0)
        covariance = self._kernels()[0].for_columns(np.arange(points.shape[1])).matrix(points, points)
        np.fill_diagonal(covariance, covariance.diagonal() + (float(self.noise) if include_noise else 0))
        return draw(np.zeros(len(points)), covariance, n_samples, random_state)

    def tidy(self) -> pl.DataFrame:
        """List the hyperparameters.

        Returns
        -------
        polars.DataFrame
            A row for each `term`, with its `estimate` in the units of the columns and of the outcome.
        """
        self.check_fitted()
        return hyperparameter_table(self._process())

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            One row, which includes the `method`, the log marginal likelihood as `log_lik`, and the noise's standard
            deviation as `sigma`.
        """
        return (
            super()
            .glance()
            .with_columns(
                method=pl.lit(self.method_),
                log_lik=self.log_marginal_likelihood_,
                sigma=self.posterior_.noise**0.5 * self.scaling_.outcome_spread,
            )
        )

    @documented(MODELS)
    def plot(
        self,
        data: TableLike | None = None,
        y: ColumnLike | None = None,
        *,
        column: str | None = None,
        level: float = 0.9,
        include_noise: bool = True,
    ) -> "Plot":
        """Draw the mean and its band over the data, or with several inputs, each row's truth and interval.

        Parameters
        ----------
        data : table, optional
            The rows to draw, of which at most 500 are shown. By default they are the training rows.
        $true_y
        column : str, optional
            The column to draw along. By default it is the first.
        $level
        include_noise : bool, default=True
            Whether the band is for a new observation, or with False for the function alone.

        Returns
        -------
        $plot
        """
        self.check_fitted()
        if data is None and y is not None:
            raise YanagiError("y needs data. Pass both, or neither to draw the training rows.")
        if data is None and self.method_ == "centres":
            raise YanagiError("A Gaussian process on centres keeps no training rows to draw. Pass data.")
        rows = self.plotted_rows_
        if data is not None:
            features = self.features(data)
            truth = self.truth(data, y)
            rows = plotted_rows(features, truth, np.random.default_rng(0).permutation(len(truth)))
        return plot_predictions(
            self._process(), rows, name=column, outcome=self.outcome_.label, level=level, include_noise=include_noise
        )
