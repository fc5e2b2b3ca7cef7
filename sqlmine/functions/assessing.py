"""Gets a model's assessment: the one that training kept, or that of a source."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.tables import ASSESSED_ROWS, ASSESSED_WEIGHTS
from sqlmine.catalog.schema import DESCRIPTION
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.data.reader import read_numbers
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.jobs import Feed
from sqlmine.functions.matching import Match
from sqlmine.functions.recipes import stored_options
from sqlmine.functions.reports import NothingToJudgeError, Report
from sqlmine.functions.sources import row_of
from sqlmine.functions.subjects import Subject
from sqlmine.functions.types import wire_type
from sqlmine.model.model import Model

# Makes a function's result from an assessment, and the word for the rows that it was made on.
Tabulate = Callable[[Assessment, str], pa.Table]


def weight_of(subject: Subject[Model]) -> str | None:
    """The column that weighed the training rows."""
    with subject.stored() as read:
        options = DESCRIPTION.read(read([DESCRIPTION])).only("options")
        return stored_options(subject.version.algorithm, options).get("weight")


def assessing(
    subject: Subject[Model], source: object, tabulate: Tabulate, schema: pa.Schema, weighted: bool = True
) -> Report:
    version, model, weight = subject.version, subject.model, weight_of(subject) if weighted else None
    if source is not None:
        scored = _ScoredSource(version.name, model, weight)
        row = row_of(
            [model.head.target, *filter(None, [weight]), *(feature.name for feature in model.encoding.features)]
        )
        feed = Feed(source, row, scored.bind, scored.take, ordered=False)
        return Report(schema, lambda _: tabulate(scored.assessment(), "source"), feed)

    def stored(_: Executor) -> pa.Table:
        with subject.stored() as read:
            tables = read([DESCRIPTION, ASSESSED_ROWS, *[ASSESSED_WEIGHTS] * bool(weight)])
            assessment = Assessment.from_tables(tables, model.head)
            data = "holdout" if DESCRIPTION.read(tables).only("holdout_rows") else "training"
        if not len(assessment.actual):
            raise SqlmineError(f"the model {shown(version)} was imported without its holdout rows. Give a source.")
        return tabulate(assessment, data)

    return Report(schema, stored)


class _ScoredSource:
    """Scores a source as it streams by, keeping only the targets, the scores and any weights."""

    _match: Match
    _target: str

    def __init__(self, name: str, model: Model, weight: str | None) -> None:
        self._name, self._model, self._weight = name, model, weight
        self._parts: list[Assessment] = []

    def bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        head = self._model.head
        target = whole.find(head.target)
        if target is None:
            raise SqlmineError(f"the source lacks {shown(head.target)}, the target of the model {shown(self._name)}.")
        self._match, self._target = Match(self._name, self._model.encoding, read), target.name
        wire = {target.name: wire_type(target, as_text=bool(len(head.classes)) or target.kind == "list")}
        weight = whole.find(self._weight) if self._weight else None
        self._weight = weight.name if weight else None
        return ({weight.name: wire_type(weight, weight.kind == "list")} if weight else {}) | self._match.wire | wire

    def take(self, _: int, rows: pa.StructArray) -> None:
        actual, weights = self._model.head.actual(rows.field(self._target)), None
        known = ~np.isnan(actual)
        if self._weight:
            weights = read_numbers(rows.field(self._weight), self._weight)
            if not (weights[known] >= 0).all():
                raise SqlmineError(
                    f"the weight {shown(self._weight)} is NULL or negative in some rows. Give each row a weight, or "
                    "leave the column out of the source to count each row once."
                )
            known &= weights > 0
            weights = weights[known]
        scores = self._model.scores(self._match.read(rows)).compress(known, axis=1)
        self._parts.append(Assessment(self._model.head, actual[known], scores, weights))

    def assessment(self) -> Assessment:
        parts, self._parts = self._parts, []
        if not any(len(part.actual) for part in parts):
            weighed = f" and the weight {shown(self._weight)} is above 0" if self._weight else ""
            raise NothingToJudgeError(
                f"the source has no rows in which the target {shown(self._target)} is known{weighed}."
            )
        return Assessment.joined(parts)
