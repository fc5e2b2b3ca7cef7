"""What train_apriori reads, what it says of it, and how a model shows its nodes."""

import pyarrow as pa
import pytest
from baskets_support import brute_itemsets, found_itemsets, found_rules, mine
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, records, refused, rows, said

import sqlmine

LONG = {"basket": "id", "item": "item"}
# Three values of each type, rising.
VALUES = [
    "[-1, 9, 10]::TINYINT[]",
    "[9007199254740992, 9007199254740993, 9223372036854775807]",
    "[1, 18446744073709551614, 18446744073709551615]::UBIGINT[]",
    "['1', '340282366920938463463374607431768211454', '340282366920938463463374607431768211455']::UHUGEINT[]",
    "['0.1', '0.30000000000000004', 'inf']::DOUBLE[]",
    "[1.5, 2, 12345678901234567890.01]::DECIMAL(30, 2)[]",
    """['NULL', 'it''s, "so" [\\', '牛奶']""",
    "['z', 'y', 'it''s']::ENUM('z', 'y', 'it''s')[]",
    "['2024-01-31', '2024-02-01', 'infinity']::DATE[]",
    "['2024-01-31 10:00+01', '2024-01-31 10:00:00.5+01', '2024-07-01 00:00+00']::TIMESTAMPTZ[]",
    "[INTERVAL 1 SECOND, INTERVAL 2 DAY, INTERVAL 3 YEAR]",
    "list_sort([md5(i::VARCHAR)::UUID FOR i IN range(3)])",
    r"['\x00', 'a', '\xFF']::BLOB[]",
    """[{a: 1, "b c": 'NULL'}, {a: 1, "b c": 'x, ''y}'}, {a: 2, "b c": NULL}]""",
]


@pytest.fixture
def shop(con):
    return con.execute("""
        CREATE TABLE lists AS FROM (VALUES
            (1, ['tea', 'milk']), (2, ['tea', 'milk', 'jam']), (3, ['tea']), (4, ['jam', 'it''s']), (5, ['milk', 'tea'])
        ) AS t(id, item);
        CREATE TABLE lines AS SELECT id, unnest(item) AS item FROM lists""")


@pytest.mark.parametrize("values", VALUES)
def test_items_and_basket_ids_of_any_type(con, tmp_path, values):
    con.execute(f"""CREATE TABLE t AS SELECT v[b] AS id, v[i] AS item
                    FROM (SELECT {values} AS v), (VALUES (1, 1), (1, 2), (2, 1), (2, 2), (2, 3), (3, 3)) AS p(b, i)""")
    assert mine(con, "t", "first", **LONG, min_confidence=1)["training_rows"] == 3
    con.execute(f"COPY (FROM export_model('first')) TO '{tmp_path}/m.parquet'; SET TimeZone = 'Asia/Tokyo'")
    con.execute("CALL import_model('m', ?)", [f"{tmp_path}/m.parquet"]).fetchall()
    kind, node = one(con, f"SELECT typeof(({values})[1])"), one(con, "SELECT max(node) FROM itemsets('m')")
    assert rows(con, f"SELECT typeof(items), items = {values} FROM itemsets('m') WHERE size = 3") == [
        (kind + "[]", True)
    ]
    assert set(rows(con, "SELECT typeof(antecedent), typeof(consequent) FROM rules('m')")) == {(kind + "[]", kind)}
    best = f"recommend('m', ({values})[1:1])[1].item"
    assert rows(con, f"SELECT typeof({best}), {best} = ({values})[2]") == [(kind, True)]
    assert one(con, "SELECT count(*) FROM model_cases('m', 't', ?)", node) == 3


def test_rows_lists_arrays_and_lists_for_each_id_agree(shop):
    mine(shop, "lines", **LONG)
    expected = found_itemsets(shop), found_rules(shop)
    for source, options in (
        ("lists", {"item": "ITEM"}),
        ("SELECT array_value(item[1], item[2], item[3]) AS item FROM lists", {"item": "item"}),
        ("SELECT id, unnest([item[:1], NULL, item[2:]]) AS item FROM lists", LONG),
        ('SELECT {a: id // 2, b: id % 2} AS " 订单 ", item FROM lines', {"basket": "订单", "item": "item"}),
    ):
        assert mine(shop, source, **options)["training_rows"] == 5
        assert (found_itemsets(shop), found_rules(shop)) == expected


@pytest.mark.parametrize(
    "settings",
    ["SET arrow_large_buffer_size = true", "SET produce_arrow_string_view = true; SET arrow_output_list_view = true"],
)
def test_arrow_settings_change_nothing(shop, settings):
    def behaviour():
        mine(shop, "FROM lines UNION ALL SELECT NULL, 'tea'", **LONG)
        return found_rules(shop), rows(shop, "SELECT recommend('m', item) FROM lists")

    expected = behaviour()
    shop.execute(f"SET arrow_output_version = '1.5'; SET arrow_lossless_conversion = true; {settings}")
    assert behaviour() == expected


