"""train_linear against NIST's certified values, statsmodels and scikit-learn."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from linear_support import category, coefficients, numbers, predictions, put
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from support import column, one, refused, rows, said, shared, train

from sqlmine.data.dataset import Cases, Piece
from sqlmine.data.inputs import Inputs
from sqlmine.forms.linear.design import Design
from sqlmine.learners.linear import factoring

NIST = {"norris": 1, "pontius": 2, "noint1": 1, "noint2": 1, "longley": 1, "filip": 10}
NIST |= {f"wampler{i}": 5 for i in range(1, 6)}
TERMS = ["(intercept)", "x0", "x1", "x2", "x3"]


def fit(con, source="t", **options):
    return train(con, source, algorithm="linear", **{"target": "y", "holdout": 0} | options)


@pytest.fixture
def xy(con):
    """The table t, and the features of `new`."""
    (x, z), (new, _) = numbers(300), numbers(40, seed=1)
    y = z @ [1, -2, 0, 0.5] + 7 + np.random.default_rng(5).standard_normal(300)
    put(con, "t", x, y=y)
    put(con, "new", new)
    return x, y, new


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(con, name):
    certified = np.array(rows(con, "FROM read_csv(?)", shared("nist/certified_coefficients.csv")), object)
    expected, errors = certified[certified[:, 0] == name, 2:].astype(float).T
    fit(con, shared(f"nist/{name}.csv"), degree=NIST[name], intercept=not name.startswith("noint"))
    found = np.array(rows(con, "SELECT estimate, std_error FROM coefficients('m')")).T
    assert found[0] == pytest.approx(expected, rel=1e-5 if name == "wampler5" else 1e-7, abs=0)
    assert found[1] == pytest.approx(errors, rel=1e-7, abs=0 if errors.all() else 1e-8)


@pytest.fixture
def reflections(monkeypatch):
    """The tables that have fallen back on Householder's reflections."""
    reflected, tables = factoring.reflected, []
    monkeypatch.setattr(factoring, "reflected", lambda rows, *rest: tables.append(rows) or reflected(rows, *rest))
    return tables


@pytest.mark.parametrize("name", NIST)
def test_cholesky_qr_keeps_the_digits_of_reflections(con, monkeypatch, reflections, name):
    """Repeating a table's rows leaves its coefficients as they were."""
    certified = rows(con, "FROM read_csv(?)", shared("nist/certified_coefficients.csv"))
    expected, path = np.array([row[2] for row in certified if row[0] == name]), shared(f"nist/{name}.csv")
    con.execute(f"CREATE TABLE t AS SELECT n.* FROM '{path}' n, range(30000 // (SELECT count(*) FROM '{path}'))")

    def digits():
        fit(con, degree=NIST[name], intercept=not name.startswith("noint"))
        found = np.array(column(con, "SELECT estimate FROM coefficients('m')"))
        return -np.log10(np.abs(found / expected - 1).max() + 1e-15)

    quick = digits()
    assert not reflections
    monkeypatch.setattr(factoring, "LARGE", np.inf)
    assert quick > max(min(digits(), 12) - 1, 5 if name == "wampler5" else 7) and reflections


@pytest.mark.parametrize(
    ("other", "reflects"),
    [
        ("x0 + 1e-6 * x1", False),
        ("x1 + 1e7 * if(rowid = 12345, 1, 0)", True),  # only a row outside the sample ties the two
    ],
)
def test_a_large_table_is_reflected_if_its_sample_misleads(con, reflections, other, reflects):
    z = np.random.default_rng(0).standard_normal((30_000, 3))
    z[12345, 0] = 1e7 * reflects
    put(con, "plain", z[:, :2], y=z[:, 2])
    con.execute(f"CREATE TABLE t AS SELECT x0, {other} AS x1, y FROM plain")
    fit(con, "SELECT *, x0 - x1 AS same FROM t")
    found = np.array(rows(con, "FROM t"))
    expected = sm.OLS(found[:, 2], sm.add_constant(found[:, :2])).fit()
    assert coefficients(con, TERMS[:3])[:2] == pytest.approx(np.array([expected.params, expected.bse]), rel=1e-7)
    assert bool(reflections) == reflects


