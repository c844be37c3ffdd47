"""What the main job gives back."""

import html
import json
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from yanagi import __version__, storage
from yanagi.core.atomic import writing
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.page_names import check_page_name
from yanagi.core.paths import quoted
from yanagi.core.terminal import fit_to_print
from yanagi.core.translation import check_language
from yanagi.core.types import Floats
from yanagi.export.refusal import NotExportableError
from yanagi.export.writing import Target, is_export
from yanagi.models.base import Model
from yanagi.parallel.threads import limited_to
from yanagi.report.findings import Findings, Selection, estimates
from yanagi.report.model_wording import model_name
from yanagi.report.text import findings_text
from yanagi.selection.comparison import Comparison
from yanagi.selection.decision import Decision

if TYPE_CHECKING:
    from yanagi.report.building import Report

SAVED_FILES = ("model.yanagi", "report.html", "report.xlsx", "metrics.json")


def _replace(contents: dict[Path, bytes | None]) -> None:
    """Write files, none of which replaces an earlier one until all are whole. None removes a file."""
    with ExitStack() as files:
        for path, content in contents.items():
            if content is not None:
                file = files.enter_context(writing(path))
                file.write(content)
                file.flush()
    for path, content in contents.items():
        if content is None and path.is_file():
            path.unlink()


