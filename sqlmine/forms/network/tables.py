"""How a network is stored."""

import pyarrow as pa

from sqlmine.forms.stored import Table

ACTIVATIONS = ("relu", "sigmoid", "tanh", "softplus", "hard_sigmoid")

# An output is `center + scale * unit`, held between `lowest` and `highest`.
NETWORKS = Table(
    "networks",
    {"activation": pa.string()} | dict.fromkeys(["center", "scale", "lowest", "highest"], pa.float64()),
    keys=0,
)
# An input is a piecewise-linear function of one of the model's numbers: flat outside its knots.
_CURVE = {"knots": pa.list_(pa.float64()), "heights": pa.list_(pa.float64()), "if_unknown": pa.float64()}
INPUTS = Table("network_inputs", {"input": pa.int32(), "number": pa.int32()} | _CURVE)
# In an image or a sequence, all the values of a channel share one such function.
CHANNELS = Table("network_channels", {"channel": pa.int32()} | _CURVE)
# The commonest `levels` values of a category have weights of their own; the rest share one row.
CATEGORIES = Table("network_categories", {"category": pa.int32(), "levels": pa.int32()})
LAYERS = Table("network_layers", {"layer": pa.int32(), "biases": pa.list_(pa.float32())})
# Layer 0 has a row for each input, then for each category: its unknown value, its levels, and its rare values.
WEIGHTS = Table(
    "network_weights", {"layer": pa.int32(), "input": pa.int32(), "weights": pa.list_(pa.float32())}, keys=2
)

TABLES = (NETWORKS, INPUTS, CATEGORIES, LAYERS, WEIGHTS)
