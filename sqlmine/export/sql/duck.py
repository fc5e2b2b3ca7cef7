"""DuckDB's dialect. A macro has to be one expression, so lambdas name its terms: a subquery is 100 times slower."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sqlmine.data import text
from sqlmine.data.encoding import Feature
from sqlmine.errors import shown
from sqlmine.export.graph import UntranslatableError, translating
from sqlmine.export.scoring import Scoring, scoring
from sqlmine.export.sql.arithmetic import Cell
from sqlmine.export.sql.reading import SqlGraph
from sqlmine.export.sql.terms import Stage
from sqlmine.forms.trees.conditions import seconds_of_text
from sqlmine.model.base import StoredModel
from sqlmine.sql import exact_literal, literal, quoted

_ROW, _STAGE = "sqlmine_row", "sqlmine_stage"
_LABEL_TYPE = re.compile(r"[A-Z_]+( WITH TIME ZONE|\(\d+,\d+\))?|ENUM\('([^'\0]|'')*'(, '([^'\0]|'')*')*\)")
# For each kind of time: the types that need a reading of their own, by the start of their names, and all others.
_TIMES = {
    "timestamp": (
        {"timestamp with": "TIMESTAMPTZ", "timestamptz_ns": "TIMESTAMPTZ_NS", "timestamp_ns": "TIMESTAMP_NS"},
        "TIMESTAMP",
    ),
    "duration": ({"interval": "INTERVAL", "time_ns": "TIME_NS"}, "TIME"),
}


def macro_bodies(model: StoredModel, name: str, row: str) -> list[str]:
    """Expressions over a struct: the prediction, and a struct of all that the prediction join adds."""
    with translating(name, "SQL"):
        scored = scoring(graph := _DuckGraph(), model)
        return [graph.expression(scored, row, whole) for whole in (False, True)]


def query(model: StoredModel, name: str, relation: str) -> str:
    """The prediction join."""
    with translating(name, "SQL"):
        scored = scoring(graph := _DuckGraph(), model)
        row = "{" + ", ".join(f"{quoted(column)}: {quoted(column)}" for column in graph.names) + "}"
        expression = graph.expression(scored, row, whole=True)
    renamed = ", ".join(f"{column} AS source_{column}" for column in scored.columns)
    return (
        f"SELECT * EXCLUDE (sqlmine_scored) RENAME ({renamed}), sqlmine_scored.*\n"
        f"FROM (SELECT *, {expression} AS sqlmine_scored\nFROM {relation})"
    )


def _struct(stage: Stage) -> str:
    return "{" + ",\n".join(f"{name}: {sql}" for name, sql in stage.items()) + "}"


class _DuckGraph(SqlGraph):
    """A macro does not know its row's types, so it has a branch for each, which `typeof` chooses."""

    def expression(self, scored: Scoring, row: str, whole: bool) -> str:
        """Each stage is the next one's argument. In its body, the time and memory to plan would double with each."""
        stages = self.staged(scored, list(scored.columns) if whole else ["prediction"])
        sql = f"invoke(lambda {_ROW}: {_struct(stages[0])},\n{row})"  # each mention of an alias packs all its columns
        for before, stage in pairwise(stages):
            fields = ", ".join(f"{_STAGE}.{name}" for name in before)
            sql = f"invoke(lambda {_STAGE}: invoke(lambda {', '.join(before)}:\n{_struct(stage)},\n{fields}),\n{sql})"
        return sql if whole else f"({sql}).prediction"

    def number(self, value: float) -> str:
        return repr(value) + "e0" * ("e" not in repr(value))  # without an exponent it would be a DECIMAL

    def array(self, numbers: list[float]) -> str:
        return f"'{numbers}'::float8[]"  # one constant, where a list would have an expression for each item

    def dot(self, cells: Sequence[Cell], weights: np.ndarray) -> Cell:
        values = self.terms.add(f"[{', '.join(map(self.written, cells))}]")
        return self.terms.add(f"list_dot_product({values}, {self.array(weights.tolist())})")

    def field(self, name: str) -> str:
        return self.terms.add_input(f"{_ROW}[{literal(name)}]")

    def string(self, value: str) -> str:
        return exact_literal(value)

    def as_text(self, value: str) -> str:
        return f"({value}::text COLLATE C)"

    def key(self, value: str, matching: text.Matching, keys: Sequence[str] = ()) -> str:
        return text.key_sql(value, matching)

    def matches(self, value: str, pattern: str) -> str:
        return f"regexp_matches({value}, {literal(pattern)})"

    def type_of(self, value: str) -> str:
        return f"lower(typeof({value}))"

    def length(self, value: str) -> str:
        return f"len({value}::float8[])"

    def scalar(self, feature: Feature, value: str) -> str:
        def seconds(sql_type: str) -> str:
            return (
                f"epoch_ns({value}::{sql_type}) / 1e9" if "_NS" in sql_type else f"epoch_us({value}::{sql_type}) / 1e6"
            )

        is_text = self.matches(self.type_of(value), "^(varchar|enum)")
        sql = f"CASE WHEN {is_text} THEN {self.parsed(feature, f'CASE WHEN {is_text} THEN {self.as_text(value)} END')}"
        if feature.kind not in _TIMES:
            return f"{sql} ELSE {value}::float8 END"
        own, usual = _TIMES[feature.kind]
        for start, sql_type in own.items():
            sql += f" WHEN {self.matches(self.type_of(value), '^' + start)} THEN {seconds(sql_type)}"
        return f"{sql} ELSE {seconds(usual)} END"

    def parsed_timestamp(self, key: str) -> str:
        return seconds_of_text(key, key)

    def label_type(self, duckdb_type: str) -> str:
        if duckdb_type.startswith("VARCHAR"):
            return "VARCHAR"
        if not _LABEL_TYPE.fullmatch(duckdb_type):
            raise UntranslatableError(f"{shown(duckdb_type)} is stored as the type of its classes. Train it again.")
        return duckdb_type
