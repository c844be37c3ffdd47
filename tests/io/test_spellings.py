"""What the cells of one file mean."""

import ast
import datetime as dt
import json
import re

import polars as pl
import pytest

import yanagi as yg
from tests.contract import messages
from tests.io.test_reading import column, read, workbook, written

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")


def advice(content, **options):
    """Each option that the error names, as Python spells it."""
    with pytest.raises(yg.YanagiError) as caught:
        read(content, **options)
    found = re.findall(r"(\w+)=(True|False|'.'|\[.*?\]) \(--", str(caught.value))
    return [{name: ast.literal_eval(value)} for name, value in found]


def in_every_format(**columns):
    table = pl.DataFrame(columns)
    return [
        table.write_csv(),
        table.write_csv(separator="\t"),
        table.write_ndjson(),
        workbook(data=[table.columns, *table.rows()]),
    ]


@pytest.mark.parametrize("content", in_every_format(picks=["1,3", "2"], income=["45,000", "120,500"]), ids=range(4))
def test_a_list_of_answers_does_not_prove_a_decimal_comma(content):
    point, comma = advice(content)
    assert read(content, **point).rows() == [("1,3", 45000), ("2", 120500)]
    assert read(content, **comma).rows() == [(1.3, 45.0), (2.0, 120.5)]


def test_a_lone_decimal_comma_that_may_be_a_list_is_pointed_out():
    table, said = messages(lambda: read('picks,income,share\n"1,3","45,000",0.5\n'))
    assert table["income"][0] == 45000
    assert "categorical=['picks']" in said[0]


def test_a_version_does_not_prove_a_decimal_point_among_semicolons():
    content = "version;price\n1.3;45.000\n2.1;120.500\n"
    assert read(content, **advice(content)[1]).rows() == [("1.3", 45000), ("2.1", 120500)]


@pytest.mark.parametrize("witness", ["12,05", "-1,3", "1,3 €", "1.234,5"])
def test_a_column_that_is_surely_numbers_settles_another(witness):
    assert read(f'a,b\n"{witness}","45,000"\n')["b"][0] == 45


def test_a_decimal_comma_elsewhere_puts_three_decimals_in_doubt():
    content = 'price,count\n"12,50 €",1.234\n"3,20 €",2.500\n'
    assert read(content, **advice(content)[1])["count"].to_list() == [1234, 2500]
    late_proof = content + '"1,00 €",1.500\n' * 1001 + '"1,00 €",0.125\n'
    assert read(late_proof)["count"][0] == 1.234


@pytest.mark.parametrize("stray", ["135²", "¹135", "13₅", "①", "1.5³", "135½", "$135²", "10⁻³", "135P", "5K", "1O"])
def test_a_footnote_or_a_flag_is_no_digit(stray):
    for content in in_every_format(k=range(201), x=[*map(str, range(100, 300)), stray])[::2]:
        as_missing, as_text = advice(content)
        assert read(content, **as_missing)["x"][-2:].to_list() == [299, None]
        assert read(content, **as_text)["x"][-1] == stray


def test_a_raised_digit_in_a_unit_or_after_a_date():
    assert column("12 m²", "13㎡", "１４m2") == [12, 13, 14]
    with pytest.raises(yg.YanagiError, match="2024-01-1²"):
        column("2024-01-05", "2024-01-06", "2024-01-1²")


@pytest.mark.parametrize("code", ["0A", "2B", "C1234"])
@pytest.mark.parametrize("repeats", [1, 30])
def test_whole_numbers_beside_a_code_are_codes(code, repeats):
    cells = [*range(1, 48)] * repeats + [code, 1]
    records = "".join(json.dumps({"x": cell}) + "\n" for cell in cells)
    for content in ("x\n" + "\n".join(map(str, cells)), records, workbook(data=[["x"], *([cell] for cell in cells)])):
        table, said = messages(lambda content=content: read(content))
        assert table["x"].to_list() == list(map(str, cells))
        assert code in said[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "...", "2", "…", ":", "***"], [1.5, None, 2.0, None, None, None]),
        (["74 bhp", " bhp", "103.5 bhp", "null bhp", "9 bhp"], [74.0, None, 103.5, None, 9.0]),
        (["5%", "%", "7%"], [0.05, None, 0.07]),
        (["$5", "$", "7 USD"], [5, None, 7]),
        (["\\1,500", "￥2,000", "300円"], [1500, 2000, 300]),
        (
            ["1万円", "1.5万円", "1億2,000万円", "1万2千円", "12百万円", "3万500円"],
            [1e4, 15e3, 12e7, 12e3, 12e6, 30500],
        ),
        (["５２６．９７", "１２"], [526.97, 12]),
        (["００７", "１２"], ["００７", "１２"]),
        (["1.2345千円", "2円"], [1234.5, 2]),
        (["2万千円", "1千百万円"], [21_000, 11_000_000]),
        (["△1.2万", "0.12345万"], [-12000, 1234.5]),
        (["1.234E+05", "2.500E+02"], [123400, 250]),
    ],
)
def test_numbers(cells, expected):
    assert column(*cells) == expected


