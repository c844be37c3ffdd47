"""The parts of a page, and their HTML. Every string is escaped unless it is `Markup`, and a `Message` is translated.

Charts are inlined as SVG, so the page runs no script: it prints, opens in a mail preview, and is the same everywhere.
Whatever lists names is a table, with bars in its cells, since a browser wraps a long name where a chart would cut it.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import altair as alt
import numpy as np
from altair.utils.schemapi import debug_mode
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from yanagi.core.translation import current_language, tr, translated
from yanagi.plots.chart import Plot
from yanagi.plots.rendering import Renderer, renderer
from yanagi.report.task_report import Headline

_CHART_WIDTH = 358  # a phone's column, so that no chart's text shrinks
_WIDE_CHART_WIDTH = 750  # little more than a printed page
_LONGEST_WHOLE_WORD = 9
_MOST_WHOLE_HEADERS = 6
_PHONE_CHARACTERS = 46
_WRAPPED_CHARACTERS = 12
_NARROWEST_COLUMN = 5


@dataclass(frozen=True, eq=False)
class Figure:
    """A chart of one panel. Its title and subtitle are set as text above it, where they can wrap."""

    plot: Plot
    caption: str = ""
    wide: bool = False
    """Whether it spans the page. It is then drawn twice, since a phone needs the narrow one."""

    @property
    def title(self) -> str:
        title = self.plot.title
        return "" if title is alt.Undefined else str(title["text"])

    @property
    def subtitles(self) -> list[str]:
        lines: Any = self.plot.title["subtitle"] if self.title else alt.Undefined
        if lines is alt.Undefined:
            return []
        return [lines] if isinstance(lines, str) else list(lines)

    @property
    def pictures(self) -> list[Plot]:
        """What is drawn, narrowest first."""
        widths = [_CHART_WIDTH, _WIDE_CHART_WIDTH] if self.wide else [_CHART_WIDTH]
        return list(map(self._picture, widths))

    def _picture(self, width: int) -> Plot:
        picture: Plot = self.plot.copy(deep=False)
        picture.title = alt.Undefined  # type: ignore[attr-defined]
        picture.width = width  # type: ignore[attr-defined]
        picture.autosize = {"type": "fit-x", "contains": "padding"}  # type: ignore[attr-defined]
        return picture


@dataclass(frozen=True, kw_only=True)
class Bars:
    """A bar for each row of a table, from 0, which stands before the cell in `column`."""

    column: int
    values: Sequence[float]
    ranges: Sequence[tuple[float, float]] | None = None
    signed: bool = False
    """Colours a bar by whether it raises or lowers the prediction. Those two colours mean nothing else."""
    extent: Sequence[float] = ()
    """Values that the scale must reach, so that several tables can share it."""

    def style(self, row: int) -> str:
        """The row's bar, and its range, as percentages of the cell."""
        ends = np.nan_to_num(np.r_[0, self.values, np.ravel(self.ranges or [])], posinf=0, neginf=0)
        reach = np.r_[ends, self.extent]
        places = 100 * (ends - reach.min()) / (np.ptp(reach) or 1)
        start, end = sorted([places[0], places[1 + row]])
        style = f"--start: {start:.1f}%; --size: {end - start:.1f}%"
        if self.ranges:
            low, high = places[1 + len(self.values) :].reshape(-1, 2)[row]
            style += f"; --low: {low:.1f}%; --range: {high - low:.1f}%"
        return style

    def kind(self, row: int) -> str:
        if not self.signed:
            return "plain"
        return "raises" if self.values[row] > 0 else "lowers"


@dataclass(frozen=True, kw_only=True)
class TableBlock:
    """It is also a sheet of the workbook, under its title or else its section's."""

    headers: list[str]
    rows: list[list[str]]
    title: str = ""
    numeric: range = range(0)
    """The columns to align on the right."""
    bars: Bars | None = None
    chosen: int | None = None
    caption: str = ""
    wide: bool = True

    @property
    def stacks(self) -> bool:
        """Whether it is too wide for a phone, where each row then becomes a few lines."""
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        if max(widths, default=0) > _PHONE_CHARACTERS * 3 // 2:
            return True
        least = [
            max(_NARROWEST_COLUMN, width if j in self.numeric else min(width, _WRAPPED_CHARACTERS)) + 1
            for j, width in enumerate(widths)
        ]
        return sum(least) + (_NARROWEST_COLUMN if self.bars else 0) > _PHONE_CHARACTERS

    def keeps_words_whole(self, header: str) -> bool:
        """A long word, such as a column's name, must be free to break, or the table would outgrow the page."""
        is_short = all(len(word) <= _LONGEST_WHOLE_WORD for word in header.split())
        return is_short and len(self.headers) <= _MOST_WHOLE_HEADERS


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: list[str]
    blocks: Sequence[Figure | TableBlock] = ()
    code: str = ""
    points: Sequence[str] = ()
    """A list, to follow the paragraphs."""

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]


Drawings = dict[Figure, list[Callable[[], str]]]
"""For each of a figure's pictures, a function that waits for its SVG."""


def start_drawing(figures: Sequence[Figure], draw: Renderer) -> Drawings:
    with debug_mode(False):  # Altair would check each chart against its schema, which is slow
        return {figure: list(map(draw, figure.pictures)) for figure in figures}


@dataclass(frozen=True, kw_only=True)
class Page:
    """Up to `cautions` it is the whole story, which prints as one page. The analyst's `appendix` stands apart."""

    kind: str
    """A few words above the title."""
    title: str
    subtitle: str
    headlines: list[Headline]
    summary: list[str]
    drivers: TableBlock | None = None
    actions: list[str]
    cautions: list[str]
    sections: list[Section]
    appendix: list[Section] = field(default_factory=list)

    def tables(self) -> Iterator[tuple[str, TableBlock]]:
        """Each table with its title."""
        if self.drivers:
            yield self.drivers.title, self.drivers
        for section in [*self.sections, *self.appendix]:
            for block in section.blocks:
                if isinstance(block, TableBlock):
                    yield block.title or section.title, block

    def to_html(self) -> str:
        """In the current language."""
        figures = [figure for section in [*self.sections, *self.appendix] for figure in section.figures]
        if not figures:
            return self.html_with({})
        with renderer() as draw:
            return self.html_with(start_drawing(figures, draw))

    def html_with(self, drawings: Drawings) -> str:
        """The same, where every figure is being drawn already."""
        environment = Environment(
            loader=PackageLoader("yanagi.report"),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=translated,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        numbers = itertools.count()
        environment.filters["inline"] = lambda figure: Markup().join(
            _inlined(svg(), f"figure{next(numbers)}-") for svg in drawings[figure]
        )
        environment.tests["figure"] = lambda block: isinstance(block, Figure)
        headings = {
            "summary": tr("In brief"),
            "actions": tr("What to do"),
            "cautions": tr("What to beware of"),
            "contents": tr("Contents"),
            "appendix": tr("For the analyst"),
        }
        return environment.get_template("report.html").render(page=self, headings=headings, language=current_language())


def _inlined(svg: str, prefix: str) -> Markup:
    """A picture that can share a page with others, since its ids are its own."""
    svg = re.sub(r'(<\w+ id="|<[^<>]*?="url\(#)', lambda start: start[0] + prefix, svg[svg.index("<svg") :])
    return Markup(f'<div class="picture">{svg}</div>')
