"""Saves, finds and drops mining structures. One holds decisions about a source, and none of its rows."""

import json
import math
from dataclasses import dataclass
from typing import Any

from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.cursor import MismatchError, MissingError
from sqlmine.catalog.schema import MODELS, STRUCTURE_COLUMNS, STRUCTURES, path, sql_type
from sqlmine.catalog.transactions import Transaction
from sqlmine.errors import SqlmineError, shown, suggestion
from sqlmine.forms.stored import Table
from sqlmine.sql import is_named, literal, quoted

Record = dict[str, Any]


@dataclass(frozen=True)
class Structure:
    database: str
    record: Record  # its row of mining.structures
    columns: list[Record]

    @property
    def name(self) -> str:
        return self.record["structure"]

    def named(self, *contents: str) -> list[str]:
        """Its columns of some content types."""
        return [column["name"] for column in self.columns if column["content"] in contents]


def find(catalog: Catalog, text: str, database: str, schema: str) -> Structure | None:
    """The structure that a source names, if any: in the current database, or with a prefix in another."""
    *prefix, name = (part.strip('"') for part in text.strip().split("."))
    if len(prefix) > 2 or "" in prefix:
        return None
    with catalog.reading(prefix[0] if prefix else database) as transaction:
        try:
            records = _rows(transaction, STRUCTURES, name)
        except MissingError, MismatchError:
            return None  # the prefix is no database, or the database has never had a structure
        if not records:
            return None
        structure = Structure(transaction.database, records[0], _rows(transaction, STRUCTURE_COLUMNS, name))
        _require_unambiguous(transaction, structure, [schema, "main", *prefix[1:]][len(prefix)])
    positions, needed = [column["position"] for column in structure.columns], ("source", "seed", "cutoff")
    whole = len(positions) == records[0]["columns"] and positions == list(range(1, len(positions) + 1))
    edges = [edge for column in structure.columns for edge in column["edges"] or []]
    whole = whole and None not in edges and all(map(math.isfinite, edges))
    whole = whole and all(column["name"] and "\0" not in column["name"] for column in structure.columns)
    if len(records) > 1 or not whole or None in map(records[0].get, needed):
        raise SqlmineError(f"the structure {shown(name)} is damaged. Make it again with replace := true.")
    return structure


def save(catalog: Catalog, structure: Structure, schema: str, replace: bool) -> None:
    with catalog.writing(structure.database) as transaction:
        if not replace:
            require_new(transaction, structure.name)
        _require_unambiguous(transaction, structure, schema)
        _delete(transaction, structure.name)
        for table, records in ((STRUCTURES, [structure.record]), (STRUCTURE_COLUMNS, structure.columns)):
            rows = literal(json.dumps([{"structure": structure.name, **record} for record in records]))
            types = literal(json.dumps([{name: sql_type(kind) for name, kind in table.columns.items()}]))
            unpacked = f"SELECT unnest(from_json({rows}, {types}), max_depth := 2)"
            transaction.run(f"INSERT INTO {path(structure.database, table)} BY NAME {unpacked}")


def require_new(transaction: Transaction, name: str) -> None:
    """An attached database has no table of structures until something is first saved there."""
    if STRUCTURES not in transaction.missing_tables() and _rows(transaction, STRUCTURES, name):
        raise SqlmineError(f"there is a structure {shown(name)} already. Use another name, or replace := true.")


def drop(catalog: Catalog, database: str, name: str) -> tuple[str, list[str]]:
    """Returns its name as stored, and the models that were trained on it, which stay."""
    with catalog.writing(database) as transaction:
        if not (records := _rows(transaction, STRUCTURES, name)):
            known = transaction.run(f"SELECT structure FROM {path(database, STRUCTURES)} WHERE structure IS NOT NULL")
            raise SqlmineError(f"there is no structure {shown(name)}. {suggestion(name, (each for (each,) in known))}")
        _delete(transaction, name)
        trained = f"SELECT name FROM {path(database, MODELS)} WHERE {is_named('source', name)}"
        return records[0]["structure"], sorted({model for (model,) in transaction.run(trained)})


def _named(name: str) -> str:
    return is_named("structure", name)


def _rows(transaction: Transaction, table: Table, name: str) -> list[Record]:
    columns = ", ".join(f"try_cast({quoted(column)} AS {sql_type(kind)})" for column, kind in table.columns.items())
    rows = transaction.run(
        f"SELECT {columns} FROM {path(transaction.database, table)} WHERE {_named(name)} ORDER BY 2 ASC"
    )
    return [dict(zip(table.columns, row, strict=True)) for row in rows]


def _delete(transaction: Transaction, name: str) -> None:
    for table in (STRUCTURES, STRUCTURE_COLUMNS):
        transaction.run(f"DELETE FROM {path(transaction.database, table)} WHERE {_named(name)}")


def _require_unambiguous(transaction: Transaction, structure: Structure, schema: str) -> None:
    """A structure may have the name of the table that it reads, and of no other."""
    if str(structure.record["source"]).strip().strip('"').lower() == structure.name.lower():
        return
    here = f"{is_named('database_name', structure.database)} AND {is_named('schema_name', schema)}"
    tables = " UNION ALL ".join(
        f"SELECT 1 FROM duckdb_{kind}s() WHERE {here} AND {is_named(f'{kind}_name', structure.name)}"
        for kind in ("table", "view")
    )
    if transaction.run(tables):
        raise SqlmineError(
            f"a table and a structure cannot both be called {shown(structure.name)}, unless the structure reads that "
            "table. Rename the table, or use another name for the structure."
        )
