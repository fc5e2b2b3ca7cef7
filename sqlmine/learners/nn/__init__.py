"""The networks: dense, convolutional, recurrent and the autoencoder."""

from dataclasses import replace

from sqlmine.forms.convolutional.tables import MAX_LAYERS
from sqlmine.forms.network.tables import ACTIVATIONS
from sqlmine.learners.base import Algorithm
from sqlmine.learners.outliers import OUTLIER
from sqlmine.options import FLAG, NOT_NEGATIVE, POSITIVE, SHARE, Accepts, Option, list_of, one_of, whole

_UNITS = list_of(whole(1, 16_384), most=64)
_ACTIVATION = Option("activation", one_of(*ACTIVATIONS), "The hidden units' function.")
_LOSS = Option("loss", one_of("cross_entropy", "squared"), "By default cross_entropy for classes, squared for numbers.")
_OPTIMIZER = Option("optimizer", one_of("adam", "sgd"), "How gradients become steps.", "adam")


def _training(batch_size: str, rate: str, l2: str, dropout: str) -> tuple[Option, ...]:
    """The options that all share, given the words for their defaults."""
    return (
        Option("epochs", whole(1, 1_000_000), "The most passes over the rows. By default more for smaller tables."),
        Option("batch_size", whole(1, 10**9), f"Rows in each step. By default {batch_size}, growing with the table."),
        Option("learning_rate", POSITIVE, f"The first step size. By default {rate} for adam, 0.03 for sgd."),
        Option("momentum", SHARE, "The share of each step that carries over to the next. By default 0.9."),
        Option("l2", NOT_NEGATIVE, f"Adds l2 / 2 times the squared weights to the mean loss. By default {l2}."),
        Option("dropout", SHARE, f"The share of hidden units silenced in each step. By default {dropout}."),
        Option(
            "early_stopping",
            FLAG,
            "Sets rows aside, and stops when their loss no longer falls. By default true from 60 rows.",
        ),
    )


def _shape(description: str, most: int, least_first: int) -> Accepts:
    def read(value: object) -> list[int] | None:
        sides = list_of(whole(least_first, 10**6), most).read(value)
        return sides if sides and sides[0] and min(sides[1:], default=1) > 0 else None

    return Accepts(description, read)


NN = Algorithm(
    name="nn",
    module="sqlmine.learners.nn.fit",
    help="Trains a multilayer back-propagation network to predict a class or a number.",
    tasks=("classification", "regression"),
    single_precision=True,
    options=(
        Option(
            "hidden",
            _UNITS,
            "Units in each hidden layer; [] for none. By default [64, 32], [256, 64] from 200 inputs, or [12] for lm.",
        ),
        replace(_ACTIVATION, help=f"{_ACTIVATION.help} By default relu, or tanh for lm."),
        _LOSS,
        Option(
            "optimizer",
            one_of("adam", "sgd", "lm"),
            "How gradients become steps. lm is Levenberg-Marquardt, for up to 2,000 weights.",
            "adam",
        ),
        *_training("32 to 512", "0.003", "3 / rows, at most 0.003", "0, or 0.2 from 200 inputs"),
    ),
)

CNN = Algorithm(
    name="cnn",
    module="sqlmine.learners.nn.cnn",
    help="Trains a convolutional network to predict a class or a number from an image or a signal.",
    tasks=NN.tasks,
    single_precision=True,
    reads="image",
    options=(
        Option(
            "shape",
            _shape("[height, width], [height, width, channels] or [length]", 3, 1),
            "How a list, or the columns of numbers, make an image. By default a list is a square if it can be.",
        ),
        Option(
            "filters",
            list_of(whole(1, 1024), most=MAX_LAYERS),
            "Filters in each convolution layer. By default [16, 32], and more layers for larger images.",
        ),
        Option(
            "kernel_size",
            list_of(whole(1, 255), most=MAX_LAYERS),
            "The filters' side, for all layers or for each. By default 3, or 5 from a side of 20 pixels.",
        ),
        Option(
            "pool",
            list_of(whole(1, 4096), most=MAX_LAYERS),
            "The side of the max pooling after all layers or after each; 1 for none. By default 2.",
        ),
        Option("hidden", _UNITS, "Units in each dense layer after the convolutions; [] for none. By default [64]."),
        replace(_ACTIVATION, default="relu"),
        _LOSS,
        _OPTIMIZER,
        *_training("32 or 64", "0.003", "1 / rows, at most 0.001", "0.25"),
    ),
)

RNN = Algorithm(
    name="rnn",
    module="sqlmine.learners.nn.rnn",
    help="Trains a recurrent network, a GRU, to predict a class or a number from a sequence of any length.",
    tasks=NN.tasks,
    single_precision=True,
    reads="sequence",
    options=(
        Option(
            "shape",
            _shape("[steps] or [steps, values in each step], with -1 for any number of steps", 2, -1),
            "How a list, or the columns of numbers, make a sequence. By default each item of a list is a step.",
        ),
        Option(
            "hidden",
            _UNITS,
            "The GRU's units, then those of each dense layer. By default [32], or [32, 32] with other features.",
        ),
        replace(_ACTIVATION, help="The dense layers' function. By default relu."),
        _LOSS,
        _OPTIMIZER,
        *_training("32 or 128", "0.01", "0.03 / rows, at most 0.0001", "0"),
    ),
)

AUTOENCODER = Algorithm(
    name="autoencoder",
    module="sqlmine.learners.nn.autoencoder",
    help="Learns to rebuild rows from a short code, for transform, and for outlier_score by how far it misses.",
    tasks=("outliers",),
    options=(
        Option(
            "hidden",
            _UNITS,
            "Units in each layer. The narrowest is the code; a list that ends with it is mirrored. By default chosen.",
        ),
        Option(
            "trim",
            SHARE,
            "The share of rows, those farthest from the mean, that it does not learn to rebuild. "
            "By default the outer 20% of each segment.",
        ),
        *(option for option in OUTLIER.options if option.name == "contamination"),
        replace(_ACTIVATION, default="tanh"),
        _OPTIMIZER,
        *_training("32 to 512", "0.003", "3 / rows, at most 0.003", "0"),
    ),
)

ENTRIES = (NN, CNN, RNN, AUTOENCODER)
