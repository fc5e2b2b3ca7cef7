"""train_kmeans, and k-modes."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.forms.centroids.form import Centroids
from sqlmine.forms.segments import Centres, Segments
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.census import NO_CENSUS, with_census
from sqlmine.learners.clusters.points import Points
from sqlmine.learners.clusters.scaling import learn_space
from sqlmine.learners.clusters.search import Search
from sqlmine.options import Options

_NEARLY_ALL = 0.99


def fit(data: Dataset, options: Options, modes: bool = False) -> Fit:
    random = np.random.default_rng([data.seed, 1])
    search = Search(
        data.executor, random, options["starts"], options["max_iterations"], options.get("tolerance"), modes
    )
    space = learn_space(data, search.notes, options.get("standardize", True))
    lloyd = search.run(Points.of(data, space), options["k"])
    centres, sizes, rounds = Centres.at(space, lloyd.places), lloyd.sizes, len(lloyd.moves)
    del lloyd  # it holds all the points
    form = with_census(Centroids(space, centres, NO_CENSUS, detector=False), sizes, data)
    notes = search.notes + lost_clusters(form, len(sizes))
    if form.clusters > 1 and form.census.size[0] > _NEARLY_ALL * len(data):
        notes.append(
            f"Cluster 1 holds all but {len(data) - form.census.size[0]:,} of the rows. If those are outliers, leave "
            "them out of the source to find segments among the rest."
        )
    return Fit(form, "probability", notes, search.log, {"k": form.clusters, "iterations": rounds})


def lost_clusters(form: Segments, k: int) -> list[str]:
    return [f"Only {form.clusters} of the {k} clusters won any rows. The others are dropped."] * (form.clusters < k)
