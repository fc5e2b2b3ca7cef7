"""train_kmeans, and k-modes."""

from dataclasses import replace

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.slips import slips_in
from sqlmine.errors import listed
from sqlmine.forms.centroids.form import Centroids
from sqlmine.forms.segments import Centres
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters.census import NO_CENSUS, census_notes, with_census
from sqlmine.learners.clusters.search import Search
from sqlmine.learners.clusters.table import Table
from sqlmine.learners.scaling import learn_space
from sqlmine.options import Options


def fit(data: Dataset, options: Options, modes: bool = False) -> Fit:
    random = np.random.default_rng([data.seed, 1])
    search = Search(
        data.executor, random, options["starts"], options["max_iterations"], options.get("tolerance"), modes
    )
    slips = slips_in(data, only_few=True) if options["standardize"] else {}
    space = learn_space(data, search.notes, slips, options["standardize"])
    lloyd = search.run(Table.of(data, space, slips), options["k"])
    centres, sizes, rounds = Centres.at(space, lloyd.places), lloyd.sizes, len(lloyd.moves)
    del lloyd  # it holds all the points
    form = with_census(Centroids(space, centres, NO_CENSUS, detector=False), sizes, data)
    notes = search.notes + census_notes(form, len(sizes))
    return Fit(form, "probability", notes, search.log, {"k": form.clusters, "iterations": rounds})


def fit_modes(
    data: Dataset, k: int | None = None, starts: int = 10, max_iterations: int = 300, standardize: bool = True
) -> Fit:
    found = fit(data, {"k": k, "starts": starts, "max_iterations": max_iterations, "standardize": standardize}, True)
    if numeric := [feature.name for feature in data.encoding.features if feature.kind != "category"]:
        note = f"Centres hold the means of {listed(numeric)}, as in k-prototypes. For modes, list them in categorical."
        return replace(found, notes=[note, *found.notes])
    return found
