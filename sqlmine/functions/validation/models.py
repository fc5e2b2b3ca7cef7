"""What the functions that take several models or candidates share."""

from typing import Any

from sqlmine.catalog.schema import DESCRIPTION
from sqlmine.errors import SqlmineError

MAX_MODELS = 100
METRICS = DESCRIPTION.columns["metrics"]


def model_names(models: object) -> list[str]:
    """As the user wrote them, each once."""
    names: list[Any] = models if isinstance(models, list) else [models]
    if not 0 < len(names) <= MAX_MODELS or not all(isinstance(name, str) for name in names):
        raise SqlmineError(f"models must be a model's name, or a list of 1 to {MAX_MODELS}, such as ['tree', 'net@2'].")
    return list(dict.fromkeys(names))
