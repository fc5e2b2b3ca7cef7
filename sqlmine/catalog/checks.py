"""Checks of stored rows beyond those that a model makes as it loads."""

import json
from typing import Any

from sqlmine.catalog.cursor import QueryError
from sqlmine.catalog.schema import DESCRIPTION
from sqlmine.catalog.transactions import Transaction
from sqlmine.errors import DamagedError, SqlmineError, shown
from sqlmine.forms.stored import StoredRows, Tables
from sqlmine.learners import ALGORITHMS
from sqlmine.model.base import StoredModel
from sqlmine.model.members import MEMBERS
from sqlmine.options import checked
from sqlmine.sql import literal
from sqlmine.training.options import options_of


def stored_options(algorithm: str, text: str) -> dict[str, Any]:
    try:
        return checked(options_of(ALGORITHMS[algorithm]), json.loads(text))
    except (ValueError, KeyError, AttributeError, RecursionError, SqlmineError) as error:
        raise DamagedError(f"{shown(text)} are not options of train_{algorithm}") from error


def check_records(tables: Tables) -> None:
    """Those of `models` and `members` that are among the tables."""
    for name in {DESCRIPTION.name, MEMBERS.name} & set(tables):
        rows = StoredRows(name, tables[name])
        rows.require(rows.numbers("training_rows") > 0, "training_rows")
        rows.require(rows.numbers("holdout_rows") >= 0, "holdout_rows")
        rows.require(rows.array("notes").flatten().null_count == 0, "notes")
        rows.require(rows.array("metrics").items.null_count == 0, "metrics")
        if name == DESCRIPTION.name:
            stored_options(rows.only("algorithm"), rows.only("options"))
            rows.only("task", ALGORITHMS[rows.only("algorithm")].tasks)


def check_casts(transaction: Transaction, model: StoredModel) -> None:
    """Classes, items, groups and times are kept as text, and only DuckDB knows what casts to their types."""
    for sql_type, texts in model.typed_values:
        if sql_type == "VARCHAR" or not len(texts):
            continue
        values = f"""unnest(from_json({literal(json.dumps(texts.to_pylist()))}, '["VARCHAR"]')) AS given(text)"""
        example = f"from_json('null', {literal(json.dumps(sql_type))})"  # so that the type, too, stays text
        try:
            transaction.run(f"SELECT max(hash(cast_to_type(text, {example}))) FROM {values}")
        except QueryError as error:
            reason = str(error).splitlines()[0]
            raise DamagedError(f"its values do not have their type, {shown(sql_type)} ({reason[:200]})") from error
