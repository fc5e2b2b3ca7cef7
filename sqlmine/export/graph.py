"""The arithmetic that SQL and ONNX have in common, written as if on NumPy arrays of [rows, width]."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Union

import numpy as np

from sqlmine.data.arrow import UNKNOWN, UNSEEN
from sqlmine.data.encoding import Feature
from sqlmine.errors import SqlmineError, shown

# `single` rounds to float32. `tame` may move a number so near 0 that arithmetic on it would be an error.
Operation = Literal[
    "add", "subtract", "multiply", "divide", "larger", "smaller", "exp", "ln", "sqrt", "abs", "single", "tame",
    "known", "equal", "above", "at_least", "both", "where",
]  # fmt: skip
Operand = Union["Values", np.ndarray, float]


class UntranslatableError(SqlmineError):
    """Its message is a reason, which `translating` completes."""


@contextmanager
def translating(name: str, language: str) -> Iterator[None]:
    try:
        yield
    except UntranslatableError as error:
        raise SqlmineError(f"the model {shown(name)} cannot be written as {language}: {error.args[0]}") from None


@dataclass(frozen=True, eq=False)
class Values:
    """float64 or truth values. Unknown passes through + - * and /; all else must be guarded with `if_known`."""

    graph: Graph
    held: Any  # as the graph likes
    width: int

    __array_ufunc__ = None  # so that `array + values` comes here too

    def apply(self, operation: Operation, *others: Operand) -> Values:
        """Column by column. One column stands for as many as the other operands have."""
        operands = [self, *(each if isinstance(each, Values) else self.graph.constant(each) for each in others)]
        [width] = np.broadcast_shapes(*((operand.width,) for operand in operands))
        return Values(self.graph, self.graph.apply(operation, operands, width), width)

    def __add__(self, other: Operand) -> Values:
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> Values:
        return self.apply("subtract", other)

    def __mul__(self, other: Operand) -> Values:
        return self.apply("multiply", other)

    def __truediv__(self, other: Operand) -> Values:
        return self.apply("divide", other)

    def __rtruediv__(self, other: float) -> Values:
        return self.graph.constant(other) / self

    def __matmul__(self, matrix: np.ndarray) -> Values:
        if not self.width:
            return self.graph.constant(np.zeros(matrix.shape[1]))
        self.graph.spend(matrix.size)
        return Values(self.graph, self.graph.product(self, matrix.astype(np.float64)), matrix.shape[1])

    def __getitem__(self, columns: int | slice | np.ndarray) -> Values:
        chosen = np.atleast_1d(np.arange(self.width)[columns])
        if np.array_equal(chosen, np.arange(self.width)):
            return self
        return Values(self.graph, self.graph.select(self, chosen), len(chosen))

    def pick(self, table: np.ndarray) -> Values:
        """The rows of a table that this one column numbers, from 0."""
        self.graph.spend(table.size)
        return Values(self.graph, self.graph.lookup(self, table.astype(np.float64)), table.shape[1])

    def clip(self, lowest: Operand, highest: Operand) -> Values:
        return self.apply("larger", lowest).apply("smaller", highest)

    def if_known(self, then: Operand, otherwise: Operand) -> Values:
        return self.apply("known").apply("where", then, otherwise)

    def fold(self, operation: Operation) -> Values:
        """One column from all, by halves."""
        if self.width == 1:
            return self
        half = self.width // 2
        paired = self[:half].apply(operation, self[half : 2 * half])
        return self.graph.join([paired, self[2 * half :]]).fold(operation)

    def first_largest(self) -> Values:
        """The number of the largest column, or of the first among equals."""
        is_largest = self.apply("equal", self.fold("larger"))
        return is_largest.apply("where", np.arange(self.width), self.width - 1).fold("smaller")


class Category(NamedTuple):
    position: Values  # the row's place in `codes`
    codes: np.ndarray  # as in `Inputs.codes`

    @classmethod
    def of(cls, graph: Graph, feature: Feature, tells_unseen: bool) -> Category:
        assert feature.vocabulary is not None
        graph.spend(len(feature.vocabulary))
        codes = np.array([UNSEEN if tells_unseen else UNKNOWN, *range(len(feature.vocabulary)), UNKNOWN])
        position = graph.position(feature)
        if bands := feature.vocabulary.bands:
            number = graph.raw_number(feature)
            inside = number.apply("at_least", bands.lows).apply(
                "both", graph.constant(bands.highs).apply("above", number)
            )
            position = graph.join([position, inside.apply("where", np.arange(1, len(codes) - 1), 0)]).fold("larger")
        return cls(position, codes)

    def position_of(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def level(self, levels: int) -> np.ndarray:
        """For each position: 0 if it is unknown, one for each of the commonest `levels` values, one for the rest."""
        return 1 + np.clip(self.codes, UNKNOWN, levels)


class Rows(NamedTuple):
    """`Inputs` on a graph."""

    graph: Graph
    exact: Values  # the numbers, to compare
    categories: list[Category]

    @property
    def numbers(self) -> Values:
        """To calculate with."""
        return self.exact.apply("tame")


class Branch(NamedTuple):
    test: Literal["<=", ">", "in"]  # which an unknown number fails
    operand: Any  # a number, or for "in" an array of positions
    then: Tree


class Split(NamedTuple):
    column: int
    branches: list[Branch]  # the first that holds is taken
    otherwise: Tree


Tree = Split | int  # a leaf is its row in a table


class Graph(ABC):
    """A calculation that is being written down. Methods that return Any give what `Values.held` holds."""

    most_parts: int
    advice: str  # for a model with more

    def __init__(self) -> None:
        self._parts = 0

    def spend(self, parts: int) -> None:
        """Called before the work, so that a large model is refused quickly."""
        self._parts += parts
        if self._parts > self.most_parts:
            raise UntranslatableError(
                f"it is too large, with more than {self.most_parts:,} tree nodes, weights, category values and steps. "
                + self.advice
            )

    def constant(self, numbers: np.ndarray | float) -> Values:
        """The same in every row. NaN is unknown."""
        row = np.atleast_1d(np.asarray(numbers, np.float64))
        return Values(self, self.fixed(row), len(row))

    def join(self, parts: Sequence[Values]) -> Values:
        """Side by side."""
        if len(parts := [part for part in parts if part.width]) < 2:
            return parts[0] if parts else self.constant(np.empty(0))
        return Values(self, self.concatenate(parts), sum(part.width for part in parts))

    @abstractmethod
    def numbers(self, feature: Feature) -> Values:
        """Reads a column as data/reader.py does."""

    @abstractmethod
    def position(self, feature: Feature) -> Values:
        """Reads a category: 0 if it is unseen, then its values from 1, and after them unknown."""

    @abstractmethod
    def raw_number(self, feature: Feature) -> Values:
        """Reads the number of a category whose values are bands. A band's own label is unknown here."""

    @abstractmethod
    def descend(self, inputs: Values, tree: Split, leaves: np.ndarray) -> Values:
        """The row of `leaves` that a tree leads to."""

    @abstractmethod
    def fixed(self, row: np.ndarray) -> Any: ...

    @abstractmethod
    def apply(self, operation: Operation, operands: list[Values], width: int) -> Any: ...

    @abstractmethod
    def product(self, values: Values, matrix: np.ndarray) -> Any: ...

    @abstractmethod
    def select(self, values: Values, columns: np.ndarray) -> Any: ...

    @abstractmethod
    def concatenate(self, parts: list[Values]) -> Any: ...

    @abstractmethod
    def lookup(self, index: Values, table: np.ndarray) -> Any: ...
