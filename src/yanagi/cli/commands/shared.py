"""What several commands do with their arguments before the work starts."""

from pathlib import Path
from typing import Any

import typer

from yanagi.core.translation import Message


def was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def start_the_renderer(context: typer.Context) -> None:
    """It gets ready for the report on the core that the imports leave idle."""
    from yanagi.plots.rendering import renderer

    context.with_resource(renderer())


def page_options(language: str, title: str | None) -> dict[str, Any]:
    """The arguments by which a report is saved."""
    return {"language": language, "title": title and as_unicode(title)}


def source_name(data: str) -> str:
    return Message("standard input") if data == "-" else as_unicode(Path(data).name)


def as_unicode(argument: str) -> str:
    """A file's name may hold bytes of another code page, which no report can. They are spelled out."""
    return argument.encode(errors="surrogateescape").decode(errors="backslashreplace")
