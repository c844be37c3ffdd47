"""A small table of text that prints in a terminal and converts to Markdown and HTML. Its cells stay text."""

import html
import re
from dataclasses import dataclass

from yanagi.core.terminal import aligned, fit_to_print, printable

_MARKDOWN = re.compile(r"([\\`*_\[\]<>|#&~$])")


@dataclass(frozen=True, repr=False)
class TextTable:
    """The first row is the header. The first column is aligned left, and the others right."""

    title: str
    rows: list[list[str]]
    notes: list[str]

    __str__ = fit_to_print

    def __repr__(self) -> str:
        return self.to_text()

    def to_text(self) -> str:
        """For a terminal."""
        lines = aligned(self.rows[0], self.rows[1:], range(1, len(self.rows[0]))).split("\n")
        header, *body = lines
        rule = "  " + "-" * (max(map(len, lines)) - 2)
        return "\n".join(
            [printable(self.title), header, rule, *body, rule, *(f"  {printable(note)}" for note in self.notes)]
        )

    def to_markdown(self) -> str:
        """As GitHub reads it."""
        header, *body = ([_markdown(cell) for cell in row] for row in self.rows)
        table = [f"| {' | '.join(row)} |" for row in [header, [":--"] + ["--:"] * (len(header) - 1), *body]]
        return "\n\n".join([_markdown(self.title), "\n".join(table), *map(_markdown, self.notes)])

    def to_html(self) -> str:
        """One `<table>`."""

        def line(row: list[str], tag: str) -> str:
            sides = ["left"] + ["right"] * (len(row) - 1)
            cells = (f'<{tag} style="text-align:{s}">{html.escape(c)}</{tag}>' for s, c in zip(sides, row, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(line(row, "td") for row in self.rows[1:])
        notes = "<br>".join(map(html.escape, self.notes))
        return (
            f"<table>\n<caption>{html.escape(self.title)}</caption>\n<thead>{line(self.rows[0], 'th')}</thead>\n"
            f"<tbody>\n{body}\n</tbody>\n"
            f'<tfoot><tr><td colspan="{len(self.rows[0])}" style="text-align:left">{notes}</td></tr></tfoot>\n</table>'
        )

    _repr_html_ = to_html


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\1", printable(text))
