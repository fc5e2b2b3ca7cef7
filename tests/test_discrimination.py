"""discrimination, against shares that SQL counts in the rows themselves."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, records, refused, rows, train

import sqlmine
from sqlmine.model.slices import _roundest

# The features are independent, as typical rows are, so the model's shares are those of the table.
SHOP = """
    CREATE TABLE shop AS
    SELECT (hash(i, 1) % 4)::INTEGER AS cars, ['North', 'South', 'East'][1 + (hash(i, 2) % 3)::INTEGER] AS region,
           hash(i, 3) % 1000 / 10 AS noise, cars >= 2 OR region = 'North' AS buys,
           CASE WHEN cars = 0 THEN 'bus' WHEN region = 'East' THEN 'train' ELSE 'car' END AS travel,
           10.0 * cars + 30 * (region = 'North')::INTEGER AS spend
    FROM range(8000) AS r(i)"""
FEATURES = ["cars", "region", "noise"]


@pytest.fixture(scope="module")
def shop():
    with sqlmine.connect() as con:
        con.execute(SHOP)
        for target in ("buys", "travel", "spend"):
            train(con, "shop", target, "tree", target=target, features=FEATURES, holdout=0)
        yield con


def counted(con, rule, among):
    return one(con, f"SELECT avg((({rule}) IS TRUE)::INTEGER) FROM shop s WHERE {among}")


@pytest.mark.parametrize(
    ("arguments", "a", "b"),
    [
        ("'buys'", "buys", "NOT buys"),
        ("'buys', false, true", "NOT buys", "buys"),
        ("'buys', a := 'no'", "NOT buys", "buys"),
        ("'travel', 'BUS', 'train'", "travel = 'bus'", "travel = 'train'"),
        ("'travel', 'train'", "travel = 'train'", "travel <> 'train'"),
    ],
)
def test_shares_are_those_of_each_class(shop, arguments, a, b):
    found = records(shop, f"FROM discrimination({arguments})")
    assert list(found[0])[:4] == ["feature", "value", "favors", "score"]
    assert [row["score"] for row in found] == sorted((row["score"] for row in found), reverse=True)
    for row in found:
        shares = counted(shop, row["rule"], a), counted(shop, row["rule"], b)
        assert (row["share_a"], row["share_b"]) == pytest.approx(shares, abs=0.05)
        cohens_h = 2 * math.asin(math.sqrt(min(1, row["share_a"]))) - 2 * math.asin(math.sqrt(row["share_b"]))
        assert row["score"] == pytest.approx(abs(cohens_h) / math.pi * 100, abs=1e-5)


def test_favors_names_the_class_in_its_own_type(shop):
    favored = dict(rows(shop, "SELECT value, favors FROM discrimination('buys') WHERE feature = 'region'"))
    assert favored == {"North": True, "South": False, "East": False}
    assert set(rows(shop, "SELECT favors, score FROM discrimination('buys') WHERE feature = 'noise'")) == {(None, 0)}
    assert set(column(shop, "SELECT favors FROM discrimination('travel', 'bus') WHERE score > 0")) == {"bus", "not bus"}
    strongest = "SELECT favors, arg_max(feature || ' ' || value, score) FROM discrimination('travel') GROUP BY favors"
    assert dict(rows(shop, strongest)).items() >= {("bus", "cars <= 0"), ("train", "region East")}


def test_a_number_moves_in_its_own_units(shop):
    mean = one(shop, "SELECT avg(spend) FROM shop")
    for row in records(shop, "FROM discrimination('spend') WHERE feature <> 'noise'"):
        moved = one(shop, f"SELECT avg(spend) FROM shop WHERE {row['rule']}") - mean
        assert {"high": 1, "low": -1}[row["favors"]] * row["score"] == pytest.approx(moved, abs=1)
    assert rows(shop, "FROM discrimination('spend', 'low', 'High')") == rows(shop, "FROM discrimination('spend')")
    assert one(shop, "SELECT favors FROM discrimination('spend', 0, 50) WHERE value = 'North'") == 50


def test_clusters_are_told_apart_by_their_own_rows(shop):
    train(shop, "shop", "k", "kmeans", k=3, features=["cars", "region", "buys"])
    for row in records(shop, "FROM discrimination('k', 2) WHERE feature <> 'cars'"):
        shares = [counted(shop, row["rule"], f"predict('k', s) {sign} 2") for sign in ("=", "<>")]
        assert [row["share_a"], row["share_b"]] == pytest.approx(shares, abs=1e-6)


def test_the_ranges_of_every_kind_of_number_divide_the_rows(con):
    con.execute("""
        CREATE TABLE t AS
        SELECT 1e12 + hash(i, 1) % 997 / 7 AS "余额", DATE '2020-01-01' + (hash(i, 2) % 900)::INTEGER AS day,
               if(i % 5 > 0, hash(i, 3) % 50, NULL) AS gappy, i % 200 = 1 AS rare, [i % 7, i % 11] AS pair,
               to_seconds(i % 61) AS wait, rare OR gappy IS NULL AS y
        FROM range(2000) AS r(i)""")
    train(con, "t", algorithm="tree", target="y", min_leaf=1)
    by_feature = rows(con, "SELECT feature, list(rule) FROM discrimination('m') GROUP BY feature")
    assert {name for name, _ in by_feature} == {"余额", "day", "gappy", "rare", "pair[1]", "pair[2]", "wait"}
    for _, rules in by_feature:
        assert column(con, f"SELECT DISTINCT {' + '.join(f'(({r}) IS TRUE)::INTEGER' for r in rules)} FROM t") == [1]
    favoring = rows(con, "SELECT feature, value FROM discrimination('m') WHERE favors")
    assert favoring == [("gappy", None), ("rare", "true")]


def test_each_group_has_its_own_rows(shop):
    source = "SELECT region, cars, (cars > 1) <> (region = 'North') AS y FROM shop"
    train(shop, source, "g", "tree", target="y", per="region")
    favored = dict(rows(shop, "SELECT region, favors FROM discrimination('g') WHERE value = '2'"))
    assert favored == {"North": False, "South": True, "East": True}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("'travel', 'boat', 'bus'", "'boat' is not a class"),
        ("'travel', 'bus', 'Bus'", "two different values"),
        ("'travel', ''", "two different values"),
        ("'travel', b := 'bus'", "b needs an a"),
        ("'travel', ['bus']", "a single value"),
        ("'spend', 'big', 'small'", "'high' and 'low'"),
        ("'spend', 3, 3", "two different numbers"),
    ],
)
def test_wrong_outcomes_are_refused(shop, arguments, words):
    with refused(words):
        rows(shop, f"FROM discrimination({arguments})")


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True).map(sorted), st.booleans())
def test_an_edge_lies_in_its_gap(gap, is_time):
    assert gap[0] <= _roundest(*gap, is_time) < gap[1]
