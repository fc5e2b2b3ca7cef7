"""How a convolutional network is stored, beside the tables of its dense layers."""

import pyarrow as pa

from sqlmine.forms.network import tables as network
from sqlmine.forms.stored import Table

MAX_LAYERS = 8

# The image is the model's numbers from `first_number` on, in `lists` equal parts.
IMAGES = Table("network_images", dict.fromkeys(["first_number", "lists", "height", "width"], pa.int32()), keys=0)
SIDES = ("kernel_height", "kernel_width", "pool_height", "pool_width")
CONVOLUTIONS = Table(
    "network_convolutions", dict.fromkeys(["layer", *SIDES], pa.int32()) | {"biases": pa.list_(pa.float32())}
)
# A layer has an input for each of the kernel's rows, in it each column, and in it each channel.
FILTERS = Table("network_filters", network.WEIGHTS.columns, keys=2)

TABLES = (*network.TABLES, network.CHANNELS, IMAGES, CONVOLUTIONS, FILTERS)
