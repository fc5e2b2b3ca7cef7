"""use_version and drop_model."""

from typing import Any

import pyarrow as pa

from sqlmine.catalog.names import pick
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.jobs import answer
from sqlmine.functions.registry import VERSION
from sqlmine.functions.session import Statement
from sqlmine.options import checked

_ACTIVATED = pa.schema({"model": pa.string(), "version": pa.int32()})
_DROPPED = _ACTIVATED.append(pa.field("active_version", pa.int32()))


def use_version(statement: Statement, model: object, **options: Any) -> str:
    """Planner."""
    catalog = statement.catalog
    versions, in_name = catalog.find(model)
    numbers = {in_name, checked([VERSION], options).get("version")} - {None}
    if len(numbers) != 1:
        raise SqlmineError(
            f"use_version needs one version of {shown(model)}, as in use_version({shown(versions[0].name)}, 1)."
        )
    version = pick(versions, numbers.pop())
    catalog.require_writable(version.database)

    def activate() -> pa.Table:
        catalog.activate(version)
        return pa.table([[version.name], [version.number]], _ACTIVATED)

    return answer(statement, _ACTIVATED, activate)


def drop_model(statement: Statement, model: object) -> str:
    """Planner."""
    catalog, instance = statement.catalog, statement.instance
    versions, number = catalog.find(model)
    named = next((version for version in versions if number in (None, version.number)), None) or pick(versions, number)
    catalog.require_writable(named.database)

    def drop() -> pa.Table:
        dropped, active = catalog.drop(named.database, named.name, number)
        for version in dropped:
            instance.models.forget(version)
        rows = [{"model": v.name, "version": v.number, "active_version": active and active.number} for v in dropped]
        return pa.Table.from_pylist(rows, _DROPPED)

    return answer(statement, _DROPPED, drop)
