"""Training past DuckDB's memory_limit."""

import gc
import mmap
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scale_support import FEATURES, SERIES, assert_same_model, mixed
from support import one, python, refused, rows, run_python, shared, train

from sqlmine.data.executor import Executor
from sqlmine.data.packing import BlockBuilder
from sqlmine.data.spill import Allowance, Spill, _File

linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks at a process's open files in /proc")

WIDE = (
    "SELECT i % 7 < 3 AS yes, " + ", ".join(f"sin(i * {n}.1) AS x{n}" for n in range(20)) + " FROM range(300000) t(i)"
)
SMALL = "SET memory_limit = '48MB'; SET threads = 2; SET temp_directory = '{}'"
LEARNERS = [
    ("nn", {"target": "band", "epochs": 2}),
    ("linear", {"target": "amount", "weight": "w"}),
    ("logistic", {"target": "band"}),
    ("naive_bayes", {"target": "band"}),
    ("kmeans", {"k": 4}),
    ("cluster", {"method": "gmm", "k": 2}),
    ("reducer", {"method": "pca"}),
    ("tree", {"target": "yes", "max_depth": 3, "per": "band"}),
    ("linear", {"target": "amount", "per": "b", "features": ["a", "d"]}),
]


def open_files(folder, process="self"):
    links = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(FileNotFoundError):  # it was closed a moment ago
            links.append(os.readlink(link))
    return [link for link in links if link.startswith(str(folder))]


@pytest.fixture
def written(monkeypatch):
    """The sizes of what is spilled."""
    sizes, append = [], _File.append
    monkeypatch.setattr(_File, "append", lambda file, size, content: sizes.append(size) or append(file, size, content))
    return sizes


@pytest.mark.parametrize(("algorithm", "options"), LEARNERS, ids=str)
@pytest.mark.one_in(2)
def test_the_model_is_the_one_that_memory_gives(con, monkeypatch, tmp_path, written, algorithm, options):
    con.execute(f"CREATE TABLE t AS {mixed(70_000)}")
    options = {"features": FEATURES} | options
    train(con, "t", "resident", algorithm, **options)
    assert not written
    monkeypatch.setattr("sqlmine.functions.jobs.allowance", lambda _: Allowance(400_000, str(tmp_path)))
    monkeypatch.setattr("sqlmine.data.spill._SURELY_FITS", 0)
    row = train(con, "t", "spilled", algorithm, **options)
    assert sum(written) > 1_000_000 and row["training_rows"] + row["holdout_rows"] == 70_000
    assert_same_model(con, "resident", "spilled")


@linux
def test_the_budget_follows_memory_limit_and_no_file_stays(con, tmp_path, written):
    con.execute(SMALL.format(tmp_path / "spill"))
    gc.disable()  # files must not wait for the collector
    try:
        assert train(con, WIDE, algorithm="tree", target="yes", max_depth=2)["training_rows"] == 250_000
        assert sum(written) > 10_000_000 and not open_files(tmp_path)
        with refused("negative"):
            train(con, WIDE, algorithm="tree", target="yes", weight="x1")
        assert not open_files(tmp_path)
        with pytest.raises(duckdb.Error, match="half-way"):
            train(con, WIDE + " WHERE if(i < 280000, true, error('half-way'))", algorithm="tree", target="yes")
        rows(con, "SELECT predict('m', t) FROM (" + WIDE + " LIMIT 1) t")
        assert not open_files(tmp_path) and not os.listdir(tmp_path)
    finally:
        gc.enable()


@linux
def test_cancelling_frees_the_files(con, tmp_path):
    con.execute(SMALL.format(tmp_path))

    def interrupt():
        while not any(thread.name == "sqlmine" for thread in threading.enumerate()) or not open_files(tmp_path):
            time.sleep(0.01)
        con.interrupt()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(duckdb.InterruptException):
        train(con, WIDE, algorithm="boost", target="yes", trees=100_000, max_depth=2)
    for _ in range(1200):
        if not open_files(tmp_path):
            break
        time.sleep(0.1)
    assert not open_files(tmp_path) and one(con, "SELECT count(*) FROM mining.models") == 0


