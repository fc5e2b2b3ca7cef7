"""The recurrent form."""

from typing import Self

import numpy as np

from sqlmine.data.inputs import Shape
from sqlmine.data.machine import aligned_zeros
from sqlmine.forms.network import gru
from sqlmine.forms.network.blocks import matrices
from sqlmine.forms.network.fronted import Fronted, read_channels, read_dense
from sqlmine.forms.network.storage import matrix_tables, read_biases, read_matrices
from sqlmine.forms.recurrent.tables import GATE_WEIGHTS, GATES, SEQUENCES
from sqlmine.forms.stored import Tables


class Recurrent(Fronted):
    name = "recurrent"

    front: gru.Gru

    def sequences(self, numbers: int) -> list[tuple[int, int]]:
        width = (numbers - self.channels.first) // self.channels.lists
        return [(first, width) for first in range(self.channels.first, numbers, width)]

    def to_tables(self) -> Tables:
        from_step, from_state, biases = gate_parts(self.front, self.weights)
        return {
            **super().to_tables(),
            **SEQUENCES.of(first_number=[self.channels.first], lists=[self.channels.lists]),
            **GATES.of(gate=np.arange(len(biases)), biases=biases),
            **matrix_tables(GATE_WEIGHTS, [np.vstack(pair) for pair in zip(from_step, from_state, strict=True)]),
        }

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        channels = read_channels(tables, SEQUENCES.read(tables), shape, 0)
        stored = GATES.read(tables).counted("gate", gru.GATES + 1)
        units = len(read_biases(stored)[0])
        gates = read_matrices(GATE_WEIGHTS, tables, [channels.size + units] * gru.GATES, [units] * gru.GATES)

        front = gru.Gru.of(channels.size, units)
        weights = aligned_zeros(front.size)
        from_step, from_state, biases = gate_parts(front, weights)
        for step, state, matrix in zip(from_step, from_state, gates, strict=True):
            step[:], state[:] = np.split(matrix, [channels.size])
        for bias, values in zip(biases, stored.matrix("biases", units), strict=True):
            bias[:] = values
        return cls(channels, front, weights, read_dense(tables, shape, channels, front))


def gate_parts(front: gru.Gru, weights: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray], list[np.ndarray]]:
    """Writable views of each W, each U and each b."""
    *blocks, last = matrices(front.blocks, weights)
    return blocks[gru.FROM_STEP :: 3], blocks[gru.FROM_STATE :: 3], [bias[0] for bias in (*blocks[gru.BIAS :: 3], last)]
