"""Workbooks, Parquet and Arrow: cells keep their types on the way in, and on the way out of scoring."""

import datetime as dt
import io
import sys
import uuid
import warnings
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

import yanagi as yg
from tests.contract import messages
from yanagi.io.formats.parquet_folder import Folder
from yanagi.io.scoring import read_batches
from yanagi.io.writing import table_writer

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

SIZES = pd.DataFrame({"size": pd.Categorical(["L", "S", "L"], ["S", "M", "L"], ordered=True), "x": [1, 2, 3]})


def workbook(path, rows, formats=(), merges=(), **settings):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, **settings}) as book:
        sheet = book.add_worksheet()
        styles = {j: book.add_format({"num_format": pattern}) for j, pattern in enumerate(formats)}
        for merge in merges:
            sheet.merge_range(merge, "")
        for number, row in enumerate(rows):
            for j, cell in enumerate(row):
                sheet.write(number, j, cell, styles.get(j))
    return path


def score(source, out):
    """By a model of `x` alone."""
    with table_writer(out) as write:
        for batch in read_batches(source, yg.Schema.learn(pl.DataFrame({"x": [1, 3]}))):
            write(batch)
    return out


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("pattern", ["[h]:mm", "h:mm"])
def test_durations_and_times_pass_through(tmp_path, date_1904, pattern):
    hours = [8, 36, 66]
    rows = [["worked", "start", "x"], *([n / 24, 9 / 24, 1] for n in hours)]
    path = workbook(tmp_path / "in.xlsx", rows, [pattern, "hh:mm"], date_1904=date_1904)
    table = yg.read_table(path)
    assert table.rows() == [(dt.timedelta(hours=n), dt.time(9), 1) for n in hours]
    for suffix in ("xlsx", "parquet"):
        assert_frame_equal(yg.read_table(score(path, tmp_path / f"out.{suffix}")), table)
    assert score(path, tmp_path / "out.csv").read_text().splitlines()[2] == "36:00:00,09:00:00,1"
    assert '"36:00:00"' in score(path, tmp_path / "out.jsonl").read_text()


def test_a_workbooks_cells_come_back_with_their_own_types(tmp_path):
    rows = [["x", "mixed", "code", "day"], [1, 1.234, "12", dt.date(2024, 1, 2)], [2, "2,5", "13", "soon"]]
    path = workbook(tmp_path / "in.xlsx", rows, ["0", "General", "@", "yyyy-mm-dd"])
    book = CalamineWorkbook.from_path(score(path, tmp_path / "out.xlsx"))
    assert book.get_sheet_by_index(0, load_merged_cells=False).to_python() == rows


def test_a_number_is_never_read_again_as_text(tmp_path):
    path = workbook(tmp_path / "in.xlsx", [["x"], [1.234], [3.125], ["2,5"]])
    for source in (path, io.StringIO('{"x": 1.234}\n{"x": 3.125}\n{"x": "2,5"}\n')):
        assert yg.read_table(source)["x"].to_list() == [1.234, 3.125, 2.5]


def test_a_merged_cell_fills_its_range_but_a_title_does_not(tmp_path):
    rows = [["Sales"], ["region", "area", "x"], ["North", "a", 1], [None, "b", 2], [None, "c", 3], ["Sea", None, 4]]
    path = workbook(tmp_path / "in.xlsx", [*rows, [], ["Source: us"]], merges=["A1:C1", "A3:A5", "A6:B6", "A8:C8"])
    assert yg.read_table(path).rows() == [("North", "a", 1), ("North", "b", 2), ("North", "c", 3), ("Sea", "Sea", 4)]


def test_merged_headers(tmp_path):
    rows = [["shop", "sales", None, "cost"], [None, "min", "max", "min", "max"], ["a", 1, 2, 3, 4], ["b", 5, 6, 7, 8]]
    table = yg.read_table(workbook(tmp_path / "in.xlsx", rows, merges=["A1:A2", "B1:C1", "D1:E1"]))
    assert table.columns == ["shop", "sales min", "sales max", "cost min", "cost max"] and len(table) == 2


def test_a_merged_cell_in_an_open_document():
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    rows = [cell("a") + cell("b"), cell("North", 'table:number-rows-spanned="2"') + cell("u")]
    rows.append("<table:covered-table-cell/>" + cell("v"))
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><table:table table:name="S">{body}</table:table>'
            "</office:document-content>",
        )
    assert yg.read_table(io.BytesIO(file.getvalue())).rows() == [("North", "u"), ("North", "v")]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_text_from_a_typed_file_is_no_formula_in_csv(tmp_path, suffix):
    with table_writer(path := tmp_path / f"in.{suffix}") as write:
        write(pl.DataFrame({"x": [-1, 2], "=name": pl.Series(["=1+1", "-5"], dtype=pl.Categorical)}))
    out, said = messages(lambda: score(path, tmp_path / "out.csv"))
    assert out.read_text() == "x,'=name\n-1,'=1+1\n2,-5\n" and "apostrophe" in said[-1]
    assert score(out, tmp_path / "again.csv").read_text() == out.read_text()


