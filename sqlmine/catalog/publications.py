"""The plain SQL macros of published models. They change in the transaction that changes the active version."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from sqlmine.catalog import names
from sqlmine.catalog.names import Version
from sqlmine.catalog.schema import OWNER, PUBLICATIONS, path
from sqlmine.catalog.transactions import Transaction
from sqlmine.errors import DamagedError, SqlmineError, shown
from sqlmine.model.members import load, stored_tables
from sqlmine.sql import is_named, literal, quoted

_ROW = quoted("row")


def macro_names(model: str) -> tuple[str, str]:
    """Neither prefix starts the other, so no two models share a macro."""
    return f"predict_{model}", f"score_{model}"


def publish(transaction: Transaction, version: Version) -> None:
    """A macro that someone else made under the same name is an error, and stays."""
    bodies = _bodies(transaction, version)
    if _published(transaction, version.name):
        _withdraw(transaction, version.name)
    _store(transaction, version, bodies, None)


def unpublish(transaction: Transaction, model: str) -> None:
    if not _published(transaction, model):
        raise SqlmineError(f"the model {shown(model)} is not published. mining.publications lists those that are.")
    _withdraw(transaction, model)


def restore(transaction: Transaction) -> None:
    """Makes the macros of each published model anew."""
    for version in names.versions_in(transaction, None):
        if version.active and _published(transaction, version.name):
            _withdraw(transaction, version.name)
            _follow(transaction, version)


@contextmanager
def following(transaction: Transaction, model: str) -> Iterator[list[str]]:
    """Around a change to a model's versions. Afterwards the list holds what the user should know."""
    published, notes = _published(transaction, model), list[str]()
    yield notes
    for name, model_id in published:
        active = next((version for version in names.versions_in(transaction, name) if version.active), None)
        if not active or active.id != model_id:
            _withdraw(transaction, name)
            notes += [_follow(transaction, active)] if active else []


def _follow(transaction: Transaction, version: Version) -> str:
    """A version that has no SQL still becomes active. The macros then fail, since an old answer would be wrong."""
    try:
        bodies, problem = _bodies(transaction, version), None
    except SqlmineError as error:
        problem = error.args[0].replace("\0", "")
        failure = f"error({literal(f'sqlmine: {problem}')})"
        bodies = [f"{failure}::VARIANT"] * 2  # without a type, DuckDB would fold `... + 1` to NULL and raise nothing
    _store(transaction, version, bodies, problem)
    macro = shown(f"mining.{macro_names(version.name)[0]}")
    return f"{macro} now raises an error, since {problem}" if problem else f"{macro} now answers with this version."


def _bodies(transaction: Transaction, version: Version) -> list[str]:
    names.require_known_format(version.format_version, f"the model {shown(version)}")
    kind = version.algorithm, version.form, version.members
    try:
        model = load({table.name: transaction.read(table, version.id) for table in stored_tables(*kind)}, *kind)
    except DamagedError as error:
        raise SqlmineError(f"the model {shown(version)} is damaged: {error.args[0]}. Train it again.") from error
    return import_module("sqlmine.export.sql.duck").macro_bodies(model, str(version), _ROW)  # it brings the kernels


def _store(transaction: Transaction, version: Version, bodies: list[str], problem: str | None) -> None:
    for macro, body in zip(_paths(transaction, version.name), bodies, strict=True):
        transaction.run(f"CREATE MACRO {macro}({_ROW}) AS {body}")
    row = literal(version.name), str(version.number), literal(problem) if problem else "NULL", literal(version.id)
    transaction.run(f"INSERT INTO {path(transaction.database, PUBLICATIONS)} VALUES ({', '.join(row)})")


def _withdraw(transaction: Transaction, model: str) -> None:
    for macro in _paths(transaction, model):
        transaction.run(f"DROP MACRO IF EXISTS {macro}")
    transaction.run(f"DELETE {_publication(transaction, model)}")


def _published(transaction: Transaction, model: str) -> list[tuple[str, str]]:
    """The model's name as its macros spell it, and the id of the version in them, if it is published."""
    return transaction.run(f"SELECT name, {OWNER}::VARCHAR {_publication(transaction, model)}")


def _publication(transaction: Transaction, model: str) -> str:
    return f"FROM {path(transaction.database, PUBLICATIONS)} WHERE {is_named('name', model)}"


def _paths(transaction: Transaction, model: str) -> list[str]:
    return [quoted(transaction.database, "mining", macro) for macro in macro_names(model)]
