"""All that the threads share while a tree grows."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.learners.trees.splits import Scratch

STRIPE = 4096  # rows are dealt to the parts in stripes, so that a sorted table is shared evenly too

NODE = np.dtype(
    [
        *((name, np.int32) for name in ("parent", "column", "depth")),
        *((name, np.bool_) for name in ("takes_unknown", "keeps_histograms")),
        *((name, np.float64) for name in ("at_most", "gain")),
        *((name, np.int64) for name in ("mass", "total")),  # of a root, or after a split in two
        ("seed", np.int64),  # for its draw of inputs, which so depends on no order of growth
        ("listed", np.uint8, 32),  # a bit for each bin of a category that leads here
    ],
    align=True,
)
FOUND = np.dtype([("gain", np.float64), ("spread", np.float64), ("mass", np.int64), ("total", np.int64)])

# The fields of Growth.state. FRESH is the place on the stack of the node SMALLER, whose histograms are due. With
# BY_PARTS, each part adds up its own rows; else they are too few to repay merging, and each takes some columns.
(NODES, HEIGHT, CURRENT, CHOSEN, DRAWN, WINNER, WAYS, FRESH, SMALLER, BY_PARTS, WORK, STOP, STATUS, SEED) = range(14)
GROWING, LABELLING, GROWN, FULL = range(4)


class Growth(NamedTuple):
    max_depth: int
    inputs_tried: int  # at each node
    keep_from: int  # rows
    target: np.ndarray  # float64, to tell when a node is pure
    examples: np.ndarray  # int64 [rows, 2]: see histograms
    order: np.ndarray  # int32, twice the rows: a node's rows stand together, in the half for its depth's parity
    spans: np.ndarray  # int32 [nodes, 2 * parts, 2]: where, for each part's own rows and then for its passengers
    regions: np.ndarray  # each part's share of `order`
    leaves: np.ndarray  # int32: each row's, in the end
    nodes: np.ndarray
    stack: np.ndarray
    state: np.ndarray
    inputs: np.ndarray  # shuffled as they are drawn
    chosen: np.ndarray  # the columns to search
    found: np.ndarray  # for each of those
    branches: np.ndarray  # int16 [chosen, 256]
    kept: np.ndarray  # histograms for each place on the stack
    partial: np.ndarray  # and for each part
    passing: np.ndarray  # a few for each part
    counters: np.ndarray  # int64 [parts, 256]
    scratch: Scratch  # each array has a row for each part


@helper
def span(growth: Growth, node: int, shard: int) -> slice:
    half = growth.nodes[node].depth % 2 * len(growth.leaves)
    return slice(half + growth.spans[node, shard, 0], half + growth.spans[node, shard, 1])


@helper
def row_count(growth: Growth, node: int) -> int:
    count = 0
    for part in range(len(growth.counters)):
        count += growth.spans[node, part, 1] - growth.spans[node, part, 0]
    return count
