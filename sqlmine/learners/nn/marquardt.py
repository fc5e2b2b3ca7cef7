"""Levenberg and Marquardt's method: each epoch is one damped Gauss-Newton step over all the rows.

SciPy's solvers hold the whole Jacobian, know no weighted cross-entropy, and cannot stop on a validation loss.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from sqlmine.data.executor import Executor
from sqlmine.data.kernels import kernel
from sqlmine.data.machine import address
from sqlmine.forms.network.activations import ONE, ZERO
from sqlmine.forms.network.blocks import copy_rows
from sqlmine.forms.network.examples import WEIGHT
from sqlmine.forms.network.layers import UNITS, WIDTH, Layers
from sqlmine.forms.network.scaling import TILE_ROWS
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.nn import losses
from sqlmine.learners.nn.backprop import compare, find_gradients, pass_back, pass_forward
from sqlmine.learners.nn.chunks import Chunk
from sqlmine.learners.nn.optimizer import Optimizer, Rate
from sqlmine.learners.nn.workspace import Workspace

_PIECE_CELLS = 1 << 18
_LEAST_DAMPING, _MOST_DAMPING = 1e-12, 1e6
_SLOW, _SLOW_STEPS = 1e-4, 4  # it has converged when so many steps in a row each gain less than this share
_EXACT = 1e-9  # a smaller loss is float32's rounding


class Marquardt(Optimizer):
    """Without an `l2`, the penalty is that of standard normal weights, given the noise that the fit leaves."""

    def __init__(self, layers: Layers, loss: int, l2: float | None, chunks: list[Chunk], executor: Executor) -> None:
        super().__init__(layers, loss, chunks, Workspace.of(layers, TILE_ROWS, 1), executor)
        self._l2, self._check, count = l2, executor.check, self._count
        numbered = layers._replace(weights=np.arange(len(layers.weights)))
        parts = [part for layer in range(layers.depth) for part in numbered.parts(layer)]
        self._places = np.concatenate([part.ravel() for part in parts])
        self._decays = np.concatenate([np.full(part.size, float(part.ndim > 1)) for part in parts])
        outputs, size = layers.plan[-2, UNITS], len(self._places)
        self._jacobian = np.empty((min(count, max(TILE_ROWS, _PIECE_CELLS // (outputs * size))), outputs, size))
        self._damping, self._slow_steps, self._current = 0.01, 0, self.loss_of(chunks) / count

    @one_blas_thread()
    def run_epoch(self, rate: Rate, random: np.random.Generator, progress: Callable[[], None]) -> float:
        noise = 2 * self._current if self._loss == losses.SQUARED else 1.0
        penalties = self._decays * (noise / self._count if self._l2 is None else self._l2)
        weights = self.layers.weights[self._places].astype(np.float64)
        before, gain, growth = self._current + penalties @ weights**2 / 2, 0.0, 2
        curvature, slope = self.normal_equations()
        slope += penalties * weights
        while gain <= 0 and self._damping < _MOST_DAMPING:
            self._check()
            damped = curvature.copy(order="F")
            damped.flat[:: len(damped) + 1] += penalties + self._damping
            _, step, failed = lapack.dposv(damped, slope, overwrite_a=True)
            if not failed:
                self._move(moved := weights - step)
                reached = self.loss_of(self._chunks) / self._count
                gain = max(0.0, before - reached - penalties @ moved**2 / 2)
            if gain > 0:  # Nielsen's rule: damp less the nearer the gain came to what the quadratic model promised
                promised, self._current = step @ (slope + self._damping * step) / 2, reached
                self._damping = max(_LEAST_DAMPING, self._damping * max(0.2, 1 - (2 * gain / promised - 1) ** 3))
            else:
                self._damping, growth = self._damping * growth, 2 * growth
                self._move(weights)
        self._slow_steps = (self._slow_steps + 1) * (gain < _SLOW * before)
        self.converged = not gain or self._slow_steps == _SLOW_STEPS or self._current < _EXACT
        self.steps_taken += 1
        progress()
        return self._current

    def _move(self, weights: np.ndarray) -> None:
        self.layers.weights[self._places] = weights
        self.restore(self.layers.weights)

    def normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """The upper triangle of the mean loss's Gauss-Newton matrix, and its gradient."""
        size = len(self._places)
        curvature, slope = np.zeros((size, size), order="F"), np.zeros(size)
        for chunk, first in ((c, first) for c in self._chunks for first in range(0, c.rows, len(self._jacobian))):
            self._check()
            jacobian = self._jacobian[: chunk.rows - first]
            examples, (outputs, errors) = chunk.open().examples[first:], np.empty((2, *jacobian.shape[:2]))
            _differentiate(self.layers, self._loss, examples, self._work, self._places, outputs, errors, jacobian)
            slope += errors.ravel() @ jacobian.reshape(-1, size)
            _weigh(self._loss, outputs, examples[: len(outputs), WEIGHT], jacobian)
            curvature = blas.dsyrk(1 / self._count, jacobian.reshape(-1, size).T, 1.0, curvature, overwrite_c=True)
        return curvature, slope / self._count


def _weigh(loss: int, outputs: np.ndarray, weights: np.ndarray, jacobian: np.ndarray) -> None:
    """Multiply each row's Jacobian by a root of its loss's curvature in the outputs."""
    factors = weights[:, None].astype(np.float64)
    if loss >= losses.SOFTMAX_ENTROPY:
        shares = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        jacobian -= shares[:, None] @ jacobian
        factors = factors * shares ** (1 + (loss == losses.SOFTMAX_SQUARED))
    elif loss != losses.SQUARED:
        factors *= ((1 - np.tanh(outputs / 2) ** 2) / 4) ** (1 + (loss == losses.LOGISTIC_SQUARED))
    if (factors != 1).any():
        jacobian *= np.sqrt(factors)[:, :, None]


@kernel
def _differentiate(
    layers: Layers,
    loss: int,
    examples: np.ndarray,
    work: Workspace,
    places: np.ndarray,
    outputs: np.ndarray,
    errors: np.ndarray,
    jacobian: np.ndarray,
) -> None:
    """For each row and output: its value, the weighted loss's derivative by it, and its own by each weight."""
    plan, gradients, low = layers.plan, work.gradients[0], np.int64(0)
    count, width = plan[-2, UNITS], plan[-2, WIDTH]
    for first in range(0, len(outputs), TILE_ROWS):
        rows = min(TILE_ROWS, len(outputs) - first)
        copy_rows(address(work.batch, 0), low, address(examples[first], 0), low, np.int64(1), rows * work.example_width)
        at = pass_forward(layers, ZERO, work, low, rows, low)
        compare(layers, loss, work, address(work.batch, 0), low, rows, np.int64(1), work.units[at:], work.errors[at:])
        for r in range(rows):
            for k in range(count):
                outputs[first + r, k], errors[first + r, k] = (
                    work.units[at + r * width + k],
                    work.errors[at + r * width + k],
                )
        for output in range(count):
            for r in range(rows):
                for k in range(count):
                    work.errors[at + r * width + k] = ONE if k == output else ZERO
            pass_back(layers, work, low, rows)
            for r in range(rows):
                find_gradients(layers, work, r, r + 1, gradients)
                row = jacobian[first + r, output]
                for i in range(len(places)):
                    row[i], gradients[np.uint64(places[i])] = gradients[np.uint64(places[i])], ZERO
