"""The analyst's sections of a report: notes, scores, the choice of model, and the data."""

import platform
from importlib.metadata import version

import polars as pl

from yanagi import __version__
from yanagi.core.number_format import p_value_text, shown
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.translation import Message, sentences, tr, translated
from yanagi.explain.exploration.explore import Exploration
from yanagi.metrics.labels import in_a_sentence, metric_meaning
from yanagi.models.family import family_of
from yanagi.report.cautions import for_the_analyst
from yanagi.report.evidence import Evidence
from yanagi.report.model_wording import candidate_name, model_name
from yanagi.report.page import Bars, Section, TableBlock
from yanagi.report.privacy import RARE, hidden_levels, masked_schema
from yanagi.report.task_report import bold
from yanagi.report.wording import decimals, first_of, from_to, leaderboard_rows, number, score_rows, values_text

_MOST_COLUMNS = 40
_MOST_LEVELS = 12
_KINDS = {
    "number": Message("number"),
    "category": Message("category"),
    "ordered": Message("ordered"),
    "text": Message("text"),
    "boolean": Message("yes or no"),
    "date": Message("date"),
    "datetime": Message("date and time"),
}


def notes(evidence: Evidence) -> Section | None:
    points = for_the_analyst(evidence.findings.cautions)
    return Section(tr("Notes"), [], points=points) if points else None


def data(evidence: Evidence) -> Section:
    findings = evidence.findings
    said = tr(
        "The columns that the model uses, as they were read from {n_rows:counted row}.", n_rows=len(findings.table)
    )
    return Section(tr("The data"), [said], [_columns_table(evidence.exploration, findings.metrics is not None)])


def _columns_table(seen: Exploration, scored: bool) -> TableBlock:
    """A row for each column. Associations need rows that have the outcome."""
    headers = [tr("Column"), tr("Kind"), tr("Values"), tr("Distinct"), tr("Missing")]
    captions = []
    if scored:
        headers.append(tr("Association"))
        captions.append(tr("Association is how closely a column alone follows the outcome, from 0 (not at all) to 1."))
    captions.append(first_of(_MOST_COLUMNS, len(seen.table)))
    if any(map(hidden_levels, seen.schema)):
        captions.append(
            tr(
                "This report names no level of fewer than {fewest} rows, and calls each {rare}.",
                fewest=FEWEST_ROWS_TO_NAME,
                rare=RARE,
            )
        )
    rows = []
    for name, kind, n_missing, n_distinct, association in seen.table[:_MOST_COLUMNS].rows():
        missing = f"{n_missing:,}" if n_missing else "–"
        row = [name, _KINDS.get(kind, kind), values_text(seen.schema[name]), f"{n_distinct:,}", missing]
        if scored:
            row.append(decimals(association))
        rows.append(row)
    return TableBlock(headers=headers, rows=rows, numeric=range(3, 6), caption=sentences(*captions))


def comparison(evidence: Evidence) -> Section:
    selection = evidence.findings.selection
    what = tr("It is {model}.", model=bold(model_name(evidence.model)))
    if selection is None:
        return Section(tr("The model"), [what])
    metric = evidence.findings.metric
    chosen = selection.leaderboard["model"].to_list().index(selection.chosen)
    rows = [[translated(candidate_name(name)), *scores] for name, *scores in leaderboard_rows(selection.leaderboard)]
    rows[chosen][0] = tr("{model} (chosen)", model=rows[chosen][0])
    caption = sentences(
        tr("Higher is better.") if metric.greater_is_better else tr("Lower is better."),
        evidence.report.about_the_baseline(),
        tr("These scores are from the folds, so they differ a little from those on the test rows."),
    )
    table = TableBlock(
        title=tr("Models compared"),
        headers=[tr("Model"), tr("Cross-validated {metric}", metric=in_a_sentence(metric.name)), tr("Std. error")],
        rows=rows,
        numeric=range(1, 3),
        bars=Bars(column=1, values=selection.leaderboard["mean"].fill_null(0).to_list()),
        chosen=chosen,
        caption=caption,
    )
    said = tr(
        "Each model was scored on the same {folds}. The test rows played no part in the choice.", folds=selection.folds
    )
    return Section(tr("The model"), [sentences(what, said)], [table], points=selection.notes)


def scores(evidence: Evidence) -> Section | None:
    findings = evidence.findings
    if findings.metrics is None:
        return None
    latest = findings.latest
    rows = score_rows(findings.metrics, findings.baseline, latest.metrics if latest else None)
    for row, metric in zip(rows, findings.metrics["metric"], strict=True):
        row.append(metric_meaning(metric))
    headers = [tr("Metric"), tr("Model"), tr("Baseline"), tr("Meaning")]
    said = [
        tr(
            "Scores for {outcome} on the {n_rows:,} {rows}.",
            outcome=evidence.outcome.label,
            n_rows=len(findings.rows),
            rows=findings.rows_name,
        )
    ]
    if findings.selection:
        said.append(
            tr(
                "They are {split}. The model that is tested here learned from the other {n_train:,}; the saved model "
                "was then fitted again to all rows.",
                split=findings.selection.split,
                n_train=findings.selection.n_train,
            )
        )
    captions = [] if findings.weights is None else [tr("The scores are weighted; the charts count rows.")]
    if latest:
        headers.insert(-1, tr("Latest rows"))
        captions.append(latest.description)
    table = TableBlock(headers=headers, rows=rows, numeric=range(1, len(headers) - 1), caption=sentences(*captions))
    return Section(tr("Scores"), [sentences(*said)], [table, *evidence.report.diagnostics(evidence)])


def coefficients(evidence: Evidence) -> Section | None:
    model = family_of(evidence.model).inner
    if not family_of(model).has_readable_coefficients:
        return None
    every_term = model.tidy()
    terms = _without_rare_levels(every_term, evidence)
    captions = []
    n_terms = len(terms)
    if n_terms > _MOST_COLUMNS:
        names = [each for name in evidence.leading for each in (name, *evidence.lookalikes[name])]
        terms = _of_columns(terms, names)[:_MOST_COLUMNS]
        captions.append(
            tr("Of {n_terms:,} terms, those of the columns that the model relies on most.", n_terms=n_terms)
        )
    if n_terms < len(every_term):
        captions.append(tr("Levels of fewer than {fewest} rows are left out.", fewest=FEWEST_ROWS_TO_NAME))
    headers = [tr("Term"), tr("Estimate")]
    rows = [[term, number(estimate)] for term, estimate in terms["term", "estimate"].rows()]
    if rows and rows[0][0] == "Intercept":
        rows[0][0] = tr("Intercept")
    if "p_value" in terms.columns and terms["p_value"].count():
        headers += [tr("95% interval"), tr("p value")]
        for row, (low, high, p_value) in zip(rows, terms["conf_low", "conf_high", "p_value"].rows(), strict=True):
            row += [from_to(number(low), number(high)), shown(p_value_text(p_value), p_value)]
    said = tr(
        "Each estimate is the change in {scale} for one more unit of a term, or for a level, other things equal.",
        scale=family_of(model).coefficient_scale(evidence.report.coefficient_scale()),
    )
    table = TableBlock(headers=headers, rows=rows, numeric=range(1, 4), caption=sentences(*captions))
    return Section(tr("Coefficients"), [said], [table])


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
    versions = f"yanagi {__version__}, Python {platform.python_version()}, {libraries}"
    said = tr(
        "The same data and this command give the same result. Seed {seed}; {versions}.",
        seed=findings.seed,
        versions=versions,
    )
    return Section(tr("Reproducing this"), [said], code=findings.command)
