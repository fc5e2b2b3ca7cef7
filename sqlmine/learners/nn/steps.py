"""The training kernel: steps downhill over mini-batches.

A batch is cut into shards, whose number depends on the job alone. Threads take shards for the passes forward and back,
then divide the weights for the update, which adds the shards' gradients in order. So the weights come out the same at
any thread count.
"""

import numpy as np

from sqlmine.data.kernels import helper, kernel, pointer
from sqlmine.data.machine import address, prefetch
from sqlmine.data.teamwork import await_turn, claim, finish
from sqlmine.forms.network.front import Samples
from sqlmine.forms.network.layers import Layers
from sqlmine.learners.nn.backprop import compare, find_gradients, pass_back, pass_forward
from sqlmine.learners.nn.course import Course, pass_through
from sqlmine.learners.nn.update import update, update_front
from sqlmine.learners.nn.workspace import Rule, Walk, Workspace, share


@kernel
def descend(
    layers: Layers,
    course: Course | None,
    rule: Rule,
    samples: Samples,
    walk: Walk,
    rates: np.ndarray,
    work: Workspace,
    board: np.ndarray,
    me: int,
) -> None:
    """Take one step for each of `rates`. Every thread of the team calls this, each with its own `me`.

    Without a course, the branches that need one are not compiled.
    """
    parts = len(board) - 1
    for turn in range(2 * len(rates)):
        await_turn(board, turn)
        step = turn // 2
        first = walk.first + step * walk.batch_size
        rows = min(walk.batch_size, walk.examples - first)
        for attempt in range(parts):
            part = (me + attempt) % parts
            if not claim(board, part, turn):
                continue
            if turn % 2 == 0:
                noise = walk.seed + (walk.first_step + step) * 0x9E3779B1
                for shard in range(part, len(work.gradients), parts):
                    low, high = share(rows, shard, len(work.gradients))
                    if course is None:
                        _gather(samples.examples, walk, first, low, high, work.batch)
                        at = pass_forward(layers, rule.dropout, work, low, high, noise)
                        batch = address(work.batch, 0)
                        compare(layers, rule.loss, work, batch, low, high, rows, work.units[at:], work.errors[at:])
                        pass_back(layers, work, low, high)
                    else:
                        for r in range(low, high):
                            course.chosen[r] = (walk.offset + (first + r) * walk.stride) % walk.examples
                        pass_through(
                            layers, course, samples, rule, work, rows, low, high, noise, part, work.gradients[shard]
                        )
                    find_gradients(layers, work, low, high, work.gradients[shard])
            else:
                update(layers, rule, work, rows, part, parts, rates[step], walk.first_step + step)
                if course is not None:
                    update_front(layers, course.front.blocks, rule, work, part, parts, rates[step])
            finish(board)


@helper
def _gather(examples: np.ndarray, walk: Walk, first: int, low: int, high: int, batch: np.ndarray) -> None:
    """Copy examples into the batch. They lie far apart, so each is asked for a few rows before it is needed."""
    width, count, stride = examples.shape[1], walk.examples, walk.stride
    index = (walk.offset + (first + low) * stride) % count
    ahead = (index + (2 + 512 // width) * stride) % count
    for r in range(low, high):
        for line in range(0, 4 * width + 60, 64):
            prefetch(address(examples, ahead * width) + line)
        source = pointer(address(examples, index * width), np.float32)
        target = pointer(address(batch, r * width), np.float32)
        for i in range(width):
            target[i] = source[i]
        index += stride - (count if index + stride >= count else 0)
        ahead += stride - (count if ahead + stride >= count else 0)
