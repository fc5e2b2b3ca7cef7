"""What the schedule needs of a way to move the weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.forms.network.layers import INPUTS, Layers
from sqlmine.learners.nn.backprop import add_losses
from sqlmine.learners.nn.chunks import Chunk
from sqlmine.learners.nn.update import transpose
from sqlmine.learners.nn.workspace import Workspace

Rate = Callable[[np.ndarray], np.ndarray]  # of step numbers


class Optimizer(ABC):
    def __init__(self, layers: Layers, loss: int, chunks: list[Chunk], work: Workspace, executor: Executor) -> None:
        self.layers, self.epoch_steps, self.steps_taken, self.converged = layers, 1, 0, False
        self._loss, self._chunks, self._work, self._executor = loss, chunks, work, executor
        self._count = sum(chunk.rows for chunk in chunks)
        self.restore(layers.weights)

    @abstractmethod
    def run_epoch(self, rate: Rate, random: np.random.Generator, progress: Callable[[], None]) -> float:
        """Visit every example once, and return their mean loss."""

    def restore(self, weights: np.ndarray) -> None:
        self.layers.weights[:] = weights
        for layer in range(1, self.layers.depth):
            transpose(self.layers, layer, 0, self.layers.plan[layer, INPUTS], self._work)

    def loss_of(self, chunks: list[Chunk]) -> float:
        """The sum of their examples' weighted losses."""
        self._work.loss_totals[:] = 0
        for chunk in chunks:
            self._executor.check()
            self._add_losses(chunk)
        return self._work.loss_totals.sum()

    def _add_losses(self, chunk: Chunk) -> None:
        add_losses(self.layers, self._loss, chunk.open().examples, 0, chunk.rows, self._work)
