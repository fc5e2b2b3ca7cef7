"""The registry of algorithms. An entry gives an algorithm its SQL functions, option checks, help and contract tests.

Each package here lists its algorithms as `ENTRIES`.
"""

from sqlmine.discovery import subpackages
from sqlmine.learners.base import Algorithm

ALGORITHMS: dict[str, Algorithm] = {entry.name: entry for group in subpackages(__name__) for entry in group.ENTRIES}
