"""Detectors that cluster the usual rows. A tiny cluster is left out, so that its rows are judged by the large ones."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.slips import slips_in
from sqlmine.forms.centroids.form import Centroids
from sqlmine.forms.segments import Centres
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.census import NO_CENSUS, with_census
from sqlmine.learners.clusters.mixture import MixtureFit
from sqlmine.learners.clusters.search import Search
from sqlmine.learners.clusters.table import Table
from sqlmine.learners.scaling import learn_space

_TINY_SHARE, _TINY_ROWS = 0.04, 5
_FAR = 2  # times as far from the middle of the other clusters as the farthest of them
_REFITS = 2


def fit_centroids(data: Dataset, k: int | None = None, standardize: bool = True) -> Fit:
    notes: list[str] = []
    random = np.random.default_rng([data.seed, 1])
    slips = slips_in(data) if standardize else {}
    points = Table.of(data, learn_space(data, notes, slips, standardize, rarity=True), slips)
    for _ in range(1 + _REFITS):  # the centres that tiny clusters took are needed elsewhere
        search = Search(data.executor, random)
        lloyd = search.run(points, k)
        large = _large(lloyd.weights, lloyd.places)
        if large.all():
            break
        points = lloyd.keeping(large)
        k = k and min(k, points.distinct(k))
    form = Centroids(points.space, Centres.at(points.space, lloyd.places), NO_CENSUS, detector=True)
    form = with_census(form, lloyd.sizes * large, data)
    return Fit(form, "identity", notes + search.notes + _tiny_notes(len(data) - points.size), search.log)


def fit_mixture(data: Dataset, k: int | None = None, covariance: str | None = None) -> Fit:
    fitting = MixtureFit(data, slips_in(data), covariance)
    found = fitting.run(k, detector=True)
    sizes = found.weights * len(data)
    large = _large(sizes, found.ruler.places[:-1])
    form = with_census(found, sizes * large, data)
    return Fit(form, "identity", fitting.notes + _tiny_notes(round(sizes[~large].sum())), fitting.log)


def _large(sizes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Among many clusters the mean size is itself small, so size alone would let a far group through."""
    small = (sizes < sizes.max() / 2) & (sizes <= max(_TINY_ROWS, _TINY_SHARE * sizes.sum()))
    gaps = np.linalg.norm(places - np.average(places[~small], axis=0, weights=sizes[~small]), axis=1)
    return ~small | ((sizes >= sizes.mean() / 4) & (gaps <= _FAR * gaps[~small].max()))


def _tiny_notes(rows: int) -> list[str]:
    return [f"{rows:,} rows fell in tiny clusters. These are left out, so the rows are judged by the others."] * (
        rows > 0
    )
