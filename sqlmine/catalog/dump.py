"""Loads what EXPORT DATABASE or the shell's `.dump` wrote.

DuckDB's IMPORT DATABASE stops at the `mining` tables, which registering has made already, and at any view that calls
sqlmine, whose models come later in the dump. No extension can step in before that statement, so this runs the dump's.
"""

import glob
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlmine.catalog import publications
from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.cursor import QueryError
from sqlmine.catalog.names import versions_in
from sqlmine.catalog.schema import ALL_TABLES, path
from sqlmine.catalog.transactions import Transaction
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms.stored import Table
from sqlmine.sql import literal

# DuckDB wrote the dump, so it has no comments, and no quotes but these.
_TEXT, _QUOTED = "(?:'[^']*+')++", '(?:"[^"]*+")++'
_STATEMENT = re.compile(rf"(?:{_TEXT}|{_QUOTED}|[^;])++")
_WORD = re.compile(rf"({_TEXT}|{_QUOTED}|\w+)(\(?)")  # with the bracket that makes it a call
_TABLE = re.compile(rf"CREATE TABLE (?:(?:{_QUOTED}|\w+)\.)*({_QUOTED}|\w+)")
_OWN_TABLE = re.compile(r'CREATE TABLE mining\."?(\w+)"?\(', re.IGNORECASE)
_VIEW = re.compile(rf'^CREATE (?:SECURE )?VIEW (?:{_QUOTED}|[^"])+?(?= AS )')
_VIEW_OR_MACRO = re.compile(rf"CREATE (?:SECURE )?(VIEW|MACRO) (?:(?:{_QUOTED}|\w+)\.)*({_QUOTED}|\w+)")
# What needs nothing but a schema. A published macro is made anew for each version, after the macros that call it.
_FIRST = re.compile(r"CREATE SCHEMA |CREATE MACRO mining\..*?(lambda sqlmine_row|'sqlmine: )", re.DOTALL)
_COPY = re.compile(rf'^(COPY (?:{_QUOTED}|[^"])+? FROM )({_TEXT})')
_FRACTION = re.compile(rf"{_TEXT}|{_QUOTED}|(?<=[(,])(-?(?:inf|nan|\d+\.\d+))(?=[,)])")


class Functions(NamedTuple):
    """sqlmine's own, which the dump's macros may call."""

    names: set[str]
    definitions: str


def load_dump(
    catalog: Catalog, database: str, place: str, functions: Functions, report: Callable[[float, str], None]
) -> list[str]:
    """Whole or not at all, but for the `_waiting` macros. Returns the names of the database's models."""
    with catalog.writing(database) as transaction:
        is_script = place.lower().endswith(".sql") and not _contents(transaction, f"{place}/schema.sql")
        statements = _of_script(transaction, place) if is_script else _of_folder(transaction, place)
        waiting = list(_waiting(statements, functions.names))
        for done, statement in enumerate(statements, 1):
            if statement not in waiting:
                transaction.run(_fitted(transaction, statement))
            report(done / len(statements), "")
        if is_script:  # which has no macros
            publications.restore(transaction)
        models = sorted({version.name for version in versions_in(transaction, None)})
    if waiting:  # DuckDB binds a macro as it is made, and a planner sees only the models that are committed
        with catalog.writing(database) as transaction:
            transaction.run(functions.definitions)
            try:
                transaction.run(";".join(waiting))
            except QueryError as error:
                raise SqlmineError(f"all was imported but the macros that use views or sqlmine: {error}") from None
    return models


@contextmanager
def vacated(catalog: Catalog, database: str) -> Iterator[None]:
    """Takes the empty `mining` tables out of the way of a statement that brings its own."""
    with catalog.writing(database) as transaction:
        for table in ALL_TABLES:
            _drop_empty(transaction, table)
    try:
        yield
    finally:
        catalog.create_tables(database)


def _of_folder(transaction: Transaction, folder: str) -> list[str]:
    definitions = sorted(_statements(transaction, f"{folder}/schema.sql"), key=lambda each: not _FIRST.match(each))
    return definitions + [_moved(each, folder) for each in _statements(transaction, f"{folder}/load.sql")]


def _of_script(transaction: Transaction, file: str) -> list[str]:
    statements = _statements(transaction, file)
    if statements[:1] + statements[-1:] != ["BEGIN TRANSACTION", "COMMIT"]:
        raise SqlmineError(f"{shown(file)} is not the whole output of the shell's .dump.")
    tables = Counter(made[1].strip('"') for each in statements if (made := _TABLE.match(each)))
    if shared := [name for name, count in tables.items() if count > 1]:
        raise SqlmineError(
            f"{shown(file)} has tables called {listed(shared)} in several schemas, and .dump writes the rows of one of "
            "them for each. Use EXPORT DATABASE."
        )
    return [_exact(each) if each.startswith("INSERT INTO ") else each for each in statements[1:-1]]


def _contents(transaction: Transaction, file: str) -> list[tuple[str]]:
    return transaction.run(f"SELECT content FROM read_text({literal(glob.escape(file))})")


def _statements(transaction: Transaction, file: str) -> list[str]:
    if not (found := _contents(transaction, file)):
        folder, _, name = file.rpartition("/")
        raise SqlmineError(
            f"the folder {shown(folder or '.')} has no {name}. Give a folder that EXPORT DATABASE wrote, or a .sql "
            "file that .dump wrote."
        )
    return [statement for part in _STATEMENT.findall(found[0][0]) if (statement := part.strip())]


def _waiting(statements: list[str], functions: set[str]) -> Iterator[str]:
    """The macros that name a view, or call one of the functions or another such macro."""
    found = [made for each in statements if (made := _VIEW_OR_MACRO.match(each)) and not _FIRST.match(each)]
    views, called = {_bare(made[2]) for made in found if made[1] == "VIEW"}, set(functions)
    for made in found:
        words = _WORD.findall(made.string, made.end())
        if made[1] == "MACRO" and any(_bare(word) in (called if call else views) for word, call in words):
            called.add(_bare(made[2]))
            yield made.string


def _bare(word: str) -> str:
    return word.strip("\"'").lower()


def _fitted(transaction: Transaction, statement: str) -> str:
    """A statement, as it can run beside sqlmine's empty tables and before any model is there."""
    if statement.lower() == "create schema mining":
        return "CREATE SCHEMA IF NOT EXISTS mining"
    made = _OWN_TABLE.match(statement)
    if table := made and next((table for table in ALL_TABLES if table.name == made[1]), None):
        _drop_empty(transaction, table)
    return _VIEW.sub(r"\g<0> WITH (DEFER_BINDING)", statement)


def _drop_empty(transaction: Transaction, table: Table) -> None:
    if transaction.run(f"SELECT 1 FROM {path(transaction.database, table)} LIMIT 1"):
        raise SqlmineError(
            f"the database {shown(transaction.database)} holds models or structures already. Import into a new "
            "database, or move single models with export_model and import_model."
        )
    transaction.run(f"DROP TABLE {path(transaction.database, table)}")


def _moved(statement: str, folder: str) -> str:
    """A COPY names its file where it was written."""

    def here(copy: re.Match[str]) -> str:
        return copy[1] + literal(f"{folder}/{copy[2][1:-1].rpartition('/')[2]}")

    return _COPY.sub(here, statement)


def _exact(insert: str) -> str:
    """Quotes numbers: `.dump` writes a bare `inf`, and a bare fraction loses its last digit on the way by DECIMAL."""
    return _FRACTION.sub(lambda found: literal(found[1]) if found[1] else found[0], insert)