def test_numbers_that_stay_in_place_give_the_fit_of_those_that_are_copied(con):
    x = np.random.default_rng(0).integers(-99, 99, (70_000, 5)).astype(float)
    x[69_000, 1], x[69_001, 2] = np.inf, np.nan
    put(con, "t", x[:, :4], y=x[:, 4] + x[:, 0])
    fit(con)
    copies = ", ".join(f"try_cast({name} AS INTEGER) AS {name}" for name in ("x1", "x2", "x3"))
    fit(con, f"SELECT * REPLACE ({copies}) FROM t", name="copied")
    terms = [*TERMS, "x1 is unknown", "x2 is unknown"]
    assert coefficients(con, terms) == pytest.approx(coefficients(con, terms, "copied"), rel=1e-9)


def test_weights_categories_and_unknowns_match_statsmodels_over_many_blocks(con):
    count, random = 150_000, np.random.default_rng(3)
    (x, z), (c, levels), (d, more) = numbers(count), category(count), category(count, 3, seed=1)
    y, w = z[:, 0] / 100 + levels[:, 1] + random.standard_normal(count), random.random(count)
    blank = random.random(count) < 0.1
    put(con, "t", x, c=c, d=np.where(blank, None, d), y=y, w=w)
    fit(con, weight="w")
    expected = sm.WLS(y, sm.add_constant(np.column_stack([x, levels, more * ~blank[:, None], blank])), w).fit()
    found = coefficients(con, [*TERMS, "c = v1", "c = v2", "c = v3", "d = v1", "d = v2", "d is unknown"])
    assert found == pytest.approx(np.array([expected.params, expected.bse, expected.pvalues]), rel=1e-6)


@given(
    st.integers(1, 300), st.integers(0, 30), st.lists(st.integers(0, 5), max_size=3), st.integers(0, 99), st.booleans()
)
def test_the_factor_has_the_products_of_the_rows(count, width, levels, seed, large):
    random = np.random.default_rng(seed)
    codes = random.integers(-1, 6, (len(levels), count), np.int32)
    cases = Cases(Inputs(random.standard_normal((width, count)), codes), np.empty(0), random.random(count))

    class Twice:
        executor = SimpleNamespace(check=lambda: None)

        def __len__(self):
            return 2 * count * factoring.LARGE * large

        def reduce_in_place(self, work, merge):
            return merge(work(Piece.of(cases)), work(Piece.of(cases)))

    none = np.empty((0, 2), np.int64)
    design = Design(np.zeros(width), np.ones(width), none, none.ravel(), np.array(levels, np.int64))
    indicators = (np.eye(n + 2)[np.minimum(own, n) + 1] for own, n in zip(codes, levels, strict=True))
    whole = np.column_stack([np.ones(count), cases.inputs.numbers.T, *indicators])
    factor = factoring.factor_of(Twice(), design, Piece.unlabelled, cases)
    assert factor.T @ factor == pytest.approx(2 * whole.T * cases.weights @ whole, abs=1e-8)


def scaled(*steps):
    return make_pipeline(StandardScaler(), *steps)


