"""How views get at a model: its SQL functions and its `mining` tables, one group at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import duckdb
import numpy as np

from sqlmine.assess.tables import ASSESSED_ROWS
from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.names import Version, pick
from sqlmine.catalog.schema import MODELS, rows_of
from sqlmine.forms.stored import Table
from sqlmine.hosts.python import session_of
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.groups import Groups
from sqlmine.model.members import MEMBERS, stored_tables
from sqlmine.model.model import Model
from sqlmine.model.series.model import SeriesModel
from sqlmine.sql import literal

MOST_GROUPS = 12

Record = dict[str, Any]


class Source(NamedTuple):
    connection: duckdb.DuckDBPyConnection  # the caller's own where it can be, since it sees temporary tables
    text: str | None  # None unless the user gave one


class Found(list[Record]):
    total = 0  # before the limit

    def column(self, name: str) -> list[Any]:
        return [row[name] for row in self]

    def numbers(self, name: str) -> np.ndarray:
        return np.array(self.column(name), float)


class Reader:
    """One version of a model. Each query runs once, for all the groups that the page shows."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection, name: object, source: Source, models: int) -> None:
        session = session_of(cursor)
        self.version = pick(*session.catalog.find(name))
        self.stored = session.instance.models.get(session.catalog, self.version)
        self.cursor, self.source, self._models = cursor, source, models
        self.name = self.version.name if self.version.active else str(self.version)
        self._remembered: dict[object, Any] = {}
        self._tables = _checked_tables(session.catalog, self.version)
        [self.record] = self.table("models", "* REPLACE (strftime(trained_at, '%Y-%m-%d %H:%M') AS trained_at)")

    @property
    def has_target(self) -> bool:
        return self.stored.task in ("classification", "regression")

    @cached_property
    def groups(self) -> Groups | None:
        owner = self.stored.grid if isinstance(self.stored, SeriesModel) else self.stored
        groups = getattr(owner, "groups", None)
        return groups if groups is not None and groups.types else None

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each group's training rows."""
        if isinstance(self.stored, SeriesModel):
            return self.stored.grid.panel.counts
        return self.table("members", "training_rows", "ORDER BY member ASC").numbers("training_rows")

    @cached_property
    def subjects(self) -> list[Subject]:
        """The whole model, or its largest groups."""
        largest = np.argsort(-self.sizes, kind="stable")[:MOST_GROUPS].tolist() if self.groups else [0]
        return [Subject(self, group, 1 / (len(largest) * self._models)) for group in sorted(largest)]

    def remembered[Value](self, key: object, make: Callable[[], Value]) -> Value:
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]

    def table(self, name: str, columns: str = "*", rest: str = "") -> Found:
        rows = rows_of(self.version.database, self._tables[name], self.version.id)
        return _found(self.cursor, f"SELECT {columns} FROM ({rows}) WHERE true {rest}")

    def call(self, function: str, *arguments: str) -> str:
        """SQL that calls a function on exactly this version."""
        return f"{function}({', '.join([literal(f'{self.version.database}.{self.version}'), *arguments])})"

    def labelled(self, call: str) -> str:
        """SQL for a function's rows, in which `sqlmine_group` is NULL unless the page shows their group."""
        if self.groups is None:
            return f"SELECT *, 0 AS sqlmine_group FROM {call}"
        keys, cases = [f"sqlmine_key{i}" for i in range(len(self.groups.types))], []
        for subject in self.subjects:
            texts = ("NULL" if text is None else literal(text) for text in subject.values)
            tests = (
                f"({key}::VARCHAR COLLATE C) IS NOT DISTINCT FROM cast_to_type({text}, {key})::VARCHAR"
                for key, text in zip(keys, texts, strict=True)
            )
            cases.append(f"WHEN {' AND '.join(tests)} THEN {subject.group}")
        return f"SELECT *, CASE {' '.join(cases)} END AS sqlmine_group FROM {call} AS called({', '.join(keys)})"


@dataclass(frozen=True)
class Subject:
    """A model, or one of its groups."""

    reader: Reader
    group: int
    room: float  # its share of the page

    @property
    def model(self) -> Model:
        stored = self.reader.stored
        member = stored.members[self.group] if isinstance(stored, GroupedModel) else stored
        assert isinstance(member, Model)
        return member

    @property
    def values(self) -> list[str | None]:
        groups = self.reader.groups
        return [column[0].as_py() for column in groups.values(np.array([self.group]))] if groups else []

    def table(self, name: str, columns: str = "*", rest: str = "") -> Found:
        return self.reader.table(
            name, columns, f"AND member = {self.group} " * bool(self.reader.version.members) + rest
        )

    def rows(
        self,
        function: str,
        *arguments: str,
        columns: str = "*",
        where: str = "true",
        order: str = "sqlmine_row ASC",
        limit: int = 1_000_000,
        judged: bool = False,
    ) -> Found:
        """A table function's rows. One that is `judged` gets the user's source, if there is one."""
        reader, connection = self.reader, self.reader.cursor
        if judged and reader.source.text is not None:
            connection, arguments = reader.source.connection, (*arguments, f"source := {literal(reader.source.text)}")
        sql = f"""
            SELECT {columns}, sqlmine_group, count(*) OVER (PARTITION BY sqlmine_group) AS sqlmine_total
            FROM (SELECT *, row_number() OVER () AS sqlmine_row
                  FROM ({reader.labelled(reader.call(function, *arguments))}))
            WHERE sqlmine_group IS NOT NULL AND ({where})
            QUALIFY row_number() OVER (PARTITION BY sqlmine_group ORDER BY {order}, sqlmine_row ASC) <= {limit}
            ORDER BY {order}, sqlmine_row ASC"""
        everyone = reader.remembered(sql, lambda: _found(connection, sql))
        own = Found(row for row in everyone if row["sqlmine_group"] == self.group)
        own.total = own[0]["sqlmine_total"] if own else 0
        return own


def code_of(column: str, labels: list[str]) -> str:
    """SQL for a class's place among some labels, from 0. As text, DuckDB may spell it otherwise than its label."""
    typed = f"cast_to_type([{', '.join(map(literal, labels))}], [{column}])"
    return f"list_position({typed}::VARCHAR[], {column}::VARCHAR COLLATE C) - 1"


def _checked_tables(catalog: Catalog, version: Version) -> dict[str, Table]:
    """Those that views may read. Loading the model has checked all but its records and the rows it was judged on."""
    tables = MODELS, *stored_tables(version.algorithm, version.form, version.members, ASSESSED_ROWS)
    with catalog.snapshot(version) as snapshot:
        found = snapshot.read(
            table for table in tables if table.name in (MODELS.name, MEMBERS.name, ASSESSED_ROWS.name)
        )
        judged = ASSESSED_ROWS.read(found)
        judged.require(np.diff(judged.lists("scores")[1]) > 0, "scores")
    return {table.name: table for table in tables}


def _found(connection: duckdb.DuckDBPyConnection, sql: str) -> Found:
    rows = connection.execute(sql).fetchall()
    names = [column[0].lower() for column in connection.description]  # see preserve_identifier_case
    return Found(dict(zip(names, row, strict=True)) for row in rows)
