"""How trees are stored."""

import pyarrow as pa

from sqlmine.forms.stored import Table

MAX_DEPTH = 200

# An output is its `base` plus what the row's leaf in each tree adds.
OUTPUTS = Table("tree_outputs", {"output": pa.int32(), "base": pa.float64()})
# A leaf adds `scale` times its `outputs` to the model's outputs from `first_output` on.
TREES = Table("trees", {"tree": pa.int32(), "first_output": pa.int32(), "scale": pa.float64()})
# The columns are those of `nodes.Nodes`.
NODES = Table(
    "tree_nodes",
    {
        "node": pa.int32(),
        "parent": pa.int32(),
        "at_most": pa.float64(),
        "takes_unknown": pa.bool_(),
        "input": pa.int32(),
        "gain": pa.float32(),
        "rows": pa.int64(),
        "weight": pa.float64(),
        "outputs": pa.list_(pa.float64()),
    },
)
# The codes that lead to a child of a split on a category, rising. All other codes go the way of unknown values.
CODES = Table("tree_codes", {"node": pa.int32(), "codes": pa.list_(pa.int32())})

TABLES = (OUTPUTS, TREES, NODES, CODES)
