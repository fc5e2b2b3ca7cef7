"""Helpers that the tests share."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

from sqlmine.errors import SqlmineError
from sqlmine.hosts.capi import build

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"

# Three segments, with a class and a number that follow from the features.
PEOPLE = """
    SELECT i + 1 AS id,
           (i % 3 * 20 + 20 + hash(i, 1) % 10)::INTEGER AS age,
           (i % 3 * 30000 + 20000 + hash(i, 2) % 9000)::DOUBLE AS income,
           ['North', 'South', 'East'][1 + (hash(i, 3) % 3)::INTEGER] AS region,
           (age > 55) <> (region = 'North') AS buys,
           ['low', 'middle', 'high'][1 + i % 3] AS band,
           age * 2 + income / 1000 + (region = 'North')::INTEGER * 30 AS spend
    FROM range(600) AS numbers(i) ORDER BY i"""


def require_shell():
    pytest.importorskip("duckdb_cli")
    try:
        build._compiler(), build._libpython()
    except SqlmineError as error:
        pytest.skip(str(error), allow_module_level=True)


def shared(name):
    """The path of a reference data set. Skips the test where the data is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"the reference data ../shared/data/{name} is absent")
    return str(DATA / name)


def rows(con, sql, *parameters):
    return con.execute(sql, parameters).fetchall()


def records(con, sql, *parameters):
    found = rows(con, sql, *parameters)
    return [dict(zip([column[0] for column in con.description], row, strict=True)) for row in found]


def one(con, sql, *parameters):
    [(value,)] = rows(con, sql, *parameters)
    return value


def column(con, sql, *parameters):
    return [value for (value,) in rows(con, sql, *parameters)]


def train(con, source, name="m", algorithm="nn", **options):
    """Train with the options as bound parameters, and return the training row."""
    named = "".join(f', "{option}" := ?' for option in options)
    [row] = records(con, f"CALL train_{algorithm}(?, ?{named})", name, source, *options.values())
    return row


def said(row, *words):
    """Whether one note of a training row holds all the words."""
    return any(all(word in note for word in words) for note in row["notes"])


@contextmanager
def refused(*words, in_a_row=False):
    """The block must fail with a clean `sqlmine:` error that holds all the words.

    A scalar function's fault `in_a_row` is the one kind that DuckDB puts words of its own before.
    """
    with pytest.raises(duckdb.Error) as caught:
        yield
    message = str(caught.value)
    prefix = "Python exception occurred while executing the UDF: " if in_a_row else ""
    assert re.match(rf"[\w ]+ Error: {prefix}sqlmine: ", message), message
    assert all(word in message.split("\nLINE")[0] for word in words), message


def python(code, *arguments):
    """The command that runs code as a script. Without a __file__, DuckDB would print its progress bar."""
    return [sys.executable, "-c", f"__file__ = 'script'\n{code}", *map(str, arguments)]


def run_python(code, *arguments, **options):
    """Run code in a new process, and return what it printed."""
    done = subprocess.run(python(code, *arguments), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
