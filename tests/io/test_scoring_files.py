import datetime as dt
import io
import zipfile

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from tests.contract import messages
from yanagi.io.scoring import read_batches
from yanagi.io.writing import table_writer

TRAINING = "code,x,day\n007,1.5,2024-01-01\n07,2.5,2024-06-01\n7,3.5,2024-09-01\n120,4.5,2024-12-01\n"


@pytest.fixture(scope="module")
def schema():
    return yg.Schema.learn(yg.read_table(io.StringIO(TRAINING)))


def batches(content, schema, **options):
    return read_batches(io.BytesIO(content.encode()), schema, **options)


def score(content, schema, path, **options):
    with table_writer(path) as write:
        for batch in batches(content, schema, **options):
            write(batch, {"x": batch.data.column(1) * 2})


def test_the_schema_decides_and_the_cells_stay_as_they_were(schema, tmp_path):
    content = ',day,x,code,note\n0,13/02/2024,2.50,120," a, b "\n'
    (batch,) = batches(content, schema)
    assert schema.decode(batch.data).row(0) == ("120", 2.5, dt.date(2024, 2, 13))
    assert yg.read_table(io.StringIO(content), schema=schema)["code"].to_list() == ["120"]
    score(content, schema, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == ',day,x,code,note,x_2\n0,13/02/2024,2.50,120," a, b ",5.0\n'


def test_the_last_batch_settles_the_first(schema):
    content = "code;x;day;note\n" + '7;1,234;01/02/2024;"two\nlines"\n' * 500 + "7;2,5;13/02/2024;\n"
    found = list(batches(content, schema, batch_bytes=1000))
    assert len(found) > 5 and sum(len(batch.cells) for batch in found) == 501
    assert schema.decode(found[0].data).row(0) == ("7", 1.234, dt.date(2024, 2, 1))


@pytest.mark.parametrize(("first", "last"), [("1.5", "oops"), ("1.5", "2,5"), ("2,5", "1.5")])
def test_a_mistake_stops_the_job_before_any_batch_and_overwrites_nothing(schema, tmp_path, first, last):
    content = "code;x;day\n" + f"7;{first};2024-02-01\n" * 500 + f"7;{last};2024-02-01\n"
    with pytest.raises(yg.YanagiError, match=r"'x' held numbers in training, but row (502|2) holds"):
        next(batches(content, schema, batch_bytes=1000))
    (path := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(yg.YanagiError):
        score(content, schema, path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


def test_surprises_are_reported_once_a_column(schema):
    content = "CODE ,x,day\n" + "new,1000,2024-02-01\n7,,2024-02-01\n" * 200
    found, said = messages(lambda: list(batches(content, schema, batch_bytes=1000)))
    assert len(found) > 3 and len(said) == 3
    assert "'CODE' as 'code'" in said[0] and "'new' (200 rows)" in said[1]
    assert "a missing value in 200 rows" in said[2] and "200 values, such as 1000, far outside" in said[2]
    assert np.signbit(found[0].data.column(0)[0])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "parquet", "xlsx"])
def test_every_format_round_trips_in_batches(schema, tmp_path, suffix):
    content = "code,x,day,id\n" + "007,2,2024-02-01,12345678901234567\n" * 100 + "120,2.5,2024-03-01,\n"
    score(content, schema, path := tmp_path / f"out.{suffix}", batch_bytes=1000)
    table = yg.read_table(path)
    assert len(table) == 101 and table.row(-1) == ("120", 2.5, dt.date(2024, 3, 1), None, 5.0)
    assert str(table["id"][0]) == "12345678901234567"
    assert sum(len(batch.cells) for batch in read_batches(path, schema, batch_bytes=1000)) == 101


def test_text_stays_text_in_excel(tmp_path):
    cells = ["=1+1", "{=SUM(A1)}", "http://example.com", "<r>x</r>", "007"]
    with table_writer(path := tmp_path / "out.xlsx") as write:
        write(pl.DataFrame({"=name": cells, "n": range(5)}))
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet and b"<f " not in sheet and b"hyperlink" not in sheet
    assert yg.read_table(path)["=name"].to_list() == cells


def test_standard_output_and_an_unknown_suffix(schema, capsysbinary):
    score("code,x,day\n", schema, None)
    assert capsysbinary.readouterr().out == b"code,x,day,x_2\n"
    with pytest.raises(yg.YanagiError, match="Cannot tell the format"):
        score(TRAINING, schema, "out.doc")
