"""The commands that make a model: `demo`, `fit` and `forecast`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from yanagi.cli.commands.shared import page_options, source_name, start_the_renderer, was_typed
from yanagi.cli.options import (
    DATA_HELP,
    By,
    Categorical,
    Cluster,
    Folder,
    Id,
    Language,
    Order,
    Seed,
    Text,
    Threshold,
    Title,
    Weights,
    parse_monotone,
    parse_order,
    parse_settings,
    reads_a_table,
)
from yanagi.core.errors import YanagiError
from yanagi.core.translation import ENGLISH, Message
from yanagi.models.registry import FAMILY_NAMES


def demo(
    context: typer.Context, out: Folder = Path("yanagi-demo"), title: Title = None, language: Language = ENGLISH
) -> None:
    """Run the main job on the bundled table of diamonds."""
    start_the_renderer(context)
    from yanagi.cli.fitting import fit_and_write
    from yanagi.datasets import diamonds

    fit_and_write(
        lambda _: diamonds(),
        out,
        Message("the diamonds table"),
        context.obj,
        page=page_options(language, title),
        formula="log(price) ~ .",
    )


@reads_a_table
def fit(
    context: typer.Context,
    data: Annotated[list[str], Argument(metavar="DATA...", help=f"{DATA_HELP} Several files make one table.")],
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
    start_the_renderer(context)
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
    page = page_options(language, title)
    if like is not None:  # only what was typed may replace an earlier choice
        typed = {name for name in context.params if was_typed(context, name)}
        choices = {name: value for name, value in choices.items() if name.replace("random_state", "seed") in typed}
        page = {name: value for name, value in page.items() if name in typed}
    reading |= {"categorical": categorical or (), "order": parse_order(order)}
    source = Message("{files:and}", files=list(map(source_name, data)))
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


@reads_a_table
def forecast(
    context: typer.Context,
    data: Annotated[list[str], Argument(metavar="DATA...", help=f"The history. {DATA_HELP}")],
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
            if was_typed(context, name):
                raise YanagiError(f"--{name} is for a new fit and its report, which --model skips. Leave one out.")
        from yanagi.cli.forecasting import forecast_again

        forecast_again(model, data, future, out, level=level, reading=reading)
        return
    start_the_renderer(context)
    from yanagi.cli.forecasting import forecast_files

    settings = {**choices, "level": 0.9 if level is None else level, "random_state": seed}
    forecast_files(
        data, future, out, context.obj, choices=settings, page=page_options(language, title), reading=reading
    )
