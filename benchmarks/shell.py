"""Scoring in `sqlmine shell` against the same statements in Python, and the wait for the shell's prompt."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pexpect
from harness import header, make_table, row, timed

import sqlmine

SHELL = [sys.executable, "-m", "sqlmine", "shell", "-no-init"]
REPEATS = 5
MODELS = {
    "tree": "train_tree('tree', 'sample', target := 'y', max_depth := 6)",
    "network": "train_nn('network', 'sample', target := 'y', hidden := [64, 32], epochs := 1)",
    "clusters": "train_kmeans('clusters', 'sample', k := 8, starts := 1, exclude := ['y'])",
}
STATEMENTS = {
    "`predict`, tree of depth 6": "SELECT sum(predict('tree', t)) FROM t",
    "`predict`, K-Means with k = 8": "SELECT sum(predict('clusters', t)) FROM t",
    "`predict_probability`, network 64-32": "SELECT sum(predict_probability('network', t, 1)) FROM t",
    "`predict_histogram`, tree": "SELECT sum(predict_histogram('tree', t)[1].probability) FROM t",
    "Prediction join, network": "SELECT sum(probability) FROM predict('network', 't')",
}


def in_python(database, statement):
    with sqlmine.connect(database, read_only=True) as con:
        con.execute("SET enable_progress_bar = false")
        return timed(lambda: con.execute(statement).fetchall(), REPEATS)[0]


def in_shell(database):
    """The least time of each statement, by the shell's own timer."""
    script = ".timer on\n" + "".join(f"{statement};\n" * REPEATS for statement in STATEMENTS.values())
    command = [*SHELL, "-readonly", "-bail", "-list", database]
    output = subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True).stdout
    times = [float(seconds) for seconds in re.findall(r"real ([\d.]+)", output)]
    return [min(times[first : first + REPEATS]) for first in range(0, len(times), REPEATS)]


def wait_for_prompt(database):
    started = time.perf_counter()
    # A real terminal says at once what colour it has. This one would leave the shell waiting, hence -dark-mode.
    with pexpect.spawn(SHELL[0], [*SHELL[1:], "-dark-mode", database], env=os.environ | {"TERM": "xterm"}) as shell:
        shell.expect_exact(" D ")
        waited = time.perf_counter() - started
        shell.send(".quit\r")
        shell.expect(pexpect.EOF)
    return waited


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        database = str(Path(folder, "shop.duckdb"))
        with sqlmine.connect(database) as con:
            make_table(con, "t", rows, numbers=16, categories=2)
            con.execute("CREATE VIEW sample AS FROM t LIMIT 20000")
            for training in MODELS.values():
                con.execute(f"CALL {training}")
        header(f"{rows:,} rows", "Python (s)", "Shell (s)", "Ratio")
        for (title, statement), shell in zip(STATEMENTS.items(), in_shell(database), strict=True):
            python = in_python(database, statement)
            row(title, python, shell, shell / python)
        waits = [wait_for_prompt(database) for _ in range(REPEATS)]
        header("Time to the prompt", "Median (s)", "Longest (s)")
        row(f"{REPEATS} starts", statistics.median(waits), max(waits))


if __name__ == "__main__":
    main()
