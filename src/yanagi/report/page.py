"""The parts of a page, and their HTML. Every string is escaped unless it is `Markup`.

Charts are inlined as SVG, so the page runs no script: it prints, opens in a mail preview, and is the same everywhere.
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from yanagi.plots.chart import Plot
from yanagi.report.task_report import Headline

_MAGNIFICATION = 1.12


@dataclass(frozen=True, eq=False)
class Figure:
    plot: Plot
    caption: str = ""
    wide: bool = False
    """Takes a whole row, and scrolls sideways on a narrow screen rather than shrink."""


@dataclass(frozen=True, kw_only=True)
class TableBlock:
    headers: list[str]
    rows: list[list[str]]
    numeric: range = range(0)
    """The columns to align on the right."""
    chosen: int | None = None
    caption: str = ""
    wide: bool = True


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: list[str]
    blocks: list[Figure | TableBlock] = field(default_factory=list)
    code: str = ""


@dataclass(frozen=True, kw_only=True)
class Page:
    title: str
    subtitle: str
    headlines: list[Headline]
    summary: list[str]
    cautions: list[str]
    sections: list[Section]

    def to_html(self, svg_of: Callable[[Figure], str]) -> str:
        environment = Environment(
            loader=PackageLoader("yanagi.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        numbers = itertools.count()
        environment.filters["inline"] = lambda figure: _inlined(svg_of(figure), f"figure{next(numbers)}-")
        environment.tests["figure"] = lambda block: isinstance(block, Figure)
        return environment.get_template("report.html").render(page=self)


def _inlined(svg: str, prefix: str) -> Markup:
    """A picture that can share a page with others: its ids are its own, and it scales with its column."""
    svg = re.sub(r'(<\w+ id="|<[^<>]*?="url\(#)', lambda start: start[0] + prefix, svg[svg.index("<svg") :])
    width = float(re.findall(r'<svg[^>]*? width="([\d.]+)', svg)[0]) * _MAGNIFICATION
    return Markup(f'<div class="picture" style="--width: {width:.0f}px">{svg}</div>')
