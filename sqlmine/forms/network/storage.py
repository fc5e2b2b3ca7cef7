"""A network's scaling and matrices, as rows of tables."""

from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Shape
from sqlmine.forms.network.scaling import Scaling
from sqlmine.forms.network.tables import CATEGORIES, INPUTS
from sqlmine.forms.stored import StoredRows, Table, Tables, lists_of

MAX_LEVEL_ROWS = 1 << 24  # they travel as float32


def curve_rows(scaling: Scaling) -> dict[str, Any]:
    return {
        "knots": pa.ListArray.from_arrays(scaling.starts, scaling.knots),
        "heights": pa.ListArray.from_arrays(scaling.starts, scaling.heights),
        "if_unknown": scaling.if_unknown,
    }


def read_curves(stored: StoredRows) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of a Scaling from `starts` to `if_unknown`."""
    (knots, starts), (heights, height_starts) = stored.lists("knots"), stored.lists("heights")
    stored.require(np.array_equal(starts, height_starts), "heights")
    stored.require(np.diff(starts) > 0, "knots")
    stored.require(np.delete(knots[1:] > knots[:-1], starts[1:-1] - 1), "knots")
    return starts, knots, heights, stored.numbers("if_unknown")


def scaling_tables(scaling: Scaling) -> Tables:
    inputs = INPUTS.of(input=np.arange(len(scaling.numbers)), number=scaling.numbers, **curve_rows(scaling))
    return inputs | CATEGORIES.of(category=np.arange(len(scaling.levels)), levels=scaling.levels)


def read_scaling(tables: Tables, shape: Shape) -> Scaling:
    inputs = INPUTS.read(tables).counted("input")
    numbers = inputs.numbers("number").astype(np.int64)
    inputs.require(np.array_equal(np.unique(numbers), np.arange(min(shape.numbers, len(numbers) + 1))), "number")
    categories = CATEGORIES.read(tables).counted("category", len(shape.categories))
    levels = categories.numbers("levels").astype(np.int64)
    categories.require((levels >= 0) & (levels <= shape.categories), "levels")
    scaling = Scaling(numbers, *read_curves(inputs), levels)
    categories.require(scaling.level_starts[-1] <= MAX_LEVEL_ROWS, "levels")
    return scaling


def matrix_tables(table: Table, matrices: list[np.ndarray]) -> Tables:
    """For a table of a matrix's number, `input` and `weights`."""
    return table.of(
        **{next(iter(table.columns)): np.repeat(np.arange(len(matrices)), [len(matrix) for matrix in matrices])},
        input=np.concatenate([np.arange(len(matrix)) for matrix in matrices]),
        weights=pa.concat_arrays([lists_of(matrix) for matrix in matrices]),
    )


def read_matrices(table: Table, tables: Tables, rows: list[int], columns: list[int]) -> list[np.ndarray]:
    """Every size is checked against rows that exist, so it is safe to allocate afterwards."""
    stored, key = table.read(tables), next(iter(table.columns))
    stored.require(len(stored) == sum(rows), key)
    return [stored.where(key, i).counted("input", n).matrix("weights", columns[i]) for i, n in enumerate(rows)]


def read_biases(stored: StoredRows) -> list[np.ndarray]:
    biases, starts = stored.lists("biases")
    stored.require(len(stored) and np.diff(starts) > 0, "biases")
    return np.split(biases, starts[1:-1])
