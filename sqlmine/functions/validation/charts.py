"""roc_curve, lift_chart and profit_chart."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.curves import Ranking, Weights
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.functions.assessing import assessing
from sqlmine.functions.evaluating import refuse_label
from sqlmine.functions.reports import Report, report_on, stacked
from sqlmine.functions.session import Statement
from sqlmine.functions.subjects import Subject
from sqlmine.functions.surveying import SurveyedSource
from sqlmine.functions.validation import LIFT, PROFIT, ROC
from sqlmine.functions.validation.models import model_names
from sqlmine.model.head import NO_CLASS, Head
from sqlmine.model.model import Model
from sqlmine.options import Options, checked, with_defaults

Draw = Callable[[Ranking], tuple[np.ndarray, ...]]


def roc_curve(statement: Statement, models: object, **given: Any) -> str:
    """Planner."""
    options, columns = with_defaults(ROC, checked(ROC, given)), ["false_positive_rate", "true_positive_rate"]
    return _chart(statement, models, options, ["threshold", *columns], lambda ranks: (ranks.thresholds, *ranks.roc()))


def lift_chart(statement: Statement, models: object, **given: Any) -> str:
    """Planner."""
    options = with_defaults(LIFT, checked(LIFT, given))

    def draw(ranking: Ranking) -> tuple[np.ndarray, ...]:
        share, threshold, found = ranking.gains(options["steps"])
        captured = found / (ranking.prevalence or np.nan)
        return share, threshold, captured, captured / share

    return _chart(statement, models, options, ["share", "threshold", "captured", "lift"], draw)


def profit_chart(statement: Statement, models: object, **given: Any) -> str:
    """Planner."""
    options = with_defaults(PROFIT, checked(PROFIT, given))
    if options["revenue"] is None:
        raise SqlmineError("profit_chart needs what a positive case brings in. Add revenue := 15, and cost := 3 or so.")

    def draw(ranking: Ranking) -> tuple[np.ndarray, ...]:
        share, threshold, found = ranking.gains(options["steps"])
        each = found * options["revenue"] - share * options["cost"]
        return share, threshold, (options["population"] or ranking.rows[-1]) * each - options["fixed_cost"]

    return _chart(statement, models, options, ["share", "threshold", "profit"], draw)


def _chart(statement: Statement, models: object, options: Options, columns: list[str], draw: Draw) -> str:
    schema = pa.schema(
        {"model": pa.string()} | dict.fromkeys(columns, pa.float64()) | {"data": pa.string(), "rows": pa.int64()}
    )

    def tabulate(name: str, is_positive: np.ndarray, scores: np.ndarray, weights: Weights, data: str) -> pa.Table:
        drawn = [pa.array(values, from_pandas=True) for values in draw(Ranking.of(is_positive, scores, weights))]
        same = pa.array(np.zeros(len(drawn[0]), np.int32))
        model, data, rows = (pa.DictionaryArray.from_arrays(same, [value]) for value in (name, data, len(scores)))
        return pa.table([model, *drawn, data, rows], schema.names)

    def plan(name: str, subject: Subject[Model]) -> Report:
        if subject.model.task == "outliers":
            return _of_outliers(statement, subject, options, partial(tabulate, name), schema)
        code = _sought_class(name, subject.model.head, options["positive"])
        refuse_label(subject, options["label"])

        def of_class(judged: Assessment, data: str) -> pa.Table:
            return tabulate(name, judged.actual == code, judged.scores[code], judged.weights, data)

        return assessing(subject, options["source"], of_class, schema)

    reports = [report_on(statement, name, Model, partial(plan, name)) for name in model_names(models)]
    return stacked(reports).sql(statement)


def _of_outliers(
    statement: Statement,
    subject: Subject[Model],
    options: Options,
    tabulate: Callable[..., pa.Table],
    schema: pa.Schema,
) -> Report:
    if options["label"] is None or options["positive"] is not None:
        raise SqlmineError(
            f"the model {shown(subject.version.name)} finds outliers, so it needs label := a column that is true for "
            "them, and no positive."
        )
    surveyed = SurveyedSource(subject, (statement.database, statement.schema), options["source"], options["label"])

    def rows(_: Executor) -> pa.Table:
        scores, labels = surveyed.scores(), surveyed.labels()
        return tabulate(labels[labels >= 0] == 1, scores[labels >= 0], None, surveyed.data)

    return Report(schema, rows, surveyed.feed)


def _sought_class(name: str, head: Head, positive: object) -> int:
    if head.task != "classification":
        raise SqlmineError(
            f"roc_curve, lift_chart and profit_chart rank rows by a class's probability or an outlier score, and "
            f"the model {shown(name)} is a {head.task}. Use evaluate or compare_models."
        )
    code = head.positive if positive is None else head.class_codes(pa.array([positive]))[0]
    if code == NO_CLASS:
        raise SqlmineError(
            f"say which class of the model {shown(name)} to look for, with positive := one of "
            f"{listed(head.classes.values)}."
        )
    return int(code)
