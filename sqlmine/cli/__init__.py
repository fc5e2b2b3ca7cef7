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
from sqlmine.errors import SqlmineError, shown
from sqlmine.hosts.python import connect

_OF_A_UDF = "Python exception occurred while executing the UDF: "


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        given.command(given)
    except BrokenPipeError:  # whoever read the output has enough
        sys.stdout = None
    except (SqlmineError, duckdb.Error, OSError) as error:
        message = str(error).removeprefix("Invalid Input Error: ").removeprefix(_OF_A_UDF)
        print(message, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


def _run(given: argparse.Namespace) -> None:
    script = _read(given.file) if given.sql is None else given.sql
    with connect(given.database, read_only=given.readonly, cluster=given.cluster) as connection:
        connection.execute("SET python_enable_replacements = false")  # or this program's variables pass for tables
        run_script(connection, script, given.format)


def _read(file: str) -> str:
    try:
        return sys.stdin.read().removeprefix("\ufeff") if file == "-" else Path(file).read_text("utf-8-sig")
    except (UnicodeDecodeError, FileNotFoundError) as error:
        fault = "does not exist" if isinstance(error, FileNotFoundError) else "is not text in UTF-8"
        raise SqlmineError(f"the script {shown(file)} {fault}. Give the database first, then the script.") from None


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
