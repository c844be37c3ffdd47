"""A random table, written in a random dialect, is read back as it was or refused with advice that works."""

import csv
import datetime as dt
import io
import json
import random

import pytest

import yanagi as yg
from tests.io.test_reading import read, workbook

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

WORDS = ["north", "Köln", "two words", "a, b", 'say "hi"', "x;y"]
DATE_FORMS = {
    "%Y-%m-%d": {},
    "%Y/%m/%d": {},
    "%d %b %Y": {},
    "%Y年%m月%d日": {},
    "%d.%m.%Y": {"day_first": True},
    "%m/%d/%Y": {"day_first": False},
    "%m/%d/%y": {"day_first": False},
}


class Dialect:
    def __init__(self, rng):
        self.rng = rng
        self.format = rng.choice(["csv", "csv", "excel", "jsonl"])
        self.decimal = rng.choice(".,")
        self.separator = ";" if self.decimal == "," else rng.choice(",\t|")
        self.thousands = rng.choice(["", " ", "'", "," if self.decimal == "." else "."])
        self.date_form = rng.choice(list(DATE_FORMS))
        self.missing = rng.choice([None, "N/A", "NULL"])
        # Where no separator hints at the decimal mark, a point is assumed, so a comma's grouping cannot be told.
        if self.format != "csv" and self.decimal == ",":
            self.thousands = " "

    def random_column(self, n_rows):
        """The values, and the cells that spell them. In a format with types, some cells keep theirs."""
        rng = self.rng
        kind = rng.choice(["number", "number", "date", "word", "code", "boolean"])
        values, spell = getattr(self, kind)(n_rows)
        typed_share = 0 if self.format == "csv" else rng.choice([0, 1, 0.5 if self.format == "excel" else 1])
        cells = [value if rng.random() < typed_share else spell(value) for value in values]
        if n_rows > 2:
            values[-1] = None
            cells[-1] = self.missing if typed_share < 1 or self.format == "excel" else None
        return values, cells

    def number(self, n_rows):
        places = self.rng.choice([0, 1, 2, 3])
        size = 10 ** self.rng.choice([1, 3, 7])
        form = self.rng.choice(["{}", "{}", "${}", "{} €"])
        marks = str.maketrans({",": self.thousands, ".": self.decimal})
        if self.decimal == "," and self.format != "csv" and places == 3:
            places = 2  # 1,234 as text is a thousand there
        values = [round(self.rng.uniform(-size / 5, size), places) + 0.0 for _ in range(n_rows)]
        return values, lambda value: form.format(f"{value:,.{places}f}".translate(marks))

    def date(self, n_rows):
        values = [dt.date(2020, 1, 1) + dt.timedelta(self.rng.randrange(1500)) for _ in range(n_rows)]
        return values, lambda value: value.strftime(self.date_form)

    def word(self, n_rows):
        return self.rng.choices(WORDS, k=n_rows), str

    def code(self, n_rows):
        return ["007", *(str(self.rng.randrange(500)) for _ in range(n_rows - 1))], str

    def boolean(self, n_rows):
        return [self.rng.random() < 0.5 for _ in range(n_rows)], self.rng.choice(
            [str, lambda value: str(value).upper()]
        )

    def write(self, names, rows):
        if self.format == "excel":
            return workbook(data=[names, *rows])
        if self.format == "jsonl":
            return "".join(json.dumps(dict(zip(names, row, strict=True)), default=str) + "\n" for row in rows)
        text = io.StringIO()
        quoting = self.rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        ending = self.rng.choice(["\n", "\r\n"])
        csv.writer(text, delimiter=self.separator, quoting=quoting, lineterminator=ending).writerows([names, *rows])
        return text.getvalue().encode(self.rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


def read_with_advice(content, dialect):
    """Give only those options that an error asks for."""
    known = {"decimal": dialect.decimal, **DATE_FORMS[dialect.date_form]}
    given = {}
    for _ in known:
        try:
            return read(content, **given)
        except yg.YanagiError as problem:
            asked = {name: value for name, value in known.items() if f"{name}={value!r}" in str(problem)}
            assert asked, problem
            given |= asked
    return read(content, **given)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_comes_back(seed):
    rng = random.Random(seed)
    dialect = Dialect(rng)
    n_rows = rng.choice([1, 2, 5, 40])
    keys = [f"row{k}" for k in range(n_rows)]
    values, cells = zip((keys, keys), *(dialect.random_column(n_rows) for _ in range(4)), strict=True)
    names = ["key", "a", "b", "c", "d"]
    content = dialect.write(names, list(zip(*cells, strict=True)))
    assert read_with_advice(content, dialect).to_dict(as_series=False) == dict(zip(names, values, strict=True))
