"""A forecast in words, for the terminal and the page alike."""

from typing import TYPE_CHECKING

from yanagi.core.number_format import number_text, percent
from yanagi.core.terminal import aligned, paragraph
from yanagi.core.translation import tr, trn
from yanagi.forecasting.candidates import BLEND, COPY, LABELS

if TYPE_CHECKING:
    from yanagi.forecasting.model import Forecaster
    from yanagi.forecasting.result import Forecast


def n_series(result: "Forecast") -> int:
    return len(result.values) // result.panel.reach


def span_text(result: "Forecast") -> str:
    panel = result.panel
    return tr(
        "{n_series:,} series, from {first} to {last}",
        n_series=n_series(result),
        first=panel.axis.text(panel.end + 1),
        last=panel.axis.text(panel.end + result.model.horizon),
    )


def reading_sentences(result: "Forecast") -> list[str]:
    """The step, the seasons and the use of each column."""
    setup = result.model.setup
    seasons = [tr("the {name} ({n:,} periods)", name=name, n=n) for n, name in result.season_names.items()]
    repeating = trn(
        "The series repeats over {seasons:and}.",
        "The series repeat over {seasons:and}.",
        n_series(result),
        seasons=seasons,
    )
    said = [tr("The step is {step}.", step=result.step), repeating if seasons else tr("No season shows clearly.")]
    static = [covariate.name for covariate in setup.static if covariate.name not in setup.roles.series]
    if setup.planned:
        said.append(tr("Known in advance: {names:quoted}.", names=[covariate.name for covariate in setup.planned]))
    if setup.holidays:
        said.append(tr("The public holidays of {country} are known in advance.", country=setup.holidays))
    if static:
        said.append(tr("Constant within each series: {names:quoted}.", names=static))
    if setup.lagged:
        said.append(tr("Used only at lags: {names:quoted}.", names=[covariate.name for covariate in setup.lagged]))
    if setup.unused:
        said.append(tr("Left out, since their past foretells little: {names:quoted}.", names=setup.unused))
    return said


def method_sentence(model: "Forecaster") -> str:
    if model.method == COPY:
        return tr("Nothing beat the seasonal copy in the backtests, so that is the forecast.")
    if model.method != BLEND:
        return tr("The forecast comes from one method: {method}.", method=LABELS[model.method])
    ranked = sorted(model.weights.items(), key=lambda pair: -pair[1])
    members = [tr("{method} ({share:.0%})", method=LABELS[name], share=weight) for name, weight in ranked]
    return tr("The forecast blends {members:and}.", members=members)


def score_sentences(model: "Forecaster") -> list[str]:
    scores = model.scores
    metric = model.setup.metric
    if scores[metric] is None:
        return []
    said = [
        tr(
            "From origins that played no part in the choice, its {metric} was {error}, against {baseline} for copying "
            "the last season.",
            metric=metric.upper(),
            error=number_text(scores[metric]),
            baseline=number_text(scores[f"seasonal_copy_{metric}"]),
        )
    ]
    coverage = scores["coverage"]
    if coverage is not None:
        level = percent(model.level)
        said.append(tr("Its {level} ranges held {share:.0%} of the values.", level=level, share=coverage))
    return said


def cautions(result: "Forecast") -> list[str]:
    """What the scores give reason to doubt."""
    model = result.model
    error = model.scores[model.setup.metric]
    baseline = model.scores[f"seasonal_copy_{model.setup.metric}"]
    coverage = model.scores["coverage"]
    said = []
    if error is not None and baseline is not None and error > baseline:
        said.append(tr("From the test origins, the seasonal copy did better than the chosen method."))
    if coverage is not None and coverage < model.level - 0.1:
        said.append(tr("The ranges were too narrow from the test origins. Those errors now count toward their width."))
    if model.setup.metric == "mae" and result.rows.outlook.zeros.max(initial=0) > 0.5:
        said.append(
            tr("Some series are mostly 0, and their forecasts add up to too little. For totals, use --metric rmse.")
        )
    return said


def leaderboard_table(result: "Forecast") -> tuple[list[str], list[list[str]]]:
    metric = result.model.setup.metric.upper()
    headers = [tr("Method"), tr("{metric}, choosing", metric=metric), tr("{metric}, testing", metric=metric)]
    rows = [
        [tr("{method}", method=LABELS[name]), number_text(choice), number_text(test), f"{weight:.0%}" if weight else ""]
        for name, choice, test, weight in result.leaderboard.rows()
    ]
    return [*headers, tr("In the forecast")], rows


def origins_sentence(result: "Forecast") -> str:
    assert result.backtests is not None
    origins = result.backtests.schedule
    axis = result.panel.axis
    return tr(
        "Backtests of {horizon:,} periods: {n_choosing:,} from {first} on chose the method, and {n_testing:,} from "
        "{first_tested} on tested it.",
        horizon=origins.horizon,
        n_choosing=len(origins.choosing),
        first=axis.text(origins.choosing[0]),
        n_testing=len(origins.testing),
        first_tested=axis.text(origins.testing[0]),
    )


def has_backtests(result: "Forecast") -> bool:
    return result.backtests is not None and len(result.backtests.testing) > 0


def forecast_text(result: "Forecast") -> str:
    model = result.model
    opening = f"Forecasting {model.setup.roles.target}: {span_text(result)}."
    parts = [_wrapped([opening, *reading_sentences(result)])]
    if has_backtests(result):
        parts.append(f"{_wrapped([origins_sentence(result)])}\n{aligned(*leaderboard_table(result), (1, 2, 3))}")
    parts.append(_wrapped([method_sentence(model), *score_sentences(model), *cautions(result)]))
    return "\n\n".join(parts)


def model_facts(model: "Forecaster") -> dict[str, str]:
    """For `yanagi inspect`."""
    setup = model.setup
    columns = {"known": setup.planned, "static": setup.static, "lagged": setup.lagged}
    facts = {
        "model": "forecaster",
        "method": ", ".join(f"{LABELS[name]} {weight:.0%}" for name, weight in model.weights.items()),
        "target": setup.roles.target,
        "time": setup.roles.time,
        "series": ", ".join(setup.roles.series),
        "step": setup.axis.name,
        "horizon": f"{setup.horizon:,}",
        "holidays": setup.holidays or "",
        **{kind: ", ".join(covariate.name for covariate in each) for kind, each in columns.items()},
        **{f"test {name.replace('_', ' ')}": number_text(value, missing="") for name, value in model.scores.items()},
        "made by": model.call,
    }
    return {name: text for name, text in facts.items() if text}


def _wrapped(sentences: list[str]) -> str:
    return paragraph(" ".join(sentences))
