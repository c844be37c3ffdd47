"""`yanagi predict`: a table streamed through a saved model."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.cli.model_files import is_of_another_library
from yanagi.cli.prediction_scale import scale_of
from yanagi.cli.saved import id_column, open_any_model, protect
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.progress import note
from yanagi.core.terminal import CONTROLS, printable
from yanagi.core.types import Floats, Indices
from yanagi.core.wording import counted
from yanagi.data.frames.conversion import frame_of
from yanagi.data.frames.series import values_of
from yanagi.data.names import match_names, unique_names
from yanagi.io.scoring import ScoringBatch, column_names, read_batches
from yanagi.io.writing import has_types, table_writer
from yanagi.models import internals
from yanagi.models.base import Model
from yanagi.models.cutoff import check_threshold
from yanagi.models.rates import as_rate, as_rate_with
from yanagi.parallel.remote import stream_for
from yanagi.parallel.threads import limited_to
from yanagi.storage.archive import model_file
from yanagi.tasks.base import unpredicted

if TYPE_CHECKING:
    from yanagi.explain.reasons.leading import Leading
    from yanagi.models.foreign.converted import ConvertedModel

_MOST_REASONS = 100

_FEWEST_BYTES_WORTH_THREADS = 2**14


@dataclass(frozen=True, kw_only=True)
class Request:
    """The command's options."""

    mean: bool = False
    level: float | None = None
    threshold: float | None = None
    n_reasons: int | None = None
    top: int | None = None
    id: str | None = None

    def check(self, model: Model) -> None:
        outcome = model.outcome_
        if self.level is not None and not outcome.task.has_intervals:
            if not outcome.n_classes:
                raise YanagiError(f"{outcome.task.no_intervals} Leave out --interval.")
            raise YanagiError(f"--interval is for a numeric outcome, but {outcome.label!r} has classes. Leave it out.")
        check_number("--interval", self.level, above=0, below=1, also=(None,))
        check_threshold(self.threshold, outcome, "--threshold")
        check_number("--reasons", self.n_reasons, at_least=1, at_most=_MOST_REASONS, also=(None,))
        check_number("--top", self.top, at_least=1, also=(None,))
        if self.top is not None and outcome.n_classes > 2:
            raise YanagiError(
                f"--top ranks by a number or by the positive class of two, but {outcome.label!r} has "
                f"{outcome.n_classes} classes. Leave it out, and sort by a prob_ column."
            )


class _Answers(NamedTuple):
    """What the model makes of a batch. With `--top`, it is only of the batch's own best rows, best first."""

    added: pl.DataFrame
    n_unpredicted: int
    rows: Indices | None
    ranked_by: Floats | None
    reasons: "Leading | None"


class _Scored(NamedTuple):
    """Rows that are ready to be written."""

    batch: ScoringBatch
    added: pl.DataFrame
    ranked_by: Floats | None


@dataclass(frozen=True)
class _Scorer:
    """The work on one batch, which may be done on a cluster."""

    model: Model
    scale: str | None
    request: Request

    def __call__(self, columns: Columns) -> _Answers:
        model = self.model
        outcome = model.outcome_
        predictions = outcome.rescale(model.predict_encoded(columns), self.scale)
        is_unpredicted = unpredicted(predictions)
        rows = None
        ranked_by = None
        if self.request.top is not None:
            ranked_by = outcome.task.line(predictions)
            rows = _best(ranked_by, self.request.top)
            ranked_by = ranked_by[rows]
            predictions = predictions[rows]
            columns = columns.take(rows)
        name = f"pred_{outcome.name}"
        added = outcome.task.columns(name, predictions, internals.cut(model, predictions))
        added |= internals.rate_columns(model, name, columns)
        if self.request.level is not None:
            ends = model.predict_interval(columns, self.request.level, scale=self.scale and "original")
            added[f"{name}_low"], added[f"{name}_high"] = ends.T
        reasons = self._reasons(columns, predictions if outcome.n_classes else None)
        return _Answers(frame_of(added), int(is_unpredicted.sum()), rows, ranked_by, reasons)

    def _reasons(self, columns: Columns, chances: Floats | None) -> "Leading | None":
        if self.request.n_reasons is None or not columns.n_rows:
            return None
        from yanagi.explain.reasons.leading import Leading

        return Leading.of(
            *as_rate_with(self.model, columns), self.request.n_reasons, mean=self.request.mean, chances=chances
        )

    def joined(self, batch: ScoringBatch, answers: _Answers) -> _Scored:
        """The answers beside their rows, with the reasons in words."""
        batch = batch if answers.rows is None else batch.take(answers.rows)
        added = answers.added
        n_reasons = self.request.n_reasons or 0
        if answers.reasons is None:  # also in a table of no rows
            added = added.hstack([pl.Series(f"reason_{i + 1}", dtype=pl.String) for i in range(n_reasons)])
        else:
            explained = as_rate(self.model)
            names = match_names(explained.schema_.names, batch.cells.columns)
            words = answers.reasons.columns(explained, lambda j: values_of(batch.cells[names[j]], names[j]), n_reasons)
            added = added.with_columns(**words)
        return _Scored(batch, added, answers.ranked_by)


