"""The methods of train_linear, on centred and scaled columns. What is not given, they choose."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError
from sqlmine.learners.library import quiet
from sqlmine.learners.linear.matrices import inverse_of, principal_axes, with_diagonal

_NOTHING = 1e-10  # beside the largest direction
_RIDGES = np.geomspace(1e2, 1e-12, 141)  # times the largest direction's sum of squares
_LASSOS = np.geomspace(1, 1e-4, 41)  # times the least penalty that leaves no term
_STRIDE = 5  # through those, on the way to a penalty that is given
_SWEEPS, _SWEEP_STEPS = 100_000, 10**9  # for each penalty
_SEARCHED_COMPONENTS = 100
_CORRECTIONS = 2


class Problem(NamedTuple):
    columns: np.ndarray  # upper triangular, with one more row than columns
    target: np.ndarray
    rows: int  # that these few stand for
    intercepts: int
    scale: float  # of the target
    executor: Executor
    notes: list[str]

    def misses(self, weights: np.ndarray) -> np.ndarray:
        return self.target - weights @ self.columns.T

    def principal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The principal directions as rows, their sizes, and the target's part in each; 0 in one that is rounding."""
        sizes, directions = principal_axes(self.columns)
        whitener = directions / np.where(sizes > _NOTHING * sizes[0], sizes, np.inf)
        parts = self.target @ self.columns @ whitener
        for _ in range(_CORRECTIONS):  # the rounding of large parts swamps those of faint directions
            parts += self.misses(whitener @ parts) @ self.columns @ whitener
        return directions.T, sizes, parts

    def best(self, weights: np.ndarray, freedoms: np.ndarray, price: float = 2.0) -> int:
        """Which of several fits: by Akaike's criterion, or another price, with the correction for few rows."""
        sizes, least = freedoms + self.intercepts + 1, _NOTHING**2 * (self.target @ self.target) + 1e-300
        errors = np.maximum(np.sum(self.misses(weights) ** 2, axis=1), least)
        return int(np.argmin(np.log(errors) + price * sizes / np.maximum(self.rows - sizes - 1, 1e-9)))


class Solution(NamedTuple):
    weights: np.ndarray
    freedom: float  # how many degrees of it the weights use
    spread: np.ndarray | None = None  # S, with SS' their covariance under noise of variance 1


def nothing(problem: Problem, **_: float) -> Solution:
    """Where no column varies."""
    count = problem.columns.shape[1]
    return Solution(np.zeros(count), 0, np.zeros((count, 0)))


def ols(problem: Problem) -> Solution:
    square, count = problem.columns[:-1], problem.columns.shape[1]
    weights = linalg.solve_triangular(square, problem.target[:-1])
    return Solution(weights, count, inverse_of(square))


def ridge(problem: Problem, l2: float | None = None) -> Solution:
    """The covariance is that of the posterior, with the penalty as a prior."""
    if l2 == 0:
        return ols(problem)
    if l2 is not None:  # one penalty is a few more rows, and needs no SVD
        count, rows = problem.columns.shape[1], np.column_stack([problem.columns, problem.target])
        triangle = with_diagonal(rows, np.append(np.full(count, np.sqrt(l2)), 0.0), problem.executor)
        spread = inverse_of(triangle[:-1, :-1])
        weights = linalg.solve_triangular(triangle[:-1, :-1], triangle[:-1, -1])
        return Solution(weights, max(0.0, count - l2 * np.sum(spread**2)), spread)
    right, sizes, parts = problem.principal()
    penalties = _RIDGES * sizes[0] ** 2
    inverses = 1 / (sizes**2 + penalties[:, None])
    weights, freedoms = (inverses * sizes * parts) @ right, inverses @ sizes**2
    best = problem.best(weights, freedoms)
    problem.notes.append(f"Chose l2 := {penalties[best]:.4g}, by Akaike's criterion.")
    return Solution(weights[best], freedoms[best], right.T * np.sqrt(inverses[best]))


