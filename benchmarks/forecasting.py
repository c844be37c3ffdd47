"""Forecasts beside the seasonal copy, mlforecast and statsforecast.

    python -m benchmarks.forecasting development held_out     errors on real series
    python -m benchmarks.forecasting held_out --ranges 12     how much the ranges hold, from that many origins
    python -m benchmarks.forecasting --speed 10000            CPU time on made-up daily series

Each library sees the table only up to an origin, at each of the last four horizons. The peers' errors are kept in
`forecasting_peers.json`; `--peers` measures them again.
"""

import argparse
import json
import resource
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import yanagi as yg
from benchmarks import series

N_ORIGINS = 4
PEERS = Path(__file__).with_name("forecasting_peers.json")
HALVES = {"development": series.DEVELOPMENT, "held_out": series.HELD_OUT}
KEYS = ["series", "time"]


def regular(table, chosen):
    """With a row for every period. The peers need that, and a value in each: the last season's, or else the last."""
    table = table.with_columns(pl.col("y").cast(float), pl.col("time").cast(pl.Datetime("us")))
    times = pl.datetime_range(table["time"].min(), table["time"].max(), chosen.step, eager=True)
    starts = table.group_by("series").agg(start=pl.min("time"))
    every = starts.join(times.to_frame("time"), how="cross").filter(pl.col("time") >= pl.col("start")).drop("start")
    table = every.join(table, KEYS, "left").sort(KEYS)
    filled = pl.col("y").fill_null(pl.col("y").shift(chosen.seasons[-1])).forward_fill()
    return table.with_columns(pl.col(chosen.known).forward_fill(), filled=filled.over("series"))


def windows(table, horizon):
    times = table["time"].unique().sort()
    for k in range(N_ORIGINS, 0, -1):
        origin = times[-k * horizon - 1]
        later = pl.col("time").is_between(origin, times[-(k - 1) * horizon - 1], "right")
        yield table.filter(pl.col("time") <= origin), table.filter(later)


def ours(past, future, chosen):
    history = past.drop("filled").drop_nulls("y")
    plans = future.select(*KEYS, *chosen.known) if chosen.known else None
    result = yg.forecast(history, "y", time="time", series="series", horizon=chosen.horizon, future=plans)
    return result.table.with_columns(tested=result.model.scores["coverage"])


def seasonal_copy(past, future, chosen):
    season = chosen.seasons[-1]
    last = past.group_by("series").tail(season).with_columns(k=pl.int_range(pl.len()).over("series"))
    wanted = future.select(*KEYS, k=pl.int_range(pl.len()).over("series") % season)
    return wanted.join(last.select("series", "k", forecast="filled"), ["series", "k"])


def lightgbm_forecaster(chosen, n_rounds, learning_rate, differences):
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.target_transforms import Differences, LocalStandardScaler

    season = chosen.seasons[-1]
    multiples = (1, 2, 3, 4) if chosen.step in ("30m", "1h", "1d") else (1, 2)
    lags = sorted({1, 2, 3, *(k * each for each in chosen.seasons for k in multiples)})
    parts = {"30m": ["hour", "weekday"], "1h": ["hour", "weekday"], "1d": ["weekday", "month", "day"], "1w": ["week"]}
    return MLForecast(
        {"forecast": LGBMRegressor(n_estimators=n_rounds, learning_rate=learning_rate, n_jobs=1, verbose=-1)},
        freq=chosen.step,
        lags=lags,
        lag_transforms={1: [RollingMean(each) for each in {*chosen.seasons, 2 * season}]},
        date_features=parts.get(chosen.step, ["month"]),
        target_transforms=[Differences([season])] * differences + [LocalStandardScaler()],
    )


def _mlforecast(past, future, chosen, differences):
    model = lightgbm_forecaster(chosen, 300, 0.05, differences)
    model.fit(past.select(*KEYS, *chosen.known, y="filled"), *KEYS, static_features=[])
    return model.predict(chosen.horizon, X_df=future.select(*KEYS, *chosen.known) if chosen.known else None)


def statsforecast(past, future, chosen):
    """AutoETS, or MSTL where the season is too long for it."""
    from statsforecast.models import MSTL, AutoETS

    season = chosen.seasons[-1]
    model = AutoETS(season_length=season) if season <= 24 else MSTL(season_length=list(chosen.seasons))
    parts = []
    for (name,), rows in past.group_by("series"):
        values = rows["filled"].to_numpy()[-max(1100, 26 * season) :]
        forecast = model.forecast(y=values, h=chosen.horizon)["mean"]
        parts.append(future.filter(series=name).select(*KEYS, forecast=pl.Series(forecast, dtype=pl.Float64)))
    return pl.concat(parts)


CONTENDERS = {
    "seasonal copy": seasonal_copy,
    "mlforecast": lambda *given: _mlforecast(*given, differences=False),
    "mlforecast on differences": lambda *given: _mlforecast(*given, differences=True),
    "statsforecast": statsforecast,
}


