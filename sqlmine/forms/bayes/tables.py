"""How a Bayes classifier is stored. Each input is either a Gaussian or a node."""

import pyarrow as pa

from sqlmine.forms.stored import DOUBLES, Table

PRIORS = Table("bayes_priors", {"class": pa.int32(), "prior": pa.float64()})
# A mean and a deviation for each class.
GAUSSIANS = Table("bayes_gaussians", {"number": pa.int32(), "means": DOUBLES, "deviations": DOUBLES})
NODES = Table(
    "bayes_nodes",
    {
        "node": pa.int32(),
        "input": pa.int32(),  # counting the model's numbers, then its categories
        "parent": pa.int32(),  # the node that it depends on beside the class, or -1
        "states": pa.int32(),  # a category's state is its code, and the last state takes all later codes
        "cuts": DOUBLES,  # a number's state is how many of these it reaches
        "information": pa.float64(),  # what it shares with its parent, given the class, in nats
    },
)
# The probability of each of a node's states. The parent's state -1 serves where there is none, or it is unknown.
PROBABILITIES = Table(
    "bayes_probabilities",
    {"node": pa.int32(), "parent_state": pa.int32(), "class": pa.int32(), "probabilities": DOUBLES},
    keys=3,
)

TABLES = (PRIORS, GAUSSIANS, NODES, PROBABILITIES)
