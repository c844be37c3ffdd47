"""Where a table begins and ends in a file, and in which encoding."""

import ast
import io
import random
import re

import polars as pl
import pytest
import xlsxwriter

import yanagi as yg
from tests.contract import messages
from yanagi.io.scoring import read_batches

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

SHOPS = "shop,units,price\nNorth,1,2.5\nSouth,2,3.5\nEast,3,4.5\n"
SHOP_ROWS = [("North", 1, 2.5), ("South", 2, 3.5), ("East", 3, 4.5)]


def as_csv(text):
    return io.BytesIO(text.encode() if isinstance(text, str) else text)


def as_workbook(text):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(text.splitlines()):
            sheet.write_row(number, 0, line.split(","))
    return io.BytesIO(file.getvalue())


def as_semicolons(text):
    return as_csv(re.sub(",(?! )", ";", text).replace("\n", "\r\n"))


each_format = pytest.mark.parametrize("saved", [as_csv, as_semicolons, as_workbook])


def read(content, **options):
    return yg.read_table(as_csv(content), **options)


def scored(file, training, **options):
    schema = yg.Schema.learn(read(training))
    return pl.concat(batch.cells for batch in read_batches(file, schema, **options))


def advice(message, name):
    """The option as the message spells it for Python."""
    return {name: ast.literal_eval(re.search(rf"{name}=(.+?) \(--", message)[1])}


def refusal(action):
    with pytest.raises(yg.YanagiError) as caught:
        action()
    return str(caught.value)


@each_format
@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("ID,Smoke?,Age\n,Response,Open-Ended Response", ["ID", "Smoke?", "Age"]),
        ("ID,Fume?,Age\n,Réponse,Réponse", ["ID", "Fume?", "Age"]),
        ("ID,Pets?,\n,Cat,Dog", ["ID", "Pets? Cat", "Pets? Dog"]),
        ('V1,Q1,Q2\nYour id,Do you smoke?,Age in 2024\n{"ImportId":"a"},{"ImportId":"b"},{"ImportId":"c"}', "V1 Q1 Q2"),
        ("V1,Q1,Q2\nYour id,Do you smoke?,How old were you in 2024?", "V1 Q1 Q2"),
        ("取得：2024/01/01\n\n,東京,東京\n番号,気温,気温\n,,\n,,品質", ["番号", "気温", "気温 品質"]),
        (",A,B\n,x,x\nid,,", ["id", "A", "B"]),
        ("Id,Sales,\n,2023,2024", ["Id", "Sales 2023", "Sales 2024"]),
        ("Title\n\nid,kind,size\n-,-,(cm)", "id kind size"),
    ],
)
def test_a_header_of_several_rows_is_one_header(saved, header, names):
    table = yg.read_table(saved(f"{header}\n3001,Yes,30\n3002,No,40\n3003,No,50\n"))
    assert table.columns == (names.split() if isinstance(names, str) else names)
    assert table.rows() == [(3001, "Yes", 30), (3002, "No", 40), (3003, "No", 50)]


def test_group_names_tell_repeated_names_apart():
    table = read(",North,,South,\nday,low,high,low,high\n1,2,3,4,5\n2,3,4,5,6\n")
    assert table.columns == ["day", "North low", "North high", "South low", "South high"]


@pytest.mark.parametrize("header_row", [[1, 2], (1, 2), range(1, 3), "1-2", "1,2"])
def test_header_row_takes_several(header_row):
    table = read("a,a,b\nx,y,z\nu,v,w\n", header_row=header_row)
    assert table.rows() == [("u", "v", "w")] and table.columns == ["x", "y", "z"]


@pytest.mark.parametrize("options", [{"header_row": [0, 1]}, {"header_row": "2-1"}, {"header_row": []}, {"rows": 0}])
def test_impossible_rows_are_refused(options):
    assert next(iter(options)) in refusal(lambda: read(SHOPS, **options))


def test_a_row_taken_for_units_can_be_kept():
    content = "name,size\nAnn,big\nBob,1\nCy,2\n"
    table, said = messages(lambda: read(content))
    assert len(table) == 2
    assert read(content, **advice(said[0], "header_row"))["size"].to_list() == ["big", "1", "2"]


@pytest.mark.parametrize("first", ["<0.1,<0.2", "A1,Ann", "unknown,refused"])
def test_an_odd_first_row_is_still_data(first):
    second = "Bob" if "Ann" in first else "7"
    table = read(f"a,b\n{first}\n" + f"5,{second}\n" * 3)
    assert len(table) == 4


