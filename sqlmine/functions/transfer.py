"""export_model and import_model.

An export stacks a model's tables: the column `part` says which table a row is from, and `<table>_<column>` holds it.
"""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.checks import check_casts, check_records
from sqlmine.catalog.cursor import QueryError
from sqlmine.catalog.names import require_known_format
from sqlmine.catalog.schema import ALL_TABLES, DESCRIPTION, EVIDENCE, sql_type
from sqlmine.catalog.transactions import conformed
from sqlmine.data.columns import Columns
from sqlmine.errors import DamagedError, SqlmineError, shown
from sqlmine.forms.stored import Table, Tables
from sqlmine.functions.jobs import Feed, Job, answer
from sqlmine.functions.session import Statement
from sqlmine.functions.shards import is_url
from sqlmine.functions.sources import is_parquet, row_of
from sqlmine.functions.training import TRAINING_ROW, training_row
from sqlmine.functions.types import checked_type
from sqlmine.model.base import StoredModel
from sqlmine.model.members import load, stored_tables
from sqlmine.options import checked
from sqlmine.sql import literal, quoted
from sqlmine.training.options import ACTIVATE


def _stacked(tables: tuple[Table, ...]) -> dict[str, pa.DataType]:
    return {"part": pa.string()} | {f"{t.name}_{name}": kind for t in tables for name, kind in t.columns.items()}


_EVERY_COLUMN = _stacked(ALL_TABLES)
# The caller may yet reach such a file, by settings of its own, and if not is told why.
_UNREACHED = re.compile("No files found|Cannot open|Permission|Out of Memory")


def export_model(statement: Statement, model: object) -> str:
    """Planner."""
    catalog, version = statement.catalog, statement.version(model)
    statement.stored(model)  # a damaged model must not travel
    declared = (DESCRIPTION, *stored_tables(version.algorithm, version.form, version.members, *EVIDENCE))

    def rows() -> pa.Table:
        with catalog.snapshot(version) as snapshot:
            tables = snapshot.read(declared)
        parts = [
            table.rename_columns([f"{name}_{column}" for column in table.column_names]).append_column(
                "part", pa.repeat(name, len(table))
            )
            for name, table in tables.items()
        ]
        return pa.concat_tables(parts, promote_options="default")

    return answer(statement, pa.schema(_stacked(declared)), rows)


def import_model(statement: Statement, name: object, source: object, **options: Any) -> str:
    """Planner."""
    catalog, activate = statement.catalog, checked([ACTIVATE], options).get("activate", True)
    database, model = catalog.destination(name, statement.database)
    batches: list[pa.StructArray] = []
    if is_parquet(source) and not is_url(str(source)):
        statement.remembered(("import", source), lambda: _require_whole(catalog, str(source)))

    def bind(read: Columns, _: Columns) -> dict[str, str]:
        if not (read.find("part") and read.find("models_format_version")):
            raise SqlmineError(
                f"{shown(source)} is not a model. Write one with COPY (FROM export_model(...)) TO 'm.parquet'."
            )
        return {column.name: sql_type(_EVERY_COLUMN[column.name]) for column in read if column.name in _EVERY_COLUMN}

    def unpack() -> Tables:
        try:
            tables, unpacked = _unstacked(batches, shown(source))
            with catalog.reading() as transaction:
                check_casts(transaction, unpacked)
            return tables
        except DamagedError as error:
            raise SqlmineError(f"the model in {shown(source)} is damaged: {error.args[0]}. Export it again.") from error

    def save(tables: Tables) -> pa.Table:
        return training_row(catalog.save(database, model, tables, activate), tables)

    feed = Feed(source, row_of(), bind, lambda _, batch: batches.append(batch))
    return Job(statement, "", TRAINING_ROW).sql(statement, unpack, save, feed)


def _require_whole(catalog: Catalog, file: str) -> None:
    """In the caller's statement, a broken page would fail in Parquet's own words, which do not even name the file."""
    try:
        with catalog.reading() as transaction:
            names = [name for name, *_ in transaction.run(f"DESCRIBE FROM {literal(file)}") if name in _EVERY_COLUMN]
            values = "".join(f", {quoted(name)}::{sql_type(_EVERY_COLUMN[name])}" for name in names)
            transaction.run(f"SELECT max(hash(0{values})) FROM {literal(file)} LIMIT {len(names)}")
    except QueryError as error:
        if not _UNREACHED.search(reason := str(error).splitlines()[0]):
            raise SqlmineError(f"the file {shown(file)} is damaged ({reason[:200]}). Export it again.") from error


def _unstacked(batches: list[pa.StructArray], source: str) -> tuple[Tables, StoredModel]:
    """The tables of an exported model, and the model, which is checked as it would be before scoring."""
    if not batches:
        raise DamagedError("it has no rows")
    stack = pa.Table.from_struct_array(pa.chunked_array(batches))
    batches.clear()
    stack = conformed(stack, Table("stack", {name: _EVERY_COLUMN[name] for name in stack.column_names}))
    for format_version in pc.unique(stack["models_format_version"].drop_null()).to_pylist():
        require_known_format(format_version, f"the model in {source}")

    def part(table: Table) -> pa.Table:
        names = [f"{table.name}_{name}" for name in table.columns]
        if missing := set(names) - set(stack.column_names):
            if table.optional:
                return table.schema.empty_table()
            raise DamagedError(f"the column {min(missing)} is missing")
        return stack.select(names).filter(pc.equal(stack["part"], table.name)).rename_columns(list(table.columns))

    tables = {DESCRIPTION.name: part(DESCRIPTION)}
    description = DESCRIPTION.read(tables)
    algorithm, form, members = map(description.only, ["algorithm", "form", "members"])
    tables |= {table.name: part(table) for table in stored_tables(algorithm, form, members, *EVIDENCE)}
    model = load(tables, algorithm, form, members)
    for sql_type_name, _ in model.typed_values:
        checked_type(sql_type_name)
    check_records(tables)
    description.only("task", [model.task])
    description.only("format_version")
    return tables, model
