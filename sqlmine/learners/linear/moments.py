"""The means and covariances of a design's terms, over all rows and with their weights."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Cases, weights_of
from sqlmine.forms.linear.design import Design
from sqlmine.learners.linear.factoring import Piece, factor_of
from sqlmine.learners.linear.passes import Reducible

_ROUNDING = 1e-12  # a deviation this far below a column's size is none
_FEW_CLASSES = 16  # as columns they cost less than the second pass that a category needs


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


def moments(rows: Reducible, design: Design) -> Moments:
    return Moments(design, factor_of(rows, design, plain_piece))


def target_moments(rows: Reducible, design: Design, origin: float, scale: float) -> Moments:
    """With `(target - origin) / scale` as the last column."""
    return Moments(design, factor_of(rows, design, partial(_with_target, origin, scale)))


def class_moments(rows: Reducible, design: Design, classes: int) -> ClassMoments:
    if len(design.levels) or classes > _FEW_CLASSES:
        factor = factor_of(rows, design._replace(levels=np.append(design.levels, classes)), _with_class)[:, :-1]
    else:
        factor = factor_of(rows, design, partial(_with_members, classes))
    overall, members = Moments(design, factor[:, : design.size]), factor[:, -classes:]
    weights = np.sum(members**2, axis=0)
    means = members.T @ overall.factor / np.where(weights > 0, weights, 1.0)[:, None]
    within = (overall.factor - members @ means) / np.sqrt(overall.total)
    return ClassMoments(overall, weights / overall.total, means, within)


def plain_piece(cases: Cases) -> Piece:
    return Piece(*cases.inputs, np.empty((0, cases.inputs.rows)), weights_of(cases))


def _with_target(origin: float, scale: float, cases: Cases) -> Piece:
    return plain_piece(cases)._replace(targets=(cases.target[None] - origin) / scale)


def _with_members(classes: int, cases: Cases) -> Piece:
    return plain_piece(cases)._replace(targets=1.0 * (cases.target == np.arange(classes)[:, None]))


def _with_class(cases: Cases) -> Piece:
    return plain_piece(cases)._replace(codes=np.vstack([cases.inputs.codes, cases.target], dtype=np.int32))
