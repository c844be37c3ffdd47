"""The commands and their options. Each imports its work only when it runs, so that `--help` is instant."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from yanagi import __version__
from yanagi.cli.options import (
    Categorical,
    Order,
    Text,
    parse_changes,
    parse_levels,
    parse_monotone,
    parse_order,
    parse_probability,
    parse_settings,
    reads_a_table,
)
from yanagi.core.errors import YanagiError
from yanagi.core.progress import note
from yanagi.core.terminal import printable
from yanagi.core.translation import ENGLISH, Message, check_language
from yanagi.models.registry import FAMILY_NAMES

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

_DATA_HELP = "CSV, TSV, Excel, JSON Lines, Parquet or a folder of it; - is standard input."


def _known_language(language: str) -> str:
    """Better now than after a long fit."""
    check_language(language)
    return language


Data = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
SavedModel = Annotated[Path, Argument(metavar="MODEL", help="A model.yanagi file, or the folder that holds one.")]
AnyModel = Annotated[
    Path, Argument(metavar="MODEL", help="A yanagi model or its folder, or a file of XGBoost, LightGBM or CatBoost.")
]
Folder = Annotated[Path, Option(metavar="DIR", help="Where to write the model, the report and metrics.json.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster, or on a 'local' one.")
]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column that names the rows. It is no predictor.")]
By = Annotated[list[str] | None, Option(metavar="COL", help="Score each group of a column apart. May be repeated.")]
Threshold = Annotated[
    float | None,
    Option(
        metavar="P", parser=parse_probability, help="Of two classes, predict the positive one from this probability."
    ),
]
Weights = Annotated[str | None, Option(metavar="COL", help="How much each row counts.")]
Language = Annotated[
    str, Option(metavar="CODE", callback=_known_language, help="The page's language: en, or ja for Japanese.")
]
Title = Annotated[str | None, Option(metavar="TEXT", help="The report's heading.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same answer.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"yanagi {__version__}", flush=True)
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Turn a table into a model that has been compared, tested and explained."""


@app.command()
def demo(
    context: typer.Context, out: Folder = Path("yanagi-demo"), title: Title = None, language: Language = ENGLISH
) -> None:
    """Run the main job on the bundled table of diamonds."""
    _start_the_renderer(context)
    from yanagi.cli.fitting import fit_and_write
    from yanagi.datasets import diamonds

    fit_and_write(
        lambda _: diamonds(),
        out,
        Message("the diamonds table"),
        context.obj,
        page=_page(language, title),
        formula="log(price) ~ .",
    )


