"""EXPORT DATABASE, and the ways back."""

import duckdb
import pytest
from support import PEOPLE, ROOT, column, one, refused, rows, train

import sqlmine
from sqlmine.catalog.schema import ALL_TABLES
from sqlmine.cli import main

FIXTURES = sorted((ROOT / "tests" / "formats").glob("*.sql"))
QUICK = {"target": "spend", "features": ["age", "income", "region"], "epochs": 1}
SCORES = "SELECT list(predict('m', p) ORDER BY id) FROM people p"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(con):
    """As text, in which a NaN equals itself and every bit of a number shows."""
    return {table.name: column(con, f"SELECT t::VARCHAR FROM mining.{table.name} t") for table in ALL_TABLES}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
@pytest.mark.one_in(2)
def test_models_of_every_form_come_back_bit_for_bit(con, fixture, kind):
    with duckdb.connect() as old:
        old.execute(f"{fixture.read_text('utf-8')}; EXPORT DATABASE 'dump' (FORMAT {kind})")
        names = column(old, "SELECT DISTINCT name FROM mining.models ORDER BY 1")
        assert rows(con, "CALL import_database('dump')") == [("memory", names)]
        assert stored(con) == stored(sqlmine.register(old))


def test_versions_structures_views_and_odd_names_come_back_from_a_moved_folder(people, tmp_path):
    people.execute("""
        UPDATE people SET region = ['', 'it''s; "so"', E'two\nlines', NULL, 'NULL'][1 + id % 5];
        CALL create_structure('base', 'people', key := 'id');
        CREATE SCHEMA "a AS ""b"; CREATE TYPE mood AS ENUM ('x;', 'y');
        CREATE TABLE "a AS ""b"."t FROM 'c';" (m mood DEFAULT 'x;' PRIMARY KEY); INSERT INTO "a AS ""b"."t FROM 'c';"
        DEFAULT VALUES; CREATE TABLE mining.ore AS SELECT 7 AS tonnes""")
    train(people, "base", **QUICK)
    train(people, "people", per="band", activate=False, **QUICK)
    people.execute("""
        CREATE VIEW "a AS ""b"."v AS w" (n) AS SELECT id, prediction FROM predict('m', 'people');
        CREATE VIEW best AS SELECT max(prediction) FROM "a AS ""b"."v AS w"; EXPORT DATABASE 'dump'""")
    (tmp_path / "dump").rename(tmp_path / "it's 备份")
    with sqlmine.connect("new.duckdb") as con:
        con.execute("CALL import_database('it''s 备份')")
    with sqlmine.connect("new.duckdb") as con:
        for query in (
            SCORES,
            SCORES.replace("'m'", "'m@2'"),
            "FROM evaluate('m')",
            "FROM best, mining.ore",
            """FROM "a AS ""b"."t FROM 'c';" """,
            "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal ORDER BY ALL",
        ):
            assert rows(con, query) == rows(people, query), query
        assert one(con, "SELECT version FROM retrain('m')") == 3


def test_a_macro_over_a_published_one_comes_back_after_retraining(people):
    train(people, "people", algorithm="tree", target="spend", max_depth=2)
    people.execute("""CALL publish_model('m'); CREATE MACRO doubled(r) AS 2 * mining.predict_m(r);
                      CALL retrain('m'); EXPORT DATABASE 'dump'""")
    with sqlmine.connect() as con:
        con.execute("CALL import_database('dump')")
        assert one(con, "SELECT bool_and(doubled(p) = 2 * predict('m', p)) FROM people p")


def test_duckdbs_own_import_works_before_registering_and_in_an_attached_database(people):
    train(people, "people", **QUICK)
    people.execute("EXPORT DATABASE 'dump'")
    with duckdb.connect() as con:
        con.execute("IMPORT DATABASE 'dump'")
        assert one(sqlmine.register(con), SCORES) == one(people, SCORES)
    with sqlmine.connect() as con:
        con.execute("ATTACH 'new.duckdb'; USE new; IMPORT DATABASE 'dump'")
        assert one(con, SCORES) == one(people, SCORES)


@pytest.fixture
def shop(tmp_path):
    """A database with two versions, a structure, a published model, and a view and macros that call sqlmine."""
    with sqlmine.connect("shop.duckdb") as con:
        con.execute(f"""
            CREATE TABLE people AS {PEOPLE}; CALL create_structure('base', 'people', key := 'id');
            CALL train_linear('m', 'base', target := 'spend'); CALL publish_model('m');
            CALL train_tree('m', 'base', target := 'spend', max_depth := 3);
            CREATE VIEW scored AS FROM predict('m', 'people');
            CREATE MACRO first_guess(r) AS predict('m@1', r); CREATE MACRO twice(r) AS 2 * first_guess(r);
            CREATE MACRO "top rows"() AS TABLE FROM scored WHERE prediction > 200""")
        return contents(con)