@linux
def test_a_killed_process_leaves_no_file(tmp_path):
    code = "import sqlmine, sys; sqlmine.connect().execute(sys.argv[1])"
    sql = f"{SMALL.format(tmp_path)}; CALL train_boost('m', '{WIDE}', target := 'yes', trees := 100000)"
    with subprocess.Popen(python(code, sql)) as process:
        while process.poll() is None and not open_files(tmp_path, process.pid):
            time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not os.listdir(tmp_path)


@pytest.mark.parametrize("per", [None, "yes"])
@pytest.mark.parametrize(
    ("setting", "words"),
    [("max_temp_directory_size = '5MB'", "max_temp_directory_size"), ("temp_directory = ''", "no temp_directory")],
)
def test_no_room_to_spill_leaves_the_catalog_as_it_was(con, tmp_path, setting, words, per):
    train(con, WIDE + " LIMIT 100", algorithm="kmeans", k=2)
    before = rows(con, "FROM mining.models")
    con.execute(f"{SMALL.format(tmp_path)}; SET {setting}")
    with refused(words, "memory_limit"):
        train(con, WIDE, algorithm="kmeans", k=2, per=per)
    assert rows(con, "FROM mining.models") == before


@linux
def test_a_disk_that_refuses_a_write_is_a_clear_error(tmp_path):
    code = """
import resource, sqlmine, sys
con = sqlmine.connect().execute(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000_000, 10_000_000))
try:
    con.execute("CALL train_kmeans('m', ?, k := 2)", [sys.argv[2]])
except Exception as error:
    print(error, con.execute("SELECT count(*) FROM mining.models").fetchall())"""
    printed = run_python(code, SMALL.format(tmp_path), WIDE)
    assert "Error: sqlmine: the rows do not fit in memory, and cannot be spilled" in printed
    assert "Free some disk space" in printed and printed.endswith("[(0,)]\n")


class Unwatched:
    check = report = staticmethod(lambda *_: None)


@given(st.lists(st.floats(0.1, 1), max_size=4), st.integers(0, 9))
def test_blocks_keep_their_rows_through_any_narrowings(tmp_path_factory, shares, seed):
    spill, random = Spill(lambda: Allowance(0, str(tmp_path_factory.getbasetemp()))), np.random.default_rng(seed)
    spill.fits = lambda *_: random.random() < 0.3
    with Executor(2, Unwatched, spill) as executor:
        builder, left = BlockBuilder(executor, set(), cells=10**6), np.arange(7000)
        builder.add(pa.StructArray.from_arrays([pa.array(left)], ["n"]))
        blocks = builder.finish()
        for share in shares:
            mask = random.random(len(left)) < share
            blocks, left = blocks.where(lambda r, at, m=mask: m[at : at + len(r)], executor, []), left[mask]
        some = np.flatnonzero(random.random(len(left)) < 0.5)
        assert [n for rows in blocks.each(lambda r, _: r.field(0).to_pylist(), size=300) for n in rows] == list(left)
        assert [n for array in blocks.take(some, executor).column("n") for n in array.to_pylist()] == list(left[some])
        assert list(blocks.origins(some)) == list(left[some])


@pytest.mark.parametrize("first", [None, [], [0.0] * 784])
def test_blocks_of_images_are_short_even_if_the_first_is_missing(first):
    images = pa.array([first, *[None] * 9000], pa.list_(pa.float64()))
    with Executor(1, Unwatched) as executor:
        builder = BlockBuilder(executor)
        builder.add(pa.StructArray.from_arrays([images], ["image"]))
        assert [block.rows for block in builder.finish().blocks] == [4096, 4096, 809]


def test_a_few_rows_take_no_whole_dictionary_along():
    with Executor(1, Unwatched) as executor:
        builder, texts = BlockBuilder(executor), [f"text {i}" if i % 3 else None for i in range(7000)]
        builder.add(pa.StructArray.from_arrays([pa.array(texts)], ["text"]))
        [taken] = builder.finish().take(np.array([1, 3, 6998]), executor).column("text")
    assert taken.to_pylist() == ["text 1", None, "text 6998"] and len(taken.dictionary) == 2


