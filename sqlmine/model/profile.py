"""How the features were spread in training, so that a model can be explained without keeping any row."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sqlmine.data.dataset import Summary
from sqlmine.data.encoding import Encoding
from sqlmine.data.inputs import Inputs
from sqlmine.forms.stored import Tables
from sqlmine.model.tables import PROFILES
from sqlmine.model.ties import Ties

QUANTILES = 32


@dataclass(frozen=True)
class Profile:
    quantiles: np.ndarray  # [numbers, QUANTILES]: the middle of each equal share; NaN if the number was never known
    unknown_shares: np.ndarray
    ties: Ties

    @classmethod
    def of(cls, summary: Summary) -> Profile:
        ordered = np.sort(summary.sample.numbers, axis=1)
        known = np.count_nonzero(~np.isnan(ordered), axis=1)
        ranks = (known[:, None] * (np.arange(QUANTILES) + 0.5) / QUANTILES).astype(np.int64)
        quantiles = np.take_along_axis(ordered, ranks, axis=1)
        return cls(quantiles, 1 - known / ordered.shape[1], Ties.of(summary.sample.numbers, quantiles))

    def typical_rows(self, encoding: Encoding, count: int) -> Inputs:
        """Made-up rows in which each feature is spread as in training, independently of the others."""
        random = np.random.default_rng(0)

        def shares(features: int) -> np.ndarray:
            return random.permuted(np.tile((np.arange(count) + 0.5) / count, (features, 1)), axis=1)

        numbers = np.take_along_axis(self.quantiles, (shares(encoding.numbers) * QUANTILES).astype(np.int64), axis=1)
        numbers[shares(encoding.numbers) < self.unknown_shares[:, None]] = np.nan
        codes = np.full((len(encoding.vocabularies), count), -1, np.int32)
        for row, vocabulary, share in zip(codes, encoding.vocabularies, shares(len(codes)), strict=True):
            if vocabulary.counts.any():
                row[:] = np.searchsorted(np.cumsum(vocabulary.counts / vocabulary.counts.sum(dtype=float))[:-1], share)
        return Inputs(numbers, codes)

    def to_tables(self) -> Tables:
        known = ~np.isnan(self.quantiles)
        quantiles = pa.ListArray.from_arrays(np.cumsum([0, *known.sum(axis=1)]), self.quantiles[known])
        spreads = PROFILES.of(number=np.arange(len(known)), quantiles=quantiles, unknown_share=self.unknown_shares)
        return spreads | self.ties.to_tables()

    @classmethod
    def from_tables(cls, tables: Tables, numbers: int) -> Profile:
        rows = PROFILES.read(tables)
        values, starts = rows.counted("number", numbers).lists("quantiles")
        rows.require(np.isin(np.diff(starts), [0, QUANTILES]), "quantiles")
        quantiles = np.full((numbers, QUANTILES), np.nan)
        quantiles[np.diff(starts) > 0] = values.reshape(-1, QUANTILES)
        rows.require(~(quantiles[:, 1:] < quantiles[:, :-1]), "quantiles")
        shares = rows.numbers("unknown_share")
        rows.require((shares >= 0) & (shares <= 1), "unknown_share")
        return cls(quantiles, shares, Ties.from_tables(tables, numbers))
