"""What a form that forecasts provides. It is a table with a row for each series; kernels get lists as matrices."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.series.panel import Panel, starts_of
from sqlmine.forms.stored import StoredRows, Table


class Terms(NamedTuple):
    """Coefficients. A form's `std_errors` lists those of the terms that a series has, in this order."""

    names: list[str]
    estimates: np.ndarray  # [series, names], NaN where a series lacks the term


class Forecaster(ABC):
    table: ClassVar[Table]

    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows

    @abstractmethod
    def predict(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        """Each point's mean and variance, given the known values before it. Missing values at the end get forecasts."""

    @abstractmethod
    def terms(self, regressors: list[str]) -> Terms: ...

    @abstractmethod
    def methods(self, periods: np.ndarray) -> list[str]:
        """What each series' model is called."""

    @abstractmethod
    def validate(self, stored: StoredRows, panel: Panel) -> None:
        """Raises DamagedError unless kernels can safely run the rows on the panel's series."""

    def summary(self) -> dict[str, pa.Array]:
        """The columns of series_summary that only this form can fill."""
        return {}

    def degrees(self, counts: np.ndarray) -> np.ndarray:
        """Those of Student's t for intervals and p-values, after a fit to so many values. Infinite means normal."""
        return np.full(len(counts), np.inf)

    def lag_terms(self) -> np.ndarray:
        """How many degrees of freedom each series' fit takes from a test of its residuals."""
        return np.zeros(len(self.rows), np.int64)

    def column(self, name: str) -> np.ndarray:
        return self.rows[name].combine_chunks().to_numpy(zero_copy_only=False, writable=True)

    def sizes(self, name: str) -> np.ndarray:
        return self.rows[name].combine_chunks().value_lengths().to_numpy().astype(np.int64)

    def matrix(self, name: str, padding: float = 0.0, width: int = 0) -> np.ndarray:
        sizes = self.sizes(name)
        matrix = np.full((len(sizes), sizes.max(initial=width)), padding)
        items = self.rows[name].combine_chunks().flatten().to_numpy(zero_copy_only=False)
        matrix[first_of_each(matrix, sizes)] = items
        return matrix


def first_of_each(matrix: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A mask of so many cells in each row."""
    return np.arange(matrix.shape[1]) < sizes[:, None]


def ragged(matrix: np.ndarray, wanted: np.ndarray) -> pa.Array:
    """A list for each row, of the cells under a mask or of so many first cells. NaN becomes NULL."""
    mask = wanted if wanted.ndim == 2 else first_of_each(matrix, wanted)
    return pa.ListArray.from_arrays(starts_of(mask.sum(axis=1)), pa.array(matrix[mask], from_pandas=True))


def numbered(name: str, count: int) -> list[str]:
    return [f"{name}{number}" for number in range(1, count + 1)]
