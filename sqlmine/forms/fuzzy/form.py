"""The fuzzy system form."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.kernels import kernel
from sqlmine.data.scratch import Scratch
from sqlmine.data.teamwork import BATON, await_baton, pass_baton
from sqlmine.forms.axes import TILE_ROWS, Sparse, combine, fill_tile, new_tile
from sqlmine.forms.base import Partition
from sqlmine.forms.content import Terms
from sqlmine.forms.exponential import exp_minus
from sqlmine.forms.fuzzy.premises import Premise, gates, rule_count
from sqlmine.forms.fuzzy.tables import CONSEQUENTS, MAX_RULES, PREMISES, RULES, SET_NAMES
from sqlmine.forms.fuzzy.wording import rule_content
from sqlmine.forms.space import Space
from sqlmine.forms.stored import Tables, lists_of

_WORK_ROWS = 3


class _Lines(NamedTuple):
    """First each rule's gate, then its consequent for each output."""

    slopes: Sparse
    constants: np.ndarray


@dataclass(frozen=True)
class Fuzzy(Partition):
    name = "fuzzy"

    space: Space
    premises: list[Premise]
    support: np.ndarray  # [rules]
    constants: np.ndarray  # [rules, outputs]
    slopes: np.ndarray  # [rules, outputs, axes]
    _scratch: Scratch = field(default_factory=Scratch, init=False)

    @cached_property
    def _lines(self) -> _Lines:
        wide, (slopes, constants) = np.zeros((len(self.support), self.space.axes)), gates(self.premises)
        wide[:, [premise.axis for premise in self.premises]] = slopes
        return _Lines(Sparse.of(np.vstack([wide, *self.slopes])), np.append(constants, self.constants))

    @property
    def node_count(self) -> int:
        return len(self.support) + 1

    def score(self, inputs: Inputs) -> np.ndarray:
        return self._run(inputs)[0]

    def nodes(self, inputs: Inputs) -> np.ndarray:
        """The rule that fires most."""
        return self._run(inputs)[1]

    def members(self, inputs: Inputs, node: int) -> np.ndarray:
        return (self.nodes(inputs) == node) | (node == 0)

    def _run(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        scores, nodes = np.empty((self.constants.shape[1], inputs.rows)), np.empty(inputs.rows, np.int32)
        with self._scratch.borrowed(lambda: [*map(new_tile, (self.space.axes, len(self.support), _WORK_ROWS))]) as room:
            _score_rows(self.space, self._lines, *inputs, *room, scores, nodes, BATON)
        return scores, nodes

    def content(self, terms: Terms) -> pa.Table:
        return rule_content(self, terms)

    def to_tables(self) -> Tables:
        premises = {name: [getattr(premise, name) for premise in self.premises] for name in Premise._fields}
        rules, outputs = np.indices(self.constants.shape).reshape(2, -1)
        slopes = lists_of(self.slopes.reshape(len(rules), -1))
        return (
            self.space.to_tables()
            | PREMISES.of(premise=np.arange(len(self.premises)), **premises)
            | RULES.of(rule=np.arange(len(self.support)), rows=self.support)
            | CONSEQUENTS.of(rule=rules, output=outputs, constant=self.constants.ravel(), slopes=slopes)
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        space, stored = Space.from_tables(tables, shape), PREMISES.read(tables).counted("premise")
        centres, starts = stored.lists("centres")
        axes, widths = stored.values("axis", premise_axes(space)), stored.values("width")
        premises = [*map(Premise, axes, widths, np.split(centres, starts[1:-1]), strict=True)]
        for axis, width, own in premises:
            stored.require(1e-30 < width < 1e30, "width")
            stored.require(
                len(own) in (SET_NAMES if axis < space.numbers else [2]) and all(np.diff(own) > 0), "centres"
            )
        stored.require(len(set(axes)) == len(axes) and rule_count(premises) <= MAX_RULES, "axis")
        rules, rows = RULES.read(tables).counted("rule", rule_count(premises)), CONSEQUENTS.read(tables)
        sizes = len(rules), shape.outputs
        for name, expected in zip(["rule", "output"], np.indices(sizes), strict=True):
            rows.require(np.array_equal(rows.numbers(name), expected.ravel()), name)
        slopes = rows.matrix("slopes", space.axes).reshape(*sizes, -1)
        return cls(space, premises, rules.numbers("rows"), rows.numbers("constant").reshape(sizes), slopes)


def premise_axes(space: Space) -> list[int]:
    """All but those that stand for a category's other values."""
    return np.delete(np.arange(space.axes), space.numbers + space.starts[1:] - 1).tolist()


@kernel
def _score_rows(
    space: Space,
    lines: _Lines,
    numbers: np.ndarray,
    codes: np.ndarray,
    tile: np.ndarray,
    firing: np.ndarray,
    work: np.ndarray,
    scores: np.ndarray,
    nodes: np.ndarray,
    baton: np.ndarray,
) -> None:
    pass_baton(baton)
    strongest, total, values = work[0], work[1], work[2]
    for first in range(0, len(nodes), TILE_ROWS):
        rows = min(TILE_ROWS, len(nodes) - first)
        fill_tile(space, numbers, codes, first, rows, tile)
        for r in range(rows):
            strongest[r], total[r], nodes[first + r] = -math.inf, 0.0, 1
        for rule, own in enumerate(firing):
            combine(lines.slopes, rule, lines.constants[rule], tile, rows, own)
            for r in range(rows):
                if own[r] > strongest[r]:
                    strongest[r], nodes[first + r] = own[r], rule + 1
        for own in firing:
            for r in range(rows):
                own[r] = exp_minus(strongest[r] - own[r])
                total[r] += own[r]
        for output in range(len(scores)):
            out = scores[output][first:]
            for r in range(rows):
                out[r] = 0.0
            for rule, own in enumerate(firing):
                line = len(firing) + rule * len(scores) + output
                combine(lines.slopes, line, lines.constants[line], tile, rows, values)
                for r in range(rows):
                    out[r] += own[r] * values[r]
            for r in range(rows):
                out[r] /= total[r]
    await_baton(baton)
