"""Table functions that report on a model. For one trained with `per`, each member reports, after its group's values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from sqlmine.catalog.names import Version
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.gathering import Gathering
from sqlmine.functions.jobs import Feed, Job
from sqlmine.functions.scoring import group_columns
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import row_of
from sqlmine.functions.subjects import Subject, subjects
from sqlmine.functions.types import checked_type, merged_wires
from sqlmine.model.base import StoredModel
from sqlmine.model.grouped import GroupedModel


class NothingToJudgeError(SqlmineError):
    """None of a source's rows can be judged. A group of which this is true is left out, like one without rows."""


@dataclass(frozen=True)
class Report:
    schema: pa.Schema
    rows: Callable[[Executor], pa.Table]
    feed: Feed | None = None
    types: dict[str, str] = field(default_factory=dict)  # as for Result

    def sql(self, statement: Statement) -> str:
        job = Job(statement, "", self.schema, self.types)
        if self.feed is None:
            return job.sql(statement, partial(self.rows, job.executor))
        gathering = Gathering(self.feed.take)
        work = partial(self._after, gathering, job.executor)
        return job.sql(statement, work, feed=replace(self.feed, take=gathering.take))

    def _after(self, gathering: Gathering, executor: Executor) -> pa.Table:
        gathering.flush()
        return self.rows(executor)


def reported[Kind: StoredModel](
    statement: Statement, model: object, kind: type[Kind], plan: Callable[[Subject[Kind]], Report]
) -> str:
    return report_on(statement, model, kind, plan).sql(statement)


def report_on[Kind: StoredModel](
    statement: Statement, model: object, kind: type[Kind], plan: Callable[[Subject[Kind]], Report]
) -> Report:
    stored, reports = statement.stored(model), list(map(plan, subjects(statement, model, kind)))
    if isinstance(stored, GroupedModel):
        return _Together(stored, statement.version(model), reports).report()
    return reports[0]


def led_schema(model: GroupedModel, schema: pa.Schema) -> tuple[pa.Schema, dict[str, str]]:
    """A result's columns after those that make the model's groups, and the SQL types of these."""
    types = {name: checked_type(kind) for name, kind in model.groups.types.items()}
    if clashes := [name for name in types if name.lower() in schema.names]:
        raise SqlmineError(
            f"the per column {shown(clashes[0])} has the name of a result column. Train with it renamed."
        )
    return pa.schema([*((name, pa.string()) for name in types), *schema]), types


def stacked(reports: list[Report]) -> Report:
    """Several models' reports, one after another. Their source is read once, and a column that one lacks is NULL."""
    if len(reports) == 1:
        return reports[0]
    fields = {each.name: each for report in reports for each in report.schema}
    common = [name for name in fields if all(name in report.schema.names for report in reports)]
    leading = [name for name in fields if name not in common]  # the groups of some of the models

    def rows(executor: Executor) -> pa.Table:
        return pa.concat_tables([report.rows(executor) for report in reports], promote_options="permissive")

    schema, types = pa.schema(map(fields.get, leading + common)), merged_wires(report.types for report in reports)
    return Report(schema, rows, shared_feed([report.feed for report in reports if report.feed]), types)


def shared_feed(feeds: list[Feed]) -> Feed | None:
    """One reading of a source for several takers."""
    if len(feeds) < 2:
        return next(iter(feeds), None)
    if any(feed.source != feeds[0].source for feed in feeds):
        raise SqlmineError("the models were trained from different sources. Give a source to judge them all on.")
    per = tuple(dict.fromkeys(name for feed in feeds for name in feed.per))

    def bind(read: Columns, whole: Columns) -> dict[str, str]:
        return merged_wires(feed.bind(read, whole) for feed in feeds)

    def take(first_row: int, batch: pa.StructArray, *keys: pa.Array) -> None:
        for feed in feeds:
            feed.take(first_row, batch, *(keys[per.index(name)] for name in feed.per))

    return Feed(feeds[0].source, row_of(), bind, take, any(feed.ordered for feed in feeds), per=per)


class _Together:
    """The members' reports as one. Each row of a source goes to its group's member, if there is one."""

    def __init__(self, model: GroupedModel, version: Version, reports: list[Report]) -> None:
        self._model, self._name, self._reports = model, version.name, reports
        self._feeds = [report.feed for report in reports if report.feed]
        self._fed = [0] * len(reports)
        self._strays: tuple[pa.Array, ...] = ()  # the keys of a batch in which some rows have no member

    def report(self) -> Report:
        first = self._reports[0]
        schema, types = led_schema(self._model, first.schema)
        feed = first.feed and replace(first.feed, row=row_of(), bind=self._bind, take=self._take, per=tuple(types))
        return Report(schema, self._rows, feed, types | first.types)

    def _bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        group_columns(self._model, self._name, whole)
        return merged_wires(feed.bind(read, whole) for feed in self._feeds)

    def _take(self, _: int, batch: pa.StructArray, *keys: pa.Array) -> None:
        for member, rows in self._model.route(list(keys)):
            if member < 0:
                self._strays = keys
            else:
                self._feeds[member].take(self._fed[member], batch.take(rows))
                self._fed[member] += len(rows)

    def _rows(self, executor: Executor) -> pa.Table:
        if self._strays and not any(self._fed):
            self._model.route(list(self._strays), strict=self._name)  # raises, and names a group
        members = [member for member, fed in enumerate(self._fed) if fed or not self._feeds] or [0]
        tables: dict[int, pa.Table] = {}
        for member in members:
            executor.check()
            try:
                tables[member] = self._reports[member].rows(executor)
            except NothingToJudgeError:
                if member == members[-1] and not tables:
                    raise
        return self._model.led(list(tables.values()), list(tables))
