"""How long training goes on, and at what rate."""

import math
from collections.abc import Callable

import numpy as np

from sqlmine.errors import SqlmineError
from sqlmine.learners.nn.optimizer import Optimizer
from sqlmine.learners.nn.settings import Settings

_COOLING_SHARE = 0.3  # over this last share of the epochs the rate falls to zero, which settles the weights
_RATE_CUTS, _CUT = 2, 0.25
_PROGRESS = 0.001  # the share by which the validation loss must fall to count


class Schedule:
    """With a `validate` function: cut the rate when its loss stalls, stop when that no longer helps, keep the best."""

    def __init__(self, optimizer: Optimizer, settings: Settings, validate: Callable[[], float] | None) -> None:
        self.log: list[tuple[int, str, float]] = []
        self.epoch = self.best_epoch = 0
        self.stopped_early = False
        self._optimizer, self._settings, self._validate = optimizer, settings, validate
        self._rate = settings.learning_rate
        self._steps = settings.epochs * optimizer.epoch_steps

    def run(self, random: np.random.Generator, report: Callable[[float, str], None]) -> None:
        optimizer, has_rate = self._optimizer, self._settings.optimizer != "lm"
        patience = min(50, max(2, math.ceil(self._settings.patience / optimizer.epoch_steps)))
        best_weights, best_loss, to_beat = optimizer.layers.weights.copy(), math.inf, math.inf
        cuts = stalled = 0

        def progress() -> None:
            status = f"epoch {self.epoch}" + (f", loss {self.log[-1][2]:.4g}" if self.log else "")
            report(optimizer.steps_taken / self._steps, status)

        while self.epoch < self._settings.epochs and not (self.stopped_early or optimizer.converged):
            self.epoch += 1
            loss = optimizer.run_epoch(self._rates, random, progress)
            if has_rate:
                self._record("learning_rate", float(self._rates(np.array((self.epoch - 1) * optimizer.epoch_steps))))
            self._record("loss", loss)
            if self._validate is None:
                continue
            self._record("validation_loss", loss := self._validate())
            if loss < best_loss:
                best_weights[:], best_loss, self.best_epoch = optimizer.layers.weights, loss, self.epoch
            to_beat, stalled = (loss * (1 - _PROGRESS) - 1e-6, 0) if loss < to_beat else (to_beat, stalled + 1)
            if stalled == patience:
                optimizer.restore(best_weights)
                self.stopped_early = cuts == _RATE_CUTS * has_rate
                self._rate, cuts, stalled = self._rate * _CUT, cuts + 1, 0
        if self._validate is not None:
            optimizer.restore(best_weights)
        self._require_finite(optimizer.layers.weights)

    def notes(self, validation_rows: int) -> list[str]:
        metric = "validation_loss" if validation_rows else "loss"
        losses = [value for _, name, value in self.log if name == metric]
        falling = len(losses) > 1 and losses[len(losses) * 2 // 3 - 1] - losses[-1] > 0.05 * losses[0]
        notes = [f"It ran {self.epoch} epoch{'s' * (self.epoch > 1)}, without early stopping."]
        if validation_rows:
            falling = (falling or self.epoch == 1) and not self.stopped_early and self.best_epoch == self.epoch
            notes = [
                f"It keeps the weights of epoch {self.best_epoch} of {self.epoch}, "
                f"the best on {validation_rows:,} training rows set aside for early stopping."
            ]
        if falling and not self._optimizer.converged:
            notes.append(f"The fit did not converge: the loss was still falling at epoch {self.epoch}. Raise epochs.")
        return notes

    def _rates(self, steps: np.ndarray) -> np.ndarray:
        warmth = np.minimum(1, (steps + 1) / min(self._settings.warming, self._steps * _COOLING_SHARE))
        return self._rate * np.minimum(warmth, (1 - steps / self._steps) / _COOLING_SHARE)

    def _record(self, metric: str, value: float) -> None:
        self._require_finite(value)
        self.log.append((self.epoch, metric, value))

    def _require_finite(self, values: float | np.ndarray) -> None:
        if not np.isfinite(values).all():
            raise SqlmineError(
                f"the network diverged in epoch {self.epoch}: its loss is no longer a number. "
                f"Use a learning_rate below {self._settings.learning_rate:g}."
            )
