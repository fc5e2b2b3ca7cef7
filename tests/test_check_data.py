"""check_data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import records, refused, rows, shared, train

from sqlmine.assess.drift import NumberTally
from sqlmine.model.profile import QUANTILES

SHARES = ("unknown_share", "unseen_share", "out_of_range_share", "drift")


@pytest.fixture
def shop(people):
    train(people, "people", "m", "tree", target="buys", features=["age", "income", "region"], holdout=0)
    return people


def checked(con, source, model="m"):
    return {row["feature"]: row for row in records(con, "FROM check_data(?, ?)", model, source)}


def test_the_training_rows_show_nothing(shop):
    found = checked(shop, "people")
    assert list(found) == ["age", "income", "region"]
    for row in found.values():
        assert row["present"]
        assert [row[name] or 0 for name in SHARES] == pytest.approx([0] * 4, abs=0.003)


def test_shares_count_what_changed(shop):
    found = checked(
        shop,
        """SELECT if(id % 10 = 0, NULL, age) AS "AGE", if(id % 4 = 0, -income, income) AS income,
                  CASE id % 5 WHEN 0 THEN 'Nor' WHEN 1 THEN ' ' ELSE upper(region) END AS region FROM people""",
    )
    assert [found["age"][name] for name in SHARES] == pytest.approx([0.1, 0, 0, 0.1])
    assert found["income"]["out_of_range_share"] == 0.25
    assert [found["region"][name] for name in SHARES[:3]] == [0.2, 0.2, None]
    assert found["region"]["unseen"] == ["Nor"]
    assert "'Nor' for 'North'" in found["region"]["note"]


def test_what_would_stop_scoring_is_reported(shop):
    found = checked(
        shop, "SELECT DATE '2020-01-01' AS age, if(id % 2, 'lots', '5') AS income, region AS regions FROM people"
    )
    assert (found["region"]["present"], found["region"]["unknown_share"]) == (False, 1)
    assert "'regions'" in found["region"]["note"]
    assert "DATE" in found["age"]["note"]
    assert [found["income"][name] for name in (*SHARES[:2], "unseen")] == [0, 0.5, ["lots"]]
    assert not any(row["present"] for row in checked(shop, "SELECT 1 AS other").values())
    with refused("no rows"):
        checked(shop, "FROM people WHERE false")


@given(st.integers(0, 2**32), st.floats(-2, 2), st.integers(0, 3))
def test_drift_is_just_under_the_kolmogorov_smirnov_distance(seed, shift, digits):
    trained, later = np.round(np.random.default_rng(seed).normal([[0], [shift]], 1, (2, 640)), digits)
    quantiles = np.sort(trained)[10 :: 640 // QUANTILES]
    tally = NumberTally(quantiles[None], np.array([[trained.min(), trained.max()]]), np.zeros(1))
    for part in np.split(later, 2):
        tally.add(part[None])
    finding, distance = tally.finding(), stats.ks_2samp(trained, later, method="asymp").statistic
    assert distance - 1 / QUANTILES - 0.002 <= finding.drift <= distance + 0.002
    assert finding.out_of_range_share == np.mean((later < trained.min()) | (later > trained.max()))


def test_a_large_table_matches_itself_although_training_rounds_it(con):
    con.execute(
        """CREATE TABLE t AS SELECT if(i % 2, 0.123456789, i / 7) AS x, 1e12 + i % 9 AS far, [i % 3, 1] AS pair,
           i % 2 AS y FROM range(70000) r(i)"""
    )
    train(con, "t", "m", "tree", target="y", holdout=0, max_depth=1)
    for row in checked(con, "t").values():
        assert (row["out_of_range_share"], row["drift"]) == pytest.approx((0, 0), abs=0.01)
    assert checked(con, "SELECT far + 9 AS far FROM t")["far"]["out_of_range_share"] == 1


def test_groups_are_checked_against_their_own_rows(people):
    train(people, "people", "m", "kmeans", features=["income"], per="band", k=2)
    source = "SELECT 'low' AS band, income FROM people WHERE band = 'high'"
    assert rows(people, "SELECT band, out_of_range_share FROM check_data('m', ?)", source) == [("low", 1)]


def test_rows_of_new_groups_are_a_finding(people):
    train(people, "FROM people WHERE band = 'low'", "m", "tree", target="buys", features=["age"], per="band")
    found = "SELECT band, feature, unseen_share, unseen FROM check_data('m', ?)"
    assert rows(people, found, "people") == [
        ("low", "age", 0, []),
        (None, "band", pytest.approx(2 / 3), ["band = 'high'", "band = 'middle'"]),
    ]
    assert rows(people, found, "SELECT 1 AS age, NULL AS band") == [(None, "band", 1, ["band = NULL"])]


def test_lists_of_any_length_leave_the_other_findings_alone(people):
    lists = "SELECT {} AS pair, [age, id, 1] AS triple, income, buys FROM people"
    train(people, lists.format("[age, id]"), "m", "tree", target="buys", holdout=0)
    found = checked(people, lists.format("if(id % 4 = 0, [1, 2, 3, 4], [age, id])"))
    assert [found["pair"][name] for name in (*SHARES[:2], "unseen")] == [0, 0.25, ["a list of 4"]]
    assert "lists of 2 numbers" in found["pair"]["note"]
    assert found["triple"]["drift"] < 0.01 and found["income"]["drift"] < 0.01


def test_ranges_travel_and_may_be_lacking(shop):
    shop.execute("CREATE TABLE whole AS FROM export_model('m'); CALL import_model('copy', 'whole')")
    shop.execute("CALL import_model('older', 'SELECT COLUMNS(lambda c: c NOT LIKE ''ranges%'') FROM whole')")
    source = "SELECT age + 100 AS age FROM people"
    assert checked(shop, source, "copy")["age"]["out_of_range_share"] == 1
    assert checked(shop, source, "older")["age"]["out_of_range_share"] is None
    shop.execute("DROP TABLE mining.ranges")
    assert checked(shop, source)["age"]["drift"] > 0.95


def test_prospective_buyers_lack_columns_and_have_cut_off_values(con):
    path = shared("ssas/vTargetMail.parquet")
    mail = f"SELECT EnglishEducation AS Education, Age, Region, Gender, BikeBuyer FROM '{path}'"
    train(con, mail, "m", "tree", target="BikeBuyer", max_depth=2)
    found = checked(con, shared("ssas/ProspectiveBuyer.parquet"))
    assert [name for name, row in found.items() if not row["present"]] == ["Age", "Region"]
    assert "'Partial Co' for 'Partial College'" in found["Education"]["note"]
    assert found["Education"]["unseen_share"] > 0.5
