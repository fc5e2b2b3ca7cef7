"""Forecasting."""

from sqlmine.learners.base import Algorithm

ENTRIES: tuple[Algorithm, ...] = ()
