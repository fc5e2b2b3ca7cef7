"""Defaults on tables that are awkward but common: absurd values, long tails, segments."""

import numpy as np
import pyarrow as pa
import pytest
from support import one, said, shared, train

from sqlmine.data.fences import fences_of

SURFACE = """SELECT hash(i, 1) % 1000 / 100 AS a, hash(i, 2) % 1000 / 100 AS b, i >= 400 AS held,
    if(i IN (17, 90), 999999, a * b + 5 * sin(a)) AS y FROM range(500) t(i)"""


@pytest.mark.parametrize("algorithm", ["rbf", "gmdh", "anfis", "boost", "tree", "svm", "knn"])
def test_absurd_targets_do_not_spoil_a_fit(con, algorithm):
    row = train(con, SURFACE, algorithm=algorithm, target="y", holdout="held")
    assert row["metrics"]["r2"] > 0.7 and said(row, "2 rows", "999999")


def test_least_squares_takes_an_absurd_target_as_it_is_and_says_so(con):
    row = train(con, SURFACE, algorithm="linear", target="y", holdout="held")
    assert said(row, "999999", "sways")
    mean = one(con, f"SELECT avg(predict('m', s)) / avg(y) FROM ({SURFACE}) s WHERE NOT held")
    assert mean == pytest.approx(1)


def test_a_long_tail_is_inside_the_fences():
    random = np.random.default_rng(0)
    lost = []
    for _ in range(40):
        claims = random.lognormal(0, 1.5, 20_000) * (random.random(20_000) < 0.003)
        lost.append(claims[claims > fences_of(claims, 10)[1]].sum() / claims.sum())
    assert np.mean(lost) < 0.1


def test_the_autoencoder_takes_a_large_segment_for_usual(con):
    random = np.random.default_rng(0)
    points = random.normal(size=(1500, 2)) @ random.normal(size=(2, 6)) + random.normal(size=(1500, 6)) / 2
    points[:210] += 8 * random.choice([-1, 1], 6)
    points[-15:] += 3 * random.normal(size=(15, 6))
    con.from_arrow(pa.table({"i": np.arange(1500), "x": points.tolist()})).create("t")
    assert said(train(con, "t", algorithm="autoencoder", features=["x"], epochs=60), "2 segments")
    assert one(con, "SELECT count(*) FROM predict('m', 't') WHERE prediction AND i >= 1485") >= 10


def test_holt_winters_fits_as_closely_as_statsmodels(con):
    options = {"time": "date", "value": "value", "method": "holt_winters", "seasonality": "multiplicative"}
    row = train(con, shared("series/AirPassengers.csv"), algorithm="smoothing", **options)
    assert row["metrics"]["mse"] < 112  # statsmodels 0.15's ExponentialSmoothing has 111


def test_holt_finds_the_fit_with_a_quick_slope(con):
    noise, steps = np.random.default_rng(0).normal(size=1000), np.arange(1000)
    values = 100 + steps / 50 + 5 * np.sin(np.pi * steps / 6) + np.convolve(noise, 0.7 ** np.arange(30))[:1000]
    con.from_arrow(pa.table({"t": steps, "y": values})).create("s")
    options = {"algorithm": "smoothing", "time": "t", "value": "y", "method": "holt", "period": 1}
    fixed = train(con, "s", **options, alpha=0.99, beta=0.9)["metrics"]["mse"]
    assert train(con, "s", **options)["metrics"]["mse"] <= fixed


@pytest.mark.parametrize("algorithm", ["svm", "knn", "rbf"])
def test_an_absurd_value_does_not_shrink_its_column(con, algorithm):
    source = f"SELECT if(y = 999999, y, a) AS x, b, a * b AS z, held FROM ({SURFACE})"
    row = train(con, source, algorithm=algorithm, target="z", holdout="held")
    assert row["metrics"]["r2"] > 0.9 and said(row, "'x'", "far outside")


@pytest.mark.parametrize(
    ("twin", "effect", "shares"),
    [
        ("a + e / 1000", "a + 3 * c", {"a": 0.125, "twin": 0.125, "b": 0, "c": 0.75}),
        ("a + b + e / 1000", "a + c", {"a": 0.25, "twin": 0.25, "b": 0, "c": 0.5}),
        ("a + e / 10", "10 * (twin - a) + c", {"b": 0, "c": 0.5}),  # here their difference does matter
    ],
)
def test_importance_is_not_misled_by_collinear_numbers(con, twin, effect, shares):
    draws = ", ".join(f"hash(i, '{name}') % 1000 / 1000 AS {name}" for name in "abcen")
    con.execute(f"CREATE TABLE t AS SELECT {draws}, {twin} AS twin, {effect} + n / 2 AS y FROM range(400) t(i)")
    train(con, "t", algorithm="linear", target="y", features=["a", "b", "c", "twin"])
    con.execute("CREATE TABLE moved AS FROM export_model('m'); CALL import_model('moved', 'moved')").fetchall()
    found = dict(con.execute("FROM feature_importance('moved')").fetchall())
    assert {name: found[name] for name in shares} == pytest.approx(shares, abs=0.06)
