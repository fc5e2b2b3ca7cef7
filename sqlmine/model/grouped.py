"""A model for each group."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from sqlmine.errors import DamagedError, SqlmineError, shown
from sqlmine.forms.stored import Tables
from sqlmine.model.base import StoredModel
from sqlmine.model.groups import Groups, described
from sqlmine.model.members import joined


@dataclass(frozen=True)
class GroupedModel(StoredModel):
    """The members share their task and form, and classifiers their classes."""

    groups: Groups
    members: list[StoredModel]

    @property
    def form_name(self) -> str:
        return self.members[0].form_name

    @property
    def task(self) -> str:
        return self.members[0].task

    @property
    def typed_values(self) -> list[tuple[str, pa.Array]]:
        [(sql_type, _)] = self.members[0].typed_values
        texts = pa.concat_arrays([texts for member in self.members for _, texts in member.typed_values])
        return [*self.groups.typed_values, (sql_type, texts.unique())]

    @property
    def each_member(self) -> list[StoredModel]:
        return self.members

    def content(self) -> pa.Table:
        return self.led([member.content() for member in self.members], range(len(self.members)))

    def led(self, tables: list[pa.Table], groups: Sequence[int]) -> pa.Table:
        """Some members' results, one after another, each row led by its group's values."""
        group_of_row = np.repeat(groups, [len(table) for table in tables])
        return self.groups.lead(pa.concat_tables(tables, promote_options="permissive"), group_of_row)

    def route(self, keys: list[pa.Array], strict: str = "") -> Iterator[tuple[int, np.ndarray]]:
        """Each member, or -1 for none, with its rows. `strict` is the model's name if every row must have a member."""
        found = self.groups.find(keys, len(keys[0]))
        if strict and found.min() < 0:
            group = described(self.groups.types, [key[found.argmin()].as_py() for key in keys])
            raise SqlmineError(f"the model {shown(strict)} has no group {group}. Leave out such rows, or retrain.")
        return rows_by_group(found)

    def dispatch(
        self, keys: list[pa.Array], score: Callable[[int, np.ndarray], pa.Array], strict: str = ""
    ) -> pa.Array:
        """Have each member score its rows. A row of no known group gets NULL."""
        places, parts, done = np.full(len(keys[0]), -1), [], 0
        for member, rows in self.route(keys, strict):
            if member >= 0:
                parts.append(score(member, rows))
                places[rows], done = done + np.arange(len(rows)), done + len(rows)
        return pa.concat_arrays(parts).take(pa.array(places, mask=places < 0)) if parts else pa.nulls(len(places))

    def to_tables(self) -> Tables:
        return self.groups.to_tables() | joined([member.to_tables() for member in self.members])

    @classmethod
    def of_members(cls, tables: Tables, members: list[StoredModel]) -> Self:
        groups = Groups.from_tables(tables)
        if not groups.types or len(groups) != len(members) or len(set(map(_shared, members))) > 1:
            raise DamagedError("its groups and its members do not agree")
        return cls(groups, members)


def _shared(member: StoredModel) -> tuple[object, ...]:
    """What all members have alike."""
    [(sql_type, texts)] = member.typed_values
    return member.task, sql_type, *(texts.to_pylist() if member.task == "classification" else [])


def rows_by_group(group_of_row: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    order = np.argsort(group_of_row, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(group_of_row[order])) + 1):
        yield int(group_of_row[rows[0]]), rows
