"""Defaults on tables that are awkward but common: absurd values, long tails, segments."""

import numpy as np
import pyarrow as pa
import pytest
from support import column, one, said, shared, train

from sqlmine.data.slips import Usual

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


def test_a_long_tail_is_no_slip():
    random = np.random.default_rng(0)
    lost = []
    for _ in range(40):
        claims = random.lognormal(0, 1.5, 20_000) * (random.random(20_000) < 0.003)
        lost.append(claims[usual.slips(claims)].sum() / claims.sum() if (usual := Usual.of(claims)) else 0)
    assert not any(lost)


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


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, rows: random.lognormal(0, 2, rows),
        lambda random, rows: random.pareto(1.2, rows),
        lambda random, rows: random.standard_t(1.5, rows),
        lambda random, rows: random.lognormal(0, 1.5, rows) * (random.random(rows) < 0.01),
    ],
    ids=["lognormal", "pareto", "student", "claims"],
)
def test_a_sound_tail_holds_no_absurd_target(draw):
    samples = [draw(np.random.default_rng(seed), rows) for seed in range(200) for rows in (30, 100, 1000)]
    assert not any(usual.slips(sample).any() for sample in samples if (usual := Usual.of(sample, 1000)))


@pytest.mark.parametrize(
    ("value", "options", "kept"),
    [
        (9999.99, {}, False),
        (-9999, {}, False),
        (1234567, {}, False),
        (12345, {}, True),
        (999999, {"keep_extremes": True}, True),
    ],
)
def test_only_an_unmistakable_slip_is_changed(con, value, options, kept):
    source = f"SELECT i % 2 AS a, if(i = 7, {value}, hash(i) % 100)::DOUBLE AS y FROM range(200) t(i)"
    train(con, source, algorithm="tree", target="y", **options)
    assert (one(con, f"SELECT avg(predict('m', s) - y) FROM ({source}) s") == pytest.approx(0, abs=1e-3)) == kept


@pytest.mark.parametrize("algorithm", ["svm", "parzen"])
def test_far_values_that_make_up_a_class_are_no_slips(con, algorithm):
    source = """SELECT i < 3 AS fraud, if(fraud, 1e6 + i * 1e5, hash(i) % 100) AS amount, hash(i, 1) % 24 AS hour
                FROM range(400) t(i)"""
    train(con, source, algorithm=algorithm, target="fraud")
    assert column(con, "SELECT predict('m', {amount: a, hour: 9}) FROM unnest([99, 1.15e6]) t(a)") == [False, True]


WHALES = """SELECT hash(i, 1) % 1000 / 100 AS a, i % 700 = 5 AS whale, if(whale, 'big', 'p' || i % 3) AS plan,
    1 + hash(i, 2) % 100 / 10 + 5000 * whale::INTEGER AS seats, a + 10 * seats AS y FROM range(2000) t(i)"""


@pytest.mark.parametrize(
    ("algorithm", "feature"), [("tree", "plan"), ("boost", "seats"), ("tree", "whale"), ("gmdh", "seats")]
)
def test_large_targets_that_a_feature_explains_are_learned(con, algorithm, feature):
    options = {"min_leaf": 1, "trees": 100} if algorithm == "boost" else {}
    train(con, WHALES, algorithm=algorithm, target="y", features=["a", feature], holdout=0, **options)
    assert one(con, f"SELECT sum(predict('m', s)) / sum(y) FROM ({WHALES}) s WHERE whale") == pytest.approx(1, abs=0.1)


def test_many_different_large_targets_count_in_the_total(con):
    source = "SELECT i % 7 AS a, 1 + hash(i) % 100 / 10 + if(i % 2000 = 5, 500 + i / 10, 0) AS y FROM range(12000) t(i)"
    train(con, source, algorithm="tree", target="y", holdout=0)
    assert one(con, f"SELECT sum(predict('m', s)) / sum(y) FROM ({source}) s") == pytest.approx(1)


