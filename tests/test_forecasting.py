"""Smoothing, trends, GARCH, and the functions that judge and explore series."""

import numpy as np
import pytest
from arch import arch_model
from series_support import estimates, fit, forecasts, put, seasonal, summary
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.seasonal import STL, seasonal_decompose
from statsmodels.tsa.stattools import acf, adfuller, kpss, pacf
from support import column, one, refused, rows

OWN = "'s', time := 't', value := 'y'"


@pytest.mark.parametrize(
    ("method", "options"),
    [("simple", {}), ("holt", {"trend": "add"}), ("damped", {"trend": "add", "damped_trend": True})],
)
def test_smoothing_is_as_likely_as_that_of_statsmodels(con, method, options):
    random = np.random.default_rng(0)
    y = (
        50
        + (random.standard_normal(120) + 0.2 * random.standard_normal(120).cumsum()).cumsum()
        + random.normal(size=120)
    )
    put(con, y)
    fit(con, algorithm="smoothing", method=method)
    twin = ETSModel(y, **options).fit(disp=False)
    assert summary(con)["log_likelihood"] == pytest.approx(twin.llf, abs=0.05)
    assert forecasts(con, 5)[0] == pytest.approx(twin.forecast(5), abs=0.1)


def test_fixed_weights_and_moving_averages(con):
    y = seasonal(200, 1)
    put(con, y)
    fit(con, algorithm="smoothing", method="simple", alpha=0.3)
    means, errors = forecasts(con, 3)
    assert means == pytest.approx([0.3 * 0.7 ** np.arange(200) @ y[::-1]] * 3)
    assert (errors / errors[0]) ** 2 == pytest.approx([1, 1.09, 1.18])
    fit(con, algorithm="smoothing", method="moving_average", span=5)
    assert forecasts(con, 2)[0] == pytest.approx([y[-5:].mean()] * 2)


@pytest.mark.parametrize("method", ["auto", "holt_winters"])
@pytest.mark.parametrize("seasonality", ["additive", "multiplicative"])
def test_holt_winters_finds_the_kind_of_season(con, method, seasonality):
    t = np.arange(132)
    wave = np.sin(t * np.pi / 6)
    truth = 100 + 2 * t + (40 * wave if seasonality == "additive" else (100 + 2 * t) * 0.3 * wave)
    put(con, truth[:120] + np.random.default_rng(0).standard_normal(120))
    fit(con, algorithm="smoothing", method=method, period=12)
    assert summary(con)["method"] == f"holt_winters, {seasonality}"
    assert forecasts(con, 12)[0] == pytest.approx(truth[120:], rel=0.015)


def test_trends_are_least_squares(con):
    y, t = seasonal(50, 1), np.arange(53)
    put(con, y)
    fit(con, algorithm="trend", method="polynomial", degree=3)
    polynomial, covariance = np.polyfit(t[:50], y, 3, cov=True)
    assert list(estimates(con).values()) == pytest.approx(polynomial[::-1], rel=1e-5)
    assert list(estimates(con, "std_error").values()) == pytest.approx(np.sqrt(np.diag(covariance))[::-1], rel=1e-5)
    noise, ahead = ((y - np.polyval(polynomial, t[:50])) ** 2).sum() / 46, np.vander(t[50:], 4)
    assert forecasts(con, 3)[1] == pytest.approx(np.sqrt(noise + np.diag(ahead @ covariance @ ahead.T)), rel=1e-5)
    fit(con, algorithm="trend", method="exponential")
    assert forecasts(con, 3)[0] == pytest.approx(np.exp(np.polyval(np.polyfit(t[:50], np.log(y), 1), t[50:])))


@pytest.mark.parametrize("method", ["linear", "polynomial", "exponential"])
@pytest.mark.parametrize("seasonality", ["additive", "multiplicative"])
def test_trends_with_seasons_are_recovered(con, method, seasonality):
    t = np.arange(50)
    trend = {"linear": 20 + t, "polynomial": 20 + 0.1 * t * t, "exponential": 20 * 1.05**t}[method]
    wave = np.array([3, -1, 2, -4])[t % 4]
    truth = trend + wave if seasonality == "additive" else trend * (1 + wave / 10)
    put(con, np.where(t == 9, np.nan, truth)[:42])
    fit(con, algorithm="trend", method=method, seasonality=seasonality, period=4)
    assert forecasts(con, 8)[0] == pytest.approx(truth[42:], rel=1e-6)


