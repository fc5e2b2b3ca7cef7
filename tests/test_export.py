"""A model gives `predict`'s answers in the plain DuckDB binary, on PostgreSQL and on onnxruntime."""

import json
import math
import sys
from pathlib import Path

import duckdb
import numpy as np
import psycopg
import pyarrow as pa
import pytest
from export_support import (
    assert_same,
    copy_to_postgres,
    in_onnx,
    in_plain_duckdb,
    in_postgres,
    onnx_session,
    postgres_server,
    predicted,
)
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import PEOPLE, column, one, rows, shared, train

import sqlmine
from sqlmine.cli import main
from sqlmine.export.onnx.writing import serialized
from sqlmine.hosts.python import session_of
from sqlmine.sql import literal

ENGINES = ("duckdb", "postgres", "onnx")
SQL_ENGINES = ENGINES[:2]


@pytest.fixture(scope="module")
def pg():
    with postgres_server() as connection:
        yield connection


@pytest.fixture
def database(tmp_path):
    return tmp_path / "shop.duckdb"


@pytest.fixture
def check(con, pg, tmp_path_factory):
    def check(setup, algorithm, options, engines=ENGINES, then=None):
        """Train on the table `learn`, and score `fresh` everywhere. Only networks calculate in another precision."""
        tolerance, database = 2e-5 if algorithm == "nn" else 1e-10, tmp_path_factory.mktemp("shop") / "shop.duckdb"
        con.execute(f"USE memory; DETACH DATABASE IF EXISTS shop; ATTACH {literal(str(database))}; USE shop")
        con.execute(setup) if isinstance(setup, str) else setup(con)
        train(con, "learn", algorithm=algorithm, **options)
        if then:
            then(con)
        con.execute("CALL publish_model('m')")
        expected, query = predicted(con, "m", "fresh"), one(con, "FROM model_sql('m', 'fresh')")
        types = "SELECT typeof(predict('m', f)), typeof(mining.predict_m(f)) FROM fresh f LIMIT 1"
        assert len(set(rows(con, types)[0])) == 1
        if "postgres" in engines:
            assert_same(in_postgres(con, pg, "m", "fresh"), expected, tolerance, "postgres")
        if "onnx" in engines:
            session = onnx_session(serialized(session_of(con).statement.stored("m"), "m"))
            assert_same(in_onnx(con, session, "fresh"), expected, tolerance, "onnx")
        con.execute("USE memory; DETACH shop")
        calls = "mining.predict_m(f) AS prediction", "unnest(mining.score_m(f))"
        alone, *whole = in_plain_duckdb(database, *(f"SELECT {call} FROM fresh f" for call in calls), query)
        assert_same(alone, {"prediction": expected["prediction"]}, tolerance, "the macro")
        for found in whole:
            assert_same(found, expected, tolerance, "duckdb")

    return check


def halves(source):
    return f"""CREATE TABLE fresh AS {source};
               CREATE TABLE learn AS FROM fresh WHERE rowid % 2 = 0"""


TELCO = "tabular/telco_churn.csv", {"target": "Churn"}
TITANIC = "tabular/titanic.csv", {"target": "Survived"}
HOUSES = "tabular/california_housing.parquet", {"target": "median_house_value"}
JOBS = "tabular/adult.parquet", {"target": "relationship"}
REAL = [
    ("tree", *TELCO, {}),
    ("tree", *JOBS, {"method": "c45"}),
    ("tree", *TITANIC, {"method": "id3", "threshold": 0.7}),
    ("forest", *TITANIC, {"trees": 20}),  # with many tied votes
    ("boost", *TELCO, {"trees": 30, "positive": "false"}),
    ("boost", *JOBS, {"trees": 5, "max_depth": 4}),
    ("adaboost", *TITANIC, {"trees": 150}),
    ("outlier", TITANIC[0], {}, {"trees": 8}),
    ("outlier", TELCO[0], {}, {"method": "cluster", "k": 3}),
    ("kmeans", TELCO[0], {}, {"k": 4}),
    ("cluster", JOBS[0], {}, {"method": "kmodes", "k": 4, "features": ["workclass", "occupation", "race", "sex"]}),
    ("nn", *TELCO, {"epochs": 3}),
    ("nn", *HOUSES, {"epochs": 3, "hidden": [8, 4], "activation": "tanh"}),
    ("nn", *JOBS, {"epochs": 3, "hidden": [8], "activation": "softplus"}),
    ("nn", *TITANIC, {"epochs": 3, "hidden": [8], "activation": "sigmoid", "loss": "squared"}),
    ("nn", *TITANIC, {"epochs": 3, "hidden": [8], "activation": "hard_sigmoid"}),
    ("linear", *HOUSES, {"degree": 3, "method": "ridge"}),
    ("logistic", *TELCO, {}),
    ("lda", *JOBS, {}),
    ("naive_bayes", *JOBS, {}),
    ("bayes_net", *TELCO, {}),
]


