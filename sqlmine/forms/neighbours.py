"""Training rows that a model keeps, and the search for a row's nearest among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.cloud import STRETCH, cloud_of, levels_of, square_distances
from sqlmine.forms.space import Space
from sqlmine.forms.space_tables import POINTS
from sqlmine.forms.stored import Tables, lists_of


@dataclass(frozen=True)
class Neighbours:
    """A row that equals a kept row is taken to be that row, and is not its own neighbour."""

    space: Space
    points: np.ndarray  # from `cloud.filled`

    def __len__(self) -> int:
        return self.points.shape[1]

    @cached_property
    def cloud(self) -> np.ndarray:
        return cloud_of(self.space, self.points)

    def nearest(self, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """[rows, k]: each point's neighbours and their distances, nearest first. `k` is less than the kept rows."""
        found, squares = np.zeros((points.shape[1], k + 1), np.int64), np.full((points.shape[1], k + 1), np.inf)
        _search(self.space, np.ascontiguousarray(points.T), self.cloud, len(self), np.empty(STRETCH), found, squares)
        return found[:, :k], np.sqrt(squares[:, :k])

    def blame(self, inputs: Inputs, k: int) -> np.ndarray:
        """[numbers + categories, rows]: each input's part in the mean squared distance to a row's neighbours."""
        points, numbers = self.space.located(inputs), self.space.numbers
        own = np.append(self.space.heights**2, 0)
        blame, levels = np.zeros_like(points), levels_of(points[numbers:])
        for neighbours in self.nearest(points, k)[0].T:
            others = self.points[:, neighbours]
            blame[:numbers] += (points[:numbers] - others[:numbers]) ** 2
            blame[numbers:] += (points[numbers:] != others[numbers:]) * (own[levels] + own[levels_of(others[numbers:])])
        return np.where(np.isnan(points), 0.0, blame / k)

    def to_tables(self) -> Tables:
        coordinates = lists_of(np.nan_to_num(self.points.T, nan=-1))
        return self.space.to_tables() | POINTS.of(point=np.arange(len(self)), coordinates=coordinates)

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> "Neighbours":
        space, rows = Space.from_tables(tables, shape), POINTS.read(tables).counted("point")
        rows.require(len(rows) > 1, "point")
        points = rows.matrix("coordinates", space.numbers + space.categories).T
        levels = points[space.numbers :]
        rows.require((levels >= -1) & (levels < len(space.heights)), "coordinates")
        levels[levels < 0] = np.nan
        return cls(space, points)


@kernel
def _search(
    space: Space,
    points: np.ndarray,
    cloud: np.ndarray,
    size: int,
    room: np.ndarray,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Every pair is measured: unlike a search tree's, the time does not depend on how the rows are spread."""
    for s in range(len(cloud)):
        for p in range(len(points)):
            square_distances(space, points[p], cloud[s], room)
            limit, nearer = squares[p, -1], 0
            for r in range(STRETCH):
                nearer += room[r] < limit
            for r in range(min(STRETCH, size - s * STRETCH) if nearer else 0):
                if room[r] < squares[p, -1]:
                    insert(found[p], squares[p], s * STRETCH + r, room[r])
    for p in range(len(points)):
        for i in range(found.shape[1] - 1 if squares[p, 0] == 0 else 0):
            found[p, i], squares[p, i] = found[p, i + 1], squares[p, i + 1]


@helper
def insert(found: np.ndarray, squares: np.ndarray, row: int, square: float) -> None:
    at = len(found) - 1
    while at and squares[at - 1] > square:
        found[at], squares[at] = found[at - 1], squares[at - 1]
        at -= 1
    found[at], squares[at] = row, square
