"""Filled holdouts, sparse and slipping calendars, newer rows and small samples."""

import numpy as np
import pytest
import statsmodels.api as sm
from series_support import estimates, fit, forecasts, put, seasonal, summary
from support import column, one, refused, rows

from sqlmine.learners import ALGORITHMS

MAE = "SELECT value, rows FROM evaluate('m' {}) WHERE metric = 'mae'"


def source(query):
    return f", source := $${query}$$"


@pytest.mark.parametrize("fill", ["linear", "previous"])
def test_fill_neither_leaks_the_holdout_nor_is_judged(con, fill):
    y, found = seasonal(60, 1), []
    y[35:42] = y[50] = np.nan
    for y[42] in (1, 1000):
        put(con, y)
        fit(con, pdq=[0, 1, 0], drift=True, fill=fill, holdout=20)
        found.append(estimates(con))
    assert found[0] == found[1]
    [(mae, count)] = rows(con, MAE.format(""))
    assert count == 17
    assert one(con, "SELECT value FROM backtest('m', 's', 20, folds := 1) WHERE metric = 'mae'") == pytest.approx(mae)
    assert rows(con, MAE.format(source("SELECT 65 AS t, 1 AS y")))[0][1] == 1


def test_evaluating_on_a_source_answers_or_refuses(con):
    put(con, seasonal(40, 4))
    fit(con, algorithm="trend")
    assert rows(con, MAE.format(source("s"))) == rows(con, MAE.format("")) != []
    with refused("no value", "'y'"):
        rows(con, MAE.format(source("FROM s LIMIT 0")))


@pytest.mark.parametrize(
    ("unit", "sales"),
    [("day", [3, 50, 95, 200]), ("day", [0, 31, 60, 91]), ("month", [0, 6, 12, 30]), ("hour", [0, 5, 7, 20, 90])],
)
def test_sparse_series_take_the_panels_step(con, unit, sales):
    query = f"""SELECT k, TIMESTAMP '2024-01-01' + to_{unit}s(i::INTEGER) AS t, 1 + hash(i) % 5 AS y
                FROM range(210) r(i), range(2) s(k) WHERE k = 0 OR i IN {sales}"""
    fit(con, query, "trend", per="k", fill=0)
    assert column(con, "SELECT frequency FROM series_summary('m')") == [unit] * 2


@pytest.mark.parametrize(
    ("time", "frequency"),
    [
        ("(TIMESTAMP '2024-02-01' + to_days(i)) AT TIME ZONE 'Europe/Berlin'", "day"),
        ("(TIMESTAMP '2024-02-01 02:30' + to_days(i))::TIMESTAMPTZ", "day"),
        ("DATE '2024-01-05' + 7 * i - (i % 20 = 0)::INTEGER", "week"),
    ],
)
def test_times_may_slip(con, time, frequency):
    con.execute(f"""SET TimeZone = 'America/New_York';
        CREATE OR REPLACE TABLE s AS SELECT {time} AS t, i AS y FROM (SELECT range::INTEGER AS i FROM range(80))""")
    fit(con, "FROM s WHERE y < 70", "trend")
    assert [summary(con)[name] for name in ("status", "frequency", "missing")] == ["ok", frequency, 0]
    assert rows(con, MAE.format(source("s"))) == [(pytest.approx(0, abs=1e-6), 10)]


def test_twice_a_month_is_not_daily(con):
    fit(con, "SELECT DATE '2020-01-01' + to_months(i // 2) + to_days(i % 2 * 14) AS t, i AS y FROM range(48) r(i)")
    assert summary(con)["status"] == "irregular"


def test_newer_rows_in_one_step(con):
    months = "SELECT last_day(DATE '2020-01-01' + to_months(i)) AS t, i AS y FROM range(24) r(i)"
    days = source("SELECT DATE '2022-01-01' + i::INTEGER AS t, i AS y FROM range(20) r(i)")
    fit(con, months, "smoothing", span=1)
    with refused("repeated", "2022-01-02", "aggregate"):
        forecasts(con, 1, days)
    fit(con, months, "smoothing", span=1, aggregate="sum")
    assert forecasts(con, 1, days)[0] == [190]


def test_integer_times_do_not_overflow(con):
    fit(con, "SELECT i::TINYINT AS t, i AS y FROM range(120) r(i)", "trend")
    with refused("'t'", "127", "BIGINT"):
        rows(con, "FROM forecast('m', 9)")
    with refused("steps after"):
        forecasts(con, 1, source(f"SELECT {2**63 - 1} AS t, 1 AS y"))
    fit(con, f"SELECT {2**63 - 10} + i AS t, i AS y FROM range(9) r(i)", "trend")
    with refused("'t'", "horizon"):
        rows(con, "FROM forecast('m', 2)")


def test_short_trends_use_students_t(con):
    y = np.array([112.0, 118, 132, 129, 121])
    put(con, y)
    fit(con, algorithm="trend")
    twin = sm.OLS(y, sm.add_constant(np.arange(5))).fit()
    assert list(estimates(con, "p_value").values()) == pytest.approx(twin.pvalues, rel=1e-4)
    [interval] = rows(con, "SELECT lower, upper FROM forecast('m', 1)")
    assert interval == pytest.approx(twin.get_prediction([1, 5]).conf_int(obs=True)[0])