def test_nulls_blanks_and_repeats_are_counted_in_the_notes(con):
    source = """FROM (VALUES (1, 'a'), (1, 'a'), (1, 'b'), (1, NULL), (2, NULL), (3, ' '), (3, 'a'), (NULL, 'a'),
                (NULL, 'b'), (NULL, NULL)) AS t(id, item)"""
    row = mine(con, source, **LONG)
    assert found_itemsets(con) == {("a",): 2, ("b",): 1, ("a", "b"): 1} and row["training_rows"] == 3
    for words in ("3 rows where 'id' is NULL", "2 NULL items", "1 items are repeats", "1 baskets have no", "1 blank"):
        assert said(row, words)


def test_an_empty_list_is_a_basket_and_a_null_list_is_not(con):
    row = mine(con, "FROM (VALUES ([1, NULL, 1]), ([]), (NULL), ([1, 2]), ([NULL])) AS t(items)", item="items")
    assert one(con, "SELECT support FROM itemsets('m') WHERE items = [1]") == 0.5
    assert said(row, "1 rows where 'items' is NULL") and said(row, "2 NULL items") and said(row, "2 baskets have no")


SPELLINGS = st.sampled_from([str.lower, str.upper, " {}".format, "{}\u3000".format])


@given(st.lists(st.lists(st.tuples(st.sampled_from(["tea", "milk", "thé", ""]), SPELLINGS)), min_size=1, max_size=12))
def test_case_and_padding_change_nothing(con, drawn):
    drawn = [*drawn, [("jam", str.lower)]]
    con.register("t", pa.table({"items": [[spell(item) for item, spell in basket] for basket in drawn]}))
    mine(con, "t", item="items")
    expected = brute_itemsets([[item for item, _ in basket if item] for basket in drawn], "0.01")
    found = found_itemsets(con)
    assert len(found) == len(expected)
    assert {tuple(sorted(item.strip().lower() for item in items)): n for items, n in found.items()} == expected
    for node, rule, support in rows(con, "SELECT node, rule, support FROM model_content('m') ORDER BY -node LIMIT 2"):
        assert one(con, f"SELECT count(*) FROM t WHERE {rule}") == support
        assert one(con, "SELECT count(*) FROM model_cases('m', 't', ?)", node) == support


def test_spellings_merge_under_the_commonest_in_every_piece(con):
    source = """SELECT [['Milk', 'Milk', 'milk '][1 + i % 3], 'tea', 'TEA'][:2 + (i < 5)::INT] AS items
                FROM range(90000) AS r(i)"""
    row = mine(con, source, item="items")
    assert found_itemsets(con) == {("Milk",): 90000, ("tea",): 90000, ("Milk", "tea"): 90000}
    assert said(row, "2 spellings", "merged") and said(row, "5 items are repeats")
    assert one(con, "SELECT recommend('m', ['MILK'])[1].item") == "tea"


def test_short_codes_keep_their_letter_case(con):
    assert said(mine(con, "SELECT unnest([['Aa', 'x'], ['AA ', 'y'], ['AA', 'y']]) AS items", item="items"), "short")
    assert column(con, "SELECT recommend('m', [unnest(['Aa ', ' AA', 'aa'])])[1].item") == ["x", "y", None]


def test_basket_ids_lose_their_padding_and_keep_their_case(con):
    source = "FROM (VALUES ('k', 1), ('k ', 2), ('K', 3), ('', 4), (' ', 5)) AS t(id, item)"
    assert said(mine(con, source, **LONG), "2 rows where 'id' is NULL or blank")
    assert found_itemsets(con) == {(1,): 1, (2,): 1, (3,): 1, (1, 2): 1}
    assert column(con, "SELECT item FROM model_cases('m', ?, 4) ORDER BY 1", source) == [1, 2]


