"""The SQL that reads a structure's rows from its source."""

from collections.abc import Sequence

from sqlmine.catalog import structures
from sqlmine.catalog.structures import Structure
from sqlmine.data.columns import Columns
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.jobs import as_id, wired
from sqlmine.functions.phrases import bind_checked, without_default_collation
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import checked_reader, is_name, key_columns, key_names, located, reader, row_of
from sqlmine.functions.types import NO_COLUMN
from sqlmine.sql import quoted
from sqlmine.training.draws import DRAW, DRAWS, REPEAT_STEP

HELD = "sqlmine_holdout"


def structure_named(statement: Statement, source: object) -> Structure | None:
    if not (isinstance(source, str) and is_name(source)):
        return None
    return statement.remembered(
        ("structure", source), lambda: structures.find(statement.catalog, source, statement.database, statement.schema)
    )


def named(statement: Statement, name: str) -> str:
    """Planner: the rows of a structure, or else of a table, a view, a CTE or a data frame."""
    structure = structure_named(statement, name)
    return f"FROM {reader(name)}" if structure is None else rows_sql(statement, structure)


def source_of(statement: Statement, structure: Structure) -> str:
    here = statement.database, statement.schema
    return located(structure.record, structure.database, here, f"the structure {shown(structure.name)}")


def rows_sql(statement: Statement, structure: Structure) -> str:
    what, source = f"the structure {shown(structure.name)}", source_of(statement, structure)
    names = [column["name"] for column in structure.columns]

    def require_columns(_: Columns, whole: Columns) -> dict[str, str]:
        present = {column.name.lower() for column in whole}
        if absent := [name for name in names if name.lower() not in present]:
            raise SqlmineError(
                f"{what} has the columns {listed(absent)}, which its source {shown(source)} no longer has. "
                "Put them back, or call create_structure again with replace := true."
            )
        return {NO_COLUMN: "BOOLEAN"}

    # Only its type is used, so the check runs while the statement binds, and reads no column.
    check = bind_checked(wired(statement, require_columns, f"{{{NO_COLUMN}: true}}"))
    return f"""
        SELECT {", ".join(map(quoted, names))}
        FROM (FROM (SELECT *, {row_of()} AS sqlmine_whole FROM {checked_reader(source)}) WHERE typeof({check}) <> '')"""


def split_sql(statement: Statement, structure: Structure) -> str:
    """The rows, and whether each is held out as `HELD`. `training.structure.choose_split` does the same in NumPy."""
    rows, record = rows_sql(statement, structure), structure.record
    if marks := structure.named("holdout"):
        return f"SELECT *, coalesce({quoted(*marks)}::BOOLEAN, false) AS {HELD} FROM ({rows})"
    if not record["cutoff"]:
        return f"SELECT *, false AS {HELD} FROM ({rows})"
    rows = drawn_sql(rows, structure.named("key"), record["seed"])
    if not record["repeats"]:
        return f"SELECT * EXCLUDE ({DRAW}), {DRAW} < {record['cutoff']:d} AS {HELD} FROM ({rows})"
    earlier = f"(row_number() OVER (PARTITION BY {DRAW} ORDER BY sqlmine_number ASC) - 1)::HUGEINT"
    return f"""
        SELECT * EXCLUDE ({DRAW}, sqlmine_number),
               ({DRAW} + {earlier} * {REPEAT_STEP}) % {DRAWS} < {record["cutoff"]:d} AS {HELD}
        FROM (SELECT *, row_number() OVER () AS sqlmine_number FROM ({rows})) ORDER BY sqlmine_number ASC"""


def drawn_sql(rows: str, key: Sequence[str], seed: int) -> str:
    """Adds each row's draw. A key's is an MD5, which no release of DuckDB can change and whole rows cannot afford."""
    if not key:
        draw = f"hash(hash({without_default_collation(row_of())}), {seed:d}::BIGINT)"
        return f"SELECT *, ({draw} % {DRAWS})::BIGINT AS {DRAW} FROM ({rows})"
    parts = [f"{as_id(name)}::VARCHAR" for name in key_names(key).split(", ")[1:]]
    draw = f"md5_number_lower(concat_ws(chr(31), {seed:d}, {', '.join(parts)}))"
    return f"""
        SELECT * EXCLUDE ({NO_COLUMN}{key_names(key)}), ({draw} % {DRAWS})::BIGINT AS {DRAW}
        FROM (SELECT *{key_columns(key)} FROM (SELECT *, NULL AS {NO_COLUMN} FROM ({rows})))"""
