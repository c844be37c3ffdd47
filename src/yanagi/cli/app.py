"""The `yanagi` program: its own options, and its commands in the order of `--help`."""

from typing import Annotated

import typer
from typer import Option

from yanagi import __version__
from yanagi.cli.commands import training, upkeep, using

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"yanagi {__version__}", flush=True)
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Turn a table into a model that has been compared, tested and explained."""


for command in (
    training.demo,
    training.fit,
    using.predict,
    using.explain,
    using.scorecard,
    using.export,
    training.forecast,
    upkeep.check,
    upkeep.compare,
    upkeep.inspect,
    upkeep.compile,
):
    app.command()(command)
