"""evaluate for models without a target, and cluster_profiles."""

import numpy as np
import pyarrow as pa

from sqlmine.assess.survey import Metric, Survey, with_baselines
from sqlmine.assess.tables import ASSESSED_ROWS, EVALUATION, MAX_ASSESSED_TRAINING_ROWS
from sqlmine.catalog.schema import MODELS
from sqlmine.data import text
from sqlmine.data.columns import Columns, folded
from sqlmine.data.executor import Executor
from sqlmine.data.vocabulary import count_spellings, learn_vocabulary
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms.portraits import PROFILES
from sqlmine.forms.portraits import cluster_profiles as profiles_of
from sqlmine.forms.segments import Segments
from sqlmine.forms.stored import StoredRows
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
    version, loaded = subject.version, subject.model
    features = [feature.name for feature in loaded.encoding.features]
    if label is not None and folded(label) in map(folded, features):
        raise SqlmineError(
            f"the label {shown(label)} is a feature of the model {shown(version)}, so it cannot judge it. "
            f"Train again with exclude := [{shown(label)}]."
        )
    if loaded.task == "reduction" and (source is not None or label is not None):
        raise SqlmineError(f"the reducer {shown(version)} is judged by its training rows. Leave out source and label.")
    holdout = None
    if source is None:
        with subject.stored() as read:
            tables = read([MODELS] if label is None else [MODELS, ASSESSED_ROWS])
        [record] = tables[MODELS.name].drop_columns("trained_at").to_pylist()
        if label is None:
            held = record["holdout_rows"] * (loaded.task != "reduction")
            rows = held or record["training_rows"]
            if loaded.task == "outliers" and not held:
                rows = min(rows, MAX_ASSESSED_TRAINING_ROWS)
            metrics = with_baselines(loaded.task, dict(record["metrics"] or {}), rows)
            data = "holdout" if held else "training"
            return Report(EVALUATION, lambda _: _report(metrics, data))
        source = stored_source(record, version, *current)  # labels are not kept, so they are read again
        holdout = ASSESSED_ROWS.read(tables) if record["holdout_rows"] else None

    surveyed = _SurveyedSource(version.name, loaded, label, holdout)
    feed = Feed(source, row_of([*features, *filter(None, [label])]), surveyed.bind, surveyed.take)

    def report(executor: Executor) -> pa.Table:
        surveyed.require_rows()
        survey = surveyed.survey
        metrics = with_baselines(loaded.task, survey.metrics(executor), len(survey.scores))
        if label is not None:
            metrics |= survey.label_metrics(surveyed.labels())
        return _report(metrics, "source" if holdout is None else "holdout")

    return Report(EVALUATION, report, feed)


def _report(metrics: dict[str, Metric], data: str) -> pa.Table:
    values, baselines, rows = (pa.array([m[i] for m in metrics.values()], from_pandas=True) for i in range(3))
    return pa.table([list(metrics), values, baselines, [data] * len(metrics), rows], EVALUATION)


class _SurveyedSource:
    """Surveys a source as it streams by: all its rows, or those that training held out."""

    _match: Match

    def __init__(self, name: str, model: Model, label: str | None, holdout: StoredRows | None) -> None:
        self._name, self._model, self._label, self._holdout = name, model, label, holdout
        self._held = None if holdout is None else holdout.numbers("source_row") - 1
        self._labels: dict[int, pa.Array] = {}
        self.survey = Survey(model)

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

    def require_rows(self) -> None:
        scores = self.survey.scores
        if self._holdout is not None:
            kept = self._holdout.matrix("scores", 1)[:, 0]
            if len(kept) != len(scores) or not np.allclose(kept, scores):
                raise SqlmineError(
                    f"the source of the model {shown(self._name)} has changed since training, so its holdout rows "
                    "cannot be found. Give a source."
                )
        if not len(scores):
            raise SqlmineError("the source has no rows. Check its name and its WHERE clause.")

    def labels(self) -> np.ndarray:
        """Codes, negative where unknown. An outlier is 1: the label true or 1, else the rarer of two."""
        arrays = [array for _, array in sorted(self._labels.items())]
        values = learn_vocabulary(*count_spellings(arrays))
        if not len(values):
            raise SqlmineError(f"the label {shown(self._label)} is NULL or blank in every row.")
        if self._model.task == "outliers" and len(values) > 2:
            raise SqlmineError(
                f"the label {shown(self._label)} holds {listed(values.values)}. It must be true for outliers and "
                "false for other rows."
            )
        codes = np.concatenate([values.encode(array) for array in arrays])
        true_first = text.is_true_or_one(values.values[:1])[0]
        return np.where(codes < 0, codes, 1 - codes) if self._model.task == "outliers" and true_first else codes
