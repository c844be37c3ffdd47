"""The result of a check: its verdict, its tables, and the files that it writes."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl

from yanagi.core.atomic import writing
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice
from yanagi.core.page_names import check_page_name
from yanagi.core.paths import quoted
from yanagi.core.terminal import aligned, fit_to_print, paragraph
from yanagi.core.translation import check_language, in_language
from yanagi.data.fitting.outcome import Outcome
from yanagi.monitor.tables import column_rows, period_rows, score_rows

Verdict = Literal["ok", "drifted", "degraded"]

_MOST_FINDINGS_IN_A_SENTENCE = 3
_MOST_COLUMNS_PRINTED = 5


@documented()
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Check:
    """How a model stands on new rows, as `check` returns it.

    Attributes
    ----------
    verdict : str
        `"degraded"` if the model does worse than it did, `"drifted"` if the rows or the predictions have moved but
        it is not known to do worse, and otherwise `"ok"`.
    sentence : str
        The verdict and its leading causes.
    findings : list of Notice
        Every cause.
    cautions : list of Notice
        What limits the check, such as rows that the model was fitted to.
    columns : polars.DataFrame
        For each `column`, worst first: its `importance`, its `drift`, their product as `weighted_drift`, whether it
        `has_drifted` and the kind of `change`; and the shares `missing_then`, `missing_now`, `new_levels` and
        `out_of_range`.
    scores : polars.DataFrame or None
        Where the outcome is known, each `measure` `then`, on the test rows, and `now`, beside the score of the
        training `baseline`. The metrics come first, and then the mean `actual` and `predicted` outcome, the `bias`
        and the `coverage` of 90% intervals.
    periods : polars.DataFrame or None
        Where there is a date, the same for each `period`.
    n_rows : int
        The rows that were checked.
    training_share : float
        Roughly the share of them that the model was fitted to, or 0 if there is no clear sign of that.

    Examples
    --------
    $diamonds
    >>> train, test = yg.initial_split(diamonds)
    >>> model = yg.LinearRegression("log(price) ~ log(carat)").fit(train)
    >>> yg.check(model, test).verdict
    'ok'
    """

    verdict: Verdict
    findings: list[Notice]
    cautions: list[Notice]
    columns: pl.DataFrame
    scores: pl.DataFrame | None
    periods: pl.DataFrame | None
    n_rows: int
    training_share: float
    outcome: Outcome
    metric: str
    """The name of the leading one."""

    @property
    def notice(self) -> Notice:
        """The verdict as data, for a page in any language."""
        if self.verdict == "ok":
            return Notice("verdict_ok" if self.scores is not None else "verdict_ok_unscored")
        code = "verdict_drifted" if self.verdict == "drifted" else "verdict_degraded"
        return Notice(code, causes=tuple(self.findings[:_MOST_FINDINGS_IN_A_SENTENCE]))

    @property
    def sentence(self) -> str:
        """The verdict and its leading causes."""
        return str(self.notice)

    def to_dict(self) -> dict[str, Any]:
        """Gather the verdict and the tables as plain values.

        Returns
        -------
        dict
            What `check.json` holds.
        """
        periods = None if self.periods is None else self.periods.with_columns(pl.col("period").cast(pl.String))
        return {
            "verdict": self.verdict,
            "sentence": self.sentence,
            "findings": [{"code": each.code, "column": each.column, "text": str(each)} for each in self.findings],
            "cautions": list(map(str, self.cautions)),
            "outcome": self.outcome.label,
            "metric": self.metric,
            "rows": self.n_rows,
            "training_share": self.training_share,
            "scores": None if self.scores is None else self.scores.to_dicts(),
            "periods": None if periods is None else periods.to_dicts(),
            "columns": self.columns.to_dicts(),
        }

    def save(self, path: str | os.PathLike[str], *, language: str = "en") -> list[Path]:
        """Write `check.json` and `check.html` in a folder, or just one of them.

        Parameters
        ----------
        path : str or Path
            A folder, which is made if it does not exist, or a file whose name ends in `.json` or `.html`.
        language : {"en", "ja"}, default="en"
            The language of the page.

        Returns
        -------
        list of Path
            The files that were written.
        """
        check_language(language)
        check_page_name(path, (".html", ".json"))
        path = Path(path).expanduser()
        paths = [path]
        if path.suffix.lower() not in (".json", ".html"):
            paths = [path / "check.json", path / "check.html"]
            try:
                path.mkdir(parents=True, exist_ok=True)
            except OSError as problem:
                raise YanagiError(f"Cannot make the folder {quoted(path)}: {problem.strerror}.") from problem
        contents = [self._json() if each.suffix.lower() == ".json" else self._html(language) for each in paths]
        for each, content in zip(paths, contents, strict=True):
            with writing(each) as file:
                file.write(content.encode())
        return paths

    def _json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n"

    def _html(self, language: str) -> str:
        from yanagi.monitor.page import check_html

        with in_language(language):
            return check_html(self)

    __str__ = fit_to_print

    def __repr__(self) -> str:
        drifted = self.columns.filter("has_drifted").head(_MOST_COLUMNS_PRINTED)
        tables = [
            None if self.scores is None else score_rows(self.scores, self.outcome),
            None if self.periods is None else period_rows(self.periods, self.outcome, self.metric),
            None if drifted.is_empty() else column_rows(drifted),
        ]
        sentences = [paragraph(str(each)) for each in (self.notice, *self.cautions)]
        shown = [aligned(headers, rows, range(1, len(headers))) for headers, rows in filter(None, tables)]
        return "\n\n".join([*sentences, *shown])
