"""The sections of a report on what each leading column does to the prediction, alone and with another."""

import numpy as np

from yanagi.core.translation import sentences, tr
from yanagi.core.types import Floats
from yanagi.explain.result import for_plot
from yanagi.plots.effects import single_curve
from yanagi.report.curves import Effect, averaged
from yanagi.report.evidence import Evidence
from yanagi.report.page import Bars, Figure, Section, TableBlock

_MOST_LEVELS = 25
_MOST_DRIVERS = 4
_GRID_ROWS = 6
_GRID_COLUMNS = 3
_LEAST_INTERACTION = 0.01
_SLIGHT_INTERACTION = 0.1


def drivers(evidence: Evidence) -> TableBlock | None:
    """For the first screen: two points of each leading curve, and the change between them."""
    report = evidence.report
    rows = []
    sizes = []
    for effect in evidence.effects[:_MOST_DRIVERS]:
        name = effect.column.name
        for pair in filter(None, [effect.contrast, effect.missing_contrast]):
            before, after = effect.estimates[list(pair)]
            if before == after:
                continue
            values = " → ".join(evidence.value_text(name, effect.points[k]) for k in pair)
            predicted = f"{report.estimate(before)} → {report.estimate(after)}"
            if evidence.outcome.task.n_outputs > 1:
                predicted = tr("{label!r}: {change}", label=str(effect.class_), change=predicted)
            size, change = report.change(before, after)
            rows.append([evidence.label(name), values, predicted, change])
            sizes.append(size)
    if not rows:
        return None
    return TableBlock(
        title=tr("What drives it, and by how much"),
        headers=[tr("Column"), tr("As it goes"), report.estimate_header(), tr("Change")],
        rows=rows,
        numeric=range(3, 4),
        bars=Bars(column=3, values=sizes, signed=True),
        caption=tr("With the other columns held fixed. Orange raises the prediction, and purple lowers it."),
    )


def effects(evidence: Evidence) -> Section | None:
    if not evidence.effects:
        return None
    said = tr(
        "One column is set to each of its values in turn, the rest of every row is held fixed, and the predictions "
        "are averaged. These are associations, not causes."
    )
    blocks = [(_levels if _has_few_values(each) else _curve)(evidence, each) for each in evidence.effects]
    return Section(tr("Effects of the leading columns"), [said], blocks)


def _has_few_values(effect: Effect) -> bool:
    return effect.column.has_levels or int(np.count_nonzero(~np.isnan(effect.points))) <= 2


def _curve(evidence: Evidence, effect: Effect) -> Figure | TableBlock:
    plot = single_curve(
        for_plot(effect.column, effect.points),
        effect.estimates,
        title=evidence.label(effect.column.name),
        subtitle=tr("Predicted {subject}", subject=evidence.report.predicted(effect.class_)),
        as_percent=bool(evidence.outcome.n_classes),
    )
    return Figure(plot, _described(evidence, effect))


