"""The opening of a report: a few figures, a few plain sentences, and what to be wary of."""

import numpy as np
from markupsafe import Markup

from yanagi.core.number_format import percent
from yanagi.core.wording import counted
from yanagi.data.values import level_text
from yanagi.metrics.lookup import name_and_number
from yanagi.report.evidence import Effect, Evidence
from yanagi.report.findings import estimates
from yanagi.report.page import Headline
from yanagi.report.wording import in_a_sentence, joined, metric_label, model_name, number, promises, score
from yanagi.selection.evaluation import evaluate


def bold(text: str) -> Markup:
    return Markup("<b>{}</b>").format(text)


def in_original_units(evidence: Evidence) -> dict[str, float]:
    """`rmse` and `mae` of a transformed outcome, and its median `relative` error if it is positive; else nothing."""
    outcome = evidence.outcome
    findings = evidence.findings
    if findings.metrics is None or not outcome.transformed or outcome.inverse is None:
        return {}
    found = estimates(evaluate(evidence.model, findings.rows, sample_weight=findings.weights, scale="original"))
    truth = outcome.inverse(evidence.truth)
    predictions = outcome.inverse(evidence.predictions)
    return found | ({"relative": float(np.median(np.abs(predictions / truth - 1)))} if (truth > 0).all() else {})


def _quantile(evidence: Evidence) -> float | None:
    """The level of the quantile by which the model is judged, if it is."""
    family, level = name_and_number(evidence.findings.metric.name)
    return level if family == "pinball" else None


def headlines(evidence: Evidence) -> list[Headline]:
    findings = evidence.findings
    outcome = evidence.outcome
    ours = estimates(findings.metrics)
    baseline = estimates(findings.baseline)
    found = []

    def against_baseline(label: str, metric: str) -> Headline:
        return Headline(label, score(metric, ours[metric]), f"Baseline: {score(metric, baseline[metric])}")

    level = _quantile(evidence)
    if ours and level is not None:
        below = percent(evidence.share_at_or_below)
        found.append(Headline("At or below the prediction", below, f"The aim is {percent(level)}"))
    elif ours and outcome.classes is None:
        found.append(
            against_baseline(f"RMSE in {outcome.label}" if outcome.transformed else "Typical error (RMSE)", "rmse")
        )
        found.append(Headline("R²", score("r_squared", ours["r_squared"]), "1 is perfect"))
        original = in_original_units(evidence)
        if original:
            found.append(Headline(f"Average error in {outcome.name}", number(original["mae"]), "In its own units"))
        else:
            found.append(against_baseline("Average error (MAE)", "mae"))
    elif ours:
        if evidence.catch:
            rare, share = evidence.catch
            found.append(Headline(f"“{level_text(rare)[:20]}” in the top tenth", f"{share:.0%}", "Guessing finds 10%"))
        else:
            found.append(against_baseline("Accuracy", "accuracy"))
        found.append(Headline("ROC AUC", score("roc_auc", ours["roc_auc"]), "Guessing gives 0.5"))
        found.append(against_baseline("Log loss", "log_loss"))
    if ours and findings.asked_metric is not None:
        asked = against_baseline(metric_label(findings.metric.name), findings.metric.name)
        same = {"rmse": 0, "r_squared": 1, "mae": 2, "roc_auc": 1, "log_loss": 2}.get(findings.metric.name)
        found = [asked, *(each for k, each in enumerate(found) if k != same and each.label != asked.label)][:3]
    if findings.selection:
        return [*found, Headline("Test rows", f"{len(findings.rows):,}", f"Held out of {len(findings.table):,}")]
    return [*found, Headline("Rows", f"{len(findings.rows):,}", f"The model learned from {evidence.model.n_rows_:,}")]


def sentences(evidence: Evidence) -> list[str]:
    return list(filter(None, [_what(evidence), *promises(evidence.findings), _how_well(evidence), _drivers(evidence)]))


def _what(evidence: Evidence) -> str:
    outcome = evidence.outcome
    selection = evidence.findings.selection
    if outcome.classes is None:
        level = _quantile(evidence)
        subject = bold(outcome.label) if level is None else f"the {level:g} quantile of " + bold(outcome.label)
    elif len(outcome.classes) == 2:
        subject = Markup("whether {} is “{}”").format(
            bold(outcome.label), level_text(outcome.classes[outcome.positive or 0])
        )
    else:
        subject = Markup("which of {} classes {} falls in").format(len(outcome.classes), bold(outcome.label))
    n_compared = (
        0
        if selection is None
        else sum(name.split()[0] not in ("baseline", "blend", "tuned") for name in selection.leaderboard["model"])
    )
    return Markup("The model predicts {}, from {}. It is {}{}.").format(
        subject,
        counted(len(evidence.model.schema_), "column"),
        bold(model_name(evidence.model)),
        f", chosen by comparing {n_compared} models" * (n_compared > 1),
    )


