"""For instructions that are written in LLVM's own terms, where the compiler would not find them by itself."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

LANES = 16  # floats in a vector
FLOAT, INDEX = ir.FloatType(), ir.IntType(64)
VECTOR = ir.VectorType(FLOAT, LANES)

_WORD = ir.IntType(32)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Of one of LLVM's functions, or the C library's."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def fused(builder: Any, factor: Any, other: Any, total: Any) -> Any:
    """factor * other + total, of numbers or vectors, in one instruction where the processor has it."""
    kind = total.type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    return call(builder, f"llvm.fmuladd.{suffix}", kind, factor, other, total)


def spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """A number in every lane."""
    lane = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _WORD(0))
    return builder.shuffle_vector(lane, lane, ir.VectorType(_WORD, lanes)(None))


def fetch_line(builder: Any, address: Any, nearness: int = 3) -> None:
    """Start loading a cache line of data, to read it. A nearness of 3 asks for the fastest cache."""
    byte = builder.inttoptr(address, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), byte, _WORD(0), _WORD(nearness), _WORD(1))


class Writer:
    """Works on vectors of floats. Addresses are integers, and offsets count floats or indices."""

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

    def accumulate(self, register: Any, factor: Any, other: Any) -> None:
        self.builder.store(fused(self.builder, factor, other, self.builder.load(register)), register)


def instruction(write: Callable[..., None], *arguments: Any) -> Any:
    """What an intrinsic returns, given the types of its arguments. `write` gets a Writer and their values."""
    return types.void(*arguments), lambda _, builder, __, values: write(Writer(builder), *values)
