"""Finds a support vector machine's margins with libsvm or liblinear, and copies them into the kernel form."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from sqlmine.errors import SqlmineError
from sqlmine.forms.axes import Sparse
from sqlmine.forms.kernel.form import Function, Kernel, lines_of
from sqlmine.learners.examples import Examples
from sqlmine.learners.library import quiet

HARD = 1e10  # a cost that no margin worth having would pay

_MOST_STEPS, _MOST_ROW_STEPS = 3_000_000, 4_000_000_000  # a step of libsvm passes over the rows


class Solution(NamedTuple):
    form: Kernel  # its outputs are the library's decision values
    converged: bool = True
    support_vectors: int = 0


@dataclass(frozen=True)
class Solver:
    """Each fit silences the library by itself: a fold may still be running when another fit has failed."""

    function: Function
    c: float
    primal: bool  # liblinear, whose time is linear in the rows

    @quiet()
    def regress(self, rows: Examples, target: np.ndarray, epsilon: float) -> Solution:
        if self.primal:
            model = LinearSVR(C=self.c, epsilon=epsilon, loss="squared_epsilon_insensitive", dual=False)
            model.fit(rows.places, target, rows.weights)
            return Solution(self._planes(rows, model.coef_[None], model.intercept_), model.n_iter_ < model.max_iter)
        model = self._dual(SVR, rows, target, epsilon=epsilon)
        weights = Sparse.of(model.dual_coef_.T)
        return self._solution(rows, model, "decisions", weights, model.intercept_)

    @quiet()
    def classify(self, rows: Examples) -> Solution:
        """A class without rows is everywhere at the losing edge of the margin."""
        present = np.bincount(rows.target, minlength=rows.classes) > 0
        return self._one_against_rest(rows, present) if self.primal else self._one_against_one(rows, present)

    def _one_against_rest(self, rows: Examples, present: np.ndarray) -> Solution:
        normals, biases, converged = np.zeros((rows.classes, rows.space.axes)), 2.0 * present - 1, True
        if present.sum() > 1:
            model = LinearSVC(C=self.c, dual=False).fit(rows.places, rows.target, rows.weights)
            signs = np.array([-1, 1]) if present.sum() == 2 else np.ones(present.sum())
            normals[present], biases[present] = signs[:, None] * model.coef_, signs * model.intercept_
            converged = model.n_iter_ < model.max_iter
        outputs = slice(1 if rows.classes == 2 else 0, None)
        return Solution(self._planes(rows, normals[outputs], biases[outputs]), converged)

    def _one_against_one(self, rows: Examples, present: np.ndarray) -> Solution:
        role, sign = ("decisions", -1.0) if rows.classes == 2 else ("duels", 1.0)  # a duel favours its first class
        first, second = np.triu_indices(rows.classes, 1)
        biases = sign * (1.0 * present[first] - present[second])
        if present.sum() < 2:
            return Solution(replace(self._planes(rows, np.zeros((len(first), rows.space.axes)), biases), role=role))
        model = self._dual(SVC, rows, rows.target)
        sign *= -1 if present.sum() == 2 else 1  # scikit-learn turns a lone duel round
        biases[present[first] & present[second]] = sign * model.intercept_
        duels = np.full((rows.classes, rows.classes), -1, np.int32)
        duels[first, second] = duels[second, first] = np.arange(len(first))
        duels = duels[rows.target[model.support_]][:, present]  # each support vector's, one with every other class
        values = sign * model.dual_coef_.T
        columns, starts = duels[duels >= 0][values.ravel() != 0], np.append(0, np.count_nonzero(values, 1).cumsum())
        return self._solution(rows, model, role, Sparse(starts, columns, values[values != 0]), biases)

    def _dual(self, machine: type, rows: Examples, target: np.ndarray, **settings: float) -> Any:
        steps = min(_MOST_STEPS, _MOST_ROW_STEPS // len(rows))
        try:
            return machine(C=self.c, max_iter=steps, **self.function._asdict(), **settings).fit(
                rows.places, target, rows.weights
            )
        except ValueError as error:  # its coefficients are not finite
            raise SqlmineError("the kernel's values overflow. Lower gamma or degree, or standardize.") from error

    def _solution(self, rows: Examples, model: Any, role: str, weights: Sparse, biases: np.ndarray) -> Solution:
        form = Kernel(role, rows.space, self.function, model.support_vectors_, weights, lines_of(biases))
        if self.function.kernel == "linear":  # the support vectors of each output add up to one point
            matrix = csr_array((weights.values, weights.columns, weights.starts), (len(form.points), len(biases)))
            form = replace(self._planes(rows, matrix.T @ form.points, biases), role=role)
        return Solution(form, model.fit_status_ == 0, len(model.support_))

    def _planes(self, rows: Examples, normals: np.ndarray, biases: np.ndarray) -> Kernel:
        return Kernel("decisions", rows.space, self.function, normals, Sparse.identity(len(normals)), lines_of(biases))
