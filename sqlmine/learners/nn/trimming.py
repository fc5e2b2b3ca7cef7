"""The rows that an autoencoder learns to rebuild: those near the middle of their segment."""

from typing import NamedTuple, Self

import numpy as np

_LEAST_SHARE, _FEWEST_ROWS = 0.1, 10  # of a segment. A smaller group that lies apart counts as outliers.
_MOST_IN_GAP = 0.03  # rows in the middle fifth of the way between two segments, for each row of the smaller
_SEEDS, _ROUNDS, _SEARCHED_ROWS = 8, 4, 2000


class Cores(NamedTuple):
    centres: np.ndarray  # [segments, numbers]
    reaches: np.ndarray  # squared

    @classmethod
    def of(cls, points: np.ndarray, trim: float, segmented: bool, random: np.random.Generator) -> Self:
        """Each leaves out the share `trim` of its points, which are [rows, numbers] and standardized."""
        centres = np.zeros((1, points.shape[1]), points.dtype)
        if segmented and points.size:
            searched = random.permutation(points)[:_SEARCHED_ROWS]
            if len(segments := _segments(searched, max(_FEWEST_ROWS, int(_LEAST_SHARE * len(searched))), random)) > 1:
                centres = np.array([segment.mean(axis=0) for segment in segments])
        squares = _squares(points, centres)
        nearest, reaches = squares.argmin(axis=0), []
        for segment in range(len(centres)):
            own = np.sort(squares[segment, nearest == segment])
            reaches.append(own[-1 - trimmed] if (trimmed := int(trim * len(own))) else np.inf)
        return cls(centres, np.array(reaches))

    def hold(self, points: np.ndarray) -> np.ndarray:
        squares = _squares(points, self.centres)
        return squares.min(axis=0) <= self.reaches[squares.argmin(axis=0)]


def _segments(points: np.ndarray, fewest: int, random: np.random.Generator) -> list[np.ndarray]:
    """Cuts the points in two, again and again, where a gap leaves at least `fewest` on each side."""
    if len(points) >= 2 * fewest:
        remote = np.argsort(_squares(points, points.mean(axis=0, keepdims=True))[0], kind="stable")[-fewest:]
        for seed in random.choice(remote, _SEEDS):
            if (side := _side_of(points, seed, fewest)) is not None:
                return _segments(points[side], fewest, random) + _segments(points[~side], fewest, random)
    return [points]


def _side_of(points: np.ndarray, seed: int, fewest: int) -> np.ndarray | None:
    """The points on a seed's side of a gap, if two means that start from its neighbours find one."""
    side = np.zeros(len(points), bool)
    side[np.argsort(_squares(points, points[[seed]])[0], kind="stable")[:fewest]] = True
    for _ in range(_ROUNDS):
        places = (points * (points[side].mean(axis=0) - points[~side].mean(axis=0))).sum(axis=1)
        near, far = np.median(places[side]), np.median(places[~side])
        side = places > (near + far) / 2
        if not (smaller := min(side.sum(), (~side).sum())):
            return None
    between = np.count_nonzero(np.abs(places - (near + far) / 2) < (near - far) / 10)
    return side if smaller >= fewest and between <= _MOST_IN_GAP * smaller else None


def _squares(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.array([np.square(points - centre).sum(axis=1) for centre in centres])
