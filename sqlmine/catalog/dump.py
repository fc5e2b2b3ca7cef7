"""Loads what EXPORT DATABASE wrote.

DuckDB's IMPORT DATABASE stops at the `mining` tables, which registering has made already, and at any view that calls
sqlmine, whose models come later in the dump. No extension can step in before that statement, so this runs the dump's.
"""

import re
from collections.abc import Callable

from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.names import versions_in
from sqlmine.catalog.schema import ALL_TABLES, path
from sqlmine.catalog.transactions import Transaction
from sqlmine.errors import SqlmineError, shown
from sqlmine.sql import literal

# DuckDB wrote the dump, so it has no comments, and no quotes but these.
_TEXT, _QUOTED = "(?:'[^']*+')++", '(?:"[^"]*+")++'
_STATEMENT = re.compile(rf"(?:{_TEXT}|{_QUOTED}|[^;])++")
_OWN_TABLE = re.compile(r'CREATE TABLE mining\."?(\w+)"?\(', re.IGNORECASE)
_VIEW = re.compile(rf'^CREATE (?:SECURE )?VIEW (?:{_QUOTED}|[^"])+?(?= AS )')
# What needs nothing but a schema. A published macro is made anew for each version, after the macros that call it.
_FIRST = re.compile(r"CREATE SCHEMA |CREATE MACRO mining\..*?(lambda sqlmine_row|'sqlmine: )", re.DOTALL)
_COPY = re.compile(rf'^(COPY (?:{_QUOTED}|[^"])+? FROM )({_TEXT})')


def load_dump(catalog: Catalog, database: str, folder: str, report: Callable[[float, str], None]) -> list[str]:
    """Whole or not at all. Returns the names of the models that the database then holds."""
    with catalog.writing(database) as transaction:
        definitions = sorted(_statements(transaction, folder, "schema.sql"), key=lambda each: not _FIRST.match(each))
        statements = [_fitted(transaction, each) for each in definitions]
        statements += [_moved(each, folder) for each in _statements(transaction, folder, "load.sql")]
        for done, statement in enumerate(statements, 1):
            transaction.run(statement)
            report(done / len(statements), "")
        return sorted({version.name for version in versions_in(transaction, None)})


def _statements(transaction: Transaction, folder: str, name: str) -> list[str]:
    file = re.sub(r"[*?[]", r"[\g<0>]", f"{folder}/{name}")  # read_text takes a pattern
    found = transaction.run(f"SELECT content FROM read_text({literal(file)})")
    if not found:
        raise SqlmineError(f"the folder {shown(folder)} has no {name}. Give one that EXPORT DATABASE wrote.")
    return [statement for part in _STATEMENT.findall(found[0][0]) if (statement := part.strip())]


def _fitted(transaction: Transaction, statement: str) -> str:
    """A definition, as it can run beside sqlmine's empty tables and before any model is there."""
    if statement.lower() == "create schema mining":
        return "CREATE SCHEMA IF NOT EXISTS mining"
    made = _OWN_TABLE.match(statement)
    if table := next((table for table in ALL_TABLES if made and table.name == made[1]), None):
        if transaction.run(f"SELECT 1 FROM {path(transaction.database, table)} LIMIT 1"):
            raise SqlmineError(
                f"the database {shown(transaction.database)} holds models or structures already. Import into a new "
                "database, or move single models with export_model and import_model."
            )
        return statement.replace("CREATE", "CREATE OR REPLACE", 1)
    return _VIEW.sub(r"\g<0> WITH (DEFER_BINDING)", statement)


def _moved(statement: str, folder: str) -> str:
    """A COPY names its file where it was written."""

    def here(copy: re.Match[str]) -> str:
        return copy[1] + literal(f"{folder}/{copy[2][1:-1].rpartition('/')[2]}")

    return _COPY.sub(here, statement)
