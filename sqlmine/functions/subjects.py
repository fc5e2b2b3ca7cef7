"""A model's members, each with a way to the stored rows that scoring does not need."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.names import Version
from sqlmine.catalog.schema import MODELS
from sqlmine.forms.stored import Table, Tables
from sqlmine.functions.session import Statement
from sqlmine.model.base import StoredModel
from sqlmine.model.members import MEMBERS, split, with_member

Read = Callable[[list[Table]], Tables]


@dataclass(frozen=True)
class Subject[Kind: StoredModel]:
    """A model, or one member of it."""

    version: Version
    model: Kind
    stored: Callable[[], AbstractContextManager[Read]]  # damage that is found inside the block gets the model's name


def subjects[Kind: StoredModel](statement: Statement, model: object, kind: type[Kind]) -> list[Subject[Kind]]:
    version, members = statement.version(model), statement.members(model, kind)
    rows = _StoredRows(statement.catalog, version)
    return [Subject(version, member, partial(rows.of_member, i)) for i, member in enumerate(members)]


class _StoredRows:
    """Reads each table once for all members."""

    def __init__(self, catalog: Catalog, version: Version) -> None:
        self._catalog, self._version = catalog, version
        self._read: dict[Table, list[Tables]] = {}

    @contextmanager
    def of_member(self, member: int) -> Iterator[Read]:
        with self._catalog.blaming(self._version):
            yield lambda tables: {table.name: self._table(table, member) for table in tables}

    def _table(self, table: Table, member: int) -> pa.Table:
        count, whole = self._version.members, not self._version.members or table.name == MODELS.name
        if table not in self._read:
            with self._catalog.snapshot(self._version) as snapshot:
                tables = snapshot.read([table] if whole else with_member([table]))
                self._read[table] = [tables] * max(1, count) if whole else split(tables, count)
        rows = self._read[table][member][table.name]
        if count and whole:
            own = self._table(MEMBERS, member)
            rows = pa.table({name: (own if name in own.column_names else rows)[name] for name in rows.column_names})
        return rows
