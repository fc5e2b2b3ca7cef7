"""The family of algorithms that read series."""

import numpy as np
import pyarrow as pa

from sqlmine.assess.forecasts import Scores, judge
from sqlmine.assess.tables import EVALUATION
from sqlmine.data.columns import Columns
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.jobs import wired
from sqlmine.functions.phrases import or_fail
from sqlmine.functions.series.listing import of_model
from sqlmine.functions.series.reading import NewerRows, NewSeries
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import key_columns, key_names, relation, required, row_of
from sqlmine.functions.types import NO_COLUMN
from sqlmine.learners.base import Algorithm
from sqlmine.model.series.model import SeriesModel
from sqlmine.model.series.placing import updated
from sqlmine.model.series.reports import Report
from sqlmine.options import Options
from sqlmine.training.outcome import Outcome
from sqlmine.training.series import train_on_series


class SeriesTraining:
    def __init__(self, algorithm: Algorithm, source: object, options: Options, executor: Executor) -> None:
        self._algorithm, self._options, self._executor = algorithm, options, executor
        self._reader = NewSeries(f"train_{algorithm.name}", source, options)
        self.feed = self._reader.feed(executor)

    def fit(self) -> Outcome:
        grid, uneven, notes = self._reader.grid(self._executor)
        return train_on_series(self._algorithm, grid, uneven, notes, self._options, self._executor)


training = SeriesTraining


def settled_options(_: SeriesModel) -> Options:
    return {}


def evaluate(statement: Statement, model: object, source: object, label: object) -> str:
    """Forecasts of a source's newer values or of the holdout; or else the one-step errors of training."""
    if label is not None:
        raise SqlmineError(f"label does not apply to {shown(model)}. Leave it out.")
    loaded = statement.model(model, SeriesModel)
    newer = None if source is None else NewerRows(source, loaded.grid)

    def work(executor: Executor) -> Report:
        panel, data = loaded.grid.panel, "source" if newer else "holdout" if loaded.holdouts.any() else "training"
        origins, ends = panel.lengths - loaded.holdouts if loaded.holdouts.any() else None, panel.lengths
        if newer:
            if np.isnan((rows := newer.rows(executor)).numbers[:, 0]).all():
                raise SqlmineError(
                    f"the source has no value of {shown(loaded.grid.layout.value)}. Give rows that have one."
                )
            panel, ends = updated(loaded.grid, rows)
            # A source with nothing new is judged as the model's own rows are.
            origins = loaded.grid.panel.lengths if (ends > loaded.grid.panel.lengths).any() else origins

        def scores(part: SeriesModel, run: slice) -> Scores:
            own, first = panel.part(run), None if origins is None else origins[run]
            return judge(part, part.grid.filled(own, first).hidden_from(ends[run]) if newer else own, first)

        report = Scores.joined(loaded.in_parts(panel.lengths, executor, scores)).report()
        if newer and not len(report["series"]):
            raise SqlmineError(
                "the model predicts none of the source's values. Give rows that follow those of training, "
                "with their regressors."
            )
        return {**report, "data": pa.repeat(data, len(report["series"]))}

    fields = dict(zip(EVALUATION.names, EVALUATION.types, strict=True))
    return of_model(statement, loaded.grid, fields, work, newer)


def cases(statement: Statement, model: object, source: object, node: int, _: Options) -> str:
    """The rows of a node's series."""
    groups = statement.model(model, SeriesModel).grid.groups
    if node > len(groups):
        raise SqlmineError(
            f"the model {shown(model)} has no node {node}. model_content lists nodes 0 to {len(groups)}."
        )
    if not (node and groups.types):
        return f"SELECT * EXCLUDE ({NO_COLUMN}) FROM {relation(source)}"

    def bind(_: Columns, whole: Columns) -> dict[str, str]:
        for name in groups.types:
            required(whole, name, "per")
        return {NO_COLUMN: "BOOLEAN"}

    per, nothing = list(groups.types), wired(statement, bind, f"{{{NO_COLUMN}: {NO_COLUMN}}}")
    find = statement.handle(lambda rows, *keys: pa.array(groups.find(keys, len(rows)), pa.float64()))
    return f"""
        SELECT * EXCLUDE ({NO_COLUMN}, sqlmine_whole{key_names(per)})
        FROM (SELECT *, {row_of()} AS sqlmine_whole{key_columns(per)} FROM {relation(source)})
        WHERE {or_fail(f"sqlmine_number({find}, {nothing}{key_names(per)})")} = {node - 1}"""
