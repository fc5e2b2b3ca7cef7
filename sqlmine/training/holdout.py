"""Chooses the rows that are kept for `evaluate`."""

import numpy as np

from sqlmine.data import arrow
from sqlmine.data.blocks import Blocks
from sqlmine.data.columns import Column
from sqlmine.data.reader import read_numbers
from sqlmine.data.sampling import strata_of, stratified
from sqlmine.errors import SqlmineError, shown
from sqlmine.options import Options
from sqlmine.training.roles import Roles

_SHARE, _MOST, _FEWEST_ROWS = 0.2, 50_000, 500


def choose_holdout(
    blocks: Blocks,
    roles: Roles,
    usable: np.ndarray,
    target: np.ndarray,
    classes: int,
    options: Options,
    notes: list[str],
) -> np.ndarray:
    """A mask over the usable rows, whose targets are given."""
    if roles.holdout:
        return marked(blocks, roles.holdout)[usable]
    count = holdout_size(len(target), options["holdout"], notes)
    if not count:
        return np.zeros(len(target), bool)
    strata, random = strata_of(target, classes), np.random.default_rng([options["seed"], 0])
    if not roles.key:
        return stratified(strata, count, random.random(len(target)))
    # Rows with one key stay together, and their place depends on the key alone.
    keys, case_of_row = np.unique(_key_hashes(blocks, roles.key)[usable], return_inverse=True)
    case_strata = np.full(len(keys), strata.max())
    np.minimum.at(case_strata, case_of_row, strata)
    priority = keys * (random.integers(2**63, dtype=np.uint64) | np.uint64(1))
    return stratified(case_strata, round(count * len(keys) / len(target)), priority)[case_of_row]


def holdout_size(rows: int, share: float | None, notes: list[str]) -> int:
    if share is not None:
        return round(share * rows)
    if rows < _FEWEST_ROWS:
        notes.append(f"No rows are held out below {_FEWEST_ROWS}, so the metrics are those of the training rows.")
        return 0
    return min(_MOST, round(_SHARE * rows))


def marked(blocks: Blocks, column: Column) -> np.ndarray:
    marks = np.concatenate([read_numbers(array, column.name, "boolean") for array in blocks.column(column.name)])
    if (others := marks[(marks != 0) & (marks != 1) & ~np.isnan(marks)]).size:
        raise SqlmineError(f"the holdout column {shown(column.name)} holds {others[0]:g}. It must be true or false.")
    return marks == 1


def _key_hashes(blocks: Blocks, key: list[Column]) -> np.ndarray:
    hashes = np.zeros(blocks.rows, np.uint64)
    for column in key:
        parts = [arrow.spelled(array) for array in blocks.column(column.name)]
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes += np.concatenate([arrow.fingerprints(texts.fill_null(""))[rows] for texts, rows in parts])
    return hashes
