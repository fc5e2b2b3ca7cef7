"""import_database."""

import pyarrow as pa

from sqlmine.catalog.dump import load_dump
from sqlmine.errors import SqlmineError
from sqlmine.functions.jobs import Job
from sqlmine.functions.session import Statement
from sqlmine.options import sql_text

_IMPORTED = pa.schema({"database": pa.string(), "models": pa.list_(pa.string())})


def import_database(statement: Statement, folder: object) -> str:
    """Planner."""
    if not isinstance(folder, str) or not folder.strip() or "\0" in folder:
        raise SqlmineError(f"folder cannot be {sql_text(folder)}. Give the path that EXPORT DATABASE wrote, in quotes.")
    catalog, database = statement.catalog, statement.database
    catalog.require_writable(database)
    job = Job(statement, "Importing", _IMPORTED)
    report = job.executor.report

    def load() -> pa.Table:
        return pa.table([[database], [load_dump(catalog, database, folder, report)]], _IMPORTED)

    return job.sql(statement, load)
