"""What forms that put rows in clusters have in common: centres in a space, and a census of each cluster's rows."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import brief_kernel, helper, kernel
from sqlmine.data.teamwork import BATON
from sqlmine.forms.base import Partition
from sqlmine.forms.content import Terms
from sqlmine.forms.portraits import cluster_content
from sqlmine.forms.space import Space, coordinate, level_of
from sqlmine.forms.space_tables import CENSUSES, CENTRES, NOISE, SEGMENTATIONS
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

    def keeping(self, clusters: np.ndarray) -> Census:
        return Census._make(part[clusters] for part in self)


class Centres(NamedTuple):
    numbers: np.ndarray  # [clusters, numbers], in the user's units
    shares: np.ndarray  # [clusters, levels]

    @classmethod
    def at(cls, space: Space, places: np.ndarray) -> Centres:
        numbers, levels = np.hsplit(places, [space.numbers])
        return cls(space.origins + numbers * space.scales, levels / space.heights)


class Ruler(NamedTuple):
    """What `measure` needs. After the clusters' centres comes the mean of all rows."""

    places: np.ndarray  # [clusters + 1, axes]
    level_squares: np.ndarray  # [clusters + 1, levels]: the squared distance within a category, for each value


@dataclass(frozen=True)
class Segments(Partition):
    """Arrays count clusters from 0, and positions count them from 1.

    As a node and a prediction, a cluster is numbered by its position. Noise is the exception: it comes last, as NOISE.
    """

    space: Space
    centres: Centres
    census: Census
    detector: bool  # `score` gives each row's strangeness, and not its memberships

    @abstractmethod
    def place(self, inputs: Inputs, baton: np.ndarray = BATON) -> tuple[np.ndarray, np.ndarray]:
        """Each row's position, and [2, rows] its squared distances to that centre and to the mean of all rows."""

    def positions(self, inputs: Inputs) -> np.ndarray:
        return self.nodes(inputs)

    def memberships(self, inputs: Inputs) -> np.ndarray:
        """[clusters, rows], before the link."""
        return (self.nodes(inputs) == self.numbers[:, None]).astype(np.float64)

    def strangeness(self, inputs: Inputs) -> np.ndarray:
        """The distance to the row's centre, over that cluster's median distance."""
        positions, (squares, _) = self.place(inputs)
        _relate(self.census.median_distance, positions, squares)
        return squares

    def blame(self, inputs: Inputs) -> np.ndarray:
        """[numbers + categories, rows]: the strangeness, shared out as the squared distance is."""
        positions = self.positions(inputs)
        squares = self.squares(inputs, positions)
        return squares / np.maximum(np.sqrt(squares.sum(axis=0)) * self.census.median_distance[positions - 1], 1e-300)

    def measured(self, inputs: Inputs, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What `place` returns, for rows whose positions are known."""
        squares = np.empty((2, inputs.rows))
        _measure(self.space, self.ruler, *inputs, positions, squares)
        return positions, squares

    @property
    def clusters(self) -> int:
        """Noise included."""
        return len(self.centres.numbers)

    @property
    def noisy(self) -> bool:
        return False

    @cached_property
    def numbers(self) -> np.ndarray:
        return cluster_numbers(self.clusters, self.noisy)

    @property
    def node_count(self) -> int:
        return self.clusters + 1 - self.noisy

    @cached_property
    def ruler(self) -> Ruler:
        space = self.space
        numbers = (self.centres.numbers - space.origins) / space.scales
        places = np.vstack([np.hstack([numbers, self.centres.shares * space.heights]), space.middle])
        return Ruler(places, space.level_squares(places))

    def score(self, inputs: Inputs) -> np.ndarray:
        return self.strangeness(inputs)[None] if self.detector else self.memberships(inputs)

    def nodes(self, inputs: Inputs) -> np.ndarray:
        return self.place(inputs)[0]

    def members(self, inputs: Inputs, node: int) -> np.ndarray:
        return self.nodes(inputs) == node if node else np.ones(inputs.rows, bool)

    def squares(self, inputs: Inputs, positions: np.ndarray) -> np.ndarray:
        """[numbers + categories, rows]: each input's part in the squared distance to a centre for each row."""
        squares = np.zeros((len(inputs.numbers) + len(inputs.codes), inputs.rows))
        _itemize(self.space, self.ruler, *inputs, positions, squares)
        return squares

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        """Unless it is a detector: how much nearer each input puts a row to its centre than to the mean of all rows."""
        if self.detector:
            return self.blame(inputs)
        overall = self.squares(inputs, np.full(inputs.rows, self.clusters + 1))
        return overall - self.squares(inputs, self.positions(inputs))

    def importance(self) -> np.ndarray | None:
        """Each input's part in the squares between clusters."""
        if self.detector or np.count_nonzero(self.census.size) == 1:
            return None
        between = self.census.size @ (self.ruler.places[:-1] - self.ruler.places[-1]) ** 2
        return np.concatenate([between[: self.space.numbers], self.space.by_category(between[self.space.numbers :])])

    def content(self, terms: Terms) -> pa.Table:
        return cluster_content(terms.encoding, self)

    def keeping(self, clusters: np.ndarray) -> Self:
        """Some of the clusters, in the order given. The census must then be taken again."""
        return replace(self, centres=Centres(*(part[clusters] for part in self.centres)))

    def to_tables(self) -> Tables:
        def columns(arrays: Census | Centres) -> dict[str, Any]:
            lists = {name: lists_of(array) if array.ndim > 1 else array for name, array in arrays._asdict().items()}
            return {"cluster": self.numbers} | lists

        return (
            self.space.to_tables()
            | SEGMENTATIONS.of(clusters=[self.clusters], detector=[self.detector])
            | CENTRES.of(**columns(self.centres))
            | CENSUSES.of(**columns(self.census))
        )


def cluster_numbers(clusters: int, noisy: bool) -> np.ndarray:
    return np.array([*range(1, clusters + 1 - noisy), *[NOISE] * noisy], np.int32)


def read_segments(
    tables: Tables, shape: Shape, least_size: int = 1, noisy: bool = False
) -> tuple[Space, Centres, Census, bool]:
    space, stored = Space.from_tables(tables, shape), SEGMENTATIONS.read(tables)
    clusters, detector = stored.only("clusters"), stored.only("detector")
    stored.require(clusters > noisy and shape.outputs == (1 if detector else clusters), "clusters")
    centres, rows = (for_each_cluster(table.read(tables), clusters, noisy) for table in (CENTRES, CENSUSES))
    widths = dict.fromkeys(["known", "means", "deviations"], space.numbers) | {"shares": len(space.heights)}
    census = Census._make(rows.matrix(f, widths[f]) if f in widths else rows.numbers(f) for f in Census._fields)
    rows.require(census.size >= least_size, "size")
    rows.require(census.median_distance > 0, "median_distance")
    places = centres.matrix("numbers", space.numbers), centres.matrix("shares", len(space.heights))
    order = np.roll(np.arange(clusters), -noisy)  # the rows come by number, which puts noise first
    return space, Centres(*(part[order] for part in places)), census.keeping(order), detector


def for_each_cluster(rows: StoredRows, clusters: int, noisy: bool = False) -> StoredRows:
    rows.require(len(rows) == clusters, "cluster")
    rows.require(rows.numbers("cluster") == np.sort(cluster_numbers(clusters, noisy)), "cluster")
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
def _measure(
    space: Space, ruler: Ruler, numbers: np.ndarray, codes: np.ndarray, nodes: np.ndarray, squares: np.ndarray
) -> None:
    measure(space, ruler, numbers, codes, nodes, squares)


@brief_kernel
def _relate(medians: np.ndarray, nodes: np.ndarray, squares: np.ndarray) -> None:
    for r in range(len(nodes)):
        squares[r] = math.sqrt(squares[r]) / medians[nodes[r] - 1]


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
