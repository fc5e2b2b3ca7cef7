"""What the methods that hold their rows in memory share: the row limit, the choice of k, and the model that results."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.exemplars.form import Exemplars
from sqlmine.forms.knn.index import leaf_order
from sqlmine.forms.segments import Centres, Segments
from sqlmine.forms.silhouette import silhouette
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.census import NO_CENSUS, census_notes, census_of
from sqlmine.learners.clusters.graphs import nearest
from sqlmine.learners.clusters.points import Points
from sqlmine.learners.clusters.search import JUDGED_ROWS, MAX_CLUSTERS, checked_k, clearest_k
from sqlmine.learners.examples import Examples

_MOST_COMPARED = 2 * 10**12  # coordinates, when all the table's rows meet all the kept ones


def refuse_weights(data: Dataset, method: str) -> None:
    if data.weighted:
        raise SqlmineError(f"weight does not apply to method := '{method}', which counts each row once. Leave it out.")


def unweighted_rows(
    data: Dataset, method: str, limit: Callable[[int], int], notes: list[str], standardize: bool
) -> Examples:
    refuse_weights(data, method)
    if len(data) < 2:
        raise SqlmineError(f"{method} compares rows with each other, so it needs at least two.")
    return Examples.of(data, limit, notes, standardize)


@dataclass
class Sampled:
    data: Dataset
    rows: Examples
    notes: list[str]
    log: list[tuple[int, str, float]] = field(default_factory=list)

    @classmethod
    def of(cls, data: Dataset, method: str, limit: Callable[[int], int], standardize: bool) -> Sampled:
        """The census assigns every row of the table, so a huge, wide table lowers the limit."""

        def affordable(axes: int) -> int:
            return min(limit(axes), _MOST_COMPARED // (len(data) * axes))

        notes: list[str] = []
        return cls(data, unweighted_rows(data, method, affordable, notes, standardize), notes)

    @cached_property
    def _points(self) -> Points:
        space, weights = self.rows.space, self.rows.weights
        return Points.of_rows(space, space.located(self.rows.inputs).T, weights, np.zeros(len(weights)))

    def checked(self, k: int) -> int:
        return checked_k(self._points, k)

    def clearest(self, cut: Callable[[int], np.ndarray]) -> int:
        """The k for which `cut`, which gives each row's cluster, has the highest silhouette."""
        judged = self.rows.some(JUDGED_ROWS, np.random.default_rng([self.data.seed, 2]))
        located = self.rows.space.located(self.rows.inputs.take(judged))

        def width(k: int) -> float:
            return silhouette(self.rows.space, located, cut(k)[judged], self.data.executor)

        return clearest_k(self._points, width, self.notes, self.log)

    def by_nearest(self, points: np.ndarray, clusters: np.ndarray, reach: float = 0.0, **metrics: float) -> Fit:
        """The model in which a row joins the nearest point's cluster. These count from 0."""
        noise, noisy, space = clusters.max() + 1, reach > 0, self.rows.space
        if noise > MAX_CLUSTERS:
            raise SqlmineError(f"it finds {noise:,} clusters, and the limit is {MAX_CLUSTERS:,}. Raise eps.")
        found, distances = nearest(points, self.rows.places, 1, self.data.executor)
        own = np.where(noisy & (distances[:, 0] > reach), noise, clusters[found[:, 0]])
        members = csr_array((np.ones(len(own)), (own, np.arange(len(own)))), (noise + noisy, len(own)))
        centres = Centres.at(space, members @ self.rows.places / np.maximum(members.sum(axis=1), 1)[:, None])
        order = leaf_order(points)
        form = Exemplars(space, centres, NO_CENSUS, False, points[order], clusters[order].astype(np.int32) + 1, reach)
        census = census_of(form, self.data)
        sizes = census.size[:noise]  # a new order moves no row, so one census is enough
        order = np.append(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)], np.arange(noise, form.clusters))
        return self.fit_of(replace(form.keeping(order), census=census.keeping(order)), noise, **metrics)

    def fit_of(self, form: Segments, k: int, **metrics: float) -> Fit:
        return Fit(
            form, "probability", self.notes + census_notes(form, k), self.log, {"k": form.node_count - 1} | metrics
        )
