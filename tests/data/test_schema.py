import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal

import yanagi as yg
from tests.contract import messages
from yanagi.arrays.columns import Columns
from yanagi.arrays.ranks import ranked
from yanagi.data.frames.conversion import like, to_polars
from yanagi.data.names import unique_names
from yanagi.data.ranges import ranges

MIXED = pl.DataFrame(
    {
        "x": [1.5, None, -np.inf],
        "n": [3, 1, None],
        "flag": [True, None, False],
        "*": ["b", "a", None],
        "size": pl.Series(["L", None, "S"], dtype=pl.Enum(["S", "M", "L"])),
        "day": [dt.date(1969, 12, 31), None, dt.date(2024, 2, 29)],
        "at": [dt.datetime(2024, 1, 1, 12, 30, 15, 250_000), dt.datetime(2024, 1, 2), None],
    }
)


def test_kinds_levels_and_ranges():
    schema = yg.Schema.learn(MIXED)
    assert [column.kind for column in schema] == [
        "number",
        "number",
        "boolean",
        "category",
        "ordered",
        "date",
        "datetime",
    ]
    assert (schema["*"].levels, schema["size"].levels) == (("a", "b"), ("S", "M", "L"))
    assert schema.n_levels.tolist() == [0, 0, 0, 2, 0, 0, 0]
    assert (schema["x"].low, schema["x"].high, schema["x"].has_missing) == (1.5, 1.5, True)
    assert yg.Schema.from_json(schema.to_json()) == schema


def test_decoding_undoes_encoding():
    schema = yg.Schema.learn(MIXED)
    encoded = schema.encode(MIXED)
    assert schema.decode(encoded).to_dict(as_series=False) == MIXED.to_dict(as_series=False)
    shown = [column.text(encoded.column(j)[0]) for j, column in enumerate(schema)]
    assert shown == ["1.5", "3", "True", "b", "L", "1969-12-31", "2024-01-01 12:30:15.250"]


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [(20240301.5, None, "20240301.5"), (1234567.0, 6, "1234567"), (1e-9, 6, "1e-09"), (np.nan, 6, "missing")],
)
def test_a_number_as_text(value, digits, text):
    assert yg.Schema.learn(MIXED)["x"].text(value, digits) == text


def test_floats_are_not_copied():
    matrix = np.random.default_rng(0).normal(size=(5, 3))
    for data in (matrix, matrix.astype(np.float32), pd.DataFrame(matrix), pl.DataFrame(matrix)):
        first = data[:, 0] if isinstance(data, np.ndarray) else data[data.columns[0]].to_numpy()
        assert np.shares_memory(yg.Schema.learn_and_encode(data)[1].column(0), first)
        assert np.shares_memory(yg.Schema.learn(data).encode(data).column(0), first)


def test_a_level_that_a_sample_would_miss_is_learned():
    text = pl.Series(["a"] * 10_001 + ["rare"] + ["b"] * 10_000)
    assert yg.Schema.learn({"x": text})["x"].levels == yg.Schema.learn(text.to_frame())[0].levels == ("a", "b", "rare")


def test_pandas_levels_keep_their_declared_order_and_type():
    frame = pd.DataFrame({"x": pd.Categorical([30, 10, 30], categories=[30, 20, 10])})
    schema = yg.Schema.learn(frame)
    assert schema["x"].levels == (30, 10)
    for new in ([10.0, 30.0], ["10", "30"]):
        encoded, said = messages(lambda new=new: schema.encode({"x": new}))
        assert encoded.column(0).tolist() == [1, 0] and not said


def test_zones_units_and_other_types():
    moment = pd.Timestamp("2024-01-01 09:00", tz="Asia/Tokyo")
    frame = pd.DataFrame(
        {"at": [moment], "wait": [pd.Timedelta("90s")], "cost": [Decimal("1.5")], "clock": [dt.time(1)]}
    )
    for data in (frame, frame.astype(object), pl.from_pandas(frame)):
        assert yg.Schema.learn_and_encode(data)[1].to_matrix().tolist() == [[19723, 90, 1.5, 3600]]


