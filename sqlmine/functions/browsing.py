"""evaluate, confusion_matrix and training_log."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.tables import ASSESSED_ROWS, EVALUATION
from sqlmine.catalog.schema import DESCRIPTION, TRAINING_LOG
from sqlmine.data.columns import Columns
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions import surveying
from sqlmine.functions.jobs import Feed, Job, answer
from sqlmine.functions.matching import Match
from sqlmine.functions.outputs import require_classes
from sqlmine.functions.registry import LABEL
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import row_of
from sqlmine.functions.types import checked_type, wire_type
from sqlmine.model.model import Model

_CONFUSION = pa.schema({"actual": pa.string(), "predicted": pa.string(), "count": pa.int64()})

# Makes a function's result from an assessment, and the word for the rows that it was made on.
Report = Callable[[Assessment, str], pa.Table]


def evaluate(statement: Statement, model: object, source: object, label: object) -> str:
    """Planner."""
    head = statement.model(model, Model).head
    if not head.has_target:
        return surveying.evaluate(statement, model, source, None if label is None else LABEL.check(label))
    if label is not None:
        raise SqlmineError(
            f"label does not apply, since {shown(model)} is judged by {shown(head.target)}. Leave it out."
        )

    def report(assessment: Assessment, data: str) -> pa.Table:
        metrics, baseline = assessment.metrics(), assessment.baseline()
        values = [pa.array(list(each.values()), from_pandas=True) for each in (metrics, baseline)]  # NaN becomes NULL
        return pa.table(
            [list(metrics), *values, [data] * len(metrics), [len(assessment.actual)] * len(metrics)], EVALUATION
        )

    return _assessing(statement, model, source, report, EVALUATION, {})


def confusion_matrix(statement: Statement, model: object, source: object) -> str:
    """Planner."""

    def report(assessment: Assessment, _: str) -> pa.Table:
        counts, labels = assessment.confusion(), assessment.head.classes.values
        actual, predicted = np.indices(counts.shape).reshape(2, -1)
        return pa.table([labels.take(actual), labels.take(predicted), counts.ravel()], _CONFUSION)

    loaded = statement.model(model, Model)
    if not loaded.head.has_target:
        raise SqlmineError(f"confusion_matrix needs a target, and {shown(model)} has none. Use evaluate with label.")
    require_classes(loaded, str(model), "confusion_matrix")
    types = dict.fromkeys(["actual", "predicted"], checked_type(loaded.head.type))
    return _assessing(statement, model, source, report, _CONFUSION, types)


def training_log(statement: Statement, model: object) -> str:
    """Planner."""
    catalog, version = statement.catalog, statement.version(model)

    def rows() -> pa.Table:
        with catalog.snapshot(version) as snapshot:
            return snapshot.read([TRAINING_LOG])[TRAINING_LOG.name].sort_by(
                [("step", "ascending"), ("metric", "ascending")]
            )

    return answer(statement, TRAINING_LOG.schema, rows)


def _assessing(
    statement: Statement, model: object, source: object, report: Report, schema: pa.Schema, types: dict[str, str]
) -> str:
    catalog, version, loaded = statement.catalog, statement.version(model), statement.model(model, Model)
    if source is not None:
        scored = _ScoredSource(version.name, loaded)
        row = row_of([loaded.head.target, *(feature.name for feature in loaded.encoding.features)])
        feed = Feed(source, row, scored.bind, scored.take, ordered=False)
        return Job(statement, "", schema, types).sql(
            statement, lambda: report(scored.assessment(), "source"), feed=feed
        )

    def stored() -> pa.Table:
        with catalog.snapshot(version) as snapshot:
            tables = snapshot.read([DESCRIPTION, ASSESSED_ROWS])
            assessment = Assessment.from_tables(tables, loaded.head)
            data = "holdout" if DESCRIPTION.read(tables).only("holdout_rows") else "training"
        if not len(assessment.actual):
            raise SqlmineError(f"the model {shown(version)} was imported without its holdout rows. Give a source.")
        return report(assessment, data)

    return answer(statement, schema, stored, types)


class _ScoredSource:
    """Scores a source as it streams by, keeping only the targets and the scores."""

    _match: Match
    _target: str

    def __init__(self, name: str, model: Model) -> None:
        self._name, self._model = name, model
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []

    def bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        head = self._model.head
        target = whole.require(head.target, f"the model {shown(self._name)} needs its target, and")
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
