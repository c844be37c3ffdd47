"""A program as one SELECT. What is used twice, or would nest too deeply, is a column of an earlier step."""

from collections import Counter
from collections.abc import Sequence

import yanagi
from yanagi.export.dialects import Dialect
from yanagi.export.form import Program, in_order
from yanagi.export.refusal import refusal
from yanagi.export.targets.sql_expressions import SOURCE, Expressions
from yanagi.export.targets.sql_pieces import Piece, Speller

_DEEPEST = 8  # CASEs or brackets. SQLite's parser has a stack of 100 entries, of which each takes up to seven
_MOST_COMPILED = 20_000  # characters of SQL that PostgreSQL may compile
_N_LIMITS = 6
_MOST_PACKED = 100  # SQLite's functions take 127 arguments


def sql_query(program: Program, dialect: Dialect, table: Sequence[str]) -> str:
    """`table` has the parts of the table's name, such as its schema and its own."""
    speller = Speller(dialect)
    steps = _Steps(Expressions(speller).outputs(program.columns.values()), dialect)
    table_name = ".".join(map(speller.name, table))
    source = f"{table_name} AS {SOURCE}"
    names = [speller.name(name) for name in program.columns]
    if dialect.fence is None:
        query = steps.beside_the_table(source, names, "EXCEPT" if dialect.name == "bigquery" else "EXCLUDE")
    elif dialect.name == "sqlite":
        query = _sqlite_query(steps, source, names)
    else:
        added = ",\n  ".join(f"{output} AS {name}" for output, name in zip(steps.outputs, names, strict=True))
        lateral = f"LATERAL (\n{steps.for_one_row(added)}\n) AS yanagi_added"
        if len(lateral) > _MOST_COMPILED:
            source = _seeming_short(table_name)
        query = f"SELECT {SOURCE}.*, yanagi_added.*\nFROM {source}, {lateral}"
    header = f"-- Written by yanagi {yanagi.__version__} for {dialect.title}.\n"
    advice = f"-- {dialect.advice}\n" if dialect.advice else ""
    text = f"{header}{advice}{query}\n"
    size = len(text.encode())
    if dialect.most_characters and size > dialect.most_characters:
        raise refusal(f"this model to {dialect.title}: it is {size:,} bytes of SQL, and the limit is about 1 MB")
    return text


def _seeming_short(table: str) -> str:
    """Every row of a table, in a form that PostgreSQL's planner takes for a millionth of them.

    It compiles a query that seems costly, which for a large model takes minutes and cannot be cancelled. A limit of
    NULL is no limit, but one that comes from a subquery is assumed to leave a tenth of the rows.
    """
    source = f"{table} AS {SOURCE}"
    for _ in range(_N_LIMITS):
        source = f"(SELECT * FROM {source}\n  LIMIT (SELECT CAST(NULL AS BIGINT))) AS {SOURCE}"
    return f"\n-- These limits drop no row. They spare the minutes that the JIT compiler would take.\n{source}"


def _sqlite_query(steps: "_Steps", source: str, names: list[str]) -> str:
    """SQLite has no LATERAL. A subquery gives one value, so several travel as JSON, which keeps 15 digits."""
    if len(names) == 1:
        return f"SELECT {SOURCE}.*, (\n{steps.for_one_row(steps.outputs[0])}\n) AS {names[0]}\nFROM {source}"
    starts = range(0, len(names), _MOST_PACKED)
    packs = ", ".join(f"JSON_ARRAY({', '.join(steps.outputs[start : start + _MOST_PACKED])})" for start in starts)
    unpacked = ",\n  ".join(
        f"JSON_EXTRACT(yanagi_added.value, '$[{k // _MOST_PACKED}][{k % _MOST_PACKED}]') AS {name}"
        for k, name in enumerate(names)
    )
    packed = steps.for_one_row(f"JSON_ARRAY(JSON_ARRAY({packs}))")
    return f"SELECT {SOURCE}.*,\n  {unpacked}\nFROM {source}, JSON_EACH((\n{packed}\n)) AS yanagi_added"


