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


@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_a_destination_may_be_a_link(con, tmp_path, name):
    write(con, "rows.parquet")
    target = tmp_path / "disk" / f"real {name}"
    (target if name == "out" else target.parent).mkdir(parents=True)
    os.symlink(target, name)
    assert rows(con, "CALL predict_files('m', 'rows.parquet', ?)", name)[0][0] == str(tmp_path / name)
    assert rows(con, "FROM read_parquet(?)", str(target)) == rows(con, "FROM predict('m', 'rows.parquet')")
    assert os.path.islink(name) and os.listdir("disk") == [target.name]


@pytest.mark.parametrize("source", ["link/../rows.parquet", "~/rows.parquet"])
def test_a_path_means_what_it_does_to_duckdb(con, tmp_path, source):
    write(con, "deep/rows.parquet")
    write(con, "rows.parquet", f"{ROWS} LIMIT 3")
    os.mkdir("deep/inner")
    os.symlink("deep/inner", "link")
    con.execute(f"SET home_directory = '{tmp_path}/deep'")
    assert_as_the_join(con, source)


def test_files_are_scored_in_the_connections_time_zone_which_stays_its_own(con):
    write(con, "rows.parquet", f"SELECT *, TIMESTAMPTZ '2024-01-01 00:00Z' + to_hours(x) AS moment FROM ({ROWS})")
    train(con, "rows.parquet", algorithm="tree", target="y", features=["moment"])
    zone = "SELECT current_setting('TimeZone')"
    of_others = rows(con.cursor(), zone)
    con.execute("SET SESSION TimeZone = 'Asia/Tokyo'")
    assert_as_the_join(con, "rows.parquet")
    assert rows(con.cursor(), zone) == of_others
