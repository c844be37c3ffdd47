"""From findings to one HTML page."""

from collections.abc import Callable

from altair.utils.schemapi import debug_mode

from yanagi.core.notices import collected
from yanagi.core.progress import steps
from yanagi.core.wording import counted
from yanagi.plots.rendering import renderer
from yanagi.report import explanations, sections, summary, words
from yanagi.report.evidence import Evidence
from yanagi.report.findings import Findings
from yanagi.report.page import Figure, Page
from yanagi.report.privacy import anonymised
from yanagi.report.wording import capitalised, model_name

_SECTIONS = (
    sections.data,
    sections.comparison,
    sections.accuracy,
    sections.of_the_task,
    explanations.importance,
    sections.coefficients,
    explanations.effects,
    words.words,
    explanations.interaction,
    explanations.rows,
    explanations.small_tree,
    sections.reproduction,
)


def report_html(findings: Findings) -> str:
    """The whole report. Whatever the rows would warn of has been said already, when they were scored."""
    with (
        collected(),
        debug_mode(False),
        renderer() as draw,
        steps("Writing the report", len(_SECTIONS) + 1) as advance,
    ):
        evidence = Evidence(anonymised(findings))
        built = {}
        pictures: dict[Figure, Callable[[], str]] = {}
        for build in sorted(_SECTIONS, key=lambda build: build is sections.data):  # it would keep the renderer waiting
            section = build(evidence)
            if section:
                built[build] = section
                pictures |= {block: draw(block.plot) for block in section.blocks if isinstance(block, Figure)}
            advance(1)
        size = counted(len(findings.table), "row")
        return Page(
            title=f"Predicting {evidence.outcome.label}",
            subtitle=f"{capitalised(model_name(findings.model))} · {size} of {findings.source}",
            headlines=summary.headlines(evidence),
            summary=[*([str(findings.verdict)] if findings.verdict else []), *summary.sentences(evidence)],
            cautions=summary.cautions(evidence),
            sections=[built[build] for build in _SECTIONS if build in built],
        ).to_html(lambda figure: pictures[figure]())
