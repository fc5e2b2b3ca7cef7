"""DuckDB's types: what each means as a feature, and the type in which it should reach Python."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from sqlmine.data.columns import Column, Columns, Kind
from sqlmine.errors import DamagedError, SqlmineError, shown

NO_COLUMN = "sqlmine_nothing"  # a NULL column added to every source, so that a choice of its columns is never empty

_NATIVE_INTEGER = r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)"
_NUMBER = rf"{_NATIVE_INTEGER}|U?HUGEINT|BIGNUM|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)"
_KINDS: dict[Kind, re.Pattern[str]] = {
    kind: re.compile(pattern)  # type: ignore[misc]
    for kind, pattern in {
        "boolean": "BOOLEAN",
        "integer": rf"{_NATIVE_INTEGER}|U?HUGEINT|BIGNUM",
        "number": rf'{_NUMBER}|"NULL"',
        "timestamp": r"DATE|TIMESTAMP(_S|_MS|_NS|TZ_NS| WITH TIME ZONE)?",
        "duration": r"TIME(_NS| WITH TIME ZONE)?|INTERVAL",
        "text": r"VARCHAR( COLLATE [\w.]+)?",
        "label": r"UUID|ENUM\('([^']|'')*'(, '([^']|'')*')*\)",
        "list": rf'({_NUMBER}|BOOLEAN|"NULL")\[\d*\]',
    }.items()
}
# DuckDB does these conversions itself: Arrow rounds decimals differently, and loses the largest integers.
_VIA_DOUBLE = re.compile(r'^(U?HUGEINT|BIGNUM|DECIMAL\(\d+,\d+\)|"NULL")')
_TOKEN = re.compile(r""""(?:[^"]|"")*"|'(?:[^']|'')*'|[(),]|[^"'(),]+""")
_FIELD = re.compile(r'\s*(?:"((?:[^"]|"")*)"|(\S+)) (.+)', re.DOTALL)
_PLAIN_FIELD = re.compile(r' ?("(?:[^"]|"")*"|\w+) (.+)', re.DOTALL)


def kind_of(sql_type: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(sql_type)), "other")


def is_storable(sql_type: str) -> bool:
    """Whether a text is a type and nothing more, and one whose values can be cast to text and back."""
    sql_type = re.sub(r"(\[\d*\])+$", "", sql_type)
    if not (nested := re.fullmatch(r"(STRUCT|TUPLE|MAP)\((.+)\)", sql_type, re.DOTALL)):
        return sql_type in ("BLOB", "BIT", "JSON") or kind_of(sql_type) not in ("list", "other")
    parts = _parts(nested[2])
    if nested[1] == "STRUCT":
        parts = [found[2] if (found := _PLAIN_FIELD.fullmatch(part)) else "" for part in parts]
    return "".join(_TOKEN.findall(sql_type)) == sql_type and all(is_storable(part.strip()) for part in parts)


def checked_type(sql_type: str) -> str:
    """A type from a model's tables, which is about to become SQL."""
    if not is_storable(sql_type):
        raise DamagedError(f"the model is damaged: {shown(sql_type)} is stored as a type. Train it again.")
    return sql_type


@lru_cache(maxsize=32)
def columns_of(row_type: str) -> Columns:
    """The fields of a struct, from its `typeof`."""
    if not (row_type.startswith("STRUCT(") and row_type.endswith(")")):
        raise SqlmineError(
            f"the row is a {shown(row_type)}, but it must be a table's alias or a struct such as {{age: 41}}. "
            "If a column has the same name as the alias, choose another alias."
        )
    fields = _parts(row_type[len("STRUCT(") : -1])
    named = [(found[2] or found[1].replace('""', '"'), found[3]) for found in map(_FIELD.fullmatch, fields) if found]
    # preserve_identifier_case may have raised the names of sqlmine's own columns.
    named = [(name.lower() if name.startswith("SQLMINE_") else name, sql_type) for name, sql_type in named]
    return Columns(Column(name, sql_type, kind_of(sql_type)) for name, sql_type in named if name != NO_COLUMN)


def uncollated(_: object, row_type: str) -> str:
    """Planner: a struct's shape, in which text is compared by its bytes and all else has the type of NULL."""
    return json.dumps(_shape(row_type))


def _shape(sql_type: str) -> object:
    if sql_type.endswith("[]"):
        return [_shape(sql_type.removesuffix("[]"))]
    if sql_type.startswith("STRUCT(") and sql_type.endswith(")"):
        return {field.name: _shape(field.type) for field in columns_of(sql_type)}
    return "VARCHAR COLLATE C" if sql_type == "VARCHAR" else "NULL"


def _parts(text: str) -> list[str]:
    """What stands between the commas that are outside all quotes and brackets."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def wire_type(column: Column, as_text: bool = False) -> str:
    if as_text or column.kind in ("text", "label", "other"):
        return "VARCHAR"
    return _VIA_DOUBLE.sub("DOUBLE", column.type).replace("TIME WITH TIME ZONE", "TIME")


def exact_wire_type(column: Column) -> str:
    """For a column whose integers must all stay apart, such as classes."""
    return wire_type(column, as_text=column.kind == "integer" and bool(_VIA_DOUBLE.match(column.type)))


def merged_wires(wires: Iterable[dict[str, str]]) -> dict[str, str]:
    """The types that serve all members of a model. Where two differ, text suits both."""
    merged: dict[str, str] = {}
    for name, sql_type in chain.from_iterable(wire.items() for wire in wires):
        merged[name] = sql_type if merged.get(name, sql_type) == sql_type else "VARCHAR"
    return merged
