"""`yanagi scorecard`."""

from pathlib import Path
from typing import Any

from yanagi.cli.saved import open_model, protect
from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted
from yanagi.core.progress import note
from yanagi.core.terminal import aligned, printable
from yanagi.models.family import family_of
from yanagi.storage.archive import model_file


def show_scorecard(path: Path, out: Path | None) -> None:
    """Print an additive model's lines, or write them as a workbook."""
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
    rows = [
        [line["term"], _conditions(line), *(str(line[name]) for name in points)] for line in card.iter_rows(named=True)
    ]
    print(aligned(["term", "condition", *points], rows, tuple(range(2, 2 + len(points)))), flush=True)


def _conditions(line: dict[str, Any]) -> str:
    if line["column_2"] is None:
        return line["condition"] or ""
    return f"{line['column']}: {line['condition']}; {line['column_2']}: {line['condition_2']}"
