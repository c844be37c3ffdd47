"""The sections of a report about the data, the choice of model and its scores."""

import platform
from importlib.metadata import version

import polars as pl

from yanagi import __version__
from yanagi.core.number_format import p_value_text
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.wording import counted
from yanagi.explain.exploration.explore import Exploration
from yanagi.models.family import family_of
from yanagi.plots.performance import leaderboard
from yanagi.report.evidence import Evidence
from yanagi.report.page import Figure, Section, TableBlock
from yanagi.report.privacy import RARE, hidden_levels, masked_schema
from yanagi.report.wording import leaderboard_rows, metric_label, metric_meaning, number, score_rows, values_text
from yanagi.tasks.base import Scored

_MOST_COLUMNS = 40
_MOST_LEVELS = 12
_KINDS = {"boolean": "yes or no", "datetime": "date and time"}


def data(evidence: Evidence) -> Section:
    seen = evidence.exploration
    findings = evidence.findings
    scored = findings.metrics is not None
    table = seen.table
    blocks: list[Figure | TableBlock] = [_columns_table(seen, scored)]
    said = f"The columns that the model uses, as they were read from {counted(len(findings.table), 'row')}."
    if scored:
        plots = seen.outcome_plots()
        reversing = [effect.column.name for effect in evidence.effects if effect.reverses]
        leading = [
            name for name in [*table["column"][:1], *reversing, *table["column"]] if name not in evidence.lookalikes[1:]
        ]
        plots += [seen.plot(name) for name in list(dict.fromkeys(leading))[: 4 - len(plots) % 2]]
        blocks += [Figure(plot) for plot in plots]
        said += " The charts show the raw data, before any model."
    return Section("The data", [said], blocks)


def _columns_table(seen: Exploration, scored: bool) -> TableBlock:
    """A row for each column. Associations need rows that have the outcome."""
    headers = ["Column", "Kind", "Values", "Distinct", "Missing"]
    captions = []
    if scored:
        headers.append("Association")
        captions.append("Association is how closely a column alone follows the outcome, from 0 (not at all) to 1.")
    if len(seen.table) > _MOST_COLUMNS:
        captions.append(f"The first {_MOST_COLUMNS} of {len(seen.table):,} columns.")
    if any(map(hidden_levels, seen.schema)):
        captions.append(f"This report names no level of fewer than {FEWEST_ROWS_TO_NAME} rows, and calls each {RARE}.")
    rows = []
    for name, kind, n_missing, n_distinct, association in seen.table[:_MOST_COLUMNS].rows():
        missing = f"{n_missing:,}" if n_missing else "–"
        row = [name, _KINDS.get(kind, kind), values_text(seen.schema[name]), f"{n_distinct:,}", missing]
        if scored:
            row.append(f"{association:.2f}")
        rows.append(row)
    return TableBlock(headers=headers, rows=rows, numeric=range(3, 6), caption=" ".join(captions))


def comparison(evidence: Evidence) -> Section | None:
    selection = evidence.findings.selection
    if selection is None:
        return None
    board = selection.leaderboard
    metric = evidence.findings.metric
    names = board["model"].to_list()
    chosen = names.index(selection.chosen)
    rows = leaderboard_rows(board)
    rows[chosen][0] += " (chosen)"
    label = f"{metric_label(metric.name)} of {evidence.outcome.label}"
    caption = (
        f"{'Higher' if metric.greater_is_better else 'Lower'} is better. The baseline predicts the same for every row."
    )
    table = TableBlock(
        headers=["Model", metric_label(metric.name), "Std. error"],
        rows=rows,
        numeric=range(1, 3),
        chosen=chosen,
        caption=caption,
        wide=False,
    )
    said = f"Each model was scored on the same {selection.folds}. The test rows played no part in the choice."
    models = board.filter(pl.col("model") != "baseline")
    chart = leaderboard(models, label).properties(height=36 * len(models))
    return Section("Models compared", [said], [table, Figure(chart, " ".join(selection.notes))])


