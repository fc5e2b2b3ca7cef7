"""The training rows, or a sample of them, as a matrix in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlmine.data.dataset import Cases, Dataset
from sqlmine.data.inputs import Inputs
from sqlmine.data.slips import Usual, mended, slips_in
from sqlmine.errors import SqlmineError
from sqlmine.forms.axes import placed
from sqlmine.forms.base import Link
from sqlmine.forms.space import Space
from sqlmine.learners.scaling import axes_of, learn_space
from sqlmine.learners.targets import link_for

_FEWEST_KEPT = 2000
_MUCH = 0.2  # of a class. For less, it is cheaper to miss the far rows than to shrink the rest of their column.


@dataclass(frozen=True)
class Examples:
    space: Space  # centred on the means
    inputs: Inputs
    target: np.ndarray
    weights: np.ndarray
    classes: int  # 0 for regression

    @classmethod
    def of(cls, data: Dataset, limit: Callable[[int], int], notes: list[str], standardize: bool = True) -> Examples:
        """`limit` gives the most rows for a number of axes."""
        cases = data.sample(most := max(_FEWEST_KEPT, limit(axes_of(data.encoding))))
        found = slips_in(data) if standardize else {}
        slips = {number: usual for number, usual in found.items() if not _tells_target(data, number, usual, cases)}
        # Clusters are described against the mean of all rows.
        space = learn_space(data, notes, slips, standardize, sample=cases if len(cases.target) else None)
        inputs, target, weights = mended(slips, cases)
        origins = space.origins + space.means * space.scales
        space = space._replace(origins=origins, means=space.means - (origins - space.origins) / space.scales)
        if inputs.rows < len(data):
            notes.append(f"The row limit is {most:,}, so it learns from a random sample of the {len(data):,} rows.")
        return cls(space, inputs, target, np.ones(inputs.rows) if weights is None else weights, data.classes)

    def __len__(self) -> int:
        return self.inputs.rows

    @cached_property
    def places(self) -> np.ndarray:
        """[rows, axes]"""
        return placed(self.space, self.inputs)

    @cached_property
    def variance(self) -> float:
        """Summed over the axes: half the mean squared distance between two rows."""
        sums = np.einsum("ij,ij->", self.places, self.places) / len(self) - np.square(self.places.mean(axis=0)).sum()
        return float(sums) if sums > 0 else 1.0

    @cached_property
    def target_scale(self) -> tuple[float, float]:
        """The mean and the standard deviation of a numeric target."""
        size = np.abs(self.target).max() or 1.0  # squares of huge numbers would overflow
        return size * (self.target / size).mean(), size * (self.target / size).std(ddof=len(self) > 1) or 1.0

    @property
    def standardized(self) -> np.ndarray:
        return (self.target - self.target_scale[0]) / self.target_scale[1]

    @property
    def link(self) -> Link:
        return link_for(self.classes)

    def take(self, rows: np.ndarray) -> Examples:
        return replace(self, inputs=self.inputs.take(rows), target=self.target[rows], weights=self.weights[rows])

    def some(self, count: int, random: np.random.Generator) -> np.ndarray:
        """The numbers of at most `count` rows, in random order."""
        return random.choice(len(self), min(count, len(self)), replace=False)

    def error(self, rows: np.ndarray, scores: np.ndarray) -> float:
        """The mean squared error of some rows' probabilities or number, [outputs, rows]; a number's is standardized."""
        if self.classes:
            gaps = scores - (self.target[rows] == np.arange(self.classes)[:, None])
        else:
            gaps = (scores - self.target[rows]) / self.target_scale[1]
        return float(np.average(np.square(gaps).sum(axis=0), weights=self.weights[rows]))


def _tells_target(data: Dataset, number: int, usual: Usual, cases: Cases) -> bool:
    """Whether the rows with far values have far targets too, or are much of a class, and so are sound."""
    far = usual.slips(cases.inputs.numbers[number])
    if not (len(cases.target) and far.any()) or far.all():
        return False
    if data.classes:
        classes, counts = np.unique(cases.target[far], return_counts=True)
        return bool(((counts > 1) & (counts >= _MUCH * np.bincount(cases.target)[classes])).any())
    low, high = cases.target[~far].min(), cases.target[~far].max()
    return bool((np.maximum(cases.target[far] - high, low - cases.target[far]) > high - low).any())


def within_cells(rows: int, axes: int) -> Callable[[int], int]:
    """A limit of `rows` up to so many axes, which falls in proportion above that."""
    return lambda actual: rows * axes // max(axes, actual)


def refuse_classes(data: Dataset, algorithm: str, most: int) -> None:
    if data.classes > most:
        raise SqlmineError(
            f"the target has {data.classes:,} classes, and train_{algorithm} takes at most {most}. "
            "Group the rare ones, or use train_nn."
        )
