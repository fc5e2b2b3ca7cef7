"""`per`: one model for each group."""

from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, records, refused, rows, said, train
from test_contract import contract, is_first

from sqlmine.data.blocks import LocalBlocks
from sqlmine.data.spill import Kept
from sqlmine.model.groups import Groups
from sqlmine.training.options import PER, options_of

keys = st.tuples(st.sampled_from([None, "east", "north", "高"]), st.sampled_from([None, "2", "10", "-1"]))


def columns(rows):
    return [pa.array(values, pa.string()) for values in zip(*rows, strict=True)]


def groups_of(types, arrays):
    """From a block for each row. Also each row's group."""
    table = pa.StructArray.from_arrays(arrays, list(types) or ["other"])
    blocks = LocalBlocks.of([Kept.as_it_is(table[i : i + 1]) for i in range(len(table))], [1] * len(table))
    groups, sizes = Groups.among(types, blocks, list(types), 100, "", None)
    group_of_row = groups.find(arrays[: len(types)], len(table))
    assert sizes.tolist() == np.bincount(group_of_row).tolist()
    return groups, group_of_row


@given(st.lists(keys, min_size=1), st.lists(keys, min_size=1))
def test_groups_agree_with_a_dictionary(seen, asked):
    groups, group_of_row = groups_of({"region": "VARCHAR", "store": "INTEGER"}, columns(seen))
    order = sorted(set(seen), key=lambda key: (key[0] is None, key[0], key[1] is None, int(key[1] or 0)))
    assert group_of_row.tolist() == [order.index(key) for key in seen]
    stored = Groups.from_tables(groups.to_tables())
    assert stored.values(np.arange(len(order))) == columns(order)
    spelled = [(region and region.upper(), store and store + ".0") for region, store in asked]
    assert stored.find(columns(spelled), len(asked)).tolist() == [order.index(k) if k in order else -1 for k in asked]


def test_no_columns_make_one_group():
    groups, group_of_row = groups_of({}, [pa.array([7, 8, 9])])
    stored = Groups.from_tables(groups.to_tables())
    assert len(stored) == 1 and stored.find([], 2).tolist() == [0, 0] and group_of_row.tolist() == [0, 0, 0]


def grouped(case):
    """A source with the groups 1, 2 and NULL, whose rows alternate."""
    return f"SELECT nullif(row_number() OVER () // 3 % 3, 0) AS shop, * FROM ({case.recipe[0]})"


@contract(lambda case: PER in options_of(case.algorithm) and is_first(case))
@pytest.mark.one_in(3)
def test_each_group_gets_the_model_of_its_own_rows_and_it_travels(con, case):
    case.prepare(con).execute(f"CREATE TABLE shops AS {grouped(case)}")
    row = case.train(con, "shops", per="SHOP")
    assert said(row, "each of 3 groups")
    con.execute("CALL import_model('copy', 'FROM export_model(''m'')'); CALL retrain('m')").fetchall()
    positive = {"positive": True} if case.task == "classification" else {}
    for shop in (1, None):
        mine = f"shop IS NOT DISTINCT FROM {shop or 'NULL'}"
        case.train(con, f"SELECT * EXCLUDE (shop) FROM shops WHERE {mine}", "alone", **positive)
        for name in ("m@1", "m@2") if shop else ("copy",):
            content = rows(con, f"SELECT * EXCLUDE (shop) FROM model_content(?) WHERE {mine}", name)
            assert content == rows(con, "FROM model_content('alone')")
            if scalar := case.recipe[2]:
                both = rows(con, f"SELECT {scalar}(?, s), {scalar}('alone', s) FROM shops s WHERE {mine}", name)
                assert all(ours == alone for ours, alone in both)
        if case.algorithm.family == "rows":
            for report in ("evaluate({})", "training_log({})", "feature_importance({})"):
                ours = rows(con, f"SELECT * EXCLUDE (shop) FROM {report.format('$1')} WHERE {mine}", "m@1")
                assert ours == rows(con, f"FROM {report.format('$1')}", "alone")


@pytest.fixture
def shops(con):
    """Two columns make four groups. In one, nobody buys; another has a single row."""
    con.execute("""
        CREATE TABLE shops AS
        SELECT i AS n, ['北', 'it''s'][1 + i % 2] AS "the region", DATE '2024-01-01' + (i % 4 = 1)::INTEGER AS opened,
               i % 50 AS x, CASE WHEN i % 4 = 1 THEN 'no' WHEN (x > 35) = (i % 2 = 0) THEN 'yes' ELSE 'no' END AS y
        FROM range(800) t(i) UNION ALL SELECT 800, 'lone', DATE '2024-01-01', 1, 'no'""")
    return con


