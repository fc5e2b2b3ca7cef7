"""What a tree learner asks of whatever grows its trees."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sqlmine.data.executor import Executor
from sqlmine.forms.trees.nodes import NONE, Nodes
from sqlmine.learners.trees.bins import Bins
from sqlmine.learners.trees.sheets import Sheet
from sqlmine.learners.trees.splits import Criterion


class Plan(NamedTuple):
    bins: Bins
    criterion: Criterion
    max_depth: int
    classes: int
    inputs_tried: int | None = None  # at each node. Such a tree grows on one thread.

    @property
    def by_class(self) -> bool:
        """Whether histograms hold a sum for each class."""
        return not self.criterion.gradients and (self.classes > 2 or self.criterion.entropy)

    @property
    def lanes(self) -> int:
        return 1 + self.classes if self.by_class else 2

    @property
    def width(self) -> int:
        """Of a node's outputs."""
        return 1 if self.criterion.gradients else max(1, self.classes)


class Team(NamedTuple):
    """The threads that share a sheet."""

    parts: int = 1
    executor: Executor | None = None

    def together(self, work: Callable[[int], None]) -> None:
        """Call `work` for each part. This thread starts at once, and takes over what no other has begun."""
        others = {part: self.executor.submit(work, part) for part in range(1, self.parts)} if self.executor else {}
        work(0)
        for part, other in others.items():
            if other.cancel():
                work(part)
            else:
                other.result()


Write = Callable[[Sheet, np.ndarray, Team], None]  # fills in the rows' examples: see histograms
Update = Callable[[Sheet, np.ndarray, Team], None]  # changes the rows' scores, given their leaves


class Grower(ABC):
    """Grows tree after tree. Leaves are those of the last one. Functions may go to a cluster's workers."""

    def __init__(self, plan: Plan, rows: int) -> None:
        self.plan, self.rows = plan, rows

    @abstractmethod
    def grow(self, write: Write, seed: int = 0) -> np.ndarray:
        """The tree's nodes as records, which the next tree may overwrite."""

    @abstractmethod
    def reduce[Result](
        self, work: Callable[[Sheet, np.ndarray], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Merge, in order, the results for each sheet and its rows' leaves."""

    @abstractmethod
    def update(self, work: Update) -> None: ...

    @abstractmethod
    def picked(self, rows: np.ndarray) -> Sheet:
        """Some rows, given in rising order."""

    @abstractmethod
    def leaves_of(self, rows: np.ndarray) -> np.ndarray: ...

    def nodes_of(self, records: np.ndarray) -> Nodes:
        """The tree's splits. Its rows, weights and outputs are for the caller to fill in."""
        bins, parents, columns = self.plan.bins, records["parent"].copy(), records["column"]
        code_counts, codes = np.zeros(len(records), np.int32), np.empty(0, np.int32)
        if bins.first_codes[-1] >= 0:
            first_codes = bins.first_codes[columns[parents[1:]]]
            listing = 1 + np.flatnonzero(first_codes >= 0)
            which, listed = np.nonzero(np.unpackbits(records["listed"][listing], axis=1, bitorder="little"))
            code_counts[listing] = np.bincount(which, minlength=len(listing))
            codes = (first_codes[listing[which] - 1] + listed - 1).astype(np.int32)
        return Nodes(
            parents,
            records["at_most"].copy(),
            records["takes_unknown"].copy(),
            np.where(columns == NONE, NONE, bins.inputs[columns]).astype(np.int32),
            (records["gain"] / self.rows).astype(np.float32),
            np.empty(0, np.int64),
            np.empty(0),
            np.empty((0, 0)),
            code_counts,
            codes,
        )
