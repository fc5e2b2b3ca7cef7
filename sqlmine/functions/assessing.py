"""Gets a model's assessment: the one that training kept, or that of a source."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.tables import ASSESSED_ROWS
from sqlmine.catalog.schema import DESCRIPTION
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.jobs import Feed
from sqlmine.functions.matching import Match
from sqlmine.functions.reports import Report
from sqlmine.functions.sources import row_of
from sqlmine.functions.subjects import Subject
from sqlmine.functions.types import wire_type
from sqlmine.model.model import Model

# Makes a function's result from an assessment, and the word for the rows that it was made on.
Tabulate = Callable[[Assessment, str], pa.Table]


def assessing(subject: Subject[Model], source: object, tabulate: Tabulate, schema: pa.Schema) -> Report:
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
