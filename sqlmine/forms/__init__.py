"""Fitted parameters as plain arrays. A form stores, validates and scores itself, and knows features only by index.

Each is a package with `tables.py`, which every connection needs, and `form.py`, whose kernels load on first use.
"""

from importlib import import_module
from typing import Any

from sqlmine.discovery import subpackages
from sqlmine.forms.stored import Table

FORM_TABLES: dict[str, tuple[Table, ...]] = {
    form.__name__.rpartition(".")[2]: import_module(f"{form.__name__}.tables").TABLES for form in subpackages(__name__)
}


def form_class(name: str) -> Any:
    """The class `Name` in `name/form.py`."""
    return getattr(import_module(f"{__name__}.{name}.form"), name.title())
