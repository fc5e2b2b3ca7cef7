"""Table functions that report on a model. For one trained with `per`, each member reports, after its group's values."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic

import pyarrow as pa

from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.names import Version
from sqlmine.catalog.schema import MODELS
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.stored import Table, Tables
from sqlmine.functions.jobs import Feed, Job
from sqlmine.functions.scoring import group_columns
from sqlmine.functions.session import Kind, Statement
from sqlmine.functions.sources import row_of
from sqlmine.functions.types import checked_type, merged_wires
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.members import MEMBERS, split, with_member

Read = Callable[[list[Table]], Tables]


@dataclass(frozen=True)
class Subject(Generic[Kind]):
    """A model, or one member of it."""

    version: Version
    model: Kind
    stored: Callable[[], AbstractContextManager[Read]]  # damage that is found inside the block gets the model's name


@dataclass(frozen=True)
class Report:
    schema: pa.Schema
    rows: Callable[[Executor], pa.Table]
    feed: Feed | None = None
    types: dict[str, str] = field(default_factory=dict)  # as for Result


def reported(statement: Statement, model: object, kind: type[Kind], plan: Callable[[Subject[Kind]], Report]) -> str:
    version, stored, members = statement.version(model), statement.stored(model), statement.members(model, kind)
    rows = _StoredRows(statement.catalog, version)
    reports = [plan(Subject(version, member, partial(rows.of_member, i))) for i, member in enumerate(members)]
    report = _Together(stored, version, reports).report() if isinstance(stored, GroupedModel) else reports[0]
    job = Job(statement, "", report.schema, report.types)
    return job.sql(statement, partial(report.rows, job.executor), feed=report.feed)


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


class _Together:
    """The members' reports as one. Each row of a source goes to its group's member."""

    def __init__(self, model: GroupedModel, version: Version, reports: list[Report]) -> None:
        self._model, self._name, self._reports = model, version.name, reports
        self._feeds = [report.feed for report in reports if report.feed]
        self._fed = [0] * len(reports)

    def report(self) -> Report:
        first, types = self._reports[0], {name: checked_type(kind) for name, kind in self._model.groups.types.items()}
        if clashes := [name for name in types if name.lower() in first.schema.names]:
            raise SqlmineError(
                f"the per column {shown(clashes[0])} has the name of a result column. Train with it renamed."
            )
        schema = pa.schema([*((name, pa.string()) for name in types), *first.schema])
        feed = first.feed and replace(first.feed, row=row_of(), bind=self._bind, take=self._take, per=tuple(types))
        return Report(schema, self._rows, feed, types | first.types)

    def _bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        group_columns(self._model, self._name, whole)
        return merged_wires(feed.bind(read, whole) for feed in self._feeds)

    def _take(self, _: int, batch: pa.StructArray, *keys: pa.Array) -> None:
        for member, rows in self._model.route(list(keys), strict=self._name):
            self._feeds[member].take(self._fed[member], batch.take(rows))
            self._fed[member] += len(rows)

    def _rows(self, executor: Executor) -> pa.Table:
        members = [member for member, fed in enumerate(self._fed) if fed or not self._feeds] or [0]
        tables = []
        for member in members:
            executor.check()
            tables.append(self._reports[member].rows(executor))
        return self._model.led(tables, members)
