"""What a report says of counts and amounts: actual against expected, lift, and relativities."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.translation import Message, sentences, tr
from yanagi.core.types import Floats
from yanagi.data.frames.values import Level
from yanagi.report.cautions import Caution
from yanagi.report.page import Bars, Figure, Section, TableBlock
from yanagi.report.task_report import Headline, bold
from yanagi.report.wording import count_text, decimals, from_to, number, share
from yanagi.tasks.counts import plots
from yanagi.tasks.counts.experience import Experience, equal_parts
from yanagi.tasks.counts.relativities import relativities
from yanagi.tasks.regression.report import RegressionReport

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_CLEAR_RANKING = 2.0  # standard errors
_CLEAR_DISPROPORTION = 3.0
_LEAST_DISPROPORTION = 1.2
_PARTS_BY_EXPOSURE = 4
_MOST_FACTORS = 20
_MOST_RARITY = 8


class CountsReport(RegressionReport):
    @cached_property
    def experience(self) -> Experience:
        """Of the findings' rows."""
        findings = self.findings
        model = findings.model
        columns = model.encode(findings.rows)
        rates = model.predict_encoded(columns, None if self.outcome.exposure is None else np.zeros(columns.n_rows))
        truth = model.truth(findings.rows)
        return Experience.of(truth, rates, model.exposures(columns), findings.weights, findings.clusters)

    # Words

    def subject(self) -> str:
        name = bold(self.outcome.name)
        if self.outcome.exposure is None:
            return name
        return tr("{outcome} as a rate times each row's {exposure}", outcome=name, exposure=self.outcome.exposure)

    def predicted(self, class_: Level | None) -> str:
        return plots.rate_name(self.outcome)

    def weakness(self, error: float, elsewhere: float) -> str:
        ratio = number(np.sqrt(error / elsewhere), 2) if elsewhere else "∞"
        return tr("its errors are {ratio} times as large as elsewhere, for the size of its predictions", ratio=ratio)

    def about_the_baseline(self) -> str:
        if self.outcome.exposure is None:
            return super().about_the_baseline()
        return tr("The baseline is one rate for all, times each row's {exposure}.", exposure=self.outcome.exposure)

    def shift(self, evidence: "Evidence", size: float) -> tuple[float, str]:
        typical = float(np.median(evidence.rates))
        return self.change(typical, typical + size)

    # Scores

    def is_of_no_use(self) -> bool:
        """Chance makes up most of the deviance of rare events, so a small gain may well be all that there is."""
        gain = self.findings.gain
        return gain is not None and not (gain > 0 and self.experience.ranking_statistic > _CLEAR_RANKING)

    def why_of_no_use(self) -> str:
        return Message(
            "These rows do not show the model to be better than one rate for all. Do not rely on it, or on its "
            "explanations."
        )

    def headlines(self, evidence: "Evidence") -> list[Headline]:
        experience = self.experience
        overall = experience.overall
        interval = _ratio_interval(overall)
        found = [
            Headline(
                tr("Actual over expected"),
                decimals(overall["ratio"]),
                tr("95% interval: {range}", range=interval),
            ),
            Headline(tr("Gini"), number(experience.gini, 2), tr("0 is one rate for all")),
            Headline(tr("Average rate"), number(experience.rate), self.predicted(None)),
        ]
        if experience.lift is None:
            return found
        lift = tr("{ratio}×", ratio=number(experience.lift, 2))
        return [Headline(tr("Lift"), lift, tr("The highest band's actual rate over the lowest's")), *found]

    def how_well(self, evidence: "Evidence", rows: str) -> str:
        experience = self.experience
        totals = tr(
            "{rows}, it expected a total of {expected}, and the actual one was {actual}.",
            rows=rows,
            expected=bold(count_text(experience.overall["expected"])),
            actual=bold(count_text(experience.overall["actual"])),
        )
        rates = experience.bands["actual_rate"]
        if len(rates) < 2:
            return totals
        spread = tr(
            "In {n_bands} bands by its prediction, the actual rate goes from {lowest} in the lowest to {highest} in "
            "the highest.",
            n_bands=len(rates),
            lowest=bold(number(rates[0])),
            highest=bold(number(rates[-1])),
        )
        return sentences(totals, spread)

    def actions(self, evidence: "Evidence") -> list[str]:
        said = [tr("Use it to rank rows and to plan totals. Any single row's outcome is mostly chance.")]
        overall = self.experience.overall
        if overall["ratio_low"] > 1 or overall["ratio_high"] < 1:
            said.append(
                tr(
                    "The totals differ beyond chance. To match these rows, multiply the predictions by {ratio}.",
                    ratio=decimals(overall["ratio"]),
                )
            )
        return said

    def performance(self, evidence: "Evidence") -> Section:
        experience = self.experience
        said = tr(
            "The {rows} are put in order of their predicted rate, and cut into bands whose exposures are as equal as "
            "tied rates allow. In a good model the actual rate climbs steeply, and stays close to the expected one.",
            rows=self.findings.rows_name,
        )
        rows = [
            [
                str(band["band"]),
                share(band["exposure"] / experience.overall["exposure"]),
                count_text(band["actual"]),
                count_text(band["expected"]),
                decimals(band["ratio"]),
                _ratio_interval(band),
                decimals(band["actual_rate"] / experience.rate if experience.rate else None),
            ]
            for band in experience.bands.to_dicts()
            if band["rows"] >= FEWEST_ROWS_TO_NAME
        ]
        headers = [tr("Band"), tr("Share of exposure"), tr("Actual"), tr("Expected"), tr("Actual over expected")]
        headers += [tr("Its interval"), tr("Rate over the average")]
        table = TableBlock(headers=headers, rows=rows, numeric=range(1, len(headers)))
        figures = [Figure(draw()) for draw in plots.performance_plots(self.outcome, experience).values()]
        return Section(tr("Actual against expected"), [said], [*figures, table])

    def diagnostics(self, evidence: "Evidence") -> list[Figure]:
        return []

    def more_effects(self, evidence: "Evidence") -> Section | None:
        schema = evidence.explained.schema_
        names = [
            name for name in dict.fromkeys([*evidence.leading, *schema.names]) if not schema[name].takes_any_string
        ]
        tables = [table for name in names[:_MOST_FACTORS] if (table := self._relativities(evidence, name))]
        if not (tables and evidence.leading):
            return None
        said = [
            tr(
                "A relativity multiplies the rate. It is against the value with the most exposure, with the other "
                "columns held fixed."
            )
        ]
        if self.findings.metrics is not None:
            said.append(
                tr("Actual over expected should be near 1. By chance alone, one 95% interval in twenty leaves 1 out.")
            )
        if len(names) > _MOST_FACTORS:
            said.append(tr("These are the leading {n_columns:counted column}.", n_columns=_MOST_FACTORS))
        sizes = [size for table in tables for size in cast("Bars", table.bars).values]
        on_one_scale = [replace(each, bars=replace(cast("Bars", each.bars), extent=sizes)) for each in tables]
        return Section(tr("Relativities"), [sentences(*said)], on_one_scale)

    def _relativities(self, evidence: "Evidence", name: str) -> TableBlock | None:
        labels, groups = evidence.groups_of(name)
        experience = Experience.of(
            evidence.truth, evidence.rates, evidence.exposures, evidence.weights, evidence.clusters
        )
        groups = groups[experience.rows]
        values = evidence.explained.encode(evidence.rows).column(evidence.explained.schema_.index(name))
        factors = relativities(
            lambda replaced: evidence.mean_with(name, replaced),
            values[experience.rows],
            groups,
            experience.exposures,
            evidence.sample[0].n_rows,
        )
        totals = experience.by_group(groups).to_dicts()
        shown = [k for k, group in enumerate(totals) if group["rows"] >= FEWEST_ROWS_TO_NAME and factors[k] > 0]
        if len(shown) < 2 or np.allclose(factors[shown], 1):
            return None
        headers = [tr("Value"), tr("Share of exposure"), tr("Relativity")]
        rows = [
            [labels[k], share(totals[k]["exposure"] / experience.exposures.sum()), decimals(factors[k])] for k in shown
        ]
        if self.findings.metrics is not None:
            headers += [tr("Actual over expected"), tr("Its interval")]
            for row, k in zip(rows, shown, strict=True):
                row += [decimals(totals[k]["ratio"]), _ratio_interval(totals[k])]
        return TableBlock(
            title=tr("Relativities of {column}", column=name),
            headers=headers,
            rows=rows,
            numeric=range(1, len(headers)),
            bars=Bars(column=2, values=np.log(factors[shown]).tolist(), signed=True),
        )

    def figures(self) -> dict[str, Any]:
        experience = self.experience
        gini = experience.gini
        return {
            "exposure": self.outcome.exposure,
            "actual": experience.overall["actual"],
            "expected": experience.overall["expected"],
            "lift": experience.lift,
            "gini": None if np.isnan(gini) else gini,
            "bands": experience.bands.to_dicts(),
        }

    def in_a_terminal(self) -> str:
        experience = self.experience
        overall = experience.overall
        said = f"Actual {count_text(overall['actual'])} against {count_text(overall['expected'])} expected."
        if experience.lift is not None:
            said += (
                f" Lift {number(experience.lift, 2)} from the lowest of {len(experience.bands)} bands to the highest."
            )
        return f"{said} Gini {number(experience.gini, 2)}."

    def cautions(self) -> list[str]:
        """Whether the outcome is in proportion to the exposure, as every prediction takes it to be."""
        experience = self.experience
        if self.outcome.exposure is None or abs(experience.proportion_statistic) < _CLEAR_DISPROPORTION:
            return []
        ratios = experience.by_group(equal_parts(experience.spans, experience.expected, _PARTS_BY_EXPOSURE))["ratio"]
        short = ratios[0]
        long = ratios[-1]
        if max(short, long) < _LEAST_DISPROPORTION * min(short, long):
            return []
        finding = Message(
            "{outcome} is not in proportion to {exposure}: the actual over the expected is {short} where that is "
            "shortest, and {long} where it is longest.",
            outcome=self.outcome.name,
            exposure=self.outcome.exposure,
            short=decimals(short),
            long=decimals(long),
        )
        advice = Message(
            "An event may cut the exposure short. If the exposure is known beforehand, a copy of it under another "
            "name can be a predictor."
        )
        return [Caution(reader=finding, analyst=advice)]

    # What to explain

    def rarity(self) -> int:
        """The zeros say little."""
        if self.findings.metrics is None:
            return 1
        actual = self.experience.actual
        return int(np.clip(len(actual) / (2 * np.count_nonzero(actual) + 1), 1, _MOST_RARITY))

    def raw_outcome(self, truth: NDArray[Any], output: int) -> Floats:
        """Nothing where there is an exposure: a column that goes with long ones would seem to raise the rate."""
        return truth if self.outcome.exposure is None else np.zeros(len(truth))


def _ratio_interval(totals: dict[str, Any]) -> str:
    ends = decimals(totals["ratio_low"]), decimals(totals["ratio_high"])
    return "–" if "–" in ends else from_to(*ends)
