"""evaluate, confusion_matrix and training_log."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.tables import ASSESSED_ROWS, EVALUATION
from sqlmine.catalog.schema import DESCRIPTION, TRAINING_LOG
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions import surveying
from sqlmine.functions.families import family_of
from sqlmine.functions.jobs import Feed
from sqlmine.functions.matching import Match
from sqlmine.functions.outputs import require_classes
from sqlmine.functions.registry import LABEL
from sqlmine.functions.reports import Report, Subject, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import row_of
from sqlmine.functions.types import checked_type, wire_type
from sqlmine.model.base import StoredModel
from sqlmine.model.model import Model

_CONFUSION = pa.schema({"actual": pa.string(), "predicted": pa.string(), "count": pa.int64()})

# Makes a function's result from an assessment, and the word for the rows that it was made on.
Tabulate = Callable[[Assessment, str], pa.Table]


def evaluate(statement: Statement, model: object, source: object, label: object) -> str:
    """Planner."""
    statement.stored(model)
    if own := getattr(family_of(statement.version(model).algorithm), "evaluate", None):
        if label is not None:
            raise SqlmineError(f"label does not apply to {shown(model)}. Leave it out.")
        return own(statement, model, source)

    def plan(subject: Subject[Model]) -> Report:
        head = subject.model.head
        if not head.has_target:
            return surveying.evaluate(
                subject, (statement.database, statement.schema), source, None if label is None else LABEL.check(label)
            )
        if label is not None:
            raise SqlmineError(
                f"label does not apply, since {shown(model)} is judged by {shown(head.target)}. Leave it out."
            )
        return _assessing(subject, source, _evaluation, EVALUATION)

    return reported(statement, model, Model, plan)


def confusion_matrix(statement: Statement, model: object, source: object) -> str:
    """Planner."""

    def plan(subject: Subject[Model]) -> Report:
        if not subject.model.head.has_target:
            raise SqlmineError(
                f"confusion_matrix needs a target, and {shown(model)} has none. Use evaluate with label."
            )
        require_classes(subject.model, str(model), "confusion_matrix")
        types = dict.fromkeys(["actual", "predicted"], checked_type(subject.model.head.type))
        return replace(_assessing(subject, source, _confusion, _CONFUSION), types=types)

    return reported(statement, model, Model, plan)


def training_log(statement: Statement, model: object) -> str:
    """Planner."""

    def rows(subject: Subject[StoredModel], _: Executor) -> pa.Table:
        with subject.stored() as read:
            return read([TRAINING_LOG])[TRAINING_LOG.name].sort_by([("step", "ascending"), ("metric", "ascending")])

    return reported(statement, model, StoredModel, lambda subject: Report(TRAINING_LOG.schema, partial(rows, subject)))


def _evaluation(assessment: Assessment, data: str) -> pa.Table:
    metrics, baseline = assessment.metrics(), assessment.baseline()
    values = [pa.array(list(each.values()), from_pandas=True) for each in (metrics, baseline)]  # NaN becomes NULL
    return pa.table(
        [list(metrics), *values, [data] * len(metrics), [len(assessment.actual)] * len(metrics)], EVALUATION
    )


def _confusion(assessment: Assessment, _: str) -> pa.Table:
    counts, labels = assessment.confusion(), assessment.head.classes.values
    actual, predicted = np.indices(counts.shape).reshape(2, -1)
    return pa.table([labels.take(actual), labels.take(predicted), counts.ravel()], _CONFUSION)


def _assessing(subject: Subject[Model], source: object, tabulate: Tabulate, schema: pa.Schema) -> Report:
    version, model = subject.version, subject.model
    if source is not None:
        scored = _ScoredSource(version.name, model)
        row = row_of([model.head.target, *(feature.name for feature in model.encoding.features)])
        feed = Feed(source, row, scored.bind, scored.take, ordered=False)
        return Report(schema, lambda _: tabulate(scored.assessment(), "source"), feed)

    def stored(_: Executor) -> pa.Table:
        with subject.stored() as read:
            tables = read([DESCRIPTION, ASSESSED_ROWS])
            assessment = Assessment.from_tables(tables, model.head)
            data = "holdout" if DESCRIPTION.read(tables).only("holdout_rows") else "training"
        if not len(assessment.actual):
            raise SqlmineError(f"the model {shown(version)} was imported without its holdout rows. Give a source.")
        return tabulate(assessment, data)

    return Report(schema, stored)


class _ScoredSource:
    """Scores a source as it streams by, keeping only the targets and the scores."""

    _match: Match
    _target: str

    def __init__(self, name: str, model: Model) -> None:
        self._name, self._model = name, model
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []

    def bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        head = self._model.head
        target = whole.find(head.target)
        if target is None:
            raise SqlmineError(f"the source lacks {shown(head.target)}, the target of the model {shown(self._name)}.")
        self._match, self._target = Match(self._name, self._model.encoding, read), target.name
        return self._match.wire | {
            target.name: wire_type(target, as_text=bool(len(head.classes)) or target.kind == "list")
        }

    def take(self, _: int, rows: pa.StructArray) -> None:
        actual = self._model.head.actual(rows.field(self._target))
        known = ~np.isnan(actual)
        self._parts.append((actual[known], self._model.scores(self._match.read(rows))[:, known]))

    def assessment(self) -> Assessment:
        parts, self._parts = self._parts, []
        if not any(len(actual) for actual, _ in parts):
            raise SqlmineError(f"the source has no rows in which the target {shown(self._target)} is known.")
        return Assessment(self._model.head, *map(np.hstack, zip(*parts, strict=True)))