@app.command()
@reads_a_table
def fit(
    context: typer.Context,
    data: Annotated[list[str], Argument(metavar="DATA...", help=f"{_DATA_HELP} Several files make one table.")],
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict.")] = None,
    formula: Annotated[str | None, Option(metavar="F", help="Or a formula, such as 'log(price) ~ . - id'.")] = None,
    out: Folder = Path("yanagi-out"),
    model: Annotated[str, Option(metavar="NAME", help=f"auto, {', '.join(FAMILY_NAMES)}.")] = "auto",
    effort: Annotated[
        str, Option(metavar="LEVEL", help="quick for a first look, normal, or best, which may take ten times as long.")
    ] = "normal",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A model's setting. May be repeated.")
    ] = None,
    monotone: Annotated[
        list[str] | None,
        Option(metavar="COL=up|down", help="The prediction may only rise, or only fall, with it. May be repeated."),
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="What to choose and judge by, such as mae, roc_auc or pinball_0.9.")
    ] = None,
    cost: Annotated[
        str | None, Option(metavar="miss=M,false_alarm=F", help="Choose the threshold at which mistakes cost least.")
    ] = None,
    capacity: Annotated[
        str | None, Option(metavar="SHARE", help="Choose the threshold that flags this share of the rows, such as 10%.")
    ] = None,
    threshold: Threshold = None,
    id: Id = None,
    by: By = None,
    drop: Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. May be repeated.")] = None,
    exposure: Annotated[
        str | None, Option(metavar="COL", help="What a count or an amount grows with, such as years at risk.")
    ] = None,
    weights: Weights = None,
    time: Annotated[str | None, Option(metavar="COL", help="Learn from earlier rows and test on later ones.")] = None,
    group: Annotated[str | None, Option(metavar="COL", help="Test on groups that the model never saw.")] = None,
    tune: Annotated[int, Option(metavar="TRIALS", help="Try this many settings of the best model.")] = 0,
    seed: Seed = 0,
    task: Annotated[str | None, Option(metavar="NAME", help="regression, classification, counts or amounts.")] = None,
    positive: Annotated[str | None, Option(metavar="LABEL", help="The class of interest, of two.")] = None,
    export: Annotated[
        str | None,
        Option(
            metavar="FORMAT", help="onnx, sql or a SQL dialect: choose a model that can be exported, and export it."
        ),
    ] = None,
    title: Title = None,
    language: Language = ENGLISH,
    like: Annotated[
        Path | None, Option(metavar="MODEL", help="Repeat the choices that made this model, but for those given here.")
    ] = None,
    categorical: Categorical = None,
    text: Text = None,
    order: Order = None,
    cluster: Cluster = None,
    **reading: Any,
) -> None:
    """Compare models on a table; test, explain and save the best."""
    _start_the_renderer(context)
    from yanagi.cli.fitting import fit_files

    choices = {
        "target": target,
        "formula": formula,
        "model": model,
        "effort": effort,
        "settings": parse_settings(settings),
        "monotone": parse_monotone(monotone),
        "metric": metric,
        "cost": cost,
        "capacity": capacity,
        "threshold": threshold,
        "id": id,
        "by": by or (),
        "drop": drop or (),
        "exposure": exposure,
        "weights": weights,
        "time": time,
        "group": group,
        "tune": tune,
        "random_state": seed,
        "task": task,
        "positive": positive,
        "export": export,
        "text": text or (),
    }
    page = _page(language, title)
    if like is not None:  # only what was typed may replace an earlier choice
        typed = {name for name in context.params if _was_typed(context, name)}
        choices = {name: value for name, value in choices.items() if name.replace("random_state", "seed") in typed}
        page = {name: value for name, value in page.items() if name in typed}
    reading |= {"categorical": categorical or (), "order": parse_order(order)}
    source = Message("{files:and}", files=list(map(_source_name, data)))
    fit_files(
        data,
        out,
        source,
        context.obj,
        cluster,
        like=like,
        choices=choices,
        reading=reading,
        page=page,
    )


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


@app.command()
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


@app.command()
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
    _start_the_renderer(context)
    from yanagi.cli.explaining import explain_file

    explain_file(
        model,
        data,
        out or Path("explanation.html"),
        source=_source_name(data),
        command=context.obj,
        seed=seed,
        id=id,
        by=by or (),
        page=_page(language, title),
        outcome=outcome,
        reading=reading,
    )


def _page(language: str, title: str | None) -> dict[str, Any]:
    return {"language": language, "title": title and as_unicode(title)}


@app.command()
def scorecard(
    model: SavedModel,
    out: Annotated[Path | None, Option(metavar="FILE", help="A workbook to write, in place of printing.")] = None,
) -> None:
    """List an additive model as points that add up to its predictions."""
    from yanagi.cli.scorecard import show_scorecard

    show_scorecard(model, out)


def _refuse_beside(option: str, of_the_report: dict[str, Any]) -> None:
    for name, value in of_the_report.items():
        if value is not None:
            raise YanagiError(f"{name} is for the report, which is not written with {option}. Leave one out.")


@app.command()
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


