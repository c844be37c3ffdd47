"""Small series whose truth is known."""

import numpy as np
import polars as pl

import yanagi as yg
from yanagi.core.notices import collected

WEEK = np.array([0.8, 0.9, 0.9, 1.0, 1.2, 1.5, 0.7])


def days(n, start="2023-01-02"):
    return np.datetime64(start) + np.arange(n)


def shops(n_shops=4, n_days=220, seed=0):
    """A promotion adds half, and visits lead the sales by three days."""
    rng = np.random.default_rng(seed)
    promotion = rng.random((n_shops, n_days)) < 0.15
    visits = rng.normal(size=(n_shops, n_days + 3))
    usual = 50 * np.arange(1, n_shops + 1)[:, None] * WEEK[np.arange(n_days) % 7]
    units = usual * (1 + 0.5 * promotion + 0.04 * visits[:, :-3] + rng.normal(0, 0.03, promotion.shape))
    return pl.DataFrame(
        {
            "shop": np.repeat([f"S{k}" for k in range(n_shops)], n_days),
            "day": np.tile(days(n_days), n_shops),
            "units": units.ravel(),
            "promotion": promotion.ravel(),
            "visits": visits[:, 3:].ravel(),
            "region": np.repeat(["north", "south"] * n_shops, n_days)[: n_shops * n_days],
        }
    )


def split(table, horizon=7):
    """The history, the plans and what then happened."""
    is_past = pl.col("day") <= table["day"].unique().sort()[-horizon - 1]
    later = table.filter(~is_past)
    return table.filter(is_past), later.select("shop", "day", "promotion"), later


def of_shops(history, plans=None, horizon=7, **options):
    with collected():
        return yg.forecast(history, "units", time="day", series="shop", horizon=horizon, future=plans, **options)


def of_one(times, values=None, horizon=3, **options):
    values = np.arange(len(times)) % 3 + 10.0 if values is None else values
    with collected():
        return yg.forecast({"t": times, "y": values}, "y", time="t", horizon=horizon, **options)


def codes(result):
    return [notice.code for notice in result.notices]
