"""`yanagi predict` and `yanagi explain`: a saved model on other rows."""

import functools
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.progress import note, showing
from yanagi.core.terminal import CONTROLS, printable
from yanagi.core.wording import counted
from yanagi.data.frames.conversion import frame_of
from yanagi.data.names import unique_names
from yanagi.data.spelling.spellings import CLOCK
from yanagi.io.scoring import ScoringBatch, read_batches
from yanagi.io.writing import has_types, table_writer
from yanagi.loading import load
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.parallel.remote import stream_for


def _model_file(path: Path) -> Path:
    return path / "model.yanagi" if path.is_dir() else path


def open_model(path: Path) -> Model:
    """A fitted model, from its file or from the folder that `yanagi fit` wrote."""
    model = load(_model_file(path))
    if not isinstance(model, Model):
        raise YanagiError(f"{str(path)!r} holds a {type(model).__name__}, not a model. Save a fitted model.")
    model.check_fitted()
    return model


def predict_file(
    model_path: Path,
    data: str,
    out: Path | None,
    mean: bool,
    level: float | None,
    cluster: str | None,
    reading: dict[str, Any],
) -> None:
    """Stream the table through the model."""
    _protect(out, _model_file(model_path), Path(data))
    model = open_model(model_path)
    scale, meaning = _scale_of(model, mean)
    if level is not None and not model.outcome_.task.has_intervals:
        raise YanagiError(
            f"--interval is for a numeric outcome, but {model.outcome_.label!r} has classes. Leave it out."
        )
    check_number("--interval", level, above=0, below=1, also=(None,))
    on_screen = out is None and sys.stdout.isatty()
    n_rows = 0
    n_missing = 0
    waiting = deque[ScoringBatch]()

    def predictors() -> Iterator[Columns]:
        for batch in read_batches(data, model.schema_, typed=has_types(out), **reading):
            waiting.append(batch)
            yield batch.data

    with stream_for(cluster) as mapped, table_writer(out) as write:
        for added in mapped(functools.partial(_added, model, scale, level), predictors()):
            batch = waiting.popleft()
            wanted = added.columns
            names = unique_names(added.columns, batch.cells.columns)
            if on_screen:
                batch = replace(batch, cells=_made_printable(batch.cells))
                added = _made_printable(added)
            write(batch, added.to_dict())
            n_rows += len(added)
            n_missing += added.to_series().null_count()
    if names != wanted:
        warn(Notice("column_renamed", column=names[0], wanted=wanted[0]))
    if n_missing:
        warn(Notice("no_prediction", count=n_missing))
    note(printable(f"Predicted {counted(n_rows, 'row')}{f' into {out}' if out else ''}. {names[0]} is {meaning}."))


def _units_of(model: Model) -> str:
    """Predictions are bare numbers, which durations and percentages in the file are not."""
    name = model.outcome_.name
    spelling = model.schema_.origin.spellings.get(name)
    units = {CLOCK: "in seconds", "%": "a fraction: 0.22 is 22%"}
    return units.get((spelling and spelling.unit) or "", f"in the units of {name}")


def _scale_of(model: Model, mean: bool) -> tuple[str | None, str]:
    """The `scale` to predict on, and what the predictions then are."""
    outcome = model.outcome_
    if not outcome.task.has_scale:
        if mean:
            raise YanagiError(f"--mean is for a numeric outcome, but {outcome.label!r} has classes. Leave it out.")
        return None, "the likeliest class"
    level = _quantile_of(model)
    if not outcome.transformed:
        if level is None:
            return None, _units_of(model)
        if mean:
            raise YanagiError(
                f"This model predicts the {level:g} quantile, so it has no mean to give. Leave out --mean."
            )
        return None, f"the {level:g} quantile of {outcome.name}"
    if outcome.inverse is None:
        if mean:
            raise YanagiError(f"{outcome.label} cannot be undone, so there is no mean to give. Leave out --mean.")
        return None, f"on the scale of {outcome.label}, which cannot be undone"
    if mean:
        return "mean", f"the mean {outcome.name}, in its own units, which is right for sums"
    if level not in (None, 0.5):
        return "original", f"the {level:g} quantile of {outcome.label}, in the units of {outcome.name}"
    return "original", f"the typical (median) {outcome.name}, in its own units; for sums, use --mean"


def _quantile_of(model: Model) -> float | None:
    """The level that the model's loss aims at, or None for the mean."""
    settings = family_of(model).inner.get_params(deep=False)
    if "absolute_error" in (settings.get("loss"), settings.get("criterion")):
        return 0.5
    if settings.get("loss") != "quantile":
        return None
    return 0.5 if settings["quantile"] == "auto" else float(settings["quantile"])


def _added(model: Model, scale: str | None, level: float | None, rows: Columns) -> pl.DataFrame:
    name = f"pred_{model.outcome_.name}"
    added = model.outcome_.task.columns(name, model.outcome_.rescale(model.predict_encoded(rows), scale))
    if level is not None:
        added[f"{name}_low"], added[f"{name}_high"] = model.predict_interval(rows, level, scale=scale and "original").T
    return frame_of(added)


def _made_printable(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.replace_all(CONTROLS, "\ufffd")).rename(printable)


def explain_file(
    model_path: Path, data: str, out: Path, source: str, command: str, seed: int, reading: dict[str, Any]
) -> None:
    """Write the report, and print the scores if the table has the outcome."""
    from yanagi.analysis.review import review
    from yanagi.core.atomic import writing
    from yanagi.io.reading import read_table
    from yanagi.report.building import report_html
    from yanagi.report.text import scores_text

    _protect(out, _model_file(model_path), Path(data))
    model = open_model(model_path)
    with showing(), writing(out) as file:
        findings = review(model, read_table(data, schema=model.schema_, **reading), source, command, seed)
        if findings.metrics is not None:  # first, so that they are known whatever becomes of the report
            print(scores_text(findings), flush=True)
        file.write(report_html(findings).encode())
    note(printable(f"Wrote {out}"))


def _protect(out: Path | None, *inputs: Path) -> None:
    if out and out.is_file() and any(path.exists() and out.samefile(path) for path in inputs):
        raise YanagiError(f"--out would overwrite {str(out)!r}, which is an input. Choose another name.")
    if out and inputs[-1].is_dir() and out.resolve().is_relative_to(inputs[-1].resolve()):
        raise YanagiError(
            f"--out is inside {str(inputs[-1])!r}, all of whose files are the table. Choose another place."
        )
