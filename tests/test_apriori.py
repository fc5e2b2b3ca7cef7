"""The itemsets and rules are Apriori's."""

import csv
import threading

import duckdb
import numpy as np
import pandas as pd
import pytest
from baskets_support import brute_itemsets, brute_rules, found_itemsets, found_rules, mine, mine_lists
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, records, refused, rows, run_python, said, shared

import sqlmine
from sqlmine.learners.apriori import search

LONG = {"basket": "tid", "item": "item"}
DECIMALS = st.integers(1, 100).map(lambda hundredths: str(hundredths / 100))


def test_the_reference_counts_and_checksums(con):
    with open(shared("fimi/expected_counts.csv")) as file:
        expected = list(csv.DictReader(file))
    assert len(expected) == 13
    for case in expected:
        mine(con, shared(f"fimi/{case['dataset']}.parquet"), **LONG, min_support=case["min_support"])
        by_size = column(con, "SELECT count(*) FROM itemsets('m') GROUP BY size ORDER BY size")
        assert " ".join(map(str, by_size)) == case["itemsets_by_size"], case
        totals = rows(con, "SELECT count(*), sum(count) FROM itemsets('m')")
        assert totals == [(int(case["itemsets"]), int(case["sum_of_counts"]))], case


def test_the_item_in_every_basket_is_an_itemset(con):
    mine(con, shared("fimi/mushroom.parquet"), **LONG, min_support=1)
    assert found_itemsets(con) == {(85,): 8124}


def test_groceries_gives_the_published_rules(con):
    mine(con, shared("fimi/groceries.parquet"), **LONG, min_support=0.006, min_confidence=0.25)
    assert column(con, "SELECT count(*) FROM rules('m') GROUP BY len(antecedent) ORDER BY len(antecedent)") == [
        150,
        297,
        16,
    ]
    best = rows(con, "SELECT antecedent, consequent, round(lift, 3) FROM rules('m') ORDER BY lift DESC LIMIT 1")
    assert best == [(["herbs"], "root vegetables", 3.956)]


def test_the_textbook_rules(con):
    book = "e:a e:c ce:a ae:c a:b a:c c:a c:b b:a b:c bc:a ac:b ab:c ac:e"
    for support, more in ((0.2, {"d:b"}), (0.2000001, set())):
        mine(con, shared("textbook/menu_orders.csv"), basket="order_id", item="item", min_support=support)
        assert {f"{''.join(given)}:{item}" for given, item in found_rules(con)} == {*book.split(), *more}


def test_every_measure_agrees_with_mlxtend(con):
    patterns = pytest.importorskip("mlxtend.frequent_patterns")
    source = shared("fimi/groceries.parquet")
    lines = pd.read_parquet(source)
    frequent = patterns.apriori(pd.crosstab(lines.tid, lines["item"]) > 0, 0.01, use_colnames=True)
    theirs = patterns.association_rules(frequent, metric="confidence", min_threshold=0.1)
    measures = ["support", "confidence", "lift", "leverage", "conviction"]
    expected = {
        (rule.antecedents, *rule.consequents): pytest.approx([getattr(rule, name) for name in measures])
        for rule in theirs.itertuples()
        if len(rule.consequents) == 1
    }
    mine(con, source, **LONG, min_confidence=0.1)
    ours = records(con, "FROM rules('m')")
    assert {(frozenset(r["antecedent"]), r["consequent"]): [r[name] for name in measures] for r in ours} == expected


@given(
    st.lists(st.lists(st.integers(-2, 6), max_size=9), min_size=1, max_size=40).filter(any),
    DECIMALS,
    DECIMALS,
    st.none() | st.integers(1, 4),
)
def test_any_baskets_give_what_brute_force_gives(con, baskets, support, confidence, max_size):
    support = min(support, "0.3", key=float) if len(baskets) % 4 else support
    mine_lists(con, baskets, min_support=support, min_confidence=confidence, max_size=max_size)
    expected = brute_itemsets(baskets, support, max_size)
    assert found_itemsets(con) == expected
    assert found_rules(con) == brute_rules(expected, confidence)


def skewed_baskets(count, items, skew, seed=0):
    random = np.random.default_rng(seed)
    return [(items * random.random(random.integers(8)) ** skew).astype(int).tolist() for _ in range(count)]


