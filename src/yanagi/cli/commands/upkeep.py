"""The commands that look after models and the installation: `check`, `compare`, `inspect` and `compile`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from yanagi.cli.options import (
    Categorical,
    Data,
    Language,
    Order,
    SavedModel,
    Seed,
    Text,
    Weights,
    parse_order,
    reads_a_table,
)
from yanagi.core.progress import note
from yanagi.core.terminal import printable
from yanagi.core.translation import ENGLISH


@reads_a_table
def check(
    model: SavedModel,
    data: Data,
    out: Annotated[
        Path, Option(metavar="DIR", help="Where to write check.json and check.html; or one .json or .html file.")
    ] = Path("yanagi-check"),
    time: Annotated[str | None, Option(metavar="COL", help="The dates by whose periods to give the figures.")] = None,
    weights: Weights = None,
    language: Language = ENGLISH,
    **reading: Any,
) -> None:
    """Say whether a saved model still suits new rows: ok (status 0), drifted (3) or degraded (4)."""
    from yanagi.cli.checking import check_and_write

    raise typer.Exit(check_and_write(model, data, out, time=time, weights=weights, language=language, reading=reading))


@reads_a_table
def compare(
    paths: Annotated[list[str], Argument(metavar="MODEL MODEL... DATA", help="Saved models, and then a table.")],
    metric: Annotated[str | None, Option(metavar="NAME", help="What to rank by, such as mae or roc_auc.")] = None,
    weights: Weights = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Rows of one group count as one piece of evidence.")
    ] = None,
    seed: Seed = 0,
    **reading: Any,
) -> None:
    """Score saved models on the same rows, and say whether they differ beyond chance."""
    from yanagi.cli.checking import compare_files

    compare_files(paths, metric=metric, weights=weights, group=group, seed=seed, reading=reading)


@reads_a_table
def inspect(
    file: Annotated[str, Argument(metavar="FILE", help="A table, - for standard input, or a saved model.")],
    categorical: Categorical = None,
    text: Text = None,
    order: Order = None,
    **reading: Any,
) -> None:
    """Show a table's columns as they were read, or a model's summary."""
    from yanagi.cli.inspecting import inspect_file

    inspect_file(file, {"categorical": categorical or (), "text": text or (), "order": parse_order(order), **reading})


def compile(
    portable: Annotated[
        bool, Option("--portable", help="For any processor of this family, as a container image needs.")
    ] = False,
) -> None:
    """Compile every model now, so that no later run waits. YANAGI_CACHE_DIR says where to."""
    from yanagi.compiling import filling

    note(printable(f"Every model is compiled, in {filling.compile(portable=portable)}"))
