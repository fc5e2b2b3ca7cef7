"""Seeded, stratified choices of rows."""

import numpy as np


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


def with_every_class(rows: np.ndarray, target: np.ndarray, fewest: int = 5) -> np.ndarray:
    """A sample's rows, and the first few of each class that it all but missed."""
    sizes = np.bincount(target)
    rare = np.flatnonzero(np.bincount(target[rows], minlength=len(sizes)) < np.minimum(sizes, fewest))
    return np.unique(np.concatenate([rows, *(np.flatnonzero(target == code)[:fewest] for code in rare)]))
