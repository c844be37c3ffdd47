"""`predict` says what its bare numbers are, where the outcome was not written as one."""

import pytest

import yanagi as yg
from tests.io.test_typed_files import workbook
from yanagi.cli import main


@pytest.mark.parametrize(
    ("outcomes", "pattern", "said"),
    [([0.5, 1.5, 2.0], "[h]:mm", "pred_y is in seconds"), (["5%", "7%", "8%"], "@", "pred_y is a fraction")],
)
def test_durations_and_percentages_are_named(tmp_path, capsys, outcomes, pattern, said):
    path = workbook(tmp_path / "a.xlsx", [["x", "y"], *enumerate(outcomes)], ["0", pattern])
    yg.Ridge(1.0).fit(yg.read_table(path), "y").save(tmp_path / "model.yanagi")
    with pytest.raises(SystemExit):
        main(["predict", str(tmp_path / "model.yanagi"), str(path), "--out", str(tmp_path / "out.csv")])
    assert said in capsys.readouterr().err
