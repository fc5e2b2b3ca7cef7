"""Finds a fuzzy system's premises: which axes to cut into sets, into how many, and where."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sqlmine.data.executor import Executor
from sqlmine.forms.fuzzy.premises import Premise, gates, rule_count, rule_sets
from sqlmine.learners.shallow.ridge import Ridge, ridge

_LEAST_GAIN = 0.005
_LEEWAY = 0.45  # how far a centre may move, as a share of the least gap between two: the sets keep their order
_WIDTHS = np.log([1 / 4, 3])  # and how a width may change


@dataclass(frozen=True)
class Problem:
    places: np.ndarray  # [rows, axes]
    responses: np.ndarray
    weights: np.ndarray
    varying: list[int]  # the axes whose slopes differ between rules, beside those of the premises
    l2: float | None

    def take(self, rows: np.ndarray) -> Problem:
        return replace(self, places=self.places[rows], responses=self.responses[rows], weights=self.weights[rows])

    def axes(self, premises: list[Premise]) -> list[int]:
        return sorted({*self.varying, *(premise.axis for premise in premises)})

    def firing(self, premises: list[Premise]) -> np.ndarray:
        """[rows, rules], adding up to 1 in each row."""
        slopes, constants = gates(premises)
        return softmax(self.places[:, [premise.axis for premise in premises]] @ slopes.T + constants, axis=1)

    def terms(self, premises: list[Premise]) -> np.ndarray:
        return np.column_stack([np.ones(len(self.places)), self.places[:, self.axes(premises)]])

    def consequents(self, premises: list[Premise]) -> Ridge:
        """Its slopes are [rules * terms, outputs]."""
        design = self.firing(premises)[:, :, None] * self.terms(premises)[:, None, :]
        return ridge(design.reshape(len(design), -1), self.responses, self.weights, self.l2)


def grown(
    problem: Problem, most_sets: dict[int, int], first_sets: int, max_rules: int, executor: Executor
) -> tuple[list[Premise], list[float]]:
    """Add a premise or a set for as long as that lowers the error on rows left out. Also returns each step's error."""
    premises: list[Premise] = []
    errors: list[float] = []

    def steps() -> Iterator[list[Premise]]:
        own = {premise.axis: premise for premise in premises}
        for axis, most in most_sets.items():
            count = len(own[axis].centres) + 1 if axis in own else min(first_sets, most)
            step = [*(own | {axis: _spread(axis, problem.places[:, axis], count)}).values()]
            if count <= most and rule_count(step) <= max_rules:
                yield step

    while tried := executor.map(lambda step: (problem.consequents(step).error, step), steps()):
        error, step = min(tried, key=lambda each: each[0])
        if errors and error >= (1 - _LEAST_GAIN) * errors[-1]:
            break
        premises = step
        errors.append(error)
    return premises, errors


def _spread(axis: int, values: np.ndarray, count: int) -> Premise:
    """Sets that share the rows equally, or if those would crowd together, the range."""
    centres = np.quantile(values, (np.arange(count) + 0.5) / count)
    if np.diff(centres).min() < values.std() / 10 or len(np.unique(values)) <= count + 1:
        centres = np.linspace(values.min(), values.max(), count)
    return Premise(axis, float(np.ptp(centres)) / (2 * (count - 1)), centres)


def tuned(problem: Problem, premises: list[Premise], epochs: int, check: Callable[[], None]) -> list[Premise]:
    """Jang's hybrid rule: least squares gives the consequents, and the error's gradient moves the sets."""
    first = problem.consequents(premises)
    if not (premises and epochs and first.error):
        return premises
    problem, sets, shares = replace(problem, l2=first.l2), rule_sets(premises), problem.weights / problem.weights.sum()
    ends = np.cumsum([1 + len(premise.centres) for premise in premises])

    def moved(changes: np.ndarray) -> list[Premise]:
        """For each premise: the log of its width's factor, then its centres' shifts."""
        return [
            Premise(axis, float(width * np.exp(own[0])), centres + own[1:] * np.diff(centres).min())
            for (axis, width, centres), own in zip(premises, np.split(changes, ends[:-1]), strict=True)
        ]

    def cost(changes: np.ndarray) -> tuple[float, np.ndarray]:
        check()
        now = moved(changes)
        firing, lines = problem.firing(now), problem.consequents(now)
        by_rule = problem.terms(now) @ lines.slopes.reshape(len(sets), -1, lines.slopes.shape[1])
        blended = np.einsum("nr,rno->no", firing, by_rule)
        misses = blended + lines.constants - problem.responses
        pulls = 2 * shares[:, None] * firing * np.einsum("no,rno->nr", misses, by_rule - blended)  # by log firing
        gradient = []
        for (axis, width, centres), own, before in zip(now, sets.T, premises, strict=True):
            gaps = (problem.places[:, [axis]] - centres[own]) / width
            shifts = np.bincount(own, (pulls * gaps).sum(axis=0)) * np.diff(before.centres).min() / width
            gradient += [(pulls * gaps**2).sum(), *shifts]
        loss = shares @ np.square(misses).sum(axis=1) + lines.l2 * np.square(lines.slopes).sum()
        return loss / first.error, np.array(gradient) / first.error

    bounds = [each for premise in premises for each in [_WIDTHS, *[(-_LEEWAY, _LEEWAY)] * len(premise.centres)]]
    found = minimize(cost, np.zeros(ends[-1]), jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": epochs})
    return moved(found.x) if problem.consequents(moved(found.x)).error < first.error else premises
