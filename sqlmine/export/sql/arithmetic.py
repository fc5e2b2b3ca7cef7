"""A graph's arithmetic in the SQL that both dialects share. Values hold a reference or a float for each column."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from sqlmine.export.graph import Graph, Operation, Split, Tree, Values
from sqlmine.export.sql.terms import Terms

Cell = str | float


class SqlArithmetic(Graph):
    most_parts = 50_000
    advice = "Its query would be slow to plan. Train a smaller one, or write it as ONNX with `sqlmine export`."

    templates: ClassVar[dict[Operation, str]] = {
        "add": "({0} + {1})",
        "subtract": "({0} - {1})",
        "multiply": "({0} * {1})",
        "divide": "({0} / {1})",
        "larger": "greatest({0}, {1})",
        "smaller": "least({0}, {1})",
        "exp": "exp({0})",
        "ln": "ln({0})",
        "sqrt": "sqrt({0})",
        "abs": "abs({0})",
        "single": "({0})::float4::float8",
        "known": "({0} IS NOT NULL)",
        "equal": "({0} = {1})",
        "above": "({0} > {1})",
        "at_least": "({0} >= {1})",
        "both": "({0} AND {1})",
        "where": "CASE WHEN {0} THEN {1} ELSE {2} END",
    }

    def __init__(self) -> None:
        super().__init__()
        self.terms = Terms()

    @abstractmethod
    def number(self, value: float) -> str:
        """A finite double, to its last digit."""

    @abstractmethod
    def array(self, numbers: list[float]) -> str: ...

    @abstractmethod
    def dot(self, cells: Sequence[Cell], weights: np.ndarray) -> Cell: ...

    def written(self, cell: Cell) -> str:
        if isinstance(cell, str):
            return cell
        return self.number(cell) if math.isfinite(cell) else "NULL::float8" if cell != cell else f"'{cell}'::float8"

    def step(self, operation: Operation, *cells: Cell) -> Cell:
        match operation, *cells:
            case ("add" | "subtract", same, 0) | ("add", 0, same) | ("multiply", same, 1) | ("tame", float(same)):
                return same
            case "multiply", _, 0:
                return 0.0
            case "tame", same if "tame" not in self.templates:
                return same
        self.spend(1)
        return self.terms.add(self.templates[operation].format(*map(self.written, cells)))

    def fixed(self, row: np.ndarray) -> list[Cell]:
        return row.tolist()

    def apply(self, operation: Operation, operands: list[Values], width: int) -> list[Cell]:
        columns = (operand.held * width if operand.width == 1 else operand.held for operand in operands)
        return [self.step(operation, *cells) for cells in zip(*columns, strict=True)]

    def product(self, values: Values, matrix: np.ndarray) -> list[Cell]:
        return [self.dot(values.held, weights) for weights in matrix.T]

    def select(self, values: Values, columns: np.ndarray) -> list[Cell]:
        return [values.held[column] for column in columns]

    def concatenate(self, parts: list[Values]) -> list[Cell]:
        return [cell for part in parts for cell in part.held]

    def lookup(self, index: Values, table: np.ndarray) -> list[Cell]:
        place = self.place(index)
        return [self.terms.add(f"({self.array(column)})[{place}]") for column in table.T.tolist()]

    def place(self, index: Values) -> str:
        """SQL counts from 1."""
        return self.terms.add(f"({self.written(index.held[0])})::int + 1")

    def descend(self, inputs: Values, tree: Split, leaves: np.ndarray) -> Values:
        alone = leaves.shape[1] == 1
        ends = [self.written(value) if alone else str(leaf) for leaf, value in enumerate(leaves[:, 0].tolist())]

        def case(tree: Tree) -> str:
            if isinstance(tree, int):
                return ends[tree]
            sql = "CASE"
            for test, operand, then in tree.branches:
                if test == "in":
                    self.spend(len(operand) - 1)
                asked = (
                    f"IN ({', '.join(map(str, operand))})" if test == "in" else f"{test} {self.written(float(operand))}"
                )
                sql += f" WHEN {inputs.held[tree.column]} {asked} THEN {case(then)}"
            return f"{sql} ELSE {case(tree.otherwise)} END"

        reached = Values(self, [self.terms.add(case(tree))], 1)
        return reached if alone else reached.pick(leaves)
