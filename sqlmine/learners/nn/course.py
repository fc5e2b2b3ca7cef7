"""Back-propagation through a front and the dense layers behind it, a group of rows at a time."""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper
from sqlmine.data.machine import address, aligned_zeros, padded
from sqlmine.forms.network.activations import ZERO
from sqlmine.forms.network.blocks import GROUP_ROWS, copy_transposed
from sqlmine.forms.network.convolution import Convolutions
from sqlmine.forms.network.front import Front, Samples, by_kind, feed, new_spans
from sqlmine.forms.network.gru import Gru
from sqlmine.forms.network.layers import START, UNITS, WIDTH, Layers
from sqlmine.forms.network.product import multiply
from sqlmine.learners.nn.backprop import compare, drop, pass_back, pass_forward
from sqlmine.learners.nn.convolution import convolve_back
from sqlmine.learners.nn.gru import recur_back
from sqlmine.learners.nn.workspace import Rule, Workspace

_back = by_kind({Convolutions: convolve_back, Gru: recur_back})


class Course(NamedTuple):
    """A front in training, whose weights follow the dense layers'. Each thread has a row of the last three."""

    front: Front
    chosen: np.ndarray  # the samples of one step
    spans: np.ndarray
    rooms: np.ndarray
    errors: np.ndarray  # [threads, 2, floats]: of the front's outputs, and the same transposed

    @classmethod
    def of(cls, front: Front, longest: int, layers: Layers, batch_size: int, threads: int) -> Course:
        room = padded(front.room(max(1, longest)))
        errors = GROUP_ROWS * padded(max(front.outputs, layers.plan[0, UNITS]))
        return cls(
            front,
            np.zeros(batch_size, np.int64),
            np.array([new_spans()] * threads),
            aligned_zeros(threads * room).reshape(threads, room),
            aligned_zeros(threads * 2 * errors).reshape(threads, 2, errors),
        )


@helper
def pass_through(
    layers: Layers,
    course: Course,
    samples: Samples,
    rule: Rule,
    work: Workspace,
    batch_rows: int,
    low: int,
    high: int,
    noise: int,
    thread: int,
    gradients: np.ndarray,
) -> None:
    """Fill some rows of the batch, find their dense units and errors, and add up the front's gradients."""
    front, spans, room, plan = course.front, course.spans[thread], course.rooms[thread], layers.plan
    errors, spare, fed = course.errors[thread, 0], course.errors[thread, 1], front.outputs
    weights, step, group, one = layers.weights[plan[-1, START] :], work.example_width, np.int64(GROUP_ROWS), np.int64(1)
    for first in range(low, high, GROUP_ROWS):
        last = min(high, first + GROUP_ROWS)
        rows, batch, dropped = last - first, work.batch[first * step :], (last - first) * (rule.dropout > ZERO)
        feed(front, weights, samples, course.chosen[first:last], spans, room, rows > 0, batch)
        for r in range(dropped):
            drop(rule.dropout, noise - (first + r + 1) * fed, batch[r * step : r * step + fed], spare)
        at = pass_forward(layers, rule.dropout, work, first, last, noise)
        compare(
            layers, rule.loss, work, address(work.batch, 0), first, last, batch_rows, work.units[at:], work.errors[at:]
        )
        pass_back(layers, work, first, last)

        # The first dense layer is large, so the errors are transposed instead of its weights.
        units, width, columns, turned = plan[0, UNITS], plan[0, WIDTH], address(errors, 0), address(spare, 0)
        copy_transposed(columns, group, address(work.errors, first * width), width, rows, units)
        multiply(address(layers.weights, 0), fed, width, one, units, columns, group, address(work.zeros, 0), turned)
        copy_transposed(columns, fed, turned, group, fed, rows)
        for r in range(dropped):
            drop(rule.dropout, noise - (first + r + 1) * fed, errors[r * fed : (r + 1) * fed], spare)
        _back(front, address(weights, 0), spans[:rows], room, columns, address(gradients, plan[-1, START]))
