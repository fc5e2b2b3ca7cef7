"""train_nn."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.inputs import Inputs
from sqlmine.data.validation import validation_rows
from sqlmine.forms.base import Link
from sqlmine.forms.network.form import Network, OutputScale
from sqlmine.forms.network.layers import Layers
from sqlmine.forms.network.product import ROW_MULTIPLE
from sqlmine.forms.network.scaling import Scaling
from sqlmine.forms.network.tables import ACTIVATIONS
from sqlmine.learners.base import Fit
from sqlmine.learners.nn import losses
from sqlmine.learners.nn.descent import Descent
from sqlmine.learners.nn.examples import WEIGHT, write_examples
from sqlmine.learners.nn.scaling import learn_scaling, least_rows
from sqlmine.learners.nn.schedule import Schedule
from sqlmine.learners.nn.settings import Settings, choose_settings
from sqlmine.learners.nn.workspace import Rule
from sqlmine.options import Options

_SLIP_SHARE, _SLIP_SPANS = 0.001, 10


def fit(data: Dataset, options: Options) -> Fit:
    random = np.random.default_rng([data.seed, 1])
    scaling = learn_scaling(data)
    settings = choose_settings(data, scaling, options)
    link: Link = "softmax" if data.classes > 2 else "logistic" if data.classes else "identity"
    notes: list[str] = []
    data = data if data.classes else _without_slips(data, notes)
    output = OutputScale() if data.classes else _output_scale(data.target)

    validating = validation_rows(data, random) if settings.early_stopping else np.zeros(len(data), bool)
    count = len(data) - int(validating.sum())
    examples = _examples(data, scaling, output, validating, random)
    layers = _initial_layers(scaling, settings, data.classes if link == "softmax" else 1, random)
    rates = map(np.float32, (settings.momentum, settings.l2, settings.dropout))
    rule = Rule(losses.CODES[link, settings.loss], settings.optimizer == "adam", *rates)
    descent = Descent(layers, rule, examples, count, min(count, settings.batch_size), data.executor)

    validation_weight = examples[count : len(data), WEIGHT].sum(dtype=np.float64)
    validate = (lambda: descent.loss_of(count, len(data)) / validation_weight) if settings.early_stopping else None
    schedule = Schedule(descent, settings, validate)
    schedule.run(random, data.executor.report)
    _fill_unused_levels(data, scaling, layers)
    return Fit(
        Network(scaling, layers, output), link, notes + _notes(settings, schedule, len(data) - count), schedule.log
    )


def _without_slips(data: Dataset, notes: list[str]) -> Dataset:
    """One 999999 would outweigh every other row. A few values many times the others' range away are drawn in to it."""
    target, few = data.target, max(1, int(_SLIP_SHARE * len(data)))
    if len(target) < 20:
        return data
    low, high = np.partition(target, [few, -1 - few])[[few, -1 - few]]
    slips = (target < low - _SLIP_SPANS * (high - low)) | (target > high + _SLIP_SPANS * (high - low))
    if low == high or not slips.any():
        return data
    notes.append(
        f"The target is far outside its usual range in {slips.sum():,} rows, such as {target[slips][0]:g}. "
        "They were trained on as the nearest usual value."
    )
    return data.clipped(target[~slips].min(), target[~slips].max())


def _output_scale(target: np.ndarray) -> OutputScale:
    """The network learns the standardized target, and never predicts outside the range that it has seen."""
    lowest, highest = target.min(), target.max()
    span = highest - lowest or 1.0
    shares = (target - lowest) / span
    return OutputScale(*map(float, (lowest + span * shares.mean(), span * (shares.std() or 1.0), lowest, highest)))


def _examples(
    data: Dataset, scaling: Scaling, output: OutputScale, validating: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The rows to fit in random order, then the rows to validate on."""
    count = len(data) - int(validating.sum())
    places = np.empty(len(data), np.int64)
    places[~validating], places[validating] = random.permutation(count), np.arange(count, len(data))
    examples = np.zeros((len(data) + ROW_MULTIPLE, len(scaling.numbers) + len(scaling.levels) + 2), np.float32)

    def write(inputs: Inputs, rows: slice) -> None:
        labels = np.empty((inputs.rows, 2), np.float32)
        labels[:, 0] = (data.target[rows] - output.center) / output.scale
        labels[:, 1] = 1 if data.weights is None else data.weights[rows]
        write_examples(scaling, inputs, labels, places[rows], examples)

    data.map(write)
    data.release()
    return examples


def _initial_layers(scaling: Scaling, settings: Settings, outputs: int, random: np.random.Generator) -> Layers:
    """Random weights, scaled so that each layer's sums vary about as much as its inputs."""
    layers = Layers.of_zeros(scaling, [*settings.hidden, outputs], ACTIVATIONS.index(settings.activation))
    gain = {"tanh": 1.0, "relu": 1.4, "softplus": 1.4}.get(settings.activation, 3.0)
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


def _notes(settings: Settings, schedule: Schedule, validation_rows: int) -> list[str]:
    notes = [
        f"The network has hidden := {settings.hidden}, batch_size := {settings.batch_size}, "
        f"learning_rate := {settings.learning_rate:g}, l2 := {settings.l2:.2g} and dropout := {settings.dropout:g}."
    ]
    if not validation_rows:
        losses = [value for _, metric, value in schedule.log if metric == "loss"]
        falling = len(losses) > 1 and losses[len(losses) * 2 // 3 - 1] - losses[-1] > 0.05 * losses[0]
        notes.append(f"It ran {schedule.epoch} epochs, without early stopping.")
    else:
        falling = not schedule.stopped_early and schedule.best_epoch == schedule.epoch
        notes.append(
            f"It keeps the weights of epoch {schedule.best_epoch} of {schedule.epoch}, "
            f"the best on {validation_rows:,} training rows set aside for early stopping."
        )
    if falling:
        notes.append(f"The fit did not converge: the loss was still falling at epoch {schedule.epoch}. Raise epochs.")
    return notes
