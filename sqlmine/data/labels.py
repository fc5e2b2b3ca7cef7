"""What training knows of a row beside its features: its target and its weight."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.reader import read_numbers


class Tally(NamedTuple):
    """Sums over some rows. A row is usable if its target is known and its weight is above 0."""

    known: int
    bad_weights: int  # of the known rows: NULL or negative
    counts: np.ndarray  # usable rows of each class; one count without classes
    weights: np.ndarray  # likewise
    total: float  # of a numeric target

    def merged(self, other: Tally) -> Tally:
        return Tally._make(map(add, self, other, strict=True))

    @property
    def usable(self) -> int:
        return int(self.counts.sum())


@dataclass(frozen=True)
class Labels:
    """Reads them from a block each time, so that no array over all the rows is needed."""

    target: str | None = None
    decode: Callable[[pa.Array], np.ndarray] = np.asarray  # the target's class codes or numbers, NaN where unknown
    classes: int = 0
    weight: str | None = None
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # training rows of each class
    factors: np.ndarray | None = None  # for each class, or one for all: they give the weights a mean of 1

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.target, self.weight) if name is not None]

    def of(self, rows: pa.StructArray) -> tuple[np.ndarray, np.ndarray | None]:
        """The targets (empty if there is none) and weights of usable rows."""
        target: np.ndarray = np.empty(0) if self.target is None else self.decode(rows.field(self.target))
        target = target.astype(np.int32) if self.classes else target
        if self.factors is None:
            return target, None
        return target, self._weights(rows) * self.factors.take(target if len(self.factors) > 1 else 0)

    def usable(self, rows: pa.StructArray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are, and every row's target, or 0."""
        actual = self._actual(rows)
        return ~np.isnan(actual) if self.weight is None else ~np.isnan(actual) & (self._weights(rows) > 0), actual

    def tally(self, rows: pa.StructArray, _: int = 0) -> Tally:
        actual, weights = self._actual(rows), None if self.weight is None else self._weights(rows)
        usable = ~np.isnan(actual)
        known, bad = int(np.count_nonzero(usable)), 0
        if weights is not None:
            bad, usable = int(np.count_nonzero(usable & ~(weights >= 0))), usable & (weights > 0)
        if not usable.all():
            actual, weights = actual[usable], None if weights is None else weights[usable]
        if not self.classes:
            weight = len(actual) if weights is None else weights.sum()
            with np.errstate(over="ignore", invalid="ignore"):  # the head refuses a total that is not finite
                total = float(actual.sum())
            return Tally(known, bad, np.array([len(actual)]), np.array([weight], np.float64), total)
        codes = actual.astype(np.intp)
        counts = np.bincount(codes, minlength=self.classes)
        return Tally(
            known, bad, counts, counts * 1.0 if weights is None else np.bincount(codes, weights, self.classes), 0.0
        )

    def _actual(self, rows: pa.StructArray) -> np.ndarray:
        return np.zeros(len(rows)) if self.target is None else self.decode(rows.field(self.target))

    def _weights(self, rows: pa.StructArray) -> np.ndarray:
        return np.ones(len(rows)) if self.weight is None else read_numbers(rows.field(self.weight), self.weight)
