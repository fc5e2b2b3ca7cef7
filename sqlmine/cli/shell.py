"""`sqlmine shell` and `sqlmine loader`."""

import argparse
import os
import re
import signal
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from sqlmine.errors import SqlmineError, installing
from sqlmine.hosts.capi.build import AFTER_OPEN, CLUSTER, WITHOUT_SHELL, loading_lines
from sqlmine.sql import literal

_RUNS_A_COMMAND = {"c", "cmd", "s"}
_TAKES_A_VALUE = _RUNS_A_COMMAND | {
    "cluster", "f", "format-file", "host", "init", "manual", "newline", "nullvalue", "port", "separator",
    "storage-version", "token",
}  # fmt: skip
_OPEN = re.compile(r"\.\s*op(en?)?(\s|$)")


def add_shell_commands(commands: Any) -> None:
    # With no character that starts an option, every argument is passed on.
    shell = commands.add_parser(
        "shell",
        help="the DuckDB CLI with sqlmine's functions; takes its arguments, and --cluster ADDRESS",
        prefix_chars="\0",
        add_help=False,
    )
    shell.set_defaults(command=lambda given: _run_shell(given.arguments))
    shell.add_argument("arguments", nargs=argparse.REMAINDER)
    loader = commands.add_parser(
        "loader", help="print the two lines that load sqlmine into your own `duckdb -unsigned`"
    )
    loader.set_defaults(command=lambda _: print(*loading_lines(), sep="\n"))


def _run_shell(arguments: list[str]) -> NoReturn:
    """This process becomes `duckdb`, so the terminal, the signals and the exit code are its own."""
    program, parsed = _program(), list(_parsed(arguments))
    options = dict(parsed)
    load, macros = loading_lines()
    # On a line apart from LOAD, so that it runs even if that fails.
    loading = [load, macros if "unsigned" in options else f"SET allow_unsigned_extensions = false; {macros}"]

    passed = []
    for option, words in parsed:
        if option not in ("cluster", "init", "no-init", "safe"):
            passed += words
        # The extension notices a `.open` by itself, but can add lines only to a file, a pipe or the terminal.
        if option in (*_RUNS_A_COMMAND, "") and _OPEN.match(words[-1]):
            passed += [word for line in loading for word in (["-cmd", line] if option else [line])]

    environment = os.environ | {AFTER_OPEN: "".join(f"{line}\n" for line in loading)}
    if "cluster" in options:
        environment[CLUSTER] = options["cluster"][-1]
    with tempfile.TemporaryFile() as start:
        start.write(_start_script(program, loading, options))
        start.seek(0)
        os.set_inheritable(start.fileno(), True)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        command = [str(program), "-unsigned", "-init", f"/dev/fd/{start.fileno()}", *passed]
        os.execve(program, command, environment)


def _program() -> Path:
    package = find_spec("duckdb_cli")
    if package is None or package.origin is None:
        raise SqlmineError(f"the shell needs the package duckdb-cli. {installing('shell')}\n{WITHOUT_SHELL}")
    return Path(package.origin).with_name("duckdb")


def _parsed(arguments: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each option's name, or "" for an argument that is none, with the words that make it up."""
    words = iter(arguments)
    for word in words:
        option = word[1:].removeprefix("-") if word.startswith("-") else ""
        if option.startswith("cluster="):
            yield "cluster", option.split("=", 1)
        elif option not in _TAKES_A_VALUE:
            yield option, [word]
        elif (value := next(words, None)) is None:
            raise SqlmineError(f"{word} needs a value after it.")
        else:
            yield option, [word, value]


def _start_script(program: Path, loading: list[str], options: dict[str, list[str]]) -> bytes:
    """sqlmine loads before the user's own start-up file, which so runs with unsigned loading off, and may use it."""
    lines = [".startup_text none", *loading, ".startup_text all"]
    if (installed := program.parents[1] / ".duckdb_extensions").is_dir():  # by pip: duckdb-cli's command adds it too
        lines.append(f"SET extension_directories = ['~/.duckdb/extensions', {literal(str(installed))}];")
    if "safe" in options:  # only now, since it forbids LOAD
        lines.append(".safe_mode")
    own = Path(options["init"][-1]) if "init" in options else Path.home() / ".duckdbrc"
    wanted = "no-init" not in options and ("init" in options or own.is_file())
    return os.fsencode("\n".join([*lines, ""])) + (own.read_bytes() if wanted else b"")