def contents(con, macros=True):
    queries = [SCORES, "SELECT mining.predict_m(p) FROM people p", "FROM scored"]
    queries += ["SELECT twice(p) FROM people p", 'FROM "top rows"()'] * macros
    return [stored(con), *(rows(con, query) for query in queries)]


@pytest.mark.parametrize(
    "script",
    [
        "ATTACH 'shop.duckdb'; EXPORT DATABASE shop TO 'd.sql'; DETACH shop; /* 备份 */ import database 'd.sql' -- now",
        "ATTACH 'shop.duckdb'; EXPORT DATABASE shop TO 'd' (FORMAT parquet); DETACH shop; IMPORT DATABASE 'd';",
        """ATTACH 'shop.duckdb'; COPY FROM DATABASE shop TO "MY new";""",
    ],
    ids=["csv", "parquet", "copy"],
)
def test_duckdbs_own_statements_carry_everything_in_a_script(shop, capsys, script):
    assert main(["run", "my new.duckdb", "-c", script]) == 0
    assert main(["run", "my new.duckdb", "-c", script]) == 1
    assert "already" in capsys.readouterr().err
    with sqlmine.connect("my new.duckdb") as con:
        assert contents(con) == shop


def test_duckdbs_own_statements_work_in_a_new_database_without_the_empty_schema(shop):
    with sqlmine.connect() as con:
        con.execute("DROP SCHEMA mining CASCADE; ATTACH 'shop.duckdb'; COPY FROM DATABASE shop TO memory; DETACH shop")
        assert contents(con) == shop


def test_the_shell_exports_and_imports_and_its_dump_comes_back(shop, tmp_path, in_shell):
    script = """EXPORT DATABASE 'csv' (FORMAT csv); EXPORT DATABASE 'parquet' (FORMAT parquet);
CREATE TABLE "t(1.5)" AS SELECT 'inf'::DOUBLE AS x;\n.once dump.sql\n.dump
CREATE TABLE models(x INTEGER); CREATE SCHEMA old; CREATE TABLE old.people AS SELECT 1;\n.once clash.sql\n.dump
.open csv.duckdb\nCALL import_database('csv');\n.open parquet.duckdb\nCALL import_database('parquet');
.open dump.duckdb\nCALL import_database('dump.sql');"""
    assert in_shell("shop.duckdb", script).stderr == ""
    for name, macros in [("csv", True), ("parquet", True), ("dump", False)]:
        with sqlmine.connect(f"{name}.duckdb") as con:
            assert contents(con, macros) == shop[: 6 if macros else 4]
            assert macros or one(con, 'FROM "t(1.5)"') == float("inf")
    (tmp_path / "cut.sql").write_text((tmp_path / "dump.sql").read_text().removesuffix("COMMIT;\n"))
    with sqlmine.connect() as con:
        for file, words in [("clash.sql", "'models'"), ("clash.sql", "'people'"), ("cut.sql", "not the whole")]:
            with refused(words):
                con.execute("CALL import_database(?)", [file])


def test_a_macro_that_only_shares_a_word_with_sqlmine_comes_before_its_table(con):
    with duckdb.connect() as old:
        old.execute("""
            CREATE MACRO doubled(forecast) AS forecast * 2; CREATE TABLE plans(x INTEGER DEFAULT doubled(3));
            EXPORT DATABASE 'dump'""")
    con.execute("CALL import_database('dump')")
    assert one(con, "INSERT INTO plans DEFAULT VALUES RETURNING x") == 6


def test_an_import_that_cannot_be_whole_changes_nothing(people, tmp_path):
    train(people, "people", **QUICK)
    people.execute("EXPORT DATABASE 'dump'; DROP TABLE people")
    before = stored(people)
    with refused("holds models", "import_model"):
        people.execute("CALL import_database('dump')")
    assert stored(people) == before
    with sqlmine.connect() as con:
        for folder, words in [("absent", "has no schema.sql"), ("d*", "has no schema.sql"), (None, "cannot be null")]:
            with refused(words):
                con.execute("CALL import_database(?)", [folder])
        con.execute("EXPLAIN FROM import_database('dump')")
        (tmp_path / "dump" / "people.csv").unlink()
        with refused("people.csv"):
            con.execute("CALL import_database('dump')")
        con.execute("SET enable_external_access = false")
        with refused("Permission Error"):
            con.execute("CALL import_database('dump')")
        assert not any(stored(con).values()) and not rows(con, "SHOW TABLES")
