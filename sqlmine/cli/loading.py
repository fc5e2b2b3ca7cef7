"""Lets DuckDB's statements that load a whole database succeed, although the `mining` tables exist already."""

import re
from contextlib import suppress

import duckdb

from sqlmine.catalog.dump import vacated
from sqlmine.catalog.schema import ALL_TABLES
from sqlmine.hosts.python import session_of

_NAME = r'(?:"[^"]*")+|\w+'
_IMPORT = re.compile(r"IMPORT\s+DATABASE\b(.*)", re.I | re.S)
_COPY = re.compile(rf"COPY\s+FROM\s+DATABASE\s*(?:{_NAME})\s*TO\s*({_NAME})", re.I)
_IN_THE_WAY = re.compile(rf'"(mining|{"|".join(table.name for table in ALL_TABLES)})" already exists|sqlmine: ', re.I)


def loaded_after_all(connection: duckdb.DuckDBPyConnection, statement: str, error: duckdb.Error) -> bool:
    """Whether a statement failed only for sqlmine's sake, and its work has now been done."""
    if not _IN_THE_WAY.search(str(error)):
        return False
    with suppress(duckdb.TransactionException):  # the error has aborted the user's transaction
        if importing := _IMPORT.fullmatch(statement):
            connection.execute(f"CALL import_database({importing[1]}\n)").fetchall()
            return True
        if copying := _COPY.match(statement):
            spelled = "SELECT database_name FROM duckdb_databases() WHERE lower(database_name) = lower(?)"
            [(database,)] = connection.execute(spelled, [re.sub(r'"("?)', r"\1", copying[1])]).fetchall()
            with vacated(session_of(connection).catalog, database):
                connection.execute(statement)
            return True
    return False
