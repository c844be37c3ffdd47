"""`yanagi forecast`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from yanagi.cli.saved import check_folder, protect
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.paths import quoted
from yanagi.core.progress import note, showing, steps
from yanagi.core.terminal import printable
from yanagi.data.frames.origin import inheriting, origin_of
from yanagi.data.names import names_found
from yanagi.data.schema import Schema
from yanagi.data.zones import UTC, zone_of
from yanagi.forecasting.job import forecast
from yanagi.forecasting.model import Forecaster
from yanagi.forecasting.result import FILES, make_folder, write_forecasts
from yanagi.forecasting.times import ISO_TIME, OFFSET
from yanagi.io.reading import read_table
from yanagi.loading import load
from yanagi.storage.archive import model_file

# The other reading options describe one file's layout, and not how its cells are spelled.
_ALSO_FOR_FUTURE = ("decimal", "day_first", "year_first", "missing")


def forecast_files(
    files: list[str],
    future: str | None,
    out: Path,
    command: str,
    *,
    choices: dict[str, Any],
    page: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """The `choices` are `forecast`'s arguments."""
    lacking = [f"--{name}" for name in ("target", "time", "horizon") if choices[name] is None]
    if lacking:
        raise YanagiError(f"A forecast needs {', '.join(lacking)}, or else a saved --model.")
    check_folder(out, FILES)
    _protect_inputs([out / name for name in FILES], files, future)
    with showing():
        with steps("Reading", None):
            table, plans = _read(files, future, choices["time"], choices["series"] or [], None, reading)
        result = forecast(table, future=plans, **choices)
        result = replace(result, model=replace(result.model, call=command))
        with steps("Writing the report", None):
            written = result.save(out, **page)
    print(result, flush=True)
    note(printable(f"Wrote {', '.join(map(str, written))}"))


def forecast_again(
    path: Path, files: list[str], future: str | None, out: Path, *, level: float | None, reading: dict[str, Any]
) -> None:
    """With a saved model. `out` is a folder for `forecast.csv`, or the table's own name."""
    model: Any = load(model_file(path))
    if not isinstance(model, Forecaster):
        raise YanagiError(f"{quoted(path)} is no model of yanagi forecast. Use it with yanagi predict.")
    is_folder = out.is_dir() or not (out.suffix or str(out) == "-")
    written = out / FILES[0] if is_folder else out
    _protect_inputs([written], [str(model_file(path)), *files], future)
    table, plans = _read(files, future, model.setup.roles.time, list(model.setup.roles.series), model, reading)
    result = model.forecast(table, plans, level=level)
    if is_folder:
        make_folder(out)
    write_forecasts(result, written)
    if str(out) != "-":
        print(result, flush=True)
        note(printable(f"Wrote {written}"))


def _protect_inputs(written: list[Path], files: list[str], future: str | None) -> None:
    for path in written:
        protect(path, *map(Path, filter(None, [future, *files])))


def _read(
    files: list[str], future: str | None, time: str, keys: list[str], model: Forecaster | None, reading: dict[str, Any]
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Keys stay as they are written. `future` is read by the history's conventions, such as the order of a date."""
    schema = None if model is None else Schema((), None, model.origin)
    source = files if len(files) > 1 else files[0]
    table = read_table(source, categorical=keys, schema=schema, **reading)
    has_zone = model is not None and model.setup.axis.zone is not None
    if not has_zone and "-" not in files:
        table = _on_local_clock(table, time, source, reading)
    if future is None:
        return table, None
    if future == "-":
        raise YanagiError("--future must be a file.")
    options = {name: value for name, value in reading.items() if name in _ALSO_FOR_FUTURE}
    options["schema"] = Schema((), None, origin_of(table))
    plans = read_table(future, **options)
    as_text = [name for name in table.columns if table[name].dtype == pl.String]
    guessed = [name for name in names_found(as_text, plans.columns).values() if plans[name].dtype != pl.String]
    plans = read_table(future, categorical=guessed, **options) if guessed else plans
    has_zone |= any(zone_of(table[name]) for name in names_found([time], table.columns).values())
    return table, plans if has_zone else _on_local_clock(plans, time, future, {})


def _on_local_clock(table: pl.DataFrame, time: str, source: Any, reading: dict[str, Any]) -> pl.DataFrame:
    """Offsets that change with daylight saving are read as UTC, but seasons follow the clock that the file shows."""
    name = names_found([time], table.columns).get(time)
    if name is None or zone_of(table[name]) != UTC or origin_of(table).encoding is None:
        return table
    with collected():  # the first reading has warned
        written = read_table(source, categorical=[name], **reading)[name].cast(pl.String)
    offsets = written.drop_nulls().str.extract(rf"^{ISO_TIME}({OFFSET})$", 2)
    if offsets.has_nulls() or offsets.n_unique() < 2:
        return table
    return inheriting(table.with_columns(written), table)