def test_the_spellings_of_a_group_do_not_split_a_basket(con):
    source = """FROM (VALUES ('North', 1, 1), ('north ', 1, 2), ('North', 2, 1), ('North', NULL, 1), ('West', 1, 3))
                AS t(shop, id, item)"""
    assert mine(con, source, **LONG, per="shop")["training_rows"] == 3
    assert rows(con, "SELECT shop, count, support, node FROM itemsets('m') WHERE size = 2") == [("North", 1, 0.5, 3)]
    assert column(con, "SELECT item FROM model_cases('m', ?, 3) ORDER BY 1", source) == [1, 2]


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("lines", {"min_support": 0.9}, "the commonest is in 4 of 5"),
        ("lines", {"min_support": 0.7}, "no two items"),
        ("FROM lines WHERE item IN ('tea', 'jam')", {"min_confidence": 0.9}, "none reaches min_confidence"),
        ("SELECT rowid AS id, item FROM lines", {}, "no basket has more than one"),
    ],
)
def test_a_model_without_rules_says_why_and_still_works(shop, source, options, words):
    assert said(mine(shop, source, **LONG, **options), words)
    assert found_rules(shop) == {} and one(shop, "SELECT recommend('m', ['tea'])") == []
    assert one(shop, "SELECT count(*) FROM model_content('m')") == 1 + len(found_itemsets(shop))


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("lines", {"basket": "id"}, ["item :="]),
        ("lines", {"item": "item"}, ["'item'", "basket :=", "LIST"]),
        ("lines", {"basket": "id", "item": "iten"}, ["'iten'", "Did you mean 'item'"]),
        ("lines", {"basket": "order", "item": "item"}, ["basket names 'order'"]),
        ("lines", {"basket": "", "item": "item"}, ["basket names ''"]),
        ("lines", {"basket": "id", "item": "ID"}, ["two different columns"]),
        ('SELECT 1 AS "item ", * FROM lines', LONG, ["Rename one"]),
        ("lines", LONG | {"min_support": 0}, ["min_support", "above 0"]),
        ("lines", LONG | {"min_support": 5}, ["min_support", "share"]),
        ("lines", LONG | {"min_confidence": 50}, ["min_confidence"]),
        ("lines", LONG | {"max_size": 0}, ["max_size"]),
        ("SELECT NULL AS id, item FROM lines", LONG, ["'id' is NULL in every row"]),
        ("SELECT id, NULL AS item FROM lines", LONG, ["'item' holds no items"]),
        ("SELECT []::INTEGER[] AS item", {"item": "item"}, ["'item' holds no items"]),
        ("SELECT id, union_value(word := item) AS item FROM lines", LONG, ["UNION", "Cast it"]),
    ],
)
def test_bad_input_is_refused(shop, source, options, words):
    with refused(*words):
        mine(shop, source, **options)


@pytest.mark.parametrize(("source", "options"), [("lines", LONG), ("lists", {"item": "item"})])
def test_each_node_has_the_baskets_that_it_counts(shop, source, options):
    mine(shop, source, **options, min_support=0.2)
    nodes = records(shop, "FROM model_content('m')")
    assert [node["node"] for node in nodes] == list(range(len(nodes)))
    for node in nodes:
        cases = rows(shop, "FROM model_cases('m', ?, ?) ORDER BY ALL", source, node["node"])
        ids = sorted({case[0] for case in cases})
        assert len(ids) == node["support"]
        assert cases == rows(shop, f"FROM {source} WHERE id IN ? ORDER BY ALL", ids)
        assert (node["rule"] is None) == (source == "lines")
        assert not node["rule"] or column(shop, f"SELECT id FROM lists WHERE {node['rule']} ORDER BY id") == ids
    with refused(f"nodes 0 to {len(nodes) - 1}"):
        rows(shop, "FROM model_cases('m', ?, ?)", source, len(nodes))
    with refused("'item'", "no such column"):
        rows(shop, "FROM model_cases('m', 'SELECT 1 AS id', 1)")


def test_rules_and_itemsets_name_their_nodes(shop):
    mine(shop, "lines", **LONG, min_support=0.6)
    query = """SELECT c.caption, c.score, c.distribution['confidence'], r.conviction, i.items
               FROM rules('m') r JOIN model_content('m') c USING (node) JOIN itemsets('m') i ON i.node = c.parent"""
    expected = [("milk -> tea", 1.25, 1, float("inf"), ["milk"]), ("tea -> milk", 1.25, 0.75, 1.6, ["tea"])]
    assert sorted(rows(shop, query)) == expected
    assert column(shop, "SELECT caption FROM model_content('m') WHERE node <= 3") == [
        "All baskets",
        "milk",
        "tea",
        "milk, tea",
    ]


def test_many_rows_come_back_whole_and_best_first(con):
    mine(con, "SELECT range(12 + i % 2) AS items FROM range(3) AS r(i)", item="items", min_confidence=0)
    found = rows(con, "SELECT confidence, lift, support FROM rules('m')")
    assert len(found) == 13 * 2**12 - 13 and found == sorted(found, reverse=True)


@pytest.mark.parametrize("stored", ["INTEGER) AS x, (SELECT 1", "STRUCT(a INTEGER)[], getenv(b INTEGER)", "x"])
def test_a_stored_type_cannot_carry_sql(tmp_path, stored):
    with sqlmine.connect(tmp_path / "shop.duckdb") as con:
        mine(con, "SELECT [1, 2] AS items", item="items")
        con.execute("UPDATE mining.baskets SET item_type = ?", [stored])
        for query in ("FROM rules('m')", "FROM itemsets('m')", "SELECT recommend('m', [1])"):
            with refused("damaged"):
                rows(con, query)
