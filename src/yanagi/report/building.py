"""From findings to one HTML page."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from altair.utils.schemapi import debug_mode

from yanagi.core.notices import collected
from yanagi.core.progress import steps
from yanagi.core.translation import ENGLISH, in_language, tr
from yanagi.plots.rendering import renderer
from yanagi.report import (
    decision,
    effects,
    examples,
    groups,
    importance,
    readable,
    sections,
    small_tree,
    summary,
    words,
)
from yanagi.report.evidence import Evidence
from yanagi.report.findings import Findings
from yanagi.report.page import Drawings, Page, Section, start_drawing
from yanagi.report.privacy import anonymised
from yanagi.report.workbook import page_workbook

SectionBuilder = Callable[[Evidence], Section | None]


def _of_the_task(evidence: Evidence) -> Section | None:
    return None if evidence.findings.metrics is None else evidence.report.section(evidence)


def _performance(evidence: Evidence) -> Section | None:
    return None if evidence.findings.metrics is None else evidence.report.performance(evidence)


def _more_effects(evidence: Evidence) -> Section | None:
    return evidence.report.more_effects(evidence)


_FINDINGS: tuple[SectionBuilder, ...] = (
    _of_the_task,
    decision.decision,
    _performance,
    importance.importance,
    effects.effects,
    _more_effects,
    words.words,
    effects.interaction,
    groups.groups,
    groups.weak_segments,
    examples.examples,
    readable.readable,
    small_tree.small_tree,
)
"""For the reader who must decide: nothing in logs, and no option of the command."""
_APPENDIX: tuple[SectionBuilder, ...] = (
    sections.notes,
    sections.scores,
    sections.comparison,
    sections.coefficients,
    readable.scorecard,
    sections.data,
    sections.reproduction,
)
"""For the analyst."""


@dataclass(frozen=True, kw_only=True)
class Report:
    page: Page
    language: str
    html: str

    def content_for(self, path: str | os.PathLike[str]) -> bytes:
        """The page or, where the name is a workbook's, its tables."""
        if Path(path).suffix.lower() != ".xlsx":
            return self.html.encode()
        with in_language(self.language):
            return page_workbook(self.page)


def build_report(findings: Findings, *, language: str = ENGLISH, title: str | None = None) -> Report:
    """The whole report. Whatever the rows would warn of has been said already, when they were scored."""
    with (
        in_language(language),
        collected(),
        debug_mode(False),
        renderer() as draw,
        steps("Writing the report", len(_FINDINGS) + len(_APPENDIX) + 1) as advance,
    ):
        evidence = Evidence(anonymised(findings))
        drawings: Drawings = {}

        def built(builders: Sequence[SectionBuilder]) -> list[Section]:
            found = []
            for build in builders:
                section = build(evidence)
                if section:
                    found.append(section)
                    drawings.update(start_drawing(section.figures, draw))
                advance(1)
            return found

        page = Page(
            kind=tr("Model report"),
            title=title or tr("Predicting {outcome}", outcome=evidence.outcome.name),
            subtitle=tr("{n_rows:counted row} of {source}", n_rows=len(findings.table), source=findings.source),
            sections=built(_FINDINGS),
            appendix=built(_APPENDIX),
            headlines=summary.headlines(evidence),
            summary=summary.story(evidence),
            drivers=effects.drivers(evidence),
            actions=summary.actions(evidence),
            cautions=summary.cautions(evidence),
        )
        return Report(page=page, language=language, html=page.html_with(drawings))
