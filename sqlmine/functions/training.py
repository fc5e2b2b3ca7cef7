"""The train functions, and retrain."""

import json
import time
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import pyarrow as pa

from sqlmine.catalog.names import Version
from sqlmine.catalog.schema import DESCRIPTION, FORMAT_VERSION, MODELS
from sqlmine.errors import DamagedError, SqlmineError, shown
from sqlmine.forms.stored import Tables
from sqlmine.functions.families import family_of
from sqlmine.functions.grouping import GroupedTraining, log_table
from sqlmine.functions.jobs import Job
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import stored_source
from sqlmine.learners import ALGORITHMS
from sqlmine.model.base import StoredModel
from sqlmine.model.grouped import GroupedModel
from sqlmine.options import Options, checked, with_defaults
from sqlmine.training.options import ACTIVATE, PER, options_of
from sqlmine.training.outcome import Outcome

_COLUMN_LISTS = ("features", "categorical")  # members may differ in these, and retraining takes them all
_SHOWN = ("algorithm", "task", "training_rows", "holdout_rows", "metrics", "notes", "seconds")
TRAINING_ROW = pa.schema({"model": pa.string(), "version": pa.int32()} | {n: DESCRIPTION.columns[n] for n in _SHOWN})


def training_row(version: Version, tables: Tables) -> pa.Table:
    return tables[MODELS.name].append_column("model", [[version.name]]).append_column("version", [[version.number]])


def train(statement: Statement, algorithm: str, name: object, source: object, **given: Any) -> str:
    """Planner."""
    options = checked(options_of(ALGORITHMS[algorithm]), given)
    return _training(
        statement, algorithm, *statement.catalog.destination(name, statement.database), source, options, {}
    )


def retrain(statement: Statement, model: object, source: object, **given: Any) -> str:
    """Planner."""
    version, members = statement.version(model), statement.members(model, StoredModel)
    statement.catalog.require_writable(version.database)
    with statement.catalog.snapshot(version) as snapshot:
        [stored] = snapshot.read([MODELS])[MODELS.name].drop_columns("trained_at").to_pylist()
        options = stored_options(version.algorithm, stored["options"]) | checked([ACTIVATE], given)
    if source is None:
        source = stored_source(stored, version, statement.database, statement.schema)
    settled: dict[str, Any] = {}
    for name, value in chain.from_iterable(family_of(version.algorithm).settled_options(m).items() for m in members):
        settled[name] = list(dict.fromkeys([*settled.get(name, []), *value])) if name in _COLUMN_LISTS else value
    return _training(statement, version.algorithm, version.database, version.name, source, options, settled)


def stored_options(algorithm: str, text: str | None) -> dict[str, Any]:
    try:
        return checked(options_of(ALGORITHMS[algorithm]), json.loads(text or ""))
    except (ValueError, AttributeError, SqlmineError) as error:
        raise DamagedError(f"{shown(text)} are not options of train_{algorithm}") from error


def _training(
    statement: Statement, algorithm: str, database: str, name: str, source: object, given: Options, settled: Options
) -> str:
    """`given` are the user's options, which are stored. `settled` adds what an earlier version decided."""
    catalog, started = statement.catalog, time.monotonic()
    declared = options_of(ALGORITHMS[algorithm])
    options = with_defaults(declared, {**given, **settled})
    record = {
        "algorithm": algorithm,
        "options": json.dumps({key: given[key] for key in given if key != ACTIVATE.name}, ensure_ascii=False),
        "source": source,
        "source_database": None if statement.database == database else statement.database,
        "source_schema": statement.schema,
    }
    job = Job(statement, f"Training {name}", TRAINING_ROW)
    start = GroupedTraining if PER in declared and options[PER.name] is not None else family_of(algorithm).training
    training = start(ALGORITHMS[algorithm], source, options, job.executor)

    def fit() -> Tables:
        return _tables(training.fit(), record | {"seconds": round(time.monotonic() - started, 3)})

    def save(tables: Tables) -> pa.Table:
        return training_row(catalog.save(database, name, tables, options["activate"]), tables)

    return job.sql(statement, fit, save, training.feed)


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