def accuracy(evidence: Evidence) -> Section | None:
    findings = evidence.findings
    outcome = evidence.outcome
    if findings.metrics is None:
        return None
    latest = findings.latest
    rows = score_rows(findings.metrics, findings.baseline, latest.metrics if latest else None)
    for row, metric in zip(rows, findings.metrics["metric"], strict=True):
        row.append(metric_meaning(metric))
    headers = ["Metric", "Model", "Baseline", "Meaning"]
    if latest:
        headers.insert(-1, "Latest rows")
    said = [f"Scores for {outcome.label} on the {len(findings.rows):,} {findings.rows_name}."]
    if findings.selection:
        said[0] += (
            f" They are {findings.selection.split}. The model that is tested here learned from the other "
            f"{findings.selection.n_train:,}; the saved model was then fitted again to all rows."
        )
    said += evidence.report.about_the_scores(evidence)
    caption = "" if findings.weights is None else "The scores are weighted; the charts count rows. "
    if latest:
        caption += (
            f"Latest rows: the {latest.n_rows:,} with {latest.column} from {latest.since}, predicted by the same "
            "kind of model fitted to the earlier ones only."
        )
    scored = Scored(truth=evidence.truth, predictions=evidence.predictions, decisions=evidence.predictions)
    plots = outcome.task.performance_plots(scored).values()
    table = TableBlock(headers=headers, rows=rows, numeric=range(1, len(headers) - 1), caption=caption)
    return Section("How well it predicts", said, [table, *(Figure(draw()) for draw in plots)])


def of_the_task(evidence: Evidence) -> Section | None:
    return None if evidence.findings.metrics is None else evidence.report.section(evidence)


def coefficients(evidence: Evidence) -> Section | None:
    model = family_of(evidence.model).inner
    if not family_of(model).has_readable_coefficients:
        return None
    every_term = model.tidy()
    terms = _without_rare_levels(every_term, evidence)
    caption = ""
    n_terms = len(terms)
    if n_terms > _MOST_COLUMNS:
        terms = _of_columns(terms, evidence.leading)[:_MOST_COLUMNS]
        caption = f"Of {n_terms:,} terms, those of the columns that the model relies on most."
    if n_terms < len(every_term):
        caption += f" Levels of fewer than {FEWEST_ROWS_TO_NAME} rows are left out."
    headers = ["Term", "Estimate"]
    rows = [[term, number(estimate)] for term, estimate in terms["term", "estimate"].rows()]
    if "p_value" in terms.columns and terms["p_value"].count():
        headers += ["95% interval", "p value"]
        for row, (low, high, p_value) in zip(rows, terms["conf_low", "conf_high", "p_value"].rows(), strict=True):
            row += [f"{number(low)} to {number(high)}", p_value_text(p_value)]
    scale = family_of(model).coefficient_scale(evidence.report.coefficient_scale())
    said = f"Each estimate is the change in {scale} for one more unit of a term, or for a level, other things equal."
    return Section(
        "Coefficients",
        [said],
        [TableBlock(headers=headers, rows=rows, numeric=range(1, 4), caption=caption.strip(), wide=len(headers) > 2)],
    )


def _without_rare_levels(terms: pl.DataFrame, evidence: Evidence) -> pl.DataFrame:
    """A term names a level as `shop[North]` or, where a recipe made it, as `shop_North`."""
    features = evidence.model.factors_.features
    if not any(column.has_levels for column in features):
        return terms
    features = masked_schema(features, evidence.model.features(evidence.findings.table), evidence.findings)
    rare = [(column.name, level) for column in features for level in hidden_levels(column)]
    if not rare:
        return terms
    in_brackets = pl.col("term").str.contains_any([f"{name}[{level}]" for name, level in rare])
    return terms.filter(~in_brackets & ~pl.col("term").is_in([f"{name}_{level}" for name, level in rare]))


def _of_columns(terms: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The intercept, then each of these columns' terms, with only the first few levels of each."""
    patterns = (rf"(^|[(:`]){pl.escape_regex(name)}($|[)\[:,^`])" for name in ["Intercept", *names[:_MOST_COLUMNS]])
    parts = [terms.filter(pl.col("term").str.contains(pattern))[:_MOST_LEVELS] for pattern in patterns]
    return pl.concat(parts).unique("term", maintain_order=True)


def reproduction(evidence: Evidence) -> Section:
    findings = evidence.findings
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "polars", "numba", "scikit-learn"))
    said = (
        f"The same data and this command give the same result. Seed {findings.seed}; yanagi {__version__}, "
        f"Python {platform.python_version()}, {libraries}."
    )
    return Section("Reproducing this", [said], code=findings.command)
