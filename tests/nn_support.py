"""Random networks, each with a twin in plain float64 NumPy."""

from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sqlmine.data.executor import Executor
from sqlmine.data.inputs import Inputs
from sqlmine.data.machine import aligned_zeros
from sqlmine.data.spill import Spill
from sqlmine.forms.convolutional.form import layer_parts
from sqlmine.forms.network.channels import spans_of
from sqlmine.forms.network.convolution import Convolutions
from sqlmine.forms.network.examples import examples_of
from sqlmine.forms.network.front import Samples
from sqlmine.forms.network.gru import Gru
from sqlmine.forms.network.layers import Layers
from sqlmine.forms.network.scaling import Scaling
from sqlmine.forms.network.tables import ACTIVATIONS
from sqlmine.forms.recurrent.form import gate_parts
from sqlmine.learners.nn.chunks import Chunk
from sqlmine.learners.nn.descent import Descent
from sqlmine.learners.nn.losses import CODES, RECONSTRUCTION
from sqlmine.learners.nn.workspace import Rule

FUNCTIONS = {
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "softplus": lambda z: np.logaddexp(z, 0),
    "hard_sigmoid": lambda z: np.clip(z / 6 + 0.5, 0, 1),
}


class Problem:
    """A random network and rows for it, with the same sums in float64 NumPy over one-hot columns."""

    front = None

    def __init__(self, seed, activation, hidden, link="identity", count=23, numbers=3, levels=(2, 3), outputs=1):
        random = np.random.default_rng(seed)
        self.link, self.activation, outputs = link, activation, 3 if link == "softmax" else outputs
        line = np.tile([-10.0, 10.0], numbers)
        self.scaling = Scaling(
            np.arange(numbers), np.arange(numbers + 1) * 2, line, line, np.zeros(numbers), np.array(levels, int)
        )
        fed, size = (self.front.outputs, self.front.size) if self.front else (0, 0)
        layers = Layers.of_zeros(self.scaling, [*hidden, outputs], ACTIVATIONS.index(activation), fed)
        self.layers = layers._replace(weights=aligned_zeros(len(layers.weights) + size))
        self.front_weights = self.layers.weights[len(layers.weights) :]
        self.parameters = [part for layer in range(layers.depth) for part in self.layers.parts(layer)]
        self.dense = len(self.parameters)
        self.parameters += self.front_parameters()
        for part in self.parameters:
            part[:] = random.standard_normal(part.shape) * 1.5 / np.sqrt(max(2, len(part)))
        codes = np.array([random.integers(-1, n + 3, count) for n in levels], np.int32).reshape(len(levels), count)
        self.inputs = Inputs(random.standard_normal((numbers, count)), codes)
        self.one_hot = np.hstack(
            [np.zeros((count, 0)), *(np.eye(n + 2)[np.minimum(c, n) + 1] for c, n in zip(codes, levels, strict=True))]
        )
        self.target = (
            random.integers(max(2, outputs), size=count) if link != "identity" else random.standard_normal(count)
        )
        self.weights = random.uniform(0.2, 2, count)

    def values(self):
        return [part.astype(np.float64) for part in self.parameters]

    def outputs(self, values):
        z = np.hstack([self.fed(values[self.dense :]), self.inputs.numbers.T]) @ values[0]
        z += values[1] + self.one_hot @ values[2]
        for weights, biases in zip(values[3 : self.dense : 3], values[4 : self.dense : 3], strict=True):
            z = FUNCTIONS[self.activation](z) @ weights + biases
        return z

    def loss(self, values, loss, l2=0.0):
        z = self.outputs(values)
        if self.link == "identity":
            losses = (z[:, 0] - self.target) ** 2 / 2
        else:
            odds = np.exp(z if self.link == "softmax" else np.hstack([0 * z, z]))
            p, actual = odds / odds.sum(axis=1, keepdims=True), np.eye(odds.shape[1])[self.target]
            squares = ((p - actual)[:, -z.shape[1] :] ** 2).sum(axis=1) / 2
            losses = squares if loss == "squared" else -np.log((p * actual).sum(axis=1))
        return np.mean(self.weights * losses) + l2 / 2 * sum((v**2).sum() for v in values if v.ndim > 1)

    def numerical_gradients(self, values, loss, l2=0.0):
        gradients = [np.zeros_like(value) for value in values]
        for value, gradient in zip(values, gradients, strict=True):
            for index in np.ndindex(value.shape):
                for sign in (1, -1):
                    value[index] += sign * 1e-6
                    gradient[index] += sign * self.loss(values, loss, l2) / 2e-6
                    value[index] -= sign * 1e-6
        return gradients

    def code(self, loss):
        return CODES[self.link, loss]

    def executor(self, threads=1):
        return Executor(threads, SimpleNamespace(check=lambda: None, report=None))

    def chunks(self):
        examples = examples_of(self.scaling, self.inputs)
        examples[:, -2], examples[:, -1] = self.target, self.weights
        return [Chunk(Samples(np.pad(examples, [(0, 8), (0, 0)]), *self.front_values()), Spill())]

    def front_parameters(self):
        return []

    def fed(self, _values):
        return np.empty((len(self.target), 0))

    def front_values(self):
        return np.empty(0, np.float32), np.empty((0, 2), np.int64)

    def descend(self, loss, rate, steps=1, adam=False, momentum=0.0, l2=0.0, dropout=0.0, threads=1, seed=0):
        """Take whole-batch steps with the real kernels, and return the first loss."""
        count = len(self.target)
        rule = Rule(self.code(loss), adam, *map(np.float32, (momentum, l2, dropout)))
        descent = Descent(self.layers, rule, self.chunks(), count, self.executor(threads), self.front)
        random = np.random.default_rng(seed)
        losses = [
            descent.run_epoch(lambda steps: np.full(len(steps), rate), random, lambda: None) for _ in range(steps)
        ]
        return losses[0]


