"""What `fit_many` returns: the fits' tables, predictions and plots."""

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.terminal import fit_to_print
from yanagi.core.text_table import TextTable
from yanagi.core.types import ColumnLike, TableLike
from yanagi.core.wording import counted, listing
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.frames.conversion import with_columns
from yanagi.data.frames.table import Table, take_rows
from yanagi.data.names import unique_names
from yanagi.grouped import display
from yanagi.grouped.fits import GroupedFits, Keyed
from yanagi.grouped.groups import Groups
from yanagi.recipes.workflow import Workflow

if TYPE_CHECKING:
    from yanagi.models.base import Model
    from yanagi.plots.chart import Plot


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

        def listed(fits: GroupedFits) -> Keyed:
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

    def _keyed(self, parts: dict[str, Keyed]) -> pl.DataFrame:
        keys = self._groups.keys
        body = pl.concat([table for _, table in parts.values()], how="diagonal_relaxed")
        models = pl.concat(
            [pl.repeat(name, len(groups), dtype=pl.String, eager=True) for name, (groups, _) in parts.items()]
        )
        ours = [models.alias("model"), *body]
        model, *rest = map(pl.Series.alias, ours, unique_names([column.name for column in ours], keys.columns))
        groups = np.concatenate([groups for groups, _ in parts.values()])
        return pl.DataFrame([model, *keys[groups], *rest])

    def _tidied(self, conf_level: float, exponentiate: bool = False) -> dict[str, Keyed]:
        check_number("conf_level", conf_level, above=0, below=1)
        check_choice("exponentiate", exponentiate, (True, False))

        def tidy(fit: Any) -> Any:
            fit = fit.model_ if isinstance(fit, Workflow) else fit
            known = inspect.signature(fit.tidy).parameters
            if exponentiate and "exponentiate" not in known:
                raise YanagiError("exponentiate needs every model to be a GLM or a logistic regression. Leave it out.")
            options = {"conf_level": conf_level, "exponentiate": exponentiate}
            return fit.tidy(**{name: value for name, value in options.items() if name in known})

        return {name: fits.stacked(tidy) for name, fits in self._fits.items()}

    def _glanced(self) -> dict[str, Keyed]:
        return {name: fits.stacked(lambda fit: fit.glance()) for name, fits in self._fits.items()}

    def tidy(self, conf_level: float = 0.95, exponentiate: bool = False) -> pl.DataFrame:
        """Stack every fit's `tidy` table.

        Parameters
        ----------
        conf_level : float, default=0.95
            The level of the confidence intervals, for the models that have them.
        exponentiate : bool, default=False
            Whether GLMs and logistic regressions give ratios of rates or odds. Other models refuse it.

        Returns
        -------
        polars.DataFrame
            A row for each part of each fit.
        """
        return self._keyed(self._tidied(conf_level, exponentiate))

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
        shown = [
            display.ShownFit(
                heading=display.fit_label(name, group, self._groups, len(self._fits)),
                outcome=self._fits[name].outcome,
                tidy=_of_group(tidied[name], group),
                glance=_of_group(glanced[name], group),
            )
            for name, group in fitted[:max_fits]
        ]
        notes = []
        if len(shown) < len(fitted):
            notes.append(f"{counted(len(fitted) - len(shown), 'more fit')} not shown.")
        if len(fitted) < len(self):
            notes.append(f"{counted(len(self) - len(fitted), 'fit')} failed.")
        return display.side_by_side(self._title(), shown, notes, digits)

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


def _of_group(keyed: Keyed, group: int) -> pl.DataFrame:
    groups, table = keyed
    return table.filter(groups == group)
