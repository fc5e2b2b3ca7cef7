"""Fits a Gaussian mixture: starts from K-Means, k by BIC, and the best start carried on over all rows."""

import numpy as np

from sqlmine.data.dataset import Dataset, weights_of
from sqlmine.data.sampling import some_rows
from sqlmine.data.slips import Slips, mended, slips_in
from sqlmine.errors import SqlmineError
from sqlmine.forms.mixture.form import Mixture
from sqlmine.forms.segments import Centres
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters import COVARIANCES
from sqlmine.learners.clusters.census import NO_CENSUS, census_notes, with_census
from sqlmine.learners.clusters.em import Em, Walk
from sqlmine.learners.clusters.lloyd import Lloyd
from sqlmine.learners.clusters.points import Points
from sqlmine.learners.clusters.search import checked_k, try_each_k
from sqlmine.learners.clusters.seeding import Seeder
from sqlmine.learners.clusters.table import Table
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.scaling import learn_space

MAX_NUMBERS, MAX_COVARIANCES = 256, 1 << 23

_HELD_ROWS, _HELD_CELLS = 200_000, 1 << 23  # the sample that brings the fit so near that all rows need few passes
_START_ROWS, _START_ROWS_EACH, _TRIAL_STARTS, _ALWAYS_TRIED = 10_000, 200, 4, 5
_MOST_TRIED, _LLOYD_ROUNDS = 12, 20
_FEWEST_ROWS_EACH = 10  # component that is tried
# Gains in the mean log-likelihood that end a start, the fit of a large table, and that of a small one.
_ROUGH, _SETTLED, _FINE = 1e-3, 2e-4, 1e-5
_LEAST_VARIANCE = 1e-6


def fit_mixture(
    data: Dataset, k: int | None = None, starts: int = 10, max_iterations: int = 300, covariance: str | None = None
) -> Fit:
    fitting = MixtureFit(data, slips_in(data, only_few=True), covariance, starts, max_iterations)
    found = fitting.run(k, detector=False)
    form = with_census(found, found.weights, data)
    notes = fitting.notes + census_notes(form, found.clusters)
    return Fit(form, "softmax", notes, fitting.log, {"k": form.clusters} | fitting.metrics)