@documented()
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis:
    """A model that has been compared and tested, as `analyze` returns it.

    Print it for a summary, and call `save_report` for the explanations.

    Attributes
    ----------
    model : Model
        The chosen model, fitted again to all rows. This is the one to use.
    chosen : str
        Its name in the leaderboard.
    task : {"regression", "classification", "counts", "amounts"}
        The kind of outcome.
    tested_model : Model
        The chosen model, fitted to `train` only. `metrics` and the report are about this one.
    train : polars.DataFrame
        The rows that the tested model was fitted to.
    test : polars.DataFrame
        The rows that it was tested on.
    metrics : polars.DataFrame
        `evaluate(tested_model, test)`, with any metric or loss that was asked for first.
    baseline : polars.DataFrame
        The same for the best constant, or for one rate times each row's exposure.
    latest_metrics : polars.DataFrame or None
        With a date column but no `time`, the scores on the latest fifth of the rows from the earlier ones.
    decision : Decision or None
        Of two classes, what the tested model catches and misses in `test` at its threshold, and what that costs.
    groups : polars.DataFrame or None
        With `by`, a row for each `column`, `group` and `measure` in `test`: its `estimate`, its `ratio` to that of
        the largest group, which is the `reference`, and their 95% intervals.
    weak_segments : polars.DataFrame
        Up to three groups of the predictors whose `error` in `test` is higher than elsewhere, beyond chance.
    leaderboard : polars.DataFrame
        The candidates and the baseline, best first, by their cross-validated score on the training rows.
    comparison : Comparison
        Every candidate's scores and out-of-fold predictions.
    compared : polars.DataFrame
        The rows of the comparison, which are `train`, or a sample of it if it is very long.
    out_of_fold : ndarray
        The chosen model's held-out prediction for each row of `compared`, or NaN where no fold assessed it.
    notes : list of str
        What was left out or skipped, and what to be wary of.

    Examples
    --------
    $diamonds
    >>> analysis = yg.analyze(diamonds, "price", model="tree")
    >>> analysis.chosen, analysis.task, len(analysis.test)
    ('tree', 'regression', 108)
    """

    model: Model
    train: pl.DataFrame
    comparison: Comparison
    compared: pl.DataFrame
    selection: Selection
    findings: Findings
    export: str | None = None
    n_jobs: int | None = None

    @property
    def tested_model(self) -> Model:
        """The chosen model, fitted to `train` only. `metrics` and the report are about this one."""
        return self.findings.model

    @property
    def test(self) -> pl.DataFrame:
        return self.findings.rows

    @property
    def metrics(self) -> pl.DataFrame:
        """`evaluate(tested_model, test)`, with any metric or loss that was asked for first."""
        return cast(pl.DataFrame, self.findings.metrics)

    @property
    def baseline(self) -> pl.DataFrame:
        """The same for the best constant."""
        return cast(pl.DataFrame, self.findings.baseline)

    @property
    def leaderboard(self) -> pl.DataFrame:
        """The candidates and the baseline, best first, by their cross-validated score on the training rows."""
        return self.selection.leaderboard

    @property
    def chosen(self) -> str:
        """The name of `model` in the leaderboard."""
        return self.selection.chosen

    @property
    def task(self) -> str:
        """`"regression"`, `"classification"`, `"counts"` or `"amounts"`."""
        return self.model.outcome_.task.name

    @property
    def out_of_fold(self) -> Floats:
        """The chosen model's held-out prediction for each row of `compared`, or NaN where no fold assessed it."""
        return self.comparison[self.chosen].out_of_fold

    @property
    def latest_metrics(self) -> pl.DataFrame | None:
        """With a date column but no `time`, the scores on the latest fifth of the rows from the earlier ones."""
        return self.findings.latest.metrics if self.findings.latest else None

    @property
    def decision(self) -> Decision | None:
        """Of two classes, what the tested model catches and misses in `test` at its threshold."""
        return self.findings.decision

    @property
    def groups(self) -> pl.DataFrame | None:
        """With `by`, each group's figures in `test`."""
        return self.findings.groups

    @property
    def weak_segments(self) -> pl.DataFrame:
        """The groups of the predictors in which the tested model does worst, beyond chance."""
        return cast(pl.DataFrame, self.findings.weak_segments)

    @property
    def notes(self) -> list[str]:
        """What was left out or skipped, and what to be wary of."""
        return [*self.findings.cautions, *self.selection.notes]

    def to_dict(self) -> dict[str, Any]:
        """Gather the scores and the choice as plain values.

        Returns
        -------
        dict
            What `metrics.json` holds. It has no timings, so a rerun gives the same.
        """
        outcome = self.model.outcome_
        return {
            "outcome": outcome.label,
            "task": self.task,
            **self.findings.report.figures(),
            "classes": outcome.classes and list(outcome.classes),
            "positive": outcome.task.positive,
            "metric": self.findings.metric.name,
            "monotone": {name: "up" if way > 0 else "down" for name, way in self.findings.monotone.items()},
            "model": self.chosen,
            "description": model_name(self.model),
            "rows": {"train": len(self.train), "test": len(self.test)},
            "metrics": estimates(self.metrics),
            "baseline": estimates(self.baseline),
            "latest": estimates(self.latest_metrics) or None,
            "threshold": self.decision and self.decision.threshold,
            "decision": self.decision and self.decision.to_dict(),
            "groups": None if self.groups is None else self.groups.to_dicts(),
            "weak_segments": self.weak_segments.to_dicts(),
            "leaderboard": self.leaderboard.select("model", "metric", "mean", "std_error").to_dicts(),
            "notes": self.notes,
            "seed": self.findings.seed,
            "version": __version__,
        }

    def report_html(self, *, language: str = "en", title: str | None = None) -> str:
        """Make the report.

        Parameters
        ----------
        language : {"en", "ja"}, default="en"
            The language of the report, charts included.
        title : str, optional
            Its heading. By default that names the outcome.

        Returns
        -------
        str
            The text of one HTML file.
        """
        return self._report(language, title).html

    def save_report(self, path: str | os.PathLike[str], *, language: str = "en", title: str | None = None) -> None:
        """Write the report, as one HTML file that opens offline.

        Parameters
        ----------
        path : str or Path
            Where to write. A name that ends in `.xlsx` gets the report's tables, as a workbook.
        language : {"en", "ja"}, default="en"
            The language of the report, charts included.
        title : str, optional
            Its heading. By default that names the outcome.
        """
        check_page_name(path, (".html", ".xlsx"))
        content = self._report(language, title).content_for(path)
        with writing(path) as file:
            file.write(content)

    def _report(self, language: str, title: str | None) -> "Report":
        from yanagi.report.building import build_report

        with limited_to(self.n_jobs):
            return build_report(self.findings, language=language, title=title)

    def save(self, folder: str | os.PathLike[str], *, language: str = "en", title: str | None = None) -> list[Path]:
        """Write `model.yanagi`, `report.html`, its tables as `report.xlsx`, and `metrics.json`.

        After `export=`, it also writes `model.onnx` or `model.sql`. An earlier export there is removed.

        The model and the scores come first, and stay if the report fails; a warning then says why. Ctrl-C puts the
        earlier files back. A model that holds your own code cannot go in a model file: the other files are
        written, with a warning, unless the folder holds an earlier model, in which case nothing is.

        Parameters
        ----------
        folder : str or Path
            Where to write. It is made if it does not exist.
        language : {"en", "ja"}, default="en"
            The language of the report, charts included.
        title : str, optional
            Its heading. By default that names the outcome.

        Returns
        -------
        list of Path
            The files that were written.
        """
        check_language(language)
        paths = [Path(folder).expanduser() / name for name in SAVED_FILES]
        model, report, tables, metrics = paths
        scores = json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n"
        packed = self._packed(model)
        exports = self._exports(model)
        paths += exports
        try:
            model.parent.mkdir(parents=True, exist_ok=True)
            earlier = {path: path.read_bytes() if path.is_file() else None for path in paths}
        except OSError as problem:
            raise YanagiError(f"Cannot make the folder {quoted(folder)}: {problem.strerror}.") from problem
        try:
            # An earlier report is of another model.
            _replace({model: packed, metrics: scores.encode(), report: None, tables: None, **exports})
            if packed is None:
                warn(Notice("model_not_saved", model=model_name(self.model)))
            self._try_report([report, tables], language, title)
            return [path for path in paths if path.is_file()]
        except KeyboardInterrupt:
            _replace(earlier)
            raise

    def _exports(self, model: Path) -> dict[Path, bytes | None]:
        """The export that was asked for, and None for each earlier one, which is of another model."""
        earlier = [model.with_suffix(suffix) for suffix in (".onnx", ".sql")]
        exports: dict[Path, bytes | None] = {path: None for path in earlier if is_export(path)}
        if self.export is not None:
            target = Target.named(self.export)
            try:
                exports[model.with_suffix(target.suffix)] = target.content(self.model)
            except NotExportableError as problem:  # the fit to all rows may have outgrown a limit
                warn(Notice("export_not_saved", cause=str(problem)))
        return exports

    def _packed(self, path: Path) -> bytes | None:
        """The content of the model's file, or None for a model that holds a user's code."""
        try:
            return storage.packed(self.model)
        except YanagiError as problem:
            if storage.can_save(self.model):  # so the cause is another, such as its size
                raise
            if path.is_file():
                raise YanagiError(
                    f"Cannot save the model, {model_name(self.model)}, as a model file never holds code. The report "
                    f"would stand beside the earlier {quoted(path)}, so nothing was written. Use another folder."
                ) from problem
            return None

    def _try_report(self, paths: list[Path], language: str, title: str | None) -> None:
        """Write the report, or say in one line why not."""
        try:
            report = self._report(language, title)
            _replace({path: report.content_for(path) for path in paths})
        except (Exception, pl.exceptions.PanicException) as problem:
            cause = str(problem) if isinstance(problem, YanagiError) else f"{type(problem).__name__}: {problem}"
            warn(Notice("report_not_saved", cause=" ".join(cause.split())[:300]))

    __str__ = fit_to_print

    def __repr__(self) -> str:
        return findings_text(self.findings, self.selection)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
