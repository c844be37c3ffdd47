"""`yanagi explain`: a saved model's report on other rows, or its answer for one of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi.cli.model_files import is_own_model
from yanagi.cli.saved import id_column, open_model, protect
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, collected, warn
from yanagi.core.page_names import check_page_name
from yanagi.core.progress import note, showing
from yanagi.core.terminal import printable
from yanagi.core.wording import counted
from yanagi.data.frames.series import values_of
from yanagi.data.frames.values import level_text
from yanagi.data.names import match_names, unique_names
from yanagi.io.reading import read_table
from yanagi.models import internals
from yanagi.models.base import Model
from yanagi.storage.archive import model_file

if TYPE_CHECKING:
    from yanagi.report.findings import Findings


def explain_file(
    model_path: Path,
    data: str,
    out: Path,
    *,
    source: str,
    command: str,
    seed: int,
    id: str | None,
    by: Sequence[str],
    page: dict[str, Any],
    outcome: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Write the report, and print the scores if the table has the outcome."""
    from yanagi.analysis.review import review
    from yanagi.core.atomic import writing
    from yanagi.report.building import build_report
    from yanagi.report.text import review_text

    check_page_name(out, (".html", ".xlsx"))
    protect(out, model_file(model_path), Path(data))
    with showing(), writing(out) as file:
        model, table = _model_and_table(model_path, data, reading, **outcome)
        findings = review(model, table, source, command, seed, id=id_column(model, id, table.columns), by=by)
        findings = _with_verdict(findings)
        print(review_text(findings), flush=True)  # first, so that it is known whatever becomes of the report
        file.write(build_report(findings, **page).content_for(out))
    note(printable(f"Wrote {out}"))


def _with_verdict(findings: "Findings") -> "Findings":
    """As `yanagi check` would give it, or else with a caution that says what the model lacks."""
    from yanagi.monitor.check import check_table

    if findings.model.factors_.summary is None:
        return replace(findings, cautions=[*findings.cautions, Notice("no_summary").as_message()])
    result = check_table(findings.model, findings.table)
    flattered = [notice.as_message() for notice in result.cautions if notice.code == "training_rows"]
    return replace(findings, verdict=result.notice, cautions=[*flattered, *findings.cautions])


def explain_row(
    model_path: Path,
    data: str,
    row: str,
    *,
    changes: dict[str, str | None],
    id: str | None,
    outcome: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Print one row's prediction, range and reasons, and the same after the changes."""
    from yanagi.explain.reasons.what_if import what_if

    model, table = _model_and_table(model_path, data, reading, **outcome)
    name = id_column(model, id, table.columns)
    position = _by_number(row, len(table), model) if name is None else _by_id(row, table[name])
    names = match_names(list(changes), model.schema_.names) if changes else []
    with collected() as notices:
        result = what_if(model, table, dict(zip(names, changes.values(), strict=True)), row=position)
    print(printable(f"{name or 'Row'} {row}"))
    print(result, flush=True)
    for notice in notices:
        if notice.code != "row_unlike_training":  # the result has said so
            warn(notice)


def _model_and_table(
    path: Path, data: str, reading: dict[str, Any], target: str | None, classes: list[str] | None
) -> tuple[Model, pl.DataFrame]:
    """Our own model says how to read the table. Another library's learns from the table what its file lacks."""
    if is_own_model(path) or not path.is_file():
        model = open_model(path)
        if target is not None or classes is not None:
            raise YanagiError(
                f"--target and --classes are for another library's model. This one knows that it predicts "
                f"{model.outcome_.label!r}, so leave them out."
            )
        return model, read_table(data, schema=model.schema_, **reading)
    from yanagi.interop.convert import from_model

    table = read_table(data, **reading)
    # Without a target, no column may be taken for the outcome.
    (name,) = unique_names(["prediction"], table.columns) if target is None else match_names([target], table.columns)
    return from_model(path, table, target=name, classes=classes), table


def _by_number(row: str, n_rows: int, model: Model) -> int:
    provenance = internals.provenance_of(model)
    if provenance is not None and provenance.id is not None:
        raise YanagiError(f"The model names rows by {provenance.id!r}, which the table lacks. Name a column with --id.")
    if not (row.isdecimal() and 1 <= int(row) <= n_rows):
        raise YanagiError(
            f"--row takes a row's number, from 1 to {n_rows:,}; got {row!r}. To find a row by its name, give --id COL."
        )
    return int(row) - 1


def _by_id(row: str, ids: pl.Series) -> int:
    values = values_of(ids, ids.name).as_labels().as_levels()
    codes = [code for code, level in enumerate(values.levels) if level_text(level).strip() == row.strip()]
    found = np.flatnonzero(np.isin(values.array, codes))
    if len(found) != 1:
        raise YanagiError(f"--row must name one row, but {ids.name!r} is {row!r} in {counted(len(found), 'row')}.")
    return int(found[0])