@pytest.mark.parametrize(("algorithm", "data", "task", "options"), REAL, ids=lambda v: v if isinstance(v, str) else "")
@pytest.mark.one_in(2)
def test_real_data(check, algorithm, data, task, options):
    check(halves(f"FROM '{shared(data)}' LIMIT 1500"), algorithm, task | options)


NAMES = ["it's", 'a "b"', "价格", "a.b", "{0} %s $1", "back\\slash", "row", "select", "prediction", "x;--", "Größe"]
WORDS = ["O'Neil", 'say "hi"', "a\\b", "a b", "{1}", "%", "x\r\ny", "NULL", "(.*", "1.0", "no"]
WORDS += ["Ünï", "İz", "ς", "σ", "北"]  # noqa: RUF001
CODES = ["1", "2.5", "-3", "0", "1e3", "10"]
SMALL = [
    ("tree", {"target": "y", "prune": False}),
    ("tree", {"target": "y", "method": "id3"}),
    ("forest", {"target": "y", "trees": 4}),
    ("boost", {"target": "y", "trees": 4, "min_leaf": 2}),
    ("boost", {"target": "amount", "trees": 4, "min_leaf": 2}),
    ("adaboost", {"target": "y", "trees": 6, "max_depth": 2}),
    ("outlier", {"trees": 5, "contamination": 0.2}),
    ("outlier", {"method": "cluster", "k": 2, "contamination": 0.2}),
    ("kmeans", {"k": 3}),
    ("nn", {"target": "y", "hidden": [5], "epochs": 3}),
    ("linear", {"target": "amount", "degree": 2}),
    ("logistic", {"target": "y"}),
    ("naive_bayes", {"target": "y"}),
    ("bayes_net", {"target": "y"}),
]


def respelled(word):
    return [word, word.upper(), word.lower(), f" {word}\t", f"\u00a0{word}\u3000", word + "x", f"0{word}", f"{word}0"]


@pytest.mark.parametrize(("algorithm", "options"), SMALL, ids=lambda v: v if isinstance(v, str) else "")
@settings(max_examples=2, phases=[Phase.generate])  # shrinking would take many minutes
@given(
    seed=st.integers(0, 2**32),
    names=st.permutations(NAMES),
    words=st.lists(st.sampled_from(WORDS), min_size=3, max_size=8, unique=True),
    offset=st.sampled_from([0, 0.1, -1e9]),
)
@pytest.mark.one_in(2)
def test_awkward_rows(check, algorithm, options, seed, names, words, offset):
    """Unknown and extreme numbers, values on and beside each threshold, and every spelling of odd categories."""
    random, names = np.random.default_rng(seed), names[:4]
    classes = [word for word in words if word != "NULL"][: 2 + seed % 2]  # beside "no" or "1.0" it is no class

    def create(con, table, count, numbers, spellings):
        pools = numbers, numbers, [*spellings(words), None], [*spellings(CODES), None]
        drawn = [[pool[i] for i in random.integers(len(pool), size=count)] for pool in pools]
        drawn[1] = [x if x is None or not 0 < abs(x) < 1e-30 else 0 for x in drawn[1]]
        types = pa.float64(), pa.float32(), pa.string(), pa.string()
        columns = dict(zip(names, map(pa.array, drawn, types, strict=True), strict=True))
        columns |= {"y": random.choice(classes, count), "amount": random.normal(size=count)}
        con.register("drawn", pa.table(columns))
        con.execute(f"CREATE TABLE {table} AS FROM drawn")

    usual = [*(offset + random.normal(size=20).round(1)).tolist(), None, math.nan]

    def make_fresh(con):
        stored = "SELECT at_most FROM mining.tree_nodes UNION SELECT unnest(cuts) FROM mining.bayes_nodes ORDER BY 1"
        bounds = np.array(column(con, stored), float)
        beside = np.concatenate([bounds, np.nextafter(bounds, np.inf), np.nextafter(bounds, -np.inf)])
        extreme = [math.inf, -math.inf, 0.0, 5e-324, 1e30, -1e12]
        others = ["", " ", "unseen", "TRUE", "n", "+01.00", "2.50"]
        numbers = usual + extreme + beside[np.abs(beside) < 1e30].tolist()
        create(con, "fresh", 400, numbers, lambda values: [s for v in values for s in respelled(v)] + others)

    options = options | {"features": names, "categorical": names[2:]}
    check(lambda con: create(con, "learn", 80, usual, list), algorithm, options, then=make_fresh)


