import pytest

import yanagi as yg

NUMBERS = "id\n101\n102\n103\n104\n"


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
@pytest.mark.parametrize("code", ["C1234", "ab-12", "X9/2"])
@pytest.mark.parametrize("above", [NUMBERS, NUMBERS + "\n", "id,size\n101,1\n102,2\n103,3\n104,4\n"])
def test_a_code_in_the_last_row_is_data(tmp_path, above, code):
    file = tmp_path / "table.csv"
    file.write_text(f"{above}{code}\n")
    assert yg.read_table(file)["id"].to_list() == ["101", "102", "103", "104", code]


@pytest.mark.parametrize("note", ["Source: ONS2020", "Exported in 2024", "*1"])
def test_a_note_with_digits_is_still_left_out(tmp_path, note):
    file = tmp_path / "table.csv"
    file.write_text(f"{NUMBERS}{note}\n")
    with pytest.warns(yg.YanagiWarning, match="from row 6"):
        assert yg.read_table(file)["id"].to_list() == [101, 102, 103, 104]
