"""A model reads new files as its training file was read."""

import datetime as dt
import gc
import io
import pickle

import polars as pl
import pytest

import yanagi as yg
from tests.contract import messages
from tests.io.test_reading import read, workbook, written
from tests.io.test_spellings import advice
from yanagi.data.frames import origin
from yanagi.io.scoring import read_batches

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

GERMAN = "price;weight;age;day;y\n" + "".join(
    f"{k + 8}.500,00;{k + 15} kg;{k if k % 7 else -1};{k % 28 + 1:02}/03/2024;{k + 1}.000,5\n" for k in range(40)
)
NEW = "price,weight,age,day,y\n12.500,20,-1,01/02/2024,3.000\n"
ROW = (12500, 20, None, dt.date(2024, 2, 1), 3000)


def schema_of(*cells, **options):
    return yg.Schema.learn(read("k,x\n" + "".join(f'{k},"{cell}"\n' for k, cell in enumerate(cells)), **options), ["x"])


def both_ways(content, schema, **options):
    """The predictors as `read_table` has them, which must be how they are scored."""
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    scored = pl.concat(schema.decode(batch.data) for batch in read_batches(file, schema, **options))
    assert schema.decode(schema.encode(read(content, schema=schema, **options))).equals(scored)
    return scored


def refused(content, schema, match):
    with pytest.raises(yg.YanagiError, match=match):
        read(content, schema=schema)
    with pytest.raises(yg.YanagiError, match=match):
        next(read_batches(io.BytesIO(content.encode() if isinstance(content, str) else content), schema))


FITS = {
    "model": lambda table: yg.Ridge().fit(table, "y"),
    "formula": lambda table: yg.Ridge(formula="log(y) ~ log(price) + weight + age + day").fit(table),
    "split": lambda table: yg.Ridge().fit(yg.initial_split(table)[0], "y"),
    "X and y": lambda table: yg.Ridge().fit(table.drop("y"), table["y"]),
    "workflow": lambda table: yg.Workflow(yg.Recipe("y ~ .").impute(), yg.Ridge()).fit(table),
    "blend": lambda table: yg.Blend({"a": yg.Ridge(), "b": yg.Ridge(1.0)}, formula="y ~ .").fit(table),
    "analyze": lambda table: yg.analyze(table, formula="y ~ price + weight + age + day", model="ridge").model,
}


@pytest.mark.parametrize("way", FITS)
def test_a_saved_model_remembers_its_file(way, tmp_path):
    model = FITS[way](read(GERMAN + "9.000,00;20 kg;3;02/03/2024;\n", missing=["-1"]))
    model.save(tmp_path / "model.yanagi")
    for opened in (yg.load(tmp_path / "model.yanagi"), pickle.loads(pickle.dumps(model))):
        assert read(NEW, schema=opened.schema_).row(0) == ROW
    assert both_ways(NEW, model.schema_).row(0) == ROW[:4]


def test_a_changed_column_has_no_spelling_and_a_dead_table_leaves_no_record():
    table = read(GERMAN)
    changed = yg.Schema.learn(table.with_columns(pl.col("weight") * 2.2)).origin
    assert "weight" not in changed.spellings
    assert changed.spellings["price"].convention == ","
    key = id(table)
    del table
    gc.collect()
    assert key not in origin._RECORDS


def test_a_column_of_whole_numbers_remembers_the_mark_of_its_file():
    schema = yg.Schema.learn(read("count;share\n9;0,5\n15000;1,25\n"), ["count"])
    assert both_ways("count\n12.500\n", schema).item() == 12500


def test_the_new_file_and_the_options_come_before_the_memory():
    schema = yg.Schema.learn(read("a;b;day\n0,5;0,5;13/01/2024\n20.000,0;1,5;14/01/2024\n"))
    assert both_ways("a,b,day\n12.500,1,01/02/2024\n", schema).row(0) == (12500, 1, dt.date(2024, 2, 1))
    assert both_ways("a,b,day\n12.500,1.5,01/13/2024\n", schema).row(0) == (12.5, 1.5, dt.date(2024, 1, 13))
    told = both_ways("a,b,day\n12.500,1,01/02/2024\n", schema, decimal=".", day_first=False)
    assert told.row(0) == (12.5, 1, dt.date(2024, 1, 2))


def test_a_late_cell_proves_the_point_for_every_batch():
    content = "x\n" + "12.500\n" * 1001 + "0.125\n" + "12.500\n" * 1001
    assert both_ways(content, schema_of("0,5", "20.000,0"))["x"][0] == 12.5
    first = next(read_batches(io.StringIO(content), schema_of("0,5", "20.000,0"), batch_bytes=4000))
    assert first.data.column(0)[0] == 12.5


def test_a_column_that_always_differed_is_no_evidence():
    schema = yg.Schema.learn(read("price;latitude\n0,5;52.51\n20.000,0;48.13\n"))
    assert both_ways("price;latitude\n12.500;50.11\n", schema).row(0) == (12500, 50.11)


def test_an_unknown_column_that_contradicts_the_memory_is_an_error():
    schema = schema_of("13/01/2024", "14/01/2024")
    content = "x,sent\n01/02/2024,01/13/2024\n"
    refused(content, schema, "day or the month first")
    assert both_ways(content, schema, **advice(content, schema=schema)[1]).item() == dt.date(2024, 1, 2)


def test_a_doubtful_number_far_from_training_is_an_error():
    from_a_frame = yg.Schema.learn({"x": [8000.5, 20000.0]})
    refused("x\n12.500\n", from_a_frame, "could start the decimals")
    assert both_ways("x\n12.500\n", from_a_frame, decimal=",").item() == 12500
    refused("k;x\n1;1,234\n", schema_of("0.5", "4.5"), "could start the decimals")


