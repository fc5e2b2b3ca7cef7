"""Decision trees, forests and boosting."""

from sqlmine.learners.base import Algorithm

ENTRIES: tuple[Algorithm, ...] = ()
