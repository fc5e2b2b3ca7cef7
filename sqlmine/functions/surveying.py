"""evaluate for models without a target, and cluster_profiles."""

import numpy as np
import pyarrow as pa

from sqlmine.assess.survey import Answers, Metric, Survey, label_metrics, with_baselines
from sqlmine.assess.tables import ASSESSED_ROWS, EVALUATION, MAX_ASSESSED_TRAINING_ROWS
from sqlmine.catalog.schema import MODELS, model_record
from sqlmine.data.columns import Columns, folded
from sqlmine.data.executor import Executor
from sqlmine.errors import NO_ROWS, SqlmineError, shown
from sqlmine.forms.portraits import PROFILES
from sqlmine.forms.portraits import cluster_profiles as profiles_of
from sqlmine.forms.segments import Segments
from sqlmine.functions.jobs import Feed
from sqlmine.functions.matching import Match
from sqlmine.functions.reports import Report, Subject, reported
from sqlmine.functions.session import Statement
from sqlmine.functions.sources import row_of, stored_source
from sqlmine.model.model import Model


def cluster_profiles(statement: Statement, model: object) -> str:
    """Planner."""

    def plan(subject: Subject[Model]) -> Report:
        if not isinstance(form := subject.model.form, Segments):
            raise SqlmineError(f"the model {shown(model)} has no clusters. Use train_kmeans or train_cluster.")
        return Report(PROFILES, lambda _: profiles_of(subject.model.encoding, form))

    return reported(statement, model, Model, plan)


def evaluate(subject: Subject[Model], current: tuple[str, str], source: object, label: str | None) -> Report:
    loaded = subject.model
    if source is None and label is None:
        with subject.stored() as read:
            record = model_record(read([MODELS]))
        held = record["holdout_rows"] * (loaded.task != "reduction")
        rows = held or record["training_rows"]
        if loaded.task == "outliers" and not held:
            rows = min(rows, MAX_ASSESSED_TRAINING_ROWS)
        metrics = with_baselines(loaded.task, dict(record["metrics"] or {}), rows)
        return Report(EVALUATION, lambda _: _report(metrics, "holdout" if held else "training"))
    if loaded.task == "reduction":
        raise SqlmineError(
            f"the reducer {shown(subject.version)} is judged by its training rows. Leave out source and label."
        )

    surveyed = SurveyedSource(subject, current, source, label)

    def report(executor: Executor) -> pa.Table:
        scores = surveyed.scores()
        metrics = with_baselines(loaded.task, surveyed.survey.metrics(executor), len(scores))
        if label is not None:
            metrics |= label_metrics(loaded.head, scores, surveyed.labels())
        return _report(metrics, surveyed.data)

    return Report(EVALUATION, report, surveyed.feed)


def require_no_feature(subject: Subject[Model], label: str) -> None:
    if any(folded(label) == folded(feature.name) for feature in subject.model.encoding.features):
        raise SqlmineError(
            f"the label {shown(label)} is a feature of the model {shown(subject.version)}, so it cannot judge it. "
            f"Train again with exclude := [{shown(label)}]."
        )


def _report(metrics: dict[str, Metric], data: str) -> pa.Table:
    values, baselines, rows = (pa.array([m[i] for m in metrics.values()], from_pandas=True) for i in range(3))
    return pa.table([list(metrics), values, baselines, [data] * len(metrics), rows], EVALUATION)


class SurveyedSource:
    """Surveys a source as it streams by: all its rows, or those that training held out."""

    _match: Match

    def __init__(self, subject: Subject[Model], current: tuple[str, str], source: object, label: str | None) -> None:
        self._name, self._model, self._label, self._holdout = subject.version.name, subject.model, label, None
        if label is not None:
            require_no_feature(subject, label)
        if source is None:  # labels are not kept, so they are read again
            with subject.stored() as read:
                tables = read([MODELS, ASSESSED_ROWS])
            record = model_record(tables)
            source = stored_source(record, subject.version, *current)
            self._holdout = ASSESSED_ROWS.read(tables) if record["holdout_rows"] else None
        self._source, self._held = source, None if self._holdout is None else self._holdout.numbers("source_row") - 1
        self._labels: dict[int, pa.Array] = {}
        self.survey, self.data = Survey(self._model), "source" if self._holdout is None else "holdout"

    @property
    def feed(self) -> Feed:
        names = [feature.name for feature in self._model.encoding.features]
        return Feed(self._source, row_of([*names, *filter(None, [self._label])]), self.bind, self.take)

    def bind(self, read: Columns, whole: Columns) -> dict[str, str]:
        self._match = Match(self._name, self._model.encoding, read)
        if self._label is None:
            return self._match.wire
        self._label = whole.require(self._label, "label").name
        return self._match.wire | {self._label: "VARCHAR"}

    def take(self, first_row: int, rows: pa.StructArray) -> None:
        if self._held is not None:
            first, last = np.searchsorted(self._held, [first_row, first_row + len(rows)]).tolist()
            first_row, rows = first, rows.take(self._held[first:last] - first_row)
        if len(rows):
            self.survey.add(first_row, self._match.read(rows))
            if self._label is not None:
                self._labels[first_row] = rows.field(self._label).cast(pa.string()).dictionary_encode()

    def scores(self) -> np.ndarray:
        scores = self.survey.scores
        if self._holdout is not None:
            kept = self._holdout.matrix("scores", 1)[:, 0]
            if len(kept) != len(scores) or not np.allclose(kept, scores):
                raise SqlmineError(
                    f"the source of the model {shown(self._name)} has changed since training, so its holdout rows "
                    "cannot be found. Give a source."
                )
        if not len(scores):
            raise SqlmineError(NO_ROWS)
        return scores

    def labels(self) -> np.ndarray:
        arrays = [array for _, array in sorted(self._labels.items())]
        return np.concatenate(list(map(Answers.of(arrays, str(self._label), self._model.task).codes, arrays)))
