"""Storing a model trained with `per`, which has a whole model, a member, for each group.

Members share the ordinary tables, in which the column `member` holds their group's number.
"""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module

import numpy as np
import pyarrow as pa

from sqlmine.errors import DamagedError
from sqlmine.forms.stored import Table, Tables
from sqlmine.model import load_model, tables_of
from sqlmine.model.base import StoredModel
from sqlmine.model.group_tables import GROUP_TABLES

MAX_MEMBERS = 10_000
MEMBER = "member"

# What `models` would say of each member by itself.
MEMBERS = Table(
    "members",
    {
        "training_rows": pa.int64(),
        "holdout_rows": pa.int64(),
        "metrics": pa.map_(pa.string(), pa.float64()),
        "notes": pa.list_(pa.string()),
    },
    keys=0,
)


def with_member(tables: Iterable[Table]) -> tuple[Table, ...]:
    return tuple(replace(table, columns=table.columns | {MEMBER: pa.int32()}) for table in tables)


def stored_tables(algorithm: str, form: str, members: int, *more: Table) -> tuple[Table, ...]:
    """The tables of a model's parameters, and `more` that each member has rows in."""
    tables = (*more, *tables_of(algorithm, form))
    if members and GROUP_TABLES[0] in tables:
        raise DamagedError("a model of series has no members")
    return (*GROUP_TABLES, *with_member([MEMBERS, *tables])) if members else tables


def load(tables: Tables, algorithm: str, form: str, members: int) -> StoredModel:
    if not members:
        return load_model(tables, algorithm, form)
    grouped = import_module("sqlmine.model.grouped").GroupedModel  # it brings the kernels
    parts = split(tables, members)
    if any(len(each[MEMBERS.name]) != 1 for each in parts):
        raise DamagedError(f"{MEMBERS.name} must have one row for each of the {members:,} members")
    return grouped.of_members(tables, [load_model(each, algorithm, form) for each in parts])


def joined(members: list[Tables]) -> Tables:
    def numbered(name: str, member: int) -> pa.Table:
        return members[member][name].append_column(MEMBER, [np.full(len(members[member][name]), member, np.int32)])

    names = dict.fromkeys(name for tables in members for name in tables)
    return {name: pa.concat_tables(numbered(name, i) for i, own in enumerate(members) if name in own) for name in names}


def split(tables: Tables, count: int) -> list[Tables]:
    """Each member's rows of those tables that have the column."""
    if not 0 < count <= MAX_MEMBERS:
        raise DamagedError(f"models.members cannot be {count}")
    members: list[Tables] = [{} for _ in range(count)]
    for name, table in tables.items():
        if MEMBER in table.column_names:
            table = table.sort_by(MEMBER)
            starts = np.searchsorted(table[MEMBER].to_numpy(), np.arange(count + 1)).tolist()
            if (starts[0], starts[-1]) != (0, len(table)):
                raise DamagedError(f"{name}.{MEMBER} has a missing or impossible value")
            for own, first, last in zip(members, starts, starts[1:], strict=False):
                own[name] = table.drop_columns(MEMBER)[first:last]
    return members
