"""The trees form."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.scratch import Scratch
from sqlmine.data.teamwork import BATON
from sqlmine.forms.base import Partition
from sqlmine.forms.content import Terms
from sqlmine.forms.stored import Tables
from sqlmine.forms.trees.content import content
from sqlmine.forms.trees.nodes import NONE, Links, Nodes, descend_rows
from sqlmine.forms.trees.shapley import Paths, Room, add_contributions
from sqlmine.forms.trees.sieve import Sieve, sieve_rows
from sqlmine.forms.trees.storage import node_tables, read_nodes
from sqlmine.forms.trees.sweep import Sweep, sweep_rows
from sqlmine.forms.trees.tables import MAX_DEPTH, OUTPUTS, TREES
from sqlmine.forms.trees.walk import Walk, score_rows


@dataclass(frozen=True)
class Trees(Partition):
    """Several trees show under one more node, the model's own, so their nodes are numbered from 1 in the content."""

    name = "trees"

    shape: Shape
    stored: Nodes
    base: np.ndarray  # float64 for each output
    first_outputs: np.ndarray  # int32 for each tree
    scales: np.ndarray  # float64 for each tree
    _scratch: Scratch = field(default_factory=Scratch)

    @classmethod
    def mean_of(cls, nodes: Nodes, shape: Shape) -> Self:
        """The trees' average."""
        trees = np.count_nonzero(nodes.parent == NONE)
        return cls(shape, nodes, np.zeros(shape.outputs), np.zeros(trees, np.int32), np.full(trees, 1 / trees))

    @cached_property
    def links(self) -> Links:
        return Links.of(self.stored)

    @cached_property
    def paths(self) -> Paths:
        return Paths.of(self.stored, self.links)

    @cached_property
    def _scorer(self) -> Sieve | Sweep | Walk:
        """The fastest that suits these trees. All give the same outputs."""
        trees = self.stored, self.links, self.shape.numbers, self.scales
        return Sweep.of(*trees) or Sieve.of(*trees) or Walk.of(self.stored, self.links, self.shape)

    @property
    def first_node(self) -> int:
        return int(len(self.scales) > 1)

    @property
    def node_count(self) -> int:
        return self.first_node + len(self.stored.parent)

    def score(self, inputs: Inputs) -> np.ndarray:
        outputs = np.empty((len(self.base), inputs.rows))
        scorer = self._scorer
        with self._scratch.borrowed(scorer.new_room) as room:
            rest = *room, outputs, BATON
            if isinstance(scorer, Sieve):
                sieve_rows(scorer, self.base, self.first_outputs, *inputs, *rest)
            elif isinstance(scorer, Sweep):
                sweep_rows(scorer, self.base, self.first_outputs, inputs.numbers, *rest)
            else:
                score_rows(self.stored, self.links, scorer, self.base, self.first_outputs, self.scales, *inputs, *rest)
        return outputs

    def nodes(self, inputs: Inputs) -> np.ndarray:
        """The leaf of the first tree."""
        return self._reached(inputs, 0, MAX_DEPTH) + self.first_node

    def members(self, inputs: Inputs, node: int) -> np.ndarray:
        if (node := node - self.first_node) < 0:
            return np.ones(inputs.rows, bool)
        root = self.links.roots[np.searchsorted(self.links.roots, node, "right") - 1]
        return self._reached(inputs, root, self.links.depth[node]) == node

    def _reached(self, inputs: Inputs, root: int, depth: int) -> np.ndarray:
        reached = np.empty(inputs.rows, np.int64)
        descend_rows(self.stored, self.links, int(root), int(depth), *inputs, reached)
        return reached

    def content(self, terms: Terms) -> pa.Table:
        return content(self, terms)

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        contributions = np.zeros((len(inputs.numbers) + len(inputs.codes), inputs.rows))
        trees, room = (self.stored, self.links, self.paths), Room.of(self.stored, self.links, self.paths)
        for output in np.unique(classes).tolist():
            rows = np.flatnonzero(classes == output)
            own = np.zeros((len(contributions), len(rows)))
            add_contributions(*trees, self.scales, output - self.first_outputs, *inputs.take(rows), room, own)
            contributions[:, rows] = own
        return contributions

    def importance(self) -> np.ndarray:
        inputs = self.shape.numbers + len(self.shape.categories)
        return np.bincount(self.stored.input + 1, self.stored.gain, inputs + 1)[1:]

    def to_tables(self) -> Tables:
        return (
            OUTPUTS.of(output=np.arange(len(self.base)), base=self.base)
            | TREES.of(tree=np.arange(len(self.scales)), first_output=self.first_outputs, scale=self.scales)
            | node_tables(self.stored)
        )

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        nodes = read_nodes(tables, shape)
        base = OUTPUTS.read(tables).counted("output", shape.outputs).numbers("base")
        trees = TREES.read(tables).counted("tree", int(np.count_nonzero(nodes.parent == NONE)))
        first_outputs, width = trees.numbers("first_output"), nodes.outputs.shape[1]
        trees.require(width and (first_outputs >= 0) & (first_outputs <= shape.outputs - width), "first_output")
        return cls(shape, nodes, base, first_outputs, trees.numbers("scale"))
