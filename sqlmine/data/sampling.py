"""Seeded, stratified choices of rows."""

from collections.abc import Sequence
from functools import partial
from operator import iadd

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import arrow, text
from sqlmine.data.blocks import Blocks
from sqlmine.data.executor import Executor
from sqlmine.data.labels import Labels

_FEWEST_CANDIDATES, _CANDIDATES_EACH = 250_000, 3
_ODD = np.uint64(0x9E3779B97F4A7C15)


def some_rows(rows: int, most: int, random: np.random.Generator) -> np.ndarray:
    """The numbers of up to `most` of so many rows, in rising order."""
    return np.arange(rows) if rows <= most else np.sort(random.choice(rows, most, replace=False))


def choose_rows(
    blocks: Blocks,
    labels: Labels,
    usable: int,
    count: int,
    random: np.random.Generator,
    executor: Executor,
    key: Sequence[str] = (),
) -> np.ndarray:
    """About `count` of the `usable` rows, in rising order. Rows with one key stay together, wherever they stand.

    A large table first narrows to candidates by lot, so that memory follows `count` and not the table.
    """
    share = max(_FEWEST_CANDIDATES, _CANDIDATES_EACH * count) / usable
    salt = random.integers(2**63, dtype=np.uint64) | np.uint64(1) if key or share < 0.5 else np.uint64(1)
    work = partial(_candidates, labels, key, salt, share if share < 0.5 else 1.0)
    found = blocks.reduce(work, iadd, executor, [*labels.columns, *key])
    rows, target, keys = map(np.concatenate, zip(*found, strict=True))
    if not len(rows):
        return rows
    strata = strata_of(target, labels.classes)
    if not key:
        return rows[stratified(strata, count, random.random(len(rows)))]
    keys, case_of_row = np.unique(keys, return_inverse=True)
    case_strata = np.full(len(keys), strata.max())
    np.minimum.at(case_strata, case_of_row, strata)
    return rows[stratified(case_strata, round(count * len(keys) / len(rows)), keys * salt)[case_of_row]]


def mixed(numbers: np.ndarray) -> np.ndarray:
    """Spreads 64-bit integers evenly over their range."""
    numbers = numbers * _ODD
    return (numbers ^ (numbers >> np.uint64(32))) * _ODD


def key_hashes(rows: pa.StructArray, key: Sequence[str]) -> np.ndarray:
    """Empty without a key."""
    hashes = np.zeros(len(rows) * bool(key), np.uint64)
    for name in key:
        texts, positions = arrow.spelled(rows.field(name))
        texts = text.trimmed(texts.fill_null(""))
        if pc.any(pc.ends_with(texts, ".0")).as_py():  # 7.0 is the key 7
            texts = pc.replace_substring_regex(texts, r"^(-?\d+)\.0$", r"\1")
        hashes = hashes * _ODD + arrow.fingerprints(texts)[positions]
    return hashes


def _candidates(
    labels: Labels, key: Sequence[str], salt: np.uint64, share: float, rows: pa.StructArray, start: int
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    keys, places = key_hashes(rows, key), np.arange(len(rows))
    if share < 1:
        lots = mixed((keys if key else (start + places).view(np.uint64)) + salt)
        places = np.flatnonzero(lots < np.uint64(share * 2**64))
    usable, target = labels.usable(rows if share == 1 else rows.take(places))
    return [(start + places[usable], target[usable], keys[places[usable]] if key else keys)]


def strata_of(target: np.ndarray, classes: int) -> np.ndarray:
    """Each row's class, or for a number its tenth of the range by rank."""
    if classes:
        return target.astype(np.int16)
    strata = np.zeros(len(target), np.int16)
    if len(target) >= 100:
        for edge in np.sort(target)[np.arange(1, 10) * len(target) // 10]:
            strata += target > edge
    return strata


def stratified(strata: np.ndarray, count: int, priority: np.ndarray) -> np.ndarray:
    """A mask of `count` rows, those of least priority in each stratum. Every stratum keeps a row outside it."""
    sizes = np.bincount(strata)
    exact = sizes * (count / len(strata))
    quotas = exact.astype(np.int64)
    spare = np.flatnonzero(quotas + 1 < sizes)
    quotas[spare[np.argsort((quotas - exact)[spare], kind="stable")][: count - quotas.sum()]] += 1
    chosen = np.zeros(len(strata), bool)
    members = np.split(np.argsort(strata, kind="stable"), np.cumsum(sizes)[:-1])
    for rows, quota in zip(members, np.minimum(quotas, sizes - 1), strict=True):
        if quota > 0:
            chosen[rows[np.argpartition(priority[rows], quota)[:quota]]] = True
    return chosen
