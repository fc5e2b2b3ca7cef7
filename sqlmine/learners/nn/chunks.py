"""A network's examples in chunks, each a random sample of them all, so that training can hold one at a time.

It takes two passes, like an external sort. Rows are shuffled in runs as they arrive, and each chunk then takes its
share of every run. Sizes follow from the table alone, so the model is the same whether or not a chunk is on disk.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.data.kernels import kernel
from sqlmine.data.machine import address
from sqlmine.data.spill import Spill
from sqlmine.forms.network.blocks import copy_rows
from sqlmine.forms.network.channels import COUNT, FIRST, spans_of
from sqlmine.forms.network.examples import WEIGHT
from sqlmine.forms.network.front import Samples
from sqlmine.forms.network.product import ROW_MULTIPLE

# In floats. Past 8 GB of examples, runs grow with the root of their total, so that a share stays worth a read.
LEAST_RUN, _LEAST_SHARE = 1 << 23, 1 << 15
_PAGE = 1024


class Part(NamedTuple):
    """Some rows of some samples."""

    open: Callable[[], Samples]
    rows: np.ndarray


class Chunk:
    """Its examples are followed by ROW_MULTIPLE rows of zeros, which kernels may read."""

    def __init__(self, samples: Samples, spill: Spill) -> None:
        self.rows = len(samples.examples) - ROW_MULTIPLE
        self.weight = samples.examples[:, WEIGHT].sum(dtype=np.float64)
        self.positions, self.longest = samples.spans[:, COUNT].sum(), samples.spans[:, COUNT].max(initial=0)
        self._arrays = [spill.keep_array(array) for array in samples]

    def open(self) -> Samples:
        """From disk, only the pages that are used take memory, and only while the result is held."""
        return Samples(*(array.open() for array in self._arrays))

    def load(self) -> Samples:
        """Like `open`, but reads the pages in order, which a disk does far faster than the order of training."""
        samples = self.open()
        for array, kept in zip(samples, self._arrays, strict=True):
            if kept.spilled:
                array.ravel()[::_PAGE].sum()
        return samples


class Pile:
    """Collects rows into shuffled runs. `floats` is about how many it will be given."""

    def __init__(self, channels: int, floats: int, random: np.random.Generator, executor: Executor) -> None:
        self._channels, self._random, self._executor = channels, random, executor
        self._run_floats = max(LEAST_RUN, math.isqrt(floats * _LEAST_SHARE))
        self._runs: list[Chunk] = []
        self._parts: list[Part] = []
        self._waiting = 0

    def add(self, samples: Samples, rows: np.ndarray) -> None:
        if len(rows):
            self._parts.append(Part(lambda: samples, rows))
            self._waiting += samples.examples.size + samples.values.size
        if self._waiting >= self._run_floats:
            self._end_run()

    def runs(self) -> list[Chunk]:
        """Empties the pile."""
        self._end_run()
        runs, self._runs = self._runs, []
        return runs

    def chunks(self, batch_size: int) -> list[Chunk]:
        """Empties the pile. All chunks but the last hold whole batches."""
        if len(runs := self.runs()) == 1:
            return runs
        chunks, sizes = [], np.array([run.rows for run in runs])
        rows, left = batch_size * math.ceil(sizes.sum() / len(runs) / batch_size), sizes.copy()
        while total := left.sum():
            shares = np.diff(np.cumsum(left) * min(rows, total) // total, prepend=0)
            cuts = zip(runs, sizes - left, shares, strict=True)
            chunks.append(self._shuffled([Part(run.open, first + np.arange(n)) for run, first, n in cuts if n]))
            left -= shares
        return chunks

    def _end_run(self) -> None:
        if self._parts:
            self._runs.append(self._shuffled(self._parts))
        self._parts, self._waiting = [], 0

    def _shuffled(self, parts: list[Part]) -> Chunk:
        places = self._random.permutation(sum(len(part.rows) for part in parts))
        return Chunk(gathered(parts, places, self._channels, self._executor.map), self._executor.spill)


def gathered(
    parts: Sequence[Part], places: np.ndarray, channels: int, each: Callable[..., Iterable[None]] = map
) -> Samples:
    """A copy of the parts' rows, of which the i-th goes to `places[i]`. Without a front there are no `channels`."""
    counts = np.empty(len(places) * (channels > 0), np.int64)
    if channels:
        counts[places] = np.concatenate([part.open().spans[part.rows, COUNT] for part in parts])
    examples = np.empty((len(places) + ROW_MULTIPLE, parts[0].open().examples.shape[1]), np.float32)
    examples[len(places) :] = 0
    out = Samples(examples, np.empty(counts.sum() * channels, np.float32), spans_of(counts, channels))
    own_places = np.split(places, np.cumsum([len(part.rows) for part in parts[:-1]], dtype=np.int64))
    list(each(partial(_copy_part, channels, out), zip(parts, own_places, strict=True)))
    return out


def _copy_part(channels: int, out: Samples, placed: tuple[Part, np.ndarray]) -> None:
    part, places = placed
    _copy_samples(part.open(), part.rows, channels, out, places)


@kernel
def _copy_samples(source: Samples, rows: np.ndarray, channels: int, out: Samples, places: np.ndarray) -> None:
    width, one = out.examples.shape[1], np.int64(1)
    for i in range(len(rows)):
        row, place = rows[i], places[i]
        copy_rows(address(out.examples, place * width), width, address(source.examples, row * width), width, one, width)
        if channels:
            target, found = (
                address(out.values, out.spans[place, FIRST]),
                address(source.values, source.spans[row, FIRST]),
            )
            copy_rows(target, one, found, one, source.spans[row, COUNT] * channels, one)
