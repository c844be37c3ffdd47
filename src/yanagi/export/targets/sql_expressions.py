"""Each node as a piece of SQL. NULL is the missing value."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.values import DATED
from yanagi.data.spelling.spellings import TRUE_AND_FALSE, YES_AND_NO
from yanagi.data.zones import MICROSECONDS_A_DAY
from yanagi.export.form import Node, TextKeys, in_order
from yanagi.export.targets.sql_pieces import Piece, Speller, atom
from yanagi.export.targets.sql_trees import tree_cases

SOURCE = "yanagi_rows"
"""The alias of the user's table."""

_MOST_TERMS = 40  # in one sum, each of which is a level of an engine's own tree
_KEYS_IN_A_LIST = 8
_TEMPLATES = {
    "add": "arg0 + arg1",
    "subtract": "arg0 - arg1",
    "multiply": "arg0 * arg1",
    "abs": "ABS(arg0)",
    "floor": "FLOOR(arg0)",
    "less": "arg0 < arg1",
    "less_equal": "arg0 <= arg1",
    "equal": "arg0 = arg1",
    "is_missing": "arg0 IS NULL",
    "either": "arg0 OR arg1",
    "both": "arg0 AND arg1",
    "fill": "COALESCE(arg0, arg1)",
    "where": "CASE WHEN arg0 THEN arg1 ELSE arg2 END",
}
# Engines raise errors where NumPy gives NaN, 0 or an infinity. The last argument of these is infinity.
_GUARDED = {
    "log": "CASE WHEN arg0 > 0 THEN LN(arg0) WHEN arg0 = 0 THEN -arg1 END",
    "exp": "CASE WHEN arg0 < -700 THEN 0 WHEN arg0 > 709 THEN arg1 ELSE EXP(arg0) END",
    "sqrt": "CASE WHEN arg0 >= 0 THEN SQRT(arg0) END",
    "sin": "CASE WHEN ABS(arg0) < arg1 THEN SIN(arg0) END",
    "cos": "CASE WHEN ABS(arg0) < arg1 THEN COS(arg0) END",
    "power": "CASE WHEN arg0 = 0 AND arg1 < 0 THEN arg2 WHEN arg0 < 0 AND arg1 <> FLOOR(arg1) THEN NULL "
    "ELSE POWER(arg0, arg1) END",
}
_DIVIDE = "CASE WHEN arg1 <> 0 THEN arg0 / arg1 WHEN arg1 = 0 AND arg0 <> 0 THEN arg0 * arg2 END"


