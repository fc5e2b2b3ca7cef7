"""From the text that names a source to SQL that reads it, in the caller's own statement."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlmine.catalog.names import Version
from sqlmine.data.columns import BLANKS, Column, Columns, folded
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.stored_sources import StoredSource, tried_first
from sqlmine.functions.types import NO_COLUMN
from sqlmine.options import sql_text
from sqlmine.sql import literal, quoted

KEY = "sqlmine_key"  # and its number: a column that makes groups, as text

_MOST_PICKED = 500  # columns
_MOST_LETTERS = 4000  # of the names in a pattern, past which DuckDB may refuse to compile it
_QUERY = re.compile(
    r"(\s|--[^\n]*\n|/\*.*?\*/)*(\(|(select|with|from|values|table|pivot|unpivot)[\s(*'\"])", re.I | re.S
)
_FILE = re.compile(r"[^\"].*([/\\*?].*|\.(csv|tsv|txt|parquet|json|jsonl|ndjson|xlsx)(\.(gz|zst))?)|/.*", re.I | re.S)
_NAME = r'(\w+|"[^"]+")'
_CALL = re.compile(r"\s*(read_\w+|parquet_scan|range|generate_series)\(.*\)\s*", re.I | re.S)

_CSV_FILE = re.compile(r".*\.(csv|tsv|txt)(\.(gz|zst))?", re.I | re.S)
_TEXT = r"'(?:[^']|'')*+'"
_OPTION = rf"\s*,\s*(\w+)\s*(?::=|=>?)\s*({_TEXT}|[\[{{](?:{_TEXT}|[\w\s,:])*+[\]}}]|-?\w+)"
_CSV_CALL = re.compile(rf"\s*read_csv(?:_auto)?\(\s*({_TEXT})((?:{_OPTION})*+)\s*\)\s*", re.I)
# Other options add columns or drop rows, and so leave nothing to check the rows against.
_CSV_OPTIONS = re.compile(
    "delim|quote|escape|new_line|comment|header|skip|names|types|all_varchar|sample_size|nullstr|null_padding|"
    "strict_mode|encoding|compression|decimal_separator|thousands|dateformat|timestampformat"
)


class CsvCall(NamedTuple):
    path: str
    options: dict[str, str]  # each is a constant, as SQL

    def adding(self, options: dict[str, str]) -> CsvCall:
        return CsvCall(self.path, self.options | options)

    def sql(self, function: str = "read_csv", files: Sequence[str] = ()) -> str:
        """`files` stand in for the path."""
        path = f"[{', '.join(map(literal, files))}]" if files else literal(self.path)
        return f"{function}({path}{''.join(f', {n} := {value}' for n, value in self.options.items())})"


def csv_call(source: object) -> CsvCall | None:
    """A source that is a CSV file's path, or read_csv on one."""
    if not isinstance(source, str) or _QUERY.match(source):
        return None
    if found := _CSV_CALL.fullmatch(source):
        options = {re.sub("^sep$", "delim", name.lower()): value for name, value in re.findall(_OPTION, found[2])}
        return (
            CsvCall(found[1][1:-1].replace("''", "'"), options) if all(map(_CSV_OPTIONS.fullmatch, options)) else None
        )
    return CsvCall(source, {}) if _CSV_FILE.fullmatch(source) and _FILE.fullmatch(source) else None


def relation(source: object) -> str:
    """A source's rows. A name may be a structure's, which a planner of its own finds out."""
    rows = checked_reader(source)
    if is_name(str(source)):
        named = f"query(sqlmine_sql('structures.cases.named', {{name: {literal(str(source))}}}))"
        rows = tried_first(source, named, None)
    return f"(SELECT *, NULL::BOOLEAN AS {NO_COLUMN} FROM {rows})"


def checked_reader(source: object) -> str:
    """As `reader`, but a planner first looks at a CSV file."""
    rows, call = reader(source), csv_call(source)
    if call:
        rows = f"query(sqlmine_sql('csv_files.reading.rows', {{source: {literal(str(source))}}}))"
    return tried_first(source, rows, call.path if call else None)


def reader(source: object) -> str:
    """The user's text only ever appears as a literal, and `query` takes nothing but one SELECT."""
    if not isinstance(source, str) or not source.strip() or "\0" in source:
        raise SqlmineError(
            f"source cannot be {sql_text(source)}. Give a table's name, a file's path or a SELECT, in quotes."
        )
    if _QUERY.match(source):
        return f"query({literal(source)})"
    if _CALL.fullmatch(source):
        return f"query({literal('FROM ' + source)})"
    return literal(source) if _FILE.fullmatch(source) else f"query_table({literal(source.strip())})"


