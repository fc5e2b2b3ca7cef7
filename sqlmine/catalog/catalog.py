"""Saves, loads and drops the versions of models."""

import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

import pyarrow as pa

from sqlmine.catalog import names, publications
from sqlmine.catalog.checks import check_casts, check_records
from sqlmine.catalog.names import Version
from sqlmine.catalog.reclaiming import Reclaimer
from sqlmine.catalog.schema import FORMAT_VERSION, MODEL_TABLES, MODELS, OWNER, path
from sqlmine.catalog.transactions import OpenCursor, Transaction, reading, writing
from sqlmine.errors import DamagedError, SqlmineError, shown
from sqlmine.forms.stored import Table, Tables
from sqlmine.model.base import StoredModel
from sqlmine.sql import is_named, literal


class Catalog:
    """The `mining` tables of every attached database. Each change commits by itself, whole or not at all."""

    def __init__(self, open_cursor: OpenCursor, write_lock: threading.Lock, reclaimer: Reclaimer) -> None:
        self._open_cursor, self._write_lock, self._reclaimer = open_cursor, write_lock, reclaimer

    def create_tables(self, database: str) -> None:
        with self.reading(database) as transaction:
            missing = not names.attached(transaction).get(database, True) and transaction.missing_tables()
        if missing:
            with self.writing(database):
                pass

    def find(self, model: object) -> tuple[list[Version], int | None]:
        with self.reading() as transaction:
            return names.find(transaction, model)

    def destination(self, name: object, current_database: str) -> tuple[str, str]:
        """The database and name under which a new version would be saved."""
        databases = self._attached()
        database, model, version = names.parse(name, databases)
        if version is not None:
            raise SqlmineError(
                f"{shown(name)} names a version, and sqlmine numbers new ones itself. Write {shown(model)}."
            )
        self.require_writable(database or current_database, databases)
        return database or current_database, model

    def require_writable(self, database: str, databases: dict[str, bool] | None = None) -> None:
        if (databases or self._attached()).get(database, True):
            raise SqlmineError(
                f"the database {shown(database)} is read-only, or not DuckDB's own, so its models cannot change. "
                "Open it for writing, or ATTACH 'other.duckdb' (READ_WRITE) and train there, as 'other.churn'."
            )

    @contextmanager
    def snapshot(self, version: Version) -> Iterator[Snapshot]:
        """Read a version's tables. What is found wrong with them inside the block is reported under its name."""
        names.require_known_format(version.format_version, f"the model {shown(version)}")
        with self.reading(version.database) as transaction:
            if all(each.id != version.id for each in names.versions_in(transaction, version.name)):
                raise SqlmineError(f"the model {shown(version)} was dropped a moment ago. Run the statement again.")
            with self.blaming(version):
                yield Snapshot(transaction, version.id)

    @staticmethod
    @contextmanager
    def blaming(version: Version) -> Iterator[None]:
        try:
            yield
        except DamagedError as error:
            raise SqlmineError(
                f"the model {shown(version)} is damaged: {error.args[0]}. Train it again, or import a copy."
            ) from error

    def save(self, database: str, name: str, tables: Tables, activate: bool) -> Version:
        """Add a version. `tables` holds its row of `models`, less the columns that say which version it is.

        If the model is published, that row gains a note on what became of its macros.
        """
        model_id, models = str(uuid.uuid4()), path(database, MODELS)
        with self.writing(database) as transaction, publications.following(transaction, name) as notes:
            named = is_named("name", name)
            earlier = transaction.run(f"SELECT name, greatest(version, last_version) FROM {models} WHERE {named}")
            name, number = earlier[0][0] if earlier else name, max((last or 0 for _, last in earlier), default=0) + 1
            if earlier:
                deactivated = ", active = false" * activate
                transaction.run(f"UPDATE {models} SET last_version = {number}{deactivated} WHERE {named}")
            row = tables[MODELS.name]
            for column, value in {"name": name, "version": number, "active": activate, "last_version": number}.items():
                row = row.append_column(column, pa.array([value]))
            for table, rows in (tables | {MODELS.name: row}).items():
                if len(rows):
                    transaction.append(table, rows, model_id)
        self._reclaimer.saved(model_id, tables)
        if notes:
            row = tables[MODELS.name]
            noted = [[*(row["notes"][0].as_py() or []), *notes]]
            tables[MODELS.name] = row.set_column(row.column_names.index("notes"), "notes", [noted])
        algorithm, form, members = (row[column][0].as_py() for column in ("algorithm", "form", "members"))
        return Version(database, model_id, name, number, activate, algorithm, form, members, FORMAT_VERSION)

    def activate(self, version: Version) -> None:
        with self.writing(version.database) as transaction, publications.following(transaction, version.name):
            names.pick(names.versions_in(transaction, version.name) or [version], version.number)
            _activate(transaction, version)

    def drop(self, database: str, name: str, number: int | None) -> tuple[list[Version], Version | None]:
        """Drop one version or all. Returns them, and the version that is active afterwards."""
        with self.writing(database) as transaction, publications.following(transaction, name):
            versions = names.versions_in(transaction, name)
            dropped = [version for version in versions if number in (None, version.number)]
            for version in dropped:  # a newer format may have tables that would be left behind
                if (version.format_version or 0) > FORMAT_VERSION:
                    names.require_known_format(version.format_version, f"the model {shown(version)}")
            _delete(transaction, name, number, [version.id for version in dropped if version.id])
            self._reclaimer.dropped(dropped)
            kept = [version for version in versions if version not in dropped]
            if kept and any(version.active for version in dropped):
                # Step back: a later version may be a candidate that nobody chose.
                earlier = [version for version in kept if version.number < dropped[0].number]
                _activate(transaction, successor := (earlier or kept)[-1])
                return dropped, successor
            return dropped, next((version for version in kept if version.active), None)

    def _attached(self) -> dict[str, bool]:
        with self.reading() as transaction:
            return names.attached(transaction)

    def reading(self, database: str = "") -> AbstractContextManager[Transaction]:
        return reading(self._open_cursor, database)

    def writing(self, database: str) -> AbstractContextManager[Transaction]:
        with self._write_lock:
            self._reclaimer.reclaim(self._open_cursor, database)
        return writing(self._open_cursor, database, self._write_lock)