@pytest.mark.parametrize(
    ("options", "library"),
    [
        ({}, LinearRegression()),
        ({"intercept": False}, LinearRegression(fit_intercept=False)),
        ({"degree": 3}, scaled(PolynomialFeatures(3), LinearRegression())),
        ({"l2": 30}, scaled(Ridge(30))),
        ({"method": "ridge", "l2": 30, "standardize": False}, Ridge(30)),
        ({"l2": 30, "standardize": False, "intercept": False}, Ridge(30, fit_intercept=False)),
        ({"method": "lasso", "l1": 0.1}, scaled(Lasso(0.1, tol=1e-14))),
        ({"l1": 0.1, "standardize": False}, Lasso(0.1, tol=1e-14)),
        ({"l1": 0.1, "l2": 30}, scaled(ElasticNet(0.2, l1_ratio=0.5, tol=1e-14))),
        ({"method": "pcr", "components": 2}, scaled(PCA(2), LinearRegression())),
        ({"method": "pls", "components": 2}, PLSRegression(2)),
        ({"method": "pls", "components": 3, "standardize": False}, PLSRegression(3, scale=False)),
    ],
    ids=str,
)
def test_scores_equal_the_librarys(con, xy, options, library):
    x, y, new = xy
    fit(con, **options)
    assert predictions(con) == pytest.approx(library.fit(x, y).predict(new), rel=1e-7)
    if "degree" not in options:
        shown = coefficients(con, TERMS[1 - options.get("intercept", True) :])[0]
        assert sm.add_constant(new)[:, -len(shown) :] @ shown == pytest.approx(predictions(con))


def test_ridge_has_the_posteriors_standard_errors(con, xy):
    x, y, _ = xy
    fit(con, l2=50)
    x = sm.add_constant(x)
    inverse = np.linalg.inv(x.T @ x + np.diag(50 * x.var(axis=0)))
    variance = np.sum((y - x @ inverse @ x.T @ y) ** 2) / (len(y) - np.trace(inverse @ x.T @ x))
    assert coefficients(con, TERMS)[1] == pytest.approx(np.sqrt(variance * np.diag(inverse)))


@pytest.mark.parametrize("method", ["ridge", "lasso", "pcr", "pls"])
def test_what_is_chosen_is_said_and_beats_least_squares_on_few_rows(con, method):
    (x, z), (new, fresh) = numbers(50, 40), numbers(500, 40, seed=1)
    put(con, "t", x, y=3 * z[:, 0] + np.random.default_rng(9).standard_normal(50))
    put(con, "new", new)
    fit(con, name="plain")
    [(option, value)] = re.findall(r"Chose (\w+) := ([^,]+),", " ".join(fit(con, method=method)["notes"]))
    fit(con, name="again", method=method, **{option: float(value)})
    assert predictions(con, model="again") == pytest.approx(predictions(con), abs=0.01)
    assert np.std(predictions(con) - 3 * fresh[:, 0]) < np.std(predictions(con, model="plain") - 3 * fresh[:, 0]) / 2


def test_the_lasso_drops_noise(con):
    x = np.random.default_rng(0).standard_normal((2000, 21))
    put(con, "t", x[:, :20], y=3 * x[:, 2] - 2 * x[:, 7] + x[:, 20])
    fit(con, method="lasso")
    assert {"x2", "x7"} < set(kept := column(con, "SELECT term FROM coefficients('m') WHERE estimate <> 0"))
    assert len(kept) < 7


def test_a_duration_is_collinear_with_the_two_times_that_it_lies_between(con):
    times = "1.7e9 + hash(i) % 300000000 AS began, (hash(i, 1) % 300)::DOUBLE AS took, took + hash(i, 2) % 9 AS y"
    con.execute(
        f"CREATE TABLE t AS SELECT began, began + took AS ended, took, y FROM (SELECT {times} FROM range(400) r(i))"
    )
    assert said(fit(con), "'took' is collinear with 'began', 'ended'")
    assert coefficients(con, ["began", "ended", "took"])[0] == pytest.approx([-1, 1, 0], abs=0.01)


def test_collinear_columns_are_named(con, xy):
    fit(con, name="clean")
    source = "SELECT *, x0 - 2 * x2 + 1 AS mix FROM t"
    assert said(fit(con, source), "'mix' is collinear with 'x0', 'x2', so it is left out")
    assert rows(con, "FROM coefficients('m')")[-1] == ("mix", 0, None, None)
    assert coefficients(con, TERMS) == pytest.approx(coefficients(con, TERMS, "clean"))
    assert said(fit(con, source, l2=1), "'mix' is collinear", "share")
    row = fit(con, "SELECT *, if(x0 > 0, 'p', 'q') AS a, if(x0 > 0, 'r', 's') AS b FROM t")
    assert said(row, "'b = ", "is collinear with 'a = ")


