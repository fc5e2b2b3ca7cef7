"""A package joins its registry by being there, so adding one edits no shared file."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def subpackages(package: str) -> list[ModuleType]:
    """In alphabetical order."""
    found = iter_modules(import_module(package).__path__)
    return [import_module(f"{package}.{each.name}") for each in found if each.ispkg]
