"""How a kernel machine is stored."""

import pyarrow as pa

from sqlmine.forms.space_tables import SPACE_TABLES
from sqlmine.forms.stored import DOUBLES, Table

KERNELS = ("linear", "poly", "rbf")
MAX_DEGREE = 10

# What the outputs are, and so how they become scores:
#   decisions   each is a score, and `transform` gives them before their slope and intercept
#   duels       likewise, but each is the log-odds of one class against a later one: (0, 1), (0, 2), ... (1, 2), ...
#   votes       duels, of which only the winner counts: a class's score is how many it wins
#   network     each is a score, and `transform` gives the kernels
#   averages    each but the last is a score once it is divided by the last
#   components  `transform` gives them, and the first is the score
ROLES = ("decisions", "duels", "votes", "network", "averages", "components")

# linear: x . p    poly: (gamma * x . p + coef0) ^ degree    rbf: exp(-gamma * |x - p| ^ 2)
SETTINGS = Table(
    "kernel_settings",
    {"role": pa.string(), "kernel": pa.string(), "gamma": pa.float64(), "degree": pa.int32(), "coef0": pa.float64()}
    | {"points": pa.int32(), "outputs": pa.int32()},
    keys=0,
)
# A point has a coordinate on every axis of the space, and a weight for each of the outputs that it adds to.
POINTS = Table(
    "kernel_points",
    {"point": pa.int32(), "coordinates": DOUBLES, "outputs": pa.list_(pa.int32()), "weights": DOUBLES},
)
# An output is slope * (bias + the weighted sum of kernels) + intercept.
OUTPUTS = Table("kernel_outputs", {"output": pa.int32()} | dict.fromkeys(["bias", "slope", "intercept"], pa.float64()))

TABLES = (*SPACE_TABLES, SETTINGS, POINTS, OUTPUTS)
