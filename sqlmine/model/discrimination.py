"""Which outcome each range or value of each input favors, and how strongly."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from sqlmine.data.executor import Executor
from sqlmine.data.inputs import Inputs
from sqlmine.forms.segments import Segments
from sqlmine.model.model import Model
from sqlmine.model.slices import Slices, slices_of

DISCRIMINATION = pa.schema(
    dict.fromkeys(["feature", "value", "favors"], pa.string())
    | dict.fromkeys(["score", "share_a", "share_b"], pa.float64())
    | {"rule": pa.string(), "position": pa.int32()}
)

_FEWEST_ROWS, _MOST_ROWS = 16, 256  # the typical rows in which each value is tried
_CELLS = 1 << 25  # in all of those together, unless that leaves too few
_ROUNDING = 1e-9


class Side(NamedTuple):
    label: str | None  # None leaves out the values that favor this side
    codes: list[int]  # its classes or clusters


Contrast = tuple[Side, Side]  # of a number or an outlier score, the high side comes first


def discrimination(model: Model, contrasts: list[Contrast], executor: Executor) -> pa.Table:
    """The strongest first."""
    inputs = slices_of(model)
    measure: Callable[[Slices], np.ndarray]
    if model.segments:
        measure = partial(_census, model.segments)
    else:
        width = model.encoding.numbers + len(model.encoding.vocabularies)
        cells = width * sum(len(slices.values) for slices in inputs)
        count = int(np.clip(_CELLS // max(1, cells), _FEWEST_ROWS, _MOST_ROWS))
        measure = partial(_tried, model, model.profile.typical_rows(model.encoding, count))
    rows = []
    for slices, measured in zip(inputs, executor.map(measure, inputs), strict=True):
        for a, b in contrasts:
            effects, *shares = _contrasted(model, slices, measured, a, b)
            for position, (effect, share_a, share_b) in enumerate(zip(effects, *shares, strict=True)):
                favors = a.label if effect > 0 else b.label if effect < 0 else None
                if favors is not None or b.label is not None:
                    figures = abs(effect), share_a, share_b
                    rows.append(
                        (slices.name, slices.values[position], favors, *figures, slices.rules[position], position)
                    )
    columns = [pa.array(each, from_pandas=True) for each in zip(*rows, strict=True)]
    table = pa.table(columns, DISCRIMINATION.names).cast(DISCRIMINATION) if rows else DISCRIMINATION.empty_table()
    return table.sort_by([("score", "descending")])


def _contrasted(model: Model, slices: Slices, measured: np.ndarray, a: Side, b: Side) -> np.ndarray:
    """[3, slices]: the effect, which is positive for `a`, and each slice's share of the rows of `a` and of `b`."""
    if not len(model.head.classes):
        effects = measured[0] - np.average(measured[0], weights=slices.shares)
        effects[np.abs(effects) <= 1e-14 * np.abs(measured).max()] = 0
        return np.vstack([effects, np.full((2, len(effects)), np.nan)])
    if model.segments:
        sizes = model.segments.census.size
        shares = np.array([np.average(measured[side.codes], 0, sizes[side.codes]) for side in (a, b)])
    else:  # Bayes' rule
        chances = np.array([measured[side.codes].sum(axis=0) for side in (a, b)])
        overall = np.average(chances, 1, slices.shares, keepdims=True)
        shares = slices.shares * np.divide(chances, overall, out=np.ones_like(chances), where=overall > 0)
    angles = np.arcsin(np.sqrt(shares.clip(0, 1)))
    effects = (angles[0] - angles[1]) * 200 / np.pi  # Cohen's h, on a scale to 100
    return np.vstack([np.where(np.abs(shares[0] - shares[1]) > _ROUNDING, effects, 0), shares])


def _tried(model: Model, typical: Inputs, slices: Slices) -> np.ndarray:
    """[scores, slices]: the mean scores of the typical rows, when all of them are put in a slice."""
    rows = typical.take(np.tile(np.arange(typical.rows), len(slices.values)))
    changed = rows.codes if slices.edges is None else rows.numbers
    changed[slices.slot] = np.concatenate([np.resize(examples, typical.rows) for examples in slices.examples])
    return model.scores(rows).reshape(-1, len(slices.values), typical.rows).mean(axis=2)


def _census(form: Segments, slices: Slices) -> np.ndarray:
    """[clusters, slices]: each slice's share of a cluster's training rows, among which a number counts as normal."""
    census, count = form.census, len(slices.values)
    if slices.edges is None:
        first, last = form.space.starts[slices.slot : slices.slot + 2]
        shares = census.shares[:, first : last - 1][:, :count]  # the last level holds all rare values
        return np.pad(shares, [(0, 0), (0, count - shares.shape[1])])
    known, mean, deviation = (part[:, slices.slot, None] for part in (census.known, census.means, census.deviations))
    values = np.concatenate(slices.examples[: len(slices.edges) + 1])
    if set(values) == {0, 1}:
        below = 1 - mean.clip(0, 1)
    else:
        edges = np.floor(slices.edges) + 0.5 if (values % 1 == 0).all() else slices.edges
        with np.errstate(all="ignore"):
            below = np.where(deviation > 0, special.ndtr((edges - mean) / deviation), edges >= mean)
    return np.hstack([known * np.diff(below, prepend=0, append=1), 1 - known])[:, :count]
