"""The convolutional form."""

from typing import Self

import numpy as np

from sqlmine.data.inputs import Shape
from sqlmine.data.machine import aligned_zeros
from sqlmine.forms.convolutional.tables import CONVOLUTIONS, FILTERS, IMAGES, MAX_LAYERS, SIDES
from sqlmine.forms.network.blocks import matrices
from sqlmine.forms.network.convolution import HEIGHT, LENGTH, Convolutions, Stage
from sqlmine.forms.network.front import MAX_ROOM
from sqlmine.forms.network.fronted import Fronted, read_channels, read_dense
from sqlmine.forms.network.storage import matrix_tables, read_biases, read_matrices
from sqlmine.forms.network.tables import ACTIVATIONS, NETWORKS
from sqlmine.forms.stored import Tables


class Convolutional(Fronted):
    name = "convolutional"

    front: Convolutions

    def to_tables(self) -> Tables:
        layers, stages, image = layer_parts(self.front, self.weights), self.front.stages, self.front.plan[0]
        return {
            **super().to_tables(),
            **IMAGES.of(
                first_number=[self.channels.first],
                lists=[self.channels.lists],
                height=[image[HEIGHT]],
                width=[image[LENGTH]],
            ),
            **CONVOLUTIONS.of(
                layer=np.arange(len(stages)),
                **{side: [getattr(stage, side) for stage in stages] for side in SIDES},
                biases=[biases for _, biases in layers],
            ),
            **matrix_tables(FILTERS, [np.vstack(strips) for strips, _ in layers]),
        }

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        image, stored = IMAGES.read(tables), CONVOLUTIONS.read(tables).counted("layer")
        height, width, biases = image.only("height"), image.only("width"), read_biases(stored)
        image.require(height > 0 and width > 0, "height")
        channels = read_channels(tables, image, shape, height * width)
        stored.require(len(stored) <= MAX_LAYERS, "layer")
        for side in SIDES:
            stored.require((stored.numbers(side) > 0) & (stored.numbers(side) <= max(height, width)), side)
        stages = [Stage(*row) for row in zip(map(len, biases), *map(stored.values, SIDES), strict=True)]
        filters = [stage.filters for stage in stages]
        rows = [s.kernel_height * s.kernel_width * n for s, n in zip(stages, [channels.size, *filters], strict=False)]
        kernels = read_matrices(FILTERS, tables, rows, filters)

        activation = ACTIVATIONS.index(NETWORKS.read(tables).only("activation", ACTIVATIONS))
        front = Convolutions.of((height, width, channels.size), stages, activation)
        stored.require(front.room() <= MAX_ROOM, "biases")
        weights = aligned_zeros(front.size)
        for (strips, bias), kernel, values in zip(layer_parts(front, weights), kernels, biases, strict=True):
            bias[:] = values
            for strip, part in zip(strips, np.split(kernel, len(strips)), strict=True):
                strip[:] = part
        return cls(channels, front, weights, read_dense(tables, shape, channels, front))


def layer_parts(front: Convolutions, weights: np.ndarray) -> list[tuple[list[np.ndarray], np.ndarray]]:
    """Writable views for each layer: the weights of each row of its kernel, and its biases."""
    blocks = iter(matrices(front.blocks, weights))
    return [([next(blocks) for _ in range(stage.kernel_height)], next(blocks)[0]) for stage in front.stages]