def scored(contender, table, chosen):
    """Each period that has a value, with its forecast."""
    parts = [
        future.drop_nulls("y").join(contender(past, future, chosen), KEYS, "left")
        for past, future in windows(table, chosen.horizon)
    ]
    rows = pl.concat(parts)
    assert rows["forecast"].null_count() == 0
    return rows


def mean_error(rows):
    return (rows["y"] - rows["forecast"]).abs().mean()


def compare(sets, measure_peers):
    """mlforecast counts with whichever of its two settings turned out better on each set."""
    peers = json.loads(PEERS.read_text()) if PEERS.exists() else {}
    print(
        "| set | MAE | of the seasonal copy | of mlforecast | of statsforecast | ranges hold | in backtests | CPU s |"
    )
    print("|---" * 8 + "|")
    figures = []
    for name, chosen in sets.items():
        table = regular(chosen.read(), chosen)
        if measure_peers or name not in peers:
            peers[name] = {peer: mean_error(scored(each, table, chosen)) for peer, each in CONTENDERS.items()}
            PEERS.write_text(json.dumps(peers, indent=1) + "\n")
        start = time.process_time()
        rows = scored(ours, table, chosen)
        seconds = (time.process_time() - start) / N_ORIGINS
        copy, plain, differenced, statistical = peers[name].values()
        ratios = mean_error(rows) / np.array([copy, min(plain, differenced), statistical])
        held = rows["y"].is_between(rows["low"], rows["high"]).mean()
        figures.append([*ratios, held, rows["tested"][-1]])
        cells = " | ".join(f"{each:.3f}" for each in figures[-1])
        print(f"| {name} | {mean_error(rows):.4g} | {cells} | {seconds:.1f} |", flush=True)
    summaries = {"geometric mean": np.exp(np.log(figures).mean(axis=0)), "median": np.median(figures, axis=0)}
    for label, values in (summaries | {"highest": np.max(figures, axis=0)}).items():
        print(f"| {label} | | {' | '.join(f'{each:.3f}' for each in values)} | |")


def coverage(sets, n_origins):
    """From origins spread over the later half of each set, since neighbouring horizons share their luck."""
    print("| set | ranges hold | standard error |\n|---|---|---|")
    for name, chosen in sets.items():
        table = regular(chosen.read(), chosen)
        times = table["time"].unique().sort()
        held = []
        for k in np.linspace(len(times) // 2, len(times) - chosen.horizon - 1, n_origins).astype(int).tolist():
            past = table.filter(pl.col("time") <= times[k])
            future = table.filter(pl.col("time").is_between(times[k], times[k + chosen.horizon], "right"))
            rows = future.drop_nulls("y").join(ours(past, future, chosen), KEYS)
            held.append(rows["y"].is_between(rows["low"], rows["high"]).mean())
        print(f"| {name} | {np.mean(held):.3f} | {np.std(held, ddof=1) / n_origins**0.5:.3f} |", flush=True)


def speed(n_series, with_peer):
    """The peer is fitted as often as we are, with its default 100 trees, and forecasts from as many origins."""
    chosen = series.SHOPS
    table = series.shops(n_series, 1095 + chosen.horizon)
    is_past = pl.col("time") < table["time"][1095]
    past = table.filter(is_past)
    future = table.filter(~is_past)
    plans = future.drop("y")
    arguments = {"time": "time", "series": "series", "horizon": chosen.horizon}
    yg.forecast(past.filter(pl.col("series") < 20), "y", future=plans.filter(pl.col("series") < 20), **arguments)

    start = time.process_time()
    result = yg.forecast(past, "y", future=plans, **arguments)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"yanagi: {seconds:.1f} CPU s, peak {peak:.0f} MB, MAE {mean_error(future.join(result.table, KEYS)):.4f}")
    if not with_peer:
        return
    n_origins = result.backtest["origin"].n_unique()
    model = lightgbm_forecaster(chosen, 100, 0.1, differences=False)
    start = time.process_time()
    model.cross_validation(past, n_origins, chosen.horizon, *KEYS, static_features=[], refit=-(-n_origins // 2))
    forecast = model.fit(past, *KEYS, static_features=[]).predict(chosen.horizon, X_df=plans)
    theirs = time.process_time() - start
    error = mean_error(future.join(forecast, KEYS))
    print(f"mlforecast: {theirs:.1f} CPU s, MAE {error:.4f}; yanagi is faster by {theirs / seconds:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("halves", nargs="*", help=", ".join(HALVES))
    parser.add_argument("--peers", action="store_true", help="measure the peers again")
    parser.add_argument("--ranges", type=int, metavar="N", help="score only the ranges, from this many origins")
    parser.add_argument("--speed", type=int, metavar="N", help="time this many series; with --peers, mlforecast too")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for half in options.halves:
        if options.ranges:
            coverage(HALVES[half], options.ranges)
        else:
            compare(HALVES[half], options.peers)
    if options.speed:
        speed(options.speed, options.peers)