def _how_well(evidence: Evidence) -> str:
    findings = evidence.findings
    outcome = evidence.outcome
    ours = estimates(findings.metrics)
    baseline = estimates(findings.baseline)
    if not ours:
        return f"These rows have no {outcome.name}, so the model is explained here but not scored."
    rows = f"On {counted(len(findings.rows), 'row')}" + " that it never saw" * bool(findings.selection)
    if findings.asked_metric is not None:
        metric = findings.metric.name
        said = Markup("{}, its {} is {}, against {} for always predicting the same.").format(
            rows, in_a_sentence(metric), bold(score(metric, ours[metric])), score(metric, baseline[metric])
        )
        level = _quantile(evidence)
        if level is not None:
            share = percent(evidence.share_at_or_below)
            said += f" {share} of the outcomes are at or below the prediction, where {percent(level)} should be."
        return said
    if evidence.catch:
        return Markup(
            "{0}, the tenth that it ranks likeliest to be “{1}” holds {2} of the “{1}” rows. A tenth picked at "
            "random would hold 10%."
        ).format(rows, level_text(evidence.catch[0]), bold(f"{evidence.catch[1]:.0%}"))
    if outcome.classes is not None:
        return Markup(
            "{}, it picks the right class {} of the time, against {} for always guessing the commonest."
        ).format(rows, bold(percent(ours["accuracy"])), percent(baseline["accuracy"]))
    said = Markup("{}, its typical error (RMSE) is {}, against {} for always guessing the average.").format(
        rows, bold(number(ours["rmse"])), number(baseline["rmse"])
    )
    original = in_original_units(evidence)
    if original:
        within = (
            f", and half of the predictions are within {percent(original['relative'])}"
            if "relative" in original
            else ""
        )
        said += f" In the units of {outcome.name}, it is off by {number(original['mae'])} on average{within}."
    elif (ours["r_squared"] or 0) > 0:
        said += f" It accounts for {percent(ours['r_squared'])} of the variation."
    return said


def _drivers(evidence: Evidence) -> str:
    if not evidence.leading:
        return "No column does anything for its predictions."
    twins = evidence.lookalikes[1:]
    names = [name for name in evidence.leading if name not in twins][:3]
    shown = [bold(name) + f" (with {joined(twins)})" * (name in evidence.lookalikes) for name in names]
    said = Markup("It relies most on {}.").format(Markup(joined(shown)))
    by_subject: dict[str, list[str]] = {}
    for effect in evidence.effects:
        if (effect.trend or effect.column.kind == "category") and effect.column.name in names:
            by_subject.setdefault(predicted(evidence, effect), []).append(_raising(effect))
    clauses = [f"the predicted {subject} is higher when {joined(whens)}" for subject, whens in by_subject.items()]
    return said + f" Other things equal, {'; '.join(clauses)}." if clauses else said


def _raising(effect: Effect) -> str:
    """The way in which a column must change to raise the prediction."""
    column = effect.column
    rises = effect.trend > 0
    if column.kind == "category":
        return f"{column.name} is “{column.text(effect.points[effect.estimates.argmax()])}”"
    end = column.text(np.nanmax(effect.points) if rises else np.nanmin(effect.points))
    ways = {"number": "higher" if rises else "lower", "ordered": f"nearer {end}", "boolean": end.lower()}
    return f"{column.name} is {ways.get(column.kind, 'later' if rises else 'earlier')}"


def predicted(evidence: Evidence, effect: Effect) -> str:
    """What an effect is on."""
    return evidence.outcome.label if effect.class_ is None else f"chance of “{level_text(effect.class_)}”"


def reversal(evidence: Evidence, effect: Effect) -> str:
    return (
        f"The trend of {effect.column.name} reverses. With the other columns held fixed, the "
        f"{predicted(evidence, effect)} is higher when {_raising(effect)}; in the raw data it is then lower."
    )


def cautions(evidence: Evidence) -> list[str]:
    said = [*evidence.findings.cautions]
    if evidence.findings.selection is None and evidence.findings.metrics is not None:
        said.append("If the model learned from any of these rows, the scores flatter it.")
    reversed_ = [effect for effect in evidence.effects if effect.reverses]
    if len(reversed_) == 1:
        said.append(reversal(evidence, reversed_[0]))
    elif reversed_:
        said.append(
            f"The trends of {joined([effect.column.name for effect in reversed_])} reverse: in the raw data each "
            "points one way, and with the other columns held fixed it points the opposite way."
        )
    if evidence.lookalikes:
        said.append(
            f"The columns {joined(evidence.lookalikes)} move together, so they share the credit. Read their effects "
            "as one: changing just one of them describes rows that hardly exist."
        )
    return [*said, "Effects are associations in this data, not causes: changing a column may not change the outcome."]
