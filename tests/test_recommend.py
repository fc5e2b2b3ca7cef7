"""recommend."""

import numpy as np
import pytest
from baskets_support import brute_itemsets, brute_recommend, brute_rules, mine, mine_lists, put_baskets
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, refused, rows, train

BASKETS = st.lists(st.lists(st.integers(0, 11), max_size=7), min_size=1, max_size=40)


def check(con, baskets, asked, support, confidence, top):
    mine_lists(con, baskets, min_support=support, min_confidence=confidence)
    itemsets = brute_itemsets(baskets, support)
    rules = brute_rules(itemsets, confidence)
    put_baskets(con, asked, "asked")
    found = column(con, "SELECT recommend('m', items, top := ?) FROM asked ORDER BY id", top)
    expected = [brute_recommend(itemsets, rules, len(baskets), basket, top) for basket in asked]
    assert [[tuple(entry.values()) for entry in entries] for entries in found] == expected


@given(BASKETS.filter(any), BASKETS, st.sampled_from(["0", "0.3", "0.7"]), st.sampled_from([1, 2, 5, 2**31 - 1]))
def test_any_basket_gets_what_brute_force_gives(con, baskets, asked, confidence, top):
    check(con, baskets, asked, "0.05", confidence, top)


def test_short_baskets_among_many_items_and_across_batches(con):
    random = np.random.default_rng(0)
    baskets = [random.integers(40, size=random.integers(6)).tolist() for _ in range(2200)]
    check(con, baskets, baskets, "0.003", "0.05", 3)


@pytest.mark.parametrize("top", [1, 20])
def test_baskets_that_hold_thousands_of_itemsets(con, top):
    random = np.random.default_rng(1)
    baskets = [np.flatnonzero(random.random(13) < 0.8).tolist() for _ in range(40)]
    check(con, baskets, baskets[:12], "0.1", "0.8", top)


@pytest.fixture
def shop(con):
    mine(con, "SELECT unnest([['Tea', 'milk'], ['Tea', 'milk'], ['Tea'], ['007', 'jam']]) AS items", item="items")
    return con


def test_one_basket(shop):
    expected = [{"item": "milk", "confidence": 2 / 3, "lift": 4 / 3, "support": 0.5}]
    for items in ("['Tea']", "[' TEA ']", "['Tea', NULL, 'Tea', 'unheard of', '']", "array_value('Tea')"):
        assert one(shop, f"SELECT recommend('m', {items})") == expected
    assert one(shop, "SELECT recommend(?, ?, top := ?)", "M@1", ["Tea"], 1) == expected


def test_no_match_is_an_empty_list_and_null_is_null(shop):
    asked = "[[], ['unheard of'], NULL, [NULL], ['Tea', 'milk']]"
    assert column(shop, f"SELECT recommend('m', unnest({asked}))") == [[], [], None, [], []]
    assert rows(shop, "SELECT recommend('m', []), recommend('m', NULL)") == [([], None)]


def test_it_fits_into_queries(shop):
    shop.execute("CREATE TABLE carts AS FROM (VALUES (1, 'Tea'), (1, 'jam'), (2, 'milk')) AS t(id, items)")
    grouped = "SELECT id, [r.item FOR r IN recommend('m', list(items))] FROM carts GROUP BY id ORDER BY id"
    assert rows(shop, grouped) == [(1, ["007", "milk"]), (2, ["Tea"])]
    assert one(shop, "SELECT recommend('m', (SELECT list(items) FROM carts WHERE id = 2))[1].item") == "Tea"
    lateral = "SELECT r.item FROM carts, unnest(recommend('m', [items])) AS u(r) ORDER BY 1"
    assert column(shop, lateral) == ["007", "Tea", "milk"]


@pytest.mark.parametrize(
    ("trained", "same", "different"),
    [
        ("[2, 3]", ["[2::HUGEINT]", "[2.0]", "[2::DOUBLE]", "[' 2']"], ["[1.5]", "[2.4]", "['two']", "[4294967298]"]),
        ("[1.50, 3]", ["[1.5]", "[1.5::FLOAT]", "['1.500']"], ["[2]", "[1.499]"]),
        ("['007', '3']", ["[7]", "['007']", "['7']"], ["[70]"]),
        ("['a', 'b']::ENUM('a', 'b')[]", ["['a']", "['A']"], ["['c']", "[0]"]),
        ("['2024-01-31', '2024-02-01']::DATE[]", ["['2024-01-31']", "[TIMESTAMP '2024-01-31']"], ["['soon']", "[1]"]),
    ],
)
def test_lists_of_another_type(con, trained, same, different):
    mine(con, f"SELECT {trained} AS items", item="items")
    for items in same + different:
        assert one(con, f"SELECT len(recommend('m', {items}))") == (items in same), items


def test_bad_calls_are_refused(shop):
    train(shop, "SELECT i AS x, i % 2 AS y FROM range(20) AS r(i)", "net", target="y", features=["x"], epochs=1)
    for query, words in {
        "SELECT recommend('m', 'Tea')": ["list of items", "[item]"],
        "SELECT recommend('m', 7)": ["list of items", "INTEGER"],
        "SELECT recommend('m', ['Tea'], top := 0)": ["top"],
        "SELECT recommend('none', ['Tea'])": ["no model 'none'"],
        "SELECT recommend('net', ['Tea'])": ["train_nn", "predict"],
        "FROM rules('net')": ["train_nn"],
        "SELECT predict('m', {x: 1})": ["train_apriori", "recommend"],
        "FROM evaluate('m')": ["train_apriori", "rules"],
    }.items():
        with refused(*words):
            rows(shop, query)
