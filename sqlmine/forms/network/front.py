"""A front is the layers that read an image or a sequence. Its outputs are the first inputs of the dense layers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from sqlmine.data.kernels import kernel
from sqlmine.data.machine import address, aligned_zeros
from sqlmine.forms.network.blocks import GROUP_ROWS, copy_rows
from sqlmine.forms.network.channels import COUNT
from sqlmine.forms.network.convolution import Convolutions, convolve
from sqlmine.forms.network.gru import Gru, recur
from sqlmine.forms.network.product import ROW_MULTIPLE

Front = Convolutions | Gru

MAX_ROOM = 1 << 28  # floats that one thread works in
_STRETCH_CELLS = 1 << 17  # stay in the cache between the front and the dense layers


class Samples(NamedTuple):
    """Example i goes with the values of span i."""

    examples: np.ndarray
    values: np.ndarray
    spans: np.ndarray


def by_kind(helpers: dict[type, Any]) -> Any:
    """For kernels: the helper for the class of its first argument. Only the kind that is used gets compiled."""

    def chosen(*arguments: Any) -> None: ...

    options = next(iter(helpers.values())).targetoptions
    overload(chosen, options, strict=False)(lambda front, *_: helpers[front.instance_class].py_func)
    return chosen


_forward = by_kind({Convolutions: convolve, Gru: recur})


@kernel
def feed(
    front: Front,
    weights: np.ndarray,
    samples: Samples,
    chosen: np.ndarray,
    spans: np.ndarray,
    room: np.ndarray,
    keep: bool,
    out: np.ndarray,
) -> None:
    """For each chosen sample, write the front's outputs and then its example. `spans` gets the last group's."""
    width = samples.examples.shape[1]
    step = front.outputs + width
    for first in range(0, len(chosen), GROUP_ROWS):
        rows = min(GROUP_ROWS, len(chosen) - first)
        for r in range(rows):
            sample, at = chosen[first + r], (first + r) * step + front.outputs
            spans[r, 0], spans[r, 1] = samples.spans[sample, 0], samples.spans[sample, 1]
            copy_rows(address(out, at), width, address(samples.examples, sample * width), width, np.int64(1), width)
        values = address(samples.values, 0)
        _forward(front, address(weights, 0), values, spans[:rows], room, keep, address(out, first * step), step)


def new_spans() -> np.ndarray:
    return np.zeros((GROUP_ROWS, 2), np.int64)


class Feeder:
    """Runs a front a stretch of rows at a time, for one thread."""

    def __init__(self, front: Front, weights: np.ndarray, example_width: int, work: float = 1.0) -> None:
        self._front, self._weights, self._spans = front, weights, new_spans()
        width = front.outputs + example_width
        self._size = GROUP_ROWS * max(1, int(min(_STRETCH_CELLS / width, 1e10 / work)) // GROUP_ROWS)
        self._room = aligned_zeros(front.room())
        self._rows = aligned_zeros((self._size + ROW_MULTIPLE) * width).reshape(-1, width)

    def stretches(self, samples: Samples) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of the samples, and rows that start with theirs. Sequences of like length go together."""
        order = np.argsort(samples.spans[:, COUNT], kind="stable")
        for first in range(0, len(order), self._size):
            chosen = order[first : first + self._size]
            feed(self._front, self._weights, samples, chosen, self._spans, self._room, False, self._rows.ravel())
            yield chosen, self._rows
