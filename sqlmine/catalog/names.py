"""From `'shop.churn@2'` to a stored version."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from sqlmine.catalog.cursor import MismatchError, MissingError
from sqlmine.catalog.schema import FORMAT_VERSION, MODELS, OWNER, path, sql_type
from sqlmine.catalog.transactions import BEGIN_READING, Transaction
from sqlmine.errors import SqlmineError, listed, shown, suggestion
from sqlmine.sql import is_named, literal

MAX_NAME_LENGTH = 200
_VERSION = ", ".join(  # a damaged model must still be found, so that it can be dropped
    f"try_cast({name} AS {sql_type(MODELS.columns[name])})"
    for name in ("name", "version", "active", "algorithm", "form", "members", "format_version")
)


class Reference(NamedTuple):
    database: str | None
    name: str
    version: int | None


@dataclass(frozen=True)
class Version:
    database: str
    id: str
    name: str
    number: int
    active: bool
    algorithm: str
    form: str
    members: int
    format_version: int

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"


def attached(transaction: Transaction) -> dict[str, bool]:
    """Each DuckDB database, and whether it is read-only."""
    query = "SELECT database_name, readonly FROM duckdb_databases() WHERE NOT internal AND type = 'duckdb'"
    return dict(transaction.run(query))


def parse(text: object, databases: dict[str, bool]) -> Reference:
    found = (
        re.fullmatch(r"(?:(.+)\.)?([^.@\0]+)(?:@(\d{1,9}))?", text.strip(), re.DOTALL)
        if isinstance(text, str)
        else None
    )
    if not found or len(found[2]) > MAX_NAME_LENGTH:
        raise SqlmineError(
            f"{'NULL' if text is None else shown(text)} is not a model's name. Write 'churn', 'churn@2' for a version "
            f"or 'shop.churn' for an attached database, in up to {MAX_NAME_LENGTH} characters."
        )
    prefix, name, version = found.groups()
    database = prefix and next((each for each in databases if each.lower() == prefix.lower()), None)
    if prefix and not database:
        raise SqlmineError(
            f"{shown(text)} names a database {shown(prefix)}, which is not attached. {suggestion(prefix, databases)} "
            "A model's own name cannot hold a dot."
        )
    return Reference(database, name, int(version) if version else None)


def versions_in(transaction: Transaction, name: str | None) -> list[Version]:
    """A model's versions, oldest first; with no name, those of all models."""
    named = "name IS NOT NULL" if name is None else is_named("name", name)
    try:
        rows = transaction.run(
            f"SELECT coalesce({OWNER}::VARCHAR, ''), {_VERSION} FROM {path(transaction.database, MODELS)} WHERE {named}"
        )
    except MissingError:
        transaction.run(f"ROLLBACK; {BEGIN_READING}")
        return []
    except MismatchError as error:
        raise SqlmineError(
            f"{path(transaction.database, MODELS)} is not the table that sqlmine keeps its models in. Rename it."
        ) from error
    return sorted((Version(transaction.database, *row) for row in rows), key=lambda version: version.number or 0)


def find(transaction: Transaction, text: object) -> tuple[list[Version], int | None]:
    """All versions of the model that `text` names, and the number of the one that it asks for."""

    def search(name: str | None) -> list[list[Version]]:
        searched = [reference.database] if reference.database else databases
        return list(filter(None, (versions_in(transaction.on(database), name) for database in searched)))

    databases = attached(transaction)
    reference = parse(text, databases)
    found = search(reference.name)
    if not found:
        advice = suggestion(reference.name, (version.name for versions in search(None) for version in versions))
        raise SqlmineError(f"there is no model {shown(text)}. {advice}")
    if len(found) > 1:
        choices = listed(f"{versions[0].database}.{reference.name}" for versions in found)
        raise SqlmineError(f"several attached databases hold a model {shown(reference.name)}. Write one of {choices}.")
    return found[0], reference.version


def pick(versions: list[Version], number: int | None) -> Version:
    """The version with a number, or else the active one."""
    picked = [version for version in versions if (version.active if number is None else version.number == number)]
    if len(picked) > 1 and (twin := picked[-1]).number == picked[-2].number:
        raise _doubled(twin, twin.id == picked[-2].id)
    if len(picked) != 1:
        lacks = "no single active version" if number is None else f"no version {number}"
        raise SqlmineError(
            f"the model {shown(versions[0].name)} has {lacks}. Its versions are {listed(versions)}; "
            "use_version makes one active."
        )
    return picked[0]


def _doubled(version: Version, is_copy: bool) -> SqlmineError:
    """The tables have no keys that would stop another database's rows from being added."""
    renaming = f"UPDATE {path(version.database, MODELS)} SET name = 'copy' WHERE model_id = {literal(version.id)}"
    advice = (
        f"Drop it with drop_model({literal(str(version))}), and bring it over with export_model and import_model"
        if is_copy
        else f"Give the later one a name of its own: {renaming}"
    )
    return SqlmineError(
        f"the model {shown(version)} is stored twice, as after COPY FROM DATABASE into a database that held it "
        f"already. {advice}."
    )


def require_known_format(format_version: object, what: str) -> None:
    if not isinstance(format_version, int) or format_version < 1:
        raise SqlmineError(f"{what} is damaged: its format_version is missing or impossible.")
    if format_version > FORMAT_VERSION:
        raise SqlmineError(
            f"{what} is stored in format {format_version}, and this sqlmine reads formats up to {FORMAT_VERSION}. "
            "A newer sqlmine wrote it: upgrade to use it."
        )
