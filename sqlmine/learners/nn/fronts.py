"""What train_cnn and train_rnn share."""

import math

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.layout import Layout
from sqlmine.errors import SqlmineError
from sqlmine.forms.network.channels import Channels
from sqlmine.forms.network.front import MAX_ROOM, Front
from sqlmine.learners.nn.scaling import learn_curves
from sqlmine.learners.nn.settings import MAX_WEIGHTS

_BUDGET = 4e11  # multiplications of the pass forward, for a whole training
_SAMPLE = 50_000  # values of a channel


def learn_channels(data: Dataset, layout: Layout) -> tuple[Channels, tuple[int, ...]]:
    """And the sides of the image or sequence."""
    parts, summary = layout.parts(data.encoding.features), data.summary
    sides, first = layout.sides(parts), data.encoding.numbers - sum(part.width for part in parts)
    lists = sum(part.kind == "list" for part in parts) or 1

    def by_channel(numbers: np.ndarray) -> np.ndarray:
        positions = numbers[first:].reshape(lists, -1, sides[-1] // lists, numbers[0].size)
        return positions.swapaxes(1, 2).reshape(sides[-1], -1)

    random = np.random.default_rng(data.seed)
    known = [values[~np.isnan(values)] for values in by_channel(summary.sample.numbers)]
    samples = [np.sort(random.choice(values, _SAMPLE) if len(values) > _SAMPLE else values) for values in known]
    lowest, highest = np.fmin.reduce(by_channel(summary.lowest), 1), np.fmax.reduce(by_channel(summary.highest), 1)
    pixels = math.prod(sides[:-1]) if layout.whole == "image" else 0
    return Channels(learn_curves(samples, lowest, highest), first, lists, pixels), sides


def affordable_epochs(front: Front, positions: float, rows: int) -> int:
    return max(5, int(_BUDGET / (front.work(positions) * rows)))


def require_room(front: Front, positions: int, layers: str) -> None:
    if front.size > MAX_WEIGHTS or front.room(positions) > MAX_ROOM:
        raise SqlmineError(
            f"{layers} on {positions:,} positions takes {front.size:,} weights and {front.room(positions):,} units, "
            f"and the limits are {MAX_WEIGHTS:,} and {MAX_ROOM:,}. Use smaller layers."
        )