def test_repeated_names_are_numbered():
    table, said = messages(lambda: read("気温,注記,雨量,注記\n1,a,2,b\n"))
    assert table.columns == ["気温", "注記", "雨量", "注記_2"] and "'注記_2'" in said[0]
    assert messages(lambda: read("x,x\n1,2\n", rename_duplicates=True))[1] == []


FOOTERS = [
    "\n" + "".join(f"Line {k} of the notes\n" for k in range(12)),
    ",,\n,Figures are provisional,\n",
    "\nNotes\n1,Provisional\n2,Revised in May, June and July\n\nContact:,the office\n2024\n",
    "\n" + "Rounded, so sums, means and shares, if any, may differ from the totals\n" * 30,
    "Total,6,10.5\n,,\nSource:,the shop\n",
    "Source: the shop\n",
]


@each_format
@pytest.mark.parametrize("title", ["", "Sales\n\n"])
@pytest.mark.parametrize("footer", FOOTERS, ids=range(len(FOOTERS)))
def test_notes_below_a_table_are_left_out(saved, title, footer):
    table, said = messages(lambda: yg.read_table(saved(title + SHOPS + footer)))
    assert table.rows() == SHOP_ROWS and table.columns == ["shop", "units", "price"]
    assert any(re.search(r"Left out .* from row \d", message) for message in said)
    assert len(scored(saved(title + SHOPS + footer), SHOPS)) == 3


@each_format
def test_a_second_table_is_refused_and_rows_settles_it(saved):
    content = SHOPS + "\nStaff\nname,age,pay\nAnn,30,5\nBob,40,6\n"
    message = refusal(lambda: yg.read_table(saved(content)))
    assert yg.read_table(saved(content), **advice(message, "rows")).rows() == SHOP_ROWS
    assert yg.read_table(saved(content), **advice(message, "header_row")).rows() == [("Ann", 30, 5), ("Bob", 40, 6)]
    message = refusal(lambda: scored(saved(content), SHOPS))
    assert len(scored(saved(content), SHOPS, **advice(message, "rows"))) == 3


@each_format
def test_rows_keeps_what_was_taken_for_totals(saved):
    content = SHOPS + "Total,9,1.5\n"
    said = messages(lambda: yg.read_table(saved(content)))[1]
    assert yg.read_table(saved(content), **advice(said[0], "rows"))["shop"][-1] == "Total"


@pytest.mark.parametrize("write", ["write_csv", "write_parquet", "write_ipc", "write_ndjson", "write_json"])
def test_rows_works_in_every_format(write):
    getattr(read(SHOPS), write)(file := io.BytesIO())
    assert read(file.getvalue(), rows=2).rows() == SHOP_ROWS[:2]
    assert read(file.getvalue(), rows=9).rows() == SHOP_ROWS


@each_format
def test_rows_below_an_empty_one_are_kept_and_it_is_named(saved):
    table, said = messages(lambda: yg.read_table(saved(SHOPS + ",,\nNew York,4,\nWest,,\n")))
    assert table["shop"].to_list()[3:] == ["New York", "West"] and "row 5" in said[0]


@each_format
@pytest.mark.parametrize(
    "rows",
    [
        "North,1,2\nSouth,2,3\nTotal,3,5",
        "North,1,2\nSouth,2,3\nSum,7,1",
        "unknown,,\nNorth,1,2\nSouth,2,3",
        "North,1,2\n,,\nSouth,2,3",
        ",,\nNorth,1,2\nSouth,2,3",
        "North,1,2\n,,\nNew York,,",
        "-,,\nNorth,1,2\nSouth,2,3",
    ],
)
def test_a_row_that_could_be_data_is_scored(saved, rows):
    training = "shop,units,price\nTotal,1,2\nNorth,2,3\nSouth,3,4\nunknown,4,5\n"
    assert len(scored(saved(f"shop,units,price\n{rows}\n"), training)) == 3


def test_empty_cells_are_scored_but_not_an_empty_line():
    assert scored(as_csv("a,b\n1,2\n\n3,4\n,\n\n"), "a,b\n1,2\n")["a"].to_list() == ["1", "3", None]
    assert scored(as_csv("a\n1\n\n3\n"), "a\n1\n")["a"].to_list() == ["1", None, "3"]


