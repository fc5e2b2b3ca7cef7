"""train_cnn."""

import math

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.layout import Layout
from sqlmine.data.machine import aligned_zeros
from sqlmine.errors import SqlmineError
from sqlmine.forms.convolutional.form import Convolutional, layer_parts
from sqlmine.forms.network.convolution import Convolutions, Stage
from sqlmine.forms.network.tables import ACTIVATIONS
from sqlmine.learners.base import Fit
from sqlmine.learners.nn.fit import Opening, fit_network, gain_of
from sqlmine.learners.nn.fronts import affordable_epochs, learn_channels, require_room
from sqlmine.learners.nn.scaling import learn_scaling
from sqlmine.learners.nn.settings import choose_settings
from sqlmine.options import Options

_FEW_POSITIONS = 64  # by default, layers are added until no more are left
_LARGE_SIDE = 20
# The first dense layer has many inputs, all positive. Were they large, Adam's first steps would silence it for good.
_DAMPER, _WARMING = 0.4, 100


def fit(data: Dataset, options: Options) -> Fit:
    channels, sides = learn_channels(data, Layout("image", options["shape"]))
    stages, described = _stages(sides[0], sides[1], options)
    front = Convolutions.of(sides, stages, ACTIVATIONS.index(options["activation"]))
    hidden = [64] if options["hidden"] is None else options["hidden"]
    layers = f"{described}, hidden := {hidden}"
    require_room(front, channels.pixels, layers)
    scaling, rows = learn_scaling(data, channels.first), len(data)
    settings = choose_settings(
        data,
        scaling,
        options,
        front.outputs,
        hidden=hidden,
        layers=layers,
        batch_size=32 if rows < 20_000 else 64,
        most_epochs=min(affordable_epochs(front, channels.pixels, rows), max(15, 120_000 // rows)),
        dropout=0.25,
        l2=min(0.001, 1 / rows),
        patience=1500,
        warming=_WARMING,
    )

    weights, random = aligned_zeros(front.size), np.random.default_rng([data.seed, 2])
    for strips, _ in layer_parts(front, weights):
        deviation = _DAMPER * gain_of(settings.activation) / math.sqrt(len(strips) * len(strips[0]))
        for strip in strips:
            strip[:] = random.standard_normal(strip.shape) * deviation
    dense = fit_network(data, scaling, settings, Opening(channels, front, weights))
    note = f"An image has {sides[0]} x {sides[1]} pixels of {sides[2]} channel{'s' * (sides[2] > 1)}."
    return dense.within(Convolutional(channels, front, weights, dense.network), note)


def _stages(height: int, width: int, options: Options) -> tuple[list[Stage], str]:
    """A kernel or a pool is square, but never larger than what is left of the image."""
    if empty := [name for name in ("filters", "kernel_size", "pool") if options[name] == []]:
        raise SqlmineError(f"{empty[0]} cannot be []. Give a size, or leave it out; pool := 1 does no pooling.")
    longest = max(height, width)
    given = {
        "kernel_size": options["kernel_size"] or [5 if longest >= _LARGE_SIDE else 3],
        "pool": options["pool"] or [2],
    }
    filters = options["filters"] or [16, 32, 64, 64, 64, 64, 64, 64][: _depth(height, width, *given.values())]
    for name, sizes in given.items():
        if len(sizes) not in (1, len(filters)):
            raise SqlmineError(
                f"{name} has {len(sizes)} sizes, and there are {len(filters)} layers of filters. "
                "Give one size for all, or one for each."
            )
        if options[name] and max(sizes) > longest:
            raise SqlmineError(
                f"{name} := {max(sizes)} is larger than the image of {height} x {width} pixels. Use at most {longest}."
            )
    stages = []
    for count, kernel, pool in zip(
        filters, *(np.resize(sizes, len(filters)).tolist() for sizes in given.values()), strict=True
    ):
        stages.append(Stage(count, *(min(size, side) for size in (kernel, pool) for side in (height, width))))
        height, width = -(-height // pool), -(-width // pool)
    sizes = ", ".join(f"{name} := {each[0] if len(each) == 1 else each}" for name, each in given.items())
    return stages, f"filters := {filters}, {sizes}"


def _depth(height: int, width: int, kernels: list[int], pools: list[int]) -> int:
    if (listed := max(len(kernels), len(pools))) > 1:
        return listed
    depth, scale = 2, pools[0] ** 2
    while scale > 1 and -(-height // scale) * -(-width // scale) > _FEW_POSITIONS:
        depth, scale = depth + 1, scale * pools[0]
    return depth
