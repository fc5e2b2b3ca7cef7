"""Reads the rows of blocks for training: into `Inputs`, or leaving their numbers where they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numba import types
from numba.extending import intrinsic

from sqlmine.data.encoding import Encoding
from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import kernel
from sqlmine.data.reader import Reader, read_numbers

_PIECE_CELLS = 1 << 19  # a piece's copied numbers stay in the processor's cache while they are used
_LANES = 64  # extremes that are kept side by side, so that the compiler can vectorise them


class Reading:
    """Reads rows of any block. Blocks differ in their types, where some are narrowed."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self._readers = encoding, dict[pa.DataType, Reader]()

    def __call__(self, rows: pa.StructArray) -> Inputs:
        if not self._encoding.features:
            return Inputs(np.empty((0, len(rows))), np.empty((0, len(rows)), np.int32))
        if (kind := rows.type) not in self._readers:
            children = [kind.get_field_index(feature.name) for feature in self._encoding.features]
            self._readers[kind] = Reader(self._encoding, [field.type for field in kind], children, forgiving=True)
        return self._readers[kind].read(rows)


class InPlace:
    """Gives the address of each number's float64 values, and copies only the columns that need converting."""

    def __init__(self, encoding: Encoding, eligible: np.ndarray) -> None:
        """`eligible` masks the numbers that may stay in place. There, an infinity is not made unknown."""
        placed = ((f, slot) for f, slot in zip(encoding.features, encoding.slots, strict=True) if f.kind == "number")
        self._slots = {f.name: slot for f, slot in placed if f.type == "DOUBLE" and eligible[slot]}
        copied, stays = Encoding([f for f in encoding.features if f.name not in self._slots]), [*self._slots.values()]
        self._order = np.argsort([*stays, *np.delete(np.arange(encoding.numbers), stays)])
        self._read, self.piece_rows = Reading(copied), piece_rows(copied)

    @contextmanager
    def __call__(self, rows: pa.StructArray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The numbers' addresses, which are valid only inside the block, and the categories' codes."""
        columns, (numbers, codes) = [_doubles(rows.field(name), name) for name in self._slots], self._read(rows)
        addresses = np.array([column.buffers()[1].address + 8 * column.offset for column in columns], np.int64)
        yield np.append(addresses, addresses_of(numbers))[self._order], codes


def piece_rows(encoding: Encoding) -> int:
    return max(512, _PIECE_CELLS // (encoding.numbers + len(encoding.vocabularies) + 1))


def addresses_of(numbers: np.ndarray) -> np.ndarray:
    return numbers.ctypes.data + numbers.strides[0] * np.arange(len(numbers))


def extremes_of(read: InPlace, rows: pa.StructArray, _: int) -> np.ndarray:
    """[3, numbers]: each one's lowest and highest known values, and more than 0 if it has an unknown one."""
    with read(rows) as (addresses, _codes):
        lanes = np.full((len(addresses), 3, _LANES), [[np.inf], [-np.inf], [0.0]])
        _widen_lanes(addresses, len(rows), lanes)
    lowest, (highest, unknown) = lanes[:, 0].min(axis=1), lanes[:, 1:].max(axis=2).T
    return np.array([*np.where(lowest <= highest, [lowest, highest], np.nan), unknown])


def _doubles(column: pa.Array, name: str) -> pa.Array:
    in_place = pa.types.is_float64(column.type) and not column.null_count
    return column if in_place else pa.array(read_numbers(column, name, forgiving=True))


@intrinsic
def columns_at(_: Any, addresses: Any) -> Any:
    """To be indexed as [number][row]."""
    result = types.CPointer(types.CPointer(types.float64))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.bitcast(array.data, context.get_value_type(result))

    return result(addresses), emit


@kernel
def _widen_lanes(addresses: np.ndarray, rows: int, lanes: np.ndarray) -> None:
    for number in range(len(addresses)):
        values, own = columns_at(addresses)[number], lanes[number]
        lows, highs, unknown = own[0], own[1], own[2]
        for first in range(0, rows, _LANES):
            for r in range(min(_LANES, rows - first)):
                value = values[first + r]
                known = abs(value) < np.inf
                lows[r] = min(lows[r], value if known else np.inf)
                highs[r] = max(highs[r], value if known else -np.inf)
                unknown[r] += not known
