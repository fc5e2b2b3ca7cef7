"""Blocks seen through an encoding: the rows that a learner fits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.blocks import Blocks, LocalBlocks, Run, Work
from sqlmine.data.encoding import Encoding
from sqlmine.data.executor import Executor
from sqlmine.data.inputs import Inputs
from sqlmine.data.labels import Labels
from sqlmine.data.pages import Pages
from sqlmine.data.reading import InPlace, Reading, addresses_of, extremes_of, piece_rows
from sqlmine.data.sampling import some_rows

_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1 << 21
_FEWEST_OF_A_CLASS = 5  # in a sample


class Summary(NamedTuple):
    """What is known of each row of `Inputs.numbers` before any fitting."""

    lowest: np.ndarray  # NaN if no value is known
    highest: np.ndarray
    has_unknown: np.ndarray
    sample: Inputs
    sample_rows: np.ndarray

    def narrowed(self, numbers: np.ndarray, categories: np.ndarray) -> Summary:
        sample = Inputs(self.sample.numbers[numbers], self.sample.codes[categories])
        return Summary(self.lowest[numbers], self.highest[numbers], self.has_unknown[numbers], sample, self.sample_rows)


class Cases(NamedTuple):
    """Some training rows, with all that a learner knows of them."""

    inputs: Inputs
    target: np.ndarray  # empty without a target
    weights: np.ndarray | None


class Piece(NamedTuple):
    """Cases for a kernel, whose numbers are left where they lie. It is valid only in the call that it is given to."""

    rows: int
    numbers: np.ndarray  # int64 [numbers]: addresses, for `reading.columns_at`
    codes: np.ndarray
    target: np.ndarray
    weights: np.ndarray  # empty if all are 1

    @classmethod
    def of(cls, cases: Cases) -> Piece:
        inputs, weights = cases.inputs, np.empty(0) if cases.weights is None else cases.weights
        return cls(inputs.rows, addresses_of(inputs.numbers), inputs.codes, cases.target, weights)

    def unlabelled(self) -> Piece:
        return self._replace(target=np.empty(0))


def weights_of(cases: Cases) -> np.ndarray:
    return np.ones(cases.inputs.rows) if cases.weights is None else cases.weights


@dataclass(frozen=True)
class Rows:
    blocks: Blocks
    encoding: Encoding
    executor: Executor

    def __len__(self) -> int:
        return self.blocks.rows

    def map[Result](self, work: Callable[[Inputs, slice], Result]) -> list[Result]:
        """Call `work(inputs, rows)` on each piece of the rows, in this process. Pieces do not depend on threads."""
        return list(self.each(work))

    def each[Result](self, work: Callable[[Inputs, slice], Result]) -> Iterator[Result]:
        """Like `map`, holding only a few results at a time."""
        read = Reading(self.encoding)

        def of_piece(rows: pa.StructArray, start: int) -> Result:
            return work(read(rows), slice(start, start + len(rows)))

        return self.blocks.local().each(of_piece, self.executor, size=self._piece_rows)

    def inputs(self, rows: np.ndarray) -> Inputs:
        """Some rows, given in rising order."""
        return Rows(self.blocks.take(rows, self.executor), self.encoding, self.executor)._whole()

    def summarize(self, seed: int) -> Summary:
        size = min(_SAMPLE_ROWS, max(2000, _SAMPLE_CELLS // (self.encoding.numbers + 1)))
        sampled = some_rows(len(self), size, np.random.default_rng(seed))
        numeric = Encoding([f for f in self.encoding.features if f.kind != "category"])
        read = InPlace(numeric, np.ones(numeric.numbers, bool))
        extremes = self.blocks.reduce(partial(extremes_of, read), _widened, self.executor, size=read.piece_rows)
        return Summary(extremes[0], extremes[1], extremes[2] > 0, self.inputs(sampled), sampled)

    @property
    def _piece_rows(self) -> int:
        return piece_rows(self.encoding)

    def _whole(self) -> Inputs:
        def fill(inputs: Inputs, rows: slice) -> None:
            numbers[:, rows], codes[:, rows] = inputs

        numbers = np.empty((self.encoding.numbers, len(self)))
        codes = np.empty((len(self.encoding.vocabularies), len(self)), np.int32)
        self.map(fill)
        return Inputs(numbers, codes)


@dataclass(frozen=True)
class Dataset(Rows):
    """`reduce`, `derive`, `sample` and `cases` work at any size, and on a cluster. `target` needs all rows here."""

    summary: Summary
    labels: Labels
    seed: int
    keep_extremes: bool = False  # the user vouches that no value is a slip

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

    @cached_property
    def sample_target(self) -> np.ndarray:
        """Of the summary's sample."""
        return self.targets_of(self.summary.sample_rows)

    def reduce[Result](self, work: Callable[[Cases], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """A partial result for each piece of the rows, merged in order. `work` depends on nothing but its arguments."""
        return self.reduce_numbered(partial(_unnumbered, work), merge)

    def reduce_numbered[Result](
        self, work: Callable[[Cases, int], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Like `reduce`, with the number of each piece's first row."""
        return self.blocks.reduce(self._on_cases(work), merge, self.executor, size=self._piece_rows)

    def reduce_in_place[Result](
        self, work: Callable[[Piece], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Like `reduce`, for work so light that copying the numbers would be much of it."""
        read = InPlace(self.encoding, ~self.summary.has_unknown)
        of_piece = partial(_of_piece, work, read, self.labels)
        return self.blocks.reduce(of_piece, merge, self.executor, size=read.piece_rows)

    def reduce_labels[Result](
        self, work: Callable[[np.ndarray, np.ndarray | None], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Like `reduce`, reading only the targets and weights."""
        return self.blocks.reduce(partial(_of_labels, work, self.labels), merge, self.executor, self.labels.columns)

    def derive[Page](self, work: Callable[[Iterator[Cases], range], Page], rows: int = 0) -> Pages[Page]:
        """A page for each run of about so many rows. `work` gets the run's pieces, and the numbers of its rows."""
        of_run = partial(_of_run, work, self._on_cases(_itself), self._piece_rows)
        return self.blocks.runs(self.executor, rows).map(of_run)

    def each_piece[Result](self, work: Callable[[Cases, slice], Result]) -> Iterator[Result]:
        """Like `each`, with the rows' targets and weights."""
        of_piece = self._on_cases(lambda cases, start: work(cases, slice(start, start + cases.inputs.rows)))
        return self.blocks.local().each(of_piece, self.executor, size=self._piece_rows)

    def cases(self, rows: np.ndarray) -> Cases:
        """Some rows, given in rising order."""
        here = len(rows) == len(self) and isinstance(self.blocks, LocalBlocks)
        taken = replace(self, blocks=self.blocks if here else self.blocks.take(rows, self.executor))
        return Cases(taken._whole(), taken.target, taken.weights)

    def targets_of(self, rows: np.ndarray) -> np.ndarray:
        return replace(self, blocks=self.blocks.take(rows, self.executor, self.labels.columns)).target

    def sample(self, limit: int) -> Cases:
        """All the rows, or about `limit` of them in their order, chosen by the seed, with every class among them."""
        if len(self) <= limit:
            return self.cases(np.arange(len(self)))
        rows = some_rows(len(self), limit, np.random.default_rng([self.seed, 1]))
        if self.classes:
            found = np.bincount(self.targets_of(rows), minlength=self.classes)
            if len(rare := np.flatnonzero(found < np.minimum(self.labels.counts, _FEWEST_OF_A_CLASS))):
                work = partial(_firsts, self.labels, rare)
                firsts = self.blocks.reduce(work, _earliest, self.executor, self.labels.columns)
                rows = np.unique(np.concatenate([rows, *firsts]))
        return self.cases(rows)

    def keeping(self, features: list[str]) -> Dataset:
        """The same rows with only some of the features."""
        kept = np.array([f.name in features for f in self.encoding.features])
        summary = self.summary.narrowed(*self.encoding.inputs_of(kept))
        encoding = Encoding([f for f in self.encoding.features if f.name in features])
        return replace(self, encoding=encoding, summary=summary)

    def release(self) -> None:
        """Let go of the rows, once a learner has its own copy. `target` and `weights` stay only if they were read."""
        self.blocks.release()

    def _on_cases[Result](self, work: Callable[[Cases, int], Result]) -> Work[Result]:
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


def _of_piece[Result](
    work: Callable[[Piece], Result], read: InPlace, labels: Labels, rows: pa.StructArray, _: int
) -> Result:
    target, weights = labels.of(rows)
    with read(rows) as inputs:
        return work(Piece(len(rows), *inputs, target, np.empty(0) if weights is None else weights))


def _unnumbered[Result](work: Callable[[Cases], Result], cases: Cases, _: int) -> Result:
    return work(cases)


def _of_cases[Result](
    work: Callable[[Cases, int], Result], read: Reading, labels: Labels, rows: pa.StructArray, start: int
) -> Result:
    return work(Cases(read(rows), *labels.of(rows)), start)


def _of_labels[Result](work: Callable[..., Result], labels: Labels, rows: pa.StructArray, _: int) -> Result:
    return work(*labels.of(rows))


def _itself(cases: Cases, _: int) -> Cases:
    return cases


def _of_run[Page](work: Callable[[Iterator[Cases], range], Page], of_piece: Work[Cases], size: int, run: Run) -> Page:
    return work(run.blocks.each(of_piece, size=size), range(run.first, run.first + run.blocks.rows))


def _widened(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.vstack([np.fmin(one[:1], other[:1]), np.fmax(one[1:], other[1:])])


def _firsts(labels: Labels, classes: np.ndarray, rows: pa.StructArray, start: int) -> list[np.ndarray]:
    target = labels.of(rows)[0]
    return [start + np.flatnonzero(target == code)[:_FEWEST_OF_A_CLASS] for code in classes]


def _earliest(one: list[np.ndarray], other: list[np.ndarray]) -> list[np.ndarray]:
    return [np.concatenate(pair)[:_FEWEST_OF_A_CLASS] for pair in zip(one, other, strict=True)]
