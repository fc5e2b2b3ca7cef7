"""What a form that scores rows provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.forms.content import Terms
from sqlmine.forms.stored import Tables

# How a form's outputs become a prediction. One output: a number as it is, the logarithm of a score, or the log-odds
# of the second class. One for each class: their log-odds, or their probabilities.
Link = Literal["identity", "exponential", "logistic", "softmax", "probability"]


class Form(ABC):
    """Several threads call a form at once. Where a method returns None, the model finds the answer by sampling."""

    name: ClassVar[str]

    def is_costly(self, numbers: int) -> bool:
        """Whether a row of so many numbers is so much work that threads should share a batch."""
        return False

    @abstractmethod
    def score(self, inputs: Inputs) -> np.ndarray:
        """The outputs before the link, as float64 [outputs, rows]."""

    @abstractmethod
    def to_tables(self) -> Tables: ...

    @classmethod
    @abstractmethod
    def from_tables(cls, tables: Tables, shape: Shape) -> Self:
        """Raises DamagedError unless the rows are safe to score: kernels check no bounds, and users can edit tables."""

    def sequences(self, numbers: int) -> list[tuple[int, int]]:
        """The first number and the width of each list that may be longer in a batch than it was in training."""
        return []

    def content(self, terms: Terms) -> pa.Table | None:
        """The form's nodes, as `content.CONTENT`."""
        return None

    def contributions(self, inputs: Inputs, classes: np.ndarray) -> np.ndarray | None:
        """[numbers + categories, rows]: each input's part in output `classes[r]` of row r, before the link."""
        return None

    def importance(self) -> np.ndarray | None:
        """[numbers + categories], on any scale."""
        return None


class Embedding(Form):
    """A form that gives each row coordinates, for `transform`."""

    @property
    @abstractmethod
    def dimensions(self) -> int:
        """0 if this one has none to give."""

    @abstractmethod
    def transform(self, inputs: Inputs) -> np.ndarray:
        """float64 [dimensions, rows]."""


class Partition(Form):
    """A form that puts each row in a node of its content, such as a leaf or a cluster."""

    @property
    @abstractmethod
    def node_count(self) -> int:
        """Nodes are numbered from 0."""

    @abstractmethod
    def nodes(self, inputs: Inputs) -> np.ndarray: ...

    @abstractmethod
    def members(self, inputs: Inputs, node: int) -> np.ndarray:
        """Which rows fall in a node or below it."""
