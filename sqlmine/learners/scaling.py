"""Learns the space in which a table's distances are measured."""

import math
from functools import partial
from operator import iadd

import numpy as np

from sqlmine.data.arrow import UNKNOWN
from sqlmine.data.dataset import Cases, Dataset, weights_of
from sqlmine.data.encoding import Encoding
from sqlmine.data.kernels import kernel
from sqlmine.data.slips import Slips, mended
from sqlmine.errors import SqlmineError, listed, shown
from sqlmine.forms.space import FARTHEST, Space, level_of

_MOST_LEVELS, _FEWEST_LEVELS, _ALL_LEVELS = 200, 20, 2000
_MIDDLING_ROWS = 1000
_NARROWEST, _WIDEST = 1e-300, 1e300  # scales that can be inverted, and multiplied back, without overflow


def learn_space(
    data: Dataset,
    notes: list[str],
    slips: Slips,
    standardize: bool = True,
    rarity: bool = False,
    pooled: bool = True,
    sample: Cases | None = None,
) -> Space:
    """With `rarity`, a rarer value stands farther from all others. With `pooled`, the rarest share one level.

    `slips` are left out, or one would shrink the rest of its column to nothing. A `sample` spares a pass.
    """
    vocabularies, summary, most = data.encoding.vocabularies, data.summary, _most_levels(data.encoding)
    levels = [min(len(vocabulary), most) if pooled else len(vocabulary) for vocabulary in vocabularies]
    if pooled and (many := [f.name for f in data.encoding.features if f.vocabulary and len(f.vocabulary) > most]):
        notes.append(f"Only the {most} commonest values of {listed(many)} are told apart. The others count as one.")
    starts = np.cumsum([0, *(count + 1 for count in levels)])

    ordered = np.sort(summary.sample.numbers[:, :: 1 + summary.sample.rows // _MIDDLING_ROWS], axis=1)
    medians = ordered[np.arange(len(ordered)), np.count_nonzero(~np.isnan(ordered), axis=1) // 2]
    origins = np.nan_to_num(np.where(np.isnan(medians), summary.lowest, medians))
    spans = np.fmax(np.fmax(summary.highest / 2 - origins / 2, origins / 2 - summary.lowest / 2), _NARROWEST)
    _refuse_wide(data, spans, _WIDEST, "Rescale it, or make its extreme values NULL.")
    if not standardize:
        _refuse_wide(data, spans, FARTHEST / 100, "Rescale it, or use standardize := true.")
    if slips:
        spans[list(slips)] = [max(usual.high / 2 - usual.low / 2, _NARROWEST) for usual in slips.values()]
        named = listed(list(dict.fromkeys(data.encoding.owners[number].name for number in slips)))
        notes.append(
            f"A few values of {named} are far outside the usual range, and were kept from swaying the fit. "
            "If they are sound, use keep_extremes := true."
        )

    sums = partial(_sums, slips, origins, spans, starts)
    moments, counts = np.split(sums(sample) if sample else data.reduce(sums, iadd), [4 * len(origins)])
    known, weight, first, second = moments.reshape(-1, 4).T
    means, deviations = mean_and_deviation(known, weight, first, second)
    scales = usable_scales(deviations * spans * standardize, np.ones(len(origins)))
    heights = np.ones(starts[-1])
    if rarity and levels:
        least, by_category = least_weight(data), zip(np.split(counts, starts[1:-1]), vocabularies, strict=True)
        heights = np.concatenate([_heights(own, len(values), least) for own, values in by_category])
    totals = np.repeat(np.add.reduceat(counts, starts[:-1]), np.diff(starts))
    return Space(origins, scales, means * (spans / scales), starts, heights, counts / np.maximum(totals, 1e-300))


def axes_of(encoding: Encoding) -> int:
    """Of its pooled space."""
    return encoding.numbers + sum(1 + min(len(values), _most_levels(encoding)) for values in encoding.vocabularies)


def _most_levels(encoding: Encoding) -> int:
    return max(_FEWEST_LEVELS, min(_MOST_LEVELS, _ALL_LEVELS // max(1, len(encoding.vocabularies))))


def usable_scales(spreads: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(spreads > 0, np.maximum(spreads, _NARROWEST), otherwise)


def least_weight(data: Dataset) -> float:
    """What one row counts for at the least. Something that training never saw is taken to weigh half of it."""
    return max(data.reduce_labels(_least, min), 1e-100) if data.weighted else 1.0


def mean_and_deviation(
    rows: np.ndarray, weight: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the weighted sums of values and of their squares. The deviation is a sample's, as SQL's stddev is."""
    weight = np.maximum(weight, 1e-300)
    variance = np.maximum(second / weight - (first / weight) ** 2, 0)
    return first / weight, np.sqrt(variance * rows / np.maximum(rows - 1, 1))


def _least(_: np.ndarray, weights: np.ndarray | None) -> float:
    return 1.0 if weights is None else float(weights.min())


def _sums(slips: Slips, origins: np.ndarray, spans: np.ndarray, starts: np.ndarray, cases: Cases) -> np.ndarray:
    totals = np.zeros(4 * len(origins) + starts[-1])
    moments, counts = totals[: 4 * len(origins)].reshape(-1, 4), totals[4 * len(origins) :]
    _add_moments(origins, spans, starts, *mended(slips, cases, blank=True).inputs, weights_of(cases), moments, counts)
    return totals


def _refuse_wide(data: Dataset, spans: np.ndarray, limit: float, advice: str) -> None:
    if (spans > limit).any():
        name = data.encoding.owners[spans.argmax()].name
        raise SqlmineError(f"the feature {shown(name)} spans more than {limit:g}. {advice}")


def _heights(counts: np.ndarray, values: int, least: float) -> np.ndarray:
    """The square is 1 for the commonest value, and grows by 1 each time that a value is e times rarer."""
    pooled = max(1, values - len(counts) + 1)  # in the last level
    counts = np.maximum(np.append(counts[:-1], counts[-1] / pooled), least / 2)
    return np.sqrt(1 + np.log(counts.max() / counts))


@kernel
def _add_moments(
    origins: np.ndarray,
    spans: np.ndarray,
    starts: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    moments: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Numbers are first brought to about 1, so that no square overflows."""
    for j in range(len(numbers)):
        rows, weight, first, second, origin, per_unit = 0.0, 0.0, 0.0, 0.0, origins[j], 1 / spans[j]
        for r in range(len(weights)):
            value = (numbers[j, r] - origin) * per_unit
            if not math.isnan(value):
                rows, weight = rows + 1, weight + weights[r]
                first, second = first + weights[r] * value, second + weights[r] * value * value
        moments[j, 0], moments[j, 1], moments[j, 2], moments[j, 3] = rows, weight, first, second
    for c in range(len(codes)):
        for r in range(len(weights)):
            level = level_of(starts, c, codes[c, r])
            if level != UNKNOWN:
                counts[level] += weights[r]
