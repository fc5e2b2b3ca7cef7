"""evaluate for models of rows."""

from functools import partial

import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.tables import EVALUATION
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions import surveying
from sqlmine.functions.assessing import assessing
from sqlmine.functions.reports import Report, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.subjects import Subject
from sqlmine.functions.validation import LABEL
from sqlmine.model.model import Model


def evaluate_rows(statement: Statement, model: object, source: object, label: object) -> str:
    return reported(statement, model, Model, partial(evaluation, statement, source, label))


def evaluation(
    statement: Statement, source: object, label: object, subject: Subject[Model], weighted: bool = True
) -> Report:
    if subject.model.head.has_target:
        refuse_label(subject, label)
        return assessing(subject, source, evaluation_table, EVALUATION, weighted)
    current = statement.database, statement.schema
    return surveying.evaluate(subject, current, source, None if label is None else LABEL.check(label))


def refuse_label(subject: Subject[Model], label: object) -> None:
    if label is not None:
        name, target = shown(subject.version.name), shown(subject.model.head.target)
        raise SqlmineError(f"label does not apply, since {name} is judged by {target}. Leave it out.")


def evaluation_table(assessment: Assessment, data: str) -> pa.Table:
    metrics, baseline = assessment.metrics(), assessment.baseline()
    values = [pa.array(list(each.values()), from_pandas=True) for each in (metrics, baseline)]  # NaN becomes NULL
    return pa.table(
        [list(metrics), *values, [data] * len(metrics), [len(assessment.actual)] * len(metrics)], EVALUATION
    )
