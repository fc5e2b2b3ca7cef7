"""ARIMA against R's published fits, the textbook and statsmodels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from series_support import estimates, fit, forecasts, put, seasonal, summary
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.stattools import adfuller
from support import one, records, refused, rows, said, shared

from sqlmine.assess.stationarity import adf
from sqlmine.forms.arima.filter import GAP_BUDGET, Filter, reach_of
from sqlmine.forms.arima.form import _predict

AIRLINE = {"pdq": [0, 1, 1], "seasonal_pdq": [0, 1, 1]}
PUBLISHED = [
    ("AirPassengers", {"pdq": [2, 1, 1], "seasonal_pdq": [0, 1, 0]}, [0.5960, 0.2143, -0.9819], -504.92, 1017.85),
    ("AirPassengers", AIRLINE | {"log": True}, [-0.4018, -0.5569], 244.7, -483.4),
    ("USAccDeaths", AIRLINE, [-0.4303, -0.5528], -425.44, 856.88),
    ("Nile", {"pdq": [1, 1, 1]}, [0.2544, -0.8741], -630.63, 1267.25),
    ("WWWusage", {"pdq": [1, 1, 1]}, [0.6504, 0.5256], -254.15, 514.3),
    ("LakeHuron", {"pdq": [2, 0, 0]}, [1.0436, -0.2495, 579.0473], -103.63, 215.27),
    ("LakeHuron", {"pdq": [0, 1, 0]}, [], -109.11, 220.22),
    ("lh", {"pdq": [1, 0, 1]}, [0.4522, 0.1982, 2.4101], -28.76, 65.52),
    ("lh", {"pdq": [3, 0, 0]}, [0.6448, -0.0634, -0.2198, 2.3931], -27.09, 64.18),
    ("presidents", {"pdq": [1, 0, 0]}, [0.8242, 56.1505], -416.89, 839.78),
]


def fit_classic(con, name, **options):
    time = "t" if name in ("WWWusage", "lh") else "date"
    return fit(con, shared(f"series/{name}.csv"), time=time, value="value", **options)


@pytest.mark.parametrize(("name", "options", "coefficients", "likelihood", "aic"), PUBLISHED)
def test_published_fits(con, name, options, coefficients, likelihood, aic):
    fit_classic(con, name, **options)
    assert list(estimates(con).values()) == pytest.approx(coefficients, abs=0.002)
    assert [summary(con)["log_likelihood"], summary(con)["aic"]] == pytest.approx([likelihood, aic], abs=0.02)


@pytest.mark.parametrize(
    ("name", "options", "method"),
    [
        ("AirPassengers", {"log": True}, "ARIMA(0,1,1)(0,1,1)[12], on logarithms"),
        ("USAccDeaths", {}, "ARIMA(0,1,1)(0,1,1)[12]"),
        ("Nile", {}, "ARIMA(1,1,1)"),
        ("WWWusage", {}, "ARIMA(1,1,1)"),
        ("lynx", {}, "ARIMA(2,0,2)"),
    ],
)
def test_automatic_orders(con, name, options, method):
    fit_classic(con, name, **options)
    assert summary(con)["method"] == method


def test_the_textbook(con):
    source = shared("textbook/arima_data.csv")
    tests = "SELECT test, [statistic, p_value] FROM series_tests(?, time := '日期', value := '销量', diff := ?)"
    levels, changes = (dict(rows(con, tests, source, diff)) for diff in (0, 1))
    assert levels["adf"] == pytest.approx([1.813771, 0.998376], abs=1e-6)
    assert changes["adf"] == pytest.approx([-3.156056, 0.022673], abs=1e-6)
    assert changes["ljung_box"] == pytest.approx([11.304022, 0.00077339], abs=1e-6)
    fit(con, source, time="日期", value="销量", pdq=[0, 1, 1], drift=True)
    means, errors = forecasts(con, 5)
    assert means == pytest.approx([4873.9665, 4923.9226, 4973.8787, 5023.8348, 5073.7908], abs=0.05)
    assert errors == pytest.approx([73.0857, 142.3268, 187.5428, 223.8028, 254.9571], abs=0.05)


@given(st.integers(7, 120), st.sampled_from([0, 0.9, 1]), st.integers(0, 999))
def test_adf_chooses_the_lags_that_statsmodels_does(steps, memory, seed):
    noise = np.random.default_rng(seed).standard_normal(steps)
    y = 1000 + np.convolve(noise, memory ** np.arange(steps))[:steps] + np.sin(np.arange(steps))
    assert np.ravel(adf(y[None] - y.mean(), np.zeros(1))) == pytest.approx(adfuller(y, result_object=False)[:3])


@given(st.tuples(*[st.integers(0, 2)] * 5, st.integers(0, 1), st.integers(2, 5)), st.integers(0, 999), st.booleans())
def test_the_filter_agrees_with_a_plain_kalman_filter(order, seed, gaps):
    p, q, sp, sq, d, sd, period = order
    period, random = period + 1, np.random.default_rng(seed)  # statsmodels refuses lags that coincide
    coefficients, y = random.uniform(-0.45, 0.45, (4, 2)), random.standard_normal(80).cumsum()
    y[70:] = np.nan
    y[1:30][gaps & (random.random(29) < 0.15)] = y[60 : 60 + 2 * gaps] = np.nan
    orders = np.array([[*order[:-1], period]])
    room = Filter.sized(reach_of(orders)[0], len(y))
    _predict(y, np.array([0, len(y)]), orders, coefficients[None], GAP_BUDGET, room)
    twin = SARIMAX(y, order=(p, d, q), seasonal_order=(sp, sd, sq, period), initial_variance=1e8)
    twin = twin.filter([*(c for row, size in zip(coefficients, order, strict=False) for c in row[:size]), 1])
    assert room.means[45:] == pytest.approx(twin.forecasts[0, 45:], abs=1e-3)
    assert room.variances[45:] == pytest.approx(twin.forecasts_error_cov[0, 0, 45:], rel=1e-4)


def test_regressors_and_gaps_agree_with_statsmodels(con):
    random = np.random.default_rng(1)
    x = random.standard_normal(205) + 5
    y = 10 + 3 * x + np.convolve(random.standard_normal(205), 0.6 ** np.arange(20))[:205]
    y[[7, 50, 51, 198]] = y[200:] = np.nan
    put(con, y, x=x)
    fit(con, pdq=[1, 0, 0], regressors="X")
    design = np.column_stack([np.ones(205), x])
    twin = SARIMAX(y[:200], design[:200], (1, 0, 0)).fit(disp=False, cov_type="approx", pgtol=1e-9, factr=1)
    assert estimates(con) == pytest.approx(dict(zip(["(intercept)", "x", "ar1"], twin.params, strict=False)), abs=1e-3)
    assert list(estimates(con, "std_error").values()) == pytest.approx(twin.bse[[2, 0, 1]], rel=0.01)
    ahead = twin.get_forecast(5, exog=design[200:])
    for source in ("s", "SELECT t, x FROM s WHERE t >= 200"):
        expected = np.array([ahead.predicted_mean, ahead.se_mean])
        assert forecasts(con, 5, f", source := '{source}'") == pytest.approx(expected, abs=2e-3)
    with refused("'x'", "at 205", "source"):
        forecasts(con, 6, ", source := 's'")


def test_a_mixed_model_is_not_left_at_a_lesser_optimum(con):
    y = 60 * np.array([0.8, 0.8, 0.85, 0.9, 1.1, 1.6, 0.95])[np.arange(400) % 7]
    y += 4 * np.random.default_rng(0).standard_normal(400)
    x = (np.arange(400) % 7 == 5) * 1.0
    put(con, y, x=x)
    fit(con, pdq=[1, 1, 1], regressors="x")
    twin = SARIMAX(y, x, (1, 1, 1), simple_differencing=True)
    optima = [twin.fit([30, *start, 60], disp=False).llf for start in ((-0.7, 0.9), (0.2, -0.9))]
    assert summary(con)["log_likelihood"] >= max(optima) - 0.02


def test_newer_observations_move_the_forecast_without_a_new_fit(con):
    y = np.random.default_rng(2).standard_normal(60)
    put(con, y)
    fit(con, "FROM s WHERE t < 50", pdq=[1, 0, 0])
    ar, mean = estimates(con).values()
    [row] = records(con, "FROM forecast('m', 1, source := 'FROM s WHERE t >= 55')")
    assert (row["t"], row["forecast"]) == (60, pytest.approx(mean + ar * (y[-1] - mean)))
    assert one(con, "SELECT t FROM forecast('m', 1, source := 'FROM s LIMIT 0')") == 50


@pytest.mark.parametrize("period", [7, 24, 168, 365])
def test_the_period_of_an_integer_series_is_found(con, period):
    y = seasonal(max(5 * period, 100), period)
    put(con, y[:-period])
    fit(con)
    assert summary(con)["period"] == period
    assert np.abs(forecasts(con, period)[0] - y[-period:]).mean() < 1.3


def test_random_walks_and_noise_get_no_period(con):
    noise = np.random.default_rng(3).standard_normal((200, 90))
    noise[::2] = noise[::2].cumsum(axis=1)
    put(con, noise.ravel(), k=np.arange(noise.size) // 90)
    fit(con, per="k")
    assert one(con, "SELECT count(*) FROM series_summary('m') WHERE period > 1") <= 2


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e10)])
def test_units_do_not_matter(con, scale, offset):
    put(con, seasonal(60, 4))
    fit(con, period=4, **AIRLINE)
    plain = forecasts(con, 4)
    put(con, seasonal(60, 4) * scale + offset)
    fit(con, period=4, **AIRLINE)
    assert (forecasts(con, 4) - [[offset], [0]]) / scale == pytest.approx(plain, rel=1e-4)


@pytest.mark.parametrize("algorithm", ["arima", "smoothing", "trend"])
def test_a_straight_line_goes_on(con, algorithm):
    put(con, 3.0 + 2 * np.arange(30))
    fit(con, algorithm=algorithm)
    assert forecasts(con, 3)[0] == pytest.approx([63, 65, 67])
    assert rows(con, "FROM series_anomalies('m')") == []


def test_a_long_series_with_many_gaps_says_that_it_was_approximated(con):
    y = seasonal(5000, 365)
    y[400::97] = np.nan
    put(con, y)
    assert said(fit(con, period=365, pdq=[0, 0, 0], seasonal_pdq=[0, 1, 0]), "gaps", "approximate")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"pdq": [1, 1]}, ["pdq", "[p, d, q]"]),
        ({"pdq": [0, 2, 1], "drift": True}, ["drift", "difference"]),
        ({"seasonal_pdq": [0, 1, 1]}, ["period"]),
        ({"log": True}, ["'y'", "logarithm"]),
        ({"regressors": ["y"]}, ["'y'", "twice"]),
        ({"holdout": 40}, ["holdout", "nothing"]),
        ({"time": None}, ["time :="]),
        ({"value": "yy"}, ["'yy'", "Did you mean 'y'"]),
    ],
)
def test_bad_options_are_refused(con, options, words):
    put(con, np.random.default_rng(0).standard_normal(40))
    with refused(*words):
        fit(con, **options)
