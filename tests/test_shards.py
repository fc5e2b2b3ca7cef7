"""Shards hold the rows that the caller's DuckDB reads from the same files."""

import os

import pytest
from support import refused, rows, train

from sqlmine.functions.shards import Listing

ROWS = "SELECT i AS x, i * 2.5 AS y FROM range(40) t(i)"


@pytest.fixture(autouse=True)
def model(con, tmp_path, monkeypatch):
    train(con, ROWS, algorithm="linear", target="y", features=["x"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sqlmine.functions.files.predicting._ROW_GROUP", 25)


def write(con, path, source=ROWS):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    con.execute(f"COPY ({source}) TO '{path}'")


def assert_as_the_join(con, source):
    con.execute("CALL predict_files('m', ?, 'out')", [source])
    written = rows(con, "FROM read_parquet('out/*.parquet', hive_partitioning = false)")
    assert written == rows(con, "FROM predict('m', ?)", source)


@pytest.mark.parametrize("folders", [["x=7", "x=8"], ["x=7", "plain"], ["x=7", "z=8"], ["size=7", "size=NULL"]])
def test_folders_give_columns_only_where_they_do_for_the_caller(con, folders):
    for folder in folders:
        write(con, f"in/{folder}/rows.parquet")
    assert_as_the_join(con, "in/*/*.parquet")


def test_the_current_folder_gives_no_column(con):
    write(con, "x=7/rows.parquet")
    os.chdir("x=7")
    assert_as_the_join(con, "rows.parquet")
    write(con, "z=1/rows.parquet")
    with refused("'x'", "absolute path"):
        con.execute("CALL predict_files('m', 'z=1/*.parquet', 'other')")


def test_a_column_may_be_named_like_the_row_numbers(con):
    write(con, "rows.parquet", f"SELECT *, 5 AS file_row_number FROM ({ROWS})")
    assert_as_the_join(con, "rows.parquet")


def test_a_file_that_lacks_a_column_is_named(con):
    write(con, "a.parquet")
    write(con, "b.parquet", "SELECT 1 AS x")
    with refused('b.parquet" does not have a column named "y"'):
        con.execute("CALL predict_files('m', '*.parquet', 'out')")


def test_a_file_that_changes_meanwhile_is_an_error(con, monkeypatch):
    write(con, "rows.parquet")
    write(con, "newer.parquet", ROWS.replace("40", "60"))
    shards = Listing.shards
    monkeypatch.setattr(Listing, "shards", lambda *a: os.replace("newer.parquet", "rows.parquet") or shards(*a))
    with refused("rows.parquet", "has changed"):
        con.execute("CALL predict_files('m', 'rows.parquet', 'out')")
    assert os.listdir() == ["rows.parquet"]
