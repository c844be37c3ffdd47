"""Reading a clean CSV, against Polars' default, which guesses types from the first rows only."""

import numpy as np
import polars as pl

import yanagi as yg
from benchmarks.commands import scratch_folder
from benchmarks.harness import Case


def _diamonds(n_rows):
    return yg.datasets.diamonds().sample(n_rows, with_replacement=True, seed=0)


def _floats(n_rows):
    return pl.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 10)))


def _orders(n_rows):
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "id": np.arange(n_rows),
            "day": np.datetime64("2020-01-01") + random.integers(1500, size=n_rows),
            "customer": "customer " + pl.Series(random.integers(n_rows, size=n_rows)).cast(pl.String),
            "city": random.choice(["Köln", "Paris, TX", "東京", "Oslo"], n_rows),
            "paid": random.random(n_rows) < 0.5,
            "amount": pl.Series(random.lognormal(size=n_rows).round(2)).scatter(np.arange(0, n_rows, 10), None),
        }
    )


def _case(name, make):
    def data(warm_up):
        make(1000 if warm_up else 1_000_000).write_csv(path := scratch_folder() / "table.csv")
        return path

    contenders = {
        "yanagi": lambda path, threads: lambda: yg.read_table(path),
        "polars": lambda path, threads: lambda: pl.read_csv(path),
        "polars, parsing dates": lambda path, threads: lambda: pl.read_csv(path, try_parse_dates=True),
    }
    return Case(f"read a CSV of 1M rows, {name}", data, contenders)


CASES = [_case("diamonds", _diamonds), _case("10 floats", _floats), _case("dates, ids and quotes", _orders)]
