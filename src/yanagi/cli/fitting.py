"""`yanagi fit` and `yanagi demo`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import polars as pl

from yanagi.analysis.analyze import analyze
from yanagi.analysis.large import rows_to_gather
from yanagi.analysis.repeating import with_earlier_choices
from yanagi.analysis.result import SAVED_FILES
from yanagi.cli.saved import check_folder, open_model, protect
from yanagi.core.notices import collected
from yanagi.core.progress import note, showing, steps
from yanagi.core.terminal import printable
from yanagi.data.formula.parsing import parse_formula
from yanagi.data.names import match_names
from yanagi.data.schema import Schema
from yanagi.explain.exploration.explore import formula_for
from yanagi.io.formats.parquet_folder import Folder
from yanagi.io.reading import read_table
from yanagi.io.source import explaining
from yanagi.models.internals import provenance_of, set_provenance
from yanagi.models.provenance import Provenance
from yanagi.parallel.remote import cluster, connected


def fit_files(
    files: list[str],
    out: Path,
    source: str,
    command: str,
    address: str | None,
    *,
    like: Path | None,
    choices: dict[str, Any],
    reading: dict[str, Any],
    page: Mapping[str, Any],
) -> None:
    """`yanagi fit`. The `choices` are `analyze`'s arguments, `reading` has `read_table`'s, and `page` the report's."""
    for file in map(Path, files):
        if file.is_file():
            protect(out / "report.xlsx", file)
    categorical = reading.pop("categorical")
    if like is not None:
        earlier = open_model(like)
        choices = with_earlier_choices(earlier, choices)
        page = {**cast(Provenance, provenance_of(earlier)).page, **page}
        reading = _reading_as_before(earlier.schema_, [*_listed(choices.get("drop")), *categorical], reading)
    dropped = _listed(choices.get("drop"))
    measured = (choices.get("time"), choices.get("weights"), choices.get("exposure"))
    # A stray cell in a column that is dropped must not stop the reading.
    as_text = [*categorical, *(name for name in dropped if name not in (*measured, *_listed(choices.get("by"))))]
    if choices.get("id") not in (None, *measured):
        as_text.append(choices["id"])
    reading |= {"categorical": as_text, "text": _listed(choices.get("text"))}
    fit_and_write(
        lambda client: read_for(client, files, **reading), out, source, command, address, categorical, page, **choices
    )


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _reading_as_before(schema: Schema, left_out: Sequence[str], reading: dict[str, Any]) -> dict[str, Any]:
    """With an earlier model's kinds, orders and spellings, for the columns that the user says nothing new about."""
    kept = tuple(column for column in schema if column.low is not None and column.name not in left_out)
    orders = {column.name: column.levels for column in kept if column.kind == "ordered"}
    return {**reading, "schema": Schema(kept, None, schema.origin), "order": orders | reading["order"]}


def read_for(client: Any, files: list[str], schema: Schema | None = None, **options: Any) -> Any:
    """The table, or where there is a cluster and the table is a long folder of Parquet files, a Dask DataFrame."""
    may_be_lazy = client is not None and len(files) == 1 and options.get("rows") is None
    folder = Folder.at(files[0]) if may_be_lazy else None
    if folder:
        with explaining(folder.name):
            scan = folder.scan()
            if scan.select(pl.len()).collect().item() > rows_to_gather(len(scan.collect_schema())):
                return cluster().read_folder(folder, options)
    return read_table(files if len(files) > 1 else files[0], schema=schema, **options)


def _to_keep(categorical: Sequence[str], columns: list[str], options: dict[str, Any]) -> list[str]:
    """The predictors among the columns of `--categorical`, which may also name the outcome or the groups."""
    asked = options.get("formula") or options.get("target")
    if not categorical or asked is None:
        return []
    named = (*_listed(options.get("drop")), *map(options.get, ("weights", "group", "id", "exposure")))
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
    page: Mapping[str, Any] | None = None,
    **options: Any,
) -> None:
    """Run the main job, print its result, and write its files. `read` takes the Dask client, or None."""
    check_folder(out, SAVED_FILES)
    with connected(address) as client, showing():
        with steps("Reading", None):
            table = read(client)
        keep = [*_listed(options.pop("keep", None)), *_to_keep(categorical, list(table.columns), options)]
        analysis = analyze(table, client=client, keep=list(dict.fromkeys(keep)), **options)
        page = {name: text for name, text in (page or {}).items() if text}
        provenance = cast(Provenance, provenance_of(analysis.model))
        set_provenance(analysis.model, replace(provenance, call=command, page=page))
        analysis = replace(analysis, findings=replace(analysis.findings, source=source, command=command))
        written = analysis.save(out, **page)
    print(analysis, flush=True)
    note(printable(f"Wrote {', '.join(map(str, written))}"))
