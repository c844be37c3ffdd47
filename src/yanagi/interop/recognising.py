"""Telling the files of XGBoost, LightGBM and CatBoost by their first bytes, without importing their readers."""

import re
from pathlib import Path

# LightGBM's text, CatBoost's and XGBoost's binary files, and the JSON of those two.
_START_OF_NO_TABLE = re.compile(rb'tree\s+version=|CBM1|{[LiU]\W|{\s*"(learner|ctr_data|features_info)"\s*:\s*{')


def is_of_a_library(path: Path) -> bool:
    """Whether a file begins as their models do."""
    return _start(path).removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"{", b"tree\n", b"tree\r", b"CBM1"))


def is_surely_of_a_library(path: Path) -> bool:
    """The same, where a table may stand in its place. JSON Lines begin with a brace too."""
    return bool(_START_OF_NO_TABLE.match(_start(path)))


def _start(path: Path) -> bytes:
    """Nothing for a folder, or for a pipe, which cannot be read twice."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(64)
