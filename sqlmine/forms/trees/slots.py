"""What the sweep and the sieve share. A slot holds, for each row of a tile, the number of a leaf within its tree."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from sqlmine.data.machine import aligned_zeros

MOST_LEAVES = 256  # in a tree, so that a byte numbers them


def new_slots(rows: int) -> np.ndarray:
    """The first stand for the leaves, and hold their own numbers. The others are for the splits."""
    slots = aligned_zeros(2 * MOST_LEAVES * rows, np.uint8).reshape(-1, rows)
    slots[:MOST_LEAVES] = np.arange(MOST_LEAVES)[:, None]
    return slots


def vector_at(builder: Any, address: Any, kind: Any, part: int) -> Any:
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [address.type(part)])


def pass_on(builder: Any, rows: int, lanes: int, test: Callable[[int], Any], yes: Any, no: Any, out: Any) -> None:
    """Writes the code that fills a slot from one of two. `test` gives the flags of one vector of rows."""
    kind = ir.VectorType(ir.IntType(8), lanes)
    for part in range(rows // lanes):
        sides = [builder.load(vector_at(builder, side, kind, part), align=1) for side in (yes, no)]
        builder.store(builder.select(test(part), *sides), vector_at(builder, out, kind, part), align=1)