class ImageProblem(Problem):
    def __init__(self, seed, activation, sides, stages, count=19, **others):
        self.front = Convolutions.of(sides, stages, ACTIVATIONS.index(activation))
        self.images = np.random.default_rng([seed, 1]).standard_normal((count, *sides)).astype(np.float32)
        super().__init__(seed, activation, [5], count=count, **others)
        for strips, _ in layer_parts(self.front, self.front_weights):
            for strip in strips:
                strip /= len(strips)

    def front_parameters(self):
        return [part for strips, biases in layer_parts(self.front, self.front_weights) for part in (*strips, biases)]

    def front_values(self):
        count, height, width, channels = self.images.shape
        return self.images.ravel(), spans_of(np.full(count, height * width), channels)

    def fed(self, values):
        images, values = self.images.astype(np.float64), iter(values)
        for filters, tall, wide, pool_y, pool_x in self.front.stages:
            kernel = np.array([next(values) for _ in range(tall)]).reshape(tall, wide, -1, filters)
            bordered = np.pad(images, [(0, 0), ((tall - 1) // 2, tall // 2), ((wide - 1) // 2, wide // 2), (0, 0)])
            windows = sliding_window_view(bordered, (tall, wide), axis=(1, 2))
            units = FUNCTIONS[self.activation](np.einsum("nhwcyx,yxcf->nhwf", windows, kernel) + next(values))
            count, height, width, _ = units.shape
            units = np.pad(units, [(0, 0), (0, -height % pool_y), (0, -width % pool_x), (0, 0)], "edge")
            images = units.reshape(count, -1, pool_y, units.shape[2] // pool_x, pool_x, filters).max(axis=(2, 4))
        return images.reshape(len(images), -1)


class SequenceProblem(Problem):
    def __init__(self, seed, channels, units, longest, count=19, **others):
        random, self.front = np.random.default_rng([seed, 1]), Gru.of(channels, units)
        self.steps = random.standard_normal((count, longest, channels)).astype(np.float32)
        self.lengths = random.integers(0, longest + 1, count)
        super().__init__(seed, "tanh", [5], count=count, **others)

    def front_parameters(self):
        return [part for parts in gate_parts(self.front, self.front_weights) for part in parts]

    def front_values(self):
        given = np.arange(self.steps.shape[1]) < self.lengths[:, None]
        return self.steps[given].ravel(), spans_of(self.lengths, self.front.channels)

    def fed(self, values):
        w, u, b, sigmoid = values[:3], values[3:6], values[6:], FUNCTIONS["sigmoid"]
        state = np.zeros((len(self.steps), self.front.outputs))
        for t, x in enumerate(self.steps.swapaxes(0, 1)):
            reset, update = (sigmoid(x @ w[gate] + b[gate] + state @ u[gate]) for gate in (0, 1))
            candidate = np.tanh(x @ w[2] + b[2] + reset * (state @ u[2] + b[3]))
            state = np.where((t < self.lengths)[:, None], (1 - update) * candidate + update * state, state)
        return state


class RebuildingProblem(Problem):
    def __init__(self, seed, activation):
        super().__init__(seed, activation, [6, 2, 6], outputs=3 + 4 + 5)

    def code(self, _loss):
        return RECONSTRUCTION

    def loss(self, values, loss, l2=0.0):
        misses = self.outputs(values) - np.hstack([self.inputs.numbers.T, self.one_hot])
        return np.mean(self.weights * (misses**2).sum(axis=1)) / 2


def flat(values):
    return np.concatenate([value.ravel() for value in values])
