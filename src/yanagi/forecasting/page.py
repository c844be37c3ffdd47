"""A forecast as one offline page."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from altair.utils.schemapi import debug_mode

from yanagi.core.number_format import number_text, percent
from yanagi.core.translation import in_language, sentences, tr, trn
from yanagi.forecasting import wording
from yanagi.forecasting.pictures import largest_series, series_plot, times_of, total_plot
from yanagi.forecasting.reading import series_names
from yanagi.plots.forecasting import named_lines
from yanagi.plots.rendering import renderer
from yanagi.report.page import Bars, Figure, Page, Section, TableBlock
from yanagi.report.task_report import Headline

if TYPE_CHECKING:
    from yanagi.forecasting.result import Forecast

_SERIES_DRAWN = 3
_SERIES_LISTED = 15
_PARTS_DRAWN = 6
_SEASON = 1  # its place among the parts, after the trend


def forecast_html(result: "Forecast", language: str, title: str | None) -> str:
    with in_language(language), debug_mode(False), renderer():  # which starts up while the charts are made
        model = result.model
        sections = [_lines(result), _parts(result)]
        appendix = [Section(tr("How the series were read"), [sentences(*wording.reading_sentences(result))])]
        if wording.has_backtests(result):
            sections.append(_errors(result))
            appendix.append(_comparison(result))
        appendix.append(Section(tr("How it was made"), [], code=model.call))
        page = Page(
            kind=tr("Forecast"),
            title=title or tr("Forecasting {outcome}", outcome=model.setup.roles.target),
            subtitle=wording.span_text(result),
            headlines=_headlines(result),
            summary=[_outlook(result), wording.method_sentence(model), sentences(*wording.score_sentences(model))],
            actions=[],
            cautions=[*wording.cautions(result), *(notice.translated() for notice in result.notices)],
            sections=sections,
            appendix=appendix,
        )
        return page.to_html()


def _forecasts(result: "Forecast") -> pl.Series:
    return result.table[:, -3]


def _headlines(result: "Forecast") -> list[Headline]:
    model = result.model
    metric = model.setup.metric
    mean = number_text(float(_forecasts(result).sum()) / model.horizon)
    what = tr("Forecast total, per period") if model.setup.roles.series else tr("Forecast, per period")
    headlines = [Headline(what, mean, tr("over {n:,} periods", n=model.horizon))]
    if model.scores[metric] is not None:
        baseline = tr("the seasonal copy has {error}", error=number_text(model.scores[f"seasonal_copy_{metric}"]))
        label = tr("Typical error ({metric})", metric=metric.upper())
        headlines.append(Headline(label, number_text(model.scores[metric]), baseline))
    coverage = model.scores["coverage"]
    if coverage is not None:
        aim = tr("where the aim is {level}", level=percent(model.level))
        headlines.append(Headline(tr("Values within the range"), f"{coverage:.0%}", aim))
    return headlines


def _outlook(result: "Forecast") -> str:
    """The forecast's mean beside that of as many periods before it."""
    panel = result.panel
    queries = result.rows.queries
    is_forecast = queries.leads <= result.model.horizon
    cells = (queries.origins - queries.leads + 1)[is_forecast]
    first_cells = panel.starts[queries.series[is_forecast]]
    before = panel.values[cells[cells >= first_cells]]
    return trn(
        "For one period, {outcome} is forecast at {coming} on average. Over as many periods before, it was {before}.",
        "For one series and period, {outcome} is forecast at {coming} on average. Over as many periods before, it was "
        "{before}.",
        wording.n_series(result),
        outcome=result.model.setup.roles.target,
        coming=number_text(float(_forecasts(result).to_numpy().mean())),
        before=number_text(float(np.nanmean(before))),
    )


def _lines(result: "Forecast") -> Section:
    largest = largest_series(result)
    plots = [series_plot(result, int(series)) for series in largest[:_SERIES_DRAWN]]
    about = [
        tr("The shaded range should hold {level} of the values.", level=percent(result.level)),
        tr("A backtest is a forecast that was made from an earlier origin, with only what was known then."),
    ]
    if len(largest) > 1:
        plots.insert(0, total_plot(result))
        about.append(tr("The total comes first, and then the largest series."))
    first, *others = plots
    figures = [Figure(first, wide=len(plots) % 2 == 1), *map(Figure, others)]  # the others stand in pairs
    return Section(tr("History and forecast"), [sentences(*about)], figures)