def test_a_code_that_fills_a_whole_row_explains_nothing(con):
    source = f"SELECT if(y = 999999, y, a) AS a, b, y, held FROM ({SURFACE})"
    assert train(con, source, algorithm="knn", target="y", holdout="held")["metrics"]["r2"] > 0.9


BANDS = """SELECT i, if(i = 0, 1e9, if(i = 1, 5, i % 2 * 10 + hash(i, 1) % 100 / 100)) AS x,
    i // 2 % 2 * 10 + hash(i, 2) % 100 / 100 AS z FROM range(400) t(i)"""


@pytest.mark.parametrize("method", ["lof", "parzen", "cluster"])
def test_an_absurd_value_does_not_hide_a_milder_outlier(con, method):
    train(con, BANDS, algorithm="outlier", method=method, features=["x", "z"])
    assert column(con, f"SELECT i FROM ({BANDS}) s ORDER BY outlier_score('m', s) DESC LIMIT 2") == [0, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["zscore", "gmm"])
def test_an_absurd_value_does_not_mask_a_large_one(con, method):
    source = """SELECT i, if(i = 0, 1e200, if(i = 1, 3, hash(i, 1) % 100 / 100)) AS x, hash(i, 2) % 100 AS z
                FROM range(400) t(i)"""
    train(con, source, algorithm="outlier", method=method, features=["x", "z"])
    assert column(con, f"SELECT i FROM ({source}) s ORDER BY outlier_score('m', s) DESC LIMIT 2") == [0, 1]
    train(con, source, algorithm="outlier", method="zscore", features=["x"], keep_extremes=True)
    assert one(con, "SELECT outlier_score('m', {x: 3})") < 1


@pytest.mark.parametrize("algorithm", ["kmeans", "cluster"])
def test_an_absurd_value_does_not_hide_clusters(con, algorithm):
    row = train(con, BANDS, algorithm=algorithm, k=2, features=["x"])
    assert one(con, f"SELECT count(DISTINCT (i % 2, predict('m', s))) FROM ({BANDS}) s WHERE i > 1") == 2
    assert one(con, f"SELECT count(DISTINCT predict('m', s)) FROM ({BANDS}) s WHERE i > 1") == 2
    assert said(row, "'x'", "far outside")


@pytest.mark.parametrize(
    ("algorithm", "target"),
    [("forest", "{} > 1.7"), ("forest", "{}"), ("forest", "floor({})::INTEGER"), ("adaboost", "{} > 1.7")],
)
def test_a_meaningless_category_is_left_out_and_a_telling_one_kept(con, algorithm, target):
    random = np.random.default_rng(0)
    (a, b, luck), noise, shop = (
        random.random((3, 1500)),
        random.integers(300, size=1500),
        random.integers(60, size=1500),
    )
    con.from_arrow(pa.table({"a": a, "b": b, "n": noise, "s": shop, "v": a + b + luck + shop % 2 / 2})).create("t")
    source = f"SELECT a, b, 'c' || n AS noise, 's' || s AS shop, {target.format('v')} AS y FROM t"
    row = train(con, source, algorithm=algorithm, target="y", features=["a", "b", "noise", "shop"], trees=30)
    assert said(row, "Left out", "'noise'") and not said(row, "Left out", "'shop'")


def test_intervals_cover_their_share_of_the_weight(con):
    con.execute("""CREATE TABLE t AS SELECT hash(i, 1) % 100 AS x, if(i % 10 = 0, 50, 1) AS n,
                   x + (hash(i, 2) % 1001 / 500 - 1) * n AS y, i >= 500 AS held FROM range(3000) t(i)""")
    train(con, "t", algorithm="linear", target="y", features=["x"], weight="n", holdout="held")
    bounds = "SELECT y, n, unnest(predict_interval('m', t, level := 0.8)) FROM t WHERE held"
    covered = one(con, f"SELECT sum(n) FILTER (y BETWEEN lower AND upper) / sum(n) FROM ({bounds})")
    assert covered == pytest.approx(0.8, abs=0.01)
