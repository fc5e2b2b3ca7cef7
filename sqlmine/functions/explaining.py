"""model_content, model_cases and feature_importance."""

from typing import Any

import pyarrow as pa

from sqlmine.forms.content import CONTENT
from sqlmine.forms.space_tables import NOISE
from sqlmine.functions.families import family_of
from sqlmine.functions.reports import Report, reported
from sqlmine.functions.session import Statement
from sqlmine.model.base import StoredModel
from sqlmine.model.explain import importance
from sqlmine.model.model import Model
from sqlmine.options import Option, whole

_NODE = Option("node", whole(NOISE, 2**53), "")
_IMPORTANCE = pa.schema({"feature": pa.string(), "importance": pa.float64()})


def model_content(statement: Statement, model: object) -> str:
    """Planner."""
    return reported(statement, model, StoredModel, lambda subject: Report(CONTENT, lambda _: subject.model.content()))


def model_cases(statement: Statement, model: object, source: object, node: object, **options: Any) -> str:
    """Planner."""
    statement.stored(model)
    return family_of(statement.version(model).algorithm).cases(statement, model, source, _NODE.check(node), options)


def feature_importance(statement: Statement, model: object) -> str:
    """Planner."""
    return reported(statement, model, Model, lambda subject: Report(_IMPORTANCE, lambda _: _importance(subject.model)))


def _importance(model: Model) -> pa.Table:
    names = [feature.name for feature in model.encoding.features]
    return pa.table([names, importance(model)], _IMPORTANCE).sort_by([("importance", "descending")])
