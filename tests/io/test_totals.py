"""Rows that sum a table up are no data, and rows that only have such a label are."""

import csv

import pytest

import yanagi as yg
from tests.io.test_typed_files import workbook

SHOPS = [["shop", "units", "price"], *([f"s{k}", k + 1, 2.5 * k] for k in range(6))]
TOTAL = ["Total", 21, 37.5]
AVERAGE = ["Average", 3.5, 6.25]


@pytest.fixture(params=["csv", "xlsx"])
def saved(request, tmp_path):
    def save(rows):
        path = tmp_path / f"table.{request.param}"
        if request.param == "xlsx":
            return workbook(path, rows)
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path

    return save


def schema():
    return yg.Schema.learn({"shop": ["s0", "s1"], "units": [1, 6], "price": [0.0, 12.5]})


@pytest.mark.parametrize("is_scored", [False, True])
@pytest.mark.parametrize(
    "below",
    [
        [TOTAL, AVERAGE],
        [AVERAGE, TOTAL],
        [AVERAGE],
        [["Min", 1, 0], ["Max", 6, 12.5], ["Std. dev.", 1.87, 4.68]],
        [["合計", 21, 37.5], ["平均", 3.5, 6.3]],
        [TOTAL, AVERAGE, [], ["Source: the shop"]],
    ],
)
def test_every_row_that_sums_the_table_up_is_left_out(saved, below, is_scored):
    with pytest.warns(yg.YanagiWarning, match="from row 8"):
        table = yg.read_table(saved(SHOPS + below), schema=schema() if is_scored else None)
    assert table.rows() == list(map(tuple, SHOPS[1:]))


@pytest.mark.parametrize("last", [["Max", 6, 12.5], ["SD", 2, 3], [None, 21, 4], [None, 6, 12.5]])
def test_a_name_or_a_missing_label_makes_no_total(saved, last):
    assert yg.read_table(saved([*SHOPS, last])).row(-1) == tuple(last)


def test_a_name_above_the_total_stays(saved):
    with pytest.warns(yg.YanagiWarning, match="from row 9"):
        assert yg.read_table(saved([*SHOPS, ["Max", 2, 1], ["Total", 23, 38.5]]))["shop"][-1] == "Max"


def test_an_average_that_the_figures_do_not_bear_out_is_data(saved):
    with pytest.warns(yg.YanagiWarning, match="Row 8 .* read as data"):
        assert len(yg.read_table(saved([*SHOPS, ["Average", 5, 1]]))) == 7


def test_sums_without_a_label_are_not_learned_from_but_are_scored(saved):
    path = saved([*SHOPS, [None, 21, 37.5]])
    with pytest.warns(yg.YanagiWarning, match="from row 8"):
        assert len(yg.read_table(path)) == 6
    with pytest.warns(yg.YanagiWarning, match="Row 8 .* read as data"):
        assert len(yg.read_table(path, schema=schema())) == 7


def test_an_average_has_no_say_in_the_types_of_a_sheet(tmp_path):
    with pytest.warns(yg.YanagiWarning, match="from row 8"):
        assert yg.read_table(workbook(tmp_path / "a.xlsx", [*SHOPS, AVERAGE]))["units"].dtype.is_integer()
