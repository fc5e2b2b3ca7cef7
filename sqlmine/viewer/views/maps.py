"""A self-organizing map."""

from collections.abc import Iterator, Sequence

import numpy as np

from sqlmine.viewer import cards
from sqlmine.viewer.cards import BLUE, GREEN, ORANGE, Block, Card, card, cut, figure
from sqlmine.viewer.reading import Found, Subject
from sqlmine.viewer.views.influence import importances

_MOST_PLANES = 6
_GREENS = ("#d9f0ea", GREEN, "#0b4639")


def units(subject: Subject) -> Iterator[Card]:
    found = subject.rows("model_content", columns="caption, support, distribution, score", where="node_type = 'unit'")
    texts = [f"{unit['caption']}\n{unit['support']:,} rows" for unit in found]
    note = "Each unit's distance from its neighbours. Dark ridges divide the clusters, which are pale."
    yield card("U-matrix", _plane(found, found.numbers("score"), ["#f4f6fb", BLUE, "#172038"], texts), note=note)
    hits = _plane(found, found.numbers("support"), ["#fff8f1", ORANGE, "#8a3d05"], texts)
    yield card("Rows in each unit", hits, note="How many training rows are nearest to it.")

    names = dict.fromkeys(name for unit in found for name in unit["distribution"])
    mirrored = {name.removesuffix("true") + "false" for name in names if name.endswith(" = true")}
    traits = [name for name in names if name not in {"(row)", "(column)", *mirrored}]
    planes = []
    for name in list(importances(subject, traits))[:_MOST_PLANES]:
        values = np.array(
            [unit["distribution"].get(name, 0 if " = " in name and unit["support"] else None) for unit in found], float
        )
        planes.append((name, _plane(found, values, _GREENS, list(map(figure, values)), 250)))
    note = "The mean or the share in each unit. A unit without rows is blank." + cut(len(planes), len(traits), "traits")
    yield card("Component planes", cards.grid(planes), note=note, wide=True)


def _plane(found: Found, values: np.ndarray, shades: Sequence[str], texts: list[str], height: int = 400) -> Block:
    """The units come row by row."""
    shape = [int(found[-1]["distribution"][side]) for side in ("(row)", "(column)")]
    return cards.heatmap(values.reshape(shape), shades, texts, height)
