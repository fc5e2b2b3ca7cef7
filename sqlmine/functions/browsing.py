"""evaluate, confusion_matrix and training_log."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.catalog.schema import TRAINING_LOG
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.assessing import assessing, weight_of
from sqlmine.functions.families import family_of
from sqlmine.functions.outputs import require_classes
from sqlmine.functions.reports import Report, Subject, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.types import checked_type
from sqlmine.model.base import StoredModel
from sqlmine.model.model import Model

_CONFUSION = pa.schema({"actual": pa.string(), "predicted": pa.string(), "count": pa.int64()})


def evaluate(statement: Statement, model: object, source: object, label: object) -> str:
    """Planner."""
    statement.stored(model)
    return family_of(statement.version(model).algorithm).evaluate(statement, model, source, label)


def confusion_matrix(statement: Statement, model: object, source: object) -> str:
    """Planner."""

    def plan(subject: Subject[Model]) -> Report:
        if not subject.model.head.has_target:
            raise SqlmineError(
                f"confusion_matrix needs a target, and {shown(model)} has none. Use evaluate with label."
            )
        require_classes(subject.model, str(model), "confusion_matrix")
        types = dict.fromkeys(["actual", "predicted"], checked_type(subject.model.head.type))
        schema = _CONFUSION.append(pa.field("total_weight", pa.float64())) if weight_of(subject) else _CONFUSION
        return replace(assessing(subject, source, partial(_confusion, schema), schema), types=types)

    return reported(statement, model, Model, plan)


def training_log(statement: Statement, model: object) -> str:
    """Planner."""

    def rows(subject: Subject[StoredModel], _: Executor) -> pa.Table:
        with subject.stored() as read:
            return read([TRAINING_LOG])[TRAINING_LOG.name].sort_by([("step", "ascending"), ("metric", "ascending")])

    return reported(statement, model, StoredModel, lambda subject: Report(TRAINING_LOG.schema, partial(rows, subject)))


def _confusion(schema: pa.Schema, assessment: Assessment, _: str) -> pa.Table:
    counts, labels = assessment.confusion(), assessment.head.classes.values
    actual, predicted = np.indices(counts.shape).reshape(2, -1)
    weighed = counts if assessment.weights is None else assessment.confusion(assessment.weights)
    columns = [labels.take(actual), labels.take(predicted), counts.ravel(), weighed.ravel()]
    return pa.table(columns[: len(schema)], schema)
