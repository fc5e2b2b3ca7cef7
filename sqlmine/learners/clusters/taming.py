"""One absurd value would shrink the rest of its column to nothing, so a space is scaled without such values."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sqlmine.data.dataset import Cases, Dataset
from sqlmine.data.fences import HANDFUL, fences_of
from sqlmine.errors import listed
from sqlmine.forms.space import Space

_SPANS = 100


class Wild(NamedTuple):
    """A number that has absurd values."""

    number: int
    fences: tuple[float, float]
    usual: np.ndarray  # the sample's values within them

    def beyond(self, cases: Cases) -> np.ndarray:
        values = cases.inputs.numbers[self.number]
        return (values < self.fences[0]) | (values > self.fences[1])

    def is_a_slip(self, data: Dataset) -> bool:
        """Many different far values are a group of their own."""
        return len(data.reduce(self._far_values, _few_of)) <= HANDFUL

    def _far_values(self, cases: Cases) -> np.ndarray:
        return _few_of(cases.inputs.numbers[self.number, self.beyond(cases)])

    @classmethod
    def all_of(cls, data: Dataset, space: Space) -> list[Self]:
        summary, found = data.summary, []
        reaches = np.fmax(summary.highest - space.origins, space.origins - summary.lowest) / space.scales
        for number in np.flatnonzero(reaches > min(20, len(data) ** 0.5 / 2)).tolist():  # else no deviation swells
            sample = summary.sample.numbers[number]
            low, high = fences_of(sample, _SPANS)
            if summary.lowest[number] < low or summary.highest[number] > high:
                found.append(cls(number, (low, high), sample[(low <= sample) & (sample <= high)]))
        return found


def rescaled(space: Space, wild: list[Wild], data: Dataset, notes: list[str], fate: str) -> Space:
    """`fate` ends the note, with what becomes of the absurd values."""
    scales, means = space.scales.copy(), space.means.copy()
    for number, _, usual in wild:
        usual = (usual - space.origins[number]) / (span := np.ptp(usual))
        scales[number], means[number] = span * usual.std(), usual.mean() / usual.std()
    if wild:
        names = [feature.name for feature in data.encoding.features for _ in range(feature.width)]
        named = listed(list(dict.fromkeys(names[each.number] for each in wild)))
        notes.append(f"A few values of {named} are far outside the usual range, and {fate}.")
    return space._replace(scales=scales, means=means)


def tamed(wild: Sequence[Wild], cases: Cases, blank: bool = False) -> Cases:
    """With each absurd value as the nearest usual one, or with `blank` as unknown."""
    numbers = cases.inputs.numbers.copy() if wild else cases.inputs.numbers
    for each in wild:
        far = each.beyond(cases)
        nearest = np.clip(numbers[each.number, far], each.usual.min(), each.usual.max())
        numbers[each.number, far] = np.nan if blank else nearest
    return cases._replace(inputs=cases.inputs._replace(numbers=numbers))


def _few_of(*values: np.ndarray) -> np.ndarray:
    return np.unique(np.concatenate(values))[: HANDFUL + 1]