def is_query(source: str) -> bool:
    return bool(_QUERY.match(source))


def is_parquet(source: object) -> bool:
    """Whether it is a path or a glob of Parquet files."""
    return isinstance(source, str) and reader(source) == literal(source) and source.lower().endswith(".parquet")


def is_name(source: str) -> bool:
    return not (_QUERY.match(source) or _CALL.fullmatch(source) or _FILE.fullmatch(source))


def selected(items: str, source: object, condition: str = "true") -> str:
    """Another source. The line ends keep a comment in the condition from swallowing the bracket."""
    return f"SELECT {items} FROM (SELECT * EXCLUDE ({NO_COLUMN}) FROM {relation(source)}) WHERE (\n{condition}\n)"


def filtered(source: object, condition: str) -> str:
    if not condition.strip() or "\0" in condition:
        raise SqlmineError(f"filter cannot be {sql_text(condition)}. Give a condition, such as 'age > 30'.")
    return selected("*", source, condition)


def stored_source(
    record: dict[str, Any], version: Version, database: str, schema: str, with_filter: bool = True
) -> str:
    """The rows that a model was trained from, by its row of `mining.models`."""
    if record["source"] is None:
        raise SqlmineError(f"the model {shown(version)} was imported, so its source is not known. Give a source.")
    source = located(record, version.database, (database, schema), f"the model {shown(version)}")
    condition = json.loads(record["options"]).get("filter") if with_filter else None
    return source if condition is None else filtered(source, condition)


def located(record: dict[str, Any], stored_in: str, here: tuple[str, str], owner: str) -> str:
    """A stored source, as it can be read from the current database and schema."""
    source, home = record["source"], (record["source_database"] or stored_in, record["source_schema"] or "main")
    is_file = csv_call(source) or (_FILE.fullmatch(source) and not _QUERY.match(source))
    if home == here or is_file or re.fullmatch(rf"{_NAME}\.{_NAME}\.{_NAME}", source):
        return StoredSource(source).of(owner)
    if re.fullmatch(_NAME, source):
        return StoredSource(f"{quoted(*home)}.{source}").of(owner)
    raise SqlmineError(
        f"the source of {owner} may mean other tables here than it did at first. "
        f"Give a source, or first USE {quoted(*home)}."
    )


def row_of(names: Iterable[str] | None = None, keep: bool = True) -> str:
    """A struct of a relation's columns with (or without) some names, and perhaps more. DuckDB reads only these.

    COLUMNS with a lambda binds in the time of the columns it picks times all columns, so it must pick few.
    """
    chosen = [name.strip(BLANKS) for name in names or []]
    few = len(chosen) <= _MOST_PICKED and (keep or 0 < sum(map(len, chosen)) <= _MOST_LETTERS)
    if names is None or not few:
        return "struct_pack(*COLUMNS(*))"
    if not keep:
        return f"struct_pack(*COLUMNS({literal(_other_than(chosen))}))"
    wanted = ", ".join(map(literal, [*chosen, NO_COLUMN]))
    folded_name = f"lower(trim(sqlmine_name, {literal(BLANKS)})) COLLATE C"
    test = f"{folded_name} IN list_transform([{wanted}], lambda name: lower(name))"
    return f"struct_pack(*COLUMNS(lambda sqlmine_name: {test}))"


def _other_than(names: list[str]) -> str:
    """A pattern for any other name: one that parts from them all after some prefix, or that ends there."""
    whole, following = {name.lower() for name in names}, defaultdict[str, str](str)
    for name in sorted(whole):
        for size in range(len(name) + 1):
            following[name[:size]] += name[size : size + 1]

    def spelled(text: str) -> str:
        return "".join(f"\\x{{{ord(letter):x}}}" for letter in text)

    endings = {start: f"[^\\0{spelled(after)}]" + "|$" * (start not in whole) for start, after in following.items()}
    return "(?i)^(?:" + "|".join(f"{spelled(start)}(?:{ending})" for start, ending in endings.items()) + ")"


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
    return "".join(f", {value_of(name)}::VARCHAR COLLATE C AS {KEY}{i}" for i, name in enumerate(per))


def key_names(per: Sequence[str]) -> str:
    return "".join(f", {KEY}{i}" for i in range(len(per)))
