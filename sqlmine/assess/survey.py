"""Judges a model that has no target: by its rows alone, or against a label that it never saw."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from sqlmine.assess.metrics import agreement_metrics, detection_metrics
from sqlmine.data import text
from sqlmine.data.executor import Executor
from sqlmine.data.inputs import Inputs
from sqlmine.data.vocabulary import Vocabulary, count_spellings, learn_vocabulary
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms.segments import Segments
from sqlmine.forms.silhouette import silhouette
from sqlmine.forms.space_tables import NOISE
from sqlmine.model.head import Head
from sqlmine.model.model import Model

MAX_SILHOUETTE_ROWS, SILHOUETTE_SAMPLE = 10_000, 2000
_GOLDEN = (math.sqrt(5) - 1) / 2


class Metric(NamedTuple):
    value: float
    baseline: float
    rows: int


class _Part(NamedTuple):
    scores: np.ndarray  # each row's cluster number, or its outlier score
    sums: np.ndarray  # of the squared distances from `Segments.place`
    sampled: np.ndarray  # the numbers of the rows that may end up in the silhouette's sample
    points: np.ndarray


class Survey:
    """Takes rows as they stream by, and keeps a score for each and the features of a few thousand."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._parts: dict[int, _Part] = {}

    def add(self, first_row: int, inputs: Inputs) -> None:
        form, nothing = self._model.segments, np.empty(0)
        if form is None:
            self._parts[first_row] = _Part(self._model.scores(inputs)[0], nothing, nothing, nothing)
            return
        positions, squares = form.place(inputs)
        rows, nodes = first_row + np.arange(inputs.rows), form.numbers[positions - 1]
        kept = np.flatnonzero((_priority(rows) * rows < MAX_SILHOUETTE_ROWS) & (nodes != NOISE))
        sums = (squares[:, nodes != NOISE] if form.noisy else squares).sum(axis=1)
        self._parts[first_row] = _Part(nodes, sums, rows[kept], form.space.located(inputs.take(kept)))

    @property
    def scores(self) -> np.ndarray:
        return np.concatenate([part.scores for _, part in sorted(self._parts.items())] or [np.empty(0)])

    def metrics(self, executor: Executor) -> dict[str, float]:
        if (form := self._model.segments) is None:
            return outlier_metrics(self.scores, self._model.head.threshold)
        _, sums, sampled, points = zip(*(part for _, part in sorted(self._parts.items())), strict=True)
        nodes, rows = self.scores, np.concatenate(sampled)
        chosen = np.argsort(_priority(rows), kind="stable")[: _silhouette_rows(len(nodes))]
        width = silhouette(form.space, np.hstack(points)[:, chosen], nodes[rows[chosen]], executor)
        sse, total = np.sum(sums, axis=0)
        return _cluster_metrics(form, sse, total, width, np.mean(nodes == NOISE))


class Answers(NamedTuple):
    """Reads a label: a column of known answers for a model that has no target."""

    values: Vocabulary
    flipped: bool

    @classmethod
    def of(cls, arrays: Iterable[pa.Array], name: str, task: str) -> Self:
        values = learn_vocabulary(*count_spellings(arrays))
        if not len(values):
            raise SqlmineError(f"the label {shown(name)} is NULL or blank in every row.")
        if task == "outliers" and len(values) > 2:
            raise SqlmineError(
                f"the label {shown(name)} holds {listed(values.values)}. It must be true for outliers and "
                "false for other rows."
            )
        return cls(values, task == "outliers" and bool(text.is_true_or_one(values.values[:1])[0]))

    def codes(self, array: pa.Array) -> np.ndarray:
        """Negative where unknown. An outlier is 1: the label true or 1, else the rarer of two."""
        codes = self.values.encode(array)
        return np.where(codes < 0, codes, 1 - codes) if self.flipped else codes


def label_metrics(head: Head, scores: np.ndarray, labels: np.ndarray) -> dict[str, Metric]:
    """Of `Survey.scores`, against `Answers.codes`."""
    scores, labels = scores[labels >= 0], labels[labels >= 0]
    if head.task == "outliers":
        metrics = detection_metrics(labels == 1, scores, head.threshold)
    else:
        metrics = agreement_metrics(labels, np.maximum(scores, 0).astype(np.int64))  # noise counts as one cluster
    return {name: Metric(*figures, len(labels)) for name, figures in metrics.items()}


def census_metrics(form: Segments, sample: Inputs, executor: Executor) -> dict[str, float]:
    """Those of a large table's training rows, without another pass over them."""
    sample = sample.take(np.argsort(_priority(np.arange(sample.rows)))[:SILHOUETTE_SAMPLE])
    nodes, census, real = form.nodes(sample), form.census, form.numbers != NOISE
    width = silhouette(form.space, form.space.located(sample)[:, nodes != NOISE], nodes[nodes != NOISE], executor)
    noise_share = census.size[~real].sum() / census.size.sum()
    return _cluster_metrics(form, census.sse[real].sum(), census.total_sse[real].sum(), width, noise_share)


def outlier_metrics(scores: np.ndarray, threshold: float) -> dict[str, float]:
    share = np.mean(scores > threshold)
    return {"outlier_share": float(share), "mean_score": float(scores.mean()), "threshold": threshold}


def with_baselines(task: str, metrics: Mapping[str, float], rows: int) -> dict[str, Metric]:
    """The metrics of `Survey.metrics`, each with its baseline and the number of rows behind it."""
    if task != "clustering":
        return {name: Metric(value, math.nan, rows) for name, value in metrics.items()}
    sse, total, width = (metrics.get(name, math.nan) for name in ("sse", "total_sse", "silhouette"))
    clustered = round(rows * (1 - metrics.get("noise_share", 0)))
    found = {
        "sse": Metric(sse, total, clustered),
        "silhouette": Metric(width, 0.0, min(clustered, _silhouette_rows(rows))),
    }
    return found | {name: Metric(value, math.nan, rows) for name, value in metrics.items() if name == "noise_share"}


def _cluster_metrics(form: Segments, sse: float, total: float, width: float, noise_share: float) -> dict[str, float]:
    """Noise has no part in the first three."""
    metrics = {"sse": float(sse), "total_sse": float(total), "silhouette": width}
    return metrics | {"noise_share": float(noise_share)} if form.noisy else metrics


def _silhouette_rows(rows: int) -> int:
    return rows if rows <= MAX_SILHOUETTE_ROWS else SILHOUETTE_SAMPLE


def _priority(rows: np.ndarray) -> np.ndarray:
    """From 0 to 1, spread evenly over any run of rows and over any repeating pattern in them."""
    return np.modf(rows * _GOLDEN)[0]
