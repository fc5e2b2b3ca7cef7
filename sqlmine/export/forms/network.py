"""Dense networks, in float64 where the kernel has float32."""

from collections.abc import Callable

import numpy as np

from sqlmine.export.graph import Rows, Values
from sqlmine.forms.network.form import Network
from sqlmine.forms.network.scaling import Scaling
from sqlmine.forms.network.tables import ACTIVATIONS

_STEEPEST = 60  # as in activations.exp


def _sigmoid(x: Values) -> Values:
    return 1 / ((x * -1).clip(-_STEEPEST, _STEEPEST).apply("exp") + 1)


def _softplus(x: Values) -> Values:
    return x.apply("larger", 0) + ((x.apply("abs").apply("smaller", _STEEPEST) * -1).apply("exp") + 1).apply("ln")


_ACTIVATIONS: dict[str, Callable[[Values], Values]] = {
    "relu": lambda x: x.apply("larger", 0),
    "sigmoid": _sigmoid,
    "tanh": lambda x: _sigmoid(x * 2) * 2 - 1,
    "softplus": _softplus,
    "hard_sigmoid": lambda x: (x / 6 + 0.5).clip(0, 1),
}


def outputs(form: Network, rows: Rows) -> Values:
    scaling, layers = form.scaling, form.layers
    weights, biases, level_weights = layers.parts(0)
    units = _scaled(scaling, rows.numbers) @ weights + biases
    for category, start, levels in zip(rows.categories, scaling.level_starts, scaling.levels, strict=False):
        units += category.position.pick(level_weights[start + category.level(levels)])
    for layer in range(1, layers.depth):
        weights, biases, _ = layers.parts(layer)
        units = _ACTIVATIONS[ACTIVATIONS[layers.activation]](units) @ weights + biases
    center, scale, lowest, highest = form.output
    return (units * scale + center).clip(lowest, highest)


def _scaled(scaling: Scaling, numbers: Values) -> Values:
    """`fill_tile`: every input's first segment, then every second, and so on. One that an input lacks has no slope."""
    values, firsts, lasts = numbers[scaling.numbers], scaling.starts[:-1], scaling.starts[1:] - 1
    lines = numbers.graph.constant(scaling.heights[firsts])
    for segment in range((lasts - firsts).max(initial=0)):
        left, right = np.minimum(firsts + segment, lasts), np.minimum(firsts + segment + 1, lasts)
        low, high = scaling.knots[left], scaling.knots[right]
        slopes = (scaling.heights[right] - scaling.heights[left]) / np.where(left < right, high - low, 1)
        lines += (values.clip(low, high) - low) * slopes
    return values.if_known(lines, scaling.if_unknown)
