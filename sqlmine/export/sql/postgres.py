"""PostgreSQL's dialect. Nested subqueries name the terms, and OFFSET 0 keeps the planner from copying them."""

import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from sqlmine.data import text
from sqlmine.data.columns import BLANKS
from sqlmine.data.encoding import Feature
from sqlmine.export.graph import Operation, UntranslatableError, translating
from sqlmine.export.letters import capitals
from sqlmine.export.scoring import scoring
from sqlmine.export.sql.arithmetic import Cell
from sqlmine.export.sql.reading import SqlGraph
from sqlmine.model.base import StoredModel
from sqlmine.sql import postgres_literal, quoted

_SOURCE, _STAGE = "sqlmine_source", "sqlmine_stage"
_ADVICE = "-- SET jit = off first, or compiling this query can take far longer than running it."
_MOST_COLUMNS = 1664  # in a select list
_SAME_TYPES = re.compile(r"BOOLEAN|SMALLINT|INTEGER|BIGINT|DECIMAL\(\d+,\d+\)|DATE|TIME(STAMP)?( WITH TIME ZONE)?|UUID")
_OTHER_TYPES = {
    **dict.fromkeys(["TINYINT", "UTINYINT"], "smallint"),
    **dict.fromkeys(["UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM"], "numeric"),
    **dict.fromkeys(["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "timestamp"),
    "USMALLINT": "integer",
    "UINTEGER": "bigint",
    "FLOAT": "float4",
    "DOUBLE": "float8",
    "INTERVAL": "interval",
}
_SPELLED_OTHERWISE = ("FLOAT", "DOUBLE", "INTERVAL", "TIMESTAMP WITH TIME ZONE", "TIMESTAMP_NS")  # than in DuckDB
# A cast that fails is an error, so a pattern has to tell which days and times there are.
_DAY = r"\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_LEAP_DAY = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29"
_REAL_TIME = rf"^({_DAY}|{_LEAP_DAY})($|.([01]\d|2[0-3]):[0-5]\d($|:[0-5]|[z+-]))"


def query(model: StoredModel, name: str, relation: str) -> str:
    """The prediction join. It is lateral, so that a filter on the source's columns comes before the scoring."""
    with translating(name, "SQL"):
        scored = scoring(graph := _PostgresGraph(), model)
        stages = graph.staged(scored, list(scored.columns))
        if (widest := max(map(len, stages))) > _MOST_COLUMNS:
            raise UntranslatableError(
                f"it needs {widest:,} values at once, and PostgreSQL allows {_MOST_COLUMNS:,} columns. "
                "Train it on fewer features, or write it as ONNX with `sqlmine export`."
            )
    before = ""
    for stage in stages:
        items = ",\n".join(sql if sql == term else f"{sql} AS {term}" for term, sql in stage.items())
        before = f"(SELECT {items}\n{before and 'FROM ' + before} OFFSET 0) AS {_STAGE}"
    return f"{_ADVICE}\nSELECT {_SOURCE}.*, {_STAGE}.*\nFROM {relation} AS {_SOURCE}, LATERAL {before}"


class _PostgresGraph(SqlGraph):
    # A result that underflows to 0 is an error here.
    templates: ClassVar[dict[Operation, str]] = SqlGraph.templates | {
        "single": "({0} + 1e-21 - 1e-21)::float4::float8",
        "tame": "CASE WHEN abs({0}) < 1e-150 THEN 0 ELSE {0} END",
    }

    def number(self, value: float) -> str:
        return f"'{value}'::float8"

    def array(self, numbers: list[float]) -> str:
        return f"'{{{', '.join(map(repr, numbers))}}}'::float8[]"

    def dot(self, cells: Sequence[Cell], weights: np.ndarray) -> Cell:
        products = [f"{self.written(c)} * {self.number(w)}" for c, w in zip(cells, weights.tolist(), strict=True) if w]
        total: Cell = 0.0
        for first in range(0, len(products), 32):
            total = self.step("add", total, self.terms.add(f"({' + '.join(products[first : first + 32])})"))
        return total

    def field(self, name: str) -> str:
        return self.terms.add_input(quoted(_SOURCE, name))

    def string(self, value: str) -> str:
        return "NULL" if "\0" in value else postgres_literal(value)

    def as_text(self, value: str) -> str:
        return f'({value}::text COLLATE "C")'

    def key(self, value: str, matching: text.Matching, keys: Sequence[str] = ()) -> str:
        """What lower() does beyond ASCII depends on the server's locale, so those letters are listed."""
        key = f"btrim({value}, {self.string(BLANKS)})"
        if matching == "exact":
            return key
        pairs = [(big, small) for small in sorted(set("".join(keys))) for big in capitals(small) if not big.isascii()]
        if pairs:
            key = f"translate({key}, {', '.join(self.string(''.join(side)) for side in zip(*pairs, strict=True))})"
        return text.number_key_sql(f"lower({key})", self.string) if matching == "number" else f"lower({key})"

    def spellings(self, values: Sequence[str], duckdb_type: str) -> str:
        """In a subquery, which runs once: the text may depend on the session's time zone."""
        if duckdb_type not in _SPELLED_OTHERWISE:
            return super().spellings(values, duckdb_type)
        typed = f"ARRAY[{', '.join(map(self.string, values))}]::{self.label_type(duckdb_type)}[]"
        return f"(SELECT {typed}::text[] || ''::text)"

    def matches(self, value: str, pattern: str) -> str:
        return f"({value} ~ {self.string(pattern)})"

    def type_of(self, value: str) -> str:
        return f"pg_typeof({value})::text"

    def length(self, value: str) -> str:
        return f"cardinality({value})"

    def scalar(self, feature: Feature, value: str) -> str:
        if feature.kind == "boolean" or feature.type.startswith("VARCHAR"):
            return self.parsed(feature, self.as_text(value))
        if feature.kind == "number":
            return f"{value}::float8"
        if feature.type == "INTERVAL":  # PostgreSQL's year has 5.25 days more than 12 months of 30
            return f"(extract(epoch FROM {value}) - extract(year FROM {value}) * 453600)::float8"
        return f"extract(epoch FROM {value}{'::time' * (feature.kind == 'duration')})::float8"

    def parsed_timestamp(self, key: str) -> str:
        zoned, local = (f"extract(epoch FROM {key}::{kind})::float8" for kind in ("timestamptz", "timestamp"))
        return (
            f"CASE WHEN NOT {self.matches(key, _REAL_TIME)} THEN NULL "
            f"WHEN {self.matches(key, ':.*[z+-]')} THEN {zoned} ELSE {local} END"
        )

    def label_type(self, duckdb_type: str) -> str:
        return duckdb_type if _SAME_TYPES.fullmatch(duckdb_type) else _OTHER_TYPES.get(duckdb_type, "text")
