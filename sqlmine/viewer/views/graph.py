"""Things joined by arrows."""

from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.sparse import csgraph

from sqlmine.viewer.cards import Block, chart, colour, hovering, shortened

_ASPECT = 2.5  # about how much wider a graph is than high


class Arrow(NamedTuple):
    start: str
    end: str
    strength: float  # from 0 to 1
    text: str


def graph(sizes: dict[str, float], arrows: list[Arrow], shades: list[str] | None = None) -> Block:
    """`sizes` has each thing's name, and its size from 0 to 1. Without `shades`, joined things share a colour."""
    numbers = {name: number for number, name in enumerate(sizes)}
    ends = np.array([(numbers[arrow.start], numbers[arrow.end]) for arrow in arrows], np.int64).reshape(-1, 2)
    joined = np.zeros((len(sizes), len(sizes)))
    joined[tuple(ends.T)] = 1
    islands = csgraph.connected_components(joined, directed=False)[1]
    places, diameters = _laid_out(joined), 12 + 22 * np.sqrt(list(sizes.values()))
    drawn = [
        {"ax": places[i, 0], "ay": places[i, 1], "x": places[j, 0], "y": places[j, 1], "axref": "x", "ayref": "y"}
        | {"startstandoff": diameters[i] / 2 + 1, "standoff": diameters[j] / 2 + 1, "text": "", "arrowhead": 2}
        | {"arrowwidth": 1 + 1.4 * arrow.strength, "arrowcolor": "#667085", "opacity": 0.25 + 0.45 * arrow.strength}
        for arrow, (i, j) in zip(arrows, ends, strict=True)
    ]
    # A name goes above or below, whichever has fewer steep arrows.
    gaps = places - places[:, None]
    steepness = gaps[..., 1] / (np.linalg.norm(gaps * [_ASPECT, 1], axis=2) + 1e-9) * (joined + joined.T > 0)
    shifts = np.where((steepness**3).sum(axis=1) > 0, -1, 1) * (diameters / 2 + 10)
    drawn += [
        {"x": x, "y": y, "text": shortened(name, 24), "showarrow": False, "yshift": shift, "bgcolor": "#ffffffb0"}
        for name, (x, y), shift in zip(sizes, places, shifts, strict=True)
    ]
    marker = {"size": diameters, "color": shades or list(map(colour, islands)), "opacity": 1}
    things = {"x": places[:, 0], "y": places[:, 1], "mode": "markers", "marker": marker, **hovering(sizes)}
    x, y = (0.35 * places[ends[:, 0]] + 0.65 * places[ends[:, 1]]).T
    tips = {"x": x, "y": y, "mode": "markers", "marker": {"opacity": 0}, **hovering(arrow.text for arrow in arrows)}
    hidden = {"visible": False, "range": [-0.1, 1.1]}
    return chart([tips, things], hidden, hidden, 360 + 6 * len(sizes), showlegend=False, annotations=drawn)


def _laid_out(joined: np.ndarray) -> np.ndarray:
    """[count, 2] from 0 to 1: Kamada and Kawai's places, whose distances follow those along the arrows."""
    count, steps = len(joined), csgraph.shortest_path(joined, directed=False)
    wanted = np.minimum(steps, steps[np.isfinite(steps)].max() + 1.3) + np.eye(count)

    def stress(flat: np.ndarray) -> tuple[float, np.ndarray]:
        gaps = flat.reshape(-1, 1, 2) - flat.reshape(-1, 2)
        lengths = np.linalg.norm(gaps, axis=2) + np.eye(count) + 1e-9
        strains = lengths / wanted - 1
        return (strains**2).sum(), 4 * np.einsum("ij,ijk->ik", strains / wanted / lengths, gaps).ravel()

    starts = np.random.default_rng(0).normal(size=(8, 2 * count))
    best = min((optimize.minimize(stress, start, jac=True, method="L-BFGS-B") for start in starts), key=lambda r: r.fun)
    places = best.x.reshape(-1, 2)
    spans = np.ptp(places, axis=0)
    return 0.5 + (places - places.min(axis=0) - spans / 2) / np.maximum(spans, 1)
