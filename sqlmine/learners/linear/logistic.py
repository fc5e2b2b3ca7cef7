"""train_logistic."""

from dataclasses import replace
from functools import cached_property, reduce
from itertools import combinations
from operator import iadd

import numpy as np
from scipy import linalg, optimize, sparse

from sqlmine.data.dataset import Dataset, Piece
from sqlmine.errors import listed
from sqlmine.forms.linear.design import Design
from sqlmine.forms.linear.estimates import Estimates
from sqlmine.forms.linear.names import term_names
from sqlmine.learners.base import Fit
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.linear.factoring import reflected
from sqlmine.learners.linear.likelihood import NO_PAIRS, Likelihood, Measures
from sqlmine.learners.linear.matrices import pivoted_root, triangle_of
from sqlmine.learners.linear.moments import deviations_of, units_of
from sqlmine.learners.linear.newton import Descent, Point, descend
from sqlmine.learners.linear.passes import Reducible, Sample
from sqlmine.learners.linear.rank import candidate_terms, collinear, collinear_notes, steadying_mix
from sqlmine.learners.linear.sums import UNMIXED
from sqlmine.learners.linear.terms import learn_design
from sqlmine.learners.linear.units import classifier, estimates_of, to_user
from sqlmine.learners.scaling import least_weight
from sqlmine.options import Options

MAX_EXACT_WEIGHTS, MAX_EXACT_CLASSES = 1500, 32  # a row's curvature costs the square of each
_FALLBACK = 1.0  # l2, where a fit cannot do without
_LIGHTEST_SHARE = 0.1  # of the least weight: the fallback where that is more
_NO_ROWS = 0.01  # the penalty that keeps the intercept of a class without rows finite
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1 << 23
_ROUGH, _CLOSE, _EXACT = 10.0, 0.01, 1e-12  # tolerances: for a start, for a large table, for a small one
_QUASI_PASSES, _QUICK_PASSES = 200, 1000  # over a large table, and over one that is held in memory


@one_blas_thread()
def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    design = learn_design(data, notes, options["degree"])
    exact = design.size * (data.classes - 1) <= MAX_EXACT_WEIGHTS and data.classes <= MAX_EXACT_CLASSES
    return (_Exact if exact else _Quasi)(data, design, options["standardize"], notes).fit(options["l2"])


def _mean_weight(data: Dataset) -> float:
    """As the user gave them. With a factor for each class, all that have rows come to the same total."""
    factors = data.labels.factors
    return 1.0 if factors is None else float(np.mean(1 / factors[data.labels.counts > 0 if len(factors) > 1 else 0]))


class _Fitting:
    def __init__(self, data: Dataset, design: Design, standardize: bool, notes: list[str]) -> None:
        self.data, self.design, self.standardize, self.notes = data, design, standardize, notes
        self.most_held = _SAMPLE_CELLS // (len(design.centers) + len(design.levels))  # rows
        # A weight counts as so many repeats of its row. The passes see weights of mean 1, which cannot overflow.
        self.repeats = _mean_weight(data)

    @cached_property
    def fallback(self) -> float:
        """Weights that are all large, as a survey's are, would make one row of a rare value outweigh a penalty of 1."""
        data = self.data
        least = least_weight(replace(data, labels=replace(data.labels, factors=np.ones(1)))) if data.weighted else 1.0
        return float(f"{_FALLBACK * max(min(1.0, self.repeats), _LIGHTEST_SHARE * least):.3g}")

    @property
    def fallback_note(self) -> str:
        return f"The fit uses l2 := {self.fallback:g}."

    def penalties(self, measures: Measures, l2: float) -> np.ndarray:
        """For each term."""
        deviations = deviations_of(*measures.powers[:2] / measures.powers[0, 0])
        penalties = l2 / self.repeats * units_of(self.design, deviations, self.standardize) ** 2
        penalties[0] = 0.0 if self.data.labels.counts.all() else _NO_ROWS
        return penalties

    def result(self, weights: np.ndarray, means: np.ndarray, shown: Estimates, losses: list[float], loss: float) -> Fit:
        log = [(step, "loss", value / len(self.data)) for step, value in enumerate(losses, 1)]
        form, link = classifier(self.design, weights, means, shown)
        return Fit(form, link, self.notes, log, {"log_likelihood": -loss * self.repeats})


