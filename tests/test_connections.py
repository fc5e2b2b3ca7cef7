"""Connections, cursors, transactions and attached databases."""

import ctypes
import gc
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from support import PEOPLE, column, one, python, refused, rows, run_python, train

import sqlmine
from sqlmine.catalog import transactions
from sqlmine.functions.session import HANDLERS
from sqlmine.hosts.python import PythonCursor

QUICK = {"target": "spend", "features": ["age", "income"], "epochs": 2}
SCORE = "SELECT predict('m', {age: 40, income: 50000})"


def shop(path, **options):
    con = sqlmine.connect(path, **options)
    con.execute(f"CREATE TABLE IF NOT EXISTS people AS {PEOPLE}")
    return con


def test_connect_gives_a_real_connection_without_loading_the_kernels():
    code = """if True:
        import sys, duckdb, sqlmine
        con = sqlmine.connect(config={'threads': 1})
        print(type(con) is duckdb.DuckDBPyConnection, {'numba', 'pandas', 'scipy', 'sklearn'} & set(sys.modules))"""
    assert run_python(code).strip() == "True set()"


def test_register_is_idempotent_and_each_cursor_needs_it(people):
    train(people, "people", **QUICK)
    assert sqlmine.register(people) is people
    cursor = people.cursor()
    with pytest.raises(duckdb.CatalogException):
        cursor.execute(SCORE)
    assert one(sqlmine.register(sqlmine.register(cursor)), SCORE) == one(people, SCORE)


def test_the_default_connection_needs_no_variable():
    sqlmine.register(duckdb.default_connection())
    try:
        duckdb.sql("CALL train_linear('m', 'SELECT range AS x, 2.5 * x AS y FROM range(9)', target := 'y')")
        assert duckdb.sql("SELECT predict('m', {x: 10})").fetchall() == [(pytest.approx(25),)]
    finally:
        duckdb.close()


def test_a_connection_that_python_has_let_go_says_so(people):
    duckdb.set_default_connection(sqlmine.register(people.cursor()))
    try:
        with refused("Keep it in a variable", in_a_row=True):
            duckdb.sql(SCORE)
    finally:
        duckdb.close()


def test_registering_inside_a_transaction_is_refused_and_keeps_its_writes():
    with duckdb.connect() as con:
        con.execute("BEGIN; CREATE TABLE kept AS SELECT 1")
        with pytest.raises(sqlmine.SqlmineError, match="inside a transaction"):
            sqlmine.register(con)
        con.execute("COMMIT")
        assert one(sqlmine.register(con), "FROM kept") == 1


def test_a_second_connection_outlives_the_one_that_added_the_udfs(tmp_path):
    first, second = shop(tmp_path / "shop.duckdb"), shop(tmp_path / "shop.duckdb")
    train(first, "people", **QUICK)
    expected = one(first, SCORE)
    first.close()
    del first
    gc.collect()
    with second:
        assert one(second, SCORE) == expected
        assert train(second, "people", **QUICK)["version"] == 2


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "forgotten"])
def test_no_lock_or_wal_is_left(tmp_path, closed):
    con = shop(tmp_path / "shop.duckdb")
    train(con, "people", **QUICK)
    expected = one(con, SCORE)
    if closed:
        con.close()
    else:
        del con
    assert [path.name for path in tmp_path.iterdir()] == ["shop.duckdb"]
    code = "import duckdb, sys; print(duckdb.connect(sys.argv[1]).execute('SELECT name FROM mining.models').fetchall())"
    assert run_python(code, tmp_path / "shop.duckdb").strip() == "[('m',)]"
    with sqlmine.connect(tmp_path / "shop.duckdb") as again:
        assert one(again, SCORE) == expected