def test_text_is_parsed_where_training_had_none():
    schema = yg.Schema.learn(MIXED.select("x", "flag", "day"))
    encoded = schema.encode([{"x": " 2.5", "flag": "yes", "day": "1970-01-03"}, {"x": "NA"}])
    assert_array_equal(encoded.to_matrix(), [[2.5, 1, 2], [np.nan] * 3])
    with pytest.raises(yg.YanagiError, match="'day' held dates in training, but row 1 holds '01/02/2024'"):
        schema.encode({"x": 1, "flag": True, "day": "01/02/2024"})


def test_a_column_that_was_empty_takes_anything():
    schema = yg.Schema.learn(pl.DataFrame({"x": [None]}, {"x": pl.String}))
    assert np.isnan(schema.encode({"x": ["word"]}).column(0)).all()


def test_a_stray_word_among_numbers_is_never_silent():
    schema, said = messages(lambda: yg.Schema.learn(pd.DataFrame({"x": [1, 2.5, "<0.1"]})))
    assert schema["x"].kind == "category" and "'<0.1', in 1 row" in said[0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "More than one column is named 'x'"),
        ([[1, 2], [3]], "rows differ in length"),
        ("table.csv", "read_table"),
        (pl.DataFrame({"x": [[1], [2]]}), "'x' holds values of type 'list'"),
        (np.empty((1, 100_001)), "Too many columns"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.Schema.learn(data)


def test_ranges_equal_numpys_on_threads():
    matrix = np.random.default_rng(0).normal(size=(400_003, 3))
    matrix[::7, 1], matrix[-1, 2] = np.nan, 99
    expected = np.column_stack([np.nanmin(matrix, 0), np.nanmax(matrix, 0), [0, 1, 0]])
    assert_array_equal(ranges(Columns(matrix), n_jobs=3), expected)


def test_frames_convert_both_ways():
    frame = MIXED.select("x", "flag", "size", "at").to_pandas().set_axis([7, 7, 3])
    assert_frame_equal(to_polars(frame), MIXED.select("x", "flag", "size", "at"))
    assert like(frame, to_polars(frame)).equals(frame)
    assert unique_names(["a", "a", "a_2"], ["a"]) == ["a_2", "a_3", "a_2_2"]


def test_pandas_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd, yanagi as yg
from yanagi.data.frames.conversion import with_columns, to_polars
frame = pd.DataFrame({"x": ["b", None, "a"], "n": pd.array([1, None, 2])})
assert yg.Schema.learn(frame)["x"].levels == ("a", "b")
assert to_polars(with_columns(frame, {"y": ["u", "v", "w"]})).row(1) == (None, None, "v")
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_diamonds():
    diamonds = yg.datasets.diamonds()
    assert diamonds.shape == (53_940, 10) and diamonds["price"].sum() == 212_135_217
    assert diamonds.schema["clarity"] == pl.Enum(["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"])


@pytest.mark.parametrize("scale", [1, 0.5, 1e9])
@pytest.mark.parametrize(("n_distinct", "with_gaps"), [(3, False), (3, True), (4000, False), (4000, True)])
def test_numbers_are_ranked_by_counting_or_by_sorting(scale, n_distinct, with_gaps):
    numbers = (np.random.default_rng(0).integers(n_distinct, size=5000) - 2.0) * scale
    numbers[: 5 * with_gaps] = np.nan
    distinct, codes = ranked(numbers)
    assert_array_equal(distinct, np.unique(numbers[~np.isnan(numbers)]))
    assert_array_equal(np.append(distinct, np.nan)[codes], numbers)


@pytest.mark.parametrize("in_one_block", [True, False])
def test_a_wide_pandas_frame_is_not_copied(in_one_block):
    matrix = np.random.default_rng(0).normal(size=(2000, 150))
    frame = pd.DataFrame(matrix if in_one_block else dict(enumerate(matrix.T)), copy=False)
    reordered = frame.iloc[:, ::-1]
    encoded = yg.Schema.learn(frame).encode(reordered)
    assert_array_equal(encoded.to_matrix(), matrix)
    assert np.shares_memory(encoded.column(7), reordered[7].to_numpy())


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("n_levels", [0, 3, 3000])
def test_long_text_keeps_every_cell(dtype, n_levels):
    cells = [*(f"level {k % n_levels}" for k in range(5000) if n_levels), *[None] * 400, *["rare"] * bool(n_levels)]
    frame = pl.DataFrame({"x": pl.Series(cells, dtype=dtype)})
    schema, encoded = yg.Schema.learn_and_encode(frame)
    assert schema.decode(encoded)["x"].to_list() == cells
