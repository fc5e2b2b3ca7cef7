"""Models, which speak the user's columns and units. Each family of algorithms has its own kind."""

from importlib import import_module

from sqlmine.errors import DamagedError, shown
from sqlmine.forms import FORM_TABLES
from sqlmine.forms.stored import Table, Tables
from sqlmine.learners import ALGORITHMS
from sqlmine.model import tables as rows
from sqlmine.model.base import StoredModel
from sqlmine.model.baskets import tables as basket_tables
from sqlmine.model.series import tables as series_tables

# For each family: the tables that its models have beside their form's, and their class, imported on first use.
FAMILY_TABLES: dict[str, tuple[Table, ...]] = {
    "rows": rows.TABLES,
    "baskets": basket_tables.TABLES,
    "series": series_tables.TABLES,
}
_CLASSES = {
    "rows": ("sqlmine.model.model", "Model"),
    "baskets": ("sqlmine.model.baskets.model", "BasketModel"),
    "series": ("sqlmine.model.series.model", "SeriesModel"),
}


def tables_of(algorithm: str, form: str) -> tuple[Table, ...]:
    if algorithm not in ALGORITHMS or form not in FORM_TABLES:
        raise DamagedError(f"this sqlmine does not know the algorithm {shown(algorithm)} with the form {shown(form)}")
    return FAMILY_TABLES[ALGORITHMS[algorithm].family] + FORM_TABLES[form]


def load_model(tables: Tables, algorithm: str, form: str) -> StoredModel:
    """Each class's `from_tables` raises DamagedError unless the rows make up a whole model."""
    module, name = _CLASSES[ALGORITHMS[algorithm].family]
    model = getattr(import_module(module), name).from_tables(tables, form)
    if model.task not in ALGORITHMS[algorithm].tasks:
        raise DamagedError(f"train_{algorithm} makes no model of {model.task}")
    return model
