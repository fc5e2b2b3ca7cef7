"""statsforecast's AutoARIMA on the table `m3`, for forecasting.py. It runs in an environment of its own."""

import sys
import time

import duckdb
from statsforecast import StatsForecast
from statsforecast.models import AutoARIMA


def forecast(con, period, horizon, limit="true"):
    rows = f"SELECT id AS unique_id, t AS ds, y FROM m3 WHERE period = {period} AND horizon = {horizon} AND {limit}"
    models = StatsForecast([AutoARIMA(season_length=period)], freq=1, n_jobs=-1)
    return models.forecast(df=con.execute(rows).df(), h=horizon, level=[95])


if __name__ == "__main__":
    with duckdb.connect(sys.argv[1]) as con:
        kinds = con.execute("SELECT period, horizon, min(id) FROM m3 GROUP BY ALL ORDER BY ALL").fetchall()
        forecast(con, *kinds[0][:2], f"id = {kinds[0][2]}")  # warms up
        started = time.perf_counter()
        results = [forecast(con, period, horizon) for period, horizon, _ in kinds]
        print(time.perf_counter() - started)
        con.execute("CREATE TABLE theirs (id BIGINT, t BIGINT, forecast DOUBLE, lower DOUBLE, upper DOUBLE)")
        for result in results:
            con.append("theirs", result[["unique_id", "ds", "AutoARIMA", "AutoARIMA-lo-95", "AutoARIMA-hi-95"]])