def lasso(problem: Problem, l1: float | None = None, l2: float = 0.0) -> Solution:
    """Coordinate descent, from the penalty that leaves no term down to the one that is wanted."""
    from sklearn.linear_model import lasso_path  # slow to import, and no other method needs it

    if l1 == 0:
        return ridge(problem, l2)
    count = problem.columns.shape[1]
    columns = np.asfortranarray(np.vstack([problem.columns, np.sqrt(l2) * np.eye(count)[: count * (l2 > 0)]]))
    target = np.append(problem.target, np.zeros(len(columns) - len(problem.target)))
    penalties = _LASSOS * (np.abs(target @ columns).max() or 1.0) / problem.rows
    if l1 is not None:
        penalties = np.append(penalties[penalties > l1 / problem.scale][_STRIDE::_STRIDE], l1 / problem.scale)
    sweeps, path, settled = min(_SWEEPS, max(100, _SWEEP_STEPS // columns.size)), [np.zeros(count)], []
    shared = {"precompute": columns.T @ columns, "Xy": target @ columns, "max_iter": sweeps, "check_input": False}
    for penalty in penalties:
        problem.executor.check()
        tolerance = 1e-12 if l1 is not None and penalty == penalties[-1] else 1e-7
        settings = {"coef_init": path[-1].copy(), "tol": tolerance, **shared}
        with quiet():
            found = lasso_path(columns, target, alphas=[penalty * problem.rows / len(columns)], **settings)
        path.append(found[1][:, 0])
        settled.append(found[2][0] * len(columns) <= 1e-6 * (target @ target))
    weights, freedoms = np.array(path[1:]), np.count_nonzero(path[1:], axis=1)
    best = -1 if l1 is not None else problem.best(weights, freedoms, np.log(problem.rows))
    if l1 is None:
        problem.notes.append(f"Chose l1 := {penalties[best] * problem.scale:.4g}, by Schwarz's criterion.")
    if not settled[best]:
        problem.notes.append("The lasso did not converge. Give a larger l1, or add l2.")
    problem.notes.append(f"The lasso keeps {freedoms[best]:,} of {count:,} terms.")
    return Solution(weights[best], freedoms[best])


def pcr(problem: Problem, components: int | None = None) -> Solution:
    right, sizes, parts = problem.principal()
    real = sizes > _NOTHING * sizes[0]
    steps = right[real] * (parts[real] / sizes[real])[:, None]
    return _of_components(problem, steps, 1 + np.arange(len(steps)), components)


def pls(problem: Problem, components: int | None = None) -> Solution:
    """Each component is the direction that covaries most with what is left of the target, less the earlier ones."""
    columns, left = problem.columns, problem.target.copy()
    most = min(components or _SEARCHED_COMPONENTS, columns.shape[1])
    directions, scores, steps = np.zeros((most, columns.shape[1])), np.zeros((most, len(columns))), []
    least = _NOTHING * linalg.norm(left @ columns)
    for done in range(most):
        problem.executor.check()
        direction = left @ columns
        if linalg.norm(direction) <= least:  # the fit is that of least squares, which further components would keep
            steps += [np.zeros(len(direction))] * (most - done)
            break
        direction -= (scores[:done] @ (columns @ direction)) @ directions[:done]
        directions[done] = direction / linalg.norm(columns @ direction)
        scores[done] = columns @ directions[done]
        steps.append((left @ scores[done]) * directions[done])
        left -= (left @ scores[done]) * scores[done]
    # Components are aimed at the target, so each uses more than one degree of freedom: about the share that is
    # fitted of each principal direction.
    right, sizes, parts = problem.principal()
    fitted = np.cumsum(steps, axis=0) @ right.T * sizes / np.where(parts == 0, np.inf, parts)
    rank = np.count_nonzero(sizes > _NOTHING * sizes[0])
    freedoms = np.maximum(np.clip(fitted, 0, 1).sum(axis=1), np.minimum(1 + np.arange(most), rank))
    return _of_components(problem, np.array(steps), freedoms, components)


def _of_components(problem: Problem, steps: np.ndarray, freedoms: np.ndarray, components: int | None) -> Solution:
    """`steps` are what each component adds to the weights."""
    if components is None:
        components = 1 + problem.best(np.cumsum(steps, axis=0), freedoms)
        problem.notes.append(f"Chose components := {components}, by Akaike's criterion.")
    if components > len(steps):
        raise SqlmineError(f"components cannot be {components:,}, since the terms have only {len(steps):,} to give.")
    return Solution(steps[:components].sum(axis=0), freedoms[components - 1])
