"""publish_model, unpublish_model and model_sql."""

import re
from typing import Any

import pyarrow as pa

from sqlmine.catalog import publications
from sqlmine.catalog.names import Version, pick, versions_in
from sqlmine.errors import SqlmineError, shown
from sqlmine.export.sql import duck, postgres
from sqlmine.functions.jobs import Job, answer
from sqlmine.functions.publishing import DIALECT
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import is_name, is_query, reader
from sqlmine.functions.structures.cases import source_of, structure_named
from sqlmine.options import checked
from sqlmine.sql import quoted

_MACROS = pa.schema({"model": pa.string(), "version": pa.int32(), "macro": pa.string(), "score_macro": pa.string()})
_SQL = pa.schema({"sql": pa.string()})
_NAME_PART = r'"(?:[^"]|"")+"|[^\W\d][\w$]*'


def publish_model(statement: Statement, model: object) -> str:
    """Planner."""
    catalog, named, current = statement.catalog, _writable_active(statement, model), statement.database

    def publish() -> pa.Table:
        with catalog.writing(named.database) as transaction:  # another version may be active by now
            if not (versions := versions_in(transaction, named.name)):
                raise SqlmineError(f"the model {shown(named.name)} was dropped a moment ago.")
            publications.publish(transaction, version := pick(versions, None))
        return _macros(version, current)

    return answer(statement, _MACROS, publish)


def unpublish_model(statement: Statement, model: object) -> str:
    """Planner."""
    catalog, version, current = statement.catalog, _writable_active(statement, model), statement.database

    def unpublish() -> pa.Table:
        with catalog.writing(version.database) as transaction:
            publications.unpublish(transaction, version.name)
        return _macros(version, current)

    return answer(statement, _MACROS, unpublish)


def model_sql(statement: Statement, model: object, source: object, **options: Any) -> str:
    """Planner. The source is not read: it need only exist where the query runs."""
    name, stored, rows = str(statement.version(model)), statement.stored(model), reader(source)
    write = duck.query
    if checked([DIALECT], options).get("dialect") == "postgres":
        write, rows = postgres.query, _postgres_relation(str(source).strip())
    elif structure := structure_named(statement, source):  # which only sqlmine knows
        columns = ", ".join(quoted(column["name"]) for column in structure.columns)
        rows = f"(SELECT {columns} FROM {reader(source_of(statement, structure))})"
    return Job(statement, "", _SQL).sql(statement, lambda: {"sql": [write(stored, name, rows)]})


def _writable_active(statement: Statement, model: object) -> Version:
    version = statement.version(model)
    statement.catalog.require_writable(version.database)
    if not version.active:
        raise SqlmineError(
            f"{shown(version)} is not the active version, which is the one that macros follow. "
            f"Write {shown(version.name)}, after use_version if need be."
        )
    return version


def _macros(version: Version, current_database: str) -> pa.Table:
    """Their names as a query here can call them. In a database called mining, `mining` alone is ambiguous."""
    schema = ["mining"] if version.database == current_database != "mining" else [version.database, "mining"]
    calls = [".".join(map(_written, [*schema, macro])) for macro in publications.macro_names(version.name)]
    return pa.table([[value] for value in (version.name, version.number, *calls)], _MACROS)


def _written(name: str) -> str:
    return name if re.fullmatch(r"mining|(predict|score)_\w+", name, re.ASCII) else quoted(name)


def _postgres_relation(source: str) -> str:
    """A query is the user's own, and goes back to them as it came. A name without quotes is in lower case there."""
    if is_query(source):
        return f"(\n{source.rstrip('; ')}\n)"
    if not is_name(source):
        raise SqlmineError(f"PostgreSQL cannot read {shown(source)}. Give the name of a table there, or a SELECT.")
    if not re.fullmatch(rf"({_NAME_PART})(\.({_NAME_PART}))*", source):
        return quoted(source)
    parts = re.findall(_NAME_PART, source)
    return ".".join(part if part[0] == '"' else quoted(part.encode().lower().decode()) for part in parts)
