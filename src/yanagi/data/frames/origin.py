"""How the file that a table came from was spelled, and how that gets from `read_table` to a fit.

A Polars frame has no room for notes, and a subclass would be refused by libraries that check its type. So the record
is kept here, for as long as the frame lives.
"""

import weakref
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypeVar, get_args

import polars as pl

from yanagi.data.frames.forking import is_forked
from yanagi.data.spelling.spellings import COMMA, DAY_FIRST, MONTH_FIRST, POINT, YEAR_FIRST

CellFamily = Literal["number", "date", "boolean", "text"]
Frame = TypeVar("Frame")


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """How one column was written."""

    family: CellFamily
    convention: str | None = None
    """The decimal mark or the order of a date's parts, or None if the file did not tell."""
    unit: str | None = None
    """A unit, a currency or `%`. It is empty for bare numbers, and None for typed cells, whose format is not seen."""
    missing: tuple[str, ...] = ()
    """The user's own spellings of a missing value."""
    is_free_text: bool | None = None
    """Whether the user called it free text or a category, or None if neither."""

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Spelling":
        """Rebuild a spelling, or raise ValueError."""
        spelling = cls(**{**saved, "missing": tuple(saved["missing"])})
        if not (
            spelling.family in get_args(CellFamily)
            and spelling.convention in (None, POINT, COMMA, DAY_FIRST, MONTH_FIRST, YEAR_FIRST)
            and isinstance(spelling.unit, str | None)
            and isinstance(spelling.is_free_text, bool | None)
            and all(isinstance(word, str) for word in spelling.missing)
        ):
            raise ValueError("a column's spelling is not valid")
        return spelling


@dataclass(frozen=True, kw_only=True)
class Origin:
    """A file's encoding, and its columns' spellings by name. It is empty for a table that came from no file."""

    encoding: str | None = None
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    open_text: Mapping[str, bool] = field(default_factory=dict)
    """Where several fits must agree, as in an analysis: whether each column of strings is open text in all of them.

    It is not saved, and passes only to parts of its own frame.
    """

    def says_text(self, name: str) -> bool | None:
        """Whether a column is free text, or None if that is not settled."""
        spelling = self.spellings.get(name)
        return self.open_text.get(name, spelling.is_free_text if spelling else None)

    def is_in_percent(self, name: str) -> bool:
        """Whether a column was written as percentages, which are held as fractions."""
        spelling = self.spellings.get(name)
        return spelling is not None and spelling.unit == "%"

    @property
    def missing(self) -> tuple[str, ...]:
        """The words for a missing value in any column."""
        return tuple(dict.fromkeys(word for spelling in self.spellings.values() for word in spelling.missing))

    def only(self, names: Iterable[str]) -> "Origin":
        """The record of these columns."""
        spellings = {name: self.spellings[name] for name in names if name in self.spellings}
        return replace(self, spellings=spellings)

    def joined(self, other: "Origin") -> "Origin":
        """With the other's columns too. Where both know a thing, this one holds."""
        return replace(self, encoding=self.encoding or other.encoding, spellings={**other.spellings, **self.spellings})

    def to_json(self) -> dict[str, Any]:
        spellings = [{"name": name, **asdict(spelling)} for name, spelling in self.spellings.items()]
        return {"encoding": self.encoding, "spellings": spellings}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Origin":
        """Rebuild the record, or raise ValueError."""
        spellings = {}
        for entry in map(dict, saved["spellings"]):
            name = entry.pop("name")
            spellings[name] = Spelling.from_json(entry)
        try:
            "".encode("utf-8" if saved["encoding"] is None else saved["encoding"])
        except LookupError:
            raise ValueError("the encoding is not known") from None
        return cls(encoding=saved["encoding"], spellings=spellings)


_RECORDS: dict[int, tuple[weakref.ref[Any], Origin]] = {}


def with_origin(frame: Frame, origin: Origin) -> Frame:
    """The same frame, which `origin_of` now knows."""
    if origin.spellings or origin.open_text:
        key = id(frame)
        records = _RECORDS  # the module's names are gone by the time that the last frames are
        records[key] = weakref.ref(frame, lambda _: records.pop(key, None)), origin
    return frame


def origin_of(data: Any) -> Origin:
    """The record of a frame or a series.

    One that Polars has made from another, as `drop` does, has the spellings of those columns that equal, in name and
    in every value, a column of a frame that has a record and is still alive. The latest such frame holds.
    """
    if id(data) in _RECORDS:
        return _RECORDS[id(data)][1]
    if not isinstance(data, pl.DataFrame | pl.Series):
        return Origin()
    found = Origin()
    if is_forked():  # Polars cannot compare columns there
        return found
    for reference, origin in _RECORDS.copy().values():
        frame = reference()
        if origin.spellings and isinstance(frame, pl.DataFrame) and len(frame) == len(data):
            theirs = frame.to_dict()
            columns = [data] if isinstance(data, pl.Series) else data.get_columns()
            same = [
                column.name for column in columns if column.name in theirs and _are_equal(column, theirs[column.name])
            ]
            found = origin.only(same).joined(found) if same else found
    return replace(found, open_text={})


def _are_equal(first: pl.Series, second: pl.Series) -> bool:
    return first.dtype == second.dtype and first.head(10).equals(second.head(10)) and first.equals(second)


def inheriting(part: Frame, whole: Any) -> Frame:
    """`part`, which holds rows of `whole`, with the same record."""
    origin = origin_of(whole)
    with_origin(whole, origin)  # its next part need not search again
    return with_origin(part, origin)
