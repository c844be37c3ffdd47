"""What a search found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.terminal import fit_to_print
from yanagi.core.wording import counted, listing
from yanagi.data.names import unique_names
from yanagi.models.base import Model
from yanagi.models.estimator import clone
from yanagi.selection.evaluation import stated_scale
from yanagi.selection.help_text import RESAMPLING
from yanagi.selection.resampling.resampled import Resampled, Scoring, mean_and_error
from yanagi.selection.tuning.spaces import Settings, full_name, simpler_direction

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_MOST_NUMBERS_AS_TEXT = 6


def with_settings(model: Any, settings: Settings) -> Any:
    """An unfitted copy of `model` with these settings, named as `full_name` allows."""
    copy = clone(model)
    known = model.get_params()
    return copy.set_params(**{full_name(name, known): clone(value, safe=False) for name, value in settings.items()})


def _setting_column(name: str, values: list[Any], for_plot: bool) -> pl.Series:
    """Numbers, booleans or text. A plot of many numbers leaves out the odd word among them."""
    numbers = [value if isinstance(value, Real) and not isinstance(value, bool) else None for value in values]
    if None not in numbers or (for_plot and len(set(numbers) - {None}) > _MOST_NUMBERS_AS_TEXT):
        return pl.Series(name, numbers, strict=False)
    return pl.Series(name, values if set(map(type, values)) == {bool} else list(map(_text, values)))


def _text(value: Any) -> str:
    return ", ".join(f"{name} {each}" for name, each in value.items()) if isinstance(value, dict) else str(value)


@documented()
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Search:
    """The candidates that `tune` tried, numbered from 1.

    `search[number]` is one candidate's result, as from `cross_validate`. The best of many scores flatters its
    candidate, so report its score on test rows.

    Attributes
    ----------
    best_params : dict
        The settings with the best mean score.
    best_model : model
        An unfitted copy of the model with those settings.
    table : polars.DataFrame
        The `summary` of the leading metric alone.
    model : model
        The model that was tuned.
    candidates : dict of dict
        Each candidate's settings, by its number.
    results : dict of Resampled
        Each candidate's result, by its number.
    failures : dict of str
        The cause, for each candidate that could not be fitted.

    Examples
    --------
    $diamonds
    >>> search = yg.tune(yg.TreeRegressor(formula="log(price) ~ ."), diamonds, grid={"max_depth": [1, 4]})
    >>> search.fit_best().get_depth()
    4
    """

    model: Any
    candidates: dict[int, Settings]
    results: dict[int, Resampled]
    failures: dict[int, str]
    scoring: Scoring
    fit: Callable[[Any], Model]
    """Fits a model to all the rows of the search."""

    def __getitem__(self, number: int) -> Resampled:
        if number not in self.results:
            raise YanagiError(f"There is no result for candidate {number!r}. {self.failures.get(number, '')}".strip())
        return self.results[number]

    def _dropped(self, number: int) -> bool:
        return len(self.results[number].fits) < len(self.scoring.folds)

    def _loss_and_error(self, number: int, position: int) -> tuple[float, float]:
        mean, error, _ = mean_and_error(self.results[number].scores[:, position])
        return np.inf if np.isnan(mean) else self.scoring.metrics[position].sign * mean, float(np.nan_to_num(error))

    def _ranked(self, metric: str | None) -> list[int]:
        """Best first, and those dropped early last: a mean over fewer folds is not comparable."""
        position = self.scoring.position(metric)
        return sorted(self.results, key=lambda number: (self._dropped(number), self.results[number].loss(position)))

    @documented(RESAMPLING)
    def select_best(self, metric: str | None = None) -> Settings:
        """Choose the settings with the best mean score.

        Parameters
        ----------
        $ranking_metric

        Returns
        -------
        dict
            The settings, by name.
        """
        ranked = self._ranked(metric)
        position = self.scoring.position(metric)
        if self._loss_and_error(ranked[0], position)[0] == np.inf:
            raise YanagiError(f"{self.scoring.metrics[position].name} is undefined in every fold. Use another metric.")
        return dict(self.candidates[ranked[0]])

    @documented(RESAMPLING)
    def select_simplest(self, by: str | Sequence[str] | None = None, metric: str | None = None) -> Settings:
        """Choose the simplest settings whose mean score is within one standard error of the best.

        Parameters
        ----------
        by : str or list of str, optional
            The settings that decide, in order. Write `"max_depth"` if smaller is simpler, and `"-alpha"` if larger is.
            By default they are those searched whose direction is known. None and words count as the most complex
            values.
        $ranking_metric

        Returns
        -------
        dict
            The settings, by name.
        """
        names = list(self._values)
        if not names:
            return self.select_best(metric)
        if by is None:
            order = [(name, simpler_direction(self.model, full_name(name, self.model.get_params()))) for name in names]
        else:
            given = [by] if isinstance(by, str) else by
            order = [(full_name(each.lstrip("-"), names), -1 if each.startswith("-") else 1) for each in given]
        order = [(name, direction) for name, direction in order if direction]
        if not order:
            raise YanagiError(
                f"Say which way is simpler for {listing(names)}: select_simplest(by='name') or by='-name'."
            )
        ranked = self._ranked(metric)
        position = self.scoring.position(metric)
        limit = sum(self._loss_and_error(ranked[0], position))
        n_undefined = self.results[ranked[0]].loss(position)[0]
        near = [k for k in ranked if not self._dropped(k) and self.results[k].loss(position) <= (n_undefined, limit)]

        def complexity(number: int) -> list[float]:
            values = [(self._values[name][number], direction) for name, direction in order]
            return [direction * float(value) if isinstance(value, Real) else np.inf for value, direction in values]

        return dict(self.candidates[min(near, key=complexity)])

    @property
    def best_params(self) -> Settings:
        """The settings with the best mean score."""
        return self.select_best()

    @property
    def best_model(self) -> Any:
        """An unfitted copy of the model with `best_params`."""
        return with_settings(self.model, self.best_params)

    def fit_best(self, settings: Settings | None = None, *, simplest: bool = False) -> Model:
        """Fit the model to all the rows of the search, by default with the best settings.

        Parameters
        ----------
        settings : dict, optional
            Other settings to fit with.
        simplest : bool, default=False
            Whether to take the settings of `select_simplest()`.

        Returns
        -------
        Model
            A new fitted model.
        """
        if settings is not None and simplest:
            raise YanagiError("Pass either settings or simplest=True.")
        if settings is None:
            settings = self.select_simplest() if simplest else self.best_params
        return self.fit(with_settings(self.model, settings))

    @cached_property
    def _values(self) -> dict[str, dict[int, Any]]:
        """Each searched setting's value in each candidate, which is the model's own where it does not set it."""
        own = self.model.get_params()
        names = dict.fromkeys(name for each in self.candidates.values() for name in each)
        usual = {name: own[full_name(name, own)] for name in names}
        return {name: {k: each.get(name, usual[name]) for k, each in self.candidates.items()} for name in names}

    def _settings_table(self, numbers: list[int], for_plot: bool = False) -> pl.DataFrame:
        columns = (
            _setting_column(name, [values[k] for k in numbers], for_plot) for name, values in self._values.items()
        )
        return pl.DataFrame(list(columns))

    def summary(self, metric: str | None = None) -> pl.DataFrame:
        """Rank the candidates.

        Parameters
        ----------
        metric : str, optional
            The one metric to show and to rank by. By default all are shown, and the leading one ranks.

        Returns
        -------
        polars.DataFrame
            Each `candidate`'s settings, best first, with each `metric`'s `mean` and `std_error` over `n` folds, and its
            `fit_seconds`. `dropped` marks those that a race stopped early.
        """
        numbers = self._ranked(metric)
        metrics = self.scoring.metrics
        leading = self.scoring.position(metric)
        positions = [leading] + [k for k in range(len(metrics)) if k != leading and metric is None]
        rows = [
            (metrics[k].name, *mean_and_error(result.scores[:, k]), result.fit_seconds, self._dropped(number), number)
            for number, result in zip(numbers, map(self.__getitem__, numbers), strict=True)
            for k in positions
        ]
        scores = self.scoring.table(rows, ["metric", "mean", "std_error", "n", "fit_seconds", "dropped", "candidate"])
        settings = self._settings_table(scores["candidate"].to_list())
        settings.columns = unique_names(settings.columns, scores.columns)
        return pl.DataFrame([*settings, *scores])

    @property
    def table(self) -> pl.DataFrame:
        """`summary` of the leading metric alone."""
        return self.summary(self.scoring.leading.name)

    @documented(RESAMPLING)
    def plot(self, metric: str | None = None) -> "Plot":
        """Draw the mean score against each setting.

        Parameters
        ----------
        $ranking_metric

        Returns
        -------
        $plot
        """
        from yanagi.plots.resampling import search_results

        if not self._values:
            return self[1].plot()
        scores = self.summary(metric or self.scoring.leading.name)
        standing = ["best"] + ["dropped early" if dropped else "other" for dropped in scores["dropped"][1:]]
        settings = self._settings_table(scores["candidate"].to_list(), for_plot=True)
        title = f"{scores['metric'][0]} of {self.scoring.outcome.label}"
        return search_results(scores.with_columns(standing=pl.Series(standing)), settings, title)

    __str__ = fit_to_print

    def __repr__(self) -> str:
        with pl.Config(tbl_cols=-1, tbl_width_chars=160, float_precision=4):
            shown = self.table.drop("metric", "dropped", "candidate", *stated_scale(self.scoring.outcome)).head(10)
            count = counted(len(self.candidates), "candidate")
            if self.failures:
                count += f" ({len(self.failures)} failed)"
            return f"{count} by {self.scoring.leading.name} of {self.scoring.outcome.label}\n{shown}"

    def _repr_html_(self) -> str:
        return self.table._repr_html_()
