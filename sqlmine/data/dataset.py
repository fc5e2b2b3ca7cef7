"""Blocks seen through an encoding: the rows that a learner fits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from sqlmine.data.blocks import Blocks
from sqlmine.data.encoding import Encoding
from sqlmine.data.executor import Executor
from sqlmine.data.inputs import Inputs
from sqlmine.data.reader import Reader
from sqlmine.data.sampling import with_every_class

Result = TypeVar("Result")

_PIECE_CELLS = 1 << 19  # a piece's numbers stay in the processor's cache while they are used
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1 << 21


class Summary(NamedTuple):
    """What is known of each row of `Inputs.numbers` before any fitting."""

    lowest: np.ndarray  # NaN if no value is known
    highest: np.ndarray
    has_unknown: np.ndarray
    sample: Inputs
    sample_rows: np.ndarray

    def narrowed(self, numbers: np.ndarray, categories: np.ndarray) -> "Summary":
        sample = Inputs(self.sample.numbers[numbers], self.sample.codes[categories])
        return Summary(self.lowest[numbers], self.highest[numbers], self.has_unknown[numbers], sample, self.sample_rows)


class Cases(NamedTuple):
    """Some training rows, with all that a learner knows of them."""

    inputs: Inputs
    target: np.ndarray  # empty without a target
    weights: np.ndarray | None


@dataclass(frozen=True)
class Rows:
    blocks: Blocks
    encoding: Encoding
    executor: Executor

    def __len__(self) -> int:
        return self.blocks.rows

    def map(self, work: Callable[[Inputs, slice], Result]) -> list[Result]:
        """Call `work(inputs, rows)` on each piece of the rows. Pieces do not depend on the thread count."""
        return list(self.each(work))

    def each(self, work: Callable[[Inputs, slice], Result]) -> Iterator[Result]:
        """Like `map`, holding only a few results at a time."""
        size = max(512, _PIECE_CELLS // (self.encoding.numbers + len(self.encoding.vocabularies) + 1))
        pieces, readers = [], {}
        for block, start in zip(self.blocks, self.blocks.starts.tolist(), strict=False):
            if block.type not in readers:
                children = [block.type.get_field_index(feature.name) for feature in self.encoding.features]
                readers[block.type] = Reader(self.encoding, [f.type for f in block.type], children, forgiving=True)
            pieces += [(readers[block.type], block[at : at + size], start + at) for at in range(0, len(block), size)]

        def read(piece: tuple[Reader, pa.StructArray, int]) -> Result:
            reader, rows, start = piece
            return work(reader.read(rows), slice(start, start + len(rows)))

        return self.executor.each(read, pieces)

    def inputs(self, rows: np.ndarray) -> Inputs:
        """Some rows, given in rising order."""
        pieces = Rows(self.blocks.take(rows, self.executor), self.encoding, self.executor).map(lambda inputs, _: inputs)
        return Inputs(*map(np.hstack, zip(*pieces, strict=True)))

    def summarize(self, seed: int) -> Summary:
        size = min(len(self), _SAMPLE_ROWS, max(2000, _SAMPLE_CELLS // (self.encoding.numbers + 1)))
        sampled = np.sort(np.random.default_rng(seed).choice(len(self), size, replace=False))

        def extremes(inputs: Inputs, _: slice) -> tuple[np.ndarray, ...]:
            lowest, highest = inputs.numbers.min(axis=1), inputs.numbers.max(axis=1)
            has_unknown = np.isnan(lowest)
            for number in np.flatnonzero(has_unknown):
                values = inputs.numbers[number]
                lowest[number], highest[number] = np.fmin.reduce(values), np.fmax.reduce(values)
            return lowest, highest, has_unknown

        numeric = Encoding([feature for feature in self.encoding.features if feature.kind != "category"])
        lowest, highest, has_unknown = zip(*Rows(self.blocks, numeric, self.executor).map(extremes), strict=True)
        sample = self.inputs(sampled)
        return Summary(np.fmin.reduce(lowest), np.fmax.reduce(highest), np.any(has_unknown, axis=0), sample, sampled)


@dataclass(frozen=True)
class Dataset(Rows):
    summary: Summary
    target: np.ndarray  # a class code or a number for each row
    classes: int  # 0 for regression
    weights: np.ndarray | None  # row and class weights together, with mean 1
    seed: int

    def reduce(self, work: Callable[[Cases], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """A partial result for each piece of the rows, merged in order. `work` depends on nothing but its arguments."""
        return reduce(merge, self.each(lambda inputs, rows: work(self._cases(inputs, rows))))

    def sample(self, limit: int) -> Cases:
        """All the rows, or about `limit` of them in their order, chosen by the seed, with every class among them."""
        rows = np.arange(len(self))
        if len(self) > limit:
            rows = np.sort(np.random.default_rng([self.seed, 1]).choice(len(self), limit, replace=False))
            if self.classes:
                rows = with_every_class(rows, self.target)
        return self._cases(self.inputs(rows), rows)

    def keeping(self, features: list[str]) -> "Dataset":
        """The same rows with only some of the features."""
        kept, widths = np.array([(f.name in features, f.width) for f in self.encoding.features]).T
        summary = self.summary.narrowed(np.repeat(kept, widths) > 0, kept[widths == 0] > 0)
        return replace(
            self, encoding=Encoding([f for f in self.encoding.features if f.name in features]), summary=summary
        )

    def _cases(self, inputs: Inputs, rows: slice | np.ndarray) -> Cases:
        target = self.target[rows] if len(self.target) else self.target
        return Cases(inputs, target, None if self.weights is None else self.weights[rows])
