"""What becomes of a numeric target's slips."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.dataset import Dataset
from sqlmine.data.labels import Labels
from sqlmine.data.slips import Usual, are_few

_ABSURD = 1000  # spans. A feature's slip needs fewer, but a changed target changes what is predicted.
_EXAMINED = 1000  # rows
_MOST_ALIKE, _BY_CHANCE = 0.05, 0.01


class _Slips(NamedTuple):
    total: int
    rows: np.ndarray  # the first of them
    values: np.ndarray

    def merged(self, other: _Slips) -> _Slips:
        rows, values = (np.append(*pair)[:_EXAMINED] for pair in zip(self[1:], other[1:], strict=True))
        return _Slips(self.total + other.total, rows, values)


def without_slips(data: Dataset, notes: list[str], mend: bool) -> Dataset:
    """One slip would outweigh every other row in a squared error, so `mend` reads each as the nearest usual value.

    They are sound if a feature tells their rows from the others, or if they are many and various.
    """
    if data.keep_extremes or not (usual := Usual.of(sample := data.sample_target, _ABSURD)):
        return data
    far = sample[usual.far(sample)]
    if mend:
        work = partial(_slips_of, data.labels, usual)
        slips = data.blocks.reduce(work, _Slips.merged, data.executor, data.labels.columns)
        if slips.total and are_few(slips.values) and not _explained(data, usual, slips):
            notes.append(
                f"The target is far outside its usual range in {slips.total:,} rows, such as {slips.values[0]:g}. "
                "They were trained on as the nearest usual value. If they are sound, use keep_extremes := true."
            )
            return replace(data, labels=replace(data.labels, decode=partial(_mended, data.labels.decode, usual)))
        far = np.append(slips.values, far)
    if len(far):
        notes.append(
            f"The target {far[0]:g} is far outside the usual range, and sways the fit. Filter it if it is wrong."
        )
    return data


def _slips_of(labels: Labels, usual: Usual, rows: pa.StructArray, start: int) -> _Slips:
    found = np.flatnonzero(usual.slips(target := labels.of(rows)[0]))
    return _Slips(len(found), start + found[:_EXAMINED], target[found[:_EXAMINED]])


@np.errstate(over="ignore", invalid="ignore")
def _explained(data: Dataset, usual: Usual, slips: _Slips) -> bool:
    """Whether the far rows share a rare category, or lie at one end of a number, as chance would not have them."""
    far, sample, count = data.inputs(slips.rows), data.summary.sample, len(slips.rows)
    rest = sample.take(np.flatnonzero(~usual.far(data.sample_target)))

    def unlikely(alike: np.ndarray, rows: int) -> bool:
        share = (np.count_nonzero(alike) + 1) / (rest.rows + 1)
        return bool(share <= _MOST_ALIKE and share**rows * (2 * len(far.numbers) + len(far.codes)) <= _BY_CHANCE)

    for own, others in zip(far.codes, rest.codes, strict=True):
        if (own >= 0).all() and unlikely(np.isin(others, own), count - len(np.unique(own))):
            return True
    for own, others in zip(far.numbers, rest.numbers, strict=True):
        known = others[~np.isnan(others)]
        if np.isnan(own).any() or not len(known) or (own == slips.values).all():  # one code may fill a whole row
            continue
        apart = max(own.min() - known.max(), known.min() - own.max()) >= np.ptp(known) and own[0] != known[0]
        if apart or unlikely(known >= own.min(), count) or unlikely(known <= own.max(), count):
            return True
    return False


def _mended(decode: Callable[[pa.Array], np.ndarray], usual: Usual, values: pa.Array) -> np.ndarray:
    return usual.mended(decode(values))
