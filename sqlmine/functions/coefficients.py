"""coefficients."""

import pyarrow as pa

from sqlmine.errors import SqlmineError, shown
from sqlmine.forms.linear.estimates import Parametric
from sqlmine.functions.reports import Report, Subject, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.types import checked_type
from sqlmine.model.explain import terms_of
from sqlmine.model.model import Model

_COLUMNS = {"term": pa.string()} | dict.fromkeys(("estimate", "std_error", "p_value"), pa.float64())


def coefficients(statement: Statement, model: object) -> str:
    """Planner."""
    if statement.stored(model).task == "forecasting":
        from sqlmine.functions.series import forecasting  # slow to import

        return forecasting.coefficients(statement, model)

    def plan(subject: Subject[Model]) -> Report:
        form, head = subject.model.form, subject.model.head
        if not isinstance(form, Parametric):
            raise SqlmineError(
                f"{shown(model)}, a model from train_{subject.version.algorithm}, has no coefficients. "
                "Use model_content or feature_importance."
            )
        types = {"class": checked_type(head.type)} if len(head.classes) > 2 else {}
        schema = pa.schema(_COLUMNS | dict.fromkeys(types, pa.string()))
        return Report(schema, lambda _: form.coefficients(terms_of(subject.model)).cast(schema), types=types)

    return reported(statement, model, Model, plan)
