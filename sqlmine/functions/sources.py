"""From the text that names a source to SQL that reads it, in the caller's own statement."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from sqlmine.catalog.names import Version
from sqlmine.data.columns import BLANKS, Column, Columns, folded
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.types import NO_COLUMN
from sqlmine.options import sql_text
from sqlmine.sql import literal, quoted

_QUERY = re.compile(
    r"(\s|--[^\n]*\n|/\*.*?\*/)*(\(|(select|with|from|values|table|pivot|unpivot)[\s(*'\"])", re.I | re.S
)
_FILE = re.compile(r"[^\"].*([/\\*?].*|\.(csv|tsv|txt|parquet|json|jsonl|ndjson|xlsx)(\.(gz|zst))?)|/.*", re.I | re.S)
_CALL = re.compile(r"\s*(read_\w+|parquet_scan|range|generate_series)\(.*\)\s*", re.I | re.S)


def relation(source: object) -> str:
    """The user's text only ever appears as a literal, and `query` takes nothing but one SELECT."""
    if not isinstance(source, str) or not source.strip() or "\0" in source:
        raise SqlmineError(
            f"source cannot be {sql_text(source)}. Give a table's name, a file's path or a SELECT, in quotes."
        )
    if _QUERY.match(source):
        reader = f"query({literal(source)})"
    elif _CALL.fullmatch(source):
        reader = f"query({literal('FROM ' + source)})"
    else:
        reader = literal(source) if _FILE.fullmatch(source) else f"query_table({literal(source.strip())})"
    return f"(SELECT *, NULL::BOOLEAN AS {NO_COLUMN} FROM {reader})"


def stored_source(record: dict[str, Any], version: Version, database: str, schema: str) -> str:
    """The source of a model's row in `mining.models`, as it can be read from the current database and schema."""
    source, home = record["source"], (record["source_database"] or version.database, record["source_schema"] or "main")
    if source is None:
        raise SqlmineError(f"the model {shown(version)} was imported, so its source is not known. Give a source.")
    if home == (database, schema) or (_FILE.fullmatch(source) and not _QUERY.match(source)):
        return source
    if re.fullmatch(r'\w+|"[^"]+"', source):
        return f"{quoted(*home)}.{source}"
    raise SqlmineError(
        f"the source of the model {shown(version)} may mean other tables here than it did in training. "
        f"Give a source, or first USE {quoted(*home)}."
    )


def row_of(names: Iterable[str] | None = None, keep: bool = True) -> str:
    """A struct of a relation's columns with (or without) some names. DuckDB does not read the others."""
    if names is None:
        return "struct_pack(*COLUMNS(*))"
    wanted = ", ".join(literal(name.strip(BLANKS)) for name in [*names, NO_COLUMN if keep else ""])
    test = f"lower(trim(sqlmine_name, {literal(BLANKS)})) IN list_transform([{wanted}], lambda name: lower(name))"
    return f"struct_pack(*COLUMNS(lambda sqlmine_name: {'' if keep else 'NOT '}({test})))"


def value_of(name: str) -> str:
    """SQL for a column, by its name in any case or padding. It is NULL if there is none, so check that there is."""
    return f"struct_extract_at({row_of([name])}, 1)"


def required(columns: Columns, name: str, option: str) -> Column:
    """The column that `value_of` reads."""
    column = columns.require(name, option)
    if len(alike := [each.name for each in columns if folded(each.name) == folded(name)]) > 1:
        raise SqlmineError(f"{shown(name)} could be any of the columns {listed(alike)}. Rename one.")
    return column


def key_columns(per: Sequence[str]) -> str:
    """More items for a select list: the columns that make groups, as text."""
    return "".join(f", {value_of(name)}::VARCHAR AS sqlmine_key{i}" for i, name in enumerate(per))


def key_names(per: Sequence[str]) -> str:
    return "".join(f", sqlmine_key{i}" for i in range(len(per)))
