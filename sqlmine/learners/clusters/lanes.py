"""Lloyd's bookkeeping for a whole tile of rows at once. The compiler leaves loops this short unvectorised.

Arguments are the addresses of TILE_ROWS items, and a mask has a bit for each row.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sqlmine.data.instructions import call, spread
from sqlmine.forms.centroids.nearest import CLUSTER, NEAREST, SECOND, TILE_ROWS

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), TILE_ROWS), ir.VectorType(ir.IntType(32), TILE_ROWS)
_SURELY = _FLOATS([1 - 2**-16] * TILE_ROWS)  # allows for the rounding of a float32 distance


def _load(builder: Any, address: Any, kind: Any = _FLOATS, row: int = 0) -> Any:
    address = builder.add(address, address.type(4 * TILE_ROWS * row))
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=4)


def _mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(TILE_ROWS)), ir.IntType(64))


@intrinsic
def due_rows(_: Any, limits: Any, travel: Any) -> Any:
    """The mask of the rows whose limit the centres' travel has reached."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        limits, travel = arguments
        return _mask(builder, builder.fcmp_unordered("<=", _load(builder, limits), spread(builder, travel, TILE_ROWS)))

    return types.int64(types.intp, types.float32), emit


@intrinsic
def settle(_: Any, answer: Any, travel: Any, limits: Any, squares: Any, clusters: Any) -> Any:
    """Write the limits and squares that follow from an answer, and give the mask of the rows that must move."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        answer, travel, limits, squares, clusters = arguments
        found, nearest, second = (_load(builder, answer, row=row) for row in (CLUSTER, NEAREST, SECOND))
        near, far = (call(builder, f"llvm.sqrt.v{TILE_ROWS}f32", _FLOATS, each) for each in (nearest, second))
        reach = builder.fmul(builder.fadd(spread(builder, travel, TILE_ROWS), far), _SURELY)
        for values, address in ((builder.fsub(reach, near), limits), (nearest, squares)):
            builder.store(values, builder.inttoptr(address, _FLOATS.as_pointer()), align=4)
        before = _load(builder, clusters, _INTEGERS)
        return _mask(builder, builder.icmp_signed("!=", builder.fptosi(found, _INTEGERS), before))

    return types.int64(types.intp, types.float32, types.intp, types.intp, types.intp), emit


@intrinsic
def count_of(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def first_of(_: Any, mask: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit
