"""Classifiers that multiply each feature's likelihood."""

from sqlmine.learners.base import Algorithm
from sqlmine.options import Option, number, whole

_BINS = whole(2, 100)
_SMOOTHING = Option(
    "smoothing",
    number("a number from 1e-10 to 1e10", lambda x: 1e-10 <= x <= 1e10),
    "The rows that are added to the count of each value in each class.",
    1.0,
)

NAIVE_BAYES = Algorithm(
    name="naive_bayes",
    module="sqlmine.learners.bayes.naive",
    help="Trains a naive Bayes classifier on any mix of numbers and categories.",
    tasks=("classification",),
    options=(
        Option("bins", _BINS, "Cuts each number into so many bins. By default it follows a bell curve in each class."),
        _SMOOTHING,
    ),
    distributes=True,
)
BAYES_NET = Algorithm(
    name="bayes_net",
    module="sqlmine.learners.bayes.network",
    help="Learns a tree-augmented Bayesian network, in which each feature depends on the class and one other feature.",
    tasks=("classification",),
    options=(
        Option("bins", _BINS, "How many bins each number is cut into. By default 3 to 16, growing with the table."),
        _SMOOTHING,
    ),
    distributes=True,
)

ENTRIES = (NAIVE_BAYES, BAYES_NET)
