"""Blocks seen through an encoding: the rows that a learner fits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from sqlmine.data.blocks import Blocks, Run, Work
from sqlmine.data.encoding import Encoding
from sqlmine.data.executor import Executor
from sqlmine.data.inputs import Inputs
from sqlmine.data.labels import Labels
from sqlmine.data.pages import Page, Pages
from sqlmine.data.reader import Reader

Result = TypeVar("Result")
_Extremes = tuple[np.ndarray, np.ndarray, np.ndarray]

_PIECE_CELLS = 1 << 19  # a piece's numbers stay in the processor's cache while they are used
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1 << 21
_FEWEST_OF_A_CLASS = 5  # in a sample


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


def weights_of(cases: Cases) -> np.ndarray:
    return np.ones(cases.inputs.rows) if cases.weights is None else cases.weights


@dataclass(frozen=True)
class Rows:
    blocks: Blocks
    encoding: Encoding
    executor: Executor

    def __len__(self) -> int:
        return self.blocks.rows

    def map(self, work: Callable[[Inputs, slice], Result]) -> list[Result]:
        """Call `work(inputs, rows)` on each piece of the rows, in this process. Pieces do not depend on threads."""
        return list(self.each(work))

    def each(self, work: Callable[[Inputs, slice], Result]) -> Iterator[Result]:
        """Like `map`, holding only a few results at a time."""
        read = Reading(self.encoding)

        def of_piece(rows: pa.StructArray, start: int) -> Result:
            return work(read(rows), slice(start, start + len(rows)))

        return self.blocks.local().each(of_piece, self.executor, size=self._piece_rows)

    def inputs(self, rows: np.ndarray) -> Inputs:
        """Some rows, given in rising order."""
        return Rows(self.blocks.take(rows, self.executor), self.encoding, self.executor)._whole()

    def summarize(self, seed: int) -> Summary:
        size = min(len(self), _SAMPLE_ROWS, max(2000, _SAMPLE_CELLS // (self.encoding.numbers + 1)))
        sampled = np.sort(np.random.default_rng(seed).choice(len(self), size, replace=False))
        numeric = replace(self, encoding=Encoding([f for f in self.encoding.features if f.kind != "category"]))
        work = partial(_extremes, Reading(numeric.encoding))
        extremes = self.blocks.reduce(work, _widened, self.executor, size=numeric._piece_rows)
        return Summary(*extremes, self.inputs(sampled), sampled)

    @property
    def _piece_rows(self) -> int:
        return max(512, _PIECE_CELLS // (self.encoding.numbers + len(self.encoding.vocabularies) + 1))

    def _whole(self) -> Inputs:
        return Inputs(*map(np.hstack, zip(*self.each(lambda inputs, _: inputs), strict=True)))


@dataclass(frozen=True)
class Dataset(Rows):
    """`reduce`, `derive`, `sample` and `cases` work at any size, and on a cluster. `target` needs all rows here."""

    summary: Summary
    labels: Labels
    seed: int

    @property
    def classes(self) -> int:
        """0 for regression."""
        return self.labels.classes

    @property
    def weighted(self) -> bool:
        return self.labels.factors is not None

    @property
    def target(self) -> np.ndarray:
        """A class code or a number for each row; empty without a target."""
        return np.empty(0) if self.labels.target is None else self._labelled[0]

    @property
    def weights(self) -> np.ndarray | None:
        """Row and class weights together, with mean 1."""
        return self._labelled[1] if self.weighted else None

    def reduce(self, work: Callable[[Cases], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """A partial result for each piece of the rows, merged in order. `work` depends on nothing but its arguments."""
        return self.reduce_numbered(partial(_unnumbered, work), merge)

    def reduce_numbered(
        self, work: Callable[[Cases, int], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Like `reduce`, with the number of each piece's first row."""
        return self.blocks.reduce(self._on_cases(work), merge, self.executor, size=self._piece_rows)

    def reduce_labels(
        self, work: Callable[[np.ndarray, np.ndarray | None], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Like `reduce`, reading only the targets and weights."""
        return self.blocks.reduce(partial(_of_labels, work, self.labels), merge, self.executor, self.labels.columns)

    def derive(self, work: Callable[[Iterator[Cases], range], Page], rows: int = 0) -> Pages[Page]:
        """A page for each run of about so many rows. `work` gets the run's pieces, and the numbers of its rows."""
        of_run = partial(_of_run, work, self._on_cases(_itself), self._piece_rows)
        return self.blocks.runs(self.executor, rows).map(of_run)

    def each_piece(self, work: Callable[[Cases, slice], Result]) -> Iterator[Result]:
        """Like `each`, with the rows' targets and weights."""
        of_piece = self._on_cases(lambda cases, start: work(cases, slice(start, start + cases.inputs.rows)))
        return self.blocks.local().each(of_piece, self.executor, size=self._piece_rows)

    def cases(self, rows: np.ndarray) -> Cases:
        """Some rows, given in rising order."""
        taken = replace(self, blocks=self.blocks.take(rows, self.executor))
        return Cases(taken._whole(), taken.target, taken.weights)

    def targets_of(self, rows: np.ndarray) -> np.ndarray:
        return replace(self, blocks=self.blocks.take(rows, self.executor, self.labels.columns)).target

    def sample(self, limit: int) -> Cases:
        """All the rows, or about `limit` of them in their order, chosen by the seed, with every class among them."""
        if len(self) <= limit:
            return self.cases(np.arange(len(self)))
        rows = np.sort(np.random.default_rng([self.seed, 1]).choice(len(self), limit, replace=False))
        if self.classes:
            found = np.bincount(self.targets_of(rows), minlength=self.classes)
            if len(rare := np.flatnonzero(found < np.minimum(self.labels.counts, _FEWEST_OF_A_CLASS))):
                work = partial(_firsts, self.labels, rare)
                firsts = self.blocks.reduce(work, _earliest, self.executor, self.labels.columns)
                rows = np.unique(np.concatenate([rows, *firsts]))
        return self.cases(rows)

    def keeping(self, features: list[str]) -> "Dataset":
        """The same rows with only some of the features."""
        kept, widths = np.array([(f.name in features, f.width) for f in self.encoding.features]).T
        summary = self.summary.narrowed(np.repeat(kept, widths) > 0, kept[widths == 0] > 0)
        encoding = Encoding([f for f in self.encoding.features if f.name in features])
        return replace(self, encoding=encoding, summary=summary)

    def release(self) -> None:
        """Let go of the rows, once a learner has its own copy. `target` and `weights` stay only if they were read."""
        self.blocks.release()

    def _on_cases(self, work: Callable[[Cases, int], Result]) -> Work[Result]:
        return partial(_of_cases, work, Reading(self.encoding), self.labels)

    @cached_property
    def _labelled(self) -> tuple[np.ndarray, np.ndarray]:
        target = np.empty(len(self) * (self.labels.target is not None), np.int32 if self.classes else np.float64)
        weights = np.empty(len(self) * self.weighted)

        def fill(rows: pa.StructArray, start: int) -> None:
            for whole, part in zip((target, weights), self.labels.of(rows), strict=True):
                if part is not None and len(part):
                    whole[start : start + len(rows)] = part

        if len(target) or len(weights):
            list(self.blocks.local().each(fill, self.executor, self.labels.columns))
        return target, weights


class Reading:
    """Reads rows of any block. Blocks differ in their types, where some are narrowed."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self._readers = encoding, dict[pa.DataType, Reader]()

    def __call__(self, rows: pa.StructArray) -> Inputs:
        if (kind := rows.type) not in self._readers:
            children = [kind.get_field_index(feature.name) for feature in self._encoding.features]
            self._readers[kind] = Reader(self._encoding, [field.type for field in kind], children, forgiving=True)
        return self._readers[kind].read(rows)


def _unnumbered(work: Callable[[Cases], Result], cases: Cases, _: int) -> Result:
    return work(cases)


def _of_cases(
    work: Callable[[Cases, int], Result], read: Reading, labels: Labels, rows: pa.StructArray, start: int
) -> Result:
    return work(Cases(read(rows), *labels.of(rows)), start)


def _of_labels(work: Callable[..., Result], labels: Labels, rows: pa.StructArray, _: int) -> Result:
    return work(*labels.of(rows))


def _itself(cases: Cases, _: int) -> Cases:
    return cases


def _of_run(work: Callable[[Iterator[Cases], range], Page], of_piece: Work[Cases], size: int, run: Run) -> Page:
    return work(run.blocks.each(of_piece, size=size), range(run.first, run.first + run.blocks.rows))


def _extremes(read: Reading, rows: pa.StructArray, _: int) -> _Extremes:
    numbers = read(rows).numbers
    lowest, highest = numbers.min(axis=1), numbers.max(axis=1)
    has_unknown = np.isnan(lowest)
    for number in np.flatnonzero(has_unknown):
        lowest[number], highest[number] = np.fmin.reduce(numbers[number]), np.fmax.reduce(numbers[number])
    return lowest, highest, has_unknown


def _widened(one: _Extremes, other: _Extremes) -> _Extremes:
    return np.fmin(one[0], other[0]), np.fmax(one[1], other[1]), one[2] | other[2]


def _firsts(labels: Labels, classes: np.ndarray, rows: pa.StructArray, start: int) -> list[np.ndarray]:
    target = labels.of(rows)[0]
    return [start + np.flatnonzero(target == code)[:_FEWEST_OF_A_CLASS] for code in classes]


def _earliest(one: list[np.ndarray], other: list[np.ndarray]) -> list[np.ndarray]:
    return [np.concatenate(pair)[:_FEWEST_OF_A_CLASS] for pair in zip(one, other, strict=True)]
