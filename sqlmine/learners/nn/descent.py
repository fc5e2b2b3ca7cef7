"""Runs the training kernels an epoch at a time."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.teamwork import new_board
from sqlmine.forms.network.layers import INPUTS, WIDTH, Layers
from sqlmine.learners.nn.backprop import descend, total_loss
from sqlmine.learners.nn.update import SQUARE_DECAY, transpose
from sqlmine.learners.nn.workspace import Rule, Walk, Workspace

# In multiplications of the pass forward:
_CALL_WORK = 5e8  # a kernel call, between which training can be cancelled
_SHARD_WORK = 2e5  # the least that repays a shard's own gradients

_SHARD_ROWS, _MOST_SHARDS, _MOST_GRADIENTS = 128, 8, 1 << 26
_TRIAL_EVERY = 12  # calls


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
        shards = max(batch_size // _SHARD_ROWS, min(2, batch_size // 32))
        shards = int(
            max(1, min(shards, _MOST_SHARDS, step_work // _SHARD_WORK, _MOST_GRADIENTS // len(layers.weights)))
        )
        self._pace = dict.fromkeys([min(executor.threads, shards), 1], 0.0)  # for each team size, seconds a step
        self._calls = 0
        self._call_steps = int(max(1, min(_CALL_WORK // max(step_work, 1), 10_000)))
        self._work = Workspace.of(layers, examples.shape[1], batch_size, shards)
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
            self._descend(walk, rates)
            self.steps_taken += len(steps)
            progress()
        return self._work.loss_totals.sum() / self._count

    def loss_of(self, first: int, last: int) -> float:
        """The summed loss of examples that training does not visit."""
        return total_loss(self.layers, self._rule.loss, self._examples, first, last, self._work)

    def _descend(self, walk: Walk, rates: np.ndarray) -> None:
        """A team can be slower than one thread, on busy cores or on ones far apart. Use whichever was faster lately."""
        self._calls += 1
        threads = (min if self._calls % _TRIAL_EVERY else max)(self._pace, key=self._pace.__getitem__)
        started = time.perf_counter()
        team = partial(descend, self.layers, self._rule, self._examples, walk, rates, self._work, new_board(threads))
        self._executor.map(team, range(threads))
        self._pace[threads] = (time.perf_counter() - started) / len(rates)

    def _correction(self, steps: np.ndarray) -> np.ndarray | float:
        """Makes up for Adam's averages starting at zero, and for velocity being a sum where Adam's is a mean."""
        momentum = float(self._rule.momentum)
        return (1 - momentum) / (1 - momentum**steps) * np.sqrt(1 - SQUARE_DECAY**steps) if self._rule.adam else 1.0