@each_format
@pytest.mark.parametrize("rows", ["{},Oslo\n1,Rome\n2,Bern\n3,Rome", "1,Rome\n2,Bern\n3,Rome\n{},"])
@pytest.mark.parametrize("word", ["unknown", "withdrew"])
def test_a_word_among_the_numbers_never_costs_a_scored_row(saved, rows, word):
    content = f"age,city\n{rows.format(word)}\n"
    training = "age,city\n1,Rome\n2,Bern\n"
    message = refusal(lambda: scored(saved(content), training))
    assert len(scored(saved(content), training, **advice(message, "missing"))) == 4


def test_doubtful_units_are_not_dropped_from_a_scored_file():
    content = SHOPS.replace("\n", "\nname,pieces,\n", 1)
    message = refusal(lambda: scored(as_csv(content), SHOPS))
    assert len(scored(as_csv(content), SHOPS, **advice(message, "header_row"))) == 3


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("closing", ['12" single', 'single 12"', "none"])
@pytest.mark.parametrize(("opens", "closes", "n_rows"), [(10, 60, 100), (0, 1, 5), (20_000, 20_300, 40_000)])
def test_a_stray_quote_never_swallows_rows(separator, closing, opens, closes, n_rows):
    titles = [f"song {k}" for k in range(n_rows)]
    titles[opens] = '"Heroes'
    titles[closes] = closing
    content = f"title{separator}n\n" + "".join(f"{title}{separator}{k}\n" for k, title in enumerate(titles))
    message = refusal(lambda: read(content))
    assert f"ow {opens + 2:,} " in message
    assert read(content, **advice(message, "quoting"))["title"].to_list() == titles


def test_quotes_within_a_line_stay_in_its_text():
    assert read('a\tb\n"Heroes" by Bowie\t1\n"x"\t2\n')["a"].to_list() == ['"Heroes" by Bowie', "x"]
    assert read('a\tb\n"Heroes\t12" single\nx\ty\n').row(0) == ('"Heroes', '12" single')


def test_a_cell_of_several_lines_is_still_one_cell():
    assert read('id,address\n1,"12 Main St\nSalem, OR"\n2,x\n')["address"][0] == "12 Main St\nSalem, OR"
    assert read('id,text\n1,"a\n2,b"\n3,c\n', quoting=True)["text"][0] == "a\n2,b"


@pytest.mark.parametrize("n_copies", [1, 300])
@pytest.mark.parametrize(
    ("encoding", "lines"),
    [
        ("cp1251", ["город", "Москва", "Казань"]),
        ("gbk", ["城市", "北京", "上海"]),
        ("big5", ["城市", "台北", "高雄"]),
        ("euc-kr", ["도시", "서울", "부산"]),
        ("cp932", ["sex", "男", "女"]),
        ("cp932", ["お取引内容", "ﾌﾘｺﾐ ｽｽﾞｷ ﾀﾛｳ", "ｶ)ﾔﾏﾀﾞｼｮｳｼﾞ", "ﾃﾞﾝｷﾀﾞｲ", "ｷｭｳﾖ"]),
        ("cp1252", ["item", "£20 voucher", "tea"]),
        ("cp1252", ["item", "café"]),
        ("cp1252", ["city", "Málaga", "Cádiz"]),
        ("utf-8", ["mood", "🙂"]),
    ],
)
def test_common_code_pages_are_recognised(encoding, lines, n_copies):
    content = "".join(f"{line},{k or 'n'}\n" for k, line in enumerate(lines[:1] + lines[1:] * n_copies))
    table = read(content.encode(encoding))
    assert table[lines[0]].to_list() == lines[1:] * n_copies


@pytest.mark.parametrize("seed", range(40))
def test_a_random_layout_gives_the_same_table(seed):
    pick = random.Random(seed).choice
    makers = {
        "number": lambda: pick(range(1, 900)),
        "text": lambda: pick(["red", "New York", "Zürich", "a b c", "unknown"]),
    }
    kinds = ["number", *(pick(list(makers)) for _ in range(pick([1, 2, 5])))][:: pick([1, -1])]
    rows = [tuple(makers[kind]() for kind in kinds) for _ in range(pick([3, 10, 300]))]
    names = [f"c{j}" for j in range(len(kinds))]
    lines = [",".join(names), *(",".join(map(str, row)) for row in rows)]
    if pick([True, False]):
        lines.insert(1, ",".join("(kg)" if kind == "number" else "" for kind in kinds))
    notes = pick([[], ["", "Source: us"], ["", *[",All figures are provisional"] * 15]])
    content = "\n".join([*pick([[], ["Report", ""], ["Report"]]), *lines, *notes]) + "\n"
    table = yg.read_table(pick([as_csv, as_semicolons, as_workbook])(content))
    assert table.columns == names and table.rows() == rows