@pytest.mark.parametrize("write", [SIZES.to_parquet, SIZES.to_feather])
def test_an_ordered_category_keeps_its_order(tmp_path, write):
    write(path := tmp_path / "table")
    table = yg.read_table(path)
    assert table.schema["size"] == pl.Enum(["S", "M", "L"]) and table["size"].to_list() == ["L", "S", "L"]
    assert pd.read_parquet(score(path, tmp_path / "out.parquet"))["size"].dtype == SIZES["size"].dtype


@pytest.mark.parametrize("write", [SIZES.to_parquet, SIZES.to_feather])
def test_without_pyarrow_an_order_is_asked_for(tmp_path, monkeypatch, write):
    write(path := tmp_path / "table")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.warns(yg.YanagiWarning, match="'size' .* as unordered"):
        assert yg.read_table(path)["size"].to_list() == ["L", "S", "L"]
    with warnings.catch_warnings(action="error"):
        table = yg.read_table(path, order={"size": ["S", "M", "L"]})
    assert table.schema["size"] == pl.Enum(["S", "M", "L"])


@pytest.mark.parametrize("write", ["write_ipc", "write_ipc_stream"])
def test_arrow_is_read_with_its_types(write):
    table = pl.DataFrame({"code": ["12", "13"], "x": [1.5, None]})
    getattr(table, write)(file := io.BytesIO(), compression="zstd")
    assert_frame_equal(yg.read_table(io.BytesIO(file.getvalue())), table)


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_unused_json_and_uuid_columns_pass_through(tmp_path, suffix, store_schema):
    key = uuid.UUID(int=2**127 + 5)
    columns = {"x": [1], "doc": pa.array(['{"a": 1}'], pa.json_()), "key": pa.array([key.bytes], pa.uuid())}
    columns |= {"pairs": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), "blobs": [[b"\xff"]]}
    pq.write_table(pa.table(columns), path := tmp_path / "in.parquet", store_schema=store_schema)
    out = score(path, tmp_path / f"out.{suffix}")
    if suffix == "parquet":
        assert_frame_equal(pl.read_parquet(out), pl.read_parquet(path))
    else:
        assert yg.read_table(out).row(0)[:3] == (1, '{"a": 1}', str(key))


def test_far_dates_from_spark_are_kept(tmp_path):
    moments = [dt.datetime(9999, 12, 31), dt.datetime(1500, 1, 1), dt.datetime(2020, 1, 1)]
    for k, part in enumerate([moments[2:], moments]):
        table = pa.table({"end": part})
        pq.write_table(table, tmp_path / f"{k}.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    if pl.__version__.startswith("1."):
        with pytest.raises(yg.YanagiError, match="upgrade to Polars 2"):
            yg.read_table(tmp_path)
        return
    assert yg.read_table(tmp_path / "1.parquet")["end"].to_list() == moments
    assert yg.read_table(tmp_path)["end"].to_list() == moments[2:] + moments


def partitioned(root, values):
    for value in values:
        (root / f"shop={value}").mkdir(parents=True)
        SIZES.head(1).to_parquet(root / f"shop={value}" / "part.parquet")
    return root


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["007", "07", "120"], ["007", "07", "120"]),
        (["9", "10", "__HIVE_DEFAULT_PARTITION__"], [9, 10, None]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1", "2.5"], [1.0, 2.5]),
        (["1", "a%2Fb"], ["1", "a/b"]),
        (["2024-01-02"], [dt.date(2024, 1, 2)]),
    ],
)
def test_partitions_lose_nothing_and_come_only_from_inside_the_folder(tmp_path, values, expected):
    root = partitioned(tmp_path / "run=7" / "table", values)
    table = yg.read_table(root)
    assert table.columns == ["size", "x", "shop"] and table.schema["size"] == pl.Enum(["S", "M", "L"])
    assert sorted(table["shop"], key=str) == sorted(expected, key=str)
    assert yg.read_table(Folder.at(root).part(0)).schema == table.schema


@pytest.mark.parametrize("inner", ["", "table", "table/shop=1"])
def test_a_delta_table_is_refused(tmp_path, inner):
    (partitioned(tmp_path / "table", [1]) / "_delta_log").mkdir()
    with pytest.raises(yg.YanagiError, match=r"Delta.*deleted rows"):
        yg.read_table(tmp_path / inner)