class _Steps:
    """Each piece that is a column lies in the first step that has all that it reads."""

    def __init__(self, outputs: list[Piece], dialect: Dialect) -> None:
        self._dialect = dialect
        pieces = in_order(outputs, lambda piece: piece.arguments)
        uses = Counter(argument for piece in pieces for argument in piece.arguments)
        wanted = set(outputs)
        texts: dict[Piece, str] = {}
        depths: dict[Piece, int] = {}
        reads: dict[Piece, set[str]] = {}
        step_of: dict[str, int] = {}
        self._columns: list[list[tuple[str, str]]] = []
        self._last_read: dict[str, int] = {}

        def make_column(piece: Piece) -> None:
            name = f"yanagi_{len(step_of) + 1}"
            step = step_of[name] = 1 + max((step_of[read] for read in reads[piece]), default=-1)
            if step == len(self._columns):
                self._columns.append([])
            self._columns[step].append((name, texts[piece]))
            for read in reads[piece]:
                self._last_read[read] = max(self._last_read.get(read, 0), step)
            texts[piece] = name
            depths[piece] = 0
            reads[piece] = {name}

        def inside(piece: Piece) -> str:
            text = texts[piece]
            return f"({text})" if depths[piece] and not _is_closed(piece) else text

        for piece in pieces:
            arguments = set(piece.arguments)
            for argument in filter(lambda each: depths[each] + piece.depth > _DEEPEST, dict.fromkeys(piece.arguments)):
                make_column(argument)
            texts[piece] = "".join(part if isinstance(part, str) else inside(part) for part in piece.parts)
            depths[piece] = 0 if piece.is_atom else piece.depth + max(map(depths.__getitem__, arguments), default=0)
            reads[piece] = set().union(*map(reads.__getitem__, arguments))
            if piece in wanted or (not piece.is_atom and (piece.is_column or uses[piece] > 1)):
                make_column(piece)
        self.outputs = [texts[piece] for piece in outputs]
        self._last_read |= dict.fromkeys(self.outputs, len(self._columns))

    def _check_width(self, n_columns: int) -> None:
        most = self._dialect.most_columns
        if most and n_columns > most:
            title = self._dialect.title
            raise refusal(f"this model to {title}: it needs {n_columns:,} columns at once, and the limit is {most:,}")

    def for_one_row(self, selected: str) -> str:
        """A subquery that reads the current row of the table. Each step hands on only what later ones need."""
        steps = []
        earlier: list[str] = []
        for step, columns in enumerate(self._columns):
            kept = [name for name in earlier if self._last_read[name] > step]
            listed = [", ".join(kept)] if kept else []
            listed += [f"{text} AS {name}" for name, text in columns]
            earlier = [*kept, *(name for name, _ in columns)]
            self._check_width(len(earlier))
            source = f"FROM yanagi_step_{step} " if step else ""
            steps.append(_step(step, listed, f"{source}{self._dialect.fence}"))
        return f"WITH {', '.join(steps)}\nSELECT {selected}\nFROM yanagi_step_{len(steps)}"

    def beside_the_table(self, source: str, names: list[str], keyword: str) -> str:
        """A query in which each step adds columns to the table, and the last leaves out those that only served it."""
        steps = []
        for step, columns in enumerate(self._columns):
            listed = ["*", *(f"{text} AS {name}" for name, text in columns)]
            steps.append(_step(step, listed, f"FROM yanagi_step_{step}" if step else f"FROM {source}"))
        helpers = [name for columns in self._columns for name, _ in columns]
        self._check_width(len(helpers))
        added = ",\n  ".join(f"{output} AS {name}" for output, name in zip(self.outputs, names, strict=True))
        selected = f"* {keyword} ({', '.join(helpers)}),\n  {added}"
        return f"WITH {', '.join(steps)}\nSELECT {selected}\nFROM yanagi_step_{len(steps)}"


def _step(step: int, columns: list[str], ending: str) -> str:
    listed = ",\n    ".join(columns)
    return f"yanagi_step_{step + 1} AS (\n  SELECT\n    {listed}\n  {ending}\n)"


def _is_closed(piece: Piece) -> bool:
    """Whether it is one CASE, which needs no brackets."""
    first = piece.parts[0]
    return isinstance(first, str) and first.startswith("CASE")
