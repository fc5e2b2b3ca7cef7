"""What forms that put rows in clusters have in common: centres in a space, and a census of each cluster's rows."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import helper, kernel
from sqlmine.data.teamwork import BATON
from sqlmine.forms.base import Partition
from sqlmine.forms.content import Terms
from sqlmine.forms.portraits import cluster_content
from sqlmine.forms.space import Space, coordinate, level_of
from sqlmine.forms.space_tables import CENSUSES, CENTRES, SEGMENTATIONS
from sqlmine.forms.stored import StoredRows, Tables, lists_of


class Census(NamedTuple):
    """The training rows of each cluster."""

    size: np.ndarray
    median_distance: np.ndarray  # to its centre; never 0
    sse: np.ndarray  # squared distances to its centre
    total_sse: np.ndarray  # and to the mean of all rows
    known: np.ndarray  # [clusters, numbers]: the share of rows in which a number is known
    means: np.ndarray  # in the user's units
    deviations: np.ndarray
    shares: np.ndarray  # [clusters, levels]


class Centres(NamedTuple):
    numbers: np.ndarray  # [clusters, numbers], in the user's units
    shares: np.ndarray  # [clusters, levels]

    @classmethod
    def at(cls, space: Space, places: np.ndarray) -> "Centres":
        numbers, levels = np.hsplit(places, [space.numbers])
        return cls(space.origins + numbers * space.scales, levels / space.heights)


class Ruler(NamedTuple):
    """What `measure` needs. After the clusters' centres comes the mean of all rows."""

    places: np.ndarray  # [clusters + 1, axes]
    level_squares: np.ndarray  # [clusters + 1, levels]: the squared distance within a category, for each value


@dataclass(frozen=True)
class Segments(Partition):
    """Arrays count clusters from 0. As nodes and predictions they count from 1, under the root."""

    space: Space
    centres: Centres
    census: Census
    detector: bool  # `score` gives each row's strangeness, and not its memberships

    @abstractmethod
    def place(self, inputs: Inputs, baton: np.ndarray = BATON) -> tuple[np.ndarray, np.ndarray]:
        """Each row's node, and [2, rows] its squared distances to that cluster's centre and to the mean of all rows."""

    @abstractmethod
    def memberships(self, inputs: Inputs) -> np.ndarray:
        """[clusters, rows], before the link."""

    @abstractmethod
    def strangeness(self, inputs: Inputs) -> np.ndarray: ...

    @abstractmethod
    def blame(self, inputs: Inputs) -> np.ndarray:
        """[numbers + categories, rows]: what makes each row strange."""

    @property
    def clusters(self) -> int:
        return len(self.centres.numbers)

    @property
    def node_count(self) -> int:
        return self.clusters + 1

    @cached_property
    def ruler(self) -> Ruler:
        space = self.space
        numbers = (self.centres.numbers - space.origins) / space.scales
        places = np.vstack([np.hstack([numbers, self.centres.shares * space.heights]), space.middle])
        levels = places[:, space.numbers :]
        others = np.repeat(space.by_category(levels**2), np.diff(space.starts), axis=1) - levels**2
        return Ruler(places, others + (space.heights - levels) ** 2)

    def score(self, inputs: Inputs) -> np.ndarray:
        return self.strangeness(inputs)[None] if self.detector else self.memberships(inputs)

    def nodes(self, inputs: Inputs) -> np.ndarray:
        return self.place(inputs)[0]

    def members(self, inputs: Inputs, node: int) -> np.ndarray:
        return self.nodes(inputs) == node if node else np.ones(inputs.rows, bool)

    def squares(self, inputs: Inputs, nodes: np.ndarray) -> np.ndarray:
        """[numbers + categories, rows]: each input's part in the squared distance to a centre for each row."""
        squares = np.zeros((len(inputs.numbers) + len(inputs.codes), inputs.rows))
        _itemize(self.space, self.ruler, *inputs, nodes, squares)
        return squares

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        """Unless it is a detector: how much nearer each input puts a row to its centre than to the mean of all rows."""
        if self.detector:
            return self.blame(inputs)
        return self.squares(inputs, np.full(inputs.rows, self.node_count)) - self.squares(inputs, self.nodes(inputs))

    def importance(self) -> np.ndarray | None:
        """Each input's part in the squares between clusters."""
        if self.detector or self.clusters == 1:
            return None
        between = self.census.size @ (self.ruler.places[:-1] - self.ruler.places[-1]) ** 2
        return np.concatenate([between[: self.space.numbers], self.space.by_category(between[self.space.numbers :])])

    def content(self, terms: Terms) -> pa.Table:
        return cluster_content(terms.encoding, self.space, self.census)

    def keeping(self, clusters: np.ndarray) -> Self:
        """Some of the clusters, in the order given. The census must then be taken again."""
        return replace(self, centres=Centres(*(part[clusters] for part in self.centres)))

    def to_tables(self) -> Tables:
        def columns(arrays: Census | Centres) -> dict[str, Any]:
            lists = {name: lists_of(array) if array.ndim > 1 else array for name, array in arrays._asdict().items()}
            return {"cluster": np.arange(1, self.node_count)} | lists

        return (
            self.space.to_tables()
            | SEGMENTATIONS.of(clusters=[self.clusters], detector=[self.detector])
            | CENTRES.of(**columns(self.centres))
            | CENSUSES.of(**columns(self.census))
        )