def _levels(evidence: Evidence, effect: Effect) -> Figure | TableBlock:
    """Highest first, unless the levels have an order of their own."""
    name = effect.column.name
    by_estimate = np.argsort(-effect.estimates, kind="stable")
    shown = np.r_[by_estimate[: _MOST_LEVELS // 2], by_estimate[_MOST_LEVELS // 2 :][-(_MOST_LEVELS + 1) // 2 :]]
    if not effect.column.is_nominal:
        shown = np.sort(shown)
    left_out = None
    if len(shown) < len(effect.points):
        left_out = tr(
            "Of its {n_levels:,} commonest levels, these are the highest and the lowest.", n_levels=len(effect.points)
        )
    return TableBlock(
        title=evidence.label(name),
        headers=[tr("Value"), tr("Predicted {subject}", subject=evidence.report.predicted(effect.class_))],
        rows=[
            [evidence.value_text(name, effect.points[k]), evidence.report.estimate(effect.estimates[k])] for k in shown
        ],
        numeric=range(1, 2),
        bars=Bars(column=1, values=effect.estimates[shown].tolist()),
        caption=sentences(_described(evidence, effect), left_out),
        wide=False,
    )


def _described(evidence: Evidence, effect: Effect) -> str:
    def contrasted(first: int, last: int) -> dict[str, str]:
        before, after = effect.estimates[[first, last]]
        return {
            "first": evidence.value_text(effect.column.name, effect.points[first]),
            "last": evidence.value_text(effect.column.name, effect.points[last]),
            "before": evidence.report.estimate(before),
            "after": evidence.report.estimate(after),
            "change": evidence.report.change(before, after)[1],
        }

    fields = contrasted(*effect.contrast)
    if effect.step is None:
        said = [tr("From {first} to {last}, the prediction goes from {before} to {after} ({change}).", **fields)]
    else:
        said = [
            tr(
                "Most of the change is one step: between {first} and {last}, from {before} to {after} ({change}).",
                **fields,
            )
        ]
    if effect.missing_contrast:
        fields = contrasted(*effect.missing_contrast)
        said.append(tr("Where the value is missing it is {after}, against {before} at {first}.", **fields))
    return sentences(*said, reversal(effect) if effect.reverses else None)


def reversal(effect: Effect) -> str:
    name = effect.column.name
    if effect.trend > 0:
        return tr(
            "The trend of {name} reverses: with the other columns held fixed the prediction rises with it, while in "
            "the raw data the outcome falls.",
            name=name,
        )
    return tr(
        "The trend of {name} reverses: with the other columns held fixed the prediction falls with it, while in the "
        "raw data the outcome rises.",
        name=name,
    )


def interaction(evidence: Evidence) -> Section | None:
    found = evidence.interactions
    if found is None:
        return None
    title = tr("The strongest interaction")
    first, second, share, strength = found.table.select("feature_1", "feature_2", "h", "strength").row(0)
    if not strength or share < _LEAST_INTERACTION:
        said = tr(
            "In this model the leading columns do not interact: each has the same effect whatever the others are."
        )
        return Section(title, [said])
    said = tr(
        "Two columns interact when the effect of one depends on the other. Among the leading columns, {first} and "
        "{second} do so most: the interaction is {share:.0%} of the size of their joint effect.",
        first=first,
        second=second,
        share=share,
    )
    if share < _SLIGHT_INTERACTION:
        return Section(title, [sentences(said, tr("That is slight."))])
    down, across = (effect for effect in evidence.effects if effect.column.name in (first, second))
    return Section(title, [said], [_grid(evidence, down, across)])


def _grid(evidence: Evidence, down: Effect, across: Effect) -> TableBlock:
    def labels(effect: Effect, points: Floats) -> list[str]:
        return [evidence.value_text(effect.column.name, point) for point in points]

    rows = _spread(down, _GRID_ROWS)
    columns = _spread(across, _GRID_COLUMNS)
    settings = {down.column.name: np.repeat(rows, len(columns)), across.column.name: np.tile(columns, len(rows))}
    grid = averaged(evidence, settings)[:, down.output].reshape(len(rows), len(columns))
    return TableBlock(
        title=tr(
            "Predicted {subject}, with {across} across",
            subject=evidence.report.predicted(down.class_),
            across=across.column.name,
        ),
        headers=[down.column.name, *labels(across, columns)],
        rows=[
            [label, *map(evidence.report.estimate, row)] for label, row in zip(labels(down, rows), grid, strict=True)
        ],
        numeric=range(1, len(columns) + 1),
    )


def _spread(effect: Effect, count: int) -> Floats:
    """A few points from one end to the other. Levels with no order go by their effects."""
    points = effect.points[~np.isnan(effect.points)]
    if effect.column.is_nominal or len(points) < 2:
        points = effect.points[np.argsort(effect.estimates, kind="stable")]
    return points[np.unique(np.linspace(0, len(points) - 1, count).round().astype(np.intp))]
