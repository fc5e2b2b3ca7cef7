"""Coefficients as a user reads them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.forms.content import Terms
from sqlmine.forms.stored import StoredRows


class Estimates(NamedTuple):
    """Each is [terms, equations], and NaN where there is nothing to show.

    One output makes one equation. Several classes make one for each but the first, against the first.
    """

    estimates: np.ndarray
    std_errors: np.ndarray
    p_values: np.ndarray

    @classmethod
    def none(cls, terms: int, outputs: int) -> Estimates:
        return cls(*np.full((3, terms, max(1, outputs - 1)), np.nan))

    def to_columns(self) -> dict[str, pa.Array]:
        columns = {}
        for name, matrix in self._asdict().items():
            known = np.isfinite(matrix).all(axis=1)
            columns[name] = pa.ListArray.from_arrays(np.cumsum([0, *known * matrix.shape[1]]), matrix[known].ravel())
        return columns

    @classmethod
    def read(cls, rows: StoredRows, outputs: int) -> Estimates:
        found = cls.none(len(rows), outputs)
        for name, matrix in found._asdict().items():
            values, starts = rows.lists(name)
            rows.require(np.isin(np.diff(starts), [0, matrix.shape[1]]), name)
            matrix[np.diff(starts) > 0] = values.reshape(-1, matrix.shape[1])
        return found

    def table(self, names: list[str], terms: Terms) -> pa.Table:
        """With two classes, the estimates move the log-odds of the positive one."""
        equation, term = np.nonzero(~np.isnan(self.estimates.T))
        estimates, *others = (matrix[term, equation] for matrix in self)
        numbers = [0.0 + positive_sign(terms) * estimates, *others]
        columns = {"term": pa.array(names).take(term)} | {
            name: pa.array(values, from_pandas=True)
            for name, values in zip(("estimate", "std_error", "p_value"), numbers, strict=True)
        }
        if len(terms.classes) > 2:
            columns["class"] = pa.array(terms.classes).take(equation + 1)
        return pa.table(columns)


class Parametric(ABC):
    """A form that `coefficients` applies to."""

    @abstractmethod
    def coefficients(self, terms: Terms) -> pa.Table:
        """term, estimate, std_error, p_value, and with more than two classes `class`."""


def content_nodes(coefficients: pa.Table) -> list[dict[str, object]]:
    """A child of the root for each coefficient."""
    return [
        {
            "parent": 0,
            "node_type": "coefficient",
            "caption": row["term"] + (f" for {row['class']}" if "class" in row else ""),
            "distribution": {key: row[key] for key in ("estimate", "std_error", "p_value") if row[key] is not None},
            "score": row["estimate"],
        }
        for row in coefficients.to_pylist()
    ]


def positive_sign(terms: Terms) -> int:
    """What turns a form's output into the positive class's log-odds."""
    return -1 if terms.link == "logistic" and terms.positive == 0 else 1
