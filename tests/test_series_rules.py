"""Calendars, gaps, repeated times, groups and fallbacks."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from series_support import fit, forecasts, put, seasonal, summary
from support import column, one, records, refused, rows, said, shared

ALGORITHMS = ["arima", "smoothing", "trend", "garch"]


def continues(con, time, steps=30, horizon=14, where="true"):
    """Train on the first times of an expression in `i`, check that the forecast has the next, and give the rhythm."""
    con.execute(f"""
        CREATE OR REPLACE TABLE whole AS
        SELECT {time} AS t, 5 + hash(i) % 7 AS y FROM (SELECT i::INTEGER AS i FROM range(200) r(i)) WHERE {where}""")
    fit(con, f"FROM (FROM whole ORDER BY t LIMIT {steps}) ORDER BY hash(t)", "trend")
    expected = rows(con, f"SELECT t::VARCHAR, typeof(t) FROM whole ORDER BY whole.t LIMIT {horizon} OFFSET {steps}")
    assert rows(con, f"SELECT t::VARCHAR, typeof(t) FROM forecast('m', {horizon})") == expected
    return summary(con)["frequency"], summary(con)["period"]


@pytest.mark.parametrize(
    ("time", "frequency", "period"),
    [
        ("last_day(DATE '2021-06-01' + to_months(i))", "month", 12),
        ("(DATE '2021-07-30' + to_months(i))::DATE", "month", 12),
        ("last_day(DATE '2001-03-01' + to_months(3 * i))", "quarter", 4),
        ("TIMESTAMP '1900-01-01 06:00' + to_years(i)", "year", 1),
        ("DATE '2024-01-03' + 7 * i", "week", 52),
        ("DATE '2024-01-03' + 28 * i", "4 weeks", 1),
        ("DATE '1969-12-20' + i", "day", 7),
        ("(TIMESTAMP '2024-01-01' + to_minutes(15 * i))::TIMESTAMP_NS", "15 minutes", 96),
        ("TIMESTAMPTZ '2024-03-29 12:00' + to_hours(i)", "hour", 24),
        ("TIMESTAMPTZ '2024-10-25 12:00' + to_hours(i)", "hour", 24),
        ("TIMESTAMPTZ '2024-10-26 12:00' + to_hours(i)", "hour", 24),
        ("TIMESTAMPTZ '2024-02-25' + to_days(i)", "day", 7),
        ("TIMESTAMPTZ '2044-03-15' + to_days(i)", "day", 7),
        ("TIMESTAMPTZ '2024-03-15 00:00+00' + to_hours(24 * i)", "day", 7),
        ("TIMESTAMPTZ '2020-01-01' + to_months(i)", "month", 12),
        ("strftime(DATE '2020-01-01' + to_months(i), '%Y%m')::INTEGER", "month", 12),
        ("strftime(DATE '2024-01-25' + i, '%Y%m%d')::BIGINT", "day", 7),
        ("(1900 + 5 * i)::SMALLINT", "5 steps", 1),
        ("(1900 + i)::DOUBLE", "step", 1),
    ],
)
def test_steps_follow_the_calendar(con, time, frequency, period):
    assert continues(con.execute("SET TimeZone = 'Europe/Berlin'"), time) == (frequency, period)


def test_weekday_series_skip_weekends_and_holidays_are_gaps(con):
    assert continues(con, "DATE '2024-01-01' + i", where="isodow(t) < 6 AND i <> 14") == ("weekday", 5)
    assert summary(con)["missing"] == 1


@settings(max_examples=10)
@given(st.dates(date(1950, 1, 1), date(2050, 1, 1)), st.sampled_from([1, 2, 3, 6]))
def test_month_ends_stay_month_ends(con, start, months):
    continues(con, f"last_day(DATE '{start}' + to_months({months} * i))", steps=5)


def test_a_model_keeps_its_time_zone(con):
    continues(con.execute("SET TimeZone = 'America/New_York'"), "TIMESTAMPTZ '2024-02-01' + to_days(i)")
    query = "SELECT epoch(t) FROM forecast('m', 20, source := 'FROM whole ORDER BY t LIMIT 33')"
    expected = column(con, query)
    assert column(con.execute("SET TimeZone = 'Asia/Tokyo'"), query) == expected


def test_the_adventure_works_series(con):
    source = shared("ssas/vTimeSeries.parquet")
    assert said(fit(con, source, time="TimeIndex", value="Amount", per="ModelRegion"), "YYYYMM")
    assert column(con, "SELECT status FROM series_summary('m')") == ["ok"] * 12
    for months in column(
        con, "SELECT list(TimeIndex) FROM forecast('m', 14) WHERE isfinite(upper) GROUP BY ModelRegion"
    ):
        ordinals = [month // 100 * 12 + month % 100 for month in sorted(months)]
        assert all(1 <= month % 100 <= 12 for month in months) and ordinals == list(
            range(ordinals[0], ordinals[0] + 14)
        )


def test_text_is_read_as_dates_and_numbers(con):
    fit(con, "SELECT (DATE '2024-01-01' + i::INTEGER)::VARCHAR AS t, (2 * i)::VARCHAR AS y FROM range(9) r(i)", "trend")
    assert rows(con, "SELECT t, round(forecast, 6) FROM forecast('m', 1)") == [(date(2024, 1, 10), 18)]
    with refused("'y'", "'many'"):
        fit(con, "SELECT 1 AS t, 'many' AS y")
    with refused("'t'", "DATE"):
        fit(con, "SELECT 'soon' AS t, 1 AS y")


@pytest.mark.parametrize(
    ("fill", "middle"), [(None, [None] * 2), (0, [0, 0]), ("previous", [2, 2]), ("linear", [4, 6])]
)
def test_gaps(con, fill, middle):
    fit(con, "FROM (VALUES (1, 1), (2, 2), (3, NULL), (5, 8), (NULL, 9), (6, NULL)) v(t, y)", fill=fill)
    assert one(con, "SELECT observations FROM mining.series") == [1, 2, *middle, 8]


def test_repeated_times(con):
    source = "FROM (VALUES (1, 1), (2, 2), (2, 4), (2, NULL), (3, 5)) v(t, y)"
    with refused("'t'", "at 2", "aggregate"):
        fit(con, source)
    for aggregate, merged in ("sum", 6), ("avg", 3):
        fit(con, source, name=aggregate, aggregate=aggregate)
        assert [1, merged, 5] in column(con, "SELECT observations FROM mining.series")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_bad_series_fall_back_and_leave_the_others_alone(con, algorithm):
    put(con, seasonal(60, 4))
    fit(con, algorithm=algorithm)
    alone = forecasts(con, 3)[0]
    con.execute("""
        CREATE TABLE mixed AS SELECT NULL AS k, t, y FROM s
        UNION ALL SELECT 'constant', t, 7 FROM s UNION ALL SELECT 'too_short', 5, 9
        UNION ALL SELECT 'empty', t, NULL FROM s UNION ALL SELECT 'irregular', t * t * t * t, t FROM s""")
    assert said(fit(con, "mixed", algorithm, per="k"), "constant", "last value")
    assert all(status == (k or "ok") for k, status in rows(con, "SELECT k, status FROM series_summary('m')"))
    found = dict(rows(con, "SELECT k, list(forecast ORDER BY t) FROM forecast('m', 3) GROUP BY k"))
    assert found == {
        None: list(alone),
        "constant": [7] * 3,
        "too_short": [9] * 3,
        "empty": [None] * 3,
        "irregular": [59] * 3,
    }
    for call in ("coefficients('m')", "series_anomalies('m')", "evaluate('m')", "backtest('m', 'mixed', 2)"):
        assert column(con, f"SELECT k FROM {call}") is not None


def test_groups_lead_in_their_own_types(con):
    put(con, seasonal(40, 4))
    con.execute("""
        CREATE TABLE g AS FROM s, (VALUES (10.5), (2.5)) a(status), (VALUES (DATE '2020-02-02'), (NULL)) b("日 期")""")
    fit(con, "g", per=["status", "日 期"])
    own = "'g', time := 't', value := 'y', per := ['status', '日 期']"
    calls = ["forecast('m', 2, source := 'g')", "series_summary('m')", "evaluate('m')", "backtest('m', 'g', 4)"]
    for call in [*calls, *(f"series_{name}({own})" for name in ("tests", "acf", "decompose"))]:
        described = [row[:2] for row in rows(con, f"DESCRIBE FROM {call}")]
        assert described[:2] == [("status", "DECIMAL(3,1)"), ("日 期", "DATE")]
        assert len({row[:2] for row in rows(con, f"FROM {call}")}) == 4
    assert len(records(con, "FROM model_cases('m', 'g', 2)")) == 40
    with refused("no series", "99"):
        rows(con, "FROM forecast('m', 1, source := 'SELECT * REPLACE (99 AS status) FROM g')")


def test_newer_rows_must_be_on_the_models_steps(con):
    continues(con, "DATE '2024-01-03' + 7 * i")
    with refused("2030-01-01", "week"):
        rows(con, "FROM forecast('m', 1, source := 'SELECT DATE ''2030-01-01'' AS t, 1 AS y')")
