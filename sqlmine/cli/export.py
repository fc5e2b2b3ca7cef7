"""`sqlmine export`."""

import argparse
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlmine.catalog.names import pick
from sqlmine.errors import SqlmineError, installing, shown
from sqlmine.hosts.python import connect, session_of


def add_export(commands: Any) -> None:
    export = commands.add_parser("export", help="write a model with its encoding as ONNX")
    export.set_defaults(command=_export)
    export.add_argument("database", type=Path, help="a DuckDB file, which is opened read-only")
    export.add_argument("model", help="a model's name, or NAME@VERSION")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.onnx", help="the file to write")


def _export(given: argparse.Namespace) -> None:
    if not find_spec("onnx"):
        raise SqlmineError(f"export needs the package onnx. {installing('onnx')}")
    if given.output.exists() and given.database.exists() and given.output.samefile(given.database):
        raise SqlmineError(f"{shown(given.output)} is the database itself. Give -o another file.")
    with connect(given.database, read_only=True) as connection:
        session = session_of(connection)
        version = pick(*session.catalog.find(given.model))
        model = session.instance.models.get(session.catalog, version)
    given.output.write_bytes(import_module("sqlmine.export.onnx.writing").serialized(model, str(version)))