class Expressions:
    def __init__(self, speller: Speller) -> None:
        self._speller = speller
        self._dialect = speller.dialect
        self._infinity = atom(speller.dialect.infinity)
        self._done: dict[Node, Any] = {}

    def outputs(self, roots: Iterable[Node]) -> list[Piece]:
        roots = list(roots)
        for node in in_order(roots, lambda node: node.arguments):
            self._done[node] = self._emit(node, *(self._done[argument] for argument in node.arguments))
        return [self._done[root] if root.operation == "label" else self._without_nan(root) for root in roots]

    def _without_nan(self, node: Node) -> Piece:
        """Arithmetic on infinities can make a NaN, which some engines take for the largest number."""
        if node.operation in ("input", "lookup", "constant"):
            return self._done[node]
        return self._speller.native(self._dialect.without_nan, self._done[node])

    def _constant(self, value: float) -> Piece:
        text = self._speller.typed(self._speller.number(value))
        return atom(f"({text})" if text.startswith("-") else text)  # two minus signs would start a comment

    def _emit(self, node: Node, *arguments: Any) -> Any:
        speller = self._speller
        data = node.data
        if node.operation in _TEMPLATES:
            return speller.standard(_TEMPLATES[node.operation], *arguments)
        if node.operation in _GUARDED:
            return speller.standard(_GUARDED[node.operation], *arguments, self._infinity, depth=2)
        match node.operation:
            case "constant":
                return self._constant(data)
            case "input":
                return self._input(data)
            case "parse":
                return self._number(self._column(node.arguments[0].data))
            case "divide":
                divisor = node.arguments[1]
                is_safe = divisor.is_constant and divisor.data != 0
                return speller.native("arg0 / arg1" if is_safe else _DIVIDE, *arguments, self._infinity)
            case "sum":
                return self._sum(arguments)
            case "lookup":
                return self._lookup(node.arguments[0], data)
            case "rank" | "rank_text" | "find":
                return self._lookup(node, np.arange(len(data) + 1.0))
            case "find_text":
                return self._find_text(arguments[0], data)
            case "label":
                cases = (f" WHEN {k} THEN {self._label(label)}" for k, label in enumerate(data))
                return Piece(["CASE ", arguments[0], *cases, " END"])
            case "trees":
                return [self._without_nan(argument) for argument in node.arguments]
            case "pick":
                trees = tree_cases(speller, node.arguments[0].data, data, arguments[0])
                return self._sum([self._as_piece(tree) for tree in trees] or [self._constant(0)])
        raise NotImplementedError(node.operation)

    def _as_piece(self, result: str | Piece) -> Piece:
        return result if isinstance(result, Piece) else atom(f"({self._speller.typed(result)})")

    def _label(self, label: Any) -> str:
        if isinstance(label, str):
            return self._speller.string(label)
        return str(label).upper() if isinstance(label, int) else self._speller.typed(self._speller.number(label))

    def _column(self, column: Column) -> Piece:
        """Where steps see the table itself, the alias tells its columns from theirs."""
        name = self._speller.name(column.name)
        return atom(f"{SOURCE}.{name}" if self._dialect.fence else name)

    def _number(self, raw: Piece) -> Piece:
        speller = self._speller
        number = speller.native(self._dialect.number or f"CAST(arg0 AS {speller.double})", raw)
        return speller.native(self._dialect.without_nan, number)

    def _input(self, column: Column) -> Piece:
        speller = self._speller
        raw = self._column(column)
        if column.has_levels:
            return speller.native(self._dialect.by_code_points, speller.standard("CAST(arg0 AS TEXT)", raw))
        if column.kind in DATED:
            template = self._dialect.microseconds_in_zone if column.time_zone else self._dialect.microseconds
            return speller.native(f"CAST({template} AS {speller.double}) / {MICROSECONDS_A_DAY}", raw)
        if column.kind != "boolean":
            return self._number(raw)
        word = speller.standard("LOWER(TRIM(CAST(arg0 AS TEXT)))", raw, depth=2)
        cases = (f" WHEN '{key}' THEN {speller.number(truth)}" for key, truth in (TRUE_AND_FALSE | YES_AND_NO).items())
        return Piece(["CASE ", word, *cases, f" ELSE {speller.number(np.nan)} END"])

    def _sum(self, terms: Sequence[Piece]) -> Piece:
        if len(terms) <= _MOST_TERMS:
            return Piece([part for term in terms for part in (" + ", term)][1:])
        sums = [self._sum(terms[start : start + _MOST_TERMS]) for start in range(0, len(terms), _MOST_TERMS)]
        for each in sums:
            each.is_column = True
        return self._sum(sums)

    def _lookup(self, position: Node, table: Floats) -> Piece:
        """A table that follows a search is written into that search, and neighbours that are equal are merged."""
        speller = self._speller
        if position.operation == "find":
            return self._found(self._done[position.arguments[0]], position.data, table)
        changes = np.flatnonzero((table[1:] != table[:-1]) & ~(np.isnan(table[1:]) & np.isnan(table[:-1])))
        values = table[[0, *(changes + 1)]]
        if position.operation in ("rank", "rank_text"):
            x = self._done[position.arguments[0]]
            spell = speller.number if position.operation == "rank" else speller.string
            edges = [spell(position.data[k]) for k in changes]
        else:
            x = self._done[position]
            edges = [str(k + 1) for k in changes]
            n_codes = len(table) - 2
            if np.array_equal(table, [*range(n_codes), np.nan, np.nan], equal_nan=True):  # from slots to codes
                return Piece(["CASE WHEN ", x, f" < {n_codes} THEN ", x, " END"])
        return self._as_piece(speller.search(x, edges, lambda k: speller.number(values[k])))

    def _found(self, x: Piece, keys: Floats, table: Floats) -> Piece:
        speller = self._speller

        def short_list(k: int) -> Piece:
            own = range(k * _KEYS_IN_A_LIST, min((k + 1) * _KEYS_IN_A_LIST, len(keys)))
            cases = "".join(f" WHEN {speller.number(keys[j])} THEN {speller.number(table[j])}" for j in own)
            return Piece(["CASE ", x, f"{cases} ELSE {speller.typed(speller.number(table[-1]))} END"])

        edges = [speller.number(key) for key in keys[_KEYS_IN_A_LIST::_KEYS_IN_A_LIST]]
        return self._as_piece(speller.search(x, edges, short_list))

    def _find_text(self, text: Piece, keys: TextKeys) -> Piece:
        """Levels that differ only in case or spaces are matched exactly, and all others in lower case."""
        speller = self._speller
        n_keys = len(keys.texts)
        lowered = speller.standard("LOWER(TRIM(arg0))", text)
        lowered.is_column = True  # an engine may copy the subject of a CASE into each of its branches
        loose: list[str] = []
        for slot in keys.loose:
            key = keys.texts[slot].strip(" ")
            spelled = speller.string(key.lower()) if key.isascii() else f"LOWER({self._sorting(speller.string(key))})"
            loose.append(f" WHEN {spelled} THEN {slot}")
        if "" not in keys.texts:
            loose.append(f" WHEN '' THEN {n_keys + 1}")
        otherwise = speller.typed(speller.number(n_keys))
        found = Piece(["CASE ", lowered, *loose, f" ELSE {otherwise} END"]) if loose else otherwise
        exact: list[tuple[list[str | Piece], str]] = [([text, " IS NULL"], str(n_keys + 1))]
        for slot in sorted(set(range(n_keys)) - set(keys.loose)):
            exact.append(([text, f" = {speller.string(keys.texts[slot])}"], str(slot)))
        return speller.case(exact, found)

    def _sorting(self, literal: str) -> str:
        """A collation also decides which letters have a lower case."""
        return self._dialect.by_code_points.replace("arg0", literal)