class _Exact(_Fitting):
    """Newton's method. A large table starts from the fit to a sample, and then needs only a few passes."""

    def __init__(self, data: Dataset, design: Design, standardize: bool, notes: list[str]) -> None:
        super().__init__(data, design, standardize, notes)
        limit = len(data) if len(data) < 3 * _SAMPLE_ROWS else max(_SAMPLE_ROWS, len(data) // 50)
        self.sample = Sample(data, min(self.most_held, limit))
        self.whole = len(self.sample) == len(data)
        self.rows = self.sample if self.whole else data
        factor = reflected(self.sample, design._replace(levels=design.levels[:0]), Piece.unlabelled)
        mixing = steadying_mix(factor, data.executor)
        pairs = np.array(list(combinations(range(data.classes), 2)))
        self.model = Likelihood(design, data.classes, mixing, pairs)
        self.basis = sparse.block_diag(
            [sparse.csc_array(mixing.basis), sparse.eye_array(design.size - design.dense)], "csc"
        )
        self.names = np.array(term_names(design, data.encoding), object)

    def fit(self, l2: float | None) -> Fit:
        start = self._start(l2 or 0.0)
        means = start.measures.means
        terms = candidate_terms(self.design, means)
        tied = collinear(triangle_of(self._factor(start.measures)[:, terms]), self.data.executor)
        free = terms if l2 else np.delete(terms, list(tied))
        telling = self._telling_levels(start.measures) if l2 is None else free[:0]
        if not len(telling):
            found = self._descend(start, free, l2 or 0.0)
            if found.outcome == "separated" and not l2:
                moves = np.abs(found.step).max(axis=0) * (free > 0)
                telling = free[moves > moves.max() / 100]
        if len(telling):
            self.notes.append(
                f"The classes separate on {listed(self.names[telling], 5)}, so the likelihood has no maximum. "
                + (self.fallback_note if l2 is None else "Some coefficients are arbitrarily large.")
            )
        if len(telling) and l2 is None:
            l2, free = self.fallback, terms
            found = self._descend(start, free, l2)
        if found.outcome == "unfinished":
            self.notes.append(f"The fit did not converge in {len(found.losses)} passes. Give a larger l2.")
        self.notes += collinear_notes(self.names[terms], tied, left_out=not l2)
        to_shown, spread = (to_user(self.design) @ self.basis)[:, free], found.spread() / np.sqrt(self.repeats)
        shown = estimates_of(terms, to_shown, found.weights[free], spread, np.inf)
        return self.result(self.basis @ found.weights, means, shown, found.losses, found.loss)

    def _start(self, l2: float) -> Point:
        weights = np.zeros((self.design.size, self.model.outputs))
        start = Point(weights, self.model.measure(self.sample, weights, described=True))
        if self.whole:
            return start
        free = candidate_terms(self.design, start.measures.means)
        l2 = max(_FALLBACK * self.repeats, l2 * len(self.sample) / len(self.data))
        penalty = self._penalty(start.measures, free, l2)
        weights = descend(self.model, self.sample, start, free, penalty, _ROUGH).weights
        return Point(weights, self.model.measure(self.data, weights, described=True))

    def _descend(self, start: Point, free: np.ndarray, l2: float) -> Descent:
        if np.delete(start.weights, free, axis=0).any():  # the sample's fit used terms that are left out
            weights = self._without_tied(start, free)
            start = Point(weights, self.model.measure(self.rows, weights, described=True))
        penalty = self._penalty(start.measures, free, l2)
        tolerance = _EXACT if self.whole else max(_EXACT, _CLOSE / np.sqrt(max(1.0, self.repeats)))
        return descend(self.model, self.rows, start, free, penalty, tolerance)

    def _without_tied(self, start: Point, free: np.ndarray) -> np.ndarray:
        """Weights of the free terms alone that give the same log-odds."""
        products, weights = self._products(start.measures), np.zeros(start.weights.shape)
        root, order = pivoted_root(products[np.ix_(free, free)])
        kept = free[order[: len(root)]]
        weights[kept] = linalg.cho_solve((root[:, : len(root)], False), products[kept] @ start.weights)
        return weights

    def _penalty(self, measures: Measures, free: np.ndarray, l2: float) -> np.ndarray:
        basis = self.basis[:, free]
        return (basis.T @ sparse.diags_array(self.penalties(measures, l2)) @ basis).toarray()

    def _products(self, measures: Measures) -> np.ndarray:
        return reduce(iadd, (measures.curvature(self.design, pair) for pair in range(len(self.model.pairs))))

    def _factor(self, measures: Measures) -> np.ndarray:
        """A few rows in which the terms depend on each other as they do in all."""
        root, order = pivoted_root(self._products(measures))
        factor, dense = root.take(np.argsort(order), axis=1), self.design.dense
        factor[:, :dense] = linalg.solve_triangular(self.model.mixing.basis, factor[:, :dense].T, trans="T").T
        return factor

    def _telling_levels(self, measures: Measures) -> np.ndarray:
        """Those that rule out a class: the commonest way to separate, and seen without a single step."""
        met = measures.members[:, self.data.labels.counts > 0] > 0
        return self.design.dense + np.flatnonzero(met.any(axis=1) & ~met.all(axis=1))


class _Quasi(_Fitting):
    """L-BFGS, for a model whose curvature would cost too much."""

    def fit(self, l2: float | None) -> Fit:
        design, classes = self.design, self.data.classes
        model, losses = Likelihood(design, classes, UNMIXED, NO_PAIRS), []
        self.notes.append(
            f"With {design.size:,} terms and {classes:,} classes, the model is too large for standard errors"
            + (f", or to tell whether the classes separate. {self.fallback_note}" if l2 is None else ".")
        )
        weights = np.zeros((design.size, model.outputs))
        held = len(self.data) <= self.most_held
        rows: Reducible = Sample(self.data, len(self.data)) if held else self.data
        first = model.measure(rows, weights, described=True)
        terms = candidate_terms(design, first.means)
        penalties = self.penalties(first, self.fallback if l2 is None else l2)[terms, None] / len(self.data)
        # Each weight is counted in units that give all about the same curvature.
        squares = np.append(first.powers[1], first.members.sum(axis=1))[terms, None] / len(self.data)
        units = 1 / np.sqrt(np.where(squares > 0, squares / classes / 10 + penalties, 1.0))

        def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
            weights[terms] = own = units * values.reshape(len(terms), -1)
            found = model.measure(rows, weights) if values.any() else first
            losses.append(found.loss[0])
            slopes = found.slopes.T[terms] / len(self.data) + penalties * own
            return found.loss[0] / len(self.data) + np.sum(penalties * own**2) / 2, (units * slopes).ravel()

        settings = {"maxfun": _QUICK_PASSES if held else _QUASI_PASSES, "ftol": 1e-8, "gtol": 1e-4, "maxcor": 20}
        best = optimize.minimize(cost, weights[terms].ravel(), method="L-BFGS-B", jac=True, options=settings)
        if not best.success:
            self.notes.append(f"The fit did not converge in {len(losses)} passes. Give a larger l2.")
        weights[terms] = units * best.x.reshape(len(terms), -1)
        shown = estimates_of(terms, to_user(design), weights)
        loss = (best.fun - np.sum(penalties * weights[terms] ** 2) / 2) * len(self.data)
        return self.result(weights, first.means, shown, losses, loss)
