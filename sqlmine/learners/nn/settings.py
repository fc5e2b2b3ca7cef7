"""Fills in the options that the user left out, from the size of the table."""

import math
from dataclasses import dataclass
from itertools import pairwise

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.network.scaling import Scaling
from sqlmine.options import Options

MAX_WEIGHTS = 100_000_000
MAX_BATCH_UNITS = 200_000_000

_WIDE = 200  # inputs
_ENOUGH_TO_VALIDATE = 60  # rows


@dataclass(frozen=True)
class Settings:
    hidden: list[int]
    activation: str
    loss: str
    optimizer: str
    epochs: int
    batch_size: int
    learning_rate: float
    momentum: float
    l2: float
    dropout: float
    early_stopping: bool


def choose_settings(data: Dataset, scaling: Scaling, options: Options) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    rows, wide = len(data), data.encoding.numbers >= _WIDE
    batch_size = min(rows, given.pop("batch_size", min(512, max(32, 2 ** round(math.log2(rows) / 2)))))
    early_stopping = given.get("early_stopping", rows >= _ENOUGH_TO_VALIDATE)
    epoch_steps = math.ceil(rows / batch_size)
    defaults = {
        "hidden": [256, 64] if wide else [64, 32],
        "loss": "cross_entropy" if data.classes else "squared",
        "batch_size": batch_size,
        "early_stopping": early_stopping,
        "epochs": max(5, min(1000, 50_000_000 // rows))
        if early_stopping
        else max(min(20, 5 + 10**7 // rows), 1500 // epoch_steps),
        "learning_rate": 0.003 if given["optimizer"] == "adam" else 0.03,
        "l2": min(0.003, 3 / rows),
        "dropout": 0.2 if wide else 0.0,
    }
    settings = Settings(**defaults | given)
    _check(settings, data, scaling)
    return settings


def _check(settings: Settings, data: Dataset, scaling: Scaling) -> None:
    if settings.loss == "cross_entropy" and not data.classes:
        raise SqlmineError(
            "loss := 'cross_entropy' needs classes, and this is a regression. "
            "Use loss := 'squared', or task := 'classification'."
        )
    sizes = [len(scaling.numbers) + int(scaling.level_starts[-1]), *settings.hidden, max(1, data.classes)]
    weights = sum(inputs * max(16, units) for inputs, units in pairwise(sizes))
    if weights > MAX_WEIGHTS:
        raise SqlmineError(
            f"hidden := {settings.hidden} on {sizes[0]:,} inputs and category values makes {weights:,} weights, "
            f"and the limit is {MAX_WEIGHTS:,}. Use smaller layers or fewer features."
        )
    if settings.batch_size * sum(sizes[1:]) > MAX_BATCH_UNITS:
        raise SqlmineError(
            f"batch_size := {settings.batch_size} is too large for hidden := {settings.hidden}. "
            f"Use at most {MAX_BATCH_UNITS // sum(sizes[1:])}."
        )