def test_groups_share_the_classes_and_a_failing_one_is_named(shops):
    row = train(shops, "shops", algorithm="tree", target="y", per=["the region", "opened"])
    assert said(row, "No model where", "'lone'") and said(row, "row numbers", "'n'") and row["training_rows"] == 800
    assert rows(shops, "SELECT DISTINCT prediction = y FROM predict('m', 'shops') ORDER BY 1") == [(True,), (None,)]
    assert one(shops, "SELECT max(predict_probability('m', s, 'yes')) FROM shops s WHERE n % 4 = 1") == 0
    assert one(shops, "SELECT predict('m', {x: 49, opened: '2024-01-01', 'THE REGION': ' 北'})") == "yes"
    matrix = records(shops, "FROM confusion_matrix('m', 'FROM shops WHERE n % 2 = 0 AND n < 800')")
    assert list(matrix[0].items())[:3] == [("the region", "北"), ("opened", date(2024, 1, 1)), ("actual", "no")]
    assert [cell["count"] for cell in matrix] == [288, 0, 0, 112]
    assert one(shops, "SELECT count(*) FROM model_cases('m', 'shops', 1)") == one(
        shops, "SELECT sum(support) FROM model_content('m') WHERE node = 1"
    )
    with refused("no group", "the region = 'lone'", in_a_row=True):
        shops.execute("SELECT predict('m', s, strict := true) FROM shops s").fetchall()
    with refused("has groups", "'opened'"):
        shops.execute("SELECT predict('m', {x: 1, 'the region': '北'}, partial := true)")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"per": "region"}, ["per", "Did you mean 'the region'?"]),
        ({"per": ["x", "X"]}, ["different columns"]),
        ({"per": "n"}, ["no group can be trained", "n = '0'"]),
    ],
)
def test_bad_groups(shops, options, words):
    with refused(*words):
        train(shops, "FROM shops LIMIT 50", algorithm="tree", target="y", **options)


def test_too_many_groups(con):
    with refused("20,000 groups", "10,000"):
        train(con, "SELECT i // 2 AS g, i % 7 AS x, i % 2 AS y FROM range(40000) t(i)", target="y", per="g")


def test_each_group_has_its_own_rules(con):
    con.execute("""CREATE TABLE lines AS SELECT i % 2 AS shop, i // 2 AS basket,
                          unnest(['tea', ['milk', 'lemon'][1 + i % 2]]) AS item
                   FROM range(40) t(i)""")
    train(con, "lines", algorithm="apriori", basket="basket", item="item", per="shop")
    assert rows(con, "SELECT shop, consequent, count FROM rules('m') WHERE antecedent = ['tea']") == [
        (0, "milk", 20),
        (1, "lemon", 20),
    ]
    for per in ("shop", "{SHOP: shop}", "t"):
        assert column(con, f"SELECT recommend('m', ['tea'], per := {per})[1].item FROM range(3) t(shop)") == [
            "milk",
            "lemon",
            None,
        ]
    assert rows(con, "SELECT shop, count(*) FROM model_cases('m', 'lines', 0) GROUP BY 1 ORDER BY 1") == [
        (0, 40),
        (1, 40),
    ]
    with refused("has groups", "per := {shop: ...}"):
        con.execute("SELECT recommend('m', ['tea'])")


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE mining.models SET members = 2147483647",
        "UPDATE mining.models SET members = 1",
        "UPDATE mining.models SET members = 0",
        "UPDATE mining.features SET member = NULL WHERE member = 1",
        "DELETE FROM mining.groups WHERE rowid = 1",
        "UPDATE mining.groups SET \"values\" = ['1']",
        "UPDATE mining.group_columns SET type = 'INT); --'",
    ],
)
def test_damaged_groups(shops, edit):
    train(shops, "SELECT n % 2 AS g, x, y FROM shops", algorithm="tree", target="y", per="g")
    shops.execute(edit)
    with refused("damaged"):
        shops.execute("FROM evaluate('m')").fetchall()


def test_the_target_cannot_make_the_groups(people):
    with refused("the target 'buys' cannot also make the groups"):
        train(people, "people", algorithm="tree", target="buys", per=["region", "BUYS"])


def test_groups_without_a_holdout_do_not_flatter_the_metrics(people):
    source = "SELECT id <= 500 AS large, income, hash(id, 5) % 2 = 0 AS coin FROM people"
    row = train(people, source, algorithm="tree", target="coin", per="large", prune=False, min_leaf=1)
    accuracy = dict(rows(people, "SELECT data, value FROM evaluate('m') WHERE metric = 'accuracy'"))
    assert row["metrics"]["accuracy"] == pytest.approx(accuracy["holdout"]) and accuracy["training"] > 0.9
    assert said(row, "the mean of the 1 that have a holdout")
