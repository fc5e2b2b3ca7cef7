"""A numeric target's slips: a few values many times the others' range away, such as 999999 for "unknown"."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.dataset import Dataset
from sqlmine.data.fences import ABSURD_IN_ANY_NUMBER, HANDFUL, fences_of
from sqlmine.data.labels import Labels

_SPANS = 10
_EXAMINED = 1000  # far rows
_MOST_ALIKE, _BY_CHANCE = 0.05, 0.01


class _Parted(NamedTuple):
    """The range of the targets within two fences, and the rows beyond them."""

    lowest: float
    highest: float
    far: int
    rows: np.ndarray  # the first of those
    values: np.ndarray

    def merged(self, other: "_Parted") -> "_Parted":
        rows, values = (np.append(*pair)[:_EXAMINED] for pair in zip(self[3:], other[3:], strict=True))
        lowest, highest = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return _Parted(lowest, highest, self.far + other.far, rows, values)


def without_slips(data: Dataset, notes: list[str]) -> Dataset:
    """One slip would outweigh every other row in a squared error, so each is read as the nearest usual value.

    Far values are sound if a feature tells their rows from the others, or if they are many and various.
    """
    found = parted = _part(data, _SPANS)
    if not found.far:
        return data
    if len(np.unique(found.values)) > HANDFUL:
        parted = _part(data, ABSURD_IN_ANY_NUMBER)
    if not parted.far or _explained(data, parted):
        notes.append(_sways(found.values[0]))
        return data
    notes.append(
        f"The target is far outside its usual range in {parted.far:,} rows, such as {parted.values[0]:g}. "
        "They were trained on as the nearest usual value, so predictions will not add up to a total that has them."
    )
    decode = partial(_drawn_in, data.labels.decode, parted.lowest, parted.highest)
    return replace(data, labels=replace(data.labels, decode=decode))


def slip_notes(data: Dataset) -> list[str]:
    """For a fit that must take the target as it is. It looks only at the sample."""
    sample = data.sample_target
    low, high = fences_of(sample, _SPANS)
    return [_sways(value) for value in sample[(sample < low) | (sample > high)][:1]]


def _sways(value: float) -> str:
    return f"The target {value:g} is far outside the usual range, and sways the fit. Filter it if it is wrong."


def _part(data: Dataset, spans: float) -> _Parted:
    work = partial(_part_rows, data.labels, *fences_of(data.sample_target, spans))
    return data.blocks.reduce(work, _Parted.merged, data.executor, data.labels.columns)


def _part_rows(labels: Labels, low: float, high: float, rows: pa.StructArray, start: int) -> _Parted:
    target = labels.of(rows)[0]
    far = np.flatnonzero((target < low) | (target > high))
    usual, first = np.delete(target, far) if len(far) else target, far[:_EXAMINED]
    lowest, highest = float(usual.min(initial=math.inf)), float(usual.max(initial=-math.inf))
    return _Parted(lowest, highest, len(far), start + first, target[first])


@np.errstate(over="ignore", invalid="ignore")
def _explained(data: Dataset, parted: _Parted) -> bool:
    """Whether the far rows share a rare category, or lie at one end of a number, as chance would not have them."""
    far, sample, count = data.inputs(parted.rows), data.summary.sample, len(parted.rows)
    usual = sample.take(np.flatnonzero((parted.lowest <= data.sample_target) & (data.sample_target <= parted.highest)))

    def unlikely(alike: np.ndarray, rows: int) -> bool:
        share = (np.count_nonzero(alike) + 1) / (usual.rows + 1)
        return bool(share <= _MOST_ALIKE and share**rows * (2 * len(far.numbers) + len(far.codes)) <= _BY_CHANCE)

    for own, others in zip(far.codes, usual.codes, strict=True):
        if (own >= 0).all() and unlikely(np.isin(others, own), count - len(np.unique(own))):
            return True
    for own, others in zip(far.numbers, usual.numbers, strict=True):
        known = others[~np.isnan(others)]
        if np.isnan(own).any() or not len(known) or (own == parted.values).all():  # one code may fill a whole row
            continue
        apart = max(own.min() - known.max(), known.min() - own.max()) >= np.ptp(known) and own[0] != known[0]
        if apart or unlikely(known >= own.min(), count) or unlikely(known <= own.max(), count):
            return True
    return False


def _drawn_in(decode: Callable[[pa.Array], np.ndarray], low: float, high: float, values: pa.Array) -> np.ndarray:
    return np.clip(decode(values), low, high)
