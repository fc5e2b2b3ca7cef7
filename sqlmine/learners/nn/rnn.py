"""train_rnn."""

import math

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.layout import Layout
from sqlmine.data.machine import aligned_zeros
from sqlmine.errors import SqlmineError
from sqlmine.forms.network.channels import COUNT
from sqlmine.forms.network.gru import UPDATE, Gru
from sqlmine.forms.recurrent.form import Recurrent, gate_parts
from sqlmine.learners.base import Fit
from sqlmine.learners.nn.fit import Opening, fit_network
from sqlmine.learners.nn.fronts import affordable_epochs, learn_channels, require_room
from sqlmine.learners.nn.scaling import learn_scaling
from sqlmine.learners.nn.settings import choose_settings
from sqlmine.options import Options


def fit(data: Dataset, options: Options) -> Fit:
    channels, _ = learn_channels(data, Layout("sequence", options["shape"]))
    scaling, rows = learn_scaling(data, channels.first), len(data)
    steps = (data.encoding.numbers - channels.first) // channels.size
    hidden = ([32, 32] if scaling.one_hot_width else [32]) if options["hidden"] is None else options["hidden"]
    if not hidden:
        raise SqlmineError("hidden cannot be [] in train_rnn, since its first number is the GRU's units. Use [32].")
    if options["activation"] and len(hidden) == 1:
        raise SqlmineError(
            f"activation applies to the dense layers after the GRU, and hidden := {hidden} has none. "
            f"Leave it out, or use hidden := {hidden * 2}."
        )
    front = Gru.of(channels.size, hidden[0])
    require_room(front, steps, f"hidden := {hidden}")
    usual_steps = max(1, np.mean(channels.read(data.summary.sample)[1][:, COUNT]))
    settings = choose_settings(
        data,
        scaling,
        {**options, "hidden": hidden[1:]},
        front.outputs,
        layers=f"hidden := {hidden}",
        batch_size=32 if rows < 20_000 else 128,
        most_epochs=min(affordable_epochs(front, usual_steps * 4, rows), max(30, 500_000 // rows)),
        learning_rate=0.01 if options["optimizer"] == "adam" else 0.03,
        dropout=0.0,
        l2=min(1e-4, 0.03 / rows),
        patience=1500,
    )

    weights, random = aligned_zeros(front.size), np.random.default_rng([data.seed, 2])
    from_step, from_state, biases = gate_parts(front, weights)
    for matrix in (*from_step, *from_state):
        matrix[:] = random.uniform(-1, 1, matrix.shape) / math.sqrt(len(matrix))
    # Each unit starts out remembering for a time of its own, from one step to a whole sequence.
    biases[UPDATE][:] = random.uniform(0, math.log(steps), front.outputs)
    dense = fit_network(data, scaling, settings, Opening(channels, front, weights))
    each = f"{channels.size} value{'s' * (channels.size > 1)}"
    note = f"A sequence has up to {steps:,} step{'s' * (steps > 1)} of {each}."
    return dense.within(Recurrent(channels, front, weights, dense.network), note)
