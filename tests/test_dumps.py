"""EXPORT DATABASE, and the ways back."""

import duckdb
import pytest
from support import ROOT, column, one, refused, rows, train

import sqlmine
from sqlmine.catalog.schema import ALL_TABLES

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