def _parts(result: "Forecast") -> Section:
    setup = result.model.setup
    horizon = setup.horizon
    has_several = wording.n_series(result) > 1
    parts = result.contributions[:, len(setup.roles.series) + 1 :].to_numpy().reshape(-1, horizon, 3 + len(setup.known))
    # The season is what a straight line leaves of the forecast, so it need not be 0 where the history shows none.
    season = tr("Season") if result.seasons else tr("Other movement")
    names = [tr("Trend"), season, *(covariate.name for covariate in setup.planned)]
    names += [tr("Holidays")] if setup.holidays else []
    effects = parts[:, :, 1:]
    sizes = np.abs(effects).mean(axis=(0, 1))
    order = np.argsort(-sizes, kind="stable")
    if setup.seasons.main == 1:  # no cycle was followed, so the trend has it all
        order = order[order != _SEASON]
    table = TableBlock(
        title=tr("For one series and period") if has_several else tr("For one period"),
        headers=[tr("Part"), tr("Mean size"), tr("Net effect")],
        rows=[[names[j], number_text(sizes[j], 3), number_text(effects[:, :, j].mean(), 3)] for j in order],
        numeric=range(1, 3),
        bars=Bars(column=1, values=sizes[order].tolist()),
        wide=False,
    )
    times = times_of(result, result.panel.end + np.arange(1, horizon + 1))
    drawn = sorted(order[:_PARTS_DRAWN])
    lines = pl.concat(
        [pl.DataFrame({"time": times, "line": names[j], "value": effects[:, :, j].sum(axis=0)}) for j in drawn]
    )
    title = tr("Over all series") if has_several else tr("Period by period")
    plot = named_lines(lines, [names[j] for j in drawn], title, None, setup.roles.target)
    about = tr(
        "Each forecast is its series' present level, which averages {level}, plus these parts. A known column's part "
        "is how much the forecast would change if the column had its usual value.",
        level=number_text(parts[:, :, 0].mean()),
    )
    return Section(tr("What makes up the forecast"), [about], [Figure(plot), table])


def _errors(result: "Forecast") -> Section:
    metric = result.model.setup.metric.upper()
    names = [tr("Forecast"), tr("Seasonal copy")]
    by_horizon = result.by_horizon
    lines = pl.concat(
        pl.DataFrame({"time": by_horizon["lead"], "line": name, "value": errors})
        for name, errors in zip(names, by_horizon.get_columns()[-2:], strict=True)
    )
    by_series = result.by_series
    plot = named_lines(lines, names, tr("By horizon"), tr("Periods ahead"), metric)
    blocks: list[Figure | TableBlock] = [Figure(plot, wide=len(by_series) < 2)]
    about = [tr("These errors are from the origins that played no part in the choice.")]
    if len(by_series) > 1:
        error, baseline = by_series.get_columns()[-2:]
        worst = by_series[error.arg_sort(descending=True)[:_SERIES_LISTED]]
        rows = [
            [name, *map(number_text, figures)]
            for name, figures in zip(series_names(worst[:, :-3]), worst[:, -3:].rows(), strict=True)
        ]
        headers = [tr("Series"), tr("Mean value"), metric, names[1]]
        title = tr("By series, largest error first")
        blocks.append(TableBlock(title=title, headers=headers, rows=rows, numeric=range(1, 4), wide=False))
        about.append(
            tr(
                "The forecast beat the seasonal copy in {n_better:,} of {n_series:,} series.",
                n_better=int((error < baseline).sum()),
                n_series=len(by_series),
            )
        )
    return Section(tr("How far off it has been"), [sentences(*about)], blocks)


def _comparison(result: "Forecast") -> Section:
    headers, rows = wording.leaderboard_table(result)
    chosen = result.leaderboard["model"].to_list().index(result.model.method)
    table = TableBlock(headers=headers, rows=rows, numeric=range(1, 4), chosen=chosen)
    return Section(tr("The methods that were compared"), [wording.origins_sentence(result)], [table])
