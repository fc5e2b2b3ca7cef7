"""Outlier detectors."""

from sqlmine.learners.base import Algorithm

ENTRIES: tuple[Algorithm, ...] = ()
