"""train_nn, and the steps of it that the other networks share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Cases, Dataset
from sqlmine.data.machine import aligned_zeros
from sqlmine.data.validation import set_aside
from sqlmine.forms.base import Form, Link
from sqlmine.forms.network.channels import Channels
from sqlmine.forms.network.examples import TARGET, WEIGHT, examples_of
from sqlmine.forms.network.form import Network, OutputScale
from sqlmine.forms.network.front import Front, Samples
from sqlmine.forms.network.layers import START, Layers
from sqlmine.forms.network.scaling import Scaling
from sqlmine.forms.network.tables import ACTIVATIONS
from sqlmine.learners.base import Fit
from sqlmine.learners.nn import losses
from sqlmine.learners.nn.chunks import Chunk, Part, Pile, gathered
from sqlmine.learners.nn.descent import Descent
from sqlmine.learners.nn.optimizer import Optimizer
from sqlmine.learners.nn.scaling import learn_scaling, least_rows
from sqlmine.learners.nn.schedule import Schedule
from sqlmine.learners.nn.settings import Settings, choose_settings
from sqlmine.learners.nn.target import learn_output_scale, standardized
from sqlmine.learners.nn.workspace import Rule
from sqlmine.learners.targets import link_for
from sqlmine.options import Options

Filter = Callable[[np.ndarray], np.ndarray]  # of examples


class Opening(NamedTuple):
    """A front, with its first weights. Training leaves its last ones there."""

    channels: Channels
    front: Front
    weights: np.ndarray


class Trained(NamedTuple):
    network: Network
    link: Link
    notes: list[str]
    log: list[tuple[int, str, float]]

    def within(self, form: Form, *notes: str) -> Fit:
        return Fit(form, self.link, [*notes, *self.notes], self.log)


def fit(data: Dataset, options: Options) -> Fit:
    scaling = learn_scaling(data, data.encoding.numbers)
    return Fit(*fit_network(data, scaling, choose_settings(data, scaling, options)))


def fit_network(
    data: Dataset, scaling: Scaling, settings: Settings, opening: Opening | None = None, usual: Filter | None = None
) -> Trained:
    """The dense network. Without a target, it learns to rebuild the inputs of the `usual` rows."""
    random, supervised = np.random.default_rng([data.seed, 1]), data.labels.target is not None
    link = link_for(data.classes)
    loss = losses.CODES[link, settings.loss] if supervised else losses.RECONSTRUCTION
    output = learn_output_scale(data) if supervised and not data.classes else OutputScale()

    validating = set_aside(data, random) if settings.early_stopping else np.empty(0, np.int64)
    pile, validation = _read(data, scaling, opening and opening.channels, usual, output, validating, random)
    if supervised:  # an outlier model is judged on its training rows afterwards
        data.release()
    batch_size = min(len(data) - len(validating), settings.batch_size)
    chunks, layers = pile.chunks(batch_size), _initial_layers(scaling, settings, random, opening)
    optimizer: Optimizer
    if settings.optimizer == "lm":
        from sqlmine.learners.nn.marquardt import Marquardt  # SciPy is slow to import

        optimizer = Marquardt(layers, loss, settings.l2, chunks, data.executor)
    else:
        rates = np.array([settings.momentum, settings.l2, settings.dropout], np.float32)
        rule = Rule(loss, settings.optimizer == "adam", *rates)
        optimizer = Descent(layers, rule, chunks, batch_size, data.executor, opening and opening.front)

    weight = sum(chunk.weight for chunk in validation) or 1.0
    schedule = Schedule(optimizer, settings, (lambda: optimizer.loss_of(validation) / weight) if validation else None)
    schedule.run(random, data.executor.report)
    _fill_unused_levels(data, scaling, layers)
    if opening:
        opening.weights[:] = layers.weights[layers.plan[-1, START] :]
    notes = [settings.note, *schedule.notes(len(validating))]
    return Trained(Network(scaling, layers, output), link, notes, schedule.log)


def _read(
    data: Dataset,
    scaling: Scaling,
    channels: Channels | None,
    usual: Filter | None,
    output: OutputScale,
    validating: np.ndarray,
    random: np.random.Generator,
) -> tuple[Pile, list[Chunk]]:
    """The rows to fit, and those to validate on."""
    size, nothing = channels.size if channels else 0, (np.empty(0, np.float32), np.empty((0, 2), np.int64))

    def encode(cases: Cases, rows: slice) -> tuple[Samples, np.ndarray, Samples, np.ndarray]:
        examples = examples_of(scaling, cases.inputs)
        if len(cases.target):
            examples[:, TARGET] = cases.target if data.classes else standardized(cases.target, output)
        if cases.weights is not None:
            examples[:, WEIGHT] = cases.weights
        if usual:
            examples[:, WEIGHT] *= usual(examples)
        samples = Samples(examples, *(channels.read(cases.inputs) if channels else nothing))
        aside = validating[slice(*np.searchsorted(validating, [rows.start, rows.stop]))] - rows.start
        copied = np.arange(len(aside))  # a few rows must not keep their whole piece in memory
        fitted = np.delete(np.arange(len(examples)), aside)
        return samples, fitted, gathered([Part(lambda: samples, aside)], copied, size), copied

    floats = len(data) * (scaling.example_width + (data.encoding.numbers - channels.first if channels else 0))
    training, validation = Pile(size, floats, random, data.executor), Pile(size, 0, random.spawn(1)[0], data.executor)
    for piece in data.each_piece(encode):
        training.add(*piece[:2])
        validation.add(*piece[2:])
    return training, validation.runs()


def gain_of(activation: str) -> float:
    """By how much random weights must exceed one over the root of their inputs, to make up for the activation."""
    return {"tanh": 1.0, "relu": 1.4, "softplus": 1.4}.get(activation, 3.0)


def _initial_layers(
    scaling: Scaling, settings: Settings, random: np.random.Generator, opening: Opening | None
) -> Layers:
    """Random weights, scaled so that each layer's sums vary about as much as its inputs."""
    units, gain = [*settings.hidden, settings.outputs], gain_of(settings.activation)
    layers = Layers.of_zeros(
        scaling, units, ACTIVATIONS.index(settings.activation), opening.front.outputs if opening else 0
    )
    if opening:
        layers = layers._replace(weights=aligned_zeros(len(layers.weights) + len(opening.weights)))
        layers.weights[layers.plan[-1, START] :] = opening.weights
    for layer in range(layers.depth):
        inputs, biases, levels = layers.parts(layer)
        fan_in = len(inputs) + (len(scaling.levels) if layer == 0 else 0)
        # Small at both ends: random input weights linger as noise, and a first guess should be the average.
        deviation = (0.5 if layer == layers.depth - 1 else gain if layer else gain / 2) / np.sqrt(fan_in)
        inputs[:] = random.standard_normal(inputs.shape, np.float32) * deviation
        if layer < layers.depth - 1:
            biases[:] = random.uniform(-0.1, 0.1, len(biases))
        if layer == 0:  # among many levels, a random start would be noise that few rows ever correct
            spread = np.repeat(1 / np.sqrt(np.maximum(1, scaling.levels)), scaling.levels + 2)
            levels[:] = random.standard_normal(levels.shape, np.float32) * (deviation * spread[:, None])
    return layers


def _fill_unused_levels(data: Dataset, scaling: Scaling, layers: Layers) -> None:
    """Where training hardly met an unknown value, it acts as the average of the category's values."""
    weights = layers.parts(0)[2]
    for vocabulary, start, levels in zip(
        data.encoding.vocabularies, scaling.level_starts, scaling.levels, strict=False
    ):
        counts = np.append(vocabulary.counts[:levels], vocabulary.counts[levels:].sum())
        if 0 <= len(data) - counts.sum() < least_rows(data) and counts.any():
            weights[start] = np.average(weights[start + 1 : start + levels + 2], axis=0, weights=counts)
