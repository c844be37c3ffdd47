"""Columns' names: finding the one that was meant, and making new ones that overwrite nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.wording import listing
from yanagi.data.matching import UNMATCHED, Matcher


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """What each wanted column is called among `names`, allowing for case and outer spaces where just one fits."""
    exact = set(wanted).intersection(names)
    spare = [name for name in dict.fromkeys(names) if name not in exact]
    absent = [name for name in dict.fromkeys(wanted) if name not in exact]
    positions = Matcher(spare).match(absent)[0]
    lost = [name for name, at in zip(absent, positions, strict=True) if at == UNMATCHED or positions.count(at) > 1]
    if lost:
        raise no_such_column(lost, names, exact)
    renamed = {name: spare[at] for name, at in zip(absent, positions, strict=True)}
    if renamed:
        warn(Notice("names_matched_loosely", found=Examples.of(renamed.values()), wanted=Examples.of(renamed)))
    return [renamed.get(name, name) for name in wanted]


def names_found(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """As `match_names`, for columns that may be absent. Those are left out, and nothing is said."""
    wanted = list(wanted)
    positions = Matcher(names).match(wanted)[0] if wanted else []
    return {name: names[at] for name, at in zip(wanted, positions, strict=True) if at != UNMATCHED}


def no_such_column(absent: list[str], names: Collection[str], taken: Collection[str] = ()) -> YanagiError:
    """The error for absent columns, with a guess at which of those not `taken` was meant."""
    by_case = {name.casefold(): name for name in names if name not in taken}
    close = get_close_matches(absent[0].casefold()[:200], by_case, n=1)
    hint = f"Did you mean {by_case[close[0]]!r}?" if close else f"Its columns are {listing(names, most=12)}."
    noun = "columns" if len(absent) > 1 else "column"
    return YanagiError(f"The table has no {noun} {listing(absent)}. {hint}")


def unique_names(wanted: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Names that clash with nothing: a second `fitted` becomes `fitted_2`."""
    used = set(taken)
    wanted = list(wanted)
    if len(used.union(wanted)) == len(used) + len(wanted):  # as it mostly is, and thousands are slow one by one
        return wanted
    names = []
    suffixes = Counter[str]()
    for stem in wanted:
        name = stem
        while name in used:
            suffixes[stem] += 1
            name = f"{stem}_{suffixes[stem] + 1}"
        used.add(name)
        names.append(name)
    return names
