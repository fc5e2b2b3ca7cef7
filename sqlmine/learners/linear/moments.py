"""The means and covariances of a design's terms, over all rows and with their weights."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.dataset import Cases
from sqlmine.forms.linear.design import Design
from sqlmine.learners.linear.factoring import Piece, Reducible, factors

_ROUNDING = 1e-12  # a deviation this far below a column's size is none


@dataclass(frozen=True)
class Moments:
    """Columns are the design's terms, in its units, and then the target if it was asked for."""

    design: Design
    factor: np.ndarray  # a few rows that stand for them all: see `factors`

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
        """What standardizes each term: its deviation, but 1 for an indicator or a constant."""
        units, numeric = np.ones(self.design.size), self.design.dense - len(self.design.flags)
        units[:numeric] = np.where(self.deviations > 0, self.deviations, 1.0)[:numeric]
        return units


class ClassMoments(NamedTuple):
    overall: Moments
    shares: np.ndarray  # [classes], of the total weight
    means: np.ndarray  # [classes, terms]; 0 for a class without rows
    within: np.ndarray  # C with C'C the covariance about the class means, whose divisor is the total weight


def moments(rows: Reducible, design: Design) -> Moments:
    return Moments(design, factors(rows, design, plain_piece)[0])


def target_moments(rows: Reducible, design: Design, origin: float, scale: float) -> Moments:
    """With `(target - origin) / scale` as the last column."""
    return Moments(design, factors(rows, design, partial(_with_target, origin, scale))[0])


def class_moments(rows: Reducible, design: Design, classes: int) -> ClassMoments:
    [factor] = factors(rows, design._replace(levels=np.append(design.levels, classes)), _with_class)
    overall, members = Moments(design, factor[:, : design.size]), factor[:, design.size + 1 : -1]
    weights = np.sum(members**2, axis=0)
    means = members.T @ overall.factor / np.where(weights > 0, weights, 1.0)[:, None]
    within = (overall.factor - members @ means) / np.sqrt(overall.total)
    return ClassMoments(overall, weights / overall.total, means, within)


def weights_of(cases: Cases) -> np.ndarray:
    return np.ones(cases.inputs.rows) if cases.weights is None else cases.weights


def plain_piece(cases: Cases) -> Piece:
    return Piece(*cases.inputs, np.empty((0, cases.inputs.rows)), weights_of(cases)[None])


def _with_target(origin: float, scale: float, cases: Cases) -> Piece:
    return plain_piece(cases)._replace(targets=(cases.target[None] - origin) / scale)


def _with_class(cases: Cases) -> Piece:
    return plain_piece(cases)._replace(codes=np.vstack([cases.inputs.codes, cases.target], dtype=np.int32))
