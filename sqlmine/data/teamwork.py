"""Lets threads share the steps of one kernel, which are too short to hand out through a thread pool.

Work goes in turns, and each turn has the same parts. A thread takes its own part, then any that is still free, and
waits only for parts under way. So a thread that starts late, or never, holds nobody up.
"""

import os
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sqlmine.data.instructions import call
from sqlmine.data.kernels import helper

_LINE = 16  # counters a cache line or two apart, so that threads do not fight over one
_SPINS = 2000
_BATON_SPINS = 1_000_000  # about a quarter of a millisecond

BATON = np.zeros(_LINE, np.int64)


def new_board(parts: int) -> np.ndarray:
    """The number of parts done, then for each part the turn in which it is next free."""
    return np.zeros((parts + 1, _LINE), np.int64)


def _counter(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, ir.IntType(64).as_pointer())


@intrinsic
def _read(_: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_counter(builder, arguments[0]), "acquire", 8)

    return types.int64(types.intp), emit


@intrinsic
def _update(_: Any, address: Any, operation: Any, value: Any) -> Any:
    """Apply an atomic operation to a counter, and return what it was."""
    if not isinstance(operation, types.StringLiteral):
        return None

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw(operation.literal_value, _counter(builder, arguments[0]), arguments[2], "acq_rel")

    return types.int64(types.intp, operation, types.int64), emit


@intrinsic
def _yield_processor(_: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        call(builder, "SwitchToThread" if os.name == "nt" else "sched_yield", ir.IntType(32))

    return types.void(), emit


@helper
def claim(board: np.ndarray, part: int, turn: int) -> bool:
    counter = board[1 + part].ctypes.data
    return _read(counter) == turn and _update(counter, "max", turn + 1) == turn


@helper
def finish(board: np.ndarray) -> None:
    _update(board.ctypes.data, "add", 1)


@helper
def await_turn(board: np.ndarray, turn: int) -> None:
    """Wait until every part of the turns before this one is done."""
    spins = 0
    while _read(board.ctypes.data) < turn * (len(board) - 1):
        spins += 1
        if spins > _SPINS:
            _yield_processor()


@helper
def pass_baton(baton: np.ndarray) -> None:
    """The first thing that a scoring kernel does, with BATON."""
    _update(baton.ctypes.data, "xchg", 0)


@helper
def await_baton(baton: np.ndarray) -> None:
    """The last thing that a scoring kernel does: wait a little, until no other thread is between two batches.

    Between batches a thread takes and drops the GIL many times. Two that do so together keep putting each other to
    sleep, and score a small model more slowly than one. The wait is bounded, since a holder may never come back.
    """
    for _ in range(_BATON_SPINS):
        if not _read(baton.ctypes.data) and not _update(baton.ctypes.data, "xchg", 1):
            return