def test_another_unit_alone_is_a_stray():
    with pytest.raises(yg.YanagiError, match="'lb'"):
        column("1.5 kg", "2.5 kg", "lb")


def test_a_yen_sign_in_a_japanese_code_page():
    content = '商品,価格\nりんごのジュース,"\\1,500"\nみかんの缶詰,\\980\n'.encode("cp932")
    assert read(content)["価格"].to_list() == [1500, 980]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("令和6年4月1日", "2024-04-01"),
        ("令和元年５月１日", "2019-05-01"),
        ("平成31年4月", "2019-04-01"),
        ("R6.4.1", "2024-04-01"),
        ("H31/04/30 9:05", "2019-04-30 09:05:00"),
        ("S64.1.7", "1989-01-07"),
        ("2024/4/1(月)", "2024-04-01"),
        ("2024年4月1日（月） 10:30", "2024-04-01 10:30:00"),
        ("2024年4月1日 月曜日", "2024-04-01"),
        ("2024年4月1日 午後3時5分", "2024-04-01 15:05:00"),
        ("2024年4月1日9時", "2024-04-01 09:00:00"),
        ("2024/1/1 24:00", "2024-01-02"),
        ("2024-12-31T24:00:00", "2025-01-01"),
        ("95/01/15", "1995-01-15"),
    ],
)
def test_dates(cell, expected):
    assert str(column(cell)[0]) == expected


@pytest.mark.parametrize("cells", [["10-2-1", "11-1-1"], ["S1-2-3", "S1-2-4"], ["R2", "R3"], ["12-34-56", "20-00-00"]])
def test_what_only_resembles_dates_is_text(cells):
    assert column(*cells) == cells


@pytest.mark.parametrize("form", ["%y/%m/%d", "%y-%m-%d", "%y.%m.%d", "%y/%m/%d %H:%M"])
def test_a_short_year_may_come_first(form):
    days = [dt.date(2024, 1, 15) + dt.timedelta(k) for k in range(18)]
    for content in in_every_format(k=range(18), day=[day.strftime(form) for day in days]):
        day_first, year_first = advice(content)
        assert read(content, **year_first)["day"].to_list() == days
        assert read(content, **day_first)["day"][0] == dt.date(2015, 1, 24)


@pytest.mark.parametrize("cells", [["15/01/24", "01/02/24"], ["31/12/20", "31/12/21"], ["15-Jan-20", "15-Jan-24"]])
def test_a_short_year_is_last_where_nothing_speaks_against_it(cells):
    days, said = messages(lambda: column(*cells))
    assert days[0].day == int(cells[0][:2])
    assert "year_first=True" in said[0]


@pytest.mark.parametrize("cells", [["24/01/01", "24/02/01"], ["22/04/01", "23/04/01"], ["24/01/15", "24/02/15"]])
def test_monthly_and_yearly_dates_may_have_the_year_first(cells):
    content = "\n".join(["day", *cells])
    assert read(content, **advice(content)[-1])["day"].dt.strftime("%y/%m/%d").to_list() == cells


def test_year_first_leaves_whole_years_alone():
    row = read("a,b\n24/01/15,31/01/2024\n", year_first=True).row(0)
    assert row == (dt.date(2024, 1, 15), dt.date(2024, 1, 31))


def test_a_missing_value_is_known_by_its_value_in_every_format():
    table = pl.DataFrame({"age": [30, -1], "size": [1.5, -1.0], "kind": ["a", "-1"]})
    for content in (*in_every_format(**table.to_dict()), written(table.write_parquet)):
        assert read(content, missing=["-1"]).rows() == [(30, 1.5, "a"), (None, None, None)]


def test_numbered_tasks_are_no_dates_of_an_era():
    assert read("task\nT1.1.1\nT2.1.1\nT2.3.1\n")["task"].to_list() == ["T1.1.1", "T2.1.1", "T2.3.1"]
    assert read("day\nR1.5.1\nH1.1.8\n")["day"].to_list() == [dt.date(2019, 5, 1), dt.date(1989, 1, 8)]
