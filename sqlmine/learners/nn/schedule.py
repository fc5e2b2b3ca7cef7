"""How long training goes on, and at what rate."""

import math
from collections.abc import Callable

import numpy as np

from sqlmine.errors import SqlmineError
from sqlmine.learners.nn.descent import Descent
from sqlmine.learners.nn.settings import Settings

_COOLING_SHARE = 0.3  # over this last share of the epochs the rate falls to zero, which settles the weights
_PATIENCE_STEPS = 600
_RATE_CUTS, _CUT = 2, 0.25
_PROGRESS = 0.001  # the share by which the validation loss must fall to count


class Schedule:
    """With a `validate` function: cut the rate when its loss stalls, stop when that no longer helps, keep the best."""

    def __init__(self, descent: Descent, settings: Settings, validate: Callable[[], float] | None) -> None:
        self.log: list[tuple[int, str, float]] = []
        self.epoch = self.best_epoch = 0
        self.stopped_early = False
        self._descent, self._settings, self._validate = descent, settings, validate
        self._rate = settings.learning_rate
        self._steps = settings.epochs * descent.epoch_steps

    def run(self, random: np.random.Generator, report: Callable[[float, str], None]) -> None:
        descent = self._descent
        patience = min(50, max(2, math.ceil(_PATIENCE_STEPS / descent.epoch_steps)))
        best_weights, best_loss, to_beat = descent.layers.weights.copy(), math.inf, math.inf
        cuts = stalled = 0

        def progress() -> None:
            status = f"epoch {self.epoch}" + (f", loss {self.log[-1][2]:.4g}" if self.log else "")
            report(descent.steps_taken / self._steps, status)

        while self.epoch < self._settings.epochs and not self.stopped_early:
            self.epoch += 1
            loss = descent.run_epoch(self._rates, random, progress)
            self._record("learning_rate", float(self._rates(np.array(descent.steps_taken - descent.epoch_steps))))
            self._record("loss", loss)
            if self._validate is None:
                continue
            self._record("validation_loss", loss := self._validate())
            if loss < best_loss:
                best_weights[:], best_loss, self.best_epoch = descent.layers.weights, loss, self.epoch
            to_beat, stalled = (loss * (1 - _PROGRESS) - 1e-6, 0) if loss < to_beat else (to_beat, stalled + 1)
            if stalled == patience:
                descent.restore(best_weights)
                self.stopped_early = cuts == _RATE_CUTS
                self._rate, cuts, stalled = self._rate * _CUT, cuts + 1, 0
        if self._validate is not None:
            descent.restore(best_weights)
        self._require_finite(descent.layers.weights)

    def _rates(self, steps: np.ndarray) -> np.ndarray:
        return self._rate * np.minimum(1, (1 - steps / self._steps) / _COOLING_SHARE)

    def _record(self, metric: str, value: float) -> None:
        self._require_finite(value)
        self.log.append((self.epoch, metric, value))

    def _require_finite(self, values: float | np.ndarray) -> None:
        if not np.isfinite(values).all():
            raise SqlmineError(
                f"the network diverged in epoch {self.epoch}: its loss is no longer a number. "
                f"Use a learning_rate below {self._settings.learning_rate:g}."
            )