def test_garch_closes_gaps_up(con):
    y = np.random.default_rng(0).standard_normal(300) * np.repeat([1, 4, 1, 3], 75)
    put(con, y)
    fit(con, algorithm="garch")
    expected = forecasts(con, 3)
    put(con, np.insert(y, [100, 297, 299], np.nan))
    fit(con, algorithm="garch")
    assert forecasts(con, 3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("method", "name"), [("simple", "beta"), ("simple", "gamma"), ("holt", "phi"), ("moving_average", "alpha")]
)
def test_weights_that_a_method_lacks_are_refused(con, method, name):
    put(con, seasonal(40, 4))
    with refused(name, "does not apply"):
        fit(con, algorithm="smoothing", method=method, **{name: 0.5})


def test_every_option_parses_without_quotes(con):
    for name in {option.name for algorithm in ALGORITHMS.values() for option in algorithm.options}:
        assert con.extract_statements(f"FROM f({name} := 1)")


@pytest.mark.parametrize("algorithm", ["arima", "smoothing", "trend", "garch"])
def test_huge_values_raise_no_warning(con, algorithm, recwarn):
    put(con, seasonal(40, 4) * 1e200)
    fit(con, algorithm=algorithm)
    for call in ("forecast('m', 2)", "evaluate('m')", "series_summary('m')", "series_anomalies('m')"):
        rows(con, f"FROM {call}")
    assert not [str(each) for each in recwarn if each.category is RuntimeWarning]


MANY = "SELECT k, t, hash(k, t) % 9 * (k % 3) + 1 AS y FROM range(400) a(k), range(9) b(t) WHERE t <> k % 7 + 1"


def test_functions_answer_the_same_on_a_few_series_at_a_time(con, monkeypatch):
    con.execute(f"CREATE TABLE s AS FROM ({MANY}) WHERE k < 12")
    fit(con, algorithm="trend", per="k", holdout=2)
    newer, own = source("SELECT k, t + 3 AS t, y FROM s"), "'s', time := 't', value := 'y', per := 'k'"
    calls = [
        f"forecast('m', 2 {newer})",
        f"evaluate('m' {newer})",
        "evaluate('m')",
        "series_anomalies('m', level := 0.5)",
    ]
    calls += ["series_summary('m')", f"series_tests({own})", f"series_decompose({own}, period := 2)"]
    whole = [rows(con, f"FROM {call}") for call in calls]
    for module in ("model.series.model", "functions.series.exploring"):
        monkeypatch.setattr(f"sqlmine.{module}._CHUNK", 15)
    assert all(whole) and [rows(con, f"FROM {call}") for call in calls] == whole


def test_a_model_opens_whatever_the_order_of_its_rows(con):
    fit(con, f"FROM ({MANY}) WHERE k < 12", "trend", per="k")
    fit(con, f"FROM ({MANY}) WHERE k < 12", "trend", "reversed", per="k")
    expected = rows(con, "FROM forecast('m', 2)")
    for table in ("mining.series", "mining.trend_series"):
        con.execute(f"""CREATE OR REPLACE TEMP TABLE kept AS FROM {table};
            DELETE FROM {table}; INSERT INTO {table} FROM kept ORDER BY series DESC""")
    assert rows(con, "FROM forecast('reversed', 2)") == expected


def test_too_many_steps_and_rows_are_refused(con, monkeypatch):
    fit(con, MANY, "trend", per="k")
    with refused("40,000,000 rows", "horizon"):
        rows(con, "FROM forecast('m', 100000)")
    with refused("steps after"):
        forecasts(con, 1, source("SELECT 1 AS k, 21000000 AS t, 1 AS y"))
    with refused("steps together"):
        forecasts(con, 1, source("SELECT k, 1000000 AS t, 1 AS y FROM range(400) a(k)"))
    monkeypatch.setattr("sqlmine.data.series.panel.MAX_STEPS", 8)
    with refused("more than 8 steps"):
        fit(con, MANY, "trend", per="k")


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("backtest('m', 's', 10, folds := 4)", "fewer folds"),
        ("series_anomalies('m', level := 0.5)", "higher level"),
        ("series_acf('s', time := 't', value := 'y', per := 'k', lags := 50, diff := 1)", "fewer lags"),
        ("series_acf('s', time := 't', value := 'y', per := 'k')", "fewer lags"),  # twice the period that it finds
    ],
)
def test_a_result_is_refused_only_past_the_limit_on_rows(con, monkeypatch, call, advice):
    con.execute("CREATE TABLE s AS SELECT k, t, t % 12 AS y FROM range(1, 5) a(k), range(80) b(t) WHERE t < 20 * k")
    fit(con, algorithm="trend", per="k")
    for module in ("model.series.model", "functions.series.exploring"):
        monkeypatch.setattr(f"sqlmine.{module}._CHUNK", 15)
    count = len(rows(con, f"FROM {call}"))
    monkeypatch.setattr("sqlmine.model.series.reports.MAX_ROWS", count)
    assert len(rows(con, f"FROM {call}")) == count
    monkeypatch.setattr("sqlmine.model.series.reports.MAX_ROWS", count - 1)
    with refused(f"{count} rows", advice):
        rows(con, f"FROM {call}")
