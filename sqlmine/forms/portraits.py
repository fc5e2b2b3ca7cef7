"""Describes clusters in the user's columns and units."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from sqlmine.data.encoding import Encoding, Feature
from sqlmine.forms.content import content_of
from sqlmine.forms.space import Space
from sqlmine.forms.space_tables import NOISE

if TYPE_CHECKING:
    from sqlmine.forms.segments import Census, Segments

PROFILES = pa.schema(
    {"cluster": pa.int32(), "size": pa.int64(), "feature": pa.string(), "value": pa.string()}
    | dict.fromkeys(["share", "mean", "std"], pa.float64())
)

_OTHER = "(other)"
_CAPTIONED = 3  # traits
_NOTICEABLE = 0.25  # standard deviations from the mean of all rows
_ROUNDING = 1e-9


class _Trait(NamedTuple):
    """A row of a profile: a number, or one value of a category."""

    feature: str
    value: str | None = None
    share: float | None = None
    mean: float | None = None
    std: float | None = None
    oddness: float = 0.0  # in standard deviations of all rows


def cluster_profiles(encoding: Encoding, form: Segments) -> pa.Table:
    rows = [
        {"cluster": number, "size": size, **trait._asdict()}
        for number, size, traits in zip(
            form.numbers, form.census.size, _portraits(encoding, form.space, form.census), strict=True
        )
        if size or number != NOISE
        for trait in traits
    ]
    return pa.Table.from_pylist(rows, PROFILES)


def cluster_content(encoding: Encoding, form: Segments) -> pa.Table:
    census = form.census
    sse = census.sse[form.numbers != NOISE].sum()
    nodes = [{"node": 0, "node_type": "model", "caption": "All rows", "support": census.size.sum(), "score": sse}]
    for cluster, traits in enumerate(_portraits(encoding, form.space, census)):
        number, traits = form.numbers[cluster], traits if census.size[cluster] else []
        oddest = sorted(traits, key=lambda trait: -abs(trait.oddness))[:_CAPTIONED]
        words = ", ".join(_phrase(trait) for trait in oddest if abs(trait.oddness) > _NOTICEABLE)
        figures = {_name(t): t.mean if t.share is None else t.share for t in traits}
        nodes.append(
            {
                "node": number,
                "parent": 0,
                "node_type": "noise" if number == NOISE else "cluster",
                "caption": ("Noise" if number == NOISE else f"Cluster {number}") + (words and f": {words}"),
                "support": census.size[cluster],
                "distribution": {name: figure for name, figure in figures.items() if figure is not None},
                "score": census.sse[cluster],
            }
        )
    return content_of(nodes)


def _name(trait: _Trait) -> str:
    if trait.share is None:
        return trait.feature
    return f"{trait.feature} is unknown" if trait.value is None else f"{trait.feature} = {trait.value}"


def _phrase(trait: _Trait) -> str:
    return f"{'high' if trait.oddness > 0 else 'low'} {trait.feature}" if trait.share is None else _name(trait)


def _portraits(encoding: Encoding, space: Space, census: Census) -> Iterator[list[_Trait]]:
    counts = census.size[:, None] * census.known
    counts /= np.maximum(counts.sum(axis=0), _ROUNDING)
    gaps = (census.means - space.origins) / space.scales - space.means
    spreads = np.sqrt((counts * (gaps**2 + (census.deviations / space.scales) ** 2)).sum(axis=0))
    for cluster, oddness in enumerate(gaps / np.where(spreads > 0, spreads, np.inf)):
        traits: list[_Trait] = []
        for feature, slot in zip(encoding.features, encoding.slots, strict=True):
            for j in range(slot, slot + feature.width):
                name = f"{feature.name}[{j - slot + 1}]" if feature.kind == "list" else feature.name
                figures = census.known[cluster, j], census.means[cluster, j], census.deviations[cluster, j]
                traits += _number_traits(feature, name, *figures, oddness[j])
            if feature.vocabulary is not None:
                levels = slice(space.starts[slot], space.starts[slot + 1])
                values = [*feature.vocabulary.values[: levels.stop - levels.start - 1].to_pylist(), _OTHER]
                traits += _value_traits(feature.name, values, census.shares[cluster, levels], space.shares[levels])
        yield traits


def _number_traits(feature: Feature, name: str, known: float, mean: float, std: float, oddness: float) -> list[_Trait]:
    if not known:
        return [_Trait(name)]
    if feature.kind == "boolean":
        traits = _value_traits(name, ["true", "false"], known * np.array([mean, 1 - mean]), np.ones(2))
        sides = {"true": oddness, "false": -oddness, None: 0.0}
        return [trait._replace(oddness=max(0.0, sides[trait.value])) for trait in traits]
    date = (
        str(np.datetime64(round(np.clip(mean, -9e18, 9e18)), "s")).replace("T", " ")
        if feature.kind == "timestamp"
        else None
    )
    return [_Trait(name, date, None, mean, std, oddness)]


def _value_traits(name: str, values: list[str], shares: np.ndarray, overall: np.ndarray) -> list[_Trait]:
    """The commonest first. Only a value that is commoner here than elsewhere is odd."""
    oddness = np.maximum(shares - overall, 0) / np.sqrt(np.maximum(overall * (1 - overall), _ROUNDING))
    order = np.argsort(-shares, kind="stable")
    traits = [_Trait(name, values[i], shares[i], oddness=oddness[i]) for i in order]
    return [trait for trait in [*traits, _Trait(name, None, 1 - shares.sum())] if (trait.share or 0) > _ROUNDING]
