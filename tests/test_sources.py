"""Every kind of source gives the same model."""

import duckdb
import pandas as pd
import pytest
from support import PEOPLE, column, one, refused, rows, train

import sqlmine

OPTIONS = {"target": "spend", "exclude": ["buys", "band"], "epochs": 3}
SCORES = "SELECT predict(?, p) FROM people p"


@pytest.mark.parametrize(
    ("setup", "source"),
    [
        ("", "PEOPLE"),
        ("", "memory.main.people"),
        ("CREATE VIEW v AS FROM people", "v"),
        ("CREATE TEMP TABLE t AS FROM people", "t"),
        ('CREATE TABLE "my 客户" AS FROM people', "my 客户"),
        ("""CREATE TABLE "it's.a ""table""\" AS FROM people""", '"it\'s.a ""table"""'),
        ("""CREATE TABLE "it's" AS FROM people""", "it's"),
        ('CREATE TABLE "order" AS FROM people', "order"),
        ("CREATE TABLE selected AS FROM people", "selected"),
        ("", "SELECT * FROM people;"),
        ("", "-- all of them\n from people -- indeed"),
        ("", "WITH name AS (FROM people) FROM name"),
        ("", "(SELECT * FROM people WHERE id <= 100) UNION ALL (SELECT * FROM people WHERE id > 100)"),
        ("COPY people TO '{dir}/people.v2.csv'", "{dir}/people.v2.csv"),
        ("COPY people TO '{dir}/it''s.parquet'", "{dir}/it's.parquet"),
        ("COPY people TO '{dir}/p.csv' (DELIMITER ';')", "read_csv('{dir}/p.csv', delim := ';')"),
        (
            "COPY (FROM people LIMIT 9) TO '{dir}/a.parquet'; COPY (FROM people OFFSET 9) TO '{dir}/b.parquet'",
            "{dir}/*.parquet",
        ),
    ],
)
def test_a_source_gives_the_model_of_its_rows(people, tmp_path, setup, source):
    people.execute(setup.replace("{dir}", str(tmp_path)) or "SELECT 1")
    train(people, "people", "reference", **OPTIONS)
    train(people, source.replace("{dir}", str(tmp_path)), **OPTIONS)
    assert rows(people, SCORES, "m") == rows(people, SCORES, "reference")


def test_a_long_union_keeps_its_rows_in_order():
    """DuckDB sends its batches from several threads. The holdout is found again by row number."""
    union, options = "FROM a UNION ALL FROM b", {"algorithm": "kmeans", "k": 2, "features": ["x"], "holdout": 0.2}
    with sqlmine.connect() as con:
        con.execute("""
            SET threads = 4;
            CREATE TABLE a AS SELECT (hash(i) % 1000)::DOUBLE AS x, x > 400 AS high FROM range(150000) t(i);
            CREATE TABLE b AS SELECT x / 2 AS x, high FROM a""")
        con.execute(f"CREATE TABLE whole AS {union}")
        train(con, "whole", "reference", **options)
        train(con, union, **options)
        judged = "FROM evaluate(?, label := 'high')"
        assert rows(con, judged, "m") == rows(con, judged, "reference")


def test_ctes_and_data_frames(people):
    train(people, "people", "reference", **OPTIONS)
    options = "target := 'spend', exclude := ['buys', 'band'], epochs := 3"
    frame = people.execute("FROM people").df()
    people.register("registered", frame).register("categorical", frame.astype({"region": pd.CategoricalDtype()}))
    people.execute(f"WITH chosen AS (FROM people) FROM train_nn('cte', 'chosen', {options})").fetchall()
    for source in ("frame", "registered", "categorical"):
        people.execute(f"CALL train_nn('{source}', '{source}', {options})").fetchall()
    for name in ("cte", "frame", "registered", "categorical"):
        assert rows(people, SCORES, name) == rows(people, SCORES, "reference")


def test_a_stream_is_read_once(people):
    people.register("stream", people.cursor().sql("FROM people").to_arrow_table().to_reader(100))
    assert train(people, "stream", holdout=0, **OPTIONS)["training_rows"] == 600


def test_only_the_needed_columns_are_read(people):
    people.execute("CREATE VIEW mined AS SELECT *, ('no number ' || id)::INTEGER AS mine FROM people")
    train(people, "mined", target="spend", features=["age", "region"], epochs=1)
    train(people, "mined", target="spend", exclude=["MINE", "id", "band", "buys"], epochs=1)
    assert one(people, "SELECT count(prediction) FROM predict('m', 'mined')") == 600
    assert column(people, "SELECT DISTINCT rows FROM evaluate('m', 'mined')") == [600]


@pytest.mark.parametrize(
    "source",
    [
        "people; DROP TABLE people",
        "SELECT 1; DROP TABLE people",
        "people'); DROP TABLE people; --",
        "FROM people) x, (FROM people",
    ],
)
def test_a_source_stays_text(people, source):
    with pytest.raises(duckdb.Error):
        train(people, source, **OPTIONS)
    assert one(people, "SELECT count(*) FROM people") == 600


def test_a_source_must_be_text(people):
    with refused("source cannot be null"):
        train(people, None, **OPTIONS)


def test_access_settings_hold(tmp_path):
    duckdb.connect().execute(f"COPY ({PEOPLE}) TO '{tmp_path}/people.csv'")
    with sqlmine.connect(config={"enable_external_access": False, "lock_configuration": True}) as con:
        with pytest.raises(duckdb.PermissionException):
            train(con, f"{tmp_path}/people.csv", **OPTIONS)
        train(con, PEOPLE, **OPTIONS)
        assert one(con, "SELECT predict('m', {age: 30}, partial := true)") > 0
