"""Several files as one table."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.wording import listing
from yanagi.data.frames.origin import origin_of, with_origin
from yanagi.data.matching import UNMATCHED, Matcher
from yanagi.data.spelling.units import compare_units


def joined_tables(sources: Sequence[Any], read: Callable[[Any, list[str]], pl.DataFrame]) -> pl.DataFrame:
    """The rows of each file in turn. `read` takes a file, and more columns to keep as they are written."""
    if not sources:
        raise YanagiError("There are no files to read. Name one or more.")
    names = [str(getattr(source, "name", source)) for source in sources]
    frames = [read(source, []) for source in sources]
    columns = [
        _matched(frames[0].columns, frame.columns, names[0], name) for frame, name in zip(frames, names, strict=True)
    ]
    # Codes such as 7 in one file are text if another has A7.
    of_text = {
        j
        for frame, own in zip(frames, columns, strict=True)
        for j, name in enumerate(own)
        if _kind(frame[name]) == "text"
    }
    for k, own in enumerate(columns):
        as_written = [own[j] for j in sorted(of_text) if _kind(frames[k][own[j]]) not in ("text", None)]
        if as_written:
            with collected():  # the first reading has said it all
                frames[k] = read(sources[k], as_written)
    joined = [_joined([own[j] for own in columns], frames, names) for j in range(frames[0].width)]
    origin = origin_of(frames[0])
    for frame in frames[1:]:
        origin = origin.joined(origin_of(frame))
    return with_origin(pl.DataFrame(joined), origin)


def _matched(wanted: list[str], found: list[str], first: str, other: str) -> list[str]:
    """What another file calls each column of the first, allowing for case and outer spaces."""
    positions = Matcher(found).match(wanted)[0]
    counts = Counter(positions)
    lacking = [name for name, at in zip(wanted, positions, strict=True) if at == UNMATCHED or counts[at] > 1]
    extra = [name for at, name in enumerate(found) if at not in counts]
    if lacking or extra:
        has, lacks, names = (first, other, lacking) if lacking else (other, first, extra)
        raise YanagiError(f"{lacks!r} lacks {listing(names)}, which {has!r} has. The files must have the same columns.")
    return [found[at] for at in positions]


def _kind(series: pl.Series) -> str | None:
    """None for an empty column, which goes with any."""
    if series.null_count() == len(series):
        return None
    if series.dtype.is_numeric():
        return "numbers"
    if series.dtype in (pl.Date, pl.Datetime):
        return "times with a zone" if getattr(series.dtype, "time_zone", None) else "dates"
    return "text" if series.dtype in (pl.String, pl.Categorical, pl.Enum) else str(series.dtype).lower()


def _may_be_in(unit: str, bare: pl.Series, known: pl.Series) -> bool:
    """Whether bare numbers go with values that were written in a unit, as 0.22 does with 22%, and 22 does not."""
    numbers = bare.drop_nulls().cast(pl.Float64).to_numpy()
    values = known.drop_nulls().to_numpy()
    try:
        compare_units(
            name="",
            unit="",
            trained=unit,
            trained_range=(values.min(), values.max()),
            largest=abs(numbers).max(),
            whole=(numbers == numbers.round()).all(),
        )
    except YanagiError:
        return False
    return True


def _joined(names: list[str], frames: list[pl.DataFrame], files: list[str]) -> pl.Series:
    """One column of every file."""
    parts = [frame[name].alias("") for frame, name in zip(frames, names, strict=True)]
    filled = [k for k, part in enumerate(parts) if _kind(part)] or [0]
    first = filled[0]
    spellings = [origin_of(frame).spellings.get(name) for frame, name in zip(frames, names, strict=True)]
    units = {k: spelling.unit for k in filled if (spelling := spellings[k]) and spelling.unit}
    for k in filled:
        if _kind(parts[k]) != _kind(parts[first]):
            raise YanagiError(
                f"Column {names[0]!r} holds {_kind(parts[first])} in {files[first]!r}, but {_kind(parts[k])} in "
                f"{files[k]!r}. Make the files agree."
            )
    if units and parts[first].dtype.is_numeric():
        known = pl.concat([parts[k].cast(pl.Float64) for k in units])
        unit = next(iter(units.values()))
        units |= {k: "bare numbers" for k in filled if k not in units and not _may_be_in(unit, parts[k], known)}
    if len(set(units.values())) > 1:
        described = ", ".join(f"{unit} in {files[k]!r}" for k, unit in units.items())
        raise YanagiError(f"Column {names[0]!r} has different units: {described}. Make the files agree.")
    dtype = parts[first].dtype
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        parts = [part.dt.convert_time_zone(dtype.time_zone) if k in filled else part for k, part in enumerate(parts)]
    if _kind(parts[first]) == "text" and any(parts[k].dtype != dtype for k in filled):
        dtype = pl.String()
        parts = [part.cast(dtype) for part in parts]
    parts = [
        part if k in filled else pl.repeat(None, len(part), dtype=dtype, eager=True).alias("")
        for k, part in enumerate(parts)
    ]
    return pl.concat([part.to_frame("cells") for part in parts], how="vertical_relaxed").to_series().alias(names[0])
