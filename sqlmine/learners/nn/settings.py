"""Fills in the options that the user left out, from the size of the table."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.network.scaling import Scaling
from sqlmine.options import Options

MAX_WEIGHTS = 100_000_000
MAX_BATCH_UNITS = 200_000_000
MAX_LM_WEIGHTS = 2000
MAX_LM_WORK = 20_000_000_000  # rows times outputs times weights squared

_WIDE = 200  # inputs
_ENOUGH_TO_VALIDATE = 60  # rows
_STEPWISE = ("batch_size", "learning_rate", "momentum", "dropout")


@dataclass(frozen=True)
class Settings:
    hidden: list[int]  # of the dense layers
    outputs: int
    activation: str
    loss: str
    optimizer: str
    epochs: int
    batch_size: int
    learning_rate: float
    momentum: float
    l2: float | None  # lm may choose it as it goes
    dropout: float
    early_stopping: bool
    patience: int  # steps without progress that make a stall
    warming: int  # steps over which the rate rises at first
    layers: str  # the options that describe them

    @property
    def note(self) -> str:
        if self.optimizer == "lm":
            l2 = "an l2 that follows the noise" if self.l2 is None else f"l2 := {self.l2:.2g}"
            return f"The network has {self.layers}, activation := '{self.activation}' and {l2}."
        return (
            f"The network has {self.layers}, batch_size := {self.batch_size}, "
            f"learning_rate := {self.learning_rate:g}, l2 := {self.l2:.2g} and dropout := {self.dropout:g}."
        )


def choose_settings(data: Dataset, scaling: Scaling, options: Options, fed: int = 0, **own: Any) -> Settings:
    """`own` are the defaults of a kind of network, and `fed` is its front's outputs."""
    given = {name: value for name, value in options.items() if value is not None and name in Settings.__annotations__}
    rows, wide = len(data), data.encoding.numbers >= _WIDE
    usual_batch = own.pop("batch_size", min(512, max(32, 2 ** round(math.log2(rows) / 2))))
    batch_size = min(rows, given.get("batch_size", usual_batch))
    early_stopping = given.get("early_stopping", rows >= _ENOUGH_TO_VALIDATE)
    epoch_steps = math.ceil(rows / batch_size)
    epochs = (
        max(5, min(1000, 50_000_000 // rows))
        if early_stopping
        else max(min(20, 5 + 10**7 // rows), 1500 // epoch_steps)
    )
    defaults = {
        "hidden": [256, 64] if wide else [64, 32],
        "outputs": data.classes if data.classes > 2 else 1,
        "activation": "relu",
        "loss": "cross_entropy" if data.classes else "squared",
        "early_stopping": early_stopping,
        "epochs": min(epochs, own.pop("most_epochs", epochs)),
        "learning_rate": 0.003 if given["optimizer"] == "adam" else 0.03,
        "momentum": 0.9,
        "l2": min(0.003, 3 / rows),
        "dropout": 0.2 if wide else 0.0,
        "patience": 600,
        "warming": 1,
    }
    if given["optimizer"] == "lm":
        if unused := [name for name in _STEPWISE if name in given]:
            raise SqlmineError(
                f"{unused[0]} does not apply to optimizer := 'lm', which sizes its own steps over all the rows. "
                "Leave it out."
            )
        own = {"hidden": [12], "activation": "tanh", "epochs": 200, "l2": None, "patience": 12}
    chosen: dict[str, Any] = defaults | own | given | {"batch_size": batch_size}
    chosen.setdefault("layers", f"hidden := {chosen['hidden']}")
    settings = Settings(**chosen)
    _check(settings, data, fed + scaling.one_hot_width, fed)
    return settings


def _check(settings: Settings, data: Dataset, inputs: int, fed: int) -> None:
    if settings.loss == "cross_entropy" and not data.classes:
        raise SqlmineError(
            "loss := 'cross_entropy' needs classes, and this is a regression. "
            "Use loss := 'squared', or task := 'classification'."
        )
    sizes = [inputs, *settings.hidden, settings.outputs]
    if settings.optimizer == "lm":
        _check_lm(settings, sum((inputs + 1) * units for inputs, units in pairwise(sizes)), len(data))
    weights = sum(inputs * max(16, units) for inputs, units in pairwise(sizes))
    if weights > MAX_WEIGHTS:
        raise SqlmineError(
            f"{settings.layers} on {sizes[0]:,} inputs and category values makes {weights:,} weights, "
            f"and the limit is {MAX_WEIGHTS:,}. Use smaller layers or fewer features."
        )
    if settings.batch_size * (units := fed + sum(sizes[1:])) > MAX_BATCH_UNITS:
        raise SqlmineError(
            f"batch_size := {settings.batch_size} is too large for {settings.layers}. "
            f"Use at most {MAX_BATCH_UNITS // units}."
        )


def _check_lm(settings: Settings, weights: int, rows: int) -> None:
    most = min(MAX_LM_WEIGHTS, math.isqrt(MAX_LM_WORK // (rows * settings.outputs)))
    if weights > most:
        raise SqlmineError(
            f"{settings.layers} makes {weights:,} weights, and the limit for optimizer := 'lm' is {most:,}"
            f"{f' with {rows:,} rows' * (most < MAX_LM_WEIGHTS)}. Use smaller layers, or optimizer := 'adam'."
        )