def test_a_program_may_exit_without_closing(tmp_path):
    code = f"""import sqlmine, sys
con = sqlmine.connect(sys.argv[1])
con.execute("CALL train_nn('m', ?, target := 'spend', epochs := 1)", [{PEOPLE!r}])"""
    done = subprocess.run(python(code, tmp_path / "shop.duckdb"), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    with sqlmine.connect(tmp_path / "shop.duckdb") as con:
        assert column(con, "SELECT name FROM mining.models") == ["m"]


def test_eight_threads_train_and_score_on_cursors(people):
    def work(seed):
        with sqlmine.register(people.cursor()) as cursor:
            versions = []
            for turn in range(3):
                versions.append(train(cursor, "people", seed=10 * seed + turn, **QUICK)["version"])
                agree = "SELECT bool_and(predict('m', p) = predict('M', p) AND predict_nn('m', p) = prediction)"
                assert one(cursor, f"{agree} FROM predict('m', 'people') p")
            return versions

    with ThreadPoolExecutor(8) as pool:
        versions = [version for found in pool.map(work, range(8)) for version in found]
    assert sorted(versions) == list(range(1, 25))
    assert column(people, "SELECT version FROM mining.models WHERE active") == [24]


def test_one_statement_sees_one_version_though_another_is_activated_while_it_binds(people):
    for seed in (1, 2):
        train(people, "people", seed=seed, **QUICK)
    other = sqlmine.register(people.cursor())

    def switch():
        other.execute("CALL use_version('m', 1)").fetchall()
        return "SELECT 1"

    people.create_function("switch", switch, [], "VARCHAR")
    row = "{age: 40, income: 50000}"
    [(before, _, after)] = rows(
        people, f"SELECT predict('m', {row}), (FROM query(switch())), predict('memory.m', {row})"
    )
    assert before == after == one(people, SCORE.replace("'m'", "'m@2'")) != one(people, SCORE)


def test_a_prepared_statement_and_a_view_follow_the_active_version(people):
    train(people, "people", **QUICK)
    people.execute(f"PREPARE scoring AS {SCORE}; CREATE VIEW scored AS {SCORE}")
    relation, first = people.sql(SCORE), one(people, "EXECUTE scoring")
    train(people, "people", seed=1, **QUICK)
    assert (
        one(people, "EXECUTE scoring") == one(people, "FROM scored") == relation.fetchall()[0][0] == one(people, SCORE)
    )
    assert one(people, SCORE) != first


@pytest.mark.parametrize(
    "mistake", ["SELECT predict('other', p) FROM people p", "SELECT predict('m', {age: 40})", "FROM evaluate('other')"]
)
def test_a_relation_does_not_inherit_the_error_of_the_one_before(people, mistake):
    train(people, "people", algorithm="linear", target="spend", features=["age", "income"])
    for sql in (SCORE, "FROM predict('m', 'people')", "FROM evaluate('m', 'people')"):
        expected = rows(people, sql)
        with refused():
            people.sql(mistake)
        assert people.sql(sql).fetchall() == expected


def test_a_relations_mistake_reaches_neither_an_open_result_nor_the_next_relation(people):
    train(people, "people", algorithm="linear", target="spend", features=["age"], per="region")
    people.execute("CREATE TABLE many AS SELECT age, 'West' AS region FROM people, range(500)")
    people.execute("SELECT prediction FROM predict('m', 'many')").fetchone()  # a row of no group scores NULL
    for mistake in ("FROM evaluate('other')", "SELECT predict('m', {age: 40})") * 2:
        assert people.sql("SELECT predict('m', p) FROM people p").types == ["DOUBLE"]
        with refused():
            people.sql(mistake)
    assert people.fetchall() == [(None,)] * 299_999


def test_a_relation_has_the_types_of_the_model_as_it_is_now(people):
    other = sqlmine.register(people.cursor())  # so that no statement comes between the two relations
    for target, kind in (("band", "VARCHAR"), ("buys", "BOOLEAN")):
        train(other, "people", algorithm="naive_bayes", target=target, features=["age", "income"])
        assert people.sql(SCORE).types == [kind]


def test_training_sees_uncommitted_rows_and_survives_their_rollback(people):
    people.execute("BEGIN; DELETE FROM people WHERE id > 100")
    assert train(people, "people", **QUICK)["training_rows"] == 100
    inside = one(people, SCORE)
    assert one(people, "SELECT count(*) FROM evaluate('m')") == 5
    assert one(people, "SELECT count(*) FROM export_model('m')") > 0
    assert one(people, "SELECT count(*) FROM mining.models") == 0
    people.execute("ROLLBACK")
    assert (one(people, "SELECT count(*) FROM people"), one(people, SCORE)) == (600, inside)
    assert one(people, "SELECT count(*) FROM mining.models") == 1


def test_the_first_training_costs_a_transaction_nothing(tmp_path):
    with shop(tmp_path / "shop.duckdb") as con:
        con.execute("BEGIN; CREATE TABLE kept AS SELECT 1")
        train(con, "people", **QUICK)
        con.execute("FROM mining.models; FROM mining.network_weights; INSERT INTO kept VALUES (2); COMMIT")
        assert column(con, "FROM kept") == [1, 2]


def test_a_waiting_force_checkpoint_cannot_hang_the_catalog(tmp_path, monkeypatch):
    monkeypatch.setattr(transactions, "WRITE_DEADLINE", 0.5)
    with shop(tmp_path / "shop.duckdb") as con:
        train(con, "people", **QUICK)
        expected = one(con, SCORE)
        con.execute("BEGIN; UPDATE people SET age = age + 1")
        checkpoint = threading.Thread(target=con.cursor().execute, args=["FORCE CHECKPOINT"])
        checkpoint.start()
        checkpoint.join(0.5)
        assert checkpoint.is_alive()
        assert one(con, SCORE) == expected
        with refused("FORCE CHECKPOINT", "nothing was changed"):
            train(con, "people", **QUICK)
        con.execute("ROLLBACK")
        checkpoint.join()
        assert train(con, "people", **QUICK)["version"] == 2


@pytest.mark.skipif(os.name == "nt", reason="it calls the C library")
def test_a_suspended_process_keeps_its_change(people, monkeypatch):
    def suspended_run(cursor, sql, *parameters):
        if "txid_current" in sql:
            time.sleep(0.01)
            ctypes.PyDLL(None).sleep(1)  # it keeps the GIL, so all threads stand still past the deadline
            time.sleep(0.01)
        return run(cursor, sql, *parameters)

    run = PythonCursor.run
    monkeypatch.setattr(transactions, "WRITE_DEADLINE", 0.9)
    monkeypatch.setattr(PythonCursor, "run", suspended_run)
    assert train(people, "people", **QUICK)["version"] == 1


def test_a_read_only_database_scores_and_refuses_to_train_before_reading(tmp_path):
    with shop(tmp_path / "shop.duckdb") as con:
        train(con, "people", **QUICK)
        expected = one(con, SCORE)
    with sqlmine.connect(tmp_path / "shop.duckdb", read_only=True) as con:
        assert one(con, SCORE) == expected
        with refused("'shop'", "read-only"):
            train(con, "SELECT error('the source was read') AS age, 1 AS income, 2 AS spend", **QUICK)
        for call in ("drop_model('m')", "use_version('m', 1)", "retrain('m')"):
            with refused("read-only"):
                con.execute(f"CALL {call}")
        con.execute(f"ATTACH '{tmp_path}/other.duckdb' (READ_WRITE)")  # as the message advises
        assert train(con, "people", "other.m", **QUICK)["version"] == 1


def test_a_read_only_database_without_models_opens(tmp_path):
    duckdb.connect(tmp_path / "plain.duckdb").close()
    with sqlmine.connect(tmp_path / "plain.duckdb", read_only=True) as con, refused("no model 'm'"):
        con.execute(SCORE)


def test_attach_and_use(people, tmp_path):
    people.execute(f"""ATTACH '{tmp_path}/other.duckdb' AS "my shop"; ATTACH ':memory:' AS bare""")
    train(people, "people", "My Shop.m", **QUICK)
    there = one(people, SCORE)
    assert one(people, "SELECT count(*) FROM mining.models") == 0
    train(people, "people", seed=1, **QUICK)
    with refused("several attached databases", "'memory.m'", "'my shop.m'"):
        people.execute(SCORE)
    assert (
        one(people, SCORE.replace("'m'", "'my shop.m@1'")) == there != one(people, SCORE.replace("'m'", "'memory.m'"))
    )

    people.execute('USE "my shop"; CREATE TABLE people AS FROM memory.people LIMIT 50')
    assert train(people, "people", **QUICK)["version"] == 2
    assert one(people, "SELECT training_rows FROM retrain('memory.m')") == 480  # its own `people`, not this one
    people.execute('USE memory; DETACH "my shop"')
    assert one(people, SCORE) != there
    with refused("'my shop'", "not attached"):
        train(people, "people", "my shop.m", **QUICK)


def test_a_file_named_like_the_schema(tmp_path):
    with shop(tmp_path / "mining.duckdb") as con:
        train(con, "people", **QUICK)
        assert one(con, SCORE) > 0
        assert one(con, "SELECT name FROM mining.mining.models") == "m"


def test_explain_trains_nothing_and_count_trains_once(people):
    call = "train_nn('m', 'people', target := 'spend', epochs := 1)"
    people.execute(f"EXPLAIN FROM {call}; DESCRIBE FROM {call}; PREPARE later AS FROM {call}")
    assert one(people, "SELECT count(*) FROM mining.models") == 0
    assert one(people, f"SELECT count(*) FROM {call}") == 1
    result = people.sql(f"CALL {call}")
    assert result.fetchall() == result.fetchall()
    assert column(people, "SELECT version FROM mining.models ORDER BY 1") == [1, 2]


def test_a_source_that_fails_half_way_leaves_nothing_behind(con):
    source = "SELECT i AS x, CASE WHEN i < 150000 THEN i % 2 ELSE error('half-way') END AS y FROM range(200000) t(i)"
    gc.collect()
    gc.disable()  # the rows must go at the next statement, not whenever cycles are collected
    try:
        counts = []
        for _ in range(4):
            with pytest.raises(duckdb.Error, match="half-way"):
                train(con, source, target="y")
            counts.append((len(HANDLERS), sum(type(each).__name__ == "BlockBuilder" for each in gc.get_objects())))
    finally:
        gc.enable()
    assert len(set(counts)) == 1
    assert one(con, "SELECT count(*) FROM mining.models") == 0


def test_a_users_own_mining_models_table_is_named_and_left_alone():
    with duckdb.connect() as con:
        con.execute(
            f"CREATE SCHEMA mining; CREATE TABLE mining.models AS SELECT 1 AS ore; CREATE TABLE people AS {PEOPLE}"
        )
        sqlmine.register(con)
        with refused("mining"):
            train(con, "people", **QUICK)
        with refused("not the table that sqlmine keeps"):
            con.execute(SCORE)
        assert rows(con, "FROM mining.models") == [(1,)]
