"""A node's rule, run as a WHERE clause, selects the rows that the model puts there."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, records, refused, rows, train

from sqlmine.forms.trees import content

ODD_FLOATS = ["'nan'", "'inf'", "'-inf'", "-0.0::DOUBLE", "1e30"]
ENDLESS = ["'infinity'", "'-infinity'"]
WORDS = "['North', 'South', 'it''s', '东', 'İzmir', 'a,b', 'x\\y']"
# A column's values in training, from the row number, and some more to score. Halves of i fall on the thresholds.
COLUMNS = {
    "double": ("(i * 0.1)::DOUBLE", ODD_FLOATS),
    "close doubles": ("1 + i * 2.220446049250313e-16", ODD_FLOATS),
    "tiny doubles": ("i * 1e-30", ODD_FLOATS),
    "float": ("(i * 0.1)::FLOAT", ODD_FLOATS),
    "integer": ("(i * 2 - 30)::INTEGER", []),
    "bigint": ("4611686018427387904 + (i * 700)::BIGINT", ["0"]),
    "hugeint": ("(i * 1e25)::HUGEINT", []),
    "decimal": ("(i * 0.1)::DECIMAL(9, 2)", []),
    "wide decimal": ("(i / 7)::DECIMAL(38, 30)", []),
    "boolean": ("i % 3 = 0", []),
    "date": ("DATE '1969-12-01' + (i * 2)::INTEGER", ENDLESS),
    "far date": ("DATE '1969-12-01' + (i * 200000)::INTEGER", ENDLESS),
    "timestamp": ("TIMESTAMP '2024-02-28' + to_microseconds((i * 100000)::BIGINT)", ENDLESS),
    "timestamp_s": ("(TIMESTAMP '2024-02-28' + to_seconds(i * 2))::TIMESTAMP_S", ENDLESS),
    "timestamp_ns": ("make_timestamp_ns(1700000000000000000 + (i * 700)::BIGINT)", ENDLESS),
    "timestamptz": ("TIMESTAMPTZ '2024-02-28 00:00:00+00' + to_seconds(i * 7200)", ENDLESS),
    "time": ("TIME '01:00' + to_seconds(i * 0.1)", []),
    "timetz": ("(TIME '01:00' + to_seconds(i))::TIMETZ", ["'01:00:20+05'"]),
    "interval": ("to_months(13) + to_seconds(i * 0.1)", ["'390 days 2 seconds'"]),
    "list": ("[(i * 0.1)::FLOAT, (i % 7)::FLOAT]", ["[]", "[NULL, 1]", "['nan', 'inf']"]),
    "numbers as text": ("' ' || i * 0.1", ["''", "'N/A'", "'inf'", "'\t1E0\u3000'", "'+.5'", "'1e999'"]),
    "numbers and words": ("if(i = 7, 'TBD', (i * 2)::VARCHAR)", ["'1_0'", "'0x10'", "'what'", "' 12 '"]),
    "dates as text": (
        "(TIMESTAMP '2024-02-28' + to_seconds(i * 3600))::VARCHAR",
        ["'2024-02-29'", "'2024-02-28t20:00+05'", "' 2024-02-29T01:00:00.5Z'", "'2024-02-29 09:00:00-0330'", "'?'"],
    ),
    "text": (f"{WORDS}[1 + i::INTEGER % 7]", ["' NORTH'", "'south\u00a0\n'", "''", "' '", "'Mars'", "'İZMIR'"]),
    "short codes": ("['Aa', 'AA', 'aa'][1 + i::INTEGER % 3]", ["'aA'", "' AA '"]),
    "yes and no": ("['Yes', 'No', '2', '2.5'][1 + i::INTEGER % 4]", ["'TRUE'", "'0'", "'+02.0'", "'2.50'", "'3'"]),
    "truth words": (
        "['Yes', 'No'][1 + i::INTEGER % 2]",
        ["' TRUE'", "'f'", "'+01.00'", "'0.'", "'-0'", "'10'", "'1.5'", "'yes no'", "'.0'", "''"],
    ),
    "enum": ("['Low', 'High', 'Top'][1 + i::INTEGER % 3]::ENUM('Low', 'High', 'Top', 'New')", ["'New'"]),
    "categorical integer": ("i::INTEGER % 5 - 1", ["99"]),
    "categorical double": ("(i::INTEGER % 5 * 0.5)::DOUBLE", ODD_FLOATS),
}


def assert_rules_agree(con, table):
    nodes = records(con, "FROM model_content('m') ORDER BY node")
    reached = column(con, f"SELECT predict_node('m', t) FROM {table} t ORDER BY rowid")
    parents = {node["node"]: node["parent"] for node in nodes}
    selected = ", ".join(f"coalesce(list(rowid ORDER BY rowid) FILTER ({node['rule']}), [])" for node in nodes)
    expected = {node: [] for node in parents}
    for row, node in enumerate(reached):
        while node is not None:
            expected[node].append(row)
            node = parents[node]
    for node, found in zip(nodes, rows(con, f"SELECT {selected} FROM {table}")[0], strict=True):
        assert found == expected[node["node"]], node
    return nodes


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.one_in(2)
def test_rules_read_every_type_as_scoring_does(con, kind):
    value, odd = COLUMNS[kind]
    con.execute(f"""
        SET TimeZone = 'Asia/Kolkata';
        CREATE TABLE t AS SELECT if(i < 40, {value}, NULL) AS "x ""1", hash(i % 21) % 3 AS y FROM range(44) AS r(i);
        CREATE TABLE scored AS SELECT {value} AS "x ""1" FROM (SELECT range * 0.5 AS i FROM range(90));
        INSERT INTO scored SELECT "x ""1" FROM t""")
    for literal in odd:
        con.execute(f"INSERT INTO scored VALUES ({literal})")
    categorical = ['x "1'] if kind.startswith(("categorical", "yes")) else None
    for method in ("cart", "id3"):
        train(con, "t", algorithm="tree", target="y", method=method, features=['x "1'], categorical=categorical)
        nodes = assert_rules_agree(con, "scored")
        assert len(nodes) > 2
        assert [node["support"] for node in nodes] == [
            one(con, f"SELECT count(*) FROM t WHERE {node['rule']}") for node in nodes
        ]


@given(st.integers(0, 1000), st.sampled_from(["cart", "c45", "id3"]), st.integers(1, 9))
def test_rules_and_supports_hold_on_random_tables(con, seed, method, min_leaf):
    table = """SELECT if(hash(i, 1, {0}) % 9 = 0, NULL, hash(i, 2, {0}) % {1} / 4) AS x,
                      if(hash(i, 3, {0}) % 9 = 0, NULL, 'c' || hash(i, 4, {0}) % {1} % 12) AS c,
                      (coalesce(x, 9) > 2)::INTEGER + (hash(c) % 2 + hash(i, {0}) % 5 // 4)::INTEGER AS y
               FROM range(120) AS r(i)"""
    con.execute(f"CREATE OR REPLACE TABLE t AS {table.format(seed, 9)}")
    con.execute(f"CREATE OR REPLACE TABLE fresh AS {table.format(seed + 1, 23)}")
    train(con, "t", algorithm="tree", target="y", method=method, min_leaf=min_leaf)
    assert min(node["support"] for node in assert_rules_agree(con, "fresh")) >= min_leaf


def test_an_ensemble_has_one_root_and_rules_for_every_tree(people):
    train(people, "people", algorithm="forest", target="band", trees=3, max_depth=2, holdout=0)
    nodes = records(people, "FROM model_content('m') ORDER BY node")
    assert [node["caption"] for node in nodes if not node["parent"]] == [
        "3 trees for band",
        "tree 1",
        "tree 2",
        "tree 3",
    ]
    assert sum(nodes[0]["distribution"].values()) == pytest.approx(1)
    for node in nodes:
        cases = column(people, "SELECT id FROM model_cases('m', 'people', ?) ORDER BY id", node["node"])
        assert cases == column(people, f"SELECT id FROM people WHERE {node['rule']} ORDER BY id")
    with refused(f"no node {len(nodes)}"):
        people.execute("FROM model_cases('m', 'people', ?)", [len(nodes)]).fetchall()


def test_a_large_forest_lists_its_first_trees_and_says_so(people, monkeypatch):
    monkeypatch.setattr(content, "LISTED_NODES", 100)
    train(people, "people", algorithm="forest", target="spend", trees=5)
    captions = column(people, "SELECT caption FROM model_content('m') WHERE parent = 0 ORDER BY node")
    assert captions[0] == "tree 1" and len(captions) == 5
    assert all("only in mining.tree_nodes" in caption for caption in captions[1:])


def test_captions_and_rules_are_plain(con):
    source = "SELECT i AS age, ['a', 'b'][1 + i % 2] AS kind, if(i < 45, kind, 'c') AS y FROM range(25, 60) AS r(i)"
    train(con, source, algorithm="tree", target="y")
    nodes = rows(con, "SELECT caption, rule FROM model_content('m') ORDER BY node")
    assert {caption for caption, _ in nodes} > {"all rows", "age <= 44.5 or unknown", "age > 44.5"}
    assert ("age > 44.5", '"age" > 44.5') in nodes