@pytest.mark.parametrize(("method", "p", "q"), [("garch", 1, 1), ("arch", 1, 0), ("arch", 3, 0)])
def test_garch_agrees_with_arch(con, method, p, q):
    y, variance = np.random.default_rng(0).standard_normal(1500), 1.0
    for t in range(len(y)):
        y[t] *= np.sqrt(variance)
        variance = 0.1 + 0.15 * y[t] ** 2 + 0.75 * variance
    put(con, y / 100)
    fit(con, algorithm="garch", method=method, p=p)
    twin = arch_model(y, p=p, q=q).fit(disp="off")
    assert list(estimates(con).values())[2:] == pytest.approx(twin.params.to_numpy()[2:], abs=1e-3)
    errors = np.array(list(estimates(con, "std_error").values())) * [100, 100**2, *[1] * (p + q)]
    assert errors == pytest.approx(twin.std_err.to_numpy(), rel=0.01)
    assert summary(con)["log_likelihood"] - len(y) * np.log(100) == pytest.approx(twin.loglikelihood, abs=0.01)
    assert (100 * forecasts(con, 6)[1]) ** 2 == pytest.approx(
        twin.forecast(horizon=6).variance.to_numpy()[-1], rel=1e-3
    )


def test_garch_keeps_its_weights_within_bounds(con):
    y = np.random.default_rng(0).standard_normal(400) * 1.02 ** np.arange(400)
    put(con, y)
    fit(con, algorithm="garch", p=2, q=2)
    weights = list(estimates(con).values())[2:]
    assert min(weights) >= 0 and sum(weights) == pytest.approx(1)
    twin = arch_model(y / y.std(), p=2, q=2).fit(disp="off", show_warning=False)
    assert summary(con)["log_likelihood"] + 400 * np.log(y.std()) > twin.loglikelihood - 0.01


@pytest.mark.parametrize("kind", ["prices", "outlier"])
def test_garch_is_as_likely_as_arch_where_there_are_several_optima(con, kind):
    if kind == "prices":
        y = 100 + np.random.default_rng(21).standard_normal(600).cumsum()
    else:
        y = (random := np.random.default_rng(14)).standard_normal(400)
        y[random.integers(400)] = random.choice([10, 20, 40])
    put(con, y := (y - y.mean()) / y.std())
    fit(con, algorithm="garch")
    assert summary(con)["log_likelihood"] > arch_model(y).fit(disp="off").loglikelihood - 0.01


def test_a_long_series_is_not_smoothed_as_its_start_would_be(con):
    noise = np.random.default_rng(0).standard_normal((2, 12_000))
    y = 500 + noise[0] + np.where(np.arange(12_000) > 4000, noise[1], 0).cumsum()
    put(con, y)
    fit(con, algorithm="smoothing", method="simple", period=1)
    assert summary(con)["log_likelihood"] == pytest.approx(ETSModel(y).fit(disp=False).llf, abs=0.05)


def test_a_moving_average_forgets_a_huge_value(con):
    put(con, np.array([1, 2, 1e30, *range(10)]))
    fit(con, algorithm="smoothing", span=3)
    assert forecasts(con, 1)[0] == [8]


def test_the_holdout_is_the_last_steps_and_the_fit_never_sees_it(con):
    y = seasonal(68, 4)
    put(con, y)
    fit(con, "FROM s WHERE t < 60", period=4)
    before, mae = estimates(con), np.abs(forecasts(con, 8)[0] - y[60:]).mean()
    query, naive = (
        "SELECT * EXCLUDE (metric) FROM evaluate('m' {}) WHERE metric = 'mae'",
        np.abs(np.tile(y[56:60], 2) - y[60:]),
    )
    assert rows(con, query.format(", source := 's'")) == [
        (pytest.approx(mae), pytest.approx(naive.mean()), "source", 8)
    ]
    row = fit(con, period=4, holdout=8)
    assert (row["training_rows"], row["holdout_rows"], estimates(con)) == (60, 8, before)
    assert rows(con, query.format("")) == [(pytest.approx(mae), pytest.approx(naive.mean()), "holdout", 8)]
    assert one(con, "SELECT t FROM forecast('m', 1)") == 68
    assert fit(con, holdout=0.25)["holdout_rows"] == 17


def test_a_backtest_is_a_holdout_at_each_origin(con):
    put(con, seasonal(80, 4))
    expected = []
    for fold, end in (1, 75), (2, 80):
        fit(con, f"FROM s WHERE t < {end}", "smoothing", holdout=5)
        expected += rows(con, f"SELECT {fold}, metric, value, baseline FROM evaluate('m')")
    assert rows(con, "FROM backtest('m', 's', horizon := 5, folds := 2)") == expected
    with refused("folds", "80"):
        rows(con, "FROM backtest('m', 's', 40)")


