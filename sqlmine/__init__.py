"""Data mining inside DuckDB."""

from sqlmine.errors import SqlmineError
from sqlmine.hosts.python import connect, register

__all__ = ["SqlmineError", "connect", "register"]
