"""`sqlmine report`."""

import argparse
from pathlib import Path

from sqlmine.errors import SqlmineError, shown
from sqlmine.hosts.python import connect
from sqlmine.viewer import report


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_write)
    parser.add_argument("database", type=Path, help="a DuckDB file, which is opened read-only")
    parser.add_argument("models", nargs="+", metavar="model", help="a model's name, or name@2 for a version")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.html", help="the page to write")
    parser.add_argument("--source", help="a table, file or SELECT to judge on, in place of the holdout")


def _write(given: argparse.Namespace) -> None:
    if given.output.exists() and given.output.samefile(given.database):
        raise SqlmineError(f"the page would replace the database {shown(given.database)}. Give -o another file.")
    with connect(given.database, read_only=True) as connection:
        report(connection, given.models, source=given.source).save(given.output)
    print(f"Wrote {given.output}")
