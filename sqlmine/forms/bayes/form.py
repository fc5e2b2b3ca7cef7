"""The Bayes form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.data.teamwork import BATON
from sqlmine.forms.base import Form, Link
from sqlmine.forms.bayes.content import content
from sqlmine.forms.bayes.likelihood import FARTHEST, Gaussians, Nodes, score_rows
from sqlmine.forms.bayes.tables import GAUSSIANS, NODES, PRIORS, PROBABILITIES
from sqlmine.forms.content import Terms
from sqlmine.forms.stored import Tables, lists_of

_RAREST = 1e-300  # the prior of a class without rows


@dataclass(frozen=True)
class Bayes(Form):
    """An unknown input counts for no class."""

    name = "bayes"

    priors: np.ndarray
    gaussians: Gaussians
    nodes: Nodes
    information: np.ndarray  # [nodes]
    probabilities: list[np.ndarray]  # for each node: [1 + its parent's states, classes, its own states]

    @property
    def link(self) -> Link:
        return "logistic" if len(self.priors) == 2 else "softmax"

    @cached_property
    def log_priors(self) -> np.ndarray:
        return np.log(np.maximum(self.priors, _RAREST))

    @cached_property
    def starts(self) -> np.ndarray:
        return self.nodes.starts

    @cached_property
    def logs(self) -> np.ndarray:
        """[classes, cells]: the logarithms of all tables, laid out as `Nodes` describes."""
        logs = np.zeros((len(self.priors), self.starts[-1]))
        for k, out in enumerate(logs):
            for start, stop, table in zip(self.starts, self.starts[1:], self.probabilities, strict=False):
                out[start:stop].reshape(len(table), -1)[:, 1:] = np.log(table[:, k])
        return logs

    def score(self, inputs: Inputs) -> np.ndarray:
        outputs, found = np.empty((len(self.priors), inputs.rows)), np.empty((len(self.starts) - 1, inputs.rows), "i4")
        score_rows(self.log_priors, self.gaussians, self.nodes, self.starts, self.logs, *inputs, found, outputs, BATON)
        return outputs[1:] if len(outputs) == 2 else outputs

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray:
        """Each input's log-likelihood in the class, less that in the other of two, or less its mean over many."""
        parts, found = np.zeros((len(inputs.numbers) + len(inputs.codes), inputs.rows)), self.nodes.found(inputs)

        def part(logs: np.ndarray) -> np.ndarray:
            return logs[1] - logs[0] if len(logs) == 2 else logs[classes, np.arange(inputs.rows)] - logs.mean(axis=0)

        for number, means, deviations in zip(*self.gaussians, strict=True):
            with np.errstate(over="ignore"):
                squares = np.minimum(((inputs.numbers[number] - means[:, None]) / deviations[:, None]) ** 2, FARTHEST)
            parts[number] = np.nan_to_num(part(-np.log(deviations)[:, None] - squares / 2))
        for node, (source, parent, states) in enumerate(zip(*self.nodes[:3], strict=True)):
            cells = self.starts[node] + found[node] + (parent >= 0) * (1 + states) * found[parent]
            parts[source] = part(self.logs[:, cells])
        return parts

    def content(self, terms: Terms) -> pa.Table:
        return content(self, terms)

    def to_tables(self) -> Tables:
        nodes, gaussians, classes = self.nodes, self.gaussians, len(self.priors)
        rows = [lists_of(table.reshape(len(table) * classes, -1)) for table in self.probabilities]
        return {
            **PRIORS.of(**{"class": np.arange(classes), "prior": self.priors}),
            **GAUSSIANS.of(
                number=gaussians.numbers, means=lists_of(gaussians.means), deviations=lists_of(gaussians.deviations)
            ),
            **NODES.of(
                node=np.arange(len(nodes.inputs)),
                input=nodes.inputs,
                parent=nodes.parents,
                states=nodes.states,
                cuts=pa.ListArray.from_arrays(nodes.cut_starts, nodes.cuts),
                information=self.information,
            ),
            **PROBABILITIES.of(
                **_keys(nodes.heights, classes), probabilities=pa.chunked_array(rows, pa.list_(pa.float64()))
            ),
        }

    @classmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        classes = max(2, shape.outputs)
        stored = PRIORS.read(tables).counted("class", classes)
        priors = stored.numbers("prior")
        stored.require((priors >= 0) & (priors <= 1) & (shape.outputs != 2), "prior")

        stored = GAUSSIANS.read(tables)
        numbers = stored.numbers("number").astype(np.int64)
        gaussians = Gaussians(numbers, stored.matrix("means", classes), stored.matrix("deviations", classes))
        stored.require((numbers >= 0) & (numbers < shape.numbers), "number")
        stored.require(gaussians.deviations >= np.finfo(np.float64).tiny, "deviations")

        nodes, information = _read_nodes(tables, shape, numbers)
        return cls(priors, gaussians, nodes, information, _read_probabilities(tables, nodes, classes))


def _keys(heights: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    owners = np.repeat(np.arange(len(heights)), heights)
    parent_states = np.arange(len(owners)) - (np.cumsum(heights) - heights)[owners] - 1
    return {
        "node": np.repeat(owners, classes),
        "parent_state": np.repeat(parent_states, classes),
        "class": np.tile(np.arange(classes), len(owners)),
    }


def _read_nodes(tables: Tables, shape: Shape, gaussians: np.ndarray) -> tuple[Nodes, np.ndarray]:
    stored = NODES.read(tables).counted("node")
    inputs, parents, states = (stored.numbers(name).astype(np.int64) for name in ("input", "parent", "states"))
    every_input = np.sort(np.concatenate([gaussians, inputs]))
    stored.require(len(every_input) == shape.numbers + len(shape.categories), "input")
    stored.require(every_input == np.arange(len(every_input)), "input")
    stored.require((parents >= -1) & (parents < len(stored)) & (parents != np.arange(len(stored))), "parent")
    cuts, cut_starts = stored.lists("cuts")
    most = np.array([0] * shape.numbers + list(shape.categories))[inputs]
    fitting = np.where(inputs < shape.numbers, states == 1 + np.diff(cut_starts), states <= np.maximum(1, most))
    stored.require(fitting & (states > 0), "states")
    nodes = Nodes(inputs, parents, states, cut_starts, cuts)
    stored.require(all((np.diff(nodes.cuts_of(node)) > 0).all() for node in range(len(stored))), "cuts")
    return nodes, stored.numbers("information")


def _read_probabilities(tables: Tables, nodes: Nodes, classes: int) -> list[np.ndarray]:
    stored = PROBABILITIES.read(tables)
    stored.require(len(stored) == nodes.heights.sum() * classes, "node")
    for name, expected in _keys(nodes.heights, classes).items():
        stored.require(stored.numbers(name) == expected, name)
    values, starts = stored.lists("probabilities")
    stored.require(np.diff(starts) == np.repeat(nodes.states, nodes.heights * classes), "probabilities")
    stored.require((values > 0) & (values <= 1), "probabilities")
    parts = np.split(values, np.cumsum(nodes.heights * classes * nodes.states))
    return [part.reshape(-1, classes, states) for part, states in zip(parts, nodes.states, strict=False)]
