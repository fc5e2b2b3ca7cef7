"""train_curve against SciPy's curve_fit."""

import numpy as np
import pytest
from linear_support import coefficients, predictions, put
from scipy.optimize import curve_fit
from support import column, one, refused, said, train

CURVES = {
    "exponential": (lambda x, a, b: a * np.exp(b * x), [-40, -0.05]),
    "power": (lambda x, a, b: a * x**b, [3, 0.6]),
    "logarithmic": (lambda x, a, b: a + b * np.log(x), [-5, 8]),
    "logistic": (lambda x, a, b, c: a / (1 + np.exp(-b * (x - c))), [50, 0.2, 35]),
}


def fit(con, source="t", **options):
    return train(con, source, algorithm="curve", **{"target": "y", "holdout": 0} | options)


@pytest.mark.parametrize("method", CURVES)
@pytest.mark.parametrize("count", [200, 30_000])
def test_the_formula_is_found_and_matches_scipy(con, method, count):
    (formula, truth), random = CURVES[method], np.random.default_rng(0)
    x, w, new = random.uniform(1, 60, count), random.uniform(0.5, 2, count), np.array([0.5, 20, 90])
    y = formula(x, *truth) + random.standard_normal(count)
    put(con, "t", x[:, None], y=y, w=w)
    put(con, "new", new[:, None])
    row = fit(con, weight="w")
    assert said(row, f"Chose method := '{method}'") and not said(row, "converge")
    expected, covariance = curve_fit(formula, x, y, truth, w**-0.5, xtol=1e-14, ftol=1e-14)
    estimates, errors, _ = coefficients(con, "abc"[: len(truth)])
    assert estimates == pytest.approx(expected, rel=1e-6)
    assert errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-4)
    assert predictions(con) == pytest.approx(formula(new, *expected), rel=1e-6)


@pytest.mark.parametrize("method", CURVES)
def test_exact_rows_and_wild_new_ones(con, method):
    formula, truth = CURVES[method]
    put(con, "t", np.arange(1.0, 60, 6)[:, None], y=formula(np.arange(1.0, 60, 6), *truth))
    assert not said(fit(con, method=method), "converge")
    assert coefficients(con, "abc"[: len(truth)])[0] == pytest.approx(truth, rel=1e-9)
    put(con, "new", np.array([[-1e308], [0], [1e-300], [1e308]]))
    assert np.isfinite(predictions(con)).all()


def test_growth_over_dates_and_unknown_values(con):
    con.execute("""CREATE TABLE t AS SELECT if(i = 5, NULL, DATE '2024-01-01' + i::INTEGER) AS day, 10 * 1.1 ^ i AS y
                   FROM range(30) AS t(i)""")
    assert said(fit(con, method="exponential"), "Skipped 1 rows", "'day'")
    assert one(con, "SELECT predict('m', {day: DATE '2024-02-10'})") == pytest.approx(10 * 1.1**40)
    assert one(con, "SELECT predict('m', {day: NULL})") == pytest.approx(one(con, "SELECT avg(y) FROM t"))
    assert column(con, "SELECT caption FROM model_content('m')") == ["y = a * exp(b * day)", "a", "b"]
    [entry] = one(con, "SELECT explain_prediction('m', {day: DATE '2024-01-01'})")
    assert entry["contribution"] + one(con, "SELECT avg(y) FROM t") == pytest.approx(10)


def test_mistakes_are_refused(people):
    with refused("single number", "'age', 'income'", "features"):
        fit(people, "SELECT age, income, spend AS y FROM people")
    with refused("single number", "'region' is not one"):
        fit(people, "SELECT region, spend AS y FROM people")
    with refused("'power'", "above 0", "down to -10"):
        fit(people, "SELECT age - 30 AS x, spend AS y FROM people", method="power")
    with refused("'logistic'", "more different values", "2"):
        fit(people, "SELECT buys, spend AS y FROM people", method="logistic")
