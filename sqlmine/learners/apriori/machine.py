"""The machine operations of the search."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.instructions import call
from sqlmine.data.kernels import helper
from sqlmine.data.machine import LINE

LINE_INTS = LINE // 4  # A bitset is a whole number of cache lines, and one vector instruction can take a line.

_WORD, _INT = ir.IntType(64), ir.IntType(32)
_WORDS = ir.VectorType(_WORD, LINE // 8)
_INTS = ir.VectorType(_INT, LINE_INTS)


@intrinsic
def _intersect(_: Any, left: Any, right: Any, out: Any, lines: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        left, right, out = (builder.inttoptr(address, _WORDS.as_pointer()) for address in arguments[:3])
        sums = cgutils.alloca_once_value(builder, ir.Constant(_WORDS, None))
        with cgutils.for_range(builder, arguments[3]) as loop:
            both = builder.and_(*(builder.load(builder.gep(bits, [loop.index]), align=8) for bits in (left, right)))
            builder.store(both, builder.gep(out, [loop.index]), align=8)
            builder.store(builder.add(builder.load(sums), call(builder, "llvm.ctpop.v8i64", _WORDS, both)), sums)
        return call(builder, "llvm.vector.reduce.add.v8i64", _WORD, builder.load(sums))

    return types.int64(types.int64, types.int64, types.int64, types.int64), emit


@intrinsic
def _copy_line(_: Any, source: Any, out: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        source, out = (builder.inttoptr(address, _INTS.as_pointer()) for address in arguments)
        line = builder.load(source, align=4)
        builder.store(line, out, align=4)
        signs = builder.bitcast(builder.icmp_signed("<", line, ir.Constant(_INTS, None)), ir.IntType(LINE_INTS))
        return builder.zext(builder.cttz(signs, cgutils.false_bit), _WORD)

    return types.int64(types.int64, types.int64), emit


@helper
def intersect(left: int, right: int, out: int, lines: int) -> int:
    """Write the bits that two bitsets share to a third, and count them. All three are addresses."""
    return _intersect(left, right, out, lines)


@helper
def copy_through_negative(source: int, out: int) -> int:
    """Copy int32s up to and including the first negative, and return the address after them in `out`.

    It goes a line at a time, so there is seldom a branch to mispredict. Both sides need a line to spare.
    """
    while True:
        before = _copy_line(source, out)
        if before < LINE_INTS:
            return out + 4 * (before + 1)
        source, out = source + LINE, out + LINE
