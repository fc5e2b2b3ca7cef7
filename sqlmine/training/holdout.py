"""Chooses the rows that are kept for `evaluate`."""

from functools import partial
from operator import iadd

import numpy as np
import pyarrow as pa

from sqlmine.data.blocks import Blocks, rows_within
from sqlmine.data.executor import Executor
from sqlmine.data.labels import Labels
from sqlmine.data.reader import read_numbers
from sqlmine.data.sampling import choose_rows
from sqlmine.errors import SqlmineError, shown
from sqlmine.options import Options
from sqlmine.training.roles import Roles

_SHARE, _MOST, _FEWEST_ROWS = 0.2, 50_000, 500
_STREAM = 77  # not 0, which gives the very numbers that a table made with NumPy and the same seed holds


def choose_holdout(
    blocks: Blocks, roles: Roles, labels: Labels, usable: int, options: Options, executor: Executor, notes: list[str]
) -> np.ndarray:
    """The numbers of its rows, in rising order."""
    if roles.holdout:
        work = partial(_marked_rows, labels, roles.holdout.name)
        return np.concatenate(blocks.reduce(work, iadd, executor, [*labels.columns, roles.holdout.name]))
    if not (count := holdout_size(usable, options["holdout"], notes)):
        return np.empty(0, np.int64)
    random = np.random.default_rng([options["seed"], _STREAM])
    return choose_rows(blocks, labels, usable, count, random, executor, [column.name for column in roles.key])


def holdout_size(rows: int, share: float | None, notes: list[str]) -> int:
    if share is not None:
        return round(share * rows)
    if rows < _FEWEST_ROWS:
        notes.append(f"No rows are held out below {_FEWEST_ROWS}, so the metrics are those of the training rows.")
        return 0
    return min(_MOST, round(_SHARE * rows))


def _marked_rows(labels: Labels, name: str, rows: pa.StructArray, start: int) -> list[np.ndarray]:
    marks = read_numbers(rows.field(name), name, "boolean")
    if (others := marks[(marks != 0) & (marks != 1) & ~np.isnan(marks)]).size:
        raise SqlmineError(f"the holdout column {shown(name)} holds {others[0]:g}. It must be true or false.")
    return [start + np.flatnonzero((marks == 1) & labels.usable(rows)[0])]


def without_rows(blocks: Blocks, held: np.ndarray, labels: Labels | None, executor: Executor) -> Blocks:
    """All but the held rows, and with `labels` only those that are usable. This uses `blocks` up."""
    return blocks.where(partial(_fitted, held, labels), executor, labels.columns if labels else [])


def _fitted(held: np.ndarray, labels: Labels | None, rows: pa.StructArray, start: int) -> np.ndarray:
    mask = labels.usable(rows)[0] if labels else np.ones(len(rows), bool)
    mask[rows_within(held, start, len(rows))] = False
    return mask
