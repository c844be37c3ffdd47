import bz2
import contextlib
import csv
import datetime as dt
import gzip
import io
import json
import lzma
import random
import re
import struct
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import yanagi as yg
from tests.contract import messages
from yanagi.io.reading import read_with_record
from yanagi.io.scoring import read_batches
from yanagi.io.sizes import check_workbook
from yanagi.io.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

HEADER = "city,price,count,sold,day\n"
BODY = "Zürich,1234.5,1200,true,2024-03-15\nKöln,0.25,,false,2024-01-02\n,-5.5,3,true,2023-12-25\n"
CLEAN = HEADER + BODY
TABLE = pl.DataFrame(
    {
        "city": ["Zürich", "Köln", None],
        "price": [1234.5, 0.25, -5.5],
        "count": [1200, None, 3],
        "sold": [True, False, True],
        "day": [dt.date(2024, 3, 15), dt.date(2024, 1, 2), dt.date(2023, 12, 25)],
    }
)


def read(content, **options):
    return yg.read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def column(*cells, **options):
    return read("k,x\n" + "".join(f'{k},"{cell}"\n' for k, cell in enumerate(cells)), **options)["x"].to_list()


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", content)
    return file.getvalue()


def written(method, **options):
    method(file := io.BytesIO(), **options)
    return file.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return file.getvalue()


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";")
    .replace("1234.5;1200", "1.234,5 €;1.200")
    .replace("0.25", "0,25")
    .replace("5.5", "5,5"),
    "thousands commas": CLEAN.replace("1234.5,1200", '"$1,234.50","1,200"').replace("-5.5", "($5.50)"),
    "stated separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Sales in 2024\n\n" + CLEAN,
    "padded title": "Sales,,,,\nExported:,2024-05-01,,,\n,,,,\n" + CLEAN,
    "group names": "Where,Deal,,State,\n" + CLEAN,
    "units": HEADER + ",EUR,pieces,,\n" + BODY,
    "totals and a note": CLEAN + "Total,1229.25,1203,,\n\nSource: the shop\n",
    "empty rows": HEADER + "\n" + BODY.replace("\n", "\n  \n,,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separators after rows only": HEADER + BODY.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "spaces before quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "gaps and booleans": CLEAN.replace(",,", ",NA,").replace("\n,", "\n#N/A,").replace("true", "TRUE"),
    "day first": CLEAN.replace("2024-03-15", "15.03.2024")
    .replace("2024-01-02", "2.1.2024")
    .replace("2023-12-25", "25 Dec 2023"),
    "month first": CLEAN.replace("2024-03-15", "3/15/24")
    .replace("2024-01-02", "1/2/24")
    .replace("2023-12-25", '"December 25th, 2023"'),
    "pandas index": "".join(f"{k - 1 if k else ''},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
    "R row names": HEADER + "".join(f"{k + 1},{line}\n" for k, line in enumerate(BODY.splitlines())),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": written(TABLE.write_csv, compression="zstd"),
    "zip": zipped(CLEAN),
    "Parquet": written(TABLE.write_parquet),
    "JSON Lines": TABLE.write_ndjson(),
    "JSON": TABLE.write_json(),
    "Excel": workbook(notes=[["Read me"]], data=[["Sales"], [], TABLE.columns, *TABLE.rows()]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_table(variant):
    assert_frame_equal(read(VARIANTS[variant]), TABLE, check_exact=True)


def test_paths_and_standard_input(tmp_path, monkeypatch):
    (path := tmp_path / "売上 [1].CSV").write_text(CLEAN, "utf-8")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(VARIANTS["gzip"])))
    for source in (path, str(path), "-", io.StringIO(CLEAN)):
        assert_frame_equal(yg.read_table(source), TABLE)


@pytest.mark.parametrize("encoding", ["cp932", "utf-8-sig", "utf-16"])
def test_japanese(encoding):
    assert read("地域,売上\n髙原,1\n①,2\n".encode(encoding)).to_dict(as_series=False) == {
        "地域": ["髙原", "①"],
        "売上": [1, 2],
    }


@pytest.mark.parametrize("word", ["£ sterling", "20°", "Bob’s", "élan", "Äpfel", "Größe €"])
def test_windows_1252_is_not_taken_for_japanese_even_late_in_a_file(word):
    assert read(("x,y\n" + "a,1\n" * 300_000 + f"{word},2\n").encode("cp1252"))["x"][-1] == word


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["7%", "12.5 %", "0"], [0.07, 0.125, 0.0]),
        (["1 234,5", "−2,25", "3,5-"], [1234.5, -2.25, -3.5]),
        (["1,234", "12,34,567", "１２"], [1234, 1234567, 12]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["12 kg", "3.5 kg"], [12.0, 3.5]),
        (["1e3", "inf", "NaN", "-", "#DIV/0!"], [1000.0, float("inf"), None, None, None]),
        (["007", "07", "7", "120"], ["007", "07", "7", "120"]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["9007199254740993", " 1"], [9007199254740993, 1]),
        (["EU", "NA", "JP", "None"], ["EU", "NA", "JP", "None"]),
        (["1", "NA", "3"], [1, None, 3]),
        (["0", "1", "2", "3+"], ["0", "1", "2", "3+"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["50-", "55-"], ["50-", "55-"]),
        (["1", ".", "3"], [1, None, 3]),
        (["1980 Jan"], [dt.date(1980, 1, 1)]),
        (["yes", "no"], ["yes", "no"]),
        (["F", "F"], ["F", "F"]),
        (["T", "F", "NA"], [True, False, None]),
        (
            ["2024年1月5日", "2024/2/6", "2024-03", "Apr 2024"],
            [dt.date(2024, *day) for day in [(1, 5), (2, 6), (3, 1), (4, 1)]],
        ),
        (
            ["2024-01-05T10:00:00+09:00", "2024-01-05T10:00:00.5Z"],
            [dt.datetime(2024, 1, 5, 1, tzinfo=dt.UTC), dt.datetime(2024, 1, 5, 10, 0, 0, 500_000, dt.UTC)],
        ),
        (["1/13/2024 12:30 AM", "1/2/2024 1:05 PM"], [dt.datetime(2024, 1, 13, 0, 30), dt.datetime(2024, 1, 2, 13, 5)]),
    ],
)
def test_what_a_column_means(cells, expected):
    found = column(*cells)
    assert found == expected and list(map(type, found)) == list(map(type, expected))


