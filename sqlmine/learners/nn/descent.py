"""Runs the training kernels an epoch at a time."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.teamwork import new_board
from sqlmine.forms.network.blocks import GROUP_ROWS
from sqlmine.forms.network.front import Feeder, Front, Samples
from sqlmine.forms.network.layers import INPUTS, START, WIDTH, Layers
from sqlmine.learners.nn.backprop import add_losses
from sqlmine.learners.nn.chunks import Chunk
from sqlmine.learners.nn.course import Course
from sqlmine.learners.nn.optimizer import Optimizer, Rate
from sqlmine.learners.nn.steps import descend
from sqlmine.learners.nn.update import SQUARE_DECAY
from sqlmine.learners.nn.workspace import Rule, Walk, Workspace

# In multiplications of the pass forward:
_CALL_WORK = 5e8  # a kernel call, between which training can be cancelled
_SHARD_WORK = 2e5  # the least that repays a shard's own gradients

_SHARD_ROWS, _MOST_SHARDS, _MOST_GRADIENTS = 128, 8, 1 << 26
_TRIAL_EVERY = 12  # calls


class Descent(Optimizer):
    """Moves `layers.weights` downhill on the chunks' examples, a chunk at a time."""

    def __init__(
        self,
        layers: Layers,
        rule: Rule,
        chunks: list[Chunk],
        batch_size: int,
        executor: Executor,
        front: Front | None = None,
    ) -> None:
        self._rule, self._batch_size, plan = rule, batch_size, layers.plan
        row_work = plan[:, INPUTS] @ plan[:, WIDTH] + 4 * layers.categories * plan[0, WIDTH]
        shards = max(batch_size // _SHARD_ROWS, min(2, batch_size // 32))
        if front:
            row_work += front.work(sum(chunk.positions for chunk in chunks) / sum(chunk.rows for chunk in chunks))
            shards = max(batch_size // (4 * GROUP_ROWS), min(2, batch_size // GROUP_ROWS))
        step_work = batch_size * row_work
        shards = int(
            max(1, min(shards, _MOST_SHARDS, step_work // _SHARD_WORK, _MOST_GRADIENTS // len(layers.weights)))
        )
        super().__init__(layers, rule.loss, chunks, Workspace.of(layers, batch_size, shards), executor)
        self.epoch_steps = -(-self._count // batch_size)
        self._course, self._feeder = None, None
        if front:
            longest, width = max(chunk.longest for chunk in chunks), self._work.example_width - front.outputs
            self._course = Course.of(front, longest, layers, batch_size, min(executor.threads, shards))
            self._feeder = Feeder(front, layers.weights[plan[-1, START] :], width, row_work)
        self._pace = dict.fromkeys([min(executor.threads, shards), 1], 0.0)  # for each team size, seconds a step
        self._calls = 0
        self._call_steps = int(max(1, min(_CALL_WORK // max(step_work, 1), 10_000)))

    def run_epoch(self, rate: Rate, random: np.random.Generator, progress: Callable[[], None]) -> float:
        self._work.loss_totals[:] = 0
        for index in random.permutation(len(self._chunks)):
            self._run_chunk(self._chunks[index], rate, random, progress)
        return self._work.loss_totals.sum() / self._count

    def _run_chunk(self, chunk: Chunk, rate: Rate, random: np.random.Generator, progress: Callable[[], None]) -> None:
        # The examples are shuffled already, so a new stride through them makes new batches at no cost.
        samples, count, size = chunk.load(), chunk.rows, self._batch_size
        offset, stride, seed = random.integers([0, 1, 0], [count, max(2, count), 2**31]).tolist()
        while math.gcd(stride, count) > 1:
            stride += 1
        for first in range(0, count, self._call_steps * size):
            steps = self.steps_taken + np.arange(min(self._call_steps, -(-(count - first) // size)))
            rates = (rate(steps) * self._correction(steps + 1)).astype(np.float32)
            self._descend(samples, Walk(count, offset, stride, first, size, self.steps_taken, seed), rates)
            self.steps_taken += len(steps)
            progress()

    def _add_losses(self, chunk: Chunk) -> None:
        if self._feeder is None:
            super()._add_losses(chunk)
            return
        for chosen, rows in self._feeder.stretches(chunk.load()):
            self._executor.check()
            add_losses(self.layers, self._loss, rows, 0, len(chosen), self._work)

    def _descend(self, samples: Samples, walk: Walk, rates: np.ndarray) -> None:
        """A team can be slower than one thread, on busy cores or on ones far apart. Use whichever was faster lately."""
        self._calls += 1
        threads = (min if self._calls % _TRIAL_EVERY else max)(self._pace, key=self._pace.__getitem__)
        started = time.perf_counter()
        job = self.layers, self._course, self._rule, samples, walk, rates, self._work
        self._executor.map(partial(descend, *job, new_board(threads)), range(threads))
        self._pace[threads] = (time.perf_counter() - started) / len(rates)

    def _correction(self, steps: np.ndarray) -> np.ndarray | float:
        """Makes up for Adam's averages starting at zero, and for velocity being a sum where Adam's is a mean."""
        momentum = float(self._rule.momentum)
        return (1 - momentum) / (1 - momentum**steps) * np.sqrt(1 - SQUARE_DECAY**steps) if self._rule.adam else 1.0
