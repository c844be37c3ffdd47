"""Many models at once: several named ones, one for each group of rows, or both."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.terminal import fit_to_print
from yanagi.core.types import ClientLike, ColumnLike, ModelsLike, TableLike
from yanagi.core.wording import counted, listing
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.frames.conversion import with_columns
from yanagi.data.frames.table import Table, take_rows
from yanagi.data.names import unique_names
from yanagi.grouped import display
from yanagi.grouped.fits import GroupedFits
from yanagi.grouped.groups import Groups
from yanagi.models.foreign.adapter import adapted
from yanagi.models.foreign.tables import selected
from yanagi.models.text_table import TextTable
from yanagi.parallel.remote import executor_for
from yanagi.parallel.threads import limited_to
from yanagi.recipes.workflow import Workflow

if TYPE_CHECKING:
    from yanagi.models.base import Model
    from yanagi.plots.chart import Plot


@documented()
def fit_many(
    models: ModelsLike,
    data: TableLike,
    by: str | Sequence[str] | None = None,
    *,
    y: ColumnLike | None = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    n_jobs: int | None = None,
    client: ClientLike | None = None,
) -> "ManyFits":
    """Fit one model, or each of several, to each group of rows.

    Parameters
    ----------
    models : model, or dict or list of models
        Our models or scikit-learn's. They are copied, not changed.
    $data
    by : str or list of str, optional
        The columns whose values make the groups. They are never predictors, and a missing value is a group. By default
        each model is fitted once, to all the rows.
    $y
    $sample_weight
    groups : str or array, optional
        What each model's `fit` takes as `groups`, such as the clusters of its standard errors.
    time : str or array, optional
        What each model's `fit` takes as `time`.
    $n_jobs
    $client

    Returns
    -------
    ManyFits
        The fits. Those that failed are listed in its `failures`, and it is an error only if all did.

    Examples
    --------
    $diamonds
    >>> fits = yg.fit_many(yg.LinearRegression("log(price) ~ log(carat)"), diamonds, by="cut")
    >>> fits.tidy().columns[:4]
    ['model', 'cut', 'term', 'estimate']
    """
    named = _named(models)
    table = Table.of(data)
    by = [by] if isinstance(by, str) else list(dict.fromkeys(() if by is None else by))
    if not table.n_rows:
        raise YanagiError("The table has no rows, so there is nothing to learn from.")
    if not all(isinstance(name, str) for name in by) or (by and not table.named):
        raise YanagiError("by must name columns of a data frame. Add the groups to the table as a column.")
    rows = Dataset.of(table, y=y, sample_weight=sample_weight, groups=groups, time=time)
    for role, given in rows.roles.items():
        table.beside(given, role)  # a mistake here is no group's fault
    found = Groups.learn(table, by)
    inputs = _without(rows, by)
    with executor_for(client, n_jobs) as executor, limited_to(None if client else n_jobs):
        fitted = {
            name: GroupedFits(model=model, rows=inputs, groups=found).fit(name, executor)
            for name, model in named.items()
        }
    fits = ManyFits(rows, found, fitted)
    failures = [(name, *failure) for name, each in fitted.items() for failure in each.failures.items()]
    if len(failures) == len(fits):
        raise failures[0][2]
    if failures:
        name, group, cause = failures[0]
        warn(
            Notice(
                "fits_failed",
                n_failed=len(failures),
                n_fits=len(fits),
                first=_label(name, group, found, len(fitted)),
                cause=str(cause),
            )
        )
    return fits


def _without(dataset: Dataset, names: list[str]) -> Dataset:
    """Without the columns that make the groups, which would otherwise count as predictors."""
    needed = [given for role, given in dataset.roles.items() if isinstance(given, str) and role != "y"]
    kept = [name for name in dataset.table.names if name not in names or name in needed]
    return replace(dataset, table=Table(selected(dataset.table, kept)))


def _named(models: Any) -> dict[str, "Model"]:
    if isinstance(models, Mapping):
        named = {str(name): adapted(model) for name, model in models.items()}
    else:
        listed = models if isinstance(models, list | tuple) else [models]
        names = unique_names(str(getattr(model, "formula", None) or type(model).__name__) for model in listed)
        named = dict(zip(names, map(adapted, listed), strict=True))
    if not named:
        raise YanagiError("There are no models to fit. Pass one model, or a dict of named ones.")
    return named


@documented()
class ManyFits:
    """Models fitted to groups of rows, as `fit_many` returns them.

    Its tables start with `model` and the groups' keys. One fitted model is `fits[name]` without groups, `fits[key]`
    with one model, and otherwise `fits[name, key]`.

    Attributes
    ----------
    names : list of str
        The models' names.
    groups : polars.DataFrame
        The keys of each group.
    failures : polars.DataFrame
        A row for each fit that failed, with its `error`.

    Examples
    --------
    $diamonds
    >>> fits = yg.fit_many(yg.LinearRegression("price ~ carat"), diamonds, by="cut")
    >>> len(fits), fits["Ideal"].terms_
    (5, ['carat'])
    """

    def __init__(self, rows: Dataset, groups: Groups, fits: dict[str, GroupedFits]) -> None:
        self._rows = rows
        self._groups = groups
        self._fits = fits

    def __len__(self) -> int:
        return len(self._fits) * len(self._groups)

    @property
    def names(self) -> list[str]:
        """The models' names."""
        return list(self._fits)

    @property
    def groups(self) -> pl.DataFrame:
        """The keys of each group."""
        return self._groups.keys

    @property
    def failures(self) -> pl.DataFrame:
        """A row for each fit that failed, with the `error`."""

        def listed(fits: GroupedFits) -> tuple[NDArray[np.intp], pl.DataFrame]:
            errors = pl.Series("error", list(map(str, fits.failures.values())), pl.String)
            return np.array(list(fits.failures), np.intp), errors.to_frame()

        return self._keyed({name: listed(fits) for name, fits in self._fits.items()})

    def __getitem__(self, key: Any) -> "Model":
        """One fitted model: `fits[name]` without groups, `fits[key]` with one model, and else `fits[name, key]`."""
        key = key if isinstance(key, tuple) else (key,)
        name = self.names[0]
        if len(self._fits) > 1 or len(key) > self._groups.keys.width:
            name = key[0]
            key = key[1:]
            check_choice("The model's name", name, self._fits)
        return self._fits[name].own(self._groups.find(key))

    __iter__ = None  # indexing is by key, so Python must not try 0, 1, ...

    def _keyed(self, parts: dict[str, tuple[NDArray[np.intp], pl.DataFrame]]) -> pl.DataFrame:
        keys = self._groups.keys
        body = pl.concat([table for _, table in parts.values()], how="diagonal_relaxed")
        models = pl.concat(
            [pl.repeat(name, len(groups), dtype=pl.String, eager=True) for name, (groups, _) in parts.items()]
        )
        ours = [models.alias("model"), *body]
        model, *rest = map(pl.Series.alias, ours, unique_names([column.name for column in ours], keys.columns))
        groups = np.concatenate([groups for groups, _ in parts.values()])
        return pl.DataFrame([model, *keys[groups], *rest])

    def _tidied(self, conf_level: float) -> dict[str, tuple[NDArray[np.intp], pl.DataFrame]]:
        check_number("conf_level", conf_level, above=0, below=1)

        def tidy(fit: Any) -> Any:
            fit = fit.model_ if isinstance(fit, Workflow) else fit
            has_intervals = "conf_level" in inspect.signature(fit.tidy).parameters
            return fit.tidy(conf_level=conf_level) if has_intervals else fit.tidy()

        return {name: fits.stacked(tidy) for name, fits in self._fits.items()}

    def _glanced(self) -> dict[str, tuple[NDArray[np.intp], pl.DataFrame]]:
        return {name: fits.stacked(lambda fit: fit.glance()) for name, fits in self._fits.items()}

    def tidy(self, conf_level: float = 0.95) -> pl.DataFrame:
        """Stack every fit's `tidy` table.

        Parameters
        ----------
        conf_level : float, default=0.95
            The level of the confidence intervals, for the models that have them.

        Returns
        -------
        polars.DataFrame
            A row for each part of each fit.
        """
        return self._keyed(self._tidied(conf_level))

    def glance(self) -> pl.DataFrame:
        """Stack every fit's `glance` table.

        Returns
        -------
        polars.DataFrame
            A row for each fit.
        """
        return self._keyed(self._glanced())

    def augment(
        self, data: TableLike | None = None, y: ColumnLike | None = None, sample_weight: ColumnLike | None = None
    ) -> Any:
        """Add each row's prediction by its group's model to a table.

        Parameters
        ----------
        data : table, optional
            Rows with the predictors and the groups' keys. By default it is the training table.
        y : str or array, optional
            The outcome of `data`. By default it is read from the column that was fitted to.
        sample_weight : str or array, optional
            The weights of `data`. By default they are read from the column that the fit took them from.

        Returns
        -------
        table
            The rows, once for each model, with `model` and the columns that its `augment` adds.
        """
        rows = self._rows
        codes = self._groups.codes
        if data is not None:
            table = Table.of(data)

            def or_column(given: Any, fitted: Any) -> Any:
                return fitted if given is None and isinstance(fitted, str) and fitted in table.positions else given

            rows = Dataset(
                table=table, y=or_column(y, rows.y), sample_weight=or_column(sample_weight, rows.sample_weight)
            )
            codes = self._groups.match(table)
        elif y is not None or sample_weight is not None:
            raise YanagiError("y and sample_weight belong to data. Pass the table too, or leave them out.")
        parts = [
            fits.augmented(rows, codes).select(pl.lit(name).alias("model"), pl.all())
            for name, fits in self._fits.items()
        ]
        repeated = (
            rows.table if len(parts) == 1 else take_rows(rows.table.data, np.tile(np.arange(len(codes)), len(parts)))
        )
        return with_columns(repeated, pl.concat(parts, how="diagonal_relaxed").to_dict())

    def predict(self, data: TableLike, model: str | None = None, scale: str | None = None) -> NDArray[Any]:
        """Predict each row by its group's model.

        Parameters
        ----------
        data : table
            Rows with the predictors and the groups' keys.
        model : str, optional
            The name of the one model to use. By default all are used.
        scale : {"original", "mean"}, optional
            It undoes the outcome's transform, as in a model's `predict`.

        Returns
        -------
        ndarray
            A prediction for each row, with a column for each of several models. It is missing where a group has no
            model.
        """
        check_choice("model", model, (None, *self._fits))
        check_choice("scale", scale, (None, "original", "mean"))
        table = Table.of(data)
        codes = self._groups.match(table)
        names = self.names if model is None else [model]
        columns = [self._fits[name].predict(Dataset(table=table), codes, scale) for name in names]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def summary(self, digits: int = 4, max_fits: int | None = 8) -> TextTable:
        """Set the coefficients side by side, each above its standard error.

        Parameters
        ----------
        digits : int, default=4
            The number of significant digits.
        max_fits : int or None, default=8
            The most fits to show, or None for all.

        Returns
        -------
        TextTable
            A table that prints, shows in a notebook, and has `to_text`, `to_markdown` and `to_html`.
        """
        check_number("digits", digits, at_least=1, at_most=17, whole=True)
        check_number("max_fits", max_fits, at_least=1, whole=True, also=(None,))
        tidied = self._tidied(0.95)
        glanced = self._glanced()
        fitted = [(name, group) for name, (groups, _) in glanced.items() for group in groups.tolist()]
        columns = [
            (
                _label(name, group, self._groups, len(self._fits)),
                *(table.filter(groups == group) for groups, table in (tidied[name], glanced[name])),
            )
            for name, group in fitted[:max_fits]
        ]
        notes = [f"{counted(len(fitted) - len(columns), 'more fit')} not shown."] * (len(columns) < len(fitted))
        notes += [f"{counted(len(self) - len(fitted), 'fit')} failed."] * (len(fitted) < len(self))
        outcomes = [self._fits[name].outcome for name, _ in fitted[:max_fits]]
        return display.side_by_side(self._title(), columns, outcomes, notes, digits)

    def _title(self) -> str:
        what = self.names[0] if len(self._fits) == 1 else counted(len(self._fits), "model")
        return what + (f", by {', '.join(self._groups.keys.columns)}" if self._groups.keys.width else "")

    __str__ = fit_to_print

    def __repr__(self) -> str:
        return self.summary().to_text()

    def _repr_html_(self) -> str:
        return self.summary().to_html()

    def to_text(self, digits: int = 4) -> str:
        """Write the `summary` of every fit for a terminal.

        Parameters
        ----------
        digits : int, default=4
            The number of significant digits.

        Returns
        -------
        str
            The table, aligned with spaces.
        """
        return self.summary(digits, None).to_text()

    def to_markdown(self, digits: int = 4) -> str:
        """Write the `summary` of every fit as Markdown.

        Parameters
        ----------
        digits : int, default=4
            The number of significant digits.

        Returns
        -------
        str
            The table, as GitHub reads it.
        """
        return self.summary(digits, None).to_markdown()

    def to_html(self, digits: int = 4) -> str:
        """Write the `summary` of every fit as HTML.

        Parameters
        ----------
        digits : int, default=4
            The number of significant digits.

        Returns
        -------
        str
            One `<table>`.
        """
        return self.summary(digits, None).to_html()

    @documented()
    def plot(self, terms: str | Sequence[str] | None = None, conf_level: float = 0.95) -> "Plot":
        """Draw the coefficients with their intervals.

        Parameters
        ----------
        terms : str or list of str, optional
            The terms to draw. By default they are the first few after the intercept.
        conf_level : float, default=0.95
            The level of the confidence intervals.

        Returns
        -------
        $plot
        """
        from yanagi.plots.many import coefficients

        table = display.estimates(self._tidied(conf_level), self._groups)
        known = table["term"].unique(maintain_order=True).to_list()
        wanted = [terms] if isinstance(terms, str) else list(terms or [])
        absent = [term for term in wanted if term not in known]
        if absent:
            raise YanagiError(f"No fit has the term {listing(absent)}. The terms are {listing(known, 12)}.")
        outcomes = sorted({fits.outcome for fits in self._fits.values()} - {""})
        return coefficients(table, wanted, ", ".join(self._groups.keys.columns), outcomes, conf_level)

    @documented()
    def plot_fits(self, x: str | None = None, max_panels: int = 12) -> "Plot":
        """Draw a panel for each group, with its rows and each model's fitted line.

        Parameters
        ----------
        x : str, optional
            The column along which the lines run. By default it is the first predictor that has no levels. Other
            predictors are held at their medians or commonest levels.
        max_panels : int, default=12
            The most groups to draw.

        Returns
        -------
        $plot
        """
        from yanagi.plots.many import panels

        check_number("max_panels", max_panels, at_least=1, whole=True)
        return panels(*display.fitted_lines(self._fits, self._groups, x, max_panels), self._title(), len(self._groups))


def _label(name: str, group: int, groups: Groups, n_models: int) -> str:
    """One fit, by its model and its group, or by whichever of them tells it from the others."""
    names_model = n_models > 1 or not groups.keys.width
    return ", ".join(filter(None, [name if names_model else "", groups.label(group)]))