def test_types_come_from_the_whole_file():
    assert column(*["0"] * 1000, "0.5")[-2:] == [0.0, 0.5]
    assert column(*["NA"] * 1501, "word")[-2:] == ["NA", "word"]
    assert column(*["1"] * 1501, "01")[-2:] == ["1", "01"]
    assert read(workbook(data=[["k", "x"], *([k] for k in range(1500)), [0, 4.2]]))["x"][-1] == 4.2


def test_excel_keeps_every_digit_and_takes_a_sheet():
    numbers = [1e-12, 0.1234567890123456, 1.234, 1e22]
    content = workbook(first=[["a", "b"], [1, 2]], second=[["x", "code"], *([x, "007"] for x in numbers)])
    for sheet in ("second", 2, "2"):
        assert read(content, sheet=sheet).to_dict(as_series=False) == {"x": numbers, "code": ["007"] * 4}
    assert "sheet='second'" in messages(lambda: read(content))[1][0]


@pytest.mark.parametrize(
    ("content", "message", "options", "last_row"),
    [
        ("x\n" + "1.5\n" * 1500 + "<0.1\n", r"'x'.*row 1,502 holds '<0.1'", {"missing": "<0.1"}, (None,)),
        ("x\n" + "1\n" * 1500 + "<0.1\n", "categorical=", {"categorical": ["x"]}, ("<0.1",)),
        ("d\n01/02/2024\n03/04/2024\n", "day_first=True", {"day_first": True}, (dt.date(2024, 4, 3),)),
        ("d\n13/02/2024\n02/13/2024\n02/14/2024\n", "row 2 holds", {"categorical": "d"}, ("02/14/2024",)),
        ("a;b\nu;1.234\nv;2.500\n", "decimal=','", {"decimal": ","}, ("v", 2500)),
        ("a,b\nu,1.200\nv,419\nw,2.678\n", "decimal=','", {"decimal": ","}, ("w", 2678)),
        ("M,0.4,15\nF,0.3,7\n", "header_row=0", {"header_row": 0}, ("F", 0.3, 7)),
        ("a,b\n$1,2\n€1,3\n", "mixes '\\$', '€'", {"categorical": "a"}, ("€1", 3)),
        ("a,b\n5%,2\n7,3\n", "mixes '%' and bare", {"categorical": "a"}, ("7", 3)),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding=", {"encoding": "utf-16-le"}, (1, 2)),
    ],
    ids=range(10),
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, message, options, last_row):
    with pytest.raises(yg.YanagiError, match=message):
        read(content)
    assert read(content, **options).row(-1) == last_row


