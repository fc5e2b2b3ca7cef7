"""What the convolutional and the recurrent form share."""

from dataclasses import dataclass, field

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.data.machine import address
from sqlmine.data.scratch import Scratch
from sqlmine.forms.base import Embedding
from sqlmine.forms.network.channels import Channels
from sqlmine.forms.network.examples import examples_of
from sqlmine.forms.network.form import Network, OutputScale
from sqlmine.forms.network.front import Feeder, Front, Samples
from sqlmine.forms.network.layers import BEFORE, INPUTS, UNITS, WIDTH, Layers, forward, rescaled
from sqlmine.forms.network.scaling import TILE_ROWS, Scaling
from sqlmine.forms.network.storage import curve_rows, read_curves, read_scaling
from sqlmine.forms.network.tables import CHANNELS
from sqlmine.forms.stored import StoredRows, Tables

_COSTLY = 20_000  # multiplications for each row. With fewer, handing out parts of a batch takes as long as scoring it.


@dataclass(frozen=True)
class Fronted(Embedding):
    """The dense network reads the front's outputs, then the features that are no part of the image or sequence."""

    channels: Channels
    front: Front
    weights: np.ndarray  # the front's
    dense: Network
    _scratch: Scratch = field(default_factory=Scratch)

    def is_costly(self, numbers: int) -> bool:
        plan, positions = self.dense.layers.plan, (numbers - self.channels.first) / self.channels.size
        return bool(self.front.work(positions) + plan[:, INPUTS] @ plan[:, WIDTH] > _COSTLY)

    def score(self, inputs: Inputs) -> np.ndarray:
        return self._units(inputs, self.dense.layers.depth - 1, self.dense.output)

    @property
    def dimensions(self) -> int:
        return self.dense.dimensions or self.front.outputs

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self._units(inputs, self.dense.layers.depth - 2, OutputScale())

    def _units(self, inputs: Inputs, layer: int, output: OutputScale) -> np.ndarray:
        """Those of a dense layer, or with -1 the front's."""
        layers, samples = (
            self.dense.layers,
            Samples(examples_of(self.dense.scaling, inputs), *self.channels.read(inputs)),
        )
        out = np.empty((layers.plan[layer, UNITS] if layer >= 0 else self.front.outputs, inputs.rows))
        with self._scratch.borrowed(self._new_room) as (feeder, units):
            for chosen, fed in feeder.stretches(samples):
                if layer < 0:
                    out[:, chosen] = fed[: len(chosen), : len(out)].T
                else:
                    _score_fed(layers, layer, fed, chosen, units, tuple(output), out)
        return out

    def _new_room(self) -> tuple[Feeder, np.ndarray]:
        feeder = Feeder(self.front, self.weights, self.dense.scaling.example_width)
        return feeder, self.dense.layers.new_units(TILE_ROWS)

    def to_tables(self) -> Tables:
        return self.dense.to_tables() | CHANNELS.of(
            channel=np.arange(self.channels.size), **curve_rows(self.channels.scaling)
        )


def read_channels(tables: Tables, whole: StoredRows, shape: Shape, pixels: int) -> Channels:
    """`whole` is the row that describes the image or sequence."""
    stored = CHANNELS.read(tables).counted("channel")
    first, lists, count = whole.only("first_number"), whole.only("lists"), len(stored)
    whole.require(0 <= first < shape.numbers, "first_number")
    whole.require(lists > 0 and count % lists == 0, "lists")
    numbers = shape.numbers - first
    stored.require(count and (numbers == pixels * count if pixels else numbers % count == 0), "channel")
    return Channels(Scaling(np.arange(count), *read_curves(stored), np.zeros(0, np.int64)), first, lists, pixels)


def read_dense(tables: Tables, shape: Shape, channels: Channels, front: Front) -> Network:
    scaling = read_scaling(tables, shape._replace(numbers=channels.first))
    return Network.read(tables, scaling, shape.outputs, front.outputs)


@kernel
def _score_fed(
    layers: Layers,
    layer: int,
    fed: np.ndarray,
    chosen: np.ndarray,
    units: np.ndarray,
    output_scale: tuple[float, float, float, float],
    outputs: np.ndarray,
) -> None:
    found, width = units[TILE_ROWS * layers.plan[layer, BEFORE] :], layers.plan[layer, WIDTH]
    for first in range(0, len(chosen), TILE_ROWS):
        rows = min(TILE_ROWS, len(chosen) - first)
        forward(layers, address(fed[first], 0), rows, fed.shape[1], np.int64(1), units)
        for output in range(len(outputs)):
            for r in range(rows):
                outputs[output, chosen[first + r]] = rescaled(found[r * width + output], output_scale)