def test_anomalies_and_the_whiteness_of_residuals(con):
    y = np.random.default_rng(0).standard_normal(100)
    y[70] = 9
    put(con, y)
    fit(con, pdq=[0, 0, 0])
    assert rows(con, "SELECT t, value FROM series_anomalies('m', level := 0.999)") == [(70, 9)]
    assert summary(con)["ljung_box_p"] == pytest.approx(acorr_ljungbox(y, [10])["lb_pvalue"].item())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("period", "lags", "scale"), [(2, 5, 1), (7, 15, 1e200), (12, 45, 1), (52, 45, 1)])
def test_exploring_agrees_with_statsmodels(con, period, lags, scale):
    lengths = [2 * period + 91, 30 * period + 3, 2 * period + 91, max(2 * period, 2 * lags + 2)]
    series = [seasonal(steps, period, seed) for seed, steps in enumerate(lengths)]
    steps = np.concatenate([np.arange(length) for length in lengths])
    put(con, np.concatenate(series) * scale, t=steps, k=np.repeat(range(4), lengths))

    def found(function, columns, options):
        table = np.array(rows(con, f"SELECT k, {columns} FROM series_{function}({OWN}, per := 'k', {options})"), float)
        return [table[table[:, 0] == k, 1:].T for k in range(4)]

    for y, ours in zip(series, found("acf", "acf, pacf", f"lags := {lags}"), strict=True):
        assert ours == pytest.approx(np.array([acf(y, nlags=lags), pacf(y, lags, "ldb")])[:, 1:])
    for y, ours in zip(series, found("tests", "statistic, p_value, lags", "lags := 3"), strict=True):
        theirs = [tuple(adfuller(y))[:3], tuple(kpss(y))[:3], [*acorr_ljungbox(y, [3]).iloc[0], 3]]
        assert ours == pytest.approx(np.transpose(theirs))
    jump = 1 + period // 25
    for method, seasonality, twin in (
        ("stl", "additive", lambda y: STL(y, period, trend_jump=jump, low_pass_jump=jump).fit()),
        ("classical", "additive", lambda y: seasonal_decompose(y, period=period)),
        ("classical", "multiplicative", lambda y: seasonal_decompose(y, "multiplicative", period=period)),
    ):
        options = f"period := {period}, method := '{method}', seasonality := '{seasonality}'"
        for y, ours in zip(series, found("decompose", "trend, season, remainder", options), strict=True):
            parts = twin(y * scale)
            theirs = np.array([parts.trend, parts.seasonal, parts.resid])
            np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9 * np.nanmax(theirs))


@pytest.mark.parametrize("y", [np.arange(20.0), 1e6 + 0.1 * np.arange(8), np.append(np.full(29, 0.3), 5)])
def test_adf_does_not_fit_rounding(con, y):
    put(con, y)
    assert one(con, f"SELECT conclusion FROM series_tests({OWN}) WHERE test = 'adf'") == "undefined"


def test_the_differences_of_a_line_are_constant_despite_rounding(con):
    put(con, 3 + 0.1 * np.arange(60))
    assert column(con, f"SELECT conclusion FROM series_tests({OWN}, diff := 1)") == ["constant"] * 3
    assert column(con, f"SELECT DISTINCT acf FROM series_acf({OWN}, diff := 1)") == [None]
    put(con, 1e12 + np.random.default_rng(0).standard_normal(60).cumsum())
    assert one(con, f"SELECT conclusion FROM series_tests({OWN}, diff := 1) WHERE test = 'adf'") == "stationary"


def test_exploring_series_with_nothing_to_find(con):
    put(con, np.arange(20.0))
    odd = "$$FROM s, (VALUES (0), (1), (2)) v(k) SELECT k, t, if(k, y, NULL) AS y WHERE k < 2 OR t < 2$$"
    odd += ", time := 't', value := 'y', per := 'k'"
    assert column(con, f"SELECT conclusion FROM series_tests({odd}, diff := 2) WHERE test = 'kpss'") == [
        "too short",
        "constant",
        "too short",
    ]
    assert rows(con, f"SELECT DISTINCT k, acf FROM series_acf({odd}, diff := 2)") == [(1, None)]
    assert column(con, f"SELECT count(trend) FROM series_decompose({odd}, period := 4) GROUP BY k ORDER BY k") == [
        0,
        20,
        0,
    ]
    put(con, np.ones(20))
    assert column(con, f"SELECT conclusion FROM series_tests({OWN})") == ["constant"] * 3
    with refused("two whole cycles", "period"):
        rows(con, f"FROM series_decompose({OWN})")