def test_a_cell_merged_down_from_the_header_makes_its_rows_the_header(tmp_path):
    rows = [["id", "Sales", None, "Cost"], [None, 1, 2, 1, 2], ["a", 1.5, 2, 3, 4], ["b", 2.5, 3, 4, 5]]
    table = yg.read_table(workbook(tmp_path / "a.xlsx", rows, merges=["A1:A2", "B1:C1", "D1:E1"]))
    assert table.columns == ["id", "Sales 1", "Sales 2", "Cost 1", "Cost 2"]
    assert table["id"].to_list() == ["a", "b"]


def test_a_merged_remark_beside_the_table_takes_no_rows(tmp_path):
    rows = [["id", "x", "Checked in May"], ["a", 1], ["b", 2], ["c", 3], ["d", 4]]
    assert yg.read_table(workbook(tmp_path / "a.xlsx", rows, merges=["C1:C3"]))["x"].to_list() == [1, 2, 3, 4]


def test_years_below_group_names_may_follow_several_named_columns():
    table = yg.read_table(io.StringIO("id,town,Sales,,Cost,\n,,2023,2024,2023,2024\na,x,1,2,3,4\nb,y,2,3,4,5\n"))
    assert table.columns == ["id", "town", "Sales 2023", "Sales 2024", "Cost 2023", "Cost 2024"]


def test_an_ods_duration_may_pass_a_day(tmp_path):
    cells = ['office:value-type="string" office:string-value="took"']
    cells += [f'office:value-type="time" office:time-value="{time}"' for time in ("PT08H00M00S", "PT36H30M00S")]
    rows = "".join(f"<table:table-row><table:table-cell {cell}/></table:table-row>" for cell in cells)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<document><table:table table:name="S">{rows}</table:table></document>')
    assert yg.read_table(tmp_path / "a.ods")["took"].to_list() == [dt.timedelta(hours=8), dt.timedelta(hours=36.5)]


@pytest.mark.parametrize("pattern", ["[h]:mm", "hh:mm"])
def test_a_time_typed_as_text_joins_the_times_beside_it(tmp_path, pattern):
    path = workbook(tmp_path / "a.xlsx", [["took"], [0.25], ["36:00"], ["-"], [0.5]], [pattern])
    assert yg.read_table(path)["took"].dt.total_hours().to_list() == [6, 36, None, 12]


@pytest.mark.parametrize("pattern", ["[h]:mm", "0.00"])
def test_a_word_among_typed_measurements_is_named(tmp_path, pattern):
    rows = [["took"], [0.25], ["absent"], *([k / 32] for k in range(20))]
    path = workbook(tmp_path / "a.xlsx", rows[:8] if pattern == "0.00" else rows, [pattern])
    with pytest.raises(yg.YanagiError, match="row 3 holds 'absent'"):
        yg.read_table(path)
    assert yg.read_table(path, missing=["absent"])["took"].null_count() == 1


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pa.array(['{"a":1}'], pa.json_()), '{"a":1}'),
        (pa.array([uuid.UUID(int=200).bytes], pa.uuid()), str(uuid.UUID(int=200))),
        (pa.array([[1, 2]]), "[1, 2]"),
        (pa.array(pd.arrays.IntervalArray.from_breaks([0, 2])), "{'left': 0, 'right': 2}"),
        (pa.array([dt.timedelta(hours=36)]), "36:00:00"),
    ],
)
def test_a_column_of_any_type_can_be_kept_as_text(tmp_path, column, text):
    pq.write_table(pa.table({"x": [1], "other": column}), tmp_path / "a.parquet")
    assert yg.read_table(tmp_path / "a.parquet", categorical=["other"])["other"][0] == text
    assert yg.read_table(tmp_path / "a.parquet", missing=["-1"]).shape == (1, 2)
    assert pl.read_csv(score(tmp_path / "a.parquet", tmp_path / "out.csv"))["other"][0] == text


def test_what_excel_cannot_hold_is_written_as_text(tmp_path):
    amounts = pl.Series(["1.10", "12345678901234567890.12"]).cast(pl.Decimal(30, 2))
    days = [dt.date(1850, 1, 2), dt.date(2024, 1, 2)]
    pl.DataFrame({"x": [1, 2], "day": days, "amount": amounts}).write_parquet(tmp_path / "a.parquet")
    out = score(tmp_path / "a.parquet", tmp_path / "out.xlsx")
    rows = CalamineWorkbook.from_path(out).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows[1:] == [[1, "1850-01-02", "1.10"], [2, days[1], "12345678901234567890.12"]]