TYPED = """
    SELECT hash(i, 1) % 2 = 0 AS flag, (hash(i, 2) % 1000 / 8)::DECIMAL(9, 3) AS price,
           (hash(i, 3) % 50)::TINYINT AS few, (hash(i, 4) % 100)::HUGEINT + 10**15::HUGEINT AS huge,
           DATE '2024-01-01' + (hash(i, 5) % 400)::INTEGER AS day,
           TIMESTAMP '2024-01-01' + to_microseconds((hash(i, 6) % 10**12::UBIGINT)::BIGINT) AS moment,
           TIMESTAMPTZ '2024-01-01 00:00+02' + to_seconds(hash(i, 7) % 90000) AS zoned,
           TIME '00:00' + to_seconds(hash(i, 8) % 86400) AS clock,
           to_months((hash(i, 9) % 30)::INTEGER) + to_hours((hash(i, 10) % 50)::BIGINT) AS wait,
           [hash(i, 11) % 9, nullif(hash(i, 12) % 9, 0), hash(i, 13) % 9]::FLOAT[] AS items,
           if(i % 9 = 0, ' N/A', (hash(i, 14) % 500 / 4 - 20)::VARCHAR || ' ') AS spelled,
           CASE WHEN i % 50 = 0 THEN '12 TBD' ELSE (hash(i, 15) % 500)::VARCHAR || 'E-1' END AS stray,
           ['S', 'M', 'it''s L'][1 + (hash(i, 16) % 3)::INTEGER]::ENUM('S', 'M', 'it''s L') AS size,
           ['Aa', 'AA', 'aa'][1 + (hash(i, 17) % 3)::INTEGER] AS gene,
           (hash(i, 18) % 4)::INTEGER AS store, i % 3 = 0 AS y
    FROM range(400) AS numbers(i)"""
WITH_GAPS = (
    f"SELECT CASE WHEN hash(COLUMNS(* EXCLUDE (y)), t) % 11 > 0 THEN COLUMNS(* EXCLUDE (y)) END, y FROM ({TYPED}) t"
)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("forest", {"target": "y", "trees": 10}), ("outlier", {"method": "cluster", "k": 2})],
)
def test_every_type_of_feature(check, algorithm, options):
    setup = halves(WITH_GAPS) + "; UPDATE fresh SET day = 'infinity', moment = '-infinity', items = [] WHERE rowid = 1"
    check(setup, algorithm, options | {"categorical": ["store"]})


def test_timestamps_as_text(check):
    source = """SELECT (DATE '2024-01-01' + (hash(i) % 200)::INTEGER) ||
                    ['', ' 13:45', 'T01:02:03.25', 't23:59z', ' 08:00:30+02', ' 17:10-0330'][1 + i % 6] AS moment,
                    i % 7 = 0 AS y FROM range(300) AS numbers(i)
                UNION ALL
                SELECT unnest(['0000-00-00', '2023-02-29', '2024-02-29', 'soon', '', '2024-01-31 25:00']), true"""
    check(halves(source), "outlier", {"features": ["moment"], "method": "cluster", "k": 1}, SQL_ENGINES)


def test_the_macro_takes_any_type_that_predict_takes(con):
    con.execute(f"CREATE TABLE typed AS SELECT *, ['Yes', 'No', 'Maybe'][1 + few % 3] AS said FROM ({TYPED})")
    train(con, "typed", algorithm="outlier", method="cluster", k=2, categorical=["store", "day"])
    con.execute("CALL publish_model('m')")
    for replaced in [
        "flag::INTEGER AS FLAG, price::VARCHAR AS price, few::DOUBLE AS few, store::DECIMAL(4, 2) AS store",
        "if(flag, ' Yes', 'f') AS flag, moment::VARCHAR AS moment, clock::VARCHAR AS clock, few > 9 AS said",
        "moment::TIMESTAMP_NS AS moment, zoned::DATE AS zoned, day + INTERVAL 3 HOUR AS day, clock::TIME_NS AS clock",
        "moment::TIMESTAMP_S AS moment, to_seconds(epoch(clock)) AS clock, '13:45' AS wait, 3 AS spelled, 2.5 AS stray",
        "NULL AS flag, NULL AS price, NULL AS moment, NULL AS clock, NULL AS items, NULL AS size, NULL AS day",
        "items::INTEGER[3] AS items, gene COLLATE NOCASE AS gene, size::VARCHAR AS size, clock::TIMETZ AS clock",
    ]:
        both = (
            f"SELECT outlier_score('m', r), mining.score_m(r).score FROM (SELECT * REPLACE ({replaced}) FROM typed) r"
        )
        np.testing.assert_allclose(*np.array(rows(con, both)).T, rtol=1e-12, err_msg=replaced)


