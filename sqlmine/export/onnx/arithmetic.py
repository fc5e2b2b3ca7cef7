"""A graph's arithmetic as ONNX nodes. Values hold the name of a [rows, width] tensor, or a constant row."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from sqlmine.export.graph import Graph, Operation, Split, Tree, Values

ML = "ai.onnx.ml"
_OPERATORS: dict[Operation, str] = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "larger": "Max", "smaller": "Min",
    "exp": "Exp", "ln": "Log", "sqrt": "Sqrt", "abs": "Abs",
    "equal": "Equal", "above": "Greater", "at_least": "GreaterOrEqual", "both": "And", "where": "Where",
}  # fmt: skip
_MODES = {"<=": "BRANCH_LEQ", ">": "BRANCH_GT", "in": "BRANCH_EQ"}

Tensor = str | np.ndarray


class OnnxArithmetic(Graph):
    most_parts = 5_000_000
    advice = "Train a smaller one."

    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: dict[str, Any] = {}

    def node(self, operator: str, *inputs: Tensor, name: str = "", **attributes: Any) -> str:
        """Adds a node, and returns the name of its output."""
        names, name = list(map(self._named, inputs)), name or f"sqlmine/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def cast(self, tensor: Tensor, to: int = TensorProto.DOUBLE) -> str:
        return self.node("Cast", tensor, to=to)

    def flat(self, tensor: Tensor) -> str:
        """[rows, 1] as [rows]."""
        return self.node("Squeeze", tensor, np.array([1]))

    def full(self, values: Values) -> str:
        """With a row for each row, even if it follows from constants alone."""
        return self.node("Expand", values.held, self._one_column)

    @cached_property
    def _one_column(self) -> str:
        return self.node("Concat", self.node("Shape", next(iter(self.inputs)), end=1), np.array([1]), axis=0)

    def _named(self, tensor: Tensor) -> str:
        if isinstance(tensor, str):
            return tensor
        self.constants.append(numpy_helper.from_array(tensor, f"sqlmine/constant{len(self.constants)}"))
        return self.constants[-1].name

    def fixed(self, row: np.ndarray) -> Tensor:
        return row[None]

    def apply(self, operation: Operation, operands: list[Values], width: int) -> Tensor:
        tensors = [operand.held for operand in operands]
        if not width or operation == "tame":
            return tensors[0]
        if operation == "single":
            return self.cast(self.cast(tensors[0], TensorProto.FLOAT))
        if operation == "known":
            return self.node("Not", self.node("IsNaN", *tensors))
        return self.node(_OPERATORS[operation], *tensors)

    def product(self, values: Values, matrix: np.ndarray) -> Tensor:
        return self.node("MatMul", values.held, matrix)

    def select(self, values: Values, columns: np.ndarray) -> Tensor:
        return self.node("Gather", values.held, columns, axis=1) if len(columns) else np.empty((1, 0))

    def concatenate(self, parts: list[Values]) -> Tensor:
        return self.node("Concat", *map(self.full, parts), axis=1)

    def lookup(self, index: Values, table: np.ndarray) -> Tensor:
        return self.node("Gather", table, self.flat(self.cast(index.held, TensorProto.INT64)))

    def descend(self, inputs: Values, tree: Split, leaves: np.ndarray) -> Values:
        """The operator answers in float32, so it only finds the leaf."""
        nodes: defaultdict[str, list[Any]] = defaultdict(list)
        ends: dict[int, int] = {}

        def add(mode: str, column: int = 0, value: float = 0.0) -> int:
            fields = {"modes": mode, "featureids": column, "values": value, "truenodeids": 0, "falsenodeids": 0}
            for field, entry in fields.items():
                nodes[field].append(entry)
            return len(nodes["modes"]) - 1

        def add_tree(tree: Tree) -> int:
            """A split is a chain of tests, each failing to the next node, and then what is left."""
            if isinstance(tree, int):
                ends[tree] = add("LEAF")
                return ends[tree]
            tests = [
                [add(_MODES[test], tree.column, value) for value in np.atleast_1d(operand).tolist()]
                for test, operand, _ in tree.branches
            ]
            self.spend(tests[-1][-1] - tests[0][0])
            add_tree(tree.otherwise)
            for chain, branch in zip(tests, tree.branches, strict=True):
                then = add_tree(branch.then)
                for test in chain:
                    nodes["truenodeids"][test], nodes["falsenodeids"][test] = then, test + 1
            return tests[0][0]

        add_tree(tree)
        thresholds = np.array(nodes.pop("values"), np.float64)
        attributes: dict[str, Any] = {f"nodes_{field}": entries for field, entries in nodes.items()}
        leaf = self.node(
            "TreeEnsembleRegressor",
            inputs.held,
            domain=ML,
            n_targets=1,
            **attributes,
            nodes_values_as_tensor=numpy_helper.from_array(thresholds),
            nodes_nodeids=list(range(len(thresholds))),
            nodes_treeids=[0] * len(thresholds),
            target_nodeids=list(ends.values()),
            target_weights=list(map(float, ends)),
            target_ids=[0] * len(ends),
            target_treeids=[0] * len(ends),
        )
        return Values(self, leaf, 1).pick(leaves)
