"""How a GMDH network is stored."""

import pyarrow as pa

from sqlmine.forms.space_tables import SPACE_TABLES
from sqlmine.forms.stored import DOUBLES, Table

POWERS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2))  # of a and b, for each of a neuron's coefficients

# `a` and `b` count the space's axes first, and then the earlier neurons. A value is held between `lowest` and
# `highest`. `error` is the mean squared error on the validation rows, as a share of that of the mean.
NEURONS = Table(
    "gmdh_neurons",
    dict.fromkeys(["neuron", "layer", "a", "b"], pa.int32())
    | {"coefficients": DOUBLES}
    | dict.fromkeys(["lowest", "highest", "error"], pa.float64()),
)
# An output is slope * neuron + intercept.
OUTPUTS = Table(
    "gmdh_outputs", {"output": pa.int32(), "neuron": pa.int32(), "slope": pa.float64(), "intercept": pa.float64()}
)

TABLES = (*SPACE_TABLES, NEURONS, OUTPUTS)
