"""The unit of work in resampling: one model on one fold. A job pickles, and the table is an argument apart."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from yanagi.arrays.columns import Columns
from yanagi.arrays.folds import Fold
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, collected
from yanagi.core.types import Floats, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.training import Prepared
from yanagi.data.frames.table import take_rows
from yanagi.models.base import Model
from yanagi.models.estimator import clone
from yanagi.models.foreign.adapter import ForeignModel
from yanagi.models.internals import decisions_of, fit_prepared, has_own_rule, has_plain_predict, predictions_of, prepare
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.job_progress import report_done
from yanagi.parallel.threads import thread_count
from yanagi.selection.resampling.nesting import as_each, covering
from yanagi.tasks.base import unpredicted


@dataclass(frozen=True, kw_only=True)
class FoldJob:
    candidates: tuple[int, ...]
    models: tuple[Model, ...]
    """Several only if they are one nest, which a single fit serves."""
    preparation: int
    """Candidates with the same number have the same formula and recipe, so they share a prepared fold."""
    fold: int
    keep_model: bool


class FoldFit(NamedTuple):
    """What a job gives back for a candidate. Without `predictions`, it failed on this fold or an earlier one."""

    predictions: Floats | None = None
    seconds: float = 0.0
    warnings: tuple[Notice, ...] = ()
    model: Model | None = None
    failure: Exception | None = None
    decisions: Floats | None = None
    """`Model.decisions`, of a classifier that has a rule of its own."""


@dataclass(frozen=True, kw_only=True)
class _Ready:
    prepared: Prepared
    assessment: TableLike
    encoded: Columns | None
    """The same rows, once for all the candidates, unless they are another library's."""
    offset: Any
    """Theirs, where it is an array. A model finds a column by itself."""
    seconds: float
    warnings: list[Notice]


class _Scratch:
    """What the jobs in one process have found out. A copy for another process starts empty."""

    def __init__(self) -> None:
        self.failed: set[int] = set()
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[_Ready]]] = OrderedDict()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scratch, ()

    def once(self, key: Hashable, make: Callable[[], _Ready], capacity: int) -> _Ready:
        with self._lock:
            lock, made = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            while len(self._slots) > capacity:
                self._slots.popitem(last=False)
        with lock:
            if not made:
                made.append(make())
        return made[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldStore:
    """All that the jobs share: the rows, their folds, and the folds that are prepared already."""

    dataset: Dataset
    folds: list[Fold]
    outcome: Outcome
    folds_kept: int
    """How many prepared folds may wait in memory for another candidate."""
    scratch: _Scratch = field(default_factory=_Scratch)

    def prepare(self, model: Model, fold: Fold) -> _Ready:
        start = time.perf_counter()
        with collected() as warnings:
            prepared = prepare(model, self.dataset.take(fold.analysis))
            seconds = time.perf_counter() - start
            assessment = take_rows(self.dataset.table.data, fold.assessment)
            encoded = None if isinstance(model, ForeignModel) else prepared.factors.inputs.encode(assessment)
        offset = take_rows(self.dataset.offset, fold.assessment) if prepared.factors.has_offset_array else None
        return _Ready(
            prepared=prepared, assessment=assessment, encoded=encoded, offset=offset, seconds=seconds, warnings=warnings
        )


def fit_fold(store: FoldStore, job: FoldJob) -> list[FoldFit]:
    """Fit on the fold's analysis rows and predict its assessment rows. A failure is a result like any other."""
    try:
        if store.scratch.failed.issuperset(job.candidates):
            return [FoldFit()] * len(job.candidates)
        with blas_threads(thread_count()):
            return _fit_and_predict(store, job)
    except Exception as failure:
        store.scratch.failed.update(job.candidates)
        return [FoldFit(failure=failure)] * len(job.candidates)
    finally:
        report_done(len(job.candidates))


def _fit_and_predict(store: FoldStore, job: FoldJob) -> list[FoldFit]:
    alone = len(job.models) == 1
    fold = store.folds[job.fold]
    model = clone(job.models[0]) if alone else covering(job.models)
    ready = store.scratch.once((job.preparation, job.fold), lambda: store.prepare(model, fold), store.folds_kept)
    prepared = ready.prepared if job.keep_model else _for_scoring(ready.prepared)
    with collected() as warnings:
        start = time.perf_counter()
        fit_prepared(model, prepared)
        seconds = (ready.seconds + time.perf_counter() - start) / len(job.models)
        made = [_predicted(each, ready, store.outcome) for each in ([model] if alone else as_each(model, job.models))]
    said = (*ready.warnings, *warnings)
    kept = model if job.keep_model else None
    return [each._replace(seconds=seconds, warnings=said, model=kept) for each in made]


def _predicted(model: Model, ready: _Ready, whole: Outcome) -> FoldFit:
    """A subclass with a `predict` of its own is scored by that."""
    if has_plain_predict(model) and ready.encoded is not None and ready.offset is None:
        predictions = model.predict_encoded(ready.encoded)
    else:
        predictions = predictions_of(model, ready.assessment, ready.offset)
    if unpredicted(predictions).all():
        raise YanagiError(
            "It predicts none of the held-out rows. Impute missing values, and leave out columns such as ids."
        )
    fit = FoldFit(_aligned(predictions, model.outcome_, whole))
    if not has_own_rule(model):
        return fit
    decisions = decisions_of(model, ready.assessment, predictions, ready.offset)
    return fit._replace(decisions=_aligned(decisions, model.outcome_, whole))


def _for_scoring(prepared: Prepared) -> Prepared:
    """No residuals are computed for undoing a transform."""
    outcome = prepared.outcome.renamed(prepared.outcome.label)
    return replace(prepared, outcome=outcome)


def _aligned(predictions: Floats, of_fold: Outcome, whole: Outcome) -> Floats:
    """A fold's predictions, as predictions of the whole table's outcome."""
    if of_fold.task.name != whole.task.name:
        raise YanagiError(
            f"The outcome is {of_fold.task.noun} in some folds and {whole.task.noun} in others. "
            "Use a regressor or a classifier."
        )
    return whole.task.aligned(predictions, of_fold)