@pytest.mark.parametrize(
    "target",
    ["band::ENUM('low', 'middle', 'high')", "(age // 20)::TINYINT", "(age // 20 / 2)::DECIMAL(4, 1)", "age // 20 / 4"],
)
def test_classes_keep_their_type(check, target):
    setup = halves(f"SELECT age, region, {target} AS y FROM ({PEOPLE})")
    engines = SQL_ENGINES if "DECIMAL" in target else ENGINES  # ONNX has no decimals, and gives their text
    check(setup, "tree", {"target": "y", "task": "classification"}, engines)


@pytest.mark.parametrize(
    ("algorithm", "options"), [("tree", {"target": "buys"}), ("boost", {"target": "spend"}), ("kmeans", {})]
)
def test_a_model_for_each_group(check, algorithm, options):
    setup = halves(f"SELECT *, nullif(id % 5 % 3, 2) AS store FROM ({PEOPLE})")
    setup += "; UPDATE fresh SET region = if(id % 2 = 0, upper(region), 'West') WHERE id < 60"
    options = options | {"per": ["region", "store"], "features": ["age", "income", "band"]}
    check(setup, algorithm, options, SQL_ENGINES)


def test_categories_and_groups_that_postgres_writes_otherwise(check):
    source = """SELECT TIMESTAMPTZ '2024-01-01 00:00+00' + to_hours(i % 2) AS shift,
                    nullif(i % 3 * 1e6, 0)::FLOAT AS size, i % 5 * 1e15 AS mass, to_months((i % 7)::INTEGER) AS wait,
                    i % 2 * 50 + i % 3 + i % 5 * 2 + i % 7 * 3 AS y FROM range(420) t(i) ORDER BY hash(i)"""
    options = {"target": "y", "task": "regression", "per": "shift", "categorical": ["size", "mass", "wait"]}
    check(halves(source), "linear", options, SQL_ENGINES)


def test_a_column_that_holds_numbers_in_one_group_and_words_in_another(check):
    size = "if(region = 'North', band, (income / 7)::VARCHAR) AS size"
    setup = halves(f"SELECT region, {size}, spend FROM ({PEOPLE})")
    check(setup, "tree", {"target": "spend", "per": "region", "features": ["size"]}, SQL_ENGINES)


@pytest.mark.parametrize("method", ["exponential", "power", "logarithmic", "logistic"])
def test_curves(check, method):
    setup = halves("SELECT i / 10 AS x, 5 + 90 / (1 + exp(5 - x)) + hash(i) % 3 AS y FROM range(1, 99) t(i)")
    setup += "; INSERT INTO fresh (x) FROM unnest([NULL, 'nan'::DOUBLE, 'inf'::DOUBLE, 0, -3, 1e-200, 1e30, -1e30])"
    check(setup, "curve", {"target": "y", "method": method})


def test_discretized_numbers(check):
    def on_the_edges(con):
        edges = "SELECT unnest(edges) AS edge FROM mining.structure_columns WHERE name = 'income'"
        con.execute(f"INSERT INTO fresh (income) SELECT edge FROM ({edges}) UNION ALL VALUES ('nan'::DOUBLE), (NULL)")

    setup = f"CREATE TABLE fresh AS {PEOPLE}; CALL create_structure('learn', 'fresh', discretize := ['income', 'age'])"
    check(setup, "outlier", {"method": "cluster", "k": 2}, then=on_the_edges)


def test_thousands_of_values_and_of_trees(check):
    source = """SELECT 'shop ' || hash(i) % 1200 AS shop, hash(i, 1) % 100 AS x, hash(shop) % 7 + x / 9 AS y
                FROM range(6000) t(i)"""
    options = {"target": "y", "features": ["shop", "x"], "trees": 1200, "max_depth": 1, "learning_rate": 0.001}
    check(halves(source) + "; DELETE FROM fresh WHERE rowid > 500", "boost", options)


