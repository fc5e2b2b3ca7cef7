"""For instructions that are written in LLVM's own terms, on vectors of LANES floats."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sqlmine.forms.network.product import LANES, VECTOR

FLOAT, INDEX = ir.FloatType(), ir.IntType(64)


class Writer:
    """Addresses are integers, and offsets count floats or indices."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def place(self, address: Any, offset: Any, item: Any = VECTOR) -> Any:
        items = self.builder.inttoptr(address, (INDEX if item == INDEX else FLOAT).as_pointer())
        offset = INDEX(offset) if isinstance(offset, int) else offset
        return self.builder.bitcast(self.builder.gep(items, [offset]), item.as_pointer())

    def load(self, address: Any, offset: Any, item: Any = VECTOR) -> Any:
        return self.builder.load(self.place(address, offset, item), align=4)

    def store(self, vector: Any, address: Any, offset: Any) -> None:
        self.builder.store(vector, self.place(address, offset), align=4)

    def displaced(self, address: Any, offsets: Any, count: int) -> list[Any]:
        """An address for each of the first few offsets in a table."""
        return [self.builder.ptrtoint(self.place(address, self.load(offsets, i, INDEX)), INDEX) for i in range(count)]

    def fused(self, factor: Any, other: Any, total: Any) -> Any:
        kind = ir.FunctionType(VECTOR, [VECTOR] * 3)
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return self.builder.call(function, [factor, other, total])

    def accumulate(self, register: Any, factor: Any, other: Any) -> None:
        self.builder.store(self.fused(factor, other, self.builder.load(register)), register)


def instruction(write: Callable[..., None], *arguments: Any) -> Any:
    """What an intrinsic returns, given the types of its arguments. `write` gets a Writer and their values."""
    return types.void(*arguments), lambda _, builder, __, values: write(Writer(builder), *values)
