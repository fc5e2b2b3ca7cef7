"""Runs the training kernels an epoch at a time."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.teamwork import new_board
from sqlmine.forms.network.layers import INPUTS, WIDTH, Layers
from sqlmine.learners.nn.backprop import SQUARE_DECAY, Rule, Walk, Workspace, descend, total_loss, transpose

# In multiplications of the pass forward:
_CALL_WORK = 5e8  # a kernel call, between which training can be cancelled
_PART_WORK = 2e5  # the least that repays a thread's share of a step


class Descent:
    """Moves `layers.weights` downhill on the first `count` of `examples`, which lie in random order."""

    def __init__(
        self, layers: Layers, rule: Rule, examples: np.ndarray, count: int, batch_size: int, executor: Executor
    ) -> None:
        self.layers, self.steps_taken, self.epoch_steps = layers, 0, math.ceil(count / batch_size)
        self._rule, self._examples, self._count, self._batch_size = rule, examples, count, batch_size
        self._executor = executor
        plan = layers.plan
        step_work = batch_size * (plan[:, INPUTS] @ plan[:, WIDTH] + 4 * layers.categories * plan[0, WIDTH])
        self._parts = int(max(1, min(executor.threads, step_work // _PART_WORK, batch_size // 16)))
        self._call_steps = int(max(1, min(_CALL_WORK // max(step_work, 1), 10_000)))
        self._work = Workspace.of(layers, examples.shape[1], batch_size, self._parts)
        self.restore(layers.weights)

    def restore(self, weights: np.ndarray) -> None:
        self.layers.weights[:] = weights
        for layer in range(1, self.layers.depth):
            transpose(self.layers, layer, 0, self.layers.plan[layer, INPUTS], self._work)

    def run_epoch(
        self, rate: Callable[[np.ndarray], np.ndarray], random: np.random.Generator, progress: Callable[[], None]
    ) -> float:
        """Visit every example once, at `rate(step numbers)`. Returns their mean loss on the way."""
        # The examples are shuffled already, so a new stride through them makes new batches at no cost.
        offset, stride, seed = random.integers([0, 1, 0], [self._count, max(2, self._count), 2**31]).tolist()
        while math.gcd(stride, self._count) > 1:
            stride += 1
        self._work.loss_totals[:] = 0
        for step in range(0, self.epoch_steps, self._call_steps):
            steps = self.steps_taken + np.arange(min(self._call_steps, self.epoch_steps - step))
            rates = (rate(steps) * self._correction(steps + 1)).astype(np.float32)
            first = step * self._batch_size
            walk = Walk(self._count, offset, stride, first, self._count, self._batch_size, self.steps_taken, seed)
            team = partial(
                descend, self.layers, self._rule, self._examples, walk, rates, self._work, new_board(self._parts)
            )
            self._executor.map(team, range(self._parts))
            self.steps_taken += len(steps)
            progress()
        return self._work.loss_totals.sum() / self._count

    def loss_of(self, first: int, last: int) -> float:
        """The summed loss of examples that training does not visit."""
        return total_loss(self.layers, self._rule.loss, self._examples, first, last, self._work)

    def _correction(self, steps: np.ndarray) -> np.ndarray | float:
        """Makes up for Adam's averages starting at zero, and for velocity being a sum where Adam's is a mean."""
        momentum = float(self._rule.momentum)
        return (1 - momentum) / (1 - momentum**steps) * np.sqrt(1 - SQUARE_DECAY**steps) if self._rule.adam else 1.0
