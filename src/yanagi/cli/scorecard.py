"""`yanagi scorecard`."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from yanagi.cli.saved import open_model, protect
from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted
from yanagi.core.progress import note
from yanagi.core.terminal import aligned, paragraph, printable
from yanagi.models.family import family_of
from yanagi.storage.archive import model_file

_WIDEST_CONDITION = 56


def show_scorecard(path: Path, out: Path | None) -> None:
    """Print an additive model's lines and what they add up to, or write them as a workbook."""
    model: Any = open_model(path)
    family = family_of(model)
    if not family.has_scorecard:
        raise YanagiError(f"{quoted(path)} holds {family.name}, which has no scorecard. Fit with --model additive.")
    protect(out, model_file(path))
    card = model.scorecard(out)
    if out:
        note(printable(f"Wrote {out}"))
        return
    points = [name for name in card.columns if name.startswith("points")]
    n_decimals = max(_n_decimals(value) for name in points for value in card[name])
    rows = []
    for line in card.iter_rows(named=True):
        first, *further = textwrap.wrap(_conditions(line), _WIDEST_CONDITION, break_on_hyphens=False) or [""]
        rows.append([line["term"], first, *(f"{line[name]:.{n_decimals}f}" for name in points)])
        rows += [["", f"  {text}", *("" for _ in points)] for text in further]
    print(paragraph(" ".join(family.scorecard_steps)), end="\n\n")
    print(aligned(["term", "condition", *points], rows, tuple(range(2, 2 + len(points)))), flush=True)


def _n_decimals(value: float) -> int:
    """As many as show it exactly, since the points must add up."""
    return len(np.format_float_positional(value).partition(".")[2])


def _conditions(line: dict[str, Any]) -> str:
    if line["column_2"] is None:
        return line["condition"] or ""
    return f"{line['column']}: {line['condition']}; {line['column_2']}: {line['condition_2']}"