@app.command()
@reads_a_table
def forecast(
    context: typer.Context,
    data: Annotated[list[str], Argument(metavar="DATA...", help=f"The history. {_DATA_HELP}")],
    target: Annotated[str | None, Option(metavar="COL", help="The column to forecast.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="The column of dates or times.")] = None,
    horizon: Annotated[int | None, Option(metavar="N", help="How many periods to forecast.")] = None,
    series: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that tells the series apart. May be repeated.")
    ] = None,
    future: Annotated[
        str | None, Option(metavar="FILE", help="What is known of the periods to come, such as promotions.")
    ] = None,
    holidays: Annotated[
        str | None, Option(metavar="COUNTRY", help="Add a country's public holidays, as in JP or DE-BY.")
    ] = None,
    aggregate: Annotated[str | None, Option(metavar="sum|mean", help="Pool the rows of one series and period.")] = None,
    step: Annotated[
        str | None, Option(metavar="PERIOD", help="The period to pool rows into: '15 minutes', day, week or month.")
    ] = None,
    gaps: Annotated[str, Option(metavar="auto|missing|zero", help="What a period without a value means.")] = "auto",
    metric: Annotated[
        str, Option(metavar="auto|mae|rmse", help="What to fit and choose by; rmse for totals.")
    ] = "auto",
    level: Annotated[
        float | None, Option(metavar="SHARE", help="How many values the ranges should hold. [default: 0.9]")
    ] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Forecast again with this saved model, and fit nothing.")
    ] = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="Where to write forecast.csv, the model, the report and metrics.json.")
    ] = Path("yanagi-forecast"),
    seed: Seed = 0,
    title: Title = None,
    language: Language = ENGLISH,
    **reading: Any,
) -> None:
    """Forecast the next periods of one series or many, with ranges."""
    choices = {
        "target": target,
        "time": time,
        "horizon": horizon,
        "series": series,
        "holidays": holidays,
        "aggregate": aggregate,
        "step": step,
        "gaps": gaps,
        "metric": metric,
    }
    if model is not None:
        for name in (*choices, "seed", "title", "language"):
            if _was_typed(context, name):
                raise YanagiError(f"--{name} is for a new fit and its report, which --model skips. Leave one out.")
        from yanagi.cli.forecasting import forecast_again

        forecast_again(model, data, future, out, level=level, reading=reading)
        return
    _start_the_renderer(context)
    from yanagi.cli.forecasting import forecast_files

    settings = {**choices, "level": 0.9 if level is None else level, "random_state": seed}
    forecast_files(data, future, out, context.obj, choices=settings, page=_page(language, title), reading=reading)


@app.command()
@reads_a_table
def check(
    model: SavedModel,
    data: Data,
    out: Annotated[
        Path, Option(metavar="DIR", help="Where to write check.json and check.html; or one .json or .html file.")
    ] = Path("yanagi-check"),
    time: Annotated[str | None, Option(metavar="COL", help="The dates by whose periods to give the figures.")] = None,
    weights: Weights = None,
    language: Language = ENGLISH,
    **reading: Any,
) -> None:
    """Say whether a saved model still suits new rows: ok (status 0), drifted (3) or degraded (4)."""
    from yanagi.cli.checking import check_and_write

    raise typer.Exit(check_and_write(model, data, out, time=time, weights=weights, language=language, reading=reading))


@app.command()
@reads_a_table
def compare(
    paths: Annotated[list[str], Argument(metavar="MODEL MODEL... DATA", help="Saved models, and then a table.")],
    metric: Annotated[str | None, Option(metavar="NAME", help="What to rank by, such as mae or roc_auc.")] = None,
    weights: Weights = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Rows of one group count as one piece of evidence.")
    ] = None,
    seed: Seed = 0,
    **reading: Any,
) -> None:
    """Score saved models on the same rows, and say whether they differ beyond chance."""
    from yanagi.cli.checking import compare_files

    compare_files(paths, metric=metric, weights=weights, group=group, seed=seed, reading=reading)


@app.command()
@reads_a_table
def inspect(
    file: Annotated[str, Argument(metavar="FILE", help="A table, - for standard input, or a saved model.")],
    categorical: Categorical = None,
    text: Text = None,
    order: Order = None,
    **reading: Any,
) -> None:
    """Show a table's columns as they were read, or a model's summary."""
    from yanagi.cli.inspecting import inspect_file

    inspect_file(file, {"categorical": categorical or (), "text": text or (), "order": parse_order(order), **reading})


@app.command()
def compile(
    portable: Annotated[
        bool, Option("--portable", help="For any processor of this family, as a container image needs.")
    ] = False,
) -> None:
    """Compile every model now, so that no later run waits. YANAGI_CACHE_DIR says where to."""
    from yanagi.compiling import filling

    note(printable(f"Every model is compiled, in {filling.compile(portable=portable)}"))


def _start_the_renderer(context: typer.Context) -> None:
    """It gets ready for the report on the core that the imports leave idle."""
    from yanagi.plots.rendering import renderer

    context.with_resource(renderer())


def _source_name(data: str) -> str:
    return Message("standard input") if data == "-" else as_unicode(Path(data).name)


def as_unicode(argument: str) -> str:
    """A file's name may hold bytes of another code page, which no report can. They are spelled out."""
    return argument.encode(errors="surrogateescape").decode(errors="backslashreplace")
