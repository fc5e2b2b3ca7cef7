"""K-Means and other ways to find segments."""

from sqlmine.learners.base import Algorithm

ENTRIES: tuple[Algorithm, ...] = ()
