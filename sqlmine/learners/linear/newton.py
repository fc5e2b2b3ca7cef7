"""Newton's method on the log loss. Each step takes one pass over the rows."""

from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
from scipy import linalg

from sqlmine.learners.linear.likelihood import NO_PAIRS, Likelihood, Measures
from sqlmine.learners.linear.matrices import inverse_of, pivoted_root
from sqlmine.learners.linear.passes import Reducible

_PASSES = 100
_FLAT = 1e-14  # a direction with so small a share of its curvature to itself is left alone
_FIRM = 1e-6  # where every direction has more, the curvature needs no pivots
_SMALL_STEP = 0.01
_NO_GAIN = 1e-9  # in log-likelihood
_FIRST_LEAP = 4.0  # in a level's log-odds. Few rows may have it, so the loss would not show that it went too far.


class Point(NamedTuple):
    weights: np.ndarray  # [terms, outputs]; the first of many outputs stays 0
    measures: Measures  # in which the rows are described


class Descent(NamedTuple):
    weights: np.ndarray
    outcome: Literal["converged", "separated", "unfinished"]
    step: np.ndarray  # the last one, [equations, free terms]
    root: np.ndarray  # the last curvature, as `pivoted_root` gives it
    order: np.ndarray
    losses: list[float]  # at each pass, without the penalty
    loss: float  # after the last step

    def spread(self) -> np.ndarray:
        """[equations, free terms, any] S, with SS' the weights' covariance."""
        rank = len(self.root)
        spread = np.zeros((len(self.order), rank))
        spread[self.order[:rank]] = inverse_of(self.root[:, :rank])
        return spread.reshape(*self.step.shape, rank)


def descend(
    model: Likelihood, rows: Reducible, start: Point, free: np.ndarray, penalty: np.ndarray, tolerance: float
) -> Descent:
    """Moves the `free` terms until what is left to go is within about `tolerance` standard errors.

    Each class's weights w cost w'Pw / 2, with P the `penalty`. Those of many classes count from their mean.
    """
    equations, (weights, measures) = model.classes - 1, start
    penalty = np.kron(np.eye(equations) - (equations > 1) / model.classes, penalty)
    is_level, leap = np.tile(free >= model.design.dense, equations), _FIRST_LEAP
    sizes = np.tile(_typical_sizes(model, measures)[free], equations)
    losses, here, last_gain = [measures.loss[0]], weights[free, -equations:].T.ravel(), np.inf

    def placed(values: np.ndarray) -> np.ndarray:
        whole = np.zeros(weights.shape)
        whole[free, -equations:] = values.reshape(equations, -1).T
        return whole

    root, order = _root(_curvature(model, measures, free, penalty))
    while True:
        slopes = measures.slopes[-equations:, free].ravel()
        step, pull, kept = np.zeros(len(here)), penalty @ here, order[: len(root)]
        step[kept] = -linalg.cho_solve((root[:, : len(root)].T, True), (slopes + pull)[kept])
        gain, reach = abs((slopes + pull) @ step), np.abs(step * sizes).max()
        # A step leaves about its own length, which is the root of its gain, times how far it moves the log-odds.
        converged = reach < _SMALL_STEP and reach * np.sqrt(gain) < tolerance
        separated = last_gain / 10 < gain < _NO_GAIN  # where no optimum exists, each gain is 1/e of the last
        if converged or separated or len(losses) >= _PASSES:
            break
        if (longest := np.abs(step[is_level]).max(initial=0)) > leap:
            step, leap = step * (leap / longest), 2 * leap
        cost, last_gain = measures.loss[0] + here @ pull / 2, gain
        curved = reach >= min(tolerance, _SMALL_STEP)  # or the curvature stays as it was: it is most of a pass's cost
        while len(losses) < _PASSES:
            there = here + step
            tried = (model if curved else model._replace(pairs=NO_PAIRS)).measure(rows, placed(there))
            losses.append(tried.loss[0])
            if tried.loss[0] + there @ penalty @ there / 2 <= cost * (1 + 1e-11):
                here, measures = there, tried
                if curved:
                    root, order = _root(_curvature(model, measures, free, penalty))
                break
            step /= 4
    last, loss = step.reshape(equations, -1), measures.loss[0]
    if converged:
        return Descent(placed(here + step), "converged", last, root, order, losses, loss + (slopes - pull) @ step / 2)
    return Descent(placed(here), "separated" if separated else "unfinished", last, root, order, losses, loss)


def _typical_sizes(model: Likelihood, measures: Measures) -> np.ndarray:
    """Of each term, in the rows that decide its weight: 1 for an indicator however rare, less for a bell curve."""
    sizes, (_, squares, fourths) = np.ones(measures.slopes.shape[1]), measures.powers
    sizes[: len(squares)] = np.clip(np.sqrt(fourths / np.maximum(squares, 1e-300)), 0.1, 1)
    sizes[model.mixing.mixed] = 1
    return sizes


def _curvature(model: Likelihood, measures: Measures, free: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    whole = penalty.copy()
    blocks = whole.reshape((model.classes - 1, len(free)) * 2)
    for pair, (a, b) in enumerate(model.pairs - 1):  # the first class has no equation
        own = measures.curvature(model.design, pair)[free].take(free, axis=1)
        blocks[b, :, b] += own
        if a >= 0:
            blocks[a, :, a] += own
            blocks[a, :, b] -= own
            blocks[b, :, a] -= own
    return whole


def _root(curvature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with suppress(np.linalg.LinAlgError):
        root = np.linalg.cholesky(curvature.T).T
        if (root.diagonal() ** 2 > _FIRM * curvature.diagonal()).all():
            return root, np.arange(len(root))
    return pivoted_root(curvature, _FLAT)
