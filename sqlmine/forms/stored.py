"""Declaring the tables that hold a model, and reading them back without trusting them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.errors import DamagedError

Tables = dict[str, pa.Table]
DOUBLES = pa.list_(pa.float64())


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, pa.DataType]
    keys: int = 1  # how many leading columns put the rows in order
    of_models: bool = True  # so each row also has a model_id
    optional: bool = False  # an older database or export may lack it, and then it has no rows

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.columns)

    def of(self, **columns: Any) -> Tables:
        return {self.name: pa.table(columns, self.schema)}

    def read(self, tables: Tables) -> StoredRows:
        table = tables[self.name]
        keys = [(name, "ascending") for name in list(self.columns)[: self.keys]]
        return StoredRows(self.name, table.sort_by(keys) if keys else table)


def lists_of(matrix: np.ndarray) -> pa.Array:
    """A list for each row of a matrix."""
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], np.ravel(matrix))


class StoredRows:
    """One table's rows, in order. Every getter refuses NULL, and numbers that are not finite."""

    def __init__(self, name: str, table: pa.Table) -> None:
        self._name, self._table = name, table

    def __len__(self) -> int:
        return len(self._table)

    def require(self, holds: Any, column: str) -> None:
        if not np.all(holds):
            raise DamagedError(f"{self._name}.{column} has a missing, extra or impossible value")

    def counted(self, column: str, rows: int | None = None) -> StoredRows:
        """Check that `column` numbers the rows from 0, and that there are `rows` of them."""
        self.require(rows in (None, len(self)) and np.array_equal(self.numbers(column), np.arange(len(self))), column)
        return self

    def where(self, column: str, value: int) -> StoredRows:
        """The rows with one value of the first key."""
        first, last = np.searchsorted(self.numbers(column), [value, value + 1])
        return StoredRows(self._name, self._table[first:last])

    def only(self, column: str, choices: Collection[Any] | None = None) -> Any:
        """The value in a table of one row."""
        self.require(len(self) == 1, column)
        return self.values(column, choices)[0]

    def array(self, column: str) -> pa.Array:
        array = self._table[column].combine_chunks()
        self.require(array.null_count == 0, column)
        return array

    def values(self, column: str, choices: Collection[Any] | None = None) -> list[Any]:
        array = self.array(column)
        if pa.types.is_floating(array.type):
            self._finite(array, column)
        values = array.to_pylist()
        self.require(choices is None or all(value in choices for value in values), column)
        return values

    def names(self, column: str) -> list[str]:
        """Of a source's columns, which go into SQL."""
        names = self.values(column)
        self.require(len(set(names)) == len(names) and all(name and "\0" not in name for name in names), column)
        return names

    def numbers(self, column: str) -> np.ndarray:
        return self._finite(self.array(column), column)

    def lists(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """All the items of a list column, and where each row's start; the last start is their number."""
        lists = self.array(column)
        offsets = lists.offsets.to_numpy().astype(np.int64)
        return self._finite(lists.flatten(), column), offsets - offsets[0]

    def matrix(self, column: str, width: int) -> np.ndarray:
        items, starts = self.lists(column)
        self.require(np.diff(starts) == width, column)
        return items.reshape(len(self), width)

    def _finite(self, array: pa.Array, column: str) -> np.ndarray:
        numbers = array.to_numpy(zero_copy_only=False, writable=True)  # NULL arrives as NaN
        self.require(np.isfinite(numbers), column)
        return numbers
