"""The commands that put a saved model to use: `predict`, `explain`, `scorecard` and `export`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from yanagi.cli.commands.shared import page_options, source_name, start_the_renderer
from yanagi.cli.options import (
    AnyModel,
    By,
    Cluster,
    Data,
    Id,
    Language,
    SavedModel,
    Seed,
    Threshold,
    Title,
    parse_changes,
    parse_levels,
    reads_a_table,
)
from yanagi.core.errors import YanagiError
from yanagi.core.progress import note
from yanagi.core.terminal import printable
from yanagi.core.translation import ENGLISH


@reads_a_table
def predict(
    model: AnyModel,
    data: Data,
    out: Annotated[
        Path | None, Option(metavar="FILE", help=".csv, .tsv, .xlsx, .parquet or .jsonl. [default: CSV on stdout]")
    ] = None,
    mean: Annotated[
        bool, Option("--mean", help="For an outcome such as log(price), give the mean, not the median: right for sums.")
    ] = False,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="Add the ends of an interval at this level, such as 0.9.")
    ] = None,
    threshold: Threshold = None,
    reasons: Annotated[
        int | None, Option(metavar="N", help="Add each row's leading reasons, as reason_1 and so on.")
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", help="Write only the rows of the highest predictions or probabilities.")
    ] = None,
    id: Id = None,
    cluster: Cluster = None,
    **reading: Any,
) -> None:
    """Add a saved model's predictions to a table, as pred_<target>."""
    if sys.stdout is None and out in (None, Path("-")):
        raise YanagiError("Standard output is closed, so the predictions have nowhere to go. Give --out FILE.")
    from yanagi.cli.predicting import Request, predict_file

    request = Request(mean=mean, level=interval, threshold=threshold, n_reasons=reasons, top=top, id=id)
    predict_file(model, data, out, request, cluster, reading)


@reads_a_table
def explain(
    context: typer.Context,
    model: AnyModel,
    data: Data,
    target: Annotated[str | None, Option(metavar="COL", help="For another library's model: its outcome.")] = None,
    classes: Annotated[
        str | None, Option(metavar="A,B", help="For another library's model: the labels of its classes 0, 1 and so on.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where to write the report, or as .xlsx its tables. [default: explanation.html]"),
    ] = None,
    row: Annotated[
        str | None, Option(metavar="ID", help="Print one row's prediction and reasons instead. Its id, or its number.")
    ] = None,
    change: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE", help="With --row: a new value, or a step such as +300 or -10%. May be repeated."),
    ] = None,
    id: Id = None,
    by: By = None,
    title: Title = None,
    language: Language = ENGLISH,
    seed: Seed = 0,
    **reading: Any,
) -> None:
    """Write a report for a saved model on other rows, or say what it makes of one row."""
    outcome = {"target": target, "classes": None if classes is None else parse_levels(classes)}
    if row is not None:
        _refuse_beside(
            "--row",
            {"--out": out, "--by": by, "--title": title, "--language": None if language == ENGLISH else language},
        )
        from yanagi.cli.explaining import explain_row

        explain_row(model, data, row, changes=parse_changes(change), id=id, outcome=outcome, reading=reading)
        return
    if change:
        raise YanagiError("--change needs the row that it changes. Give --row ID.")
    start_the_renderer(context)
    from yanagi.cli.explaining import explain_file

    explain_file(
        model,
        data,
        out or Path("explanation.html"),
        source=source_name(data),
        command=context.obj,
        seed=seed,
        id=id,
        by=by or (),
        page=page_options(language, title),
        outcome=outcome,
        reading=reading,
    )


def _refuse_beside(option: str, of_the_report: dict[str, Any]) -> None:
    for name, value in of_the_report.items():
        if value is not None:
            raise YanagiError(f"{name} is for the report, which is not written with {option}. Leave one out.")


def scorecard(
    model: SavedModel,
    out: Annotated[Path | None, Option(metavar="FILE", help="A workbook to write, in place of printing.")] = None,
) -> None:
    """List an additive model as points that add up to its predictions."""
    from yanagi.cli.scorecard import show_scorecard

    show_scorecard(model, out)


def export(
    model: AnyModel,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write: a name that ends in .onnx or .sql.")],
    dialect: Annotated[
        str | None,
        Option(metavar="NAME", help="duckdb, which is the default, sqlite, postgres, bigquery or snowflake."),
    ] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="The table that the SQL reads; data by default.")] = None,
    mean: Annotated[bool, Option("--mean", help="Predict the mean of a transformed outcome, not its median.")] = False,
) -> None:
    """Write a saved model as an ONNX file or a SQL query, to run without Python."""
    from yanagi.cli.saved import open_any_model, protect
    from yanagi.storage.archive import model_file

    protect(out, model_file(model))
    open_any_model(model).export(out, dialect=dialect, table=table, mean=mean)
    note(printable(f"Wrote {out}"))
