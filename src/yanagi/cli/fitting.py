"""`yanagi fit` and `yanagi demo`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from yanagi.analysis.analyze import analyze
from yanagi.analysis.large import rows_to_gather
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.progress import note, showing, steps
from yanagi.core.terminal import printable
from yanagi.data.formula.parsing import parse_formula
from yanagi.data.names import match_names
from yanagi.explain.exploration.explore import formula_for
from yanagi.io.formats.parquet_folder import Folder
from yanagi.io.reading import read_table
from yanagi.io.source import explaining
from yanagi.parallel.remote import cluster, connected


def read_for(client: Any, data: str, **options: Any) -> Any:
    """The table, or where there is a cluster and the table is a long folder of Parquet files, a Dask DataFrame."""
    folder = Folder.at(data) if client is not None and options.get("rows") is None else None
    if folder:
        with explaining(folder.name):
            scan = folder.scan()
            if scan.select(pl.len()).collect().item() > rows_to_gather(len(scan.collect_schema())):
                return cluster().read_folder(folder, options)
    return read_table(data, **options)


def _to_keep(categorical: Sequence[str], columns: list[str], options: dict[str, Any]) -> list[str]:
    """The predictors among the columns of `--categorical`, which may also name the outcome or the groups."""
    asked = options.get("formula") or options.get("target")
    if not categorical or asked is None:
        return []
    named = (*options["drop"], options["weights"], options["group"], options["id"])
    roles = [name for name in named if name is not None]
    with collected():  # `analyze` says the same
        used = parse_formula(formula_for(asked, columns), columns).columns - set(match_names(roles, columns))
        return [name for name in match_names(categorical, columns) if name in used]


def fit_and_write(
    read: Callable[[Any], Any],
    out: Path,
    source: str,
    command: str,
    address: str | None = None,
    categorical: Sequence[str] = (),
    **options: Any,
) -> None:
    """Run the main job, print its result, and write its files. `read` takes the Dask client, or None."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # better now than after a long fit
        raise YanagiError(f"Cannot write to {str(out)!r}: {str(nearest)!r} is not a writable folder. Change --out.")
    with connected(address) as client, showing():
        with steps("Reading", None):
            table = read(client)
        analysis = analyze(table, client=client, keep=_to_keep(categorical, list(table.columns), options), **options)
        analysis = replace(analysis, findings=replace(analysis.findings, source=source, command=command))
        written = analysis.save(out)
    print(analysis, flush=True)
    note(printable(f"Wrote {', '.join(map(str, written))}"))
