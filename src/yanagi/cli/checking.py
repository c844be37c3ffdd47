"""`yanagi check` and `yanagi compare`: saved models on newer rows."""

from pathlib import Path
from typing import Any

from yanagi.cli.saved import open_model, protect
from yanagi.core.errors import YanagiError
from yanagi.core.progress import note, showing
from yanagi.core.terminal import printable
from yanagi.data.names import names_found, unique_names
from yanagi.data.schema import Schema
from yanagi.io.reading import read_table
from yanagi.models.base import Model
from yanagi.models.internals import provenance_of
from yanagi.storage.archive import model_file

EXIT_STATUS = {"ok": 0, "drifted": 3, "degraded": 4}


def check_and_write(
    model_path: Path,
    data: str,
    out: Path,
    *,
    time: str | None,
    weights: str | None,
    language: str,
    reading: dict[str, Any],
) -> int:
    """Print the verdict, write its files, and return the exit status."""
    from yanagi.monitor.check import check_file

    protect(out, model_file(model_path), Path(data))
    model = open_model(model_path)
    with showing():
        result = check_file(model, data, time=time, sample_weight=weights, **reading)
    print(result, flush=True)  # first, so that it is known whatever becomes of the files
    written = result.save(out, language=language)
    note(printable(f"Wrote {', '.join(map(str, written))}"))
    return EXIT_STATUS[result.verdict]


def compare_files(
    paths: list[str], *, metric: str | None, weights: str | None, group: str | None, seed: int, reading: dict[str, Any]
) -> None:
    """The table comes last among the paths."""
    from yanagi.selection.comparison import compare

    if len(paths) < 3:
        raise YanagiError("compare takes two or more saved models, and then the table: yanagi compare A B DATA.")
    *names, data = paths
    models = {name: open_model(Path(path)) for name, path in zip(unique_names(names), names, strict=True)}
    table = read_table(data, schema=_joint_schema(list(models.values())), **reading)
    wanted = next(iter(models.values())).outcome_.expression.columns
    table = table.rename({found: name for name, found in names_found(wanted, table.columns).items()})
    weights = weights or _shared_role(models, "weights", table.columns)
    group = group or _shared_role(models, "group", table.columns)
    result = compare(models, table, refit=False, metrics=metric, sample_weight=weights, groups=group, random_state=seed)
    print(result, flush=True)


def _joint_schema(models: list[Model]) -> Schema:
    """Every model's columns. One that some model has as levels is read as it is written, which suits the others too."""
    columns = {}
    origin = models[0].schema_.origin
    for model in models:
        origin = origin.joined(model.schema_.origin)
        for column in model.schema_:
            if column.name not in columns or column.has_levels:
                columns[column.name] = column
    return Schema(tuple(columns.values()), None, origin)


def _shared_role(models: dict[str, Model], role: str, columns: list[str]) -> str | None:
    """The column that every model's fit was given in this role, if the table has it."""
    names = {provenance and provenance.arguments.get(role) for provenance in map(provenance_of, models.values())}
    name = names.pop()
    return name if not names and name in columns else None
