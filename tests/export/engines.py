"""The engines that run what is exported, and the comparison of their answers with yanagi's own."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl

from tests.kinds import quietly


def feeds_of(session, table):
    """A table as the manual says to pass it."""
    feeds = {}
    for wanted in session.get_inputs():
        series = table.get_column(wanted.name).alias("")
        if wanted.type == "tensor(string)":
            feeds[wanted.name] = series.cast(pl.String).fill_null("").to_numpy()
        elif series.dtype.is_temporal():
            feeds[wanted.name] = series.dt.epoch("us").cast(pl.Float64).to_numpy() / 86_400_000_000
        else:
            feeds[wanted.name] = series.cast(pl.Float64).to_numpy()
    return feeds


def onnx_session(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run_onnx(path, table):
    session = onnx_session(path)
    return session.run(None, feeds_of(session, table))


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _frame(cursor):
    rows = cursor.fetchall()
    return {column[0]: [row[j] for row in rows] for j, column in enumerate(cursor.description)}


def run_duckdb(query, table, name="data"):
    import duckdb

    with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as connection:
        connection.from_arrow(table.to_arrow()).create(quoted(name))
        found = connection.sql(query).to_arrow_table()
        return pl.from_arrow(found).to_dict(as_series=False)


def run_sqlite(query, table, name="data"):
    table = table.with_columns(pl.selectors.temporal().cast(pl.String))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, table.columns))})")
        connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * table.width)})", table.rows())
        return _frame(connection.execute(query))


def _postgres_type(dtype):
    if dtype == pl.Datetime:
        return "timestamptz" if dtype.time_zone else "timestamp"
    if dtype.is_numeric():
        return "bigint" if dtype.is_integer() else "float8"
    return "boolean" if dtype == pl.Boolean else "date" if dtype == pl.Date else "text"


def run_postgres(connection, query, table, name="data"):
    columns = ", ".join(f"{quoted(column)} {_postgres_type(dtype)}" for column, dtype in table.schema.items())
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE {quoted(name)} ({columns})")
        with cursor.copy(f"COPY {quoted(name)} FROM STDIN") as copy:
            for row in table.rows():
                copy.write_row(row)
        return _frame(cursor.execute(query))


def expected(model, table, mean=False):
    """Probabilities, or values in the outcome's own units."""
    if hasattr(model, "classes_"):
        return quietly(model.predict_proba, table)
    can_undo = model.outcome_.inverse is not None
    return quietly(model.predict, table, "mean" if mean else "original" if can_undo else None)


def assert_close(found, wanted):
    """A hundred times closer than is promised."""
    np.testing.assert_allclose(np.array(found, np.float64), wanted, rtol=1e-8, atol=1e-13)


def check_onnx(model, table, folder, mean=False):
    path = folder / "model.onnx"
    model.export(path, mean=mean)
    outputs = run_onnx(path, table)
    assert_close(outputs[0], expected(model, table, mean))
    return outputs


def check_sql(model, table, folder, dialect, run, mean=False):
    path = folder / "model.sql"
    model.export(path, dialect=dialect, mean=mean)
    found = run(path.read_bytes().decode(), table)
    names = list(found)
    assert names[: table.width] == table.columns
    first, *others = (found[name] for name in names[table.width :])
    wanted = expected(model, table, mean)
    if wanted.ndim == 1:
        assert_close(first, wanted)
        return found
    assert_close(np.array(others, np.float64).T, wanted)
    best = np.sort(wanted, axis=1)[:, -2:]
    is_clear = ~(np.abs(best[:, -1] - best[:, 0]) < 1e-12)  # the last bit would settle a tie
    labels = [None if label != label else label for label in quietly(model.predict, table)[is_clear].tolist()]
    assert np.array(first, object)[is_clear].tolist() == labels
    return found