@pytest.mark.parametrize(("algorithm", "per"), [("linear", "b"), ("tree", None)])
def test_open_files_do_not_grow_with_the_blocks(con, monkeypatch, tmp_path, algorithm, per):
    """Each mapping holds a file descriptor, of which a process may have as few as 256."""
    alive, counts, mapped = weakref.WeakSet(), [], mmap.mmap

    def counted(*arguments, **options):
        alive.add(mapping := mapped(*arguments, **options))
        counts.append(len(alive))
        return mapping

    con.execute(f"SET threads = 2; CREATE TABLE t AS SELECT * REPLACE (b % 5 AS b) FROM ({mixed(5000)})")
    monkeypatch.setattr(mmap, "mmap", counted)
    monkeypatch.setattr("sqlmine.functions.jobs.allowance", lambda _: Allowance(1, str(tmp_path)))
    monkeypatch.setattr("sqlmine.data.spill._SURELY_FITS", 0)
    monkeypatch.setattr("sqlmine.data.packing.BLOCK_ROWS", 250)
    monkeypatch.setattr("sqlmine.data.packing.NARROW_ROWS", 250)
    monkeypatch.setattr("sqlmine.learners.trees.sheets._PAGE_BYTES", 1)
    train(con, "t", algorithm=algorithm, target="amount", features=["a", "c"], per=per)
    assert 0 < max(counts) < 20


@pytest.mark.parametrize("source", ["groceries", "chess", "text"])
def test_itemsets(con, monkeypatch, tmp_path, written, source):
    options = {"basket": "basket", "item": "item", "min_support": {"chess": 0.8}.get(source, 0.004)}
    if source == "text":  # with several spellings and blanks
        item = "[' ', 'Item ', 'ITEM '][1 + (hash(i, 1) % 3)::INTEGER] || repeat('x', (hash(i, 2) % 40)::INTEGER)"
        con.execute(f"CREATE TABLE t AS SELECT hash(i) % 9000 AS basket, {item} AS item FROM range(90000) t(i)")
    else:
        con.execute(f"CREATE TABLE t AS FROM '{shared(f'fimi/{source}.parquet')}' AS lines(basket, item)")
    resident = train(con, "t", "resident", "apriori", **options)
    monkeypatch.setattr("sqlmine.functions.jobs.allowance", lambda _: Allowance(20_000, str(tmp_path)))
    monkeypatch.setattr("sqlmine.data.spill._SURELY_FITS", 0)
    monkeypatch.setattr("sqlmine.data.baskets._PIECE_ENTRIES", 2000)
    monkeypatch.setattr("sqlmine.data.baskets._NUMBERED_TOGETHER", 2)
    monkeypatch.setattr("sqlmine.learners.apriori.levels._CANDIDATES", 1000)
    assert train(con, "t", "spilled", "apriori", **options)["notes"] == resident["notes"]
    assert written and one(con, "SELECT max(size) FROM itemsets('spilled')") >= 3
    assert_same_model(con, "resident", "spilled")
    with refused("max_itemsets"):
        train(con, "t", "spilled", "apriori", max_itemsets=int(resident["metrics"]["itemsets"]) - 1, **options)
    assert train(con, "t", "pairs", "apriori", max_size=2, **options)["metrics"]["itemsets"] == one(
        con, "SELECT count(*) FROM itemsets('resident') WHERE size <= 2"
    )


@pytest.mark.parametrize("time", ["day", "day::VARCHAR", "strftime(day, '%Y%m%d')::INTEGER"])
def test_series_are_the_same_when_laid_out_and_fitted_some_at_a_time(con, monkeypatch, tmp_path, written, time):
    con.execute(f"CREATE TABLE t AS SELECT shop, {time} AS day, sold FROM ({SERIES})")
    options = {"time": "day", "value": "sold", "per": "shop", "holdout": 3, "aggregate": "sum", "pdq": [1, 0, 0]}
    resident = train(con, "t", "resident", "arima", **options)
    monkeypatch.setattr("sqlmine.functions.jobs.allowance", lambda _: Allowance(1000, str(tmp_path)))
    monkeypatch.setattr("sqlmine.data.spill._SURELY_FITS", 0)
    monkeypatch.setattr("sqlmine.data.packing.BLOCK_ROWS", 500)
    for module in ("functions.series.reading", "training.series"):
        monkeypatch.setattr(f"sqlmine.{module}.HAND_POINTS", 700)
    assert train(con, "t", "spilled", "arima", **options)["notes"] == resident["notes"]
    assert written and len(resident["notes"]) >= 4
    assert_same_model(con, "resident", "spilled")
