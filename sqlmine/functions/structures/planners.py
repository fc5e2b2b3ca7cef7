"""create_structure, drop_structure and structure_cases."""

from typing import Any

import pyarrow as pa

from sqlmine.catalog import structures
from sqlmine.catalog.structures import Structure
from sqlmine.data.columns import Column, Columns
from sqlmine.data.packing import BlockBuilder
from sqlmine.errors import NO_ROWS, SqlmineError, shown
from sqlmine.functions.csv_files.reading import notes_on
from sqlmine.functions.jobs import Feed, Job, answer
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import checked_reader, is_name, row_of
from sqlmine.functions.structures import BUCKETS, EDGES, METHOD, OPTIONS
from sqlmine.functions.structures.cases import HELD, drawn_sql, split_sql, structure_named
from sqlmine.functions.types import wire_type
from sqlmine.options import Options, checked, sql_text, with_defaults
from sqlmine.training.draws import DRAW
from sqlmine.training.roles import Roles, assign_roles
from sqlmine.training.structure import choose_split, describe_columns

_CREATED = pa.schema(
    {
        "structure": pa.string(),
        "training_rows": pa.int64(),
        "holdout_rows": pa.int64(),
        "notes": pa.list_(pa.string()),
    }
)
_DROPPED = pa.schema({"structure": pa.string(), "models": pa.list_(pa.string())})


def create_structure(statement: Statement, name: object, source: object, **given: Any) -> str:
    """Planner."""
    catalog, options = statement.catalog, with_defaults(OPTIONS, checked(OPTIONS, given))
    database, name = catalog.destination(name, statement.database)
    if not is_name(name):
        raise SqlmineError(f"{shown(name)} would be read as a file or a query. Give the structure a plain name.")
    if (parent := structure_named(statement, source)) and parent.record["source"] != source:
        raise SqlmineError(f"{shown(source)} is a structure, and cannot be another's source. Give its table.")
    if not options["replace"]:
        with catalog.reading(database) as transaction:
            structures.require_new(transaction, name)
    job, schema = Job(statement, f"Reading {name}", _CREATED), statement.schema
    executor = job.executor  # work that held its job would make a cycle, and keep the rows of a source that fails
    creation = _Creation(source, options, BlockBuilder(executor))
    skipped = notes_on(statement, source)
    record = {
        "structure": name,
        "source": source,
        "source_database": None if statement.database == database else statement.database,
        "source_schema": schema,
        "holdout": None if options["holdout"] is None else str(options["holdout"]),
        "seed": options["seed"],
    }

    def decide() -> tuple[Structure, list[str]]:
        blocks, notes = creation.blocks.finish(), list(skipped)
        if not blocks.rows:
            raise SqlmineError(NO_ROWS)
        held, cutoff, repeats = choose_split(blocks, creation.roles, options, executor, notes)
        columns = describe_columns(blocks, held, creation.columns, creation.roles, creation.cuts, executor, notes)
        if cutoff and not options["key"]:
            notes.append("Without a key, a row's values decide whether it is held out, so an UPDATE may move it.")
        counts = {"columns": len(columns), "training_rows": blocks.rows - len(held), "holdout_rows": len(held)}
        return Structure(database, record | counts | {"cutoff": cutoff, "repeats": repeats}, columns), notes

    def save(decided: tuple[Structure, list[str]]) -> pa.Table:
        structures.save(catalog, decided[0], schema, options["replace"])
        return pa.Table.from_pylist([decided[0].record | {"notes": decided[1]}], _CREATED)

    return job.sql(statement, decide, save, creation.feed)


def drop_structure(statement: Statement, name: object) -> str:
    """Planner."""
    catalog = statement.catalog
    database, own_name = catalog.destination(name, statement.database)
    return answer(
        statement, _DROPPED, lambda: pa.table([[x] for x in structures.drop(catalog, database, own_name)], _DROPPED)
    )


def structure_cases(statement: Statement, name: object) -> str:
    """Planner."""
    if (structure := structure_named(statement, name)) is None:
        raise SqlmineError(f"there is no structure {shown(name)}. mining.structures lists them.")
    renamed = f"is_holdout AS source_is_holdout, {HELD} AS is_holdout"
    return f"SELECT * RENAME ({renamed}) FROM ({split_sql(statement, structure)})"


class _Creation:
    """Reads the source, with each row's draw."""

    columns: list[Column]
    roles: Roles
    cuts: dict[Column, Options]

    def __init__(self, source: object, options: Options, blocks: BlockBuilder) -> None:
        self.blocks, self._options = blocks, options
        self._rows = drawn_sql(f"FROM {checked_reader(source)}", options["key"] or [], options["seed"])

    @property
    def feed(self) -> Feed:
        return Feed(self._rows, row_of(), self._bind, lambda _, batch: self.blocks.add(batch))

    def _bind(self, _: Columns, whole: Columns) -> dict[str, str]:
        self.columns = columns = Columns(column for column in whole if column.name != DRAW)
        self.roles = roles = assign_roles(columns, {**self._options, "features": None})
        listed = self._options["discretize"] or {}
        wanted = listed if isinstance(listed, dict) else {name: {} for name in listed}
        self.cuts = {columns.require(name, "discretize"): self._cut(name, how) for name, how in wanted.items()}
        as_text = {*roles.key, *roles.categorical}
        return {c.name: wire_type(c, c in as_text) for c in roles.used if c.kind != "list"} | {DRAW: "BIGINT"}

    def _cut(self, name: str, how: Any) -> Options:
        """From a number of buckets, a method, a list of edges, or a struct of these."""
        parts = (BUCKETS, METHOD, EDGES)
        if not isinstance(how, dict):
            how = {
                "edges"
                if isinstance(how, list)
                else "method"
                if isinstance(how, str) and not how.isdigit()
                else "buckets": how
            }
        how = {part.lower(): value for part, value in how.items()}
        if not set(how) <= {part.name for part in parts} or how.get("edges") == []:
            raise SqlmineError(
                f"discretize cannot cut {shown(name)} by {sql_text(how)}. Give a number of buckets, a method, "
                "a list of edges, or {method: 'equal_width', buckets: 4}."
            )
        return {"buckets": self._options["buckets"], "method": self._options["method"]} | checked(parts, how)
