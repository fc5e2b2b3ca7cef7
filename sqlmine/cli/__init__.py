"""The `sqlmine` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import duckdb

from sqlmine.cli.demo import run_demo
from sqlmine.cli.export import add_export
from sqlmine.cli.report import add_report
from sqlmine.cli.script import FORMATS, run_script
from sqlmine.cli.shell import add_shell_commands
from sqlmine.errors import SqlmineError
from sqlmine.hosts.python import connect


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        given.command(given)
    except BrokenPipeError:  # whoever read the output has enough
        sys.stdout = None
    except (SqlmineError, duckdb.Error, OSError, UnicodeDecodeError) as error:
        print(str(error).removeprefix("Invalid Input Error: "), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


def _run(given: argparse.Namespace) -> None:
    if given.sql is not None:
        script = given.sql
    else:
        script = sys.stdin.read() if given.file == "-" else Path(given.file).read_text("utf-8-sig")
    with connect(given.database, read_only=given.readonly, cluster=given.cluster) as connection:
        run_script(connection, script, given.format)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sqlmine", description="Data mining inside DuckDB.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run SQL with sqlmine's functions")
    run.set_defaults(command=_run)
    run.add_argument("database", help="a DuckDB file, or :memory:")
    script = run.add_mutually_exclusive_group(required=True)
    script.add_argument("file", nargs="?", help="a file of SQL, or - for standard input")
    script.add_argument("-c", dest="sql", help="the SQL itself")
    run.add_argument("--format", choices=FORMATS, default="table", help="how to print results (default: table)")
    for name in ("csv", "json"):
        run.add_argument(f"--{name}", dest="format", action="store_const", const=name, help=f"same as --format {name}")
    run.add_argument("--readonly", action="store_true", help="open the database read-only")
    run.add_argument("--cluster", metavar="ADDRESS", help="the Dask scheduler on which distributed := true runs")

    add_report(commands.add_parser("report", help="write a page on some models, which needs no network"))

    demo = commands.add_parser("demo", help="build the demo database and run the tour")
    demo.set_defaults(command=lambda given: run_demo(given.database))
    demo.add_argument("database", nargs="?", type=Path, default="sqlmine_demo.duckdb", help="default: %(default)s")

    add_shell_commands(commands)
    add_export(commands)
    return parser