def predict_file(
    model_path: Path, data: str, out: Path | None, request: Request, cluster: str | None, reading: dict[str, Any]
) -> None:
    """Write the table with the model's predictions, a batch at a time."""
    protect(out, model_file(model_path), Path(data))
    model = open_any_model(model_path)
    if is_of_another_library(model_path) and Path(data).is_file():  # a pipe cannot be read twice
        cast("ConvertedModel", model).spell_names_as(column_names(data, **reading))
    request.check(model)
    if request.threshold is not None:
        internals.set_threshold(model, request.threshold)
    scale, meaning = scale_of(model, request.mean)
    scorer = _Scorer(model, scale, request)
    on_screen = out is None and sys.stdout.isatty()
    n_rows = 0
    n_written = 0
    n_unpredicted = 0
    waiting = deque[ScoringBatch]()

    def predictors() -> Iterator[Columns]:
        nonlocal n_rows
        for batch in read_batches(data, model.schema_, typed=has_types(out), **reading):
            waiting.append(_with_id_first(batch, id_column(model, request.id, batch.cells.columns)))
            n_rows += len(batch.cells)
            yield batch.data

    def scored(every: Iterable[_Answers]) -> Iterator[_Scored]:
        nonlocal n_unpredicted
        for answers in every:
            n_unpredicted += answers.n_unpredicted
            yield scorer.joined(waiting.popleft(), answers)

    is_brief = cluster is None and request.n_reasons is None and _is_tiny(Path(data))
    with limited_to(1 if is_brief else None), stream_for(cluster) as mapped, table_writer(out) as write:
        parts = scored(mapped(scorer, predictors()))
        for batch, added, _ in parts if request.top is None else [_top(parts, request.top)]:
            renamed = _renamed(added.columns, batch.cells.columns)
            name = unique_names(added.columns, batch.cells.columns)[0]
            if on_screen:
                batch = replace(batch, cells=_made_printable(batch.cells))
                added = _made_printable(added)
            write(batch, added.to_dict())
            n_written += len(added)
    if renamed:
        warn(renamed)
    if n_unpredicted:
        warn(Notice("no_prediction", count=n_unpredicted))
    into = f" into {out}" if out else ""
    done = f"Predicted {counted(n_rows, 'row')}{into}."
    if request.top is not None:
        done = f"Predicted {counted(n_rows, 'row')}, and wrote the highest {n_written:,}{into}."
    note(printable(f"{done} {name} is {meaning}."))


def _is_tiny(file: Path) -> bool:
    """Whether its rows are predicted sooner than the cores could be counted."""
    return file.is_file() and file.stat().st_size < _FEWEST_BYTES_WORTH_THREADS


def _best(values: Floats, count: int) -> Indices:
    """The rows of the largest values, largest first. Of equal ones the earlier wins, and a missing one never does."""
    order = np.argsort(-values, kind="stable")[:count]
    return order[~np.isnan(values[order])]


def _top(parts: Iterator[_Scored], count: int) -> _Scored:
    """The best rows of all batches. No more than twice the count are held at once."""
    best = next(parts)
    for part in parts:
        ranked_by = np.concatenate([np.asarray(best.ranked_by), np.asarray(part.ranked_by)])
        rows = _best(ranked_by, count)
        added = pl.concat([best.added, part.added], how="vertical_relaxed")
        best = _Scored(best.batch.followed_by(part.batch).take(rows), added[rows], ranked_by[rows])
    return best


def _with_id_first(batch: ScoringBatch, name: str | None) -> ScoringBatch:
    if name is None:
        return batch
    cells = batch.cells
    return replace(batch, cells=pl.DataFrame([cells[name], *(series for series in cells if series.name != name)]))


def _renamed(wanted: list[str], taken: list[str]) -> Notice | None:
    """About the first new column whose name the table has already."""
    for name, given in zip(wanted, unique_names(wanted, taken), strict=True):
        if given != name:
            return Notice("column_renamed", column=given, wanted=name)
    return None


def _made_printable(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.replace_all(CONTROLS, "\ufffd")).rename(printable)
