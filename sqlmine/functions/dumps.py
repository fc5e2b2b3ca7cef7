"""import_database."""

import pyarrow as pa

from sqlmine.catalog.dump import Functions, load_dump
from sqlmine.errors import SqlmineError
from sqlmine.functions.jobs import Job
from sqlmine.functions.macros import macro_definitions
from sqlmine.functions.registry import FUNCTIONS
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
    report, session = job.executor.report, statement.side_session()

    def load() -> pa.Table:
        functions = Functions({function.name for function in FUNCTIONS}, macro_definitions(str(session.token)))
        return pa.table([[database], [load_dump(catalog, database, folder, functions, report)]], _IMPORTED)

    return job.sql(statement, load)
