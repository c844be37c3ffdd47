"""`yanagi fit` and `yanagi demo`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from yanagi.analysis.main_job import analyze
from yanagi.errors import YanagiError
from yanagi.progress import note, showing, steps
from yanagi.terminal import printable


def fit_and_write(read: Callable[[], pl.DataFrame], out: Path, source: str, command: str, **options: Any) -> None:
    """Run the main job, print its result, and write its files."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # better now than after a long fit
        raise YanagiError(f"Cannot write to {str(out)!r}: {str(nearest)!r} is not a writable folder. Change --out.")
    with showing():
        with steps("Reading", None):
            table = read()
        analysis = analyze(table, **options)
        analysis = replace(analysis, findings=replace(analysis.findings, source=source, command=command))
        written = analysis.save(out)
    print(analysis, flush=True)
    note(printable(f"Wrote {', '.join(map(str, written))}"))
