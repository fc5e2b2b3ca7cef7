"""Frequent itemsets and association rules."""

from sqlmine.learners.base import Algorithm

ENTRIES: tuple[Algorithm, ...] = ()
