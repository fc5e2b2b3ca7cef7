"""The train functions, and retrain."""

import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from sqlmine.catalog.names import Version
from sqlmine.catalog.schema import DESCRIPTION, FORMAT_VERSION, MODELS
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.stored import Tables
from sqlmine.functions.families import Training, family_of
from sqlmine.functions.grouping import GroupedTraining, log_table
from sqlmine.functions.jobs import Job
from sqlmine.functions.recipes import Recipe, recipe_of
from sqlmine.functions.session import Statement
from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm
from sqlmine.model.grouped import GroupedModel
from sqlmine.options import Options, checked
from sqlmine.training.options import ACTIVATE, DISTRIBUTED, FILTER, PER, options_of
from sqlmine.training.outcome import Outcome

_NOT_STORED = (ACTIVATE.name, DISTRIBUTED.name)  # they say nothing of the model
_SHOWN = ("algorithm", "task", "training_rows", "holdout_rows", "metrics", "notes", "seconds")
TRAINING_ROW = pa.schema({"model": pa.string(), "version": pa.int32()} | {n: DESCRIPTION.columns[n] for n in _SHOWN})


def training_row(version: Version, tables: Tables) -> pa.Table:
    return tables[MODELS.name].append_column("model", [[version.name]]).append_column("version", [[version.number]])


def train(statement: Statement, algorithm: str, name: object, source: object, **given: Any) -> str:
    """Planner."""
    recipe = Recipe(ALGORITHMS[algorithm], checked(options_of(ALGORITHMS[algorithm]), given))
    return training_sql(statement, recipe, *statement.catalog.destination(name, statement.database), source)


def retrain(statement: Statement, model: object, source: object, **given: Any) -> str:
    """Planner."""
    version = statement.version(model)
    statement.catalog.require_writable(version.database)
    recipe, source = recipe_of(statement, model, source, checked([FILTER, ACTIVATE, DISTRIBUTED], given))
    return training_sql(statement, recipe, version.database, version.name, source)


def training_of(algorithm: Algorithm, source: object, options: Options, executor: Executor) -> Training:
    grouped = PER in options_of(algorithm) and options[PER.name] is not None
    return (GroupedTraining if grouped else family_of(algorithm).training)(algorithm, source, options, executor)


def training_sql(
    statement: Statement,
    recipe: Recipe,
    database: str,
    name: str,
    source: object,
    start: Callable[..., Training] = training_of,
) -> str:
    catalog, started, algorithm = statement.catalog, time.monotonic(), recipe.algorithm
    rows, options, notes = recipe.arranged(statement, source)
    record = {
        "source": source,
        "source_database": None if statement.database == database else statement.database,
        "source_schema": statement.schema,
    }
    if options["distributed"] and options["per"] is None and not algorithm.can_distribute(options):
        raise _not_distributed(algorithm, options)
    job = Job(statement, f"Training {name}", TRAINING_ROW, distributed=options["distributed"])
    training = start(algorithm, rows, options, job.executor)

    def fit() -> Tables:
        outcome = training.fit()
        outcome.notes[:0] = notes
        chosen, own = outcome.choice or (algorithm.name, {})
        given = {key: value for key, value in {**recipe.given, **own}.items() if key not in _NOT_STORED}
        if options.get("key"):  # a structure's too, so that a case's rows stay together on any later source
            given["key"] = options["key"]
        record.update(algorithm=chosen, options=json.dumps(given, ensure_ascii=False))
        return _tables(outcome, record | {"seconds": round(time.monotonic() - started, 3)})

    def save(tables: Tables) -> pa.Table:
        return training_row(catalog.save(database, name, tables, options["activate"]), tables)

    return job.sql(statement, fit, save, training.feed)


def _not_distributed(algorithm: Algorithm, options: Options) -> SqlmineError:
    method = f" with method := {shown(options['method'])}" if algorithm.distributes else ""
    return SqlmineError(
        f"train_{algorithm.name}{method} cannot be distributed, except with per, or in cross_validate and tune. "
        "Leave out distributed := true."
    )


def _tables(outcome: Outcome, record: dict[str, Any]) -> Tables:
    record |= {
        "task": outcome.model.task,
        "form": outcome.model.form_name,
        "members": len(outcome.model.members) if isinstance(outcome.model, GroupedModel) else 0,
        "format_version": FORMAT_VERSION,
        "trained_at": datetime.now(UTC),
        "training_rows": outcome.training_rows,
        "holdout_rows": outcome.holdout_rows,
        "metrics": outcome.known_metrics,
        "notes": outcome.notes,
    }
    return {
        MODELS.name: pa.table({name: pa.array([value], MODELS.columns[name]) for name, value in record.items()}),
        **log_table(outcome),
        **outcome.model.to_tables(),
        **outcome.kept,
    }
