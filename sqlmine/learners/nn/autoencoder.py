"""train_autoencoder."""

import math

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.autoencoder.form import Autoencoder
from sqlmine.forms.network.examples import examples_of
from sqlmine.learners.base import Fit
from sqlmine.learners.nn.fit import fit_network
from sqlmine.learners.nn.scaling import Curve, learn_curves, own_levels
from sqlmine.learners.nn.settings import choose_settings
from sqlmine.learners.nn.trimming import Cores
from sqlmine.options import Options

_TRIM = 0.2
_REACH = 1000.0  # deviations from the mean, at which an input is held
_SLIP_SHARE = 0.001  # at each end, which does not widen the deviation
_MOST_LEVELS = 200  # of a category, since each is an output


def fit(data: Dataset, options: Options) -> Fit:
    summary = data.summary
    samples = [values[~np.isnan(values)] for values in np.sort(summary.sample.numbers)]
    scaling = learn_curves(samples, summary.lowest, summary.highest, _standardizing)
    scaling = scaling._replace(levels=own_levels(data, _MOST_LEVELS))
    hidden = _mirrored(options["hidden"], len(scaling.numbers) + len(scaling.levels))
    settings = choose_settings(
        data,
        scaling,
        {**options, "hidden": hidden},
        outputs=scaling.one_hot_width,
        activation="tanh",
        dropout=0.0,
        most_epochs=max(20, 500_000 // len(data)),
    )
    notes = [f"The code has {min(hidden)} unit{'s' * (min(hidden) > 1)}."]
    numbers, trim = len(scaling.numbers), _TRIM if options["trim"] is None else options["trim"]
    points = examples_of(scaling, summary.sample)[:, :numbers]
    cores = Cores.of(points, trim, options["trim"] is None, np.random.default_rng([data.seed, 2]))
    if share := np.mean(~cores.hold(points)):
        segments = len(cores.centres)
        middle = f"the middles of {segments} segments that lie apart" if segments > 1 else "the mean"
        notes.append(f"It does not learn to rebuild the {share:.1%} of the rows farthest from {middle}. See trim.")
    dense = fit_network(data, scaling, settings, usual=lambda examples: cores.hold(examples[:, :numbers]))
    return dense.within(Autoencoder(dense.network), *notes)


def _mirrored(hidden: list[int] | None, inputs: int) -> list[int]:
    """Layers that end at their narrowest are the encoder alone, and get their mirror image."""
    if hidden is None:
        code = max(1, min(32, inputs // 3, round(math.sqrt(inputs))))
        hidden = [min(256, max(16, 4 * code)), code]
    if not hidden:
        raise SqlmineError("hidden cannot be [] in train_autoencoder, which needs a layer for its code. Use [16, 2].")
    return hidden + hidden[-2::-1] if hidden[-1] == min(hidden) else hidden


def _standardizing(known: np.ndarray, lowest: float, highest: float) -> Curve:
    """Unlike train_nn's inputs, these go on past the range of training, where the strangest rows lie."""
    mean, deviation = np.nan_to_num(lowest), 0.0
    if len(known):
        few = int(_SLIP_SHARE * len(known))
        low, high = known[few], known[-1 - few]
        shares = (np.clip(known, low, high) - low) / (high - low or 1.0)
        mean, deviation = low + (high - low) * shares.mean(), (high - low) * shares.std()
    deviation = max(deviation or np.nan_to_num(highest - lowest) / 10 or 1.0, abs(mean) * 1e-15)
    ends = np.array([-_REACH, _REACH])
    return Curve(mean + ends * deviation, ends)
