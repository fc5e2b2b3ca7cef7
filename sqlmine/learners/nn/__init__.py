"""The multilayer back-propagation network."""

from sqlmine.forms.network.tables import ACTIVATIONS
from sqlmine.learners.base import Algorithm
from sqlmine.options import FLAG, NOT_NEGATIVE, POSITIVE, SHARE, Option, list_of, one_of, whole

NN = Algorithm(
    name="nn",
    module="sqlmine.learners.nn.fit",
    help="Trains a multilayer back-propagation network to predict a class or a number.",
    tasks=("classification", "regression"),
    single_precision=True,
    options=(
        Option(
            "hidden",
            list_of(whole(1, 16_384), most=64),
            "Units in each hidden layer; [] for none. By default [64, 32], or [256, 64] from 200 inputs.",
        ),
        Option("activation", one_of(*ACTIVATIONS), "The hidden units' function.", "relu"),
        Option(
            "loss", one_of("cross_entropy", "squared"), "By default cross_entropy for classes, squared for numbers."
        ),
        Option("optimizer", one_of("adam", "sgd"), "How gradients become steps.", "adam"),
        Option("epochs", whole(1, 1_000_000), "The most passes over the rows. By default more for smaller tables."),
        Option("batch_size", whole(1, 10**9), "Rows in each step. By default 32 to 512, growing with the table."),
        Option("learning_rate", POSITIVE, "The first step size. By default 0.003 for adam, 0.03 for sgd."),
        Option("momentum", SHARE, "The share of each step that carries over to the next.", 0.9),
        Option(
            "l2",
            NOT_NEGATIVE,
            "Adds l2 / 2 times the squared weights to the mean loss. By default 3 / rows, at most 0.003.",
        ),
        Option(
            "dropout", SHARE, "The share of hidden units silenced in each step. By default 0, or 0.2 from 200 inputs."
        ),
        Option(
            "early_stopping",
            FLAG,
            "Sets rows aside, and stops when their loss no longer falls. By default true from 60 rows.",
        ),
    ),
)

ENTRIES = (NN,)