def test_the_deepest_tree(check):
    source = "SELECT i AS x, i % 2 = 0 AS y FROM range(260) t(i)"
    setup = f"CREATE TABLE learn AS {source}; CREATE TABLE fresh AS {source}"
    check(setup, "tree", {"target": "y", "prune": False, "features": ["x"]})


@pytest.mark.parametrize(
    ("row", "message"), [("'12 kg' AS x, [1, 2] AS l", "x holds 12 kg"), ("'1' AS x, [1] AS l", "l holds a list of 1")]
)
def test_a_row_that_predict_refuses_is_an_error(con, pg, row, message):
    con.execute("CREATE TABLE t AS SELECT (i / 2)::VARCHAR AS x, [i % 3, i % 5] AS l FROM range(50) t(i)")
    train(con, "t", algorithm="kmeans", k=2)
    con.execute(f"CALL publish_model('m'); CREATE TABLE bad AS SELECT {row}")
    with pytest.raises(duckdb.Error, match=f"sqlmine: {message}"):
        rows(con, "SELECT mining.predict_m(b) FROM bad b")
    with pytest.raises(psycopg.Error, match=f"sqlmine: {message}"):
        in_postgres(con, pg, "m", "bad")


def test_sources_in_postgres(people, pg):
    train(people, "people", algorithm="tree", target="buys")
    copy_to_postgres(people, pg, "people")
    pg.execute('CREATE VIEW "order" AS SELECT * FROM people; CREATE VIEW "My ""People""" AS SELECT * FROM people')
    for source in ["PEOPLE", 'public."people"', "order", 'My "People"', "SELECT * FROM people;", "TABLE people -- all"]:
        query = one(people, "FROM model_sql('m', ?, dialect := 'postgres')", source)
        assert len(pg.execute(query).fetchall()) == 600, source


def test_what_an_onnx_file_holds(database):
    with sqlmine.connect(database) as con:
        con.execute(f"CREATE TABLE people AS SELECT *, income::VARCHAR AS score FROM ({PEOPLE})")
        train(con, "people", algorithm="nn", target="band", features=["age", "region", "score"], epochs=2)
        train(con, "people", algorithm="tree", target="buys")
        [histogram] = column(con, "SELECT predict_histogram('m@1', {age: 40, region: 'North', score: NULL})")
    assert main(["export", str(database), "m@1", "-o", f"{database}.onnx"]) == 0
    session = onnx_session(Path(f"{database}.onnx").read_bytes())
    inputs = [(each.name, each.type) for each in session.get_inputs()]
    assert sorted(inputs) == [
        ("age", "tensor(double)"),
        ("region", "tensor(string)"),
        ("source_score", "tensor(string)"),
    ]
    feed = {"age": np.array([40.0]), "region": np.array(["north"], object), "source_score": np.array([""], object)}
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    found = dict(zip(classes, session.run(["probabilities"], feed)[0][0], strict=True))
    assert found == pytest.approx({each["value"]: each["probability"] for each in histogram}, abs=1e-5)
    with pytest.raises(Exception, match="score must be a number"):
        session.run(None, feed | {"source_score": np.array(["12 kg"], object)})


def test_export_without_onnx_says_to_install_by_path(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert main(["export", "shop.duckdb", "m", "-o", "m.onnx"]) == 1
    assert 'pip install ".[onnx]"' in capsys.readouterr().err


def test_export_refuses_by_name_and_writes_nothing(database, capsys):
    with sqlmine.connect(database) as con:
        con.execute(f"CREATE TABLE people AS {PEOPLE}")
        train(con, "people", "odd", "outlier", method="zscore")
        train(con, "people", "each", "tree", target="buys", per="region")
    output = database.with_name("m.onnx")
    for arguments, words in [
        ([database, "odd", "-o", output], "'odd@1' cannot be written as ONNX: its form is 'zscores'"),
        ([database, "each", "-o", output], "'each@1' cannot be written as ONNX: it was trained with per"),
        ([database, "od", "-o", output], "Did you mean 'odd'?"),
        ([database, "odd", "-o", database], "is the database itself"),
        ([database.with_name("none.duckdb"), "odd", "-o", output], "none.duckdb"),
    ]:
        assert main(["export", *map(str, arguments)]) == 1
        assert words in capsys.readouterr().err
    assert [path.name for path in database.parent.iterdir()] == [database.name]
