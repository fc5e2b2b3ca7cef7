"""From `Inputs` to the scaled values of an image or a sequence."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.inputs import ABSENT, Inputs
from sqlmine.data.kernels import helper, kernel
from sqlmine.errors import SqlmineError
from sqlmine.forms.network.scaling import Scaling, fill_tile

FIRST, COUNT = range(2)  # a row's span: where its values start, and its pixels or steps
_ROWS = 64


class Channels(NamedTuple):
    """The numbers from `first` on are `lists` equal parts. Each has some of the channels at each position."""

    scaling: Scaling  # an input for each channel
    first: int
    lists: int
    pixels: int  # 0 for a sequence, which ends at its last known value

    @property
    def size(self) -> int:
        return len(self.scaling.numbers)

    def read(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """All the rows' values end to end with the channels innermost, and each row's span."""
        each = self.size // self.lists
        part = self.pixels * each or (len(inputs.numbers) - self.first) // self.lists
        places = self.first + np.add.outer(np.arange(self.lists) * part, np.arange(each)).ravel()
        counts = np.full(inputs.rows, self.pixels)
        if not self.pixels:
            if each > 1:
                _require_whole_steps(inputs.numbers[self.first : self.first + part], each)
            _count_steps(inputs.numbers, places, each, part // each, counts)
        values, scaling = np.empty(counts.sum() * self.size, np.float32), self.scaling._replace(numbers=places)
        _read_values(scaling, *inputs, each, spans := spans_of(counts, self.size), scaling.new_tile(), values)
        return values, spans


def spans_of(counts: np.ndarray, channels: int) -> np.ndarray:
    return np.column_stack([(np.cumsum(counts) - counts) * channels, counts])


def _require_whole_steps(numbers: np.ndarray, each: int) -> None:
    lengths = np.count_nonzero(numbers.view(np.int64) != ABSENT.view(np.int64), axis=0)
    given = (lengths < len(numbers)) | ~np.isnan(numbers).all(axis=0)
    if (wrong := lengths[given & (lengths % each > 0)]).size:
        raise SqlmineError(
            f"a sequence holds {wrong[0]:,} numbers, and the shape takes {each:,} for each step. "
            "Complete its last step, with NULL for what is unknown."
        )


@helper
def longest(spans: np.ndarray) -> int:
    most = 0
    for r in range(len(spans)):
        most = spans[r, COUNT] if spans[r, COUNT] > most else most
    return most


@kernel
def _count_steps(numbers: np.ndarray, places: np.ndarray, each: int, steps: int, counts: np.ndarray) -> None:
    for step in range(steps):
        for place in places:
            values = numbers[place + step * each]
            for r in range(len(counts)):
                counts[r] = step + 1 if values[r] == values[r] else counts[r]


@kernel
def _read_values(
    scaling: Scaling,
    numbers: np.ndarray,
    codes: np.ndarray,
    each: int,
    spans: np.ndarray,
    tile: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, len(spans), _ROWS):
        some = spans[first : first + _ROWS]
        for position in range(longest(some)):
            fill_tile(scaling, numbers[position * each :], codes, first, len(some), tile)
            for c in range(len(tile)):
                for r in range(len(some)):
                    if position < some[r, COUNT]:
                        out[some[r, FIRST] + position * len(tile) + c] = tile[c, r]
