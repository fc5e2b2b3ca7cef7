"""Discretized numbers. A band is a category whose label says which numbers it holds: `< 35`, `[35, 42)`, `>= 42`."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.text import BLANKS_SQL
from sqlmine.sql import literal, number_literal

_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[+-]\d\d\d?)?)"
_LABEL = re.compile(rf"\[{_NUMBER}, {_NUMBER}\)|>= {_NUMBER}|< {_NUMBER}", re.ASCII)


class Bands(NamedTuple):
    """In any order. They never overlap, and they may leave gaps."""

    labels: list[str]
    lows: np.ndarray  # the least number in each
    highs: np.ndarray  # the least number above it

    @classmethod
    def between(cls, edges: Iterable[float]) -> Bands:
        bounds = [-math.inf, *sorted(set(edges)), math.inf]
        return cls([_label(*pair) for pair in pairwise(bounds)], np.array(bounds[:-1]), np.array(bounds[1:]))

    @classmethod
    def labelled(cls, texts: pa.Array) -> Bands | None:
        """None unless the texts are the labels of bands."""
        if not len(texts) or not _LABEL.fullmatch(texts[0].as_py()):
            return None
        labels = texts.to_pylist()
        found = [match for label in labels if (match := _LABEL.fullmatch(label))]
        lows = np.array([float(match[1] or match[3] or "-inf") for match in found])
        highs = np.array([float(match[2] or match[4] or "inf") for match in found])
        order = np.argsort(lows)
        apart = (lows < highs).all() and (highs[order[:-1]] <= lows[order[1:]]).all()
        return cls(labels, lows, highs) if len(found) == len(labels) and apart else None

    @property
    def edges(self) -> list[float]:
        return [edge for edge in np.union1d(self.lows, self.highs).tolist() if math.isfinite(edge)]

    def find(self, numbers: np.ndarray, none: int) -> np.ndarray:
        """Each number's band, or `none`."""
        order = np.argsort(self.lows)
        bands = order[np.searchsorted(self.lows[order], numbers, side="right") - 1]
        return np.where((self.lows[bands] <= numbers) & (numbers < self.highs[bands]), bands, none).astype(np.int32)

    def label_sql(self, column: str) -> str:
        """The label of a column's number, or the label that it holds already. NULL for anything else."""
        every, text = Bands.between(self.edges), f"trim({column}::VARCHAR, {BLANKS_SQL})"
        own = dict(zip(self.lows.tolist(), self.labels, strict=True))
        labels = [literal(own.get(low, label)) for low, label in zip(every.lows.tolist(), every.labels, strict=True)]
        number = f"TRY_CAST({column} AS DOUBLE)"
        below = " ".join(
            f"WHEN {number} < {edge:.17e} THEN {label}" for edge, label in zip(self.edges, labels, strict=False)
        )
        return (
            f"CASE WHEN isfinite({number}) THEN CASE {below} ELSE {labels[-1]} END "
            f"WHEN {text} IN ({', '.join(labels)}) THEN {text} END"
        )

    def holds_sql(self, column: str, bands: Iterable[int]) -> str:
        """Whether a column's number lies in one of some bands, or its text is one of their labels."""
        number, runs = f"TRY_CAST({column} AS DOUBLE)", list[tuple[float, float]]()
        bands = sorted(bands, key=lambda band: self.lows[band])
        for low, high in zip(self.lows[bands].tolist(), self.highs[bands].tolist(), strict=True):
            runs.append((runs.pop()[0] if runs and runs[-1][1] == low else low, high))

        def bound(sign: str, edge: float) -> str:
            return f"{number} {sign} {number_literal(edge)}" if math.isfinite(edge) else f"isfinite({number})"

        ranges = [f"{bound('>=', low)} AND {bound('<', high)}" for low, high in runs]
        labels = ", ".join(literal(self.labels[band]) for band in bands)
        return f"({' OR '.join(ranges)} OR trim({column}::VARCHAR, {BLANKS_SQL}) IN ({labels}))"


def _label(low: float, high: float) -> str:
    least, above = (repr(float(bound) + 0.0).removesuffix(".0") for bound in (low, high))
    return f"< {above}" if low == -math.inf else f">= {least}" if high == math.inf else f"[{least}, {above})"