class MixtureFit:
    def __init__(
        self, data: Dataset, slips: Slips, covariance: str | None, starts: int = 10, max_iterations: int = 300
    ) -> None:
        if data.encoding.numbers > MAX_NUMBERS:
            raise SqlmineError(
                f"each row has {data.encoding.numbers:,} numbers, and a mixture's limit is {MAX_NUMBERS}. "
                "Use fewer features, or another method."
            )
        self._data, self._starts, self._max_iterations = data, starts, max_iterations
        self._slips, self._allowed = slips, (covariance,) if covariance else COVARIANCES
        self._random = np.random.default_rng([data.seed, 1])
        self.notes: list[str] = []
        self.log: list[tuple[int, str, float]] = []
        self.metrics: dict[str, float] = {}
        self._space, self._sizes = learn_space(data, self.notes, slips), data.encoding.shape(1).categories
        held = min(_HELD_ROWS, _HELD_CELLS // (self._space.numbers + self._space.categories))
        cases = mended(slips, data.cases(some_rows(len(data), held, self._random)), blank=True)
        self._points, self._weights = self._space.located(cases.inputs), weights_of(cases)
        self._floors = np.array([_least_variance(values) for values in self._points[: self._space.numbers]])

    @one_blas_thread()
    def run(self, k: int | None, detector: bool) -> Mixture:
        """A form without its census."""
        k = self._choose_k() if k is None else checked_k(self._as_points(np.arange(len(self._weights))), k)
        if k * self._space.numbers**2 > MAX_COVARIANCES:
            most = MAX_COVARIANCES // self._space.numbers**2
            raise SqlmineError(f"k is {k}, and with {self._space.numbers} numbers a mixture's limit is {most}.")
        em = self._best_start(self._start_rows(k), k, self._starts)
        em.use(Walk.of_points(self._points, self._weights, k, self._data.executor))
        if em.walk.rows < len(self._data):
            self._converge(em, _SETTLED)
            em.use(Walk.of_table(self._data, self._space, self._slips))
        if not self._converge(em, _SETTLED if len(self._data) > _START_ROWS else _FINE):
            self.notes.append(f"The fit did not converge in {self._max_iterations} rounds. Raise max_iterations.")
        if em.kind != self._allowed[0]:
            self.notes.append(f"It chose covariance := '{em.kind}', whose BIC is the lowest.")
        self.log += [(step, "log_likelihood", value) for step, value in enumerate(em.history, 1)]
        self.metrics = {"log_likelihood": em.history[-1], "bic": em.bic(), "iterations": len(em.history)}
        centres = Centres.at(self._space, np.hstack([em.means, em.shares]))
        return Mixture(self._space, centres, NO_CENSUS, detector, em.weights, em.covariances, self._sizes)

    def _start_rows(self, k: int) -> np.ndarray:
        return np.sort(self._random.permutation(len(self._weights))[: max(_START_ROWS, _START_ROWS_EACH * k)])

    def _as_points(self, rows: np.ndarray) -> Points:
        return Points.of_rows(self._space, self._points[:, rows].T, self._weights[rows], np.zeros(len(rows)))

    def _best_start(self, rows: np.ndarray, k: int, starts: int) -> Em:
        executor, points = self._data.executor, self._as_points(rows)
        seeder, alone = Seeder(points, executor.check), executor.inner(1)
        located, weights = self._points[:, rows], self._weights[rows]
        walk = Walk.of_points(located, weights, k, alone)
        ample = len(rows) >= 2 * k * self._space.numbers**2  # for full covariances

        def run(start: tuple[int, np.random.Generator]) -> Em:
            lloyd = Lloyd(Table.holding(points, alone), seeder.centres(k, start[1]), modes=False)
            loose = start[0] % 2  # K-Means and simple covariances would lead every start the same way
            for _ in range(0 if loose else _LLOYD_ROUNDS):
                if not lloyd.step():
                    break
            em = Em(
                self._space, self._sizes, self._floors, walk, self._allowed[:1] if loose and ample else self._allowed
            )
            self._converge(em.start(lloyd.places, located, weights, lloyd.clusters), _ROUGH)
            if em.allowed != self._allowed:
                em.allowed = self._allowed
                em.step()
                self._converge(em, _ROUGH)
            return em

        return min(executor.map(run, enumerate(self._random.spawn(starts))), key=Em.bic)

    def _converge(self, em: Em, gain: float) -> bool:
        for step in range(self._max_iterations):
            self._data.executor.check()
            self._data.executor.report(step / self._max_iterations, f"k = {len(em.weights)}")
            if abs(em.step()) < gain:
                return True
        return False

    def _choose_k(self) -> int:
        rows = self._start_rows(1)

        def merit(k: int) -> float:
            em = self._best_start(rows, k, min(self._starts, _TRIAL_STARTS) if k > 1 else 1)
            self.log.append((k, "bic", em.bic()))
            return -em.bic()

        # A full covariance needs more rows than numbers, or it fits them exactly.
        each = 2 * self._space.numbers + 4 if self._allowed == ("full",) else _FEWEST_ROWS_EACH
        most = max(1, min(_MOST_TRIED, len(rows) // each))
        merits = try_each_k(self._as_points(rows), range(1, most + 1), _ALWAYS_TRIED, merit)
        k = max(merits, key=merits.__getitem__)
        self.notes.append(
            f"It chose k := {k}, whose BIC is the lowest of k from 1 to {max(merits)}. training_log has the others."
        )
        return k


def _least_variance(values: np.ndarray) -> float:
    """That of rounding to a number's smallest step, or a component would shrink onto one value of a count or a flag."""
    distinct = np.unique(values[~np.isnan(values)])
    return _LEAST_VARIANCE + (np.diff(distinct).min() ** 2 / 12 if len(distinct) > 1 else 0.0)
