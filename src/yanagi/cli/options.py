"""Options that several commands share, and the values that need parsing."""

import ast
import csv
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from yanagi.core.errors import YanagiError
from yanagi.core.translation import check_language

DATA_HELP = "CSV, TSV, Excel, JSON Lines, Parquet or a folder of it; - is standard input."


def _known_language(language: str) -> str:
    """Better now than after a long fit."""
    check_language(language)
    return language


def _probability(text: str) -> float:
    """Also in percent, which is how the report gives a cut-off."""
    try:
        return float(f"{text.removesuffix('%')}e-2" if text.endswith("%") else text)
    except ValueError:
        raise YanagiError(f"--threshold takes a probability, such as 0.2 or 20%; got {text!r}.") from None


Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
SavedModel = Annotated[Path, Argument(metavar="MODEL", help="A model.yanagi file, or the folder that holds one.")]
AnyModel = Annotated[
    Path, Argument(metavar="MODEL", help="A yanagi model or its folder, or a file of XGBoost, LightGBM or CatBoost.")
]
Folder = Annotated[Path, Option(metavar="DIR", help="Where to write the model, the report and metrics.json.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster, or on a 'local' one.")
]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column that names the rows. It is no predictor.")]
By = Annotated[list[str] | None, Option(metavar="COL", help="Score each group of a column apart. May be repeated.")]
Threshold = Annotated[
    float | None,
    Option(metavar="P", parser=_probability, help="Of two classes, predict the positive one from this probability."),
]
Weights = Annotated[str | None, Option(metavar="COL", help="How much each row counts.")]
Language = Annotated[
    str, Option(metavar="CODE", callback=_known_language, help="The page's language: en, or ja for Japanese.")
]
Title = Annotated[str | None, Option(metavar="TEXT", help="The report's heading.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same answer.")]
Categorical = Annotated[
    list[str] | None, Option(metavar="COL", help="Read a column of codes as categories. May be repeated.")
]
Text = Annotated[
    list[str] | None, Option(metavar="COL", help="Read a column as free text, by its words. May be repeated.")
]
Order = Annotated[
    list[str] | None, Option(metavar="COL=A,B,C", help="A column's levels, lowest first. May be repeated.")
]

_READING = {
    "format": Annotated[str | None, Option(metavar="NAME", help="csv, tsv, excel, parquet, arrow, jsonl or json.")],
    "sheet": Annotated[str | None, Option(metavar="NAME", help="The Excel sheet to read.")],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="Such as utf-8, cp1252 or cp932.")],
    "separator": Annotated[str | None, Option(metavar="CHAR", help="What stands between cells.")],
    "decimal": Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: a point or a comma.")],
    "header_row": Annotated[str | None, Option(metavar="N", help="The header's row or rows, as 3 or 1-3; 0 for none.")],
    "rows": Annotated[int | None, Option(metavar="N", help="Read this many rows of data, whatever follows.")],
    "quoting": Annotated[bool | None, Option("--quoting/--no-quoting", help="Whether quotes enclose cells.")],
    "day_first": Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")],
    "year_first": Annotated[bool | None, Option("--year-first", help="Read 24/01/15 as a date in 2024.")],
    "missing": Annotated[
        list[str] | None, Option(metavar="TEXT", help="A spelling of a missing value. May be repeated.")
    ],
    "rename_duplicates": Annotated[bool | None, Option("--rename-duplicates", help="No warning of repeated names.")],
}
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `read_table`'s options. Those that the user sets arrive in its `**reading`."""

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        command(**{name: value for name, value in given.items() if value is not None or name not in _READING})

    own = list(inspect.signature(command).parameters.values())[:-1]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING.items()
    ]
    with_options.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    with_options.__annotations__ = command.__annotations__ | _READING
    return with_options


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """`max_depth=3` gives a number, `loss=huber` text, and `max_bins=none` None."""
    return {name.replace("-", "_"): _literal(text) for name, text in _pairs(pairs, "--set", "max_depth=3")}


def parse_monotone(pairs: list[str] | None) -> dict[str, str] | None:
    """Each column's direction. A column's name may hold an equals sign."""
    return dict(_pairs(pairs, "--monotone", "income=down", last_sign=True)) or None


def parse_changes(pairs: list[str] | None) -> dict[str, str | None]:
    """Each column's change. `area=` with nothing after it makes the cell missing."""
    given = [pair.strip() for pair in pairs or ()]
    emptied = [pair for pair in given if pair.endswith("=") and pair.count("=") == 1]
    changes = _pairs([pair for pair in given if pair not in emptied], "--change", "area=+300")
    return {**dict(changes), **dict.fromkeys(pair[:-1].strip() for pair in emptied)}


def parse_order(pairs: list[str] | None) -> dict[str, list[str]]:
    """Each column's levels."""
    return {name: parse_levels(text) for name, text in _pairs(pairs, "--order", "size=small,medium,large")}


def parse_levels(text: str) -> list[str]:
    """Levels with commas between them. One that holds a comma goes in double quotes."""
    return [level.strip() for level in next(csv.reader([text], skipinitialspace=True))]


def _pairs(pairs: list[str] | None, option: str, example: str, last_sign: bool = False) -> list[tuple[str, str]]:
    divide = str.rpartition if last_sign else str.partition
    parsed = [tuple(part.strip() for part in divide(pair, "=")) for pair in pairs or ()]
    given: dict[str, str] = {}
    for name, sign, text in parsed:
        if not (name and text):
            raise YanagiError(
                f"{option} takes a name and a value, as in {option} {example}; got {name + sign + text!r}."
            )
        if given.setdefault(name, text) != text:
            raise YanagiError(f"{option} gives {name!r} both {given[name]!r} and {text!r}. Choose one.")
    return list(given.items())


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)
