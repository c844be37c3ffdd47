"""Once every cell is seen: choose each column's convention, make it text, or say why neither will do."""

from collections.abc import Sequence

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice
from yanagi.data.spelling import spellings
from yanagi.data.spelling.spellings import COMMA, DAY_FIRST, POINT, YEAR_FIRST
from yanagi.data.spelling.units import compare_units
from yanagi.io.inference.column_reader import ColumnReader
from yanagi.io.inference.conventions import ColumnEvidence, Witnesses
from yanagi.io.inference.families import are_codes
from yanagi.io.inference.findings import Strays
from yanagi.io.options import option

_FEW_LEVELS = 13


def settle_all(readers: list[ColumnReader], bystanders: Sequence[ColumnReader] = ()) -> None:
    """Settle each column with the evidence of the others, and of `bystanders` that will not be read."""
    columns = [*readers, *bystanders]
    has_commas = any(column.fitting == [COMMA] for column in columns)
    for column in columns:
        if has_commas or column.demanded or column.trained:
            column.look_for_proof()
    evidence = [column.evidence() for column in columns]
    witnesses = Witnesses(evidence, columns[0].grid.separator if columns else None)
    for reader, its_evidence in zip(readers, evidence, strict=False):
        _settle(reader, its_evidence, witnesses)


def _settle(reader: ColumnReader, evidence: ColumnEvidence, witnesses: Witnesses) -> None:
    """Choose the convention, or say why none fits."""
    if reader.family == "text":
        return
    if not evidence.fitting:
        _give_up(reader, min(reader.findings.strays[convention] for convention in reader.allowed))
        return
    reader.convention = witnesses.choose(evidence)
    if reader.family == "number":
        _check_units(reader)
        _note_lists(reader, evidence, witnesses)
    else:
        _describe_dates(reader)


def _note_lists(reader: ColumnReader, evidence: ColumnEvidence, witnesses: Witnesses) -> None:
    is_odd_one = evidence.proof == COMMA and POINT in witnesses.proven and reader.grid.separator != ";"
    if is_odd_one and not evidence.is_beyond_doubt() and POINT in reader.findings.strays:
        reader.grid.source.note(
            Notice(
                "decimal_comma",
                column=reader.name,
                example=reader.findings.strays[POINT].cell,
                option=option("categorical", [reader.name]),
            )
        )


def _check_units(reader: ColumnReader) -> None:
    units = sorted(unit for unit in reader.findings.units if unit)
    bare_is_same = units == [reader.trained_unit] != ["%"] or all(map(spellings.is_currency, units))
    if len(units) > 1 or ("" in reader.findings.units and not bare_is_same):
        named = Examples.of(units)
        mixture = Notice("units_and_bare_numbers", units=named) if "" in reader.findings.units else named
        if reader.demanded or units == ["%"] or all(map(spellings.is_currency, units)):
            remedy = f"Bring it to {reader.trained_unit!r}" if reader.trained_unit else "Bring it to one unit"
            raise YanagiError(f"Column {reader.name!r} mixes {mixture}. {remedy}{_or_as_text(reader)}.")
        _become_text(reader, "numbers in mixed units", Notice("mixed_units", column=reader.name, units=mixture))
        return
    if reader.findings.units and (reader.demanded or reader.trained):
        notice = compare_units(
            name=reader.name,
            unit=max(reader.findings.units),
            trained=reader.trained_unit,
            trained_range=reader.trained_range,
            largest=reader.findings.largest,
            whole=reader.findings.whole,
        )
        if notice:
            reader.grid.source.note(notice)
    described = ["percentages, as fractions" if unit == "%" else f"in {unit}" for unit in units]
    reader.how = ", ".join(
        ["decimal comma", *described] if reader.convention == COMMA and _is_marked(reader) else described
    )


def _is_marked(reader: ColumnReader) -> bool:
    """Whether the decimal mark makes a difference."""
    return bool(reader.findings.strays or reader.findings.disputes)


def _describe_dates(reader: ColumnReader) -> None:
    reader.how = reader.convention if reader.convention and reader.findings.two_ways else ""
    if not reader.findings.short_year:
        return
    readings = spellings.dates_in_any_order(pl.Series([reader.findings.short_year]))[0]
    moment = readings.get(reader.convention or DAY_FIRST, readings[DAY_FIRST])[0]
    if reader.convention != YEAR_FIRST and YEAR_FIRST in reader.fitting:
        remedy = option("year_first", True)
        notice = Notice(
            "short_years_maybe_first",
            column=reader.name,
            example=reader.findings.short_year,
            date=moment,
            option=remedy,
        )
    else:
        notice = Notice("short_years", column=reader.name, example=reader.findings.short_year, date=moment)
    reader.grid.source.note(notice)


def _or_as_text(reader: ColumnReader) -> str:
    return "" if reader.demanded else f", or pass {option('categorical', [reader.name])} to read the column as text"


def _become_text(reader: ColumnReader, how: str, notice: Notice) -> None:
    reader.grid.source.note(notice)
    reader.family = "text"
    reader.how = how


def _give_up(reader: ColumnReader, strays: Strays) -> None:
    """A few strays are a mistake to correct. Codes, many strays, or a short list such as 1, 2, 3+ make it text."""
    if strays.counted:
        found = Notice("strays", count=strays.n_rows, row=strays.row, cell=strays.cell[:60])
    else:
        found = Notice("stray", row=strays.row, cell=strays.cell[:60])
    if not reader.demanded and reader.last:
        if reader.family == "number" and are_codes(reader.last.cells, reader.missing):
            _become_text(reader, "codes", Notice("codes_as_text", column=reader.name, stray=found))
            return
        if reader.family == "number" and reader.options.decimal and reader.may_be_lists():
            _become_text(reader, "lists or versions", Notice("lists_as_text", column=reader.name, stray=found))
            return
        share = strays.n_rows / reader.findings.n_cells
        typed = reader.last.parts.typed
        has_fractions = reader.findings.two_ways or (typed is not None and typed.dtype.is_float())
        measured = reader.family == "date" or has_fractions or not strays.counted
        n_levels = reader.read(reader.last.cells).n_unique()
        if reader.family == "boolean" or not (measured or share < 0.01 or (share <= 0.1 and n_levels > _FEW_LEVELS)):
            notice = Notice("strays_as_text", column=reader.name, family=reader.family, stray=found)
            _become_text(reader, f"mostly {reader.family}s", notice)
            return
    kind = f"{reader.family}s in {reader.trained_unit!r}" if reader.trained_unit else f"{reader.family}s"
    holds = f"held {kind} in training" if reader.demanded else f"holds {kind}"
    raise YanagiError(
        f"Column {reader.name!r} {holds}, but {found}. Correct the file, or pass "
        f"{option('missing', [strays.cell.strip()[:60]])} if that is a missing value{_or_as_text(reader)}."
    )