@pytest.mark.parametrize("method", ["ols", "ridge", "lasso", "pcr", "pls"])
def test_degenerate_tables(con, xy, method):
    fit(con, "SELECT x0, x1, 4.5 AS y FROM t", method=method)
    assert predictions(con) == pytest.approx(4.5)
    row = fit(con, "SELECT x0, 0.1::DOUBLE AS x1, NULL::DOUBLE AS x2, y FROM t", method=method, features=TERMS[1:4])
    assert said(row, "'x1' is constant") and not coefficients(con, ["x1", "x2"])[0].any()
    fit(con, "FROM t LIMIT 3", method=method)
    assert np.isfinite(predictions(con)).all()


def test_offsets_and_scales_lose_nothing(con):
    con.execute(
        "CREATE TABLE t AS SELECT 1.7e15 + i AS a, 1e-150 * (i % 7) AS b, 4e15 + 2 * i + i % 7 AS y FROM range(99) t(i)"
    )
    fit(con)
    assert coefficients(con, ["a", "b"])[0] == pytest.approx([2, 1e150], rel=1e-10)


def test_unknown_and_unseen_values_act_as_the_average(con, xy):
    y = xy[1]
    fit(con, "SELECT x0, if(x1 > 3, 'a', 'b') AS c, y FROM t")
    assert one(con, "SELECT predict('m', {x0: NULL, c: 'new'})") == pytest.approx(y.mean())
    fit(con, "SELECT if(y > 8, NULL, x0) AS x0, y FROM t")
    assert one(con, "SELECT predict('m', {x0: NULL})") == pytest.approx(y[y > 8].mean())
    assert column(con, "SELECT term FROM coefficients('m')") == ["(intercept)", "x0", "x0 is unknown"]


def test_coefficients_lead_with_the_groups(people):
    train(people, "SELECT age, region, spend FROM people", algorithm="linear", target="spend", per="region")
    found = rows(people, "SELECT region, term FROM coefficients('m')")
    assert found == [(region, term) for region in ("East", "North", "South") for term in ("(intercept)", "age")]


@pytest.mark.parametrize(
    ("count", "noise", "options", "words"),
    [
        (20, 1, {}, ["31 terms for 20 rows", "fits any target"]),
        (45, 1, {}, ["31 terms for 45 rows", "overfitted", "'lasso'"]),
        (100, 5, {}, ["overfitted"]),
        (45, 1, {"l2": 1e-3}, ["overfitted", "Leave out l2"]),
        (45, 1, {"method": "ridge"}, []),
        (45, 0, {}, []),
        (400, 1, {}, []),
    ],
)
def test_a_note_tells_of_overfitting(con, count, noise, options, words):
    random = np.random.default_rng(0)
    x = random.standard_normal((count, 30))
    put(con, "t", x, y=(y := x[:, :2].sum(axis=1) + noise * random.standard_normal(count)))
    assert said(row := fit(con, **options), "terms for", *words) == bool(words)
    if "overfitted" in words and not options:
        left = 1 - sm.OLS(y, sm.add_constant(x)).fit().rsquared
        assert said(row, f"{1 - left:.3f} on the training", f"{1 - left / (1 - 31 / count) ** 2:.3f} by generalized")


def test_mistakes_are_refused(con, xy):
    with refused("l2 does not apply", "'ols'"):
        fit(con, method="ols", l2=1)
    with refused("components cannot be 9", "only 4"):
        fit(con, method="pls", components=9)
    with refused("10,626 terms", "lower degree"):
        fit(con, degree=20)
    train(con, "t", algorithm="knn", target="y", k=1)
    with refused("train_knn", "no coefficients"):
        rows(con, "FROM coefficients('m')")
