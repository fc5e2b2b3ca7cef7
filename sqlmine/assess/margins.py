"""Split conformal prediction: how far a regression's predictions miss, by its errors on the holdout."""

from typing import NamedTuple, Self

import numpy as np

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.tables import MARGINS
from sqlmine.forms.stored import Tables

_STEPS = 1000  # a level of three decimals is exact, and any other is rounded up
_SLACK = 1e-12


class Margins(NamedTuple):
    levels: np.ndarray  # rising
    margins: np.ndarray

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
        """A new row is as likely to fall in any of the n + 1 gaps that n errors leave.

        With weights, a gap is as likely as its error is heavy, and the last weighs as a row that is drawn by weight.
        """
        errors, shares = np.abs(assessment.actual - assessment.scores[0]), assessment.shares
        if not len(errors):
            return cls(errors, errors)
        order = np.argsort(errors)
        weights = np.ones(len(errors)) if shares is None else shares[order]
        reached = weights.cumsum() / (weights.sum() + np.square(weights).sum() / weights.sum())
        steps = min(_STEPS, len(errors) + 1)  # even ones, so that the order of near-equal errors moves no level
        levels = np.arange(1, steps) / steps
        levels = np.append(levels[levels < reached[-1] - _SLACK], reached[-1])
        margins = errors[order[np.searchsorted(reached, levels - _SLACK)]]
        return cls(levels[np.isfinite(margins)], margins[np.isfinite(margins)])

    def at(self, levels: np.ndarray) -> np.ndarray:
        """Infinite for a level that the holdout is too small to vouch for."""
        return np.append(self.margins, np.inf)[np.searchsorted(self.levels, levels - _SLACK)]

    def to_tables(self) -> Tables:
        return MARGINS.of(level=self.levels, margin=self.margins)

    @classmethod
    def from_tables(cls, tables: Tables) -> Self:
        rows = MARGINS.read(tables)
        margins = rows.numbers("margin")
        rows.require(np.diff(margins, prepend=0) >= 0, "margin")
        return cls(rows.numbers("level"), margins)