def test_one_column_settles_another():
    assert read("a,b\n01/02/2024,13/02/2024\n")["a"][0] == dt.date(2024, 2, 1)
    assert read("a;b\n1.234;0,5\n").row(0) == (1234, 0.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n3,4,5\n", "Row 3 .* has 3 cells"),
        ('a,b\n1,"open\n2,3\n', "Row 2 .* never closed"),
        (VARIANTS["gzip"][:-12], "Cannot read"),
        (VARIANTS["Parquet"][:-12], "Cannot read"),
        (VARIANTS["Excel"][:-30], "Cannot read"),
        ('{"a": 1}\n{"a": \n', "Cannot read"),
        (bytes(range(256)) * 20, "is not text"),
    ],
    ids=range(8),
)
def test_a_broken_file_gets_one_clear_line(content, message):
    with pytest.raises(yg.YanagiError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b\n5" nail,1\n"two\r\nlines",2\n', {"a": ['5" nail', "two\nlines"], "b": [1, 2]}),
        ("land,2019,2020\nJP,1,2\nUK,3,4\n", {"land": ["JP", "UK"], "2019": [1, 3], "2020": [2, 4]}),
        (pd.DataFrame([[1.5, 2.5]]).to_csv(), {"0": [1.5], "1": [2.5]}),
        ("a,,c\nu,v,w\nx,y,z\n", {"a": ["u", "x"], "column_2": ["v", "y"], "c": ["w", "z"]}),
        (",x\n2024-01-01,1\n", {"column_1": [dt.date(2024, 1, 1)], "x": [1]}),
        ("a,b\nu,1\nv,2\nw,\n", {"a": ["u", "v", "w"], "b": [1, 2, None]}),
        ("name\nx;y\nz\n", {"name": ["x;y", "z"]}),
        ("^a$,*\n1,\n2,3\n", {"^a$": [1, 2], "*": [None, 3]}),
        ('{"x": NaN}\n{"x": 1.5}\n', {"x": [None, 1.5]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
    ids=range(10),
)
def test_an_ordinary_file_loses_nothing(content, expected):
    assert read(content).to_dict(as_series=False) == expected


@pytest.mark.parametrize("variant", ["title", "units", "totals and a note", "Windows-1252", "month first"])
def test_whatever_is_skipped_or_guessed_gets_one_warning(variant):
    assert len(messages(lambda: read(VARIANTS[variant]))[1]) == 1
    assert messages(lambda: read(CLEAN))[1] == []


def test_a_row_that_ends_early_is_reported():
    table, said = messages(lambda: read("a,b,c\n1,2,3\n4,5\n"))
    assert table.row(1) == (4, 5, None) and "row 3" in said[0]


def test_levels_that_differ_only_in_case_are_kept_and_pointed_out():
    table, said = messages(lambda: read("sex\nmale\nMale\n"))
    assert table["sex"].n_unique() == 2 and "'Male', 'male'" in said[0]


def test_day_numbers_are_dates_where_a_model_had_dates():
    schema = yg.Schema.learn(TABLE.select("day"))
    assert read("day\n45352\n20240302\n", schema=schema)["day"].to_list() == [dt.date(2024, 3, k) for k in (1, 2)]


def test_a_mangled_file_is_read_or_refused_and_never_crashes():
    below, schema = random.Random(0).randrange, yg.Schema.learn(TABLE)
    texts = [content for content in VARIANTS.values() if isinstance(content, str)]
    for _ in range(60):
        content = texts[below(len(texts))]
        for _ in range(1 + below(4)):
            at = below(len(content) + 1)
            content = content[:at] + '",;\n\r\t -.0%e{é'[below(14)] * below(3) + content[at + below(4) ** 3 :]
        with contextlib.suppress(yg.YanagiError):
            assert read(content).width
        with contextlib.suppress(yg.YanagiError):
            assert list(read_batches(io.StringIO(content), schema, batch_bytes=40))


def test_order():
    assert read("size\nL\nS\n", order={"size": ["S", "M", "L"]}).schema["size"] == pl.Enum(["S", "M", "L"])
    with pytest.raises(yg.YanagiError, match="also holds 'L'"):
        read("size\nL\nS\n", order={"size": ["S"]})


def test_the_record_says_how_it_was_read():
    _, record = read_with_record(io.BytesIO(VARIANTS["thousands points"].encode("cp1252")))
    assert (record.facts["encoding"], record.facts["separator"]) == ("Windows-1252", "semicolon")
    assert record.columns.row(1) == ("price", "number", "decimal comma, in €", 0, 3, "1234.5")


@pytest.mark.parametrize("stray", ["x", None])
def test_a_cell_in_a_sheets_far_corner_is_refused_unless_it_is_only_formatted(stray, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1, 2])
        sheet.write(1_048_575, 16_383, stray, book.add_format({"bold": True}))
    with pytest.raises(yg.YanagiError, match="stray cell") if stray else contextlib.nullcontext():
        assert yg.read_table(path).shape == (2, 1)


@pytest.mark.parametrize(("start", "between", "end"), [("", "\n", ""), ("[", ",", "]")])
def test_json_whose_keys_are_ids_is_refused(start, between, end):
    with pytest.raises(yg.YanagiError, match="share few keys"):
        yg.read_table(io.StringIO(start + between.join(f'{{"k{k}": 1}}' for k in range(50_000)) + end))


def test_a_far_cell_is_refused_in_a_sheet_that_states_no_range():
    book = workbook(data=[["a"], [1], *[[]] * 100_000, [None] * 2000 + ["x"]])
    with zipfile.ZipFile(io.BytesIO(book)) as stated, zipfile.ZipFile(unstated := io.BytesIO(), "w") as archive:
        for name in stated.namelist():
            archive.writestr(name, re.sub(rb"<dimension .*?>", b"", stated.read(name)))
    with pytest.raises(yg.YanagiError, match="Too many cells"):
        read(unstated.getvalue())


@pytest.mark.parametrize("kind", [1, 5])
def test_a_far_cell_is_refused_in_a_binary_sheet_unless_it_is_blank(kind):
    def cell(kind, row, column):
        return b"\0\4" + struct.pack("<I", row) + bytes([kind, 16]) + struct.pack("<IId", column, 0, 1.5)

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        stated = b"\x94\x01\x10" + struct.pack("<4I", 0, 1_000_000, 0, 16_000)
        archive.writestr("xl/worksheets/sheet1.bin", stated + cell(5, 0, 0) + cell(kind, 1_000_000, 16_000))
    with pytest.raises(yg.YanagiError, match="Too many cells") if kind == 5 else contextlib.nullcontext():
        check_workbook(Source(name="far.xlsb", file=file))


@pytest.mark.parametrize("last", ['{"b": 2}', '{"a": null, "b": 2}', '{"a": 1.5, "b" : 2}', '{"a": 1, "b" : 2}'])
def test_json_lines_keep_a_key_that_comes_late(last):
    assert read('{"a": 1}\n{"a": null}\n' * 1000 + last).row(-1) == (json.loads(last).get("a"), 2)


def test_json_lines_keep_the_items_of_a_list_that_was_empty_at_first():
    assert read('{"a": 1, "tags": []}\n' * 1000 + '{"a": 2, "tags": ["x"]}\n').row(-1) == (2, ["x"])


@pytest.mark.parametrize(
    "odd",
    ["", '5" nail,1,2\n', '5" nail,1,2\n6" nail,1,2\n', "short,1\n", '5",1,2\n' + '"two\nlines",1,2\n' * 9000],
    ids=range(5),
)
def test_odd_lines_in_a_long_file_read_as_the_csv_module_has_them(odd):
    plain = "".join(f"name {k},{k},{k}\n" for k in range(10_000))
    table, said = messages(lambda: read("a,b,c\n" + plain + odd + plain + "\nSource: the shop\n"))
    rows = list(csv.reader(io.StringIO(plain + odd + plain)))
    assert table["a"].to_list() == [row[0] for row in rows] and table["b"].to_list() == [int(row[1]) for row in rows]
    assert f"row {len(rows) + 3:,}" in said[0] and len(said) == 1 + odd.startswith("short")


def test_two_inch_marks_do_not_join_their_rows():
    assert read('a,b\n1,5" nail\n2,6" nail\n3,x\n')["b"].to_list() == ['5" nail', '6" nail', "x"]


def test_a_late_fraction_of_a_second_is_kept():
    assert column(*["2024-01-05 10:00:00"] * 500, "2024-01-05 10:00:00.25")[-1].microsecond == 250_000


@pytest.mark.parametrize("form", ["${:,.2f}", "{:,.1f} €", "£{:.0f}", "{:.0f}%", "{:.2f}%", "{:.0e}", "{:,.0f}"])
@pytest.mark.parametrize("marks", [",.", ".,"])
@pytest.mark.parametrize("last", ["", "n/a", "007", "1,23.5", "1e1234", "€3"])
def test_formatted_numbers_read_as_the_general_parser_has_them(form, marks, last, monkeypatch):
    def outcome():
        try:
            return repr(messages(lambda: column(*cells, last)))
        except yg.YanagiError as problem:
            return re.sub(r" \(.* such rows?\)", "", str(problem))

    numbers = [0, *(random.Random(k).lognormvariate(7, 2) for k in range(50))]
    cells = [
        "-" * (k % 3 == 1) + form.format(number).translate(str.maketrans(",.", marks))
        for k, number in enumerate(numbers)
    ]
    quick = outcome()
    monkeypatch.setattr("yanagi.io.inference.column_reader.formatted_numbers", lambda *_: None)
    assert quick == outcome()


def test_a_footnote_does_not_hide_a_short_row():
    table, said = messages(lambda: read("a,b,c\n1,2,3\n4,5\n6,7,8\n\nSource: the shop\n"))
    assert table["c"].to_list() == [3, None, 8] and any("end early" in message for message in said)
