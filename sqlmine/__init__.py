"""Data mining inside DuckDB."""

from sqlmine.errors import SqlmineError
from sqlmine.hosts.python import connect, register
from sqlmine.viewer import report

__all__ = ["SqlmineError", "connect", "register", "report"]
