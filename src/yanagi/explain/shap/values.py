"""`shap_values`: from any model and table to the rows, the scale and the background that are explained."""

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.progress import showing
from yanagi.core.types import Label, PredictorLike, SeedLike, TableLike
from yanagi.data.frames.table import Table
from yanagi.explain.background import Background
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.probes.structure import probe_for
from yanagi.explain.shap.attribution import attribute
from yanagi.explain.shap.interactions import interaction_values
from yanagi.explain.shap.result import ShapValues
from yanagi.explain.subject import Subject, dressed
from yanagi.parallel.remote import cluster, is_partitioned

_MOST_MADE_UP_ROWS = 1000


@documented(EXPLAINING)
def shap_values(
    model: PredictorLike,
    data: TableLike,
    background: TableLike | None = None,
    *,
    scale: str | None = None,
    class_: Label | None = None,
    interactions: bool = False,
    n_repeats: int = 1,
    max_background: int | None = 100,
    random_state: SeedLike = 0,
    progress: bool = True,
) -> ShapValues:
    """Split each row's prediction into a base value and one part for each column.

    Values are exact for our trees and linear models, and for the trees that `from_model` can convert, on the scale on
    which they add up their parts. Anything else is sampled, unless there are so few columns that every subset can be
    tried.

    Parameters
    ----------
    $model
    data : table
        The rows to explain. For a Dask DataFrame, the result's `values` is a lazy one too.
    background : table, optional
        Rows from which a column that is left out takes its values. Without them, trees follow the training rows' shares
        at each split, and other models use the background that they learned in `fit`, so a row's values are the same
        whatever rows come with it. One that yanagi did not fit, or that was saved in format 1, uses rows of `data`.
    $scale
        By default it is the scale on which the model adds up its parts, such as the log-odds of a boosted classifier.
    $class_
    interactions : bool, default=False
        Whether to split each value further, into the column's own part and one for each other column. It is for trees,
        on their default scale and without `background`.
    n_repeats : int, default=1
        Where values are sampled, the random orders of the columns for each background row.
    max_background : int or None, default=100
        The most background rows. With None it is all that you give, or 1,000 learned ones.
    $random_state
    $progress

    Returns
    -------
    ShapValues
        The values, with a `table` and plots.

    Examples
    --------
    $fitted
    >>> shap = yg.shap_values(model, test[:5])
    >>> totals = shap.base_value + shap.values.sum(axis=1)
    >>> bool(abs(totals - model.predict(test[:5])).max() < 1e-9)
    True
    """
    check_number("n_repeats", n_repeats, at_least=1, whole=True)
    check_number("max_background", max_background, at_least=1, whole=True, also=(None,))
    if is_partitioned(data):
        if interactions:
            raise YanagiError("interactions=True needs the rows on one machine. Pass a sample of them.")
        options = {"scale": scale, "class_": class_, "n_repeats": n_repeats, "max_background": max_background}
        return cluster().shap_values(model, data, background, random_state=random_state, **options)
    table = Table.of(data)
    seed = seed_from(random_state)
    model = dressed(model, table, other=background)
    probe = probe_for(model)
    columns = model.encode(table)
    chosen = model.outcome_.task.scale(scale, class_, probe.link)
    if background is not None:
        background = Subject.of(model, Table.of(background), max_rows=max_background, random_state=seed).columns
    reference = Background(
        given=background,
        model=model,
        n_rows=max_background or _MOST_MADE_UP_ROWS,
        explained=columns,
    )
    by_pair = None
    with showing(progress):
        if interactions:
            found = interaction_values(probe, chosen, columns, reference)
            by_pair = found.values
            found = found._replace(values=by_pair.sum(axis=2))
        else:
            found = attribute(probe, chosen, columns, reference, n_repeats=n_repeats, seed=seed)
    lost = np.isnan(found.values).any(axis=(1, 2))
    if lost.any():
        found.values[lost] = np.nan
        if by_pair is not None:
            by_pair[lost] = np.nan
        warn(Notice("no_shap_values", count=int(lost.sum())))
    return ShapValues(
        _found=found, _by_pair=by_pair, _scale=chosen, _schema=model.schema_, _columns=Columns(columns.to_matrix())
    )
