"""Helpers for the tests of forecasting."""

import numpy as np
import pyarrow as pa
from support import records, train


def put(con, values, name="s", **columns):
    """A table of `t`, counting from 0, and `y`, with NULL for NaN."""
    table = pa.table({"t": np.arange(len(values)), "y": pa.array(values, from_pandas=True)} | columns)
    con.execute(f"DROP TABLE IF EXISTS {name}").from_arrow(table).create(name)


def fit(con, source="s", algorithm="arima", name="m", **options):
    return train(con, source, name, algorithm, **{"time": "t", "value": "y"} | options)


def estimates(con, column="estimate"):
    return {row["term"]: row[column] for row in records(con, "FROM coefficients('m')")}


def summary(con):
    [row] = records(con, "FROM series_summary('m')")
    return row


def forecasts(con, horizon, more=""):
    """The forecasts and their standard errors."""
    return np.array(con.execute(f"SELECT forecast, std_error FROM forecast('m', {horizon} {more})").fetchall(), float).T


def seasonal(steps, period, seed=0):
    random, t = np.random.default_rng(seed), np.arange(steps)
    return 100 + 0.05 * t + 10 * random.standard_normal(period)[t % period] + random.standard_normal(steps)
