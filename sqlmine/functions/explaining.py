"""model_content, model_cases and feature_importance."""

from functools import partial
from typing import Any

import pyarrow as pa

from sqlmine.data.executor import Executor
from sqlmine.forms.base import Partition
from sqlmine.forms.content import CONTENT
from sqlmine.forms.space_tables import NOISE
from sqlmine.functions.families import family_of
from sqlmine.functions.reports import Report, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import selected
from sqlmine.model.base import StoredModel
from sqlmine.model.explain import importance
from sqlmine.model.grouped import GroupedModel
from sqlmine.model.model import Model
from sqlmine.options import Option, whole

_NODE = Option("node", whole(NOISE, 2**53), "")
_IMPORTANCE = pa.schema({"feature": pa.string(), "importance": pa.float64()})


def model_content(statement: Statement, model: object) -> str:
    """Planner."""
    return reported(statement, model, StoredModel, lambda subject: Report(CONTENT, lambda _: subject.model.content()))


def model_cases(statement: Statement, model: object, source: object, node: object, **options: Any) -> str:
    """Planner."""
    stored, number = statement.stored(model), _NODE.check(node)
    first = stored.members[0] if isinstance(stored, GroupedModel) else stored
    if number == 0 and isinstance(first, Model) and not isinstance(first.form, Partition):
        return selected("*", source)  # such a model has its rows in the root alone
    return family_of(statement.version(model).algorithm).cases(statement, model, source, number, options)


def feature_importance(statement: Statement, model: object) -> str:
    """Planner."""
    return reported(statement, model, Model, lambda subject: Report(_IMPORTANCE, partial(_importance, subject.model)))


def _importance(model: Model, executor: Executor) -> pa.Table:
    names = [feature.name for feature in model.encoding.features]
    return pa.table([names, importance(model, executor.map)], _IMPORTANCE).sort_by([("importance", "descending")])