def test_the_year_stays_first():
    schema = schema_of("24/01/15", "24/02/01", year_first=True)
    assert both_ways("x\n24/03/05\n", schema).item() == dt.date(2024, 3, 5)


def test_a_missing_value_is_remembered_in_every_format():
    new = pl.DataFrame({"x": [-1.0, 5.0]})
    schema = schema_of("3", "9", missing=["-1"])
    for content in (new.write_csv(), new.write_ndjson(), written(new.write_parquet), workbook(s=[["x"], *new.rows()])):
        assert both_ways(content, schema)["x"].to_list() == [None, 5]


@pytest.mark.parametrize(
    ("trained", "new", "names"),
    [
        (["20 kg", "30 kg"], "20 lb", "'kg'.*'lb'"),
        (["20 kg", "30 kg"], "20lb", "'kg'.*'20lb'"),
        (["20 kg", "30 kg"], "20%", "'kg'.*'%'"),
        (["$20", "$30"], "20 €", r"'\$'.*'€'"),
        (["5°C", "30°C"], "0°F", "'°C'.*'°F'"),
        (["100万円", "300万円"], "150", "'¥'.*bare numbers"),
        (["22", "30"], "22%", "bare numbers.*'%'"),
        (["0.2", "0.9"], "0.5%", "bare numbers.*'%'"),
        (["22", "30"], "22 lb", "bare numbers.*'lb'"),
        (["22%", "30%"], "22", "'%'.*bare numbers"),
        (["22%", "300%"], "5", "'%'.*bare numbers"),
        (["0.2%", "0.9%"], "0.5", "'%'.*bare numbers"),
    ],
)
def test_another_unit_is_an_error_that_names_both(trained, new, names):
    for content in (f"x\n{new}\n", f'{{"x": "{new}"}}\n', workbook(s=[["x"], [new]])):
        refused(content, schema_of(*trained), names)


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        (["20 kg", "30 kg"], ["20", "25 kg", "kg"], [20, 25, None]),
        (["20 kg", "30 kg"], ["kg"], [None]),
        (["¥2,000", "¥30,000"], ["1万円", "2500"], [10000, 2500]),
        (["22%", "30%"], ["0.25"], [0.25]),
        (["0.22", "0.3"], ["25%"], [0.25]),
    ],
)
def test_the_same_unit_in_another_spelling_is_fine(trained, new, expected):
    content = "x\n" + "\n".join(new)
    assert both_ways(content, schema_of(*trained))["x"].to_list() == expected


def test_another_unit_is_noticed_in_a_table_that_was_read_without_the_schema():
    model = yg.Ridge().fit(read("x,y\n20 kg,1\n30 kg,2\n40 kg,4\n"), "y")
    pounds = read("x\n22 lb\n")
    with pytest.raises(yg.YanagiError, match=r"'kg'.*'lb'"):
        model.predict(pounds)
    assert model.predict(pounds.with_columns(pl.col("x") / 2)) == model.predict(read("x\n11\n"))


def test_percentages_beside_typed_numbers():
    refused(workbook(s=[["x"], [22]]), schema_of("22%", "30%"), "'%'.*bare numbers")
    assert both_ways(workbook(s=[["x"], [0.22]]), schema_of("22%", "30%")).item() == 0.22
    refused("x\n22%\n", yg.Schema.learn({"x": [0, 22, 30]}), "bare numbers.*'%'")
    assert both_ways("x\n22%\n", yg.Schema.learn({"x": [-0.2, 2.5]})).item() == 0.22


def test_a_currency_that_training_did_not_name_gets_a_warning():
    table, said = messages(lambda: read("x\n$20\n", schema=schema_of("10", "30")))
    assert table.item() == 20
    assert "'$'" in said[0]


def test_the_outcome_keeps_its_unit_and_its_codes():
    in_dollars = yg.Ridge().fit(read("x,y\n1,$5\n2,$7\n3,$8\n"), "y")
    with pytest.raises(yg.YanagiError, match=r"'\$'.*'€'"):
        read("x,Y\n1,€5\n", schema=in_dollars.schema_)
    in_codes = yg.LogisticRegression().fit(read("x,y\n1,007\n2,120\n3,007\n4,120\n"), "y")
    assert read("x,y\n1,120\n", schema=in_codes.schema_)["y"][0] == "120"


def test_a_day_number_in_a_workbook_is_a_date():
    assert read(workbook(s=[["x"], [45352]]), schema=schema_of("2024-01-01")).item() == dt.date(2024, 3, 1)


def test_durations_may_come_back_as_text():
    durations = pl.DataFrame({"x": [dt.timedelta(hours=8), dt.timedelta(hours=66)]})
    schema = yg.Schema.learn(read(written(durations.write_parquet)))
    assert both_ways("x\n36:00:00\n9:30\n", schema)["x"].to_list() == [129_600, 34_200]


def test_the_encoding_is_remembered():
    schema = yg.Schema.learn(read("x\nЯ\nДа\n".encode("koi8-r"), encoding="koi8-r"))
    for encoding in ("koi8-r", "utf-8"):
        assert both_ways("x\nЯ\n".encode(encoding), schema).item() == "Я"


@pytest.mark.parametrize("damage", [{"convention": ";"}, {"family": "other"}, {"unit": 1}, {"missing": [1]}])
def test_a_damaged_spelling_is_refused(damage):
    saved = schema_of("1 kg").to_json()
    saved["origin"]["spellings"][0] |= damage
    with pytest.raises(ValueError, match="spelling"):
        yg.Schema.from_json(saved)


def test_a_schema_can_be_learned_without_a_model():
    table = read(GERMAN, missing=["-1"])
    assert read(NEW, schema=yg.Schema.learn(table)).row(0) == ROW
