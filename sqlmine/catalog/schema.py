"""The tables of the `mining` schema, derived from the Arrow schemas that their owners declare."""

from itertools import chain
from typing import Any

import pyarrow as pa

from sqlmine.assess.tables import ASSESSED_ROWS, ASSESSED_WEIGHTS, MARGINS, RANGES
from sqlmine.forms import FORM_TABLES
from sqlmine.forms.stored import Table, Tables
from sqlmine.model import FAMILY_TABLES
from sqlmine.model.group_tables import GROUP_TABLES
from sqlmine.model.members import MEMBERS, with_member
from sqlmine.sql import literal, quoted

# Raise this when stored rows change their meaning, and keep every earlier format loading: see tests/formats.
FORMAT_VERSION = 1
OWNER = "try_cast(model_id AS UUID)"  # the version that a row belongs to, whatever became of the column's type

# What a version is. These columns travel with an exported model.
DESCRIPTION = Table(
    "models",
    {
        "algorithm": pa.string(),
        "task": pa.string(),
        "form": pa.string(),
        "members": pa.int32(),  # how many models `per` made; 0 if it is one model
        "options": pa.string(),
        "trained_at": pa.timestamp("us", "UTC"),
        "training_rows": pa.int64(),
        "holdout_rows": pa.int64(),
        "metrics": pa.map_(pa.string(), pa.float64()),
        "notes": pa.list_(pa.string()),
        "seconds": pa.float64(),
        "format_version": pa.int32(),
    },
    keys=0,
)
MODELS = Table(
    "models",
    {"name": pa.string(), "version": pa.int32(), "active": pa.bool_()}
    | DESCRIPTION.columns
    | {
        "source": pa.string(),
        "source_database": pa.string(),  # where `source` was looked up, if not in this database
        "source_schema": pa.string(),
        "last_version": pa.int32(),  # the highest that the name ever had: a dropped number is never given again
    },
    keys=0,
)
TRAINING_LOG = Table("training_log", {"step": pa.int32(), "metric": pa.string(), "value": pa.float64()}, keys=2)
EVIDENCE = (TRAINING_LOG, RANGES, MARGINS)  # scoring needs none of it, but it travels with an exported model
# A row for each published model. `problem` says why its macros raise an error, if the active version has no SQL.
PUBLICATIONS = Table("publications", {"name": pa.string(), "version": pa.int32(), "problem": pa.string()}, keys=0)

_PARAMETERS = (
    table for table in dict.fromkeys(chain(*FAMILY_TABLES.values(), *FORM_TABLES.values())) if table not in GROUP_TABLES
)
_OF_MEMBERS = with_member([MEMBERS, *EVIDENCE, ASSESSED_ROWS, ASSESSED_WEIGHTS, *_PARAMETERS])
MODEL_TABLES = (MODELS, PUBLICATIONS, *GROUP_TABLES, *_OF_MEMBERS)
STRUCTURES = Table(
    "structures",
    {
        "structure": pa.string(),
        "columns": pa.int32(),
        "training_rows": pa.int64(),  # when it was made
        "holdout_rows": pa.int64(),
        "holdout": pa.string(),  # the option, if it was given
        "seed": pa.int64(),
        "cutoff": pa.int64(),  # see training/draws.py
        "repeats": pa.bool_(),
        "source": pa.string(),
        "source_database": pa.string(),
        "source_schema": pa.string(),
    },
    of_models=False,
)
STRUCTURE_COLUMNS = Table(
    "structure_columns",
    {
        "structure": pa.string(),
        "position": pa.int32(),
        "name": pa.string(),
        "type": pa.string(),
        "content": pa.string(),
        "edges": pa.list_(pa.float64()),
    },
    of_models=False,
)
ALL_TABLES = (*MODEL_TABLES, STRUCTURES, STRUCTURE_COLUMNS)

_SQL_TYPES = {
    pa.bool_(): "BOOLEAN",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.string(): "VARCHAR",
    pa.timestamp("us", "UTC"): "TIMESTAMPTZ",
    pa.map_(pa.string(), pa.float64()): "MAP(VARCHAR, DOUBLE)",
}


def sql_type(arrow_type: pa.DataType) -> str:
    return sql_type(arrow_type.value_type) + "[]" if pa.types.is_list(arrow_type) else _SQL_TYPES[arrow_type]


def path(database: str, table: Table) -> str:
    """Always with the database's name: in a file called mining.duckdb, `mining.models` alone is ambiguous."""
    return quoted(database, "mining", table.name)


def rows_of(database: str, table: Table, model_id: str) -> str:
    """The SELECT of a version's rows, in the declared types whatever became of the stored ones."""
    columns = ", ".join(f"{quoted(name)}::{sql_type(kind)} AS {quoted(name)}" for name, kind in table.columns.items())
    return f"SELECT {columns} FROM {path(database, table)} WHERE {OWNER} = {literal(model_id)}"


def definition(database: str, table: Table) -> str:
    columns = ", ".join(f"{quoted(name)} {sql_type(arrow_type)}" for name, arrow_type in table.columns.items())
    owner = ', "model_id" UUID' * table.of_models
    return f"CREATE TABLE IF NOT EXISTS {path(database, table)} ({columns}{owner})"


def model_record(tables: Tables) -> dict[str, Any]:
    """A version's row of MODELS, without the time at which it was trained."""
    [record] = tables[MODELS.name].drop_columns("trained_at").to_pylist()
    return record
