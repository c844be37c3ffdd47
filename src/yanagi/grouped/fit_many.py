"""Many models at once: several named ones, one for each group of rows, or both."""

from collections.abc import Sequence
from dataclasses import replace

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ClientLike, ColumnLike, ModelsLike, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.frames.table import Table
from yanagi.grouped import display
from yanagi.grouped.fits import GroupedFits
from yanagi.grouped.groups import Groups
from yanagi.grouped.many_fits import ManyFits
from yanagi.models.foreign.adapter import adapted
from yanagi.models.foreign.tables import selected
from yanagi.models.internals import formula_of
from yanagi.parallel.remote import executor_for
from yanagi.parallel.threads import limited_to
from yanagi.selection.naming import named_models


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
) -> ManyFits:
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
    named = named_models(models, lambda model: str(formula_of(model) or type(model).__name__))
    if not named:
        raise YanagiError("There are no models to fit. Pass one model, or a dict of named ones.")
    named = {name: adapted(model) for name, model in named.items()}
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
                first=display.fit_label(name, group, found, len(fitted)),
                cause=str(cause),
            )
        )
    return fits


def _without(dataset: Dataset, names: list[str]) -> Dataset:
    """Without the columns that make the groups, which would otherwise count as predictors."""
    needed = [given for role, given in dataset.roles.items() if isinstance(given, str) and role != "y"]
    kept = [name for name in dataset.table.names if name not in names or name in needed]
    return replace(dataset, table=Table(selected(dataset.table, kept)))
