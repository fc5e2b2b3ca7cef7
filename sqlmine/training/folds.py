"""Deals rows into folds, and draws samples of them, block by block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import iadd
from typing import Self

import numpy as np
import pyarrow as pa

from sqlmine.data.blocks import Blocks
from sqlmine.data.executor import Executor
from sqlmine.data.labels import Labels, Tally
from sqlmine.data.sampling import key_hashes, mixed, strata_of
from sqlmine.errors import SqlmineError

MOST_DEALT = 1_000_000  # rows. More go by lot, which needs no memory and at that size is as even.
MOST_JUDGED = 1_000_000  # rows of one fold
_FEWEST_SAMPLED, _FEWEST_OF_A_CLASS = 100, 20


@dataclass(frozen=True)
class Folds:
    """Seeded, stratified, and with the rows of one key together."""

    count: int
    key: Sequence[str]
    salt: np.uint64
    dealt: np.ndarray | None  # each row's fold, unless it goes by lot

    @classmethod
    def of(cls, blocks: Blocks, strata: Labels, key: Sequence[str], count: int, seed: int, executor: Executor) -> Self:
        salt = _salt(seed, count, blocks.rows)
        if blocks.rows > MOST_DEALT:
            return cls(count, key, salt, None)
        found = blocks.reduce(partial(_drawn, strata, key, salt), iadd, executor, [*strata.columns, *key])
        target, lots = map(np.concatenate, zip(*found, strict=True))
        lots, case_of_row = np.unique(lots, return_inverse=True)
        if len(lots) < count:
            cases = "different keys" if key else "rows"
            raise SqlmineError(f"{count:,} folds need as many {cases}, and there are {len(lots):,} to divide.")
        of_case, dealt = np.full(len(lots), np.iinfo(np.int16).max, np.int16), np.empty(len(lots), np.int16)
        np.minimum.at(of_case, case_of_row, strata_of(target, strata.classes))
        dealt[np.argsort(of_case, kind="stable")] = np.arange(len(lots)) % count
        return cls(count, key, salt, dealt[case_of_row])

    def judged(self, fold: int, blocks: Blocks, executor: Executor) -> np.ndarray:
        """The numbers of a fold's rows, evenly thinned if they are very many."""
        step = -(blocks.rows // -(self.count * MOST_JUDGED))
        return np.concatenate(blocks.reduce(partial(self._inside, fold, step), iadd, executor, self.key))

    def without(self, fold: int, blocks: Blocks, executor: Executor) -> Blocks:
        return _where(blocks, partial(self._outside, fold), executor, self.key)

    def _outside(self, fold: int, rows: pa.StructArray, start: int) -> np.ndarray:
        if self.dealt is None:
            return (_lots(self.key, self.salt, rows, start) >> np.uint64(32)) % np.uint64(self.count) != fold
        return self.dealt[start : start + len(rows)] != fold

    def _inside(self, fold: int, step: int, rows: pa.StructArray, start: int) -> list[np.ndarray]:
        return [start + np.flatnonzero(~self._outside(fold, rows, start))[::step]]


def sample_of(blocks: Blocks, labels: Labels, tally: Tally, share: float, seed: int, executor: Executor) -> Blocks:
    """About a share of the rows, and more of a class that would all but vanish."""
    fewest = _FEWEST_OF_A_CLASS if labels.classes else _FEWEST_SAMPLED
    shares = np.maximum(share, fewest / np.maximum(tally.counts, 1))
    return _where(blocks, partial(_sampled, labels, shares, _salt(seed)), executor, labels.columns)


def _where(blocks: Blocks, chosen: Callable[..., np.ndarray], executor: Executor, columns: Sequence[str]) -> Blocks:
    """Leaves `blocks` as they are. Those that have spilled are shared, not copied."""
    return blocks.again().where(chosen, executor, columns)


def _salt(*seed: int) -> np.uint64:
    return np.random.default_rng([*seed, 3]).integers(2**63, dtype=np.uint64)


def _lots(key: Sequence[str], salt: np.uint64, rows: pa.StructArray, start: int) -> np.ndarray:
    """Different for each key, or without one for each row."""
    return mixed((key_hashes(rows, key) if key else np.arange(start, start + len(rows), dtype=np.uint64)) + salt)


def _drawn(
    strata: Labels, key: Sequence[str], salt: np.uint64, rows: pa.StructArray, start: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(strata.usable(rows)[1], _lots(key, salt, rows, start))]


def _sampled(labels: Labels, shares: np.ndarray, salt: np.uint64, rows: pa.StructArray, start: int) -> np.ndarray:
    return _lots((), salt, rows, start) / 2.0**64 < shares[labels.of(rows)[0] if labels.classes else 0]
