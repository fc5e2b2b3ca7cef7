"""The kernel form."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.scratch import Scratch
from sqlmine.data.teamwork import BATON
from sqlmine.forms.axes import Sparse, new_tile
from sqlmine.forms.base import Embedding
from sqlmine.forms.kernel.sums import AS_THEY_ARE, COUNTED, COUPLED, DIVIDED, WORK_ROWS, Machine, score_rows
from sqlmine.forms.kernel.tables import KERNELS, MAX_DEGREE, OUTPUTS, POINTS, ROLES, SETTINGS
from sqlmine.forms.space import Space
from sqlmine.forms.stored import Tables, lists_of

_DUELLING = {"duels": COUPLED, "votes": COUNTED}


class Function(NamedTuple):
    """A kernel, with its parameters named as in scikit-learn."""

    kernel: str
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    @classmethod
    def gaussian(cls, bandwidth: float) -> Function:
        return cls("rbf", 1 / (2 * bandwidth**2))


def lines_of(biases: np.ndarray, slopes: np.ndarray | float = 1.0, intercepts: np.ndarray | float = 0.0) -> np.ndarray:
    """`Kernel.lines`."""
    return np.column_stack(np.broadcast_arrays(biases, slopes, intercepts)).astype(np.float64)


@dataclass(frozen=True)
class Kernel(Embedding):
    name = "kernel"

    role: str  # see `tables.ROLES`
    space: Space
    function: Function
    points: np.ndarray  # [points, axes], as from `axes.placed`
    weights: Sparse  # [points, outputs]
    lines: np.ndarray  # [outputs, 3]: bias, slope and intercept
    _scratch: Scratch = field(default_factory=Scratch, init=False)

    @cached_property
    def _machine(self) -> Machine:
        kind, gamma, degree, coef0 = self.function
        pooling = {**_DUELLING, "averages": DIVIDED}.get(self.role, AS_THEY_ARE)
        points = Sparse.of(self.points), np.square(self.points).sum(axis=1)
        return Machine(
            KERNELS.index(kind), float(gamma), int(degree), float(coef0), *points, self.weights, self.lines, pooling
        )

    @cached_property
    def _transformer(self) -> Machine:
        if self.role == "network":
            size = len(self.points)
            return self._machine._replace(weights=Sparse.identity(size), lines=lines_of(np.zeros(size)))
        lines = self.lines if self.role == "components" else lines_of(self.lines[:, 0])
        return self._machine._replace(lines=lines, pooling=AS_THEY_ARE)

    @property
    def _scores(self) -> int:
        if self.role in _DUELLING:
            return math.isqrt(2 * len(self.lines)) + 1
        return {"averages": len(self.lines) - 1, "components": 1}.get(self.role, len(self.lines))

    @property
    def dimensions(self) -> int:
        return {"network": len(self.points), "averages": 0}.get(self.role, len(self.lines))

    def score(self, inputs: Inputs) -> np.ndarray:
        return self._run(self._machine, self._scores, inputs)

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self._run(self._transformer, self.dimensions, inputs)

    def _run(self, machine: Machine, count: int, inputs: Inputs) -> np.ndarray:
        results, heights = np.empty((count, inputs.rows)), (self.space.axes, max(len(self.lines), self.dimensions))
        with self._scratch.borrowed(lambda: [new_tile(height) for height in (*heights, WORK_ROWS)]) as room:
            tile, sums, work = room
            score_rows(self.space, machine, *inputs, tile, sums[: len(machine.lines)], work, results, BATON)
        return results

    def to_tables(self) -> Tables:
        settings = {
            "role": self.role,
            **self.function._asdict(),
            "points": len(self.points),
            "outputs": len(self.lines),
        }
        (outputs, weights), (biases, slopes, intercepts) = self.weights.lists(), self.lines.T.copy()
        return (
            self.space.to_tables()
            | SETTINGS.of(**{name: [value] for name, value in settings.items()})
            | POINTS.of(
                point=np.arange(len(self.points)), coordinates=lists_of(self.points), outputs=outputs, weights=weights
            )
            | OUTPUTS.of(output=np.arange(len(biases)), bias=biases, slope=slopes, intercept=intercepts)
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        space, settings = Space.from_tables(tables, shape), SETTINGS.read(tables)
        kind, degree = settings.only("kernel", KERNELS), settings.only("degree", range(1, MAX_DEGREE + 1))
        points = POINTS.read(tables).counted("point", settings.only("points"))
        outputs = OUTPUTS.read(tables).counted("output", settings.only("outputs"))
        form = cls(
            settings.only("role", ROLES),
            space,
            Function(kind, settings.only("gamma"), degree, settings.only("coef0")),
            points.matrix("coordinates", space.axes),
            Sparse.read(points, "outputs", "weights", len(outputs)),
            lines_of(*map(outputs.numbers, ["bias", "slope", "intercept"])),
        )
        settings.require(form.function.gamma > 0, "gamma")
        settings.require(len(outputs) > 0 and form._scores == shape.outputs, "outputs")
        settings.require(form.role not in _DUELLING or len(outputs) == math.comb(shape.outputs, 2), "outputs")
        return form