class Snapshot:
    def __init__(self, transaction: Transaction, model_id: str) -> None:
        self._transaction, self._model_id = transaction, model_id

    def read(self, tables: Iterable[Table]) -> Tables:
        found = {table.name: self._transaction.read(table, self._model_id) for table in tables}
        check_records(found)
        return found

    def check_casts(self, model: StoredModel) -> None:
        check_casts(self._transaction, model)


def _delete(transaction: Transaction, name: str, number: int | None, ids: list[str]) -> None:
    """A version whose id was lost goes by its name, and rows that name no version stay."""
    database, numbered = transaction.database, "" if number is None else f" AND try_cast(version AS INTEGER) = {number}"
    transaction.run(f"DELETE FROM {path(database, MODELS)} WHERE {is_named('name', name)}{numbered}")
    owned = transaction.run(
        f"SELECT lower(table_name) FROM duckdb_columns() WHERE database_name = {literal(database)} "
        "AND schema_name ILIKE 'mining' AND lower(column_name) = 'model_id'"
    )
    for table in MODEL_TABLES:
        if (table.name,) in owned:
            transaction.run(f"DELETE FROM {path(database, table)} WHERE {OWNER} IN ?::UUID[]", ids)


def _activate(transaction: Transaction, version: Version) -> None:
    models = path(transaction.database, MODELS)
    transaction.run(
        f"UPDATE {models} SET active = (model_id = ?) WHERE lower(name) COLLATE C = lower(?)", version.id, version.name
    )
