"""Slips: a few absurd values, such as 999999 for "unknown", told from a long tail."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Cases, Dataset

_FAR, _ABSURD = 10, 100  # spans: times the range of the usual values, beyond them
_HANDFUL = 3  # slips at each end, if that is at most one row in a hundred
_SHARE, _FEWEST_ROWS = 0.001, 20
_FEWEST_IN_BULK, _LONGEST_LEAP = 50, 10_000  # rows to tell the length of a tail from; and spans
_GLANCED = 1000  # rows
_NINES = [float(f"{'9' * digits}.{'9' * decimals}") for digits in range(3, 19) for decimals in range(5)]


class Usual(NamedTuple):
    """The range of a number's usual values. A tail is usual as far as it has no wide gap."""

    low: float
    high: float
    absurd: float  # the spans from which any value is a slip

    @classmethod
    def of(cls, sample: np.ndarray, absurd: float = _ABSURD) -> Usual | None:
        """None if the sample cannot tell. A long tail raises `absurd`."""
        ordered = np.sort(sample[~np.isnan(sample)])
        few = max(1, min(_HANDFUL, len(ordered) // 100), int(_SHARE * len(ordered)))
        if len(ordered) < _FEWEST_ROWS or (low := float(ordered[few])) == (high := float(ordered[-1 - few])):
            return None
        for lower, higher in zip(ordered[few - 1 :: -1].tolist(), ordered[-few:].tolist(), strict=True):
            span = high - low
            low, high = lower if low - lower <= span else low, higher if higher - high <= span else high
        return cls(low, high, max(absurd, _leap(ordered[(low <= ordered) & (ordered <= high)])))

    def far(self, values: np.ndarray, spans: float = _FAR) -> np.ndarray:
        reach = spans * (self.high - self.low)
        return (values < self.low - reach) | (values > self.high + reach)

    def slips(self, values: np.ndarray) -> np.ndarray:
        """Those that are absurdly far, or far and all nines."""
        if (found := self.far(values)).any():
            found[found] = self.far(values[found], self.absurd) | np.isin(np.abs(values[found]), _NINES)
        return found

    def mended(self, values: np.ndarray, blank: bool = False) -> np.ndarray:
        """With each slip as the nearest usual value, or with `blank` as unknown."""
        if not (slips := self.slips(values)).any():
            return values
        return np.where(slips, np.nan if blank else values.clip(self.low, self.high), values)


Slips = dict[int, Usual]  # for each row of `Inputs.numbers` that has some


def slips_in(data: Dataset, only_few: bool = False) -> Slips:
    """With `only_few`, many different far values are a group of their own, and no slips."""
    summary, far = data.summary, Slips()
    for number in [] if data.keep_extremes else _suspects(data):
        usual = Usual.of(summary.sample.numbers[number])
        if usual and usual.far(np.array([summary.lowest[number], summary.highest[number]])).any():
            far[number] = usual
    found = data.reduce(partial(_slips_of, far), _united) if far else {}
    return {
        number: far[number] for number, values in found.items() if len(values) and (are_few(values) or not only_few)
    }


def mended(slips: Slips, cases: Cases, blank: bool = False) -> Cases:
    numbers = cases.inputs.numbers.copy() if slips else cases.inputs.numbers
    for number, usual in slips.items():
        numbers[number] = usual.mended(numbers[number], blank)
    return cases._replace(inputs=cases.inputs._replace(numbers=numbers))


def are_few(values: np.ndarray) -> bool:
    return len(np.unique(values)) <= _HANDFUL


def _slips_of(far: Slips, cases: Cases) -> dict[int, np.ndarray]:
    numbers = cases.inputs.numbers
    return {number: numbers[number, usual.slips(numbers[number])] for number, usual in far.items()}


def _united(one: dict[int, np.ndarray], other: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Keeps as many different values as `are_few` needs."""
    return {number: np.union1d(values, other[number])[: _HANDFUL + 1] for number, values in one.items()}


@np.errstate(over="ignore", invalid="ignore")
def _suspects(data: Dataset) -> list[int]:
    """The numbers that reach far beyond the middle of a few rows, which spares sorting the others."""
    summary = data.summary
    ordered = np.sort(summary.sample.numbers[:, :: 1 + summary.sample.rows // _GLANCED], axis=1)
    known, each = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    low, high = ordered[each, known // 10], ordered[each, known - 1 - known // 10]
    return np.flatnonzero(~(summary.highest - summary.lowest <= _FAR * (high - low))).tolist()


@np.errstate(over="ignore", invalid="ignore")
def _leap(usual: np.ndarray) -> float:
    """In spans, how far the next value may soundly lie: the farther a tail outruns the bulk, the wider its gaps."""
    distances = np.abs(usual - usual[len(usual) // 2])
    distances = np.sort(distances[distances > 0])  # where most values are 0, the others are the bulk
    if len(distances) < min(_FEWEST_IN_BULK, len(usual) / 2):
        return _LONGEST_LEAP
    return min(_LONGEST_LEAP, float((distances[-1] / distances[len(distances) * 8 // 10]) ** 2))
