"""Training rows that a model keeps, and the search for a row's nearest among them."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.forms.cloud import STRETCH, cloud_of, levels_of, square_distances
from sqlmine.forms.knn.index import Index, insert, leaf_order
from sqlmine.forms.space import Space
from sqlmine.forms.space_tables import POINTS
from sqlmine.forms.stored import Tables, lists_of

_APART = 1 + 1e-9  # squared distances that differ by less may be equal but for rounding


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
        rows = np.ascontiguousarray(points.T)
        found, squares = np.zeros((len(rows), k + 1), np.int64), np.full((len(rows), k + 1), np.inf)
        left = self._look_up(rows, found, squares) if k + 2 <= len(self) else np.arange(len(rows))
        _search(self.space, rows, left, self.cloud, len(self), np.empty(STRETCH), found, squares)
        is_kept = squares[:, :1] == 0
        found, squares = (np.where(is_kept, each[:, 1:], each[:, :-1]) for each in (found, squares))
        return found, np.sqrt(squares)

    @cached_property
    def _index(self) -> tuple[Index, np.ndarray]:
        order = leaf_order(self.points.T)
        return Index(self.points.T[order]), order

    def _look_up(self, rows: np.ndarray, found: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Fills in what an index can tell, and returns the other rows.

        It knows no categories or unknown numbers, and would not take the first of equally near neighbours.
        """
        if self.space.categories:
            return np.arange(len(rows))
        (index, order), whole = self._index, np.flatnonzero(~np.isnan(rows).any(axis=1))
        near, gaps = index.nearest_to(rows[whole], found.shape[1] + 1)
        last = gaps[:, -3:]
        clear = (last[:, 1:] > _APART * last[:, :-1]).all(axis=1) & (gaps[:, 1] > 0)
        found[whole[clear]], squares[whole[clear]] = order[near[clear, :-1]], gaps[clear, :-1]
        return np.setdiff1d(np.arange(len(rows)), whole[clear], assume_unique=True)

    def blame(self, inputs: Inputs, k: int) -> np.ndarray:
        """[numbers + categories, rows]: each input's part in the mean squared distance to a row's neighbours."""
        points = self.space.located(inputs)
        return reduce(np.add, (self.squares(points, kept) for kept in self.nearest(points, k)[0].T)) / k

    def squares(self, points: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """[numbers + categories, rows]: each input's part in the squared distance from each point to a kept row."""
        others, numbers, own = self.points[:, kept], self.space.numbers, np.append(self.space.heights**2, 0)
        squares = (points - others) ** 2
        steps = own[levels_of(points[numbers:])] + own[levels_of(others[numbers:])]
        squares[numbers:] = (squares[numbers:] != 0) * steps
        return np.where(np.isnan(points), 0.0, squares)

    def to_tables(self) -> Tables:
        coordinates = lists_of(np.nan_to_num(self.points.T, nan=-1))
        return self.space.to_tables() | POINTS.of(point=np.arange(len(self)), coordinates=coordinates)

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Neighbours:
        space, rows = Space.from_tables(tables, shape), POINTS.read(tables).counted("point")
        rows.require(len(rows) > 1 and shape.outputs == 1, "point")
        points = rows.matrix("coordinates", space.numbers + space.categories).T
        levels = points[space.numbers :]
        rows.require((levels >= -1) & (levels < len(space.heights)), "coordinates")
        levels[levels < 0] = np.nan
        return cls(space, points)


@kernel
def _search(
    space: Space,
    points: np.ndarray,
    which: np.ndarray,
    cloud: np.ndarray,
    size: int,
    room: np.ndarray,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Measures some of the points against every row."""
    for s in range(len(cloud)):
        for p in which:
            square_distances(space, points[p], cloud[s], room)
            limit, nearer = squares[p, -1], 0
            for r in range(STRETCH):
                nearer += room[r] < limit
            for r in range(min(STRETCH, size - s * STRETCH) if nearer else 0):
                if room[r] < squares[p, -1]:
                    insert(found[p], squares[p], s * STRETCH + r, room[r])
