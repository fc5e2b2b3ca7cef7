"""The means and covariances of a design's terms, over all rows and with their weights."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Dataset, Piece
from sqlmine.forms.linear.design import Design
from sqlmine.learners.linear.factoring import factor_of
from sqlmine.learners.linear.passes import glimpse
from sqlmine.learners.linear.rank import EXACT
from sqlmine.learners.linear.terms import target_scaling

_ROUNDING = 1e-12  # a deviation this far below a column's size is none


@dataclass(frozen=True)
class Moments:
    """Columns are the design's terms, in its units, and then the target if it was asked for."""

    design: Design
    factor: np.ndarray  # a few rows that stand for them all: see `factor_of`

    @cached_property
    def total(self) -> float:
        """Of the rows' weights."""
        return float(self.factor[:, 0] @ self.factor[:, 0])

    @cached_property
    def means(self) -> np.ndarray:
        return self.factor[:, 0] @ self.factor / self.total

    @cached_property
    def centered(self) -> np.ndarray:
        """C with C'C the covariance, whose divisor is the total weight. Its SVD is as exact as that of the rows."""
        centered = self.factor - np.outer(self.factor[:, 0], self.means)
        varies = np.linalg.norm(centered, axis=0) > _ROUNDING * np.linalg.norm(self.factor, axis=0)
        return centered * (varies / np.sqrt(self.total))

    @cached_property
    def deviations(self) -> np.ndarray:
        """Exactly 0 for a column that does not vary."""
        return np.linalg.norm(self.centered, axis=0)

    @cached_property
    def units(self) -> np.ndarray:
        return units_of(self.design, self.deviations)


class ClassMoments(NamedTuple):
    overall: Moments
    shares: np.ndarray  # [classes], of the total weight
    means: np.ndarray  # [classes, terms]; 0 for a class without rows
    within: np.ndarray  # C with C'C the covariance about the class means, whose divisor is the total weight


def deviations_of(means: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """From mean squares, whose rounding counts as no deviation."""
    return np.sqrt(np.where(squares - means**2 > _ROUNDING * squares, squares - means**2, 0.0))


def units_of(design: Design, deviations: np.ndarray, standardize: bool = True) -> np.ndarray:
    """What to divide each term by: its deviation, or the user's own unit; but 1 for an indicator or a constant."""
    units, numeric = np.ones(design.size), design.dense - len(design.flags)
    own = deviations if standardize else [np.prod(1 / design.scales[list(each)]) for each in design.monomials]
    units[:numeric] = np.where(deviations[:numeric] > 0, np.clip(own[:numeric], 1e-100, 1e100), 1.0)
    return units


def moments(data: Dataset, design: Design) -> Moments:
    return Moments(design, factor_of(data, design, Piece.unlabelled, glimpse(data, design.dense, labelled=False)))


def target_moments(data: Dataset, design: Design, centered: bool) -> tuple[Moments, float, float]:
    """With `(target - origin) / scale` as the last column; and that origin and scale."""
    sample = glimpse(data, design.dense)
    origin, scale = target_scaling(sample.target, centered)
    factor = factor_of(data, design, partial(_with_target, origin, scale), sample, EXACT)
    return Moments(design, factor), origin, scale


def class_moments(data: Dataset, design: Design) -> ClassMoments:
    classes, sample = data.classes, glimpse(data, design.dense)
    factor = factor_of(data, design._replace(levels=np.append(design.levels, classes)), _with_class, sample)[:, :-1]
    overall, members = Moments(design, factor[:, : design.size]), factor[:, -classes:]
    weights = np.sum(members**2, axis=0)
    means = members.T @ overall.factor / np.where(weights > 0, weights, 1.0)[:, None]
    within = (overall.factor - members @ means) / np.sqrt(overall.total)
    return ClassMoments(overall, weights / overall.total, means, within)


def _with_target(origin: float, scale: float, piece: Piece) -> Piece:
    target = piece.target - origin
    target *= 1 / scale
    return piece._replace(target=target)


def _with_class(piece: Piece) -> Piece:
    return piece._replace(codes=np.vstack([piece.codes, piece.target], dtype=np.int32)).unlabelled()