# In turn: bitsets throughout; lists, then bitsets; lists within lists, since some items share baskets with thousands.
@pytest.mark.parametrize(("items", "skew", "max_size"), [(12, 1, None), (900, 2, None), (3000, 9, None), (3000, 9, 3)])
def test_each_layout_gives_what_brute_force_gives(con, monkeypatch, items, skew, max_size):
    monkeypatch.setattr(search, "ARENA", 64)  # so that it must grow
    baskets = skewed_baskets(5000, items, skew)
    mine_lists(con, baskets, min_support=0.0004, min_confidence=0.3, max_size=max_size)
    expected = brute_itemsets(baskets, "0.0004", max_size)
    assert found_itemsets(con) == expected
    assert found_rules(con) == brute_rules(expected, "0.3")


def test_a_rare_item_with_many_commoner_companions(con):
    """Item 0's extensions are too many and too sparse for bitsets."""
    pairs = [[1 + i % 300, 1 + (i * 7 + 1) % 300] for i in range(300)]
    baskets = [[0, *pair] for pair in pairs] * 2 + [[item] for item in range(1, 301)] * 600
    mine_lists(con, baskets, min_support=0.00001)
    assert found_itemsets(con) == brute_itemsets(baskets, "0.00001")


@pytest.mark.parametrize(
    ("count", "total", "share"), [(7, 25, "0.28"), (7, 100, "0.07"), (55, 100, "0.55"), (5, 6, "5 / 6")]
)
def test_thresholds_are_exact(con, count, total, share):
    con.execute(f"CREATE TABLE t AS SELECT if(i < {count}, ['a', 'b'], ['a']) AS items FROM range({total}) AS r(i)")
    for nudge, reached in (("", True), (" + 0.000000000001", False)):
        con.execute(f"CALL train_apriori('m', 't', item := 'items', min_support := {share}{nudge})").fetchall()
        assert (("a", "b") in found_itemsets(con)) == reached
        con.execute(f"CALL train_apriori('m', 't', item := 'items', min_confidence := {share}{nudge})").fetchall()
        assert ((("a",), "b") in found_rules(con)) == reached


def test_the_stored_rows_depend_on_neither_row_order_nor_threads(con):
    con.execute(f"CREATE TABLE lines AS SELECT tid, item::VARCHAR AS item FROM '{shared('fimi/retail.parquet')}'")
    stored = []
    for threads, source in ((1, "lines"), (4, "FROM lines ORDER BY hash(tid, item)")):
        con.execute(f"SET threads = {threads}")
        mine(con, source, **LONG, min_support=0.001)
        stored.append([rows(con, f"SELECT * EXCLUDE model_id FROM mining.{t}") for t in ("items", "itemsets", "rules")])
        con.execute("CALL drop_model('m')").fetchall()
    assert stored[0] == stored[1]


def test_max_itemsets_is_inclusive_and_never_cuts_short(con):
    baskets = skewed_baskets(300, 12, 1)
    total = len(brute_itemsets(baskets, "0.01"))
    assert mine_lists(con, baskets, max_itemsets=total)["metrics"]["itemsets"] == total
    with refused("max_itemsets", "min_support", "max_size"):
        mine_lists(con, baskets, max_itemsets=total - 1)
    assert mine_lists(con, [[1, 2, 3]], max_itemsets=7)["metrics"]["itemsets"] == 7


def test_one_long_basket_explodes_unless_the_size_is_limited(con):
    with refused("max_itemsets"):
        mine_lists(con, [list(range(500))])
    row = mine_lists(con, [list(range(500))], max_size=2)
    assert row["metrics"]["itemsets"] == 500 * 501 / 2 and said(row, "max_size = 2")


def test_an_explosion_stops_in_little_memory():
    pytest.importorskip("resource")
    code = """if True:
        import duckdb, resource, sys, sqlmine
        try:
            query = "CALL train_apriori('m', ?, basket := 'tid', item := 'item', min_support := 0.1)"
            sqlmine.connect().execute(query, sys.argv[1:]).fetchall()
        except duckdb.Error as error:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(peak * (1 if sys.platform == 'darwin' else 1024), error)"""
    peak, message = run_python(code, shared("fimi/chess.parquet")).split(" ", 1)
    assert int(peak) < 2 << 30
    assert all(word in message for word in ("sqlmine:", "max_itemsets", "min_support", "max_size"))


def test_a_cancelled_search_stops_and_stores_nothing(monkeypatch):
    con, stopped, run = sqlmine.connect(), threading.Event(), search._search

    def interrupted(roots, lines, stream, limits, team, *rest):
        con.interrupt()
        while team.ledger.sum() <= limits.max_itemsets and not stopped.wait(0.02):
            pass
        run(roots, lines, stream, limits, team, *rest)
        stopped.set()

    monkeypatch.setattr(search, "_search", interrupted)
    with pytest.raises(duckdb.InterruptException):
        mine_lists(con, [[1, 2]])
    assert one(con, "SELECT count(*) FROM mining.models") == 0
    assert stopped.wait(30)
