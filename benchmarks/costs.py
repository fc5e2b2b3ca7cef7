"""The fixed costs, and how training and scoring behave at scale. Each figure comes from a new process.

python benchmarks/costs.py [fixed] [scale] [trees]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from harness import header, make_table, row

PRELUDE = """
import resource, statistics, time, duckdb, pyarrow
def seconds(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started
def run(sql):
    return con.execute(sql).fetchall()
def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
"""
CONNECTED = """
import sqlmine
from harness import make_table
con = sqlmine.connect().execute("SET enable_progress_bar = false")
make_table(con, "t", {rows}, 12, 4)
train = lambda: run("CALL train_nn('m', 't', target := 'y')")
"""
SMALL = CONNECTED.format(rows=5000)
ONE_ROW = """
train()
[(fields,)] = run("SELECT t FROM t LIMIT 1")
print(1000 * statistics.median(seconds(lambda: run(f"SELECT predict('m', {fields})")) for _ in range(200)))
"""
MANY_ROWS = """
train()
columns = [f"hash(i, {{k}}) % 1000 / 500 - 1 AS x{{k}}" for k in range(12)] + [f"'south 1' AS c{{k}}" for k in range(4)]
run(f"CREATE VIEW many AS SELECT {{', '.join(columns)}} FROM range({rows}) AS t(i)")
print(seconds(lambda: run("SELECT sum(predict('m', m)) FROM many m")), peak())
"""
TREE_PEAK = """
import sqlmine
def megabytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(field)) * 1024 / 1e6
con = sqlmine.connect("{file}").execute("SET enable_progress_bar = false")
run("CALL train_{algorithm}('m', 'FROM t LIMIT 70000', target := 'y', max_depth := 2)")  # loads the kernels
run("SELECT max(COLUMNS(*) || '') FROM t")  # DuckDB now holds the table
pyarrow.default_memory_pool().release_unused()
open("/proc/self/clear_refs", "w").write("5")
before = megabytes("VmRSS")
run("CALL train_{algorithm}('m', 't', target := 'y')")
print(megabytes("VmHWM") - before)
"""


def measure(code, **environment):
    command = [sys.executable, "-c", PRELUDE + code]
    done = subprocess.run(
        command, cwd=Path(__file__).parent, env=os.environ | environment, capture_output=True, text=True, check=True
    )
    return [float(word) for word in done.stdout.split()]


def fixed():
    header("Fixed cost", "Measured")
    row(
        "`import sqlmine` and `connect`, after duckdb and pyarrow, s",
        *measure("print(seconds(lambda: __import__('sqlmine').connect()))"),
    )
    with tempfile.TemporaryDirectory() as cache:
        for title in ("First `train_nn` after install, s", "First `train_nn` of a later process, s"):
            row(title, *measure(SMALL + "print(seconds(train))", NUMBA_CACHE_DIR=cache))
        row("`predict` of one row of 16 columns, median, ms", *measure(SMALL + ONE_ROW, NUMBA_CACHE_DIR=cache))


def scale():
    header("Rows of 12 numbers and 4 texts", "Seconds", "Peak memory of the process, MB")
    for rows in (5_000_000, 50_000_000):
        seconds, peak = measure(SMALL + MANY_ROWS.format(rows=rows))
        row(f"Scoring {rows:,} generated rows", seconds, round(peak))
    for rows in (1_000_000, 10_000_000):
        seconds, peak = measure(CONNECTED.format(rows=rows) + "print(seconds(train), peak())")
        row(f"`train_nn` with defaults on {rows:,}, table included", seconds, round(peak))


def trees():
    """The rise of the peak resident size in a training with defaults. It needs Linux."""
    header("A million rows", "Features as float32, MB", "Tree, MB", "Forest, MB", "Boosting, MB")
    for numbers, texts in ((24, 0), (12, 6)):
        with tempfile.TemporaryDirectory() as folder:
            with duckdb.connect(file := f"{folder}/t.duckdb") as con:
                make_table(con, "t", 1_000_000, numbers, texts)
            peaks = [measure(TREE_PEAK.format(file=file, algorithm=each))[0] for each in ("tree", "forest", "boost")]
        features = 4 * (numbers + texts)
        row(f"{numbers} numbers, {texts} texts", features, *(f"{peak:.0f} ({peak / features:.2f}x)" for peak in peaks))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["fixed", "scale", "trees"]:
        {"fixed": fixed, "scale": scale, "trees": trees}[part]()