def read_segments(tables: Tables, shape: Shape) -> tuple[Space, Centres, Census, bool]:
    space, stored = Space.from_tables(tables, shape), SEGMENTATIONS.read(tables)
    clusters, detector = stored.only("clusters"), stored.only("detector")
    stored.require(clusters > 0 and shape.outputs == (1 if detector else clusters), "clusters")
    centres, rows = (for_each_cluster(table.read(tables), clusters) for table in (CENTRES, CENSUSES))
    widths = dict.fromkeys(["known", "means", "deviations"], space.numbers) | {"shares": len(space.heights)}
    census = Census._make(rows.matrix(f, widths[f]) if f in widths else rows.numbers(f) for f in Census._fields)
    rows.require(census.size > 0, "size")
    rows.require(census.median_distance > 0, "median_distance")
    numbers, shares = centres.matrix("numbers", space.numbers), centres.matrix("shares", len(space.heights))
    return space, Centres(numbers, shares), census, detector


def for_each_cluster(rows: StoredRows, clusters: int) -> StoredRows:
    rows.require(len(rows) == clusters and np.array_equal(rows.numbers("cluster"), 1 + np.arange(clusters)), "cluster")
    return rows


@helper
def _square(gap: float) -> float:
    return gap * gap if gap == gap else 0.0


@helper
def measure(
    space: Space, ruler: Ruler, numbers: np.ndarray, codes: np.ndarray, nodes: np.ndarray, squares: np.ndarray
) -> None:
    """Write the squared distances that `Segments.place` returns."""
    own, overall, places = squares[0], squares[1], ruler.places
    for r in range(len(own)):
        own[r] = overall[r] = 0.0
    for j in range(len(numbers)):
        values, origin, per_unit, mean = numbers[j], space.origins[j], 1 / space.scales[j], space.means[j]
        for r in range(len(own)):
            value = coordinate(values[r], origin, per_unit)
            own[r] += _square(value - places[np.uint64(nodes[r] - 1), j])
            overall[r] += _square(value - mean)
    for c in range(len(codes)):
        for r in range(len(own)):
            level = level_of(space.starts, c, codes[c, r])
            if level != UNKNOWN:
                own[r] += ruler.level_squares[nodes[r] - 1, level]
                overall[r] += ruler.level_squares[-1, level]


@kernel
def _itemize(
    space: Space, ruler: Ruler, numbers: np.ndarray, codes: np.ndarray, nodes: np.ndarray, squares: np.ndarray
) -> None:
    for r, node in enumerate(nodes):
        for j in range(len(numbers)):
            value = coordinate(numbers[j, r], space.origins[j], 1 / space.scales[j])
            squares[j, r] = _square(value - ruler.places[node - 1, j])
        for c in range(len(codes)):
            level = level_of(space.starts, c, codes[c, r])
            if level != UNKNOWN:
                squares[len(numbers) + c, r] = ruler.level_squares[node - 1, level]
