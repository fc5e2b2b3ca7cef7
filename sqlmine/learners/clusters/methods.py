"""train_cluster."""

from dataclasses import replace

from sqlmine.data.dataset import Dataset
from sqlmine.errors import listed
from sqlmine.learners.base import Fit
from sqlmine.learners.clusters import kmeans, mixture
from sqlmine.options import Options


def fit(data: Dataset, options: Options) -> Fit:
    if options["method"] == "gmm":
        return mixture.fit(data, options)
    found = kmeans.fit(data, options, modes=True)
    if numeric := [feature.name for feature in data.encoding.features if feature.kind != "category"]:
        note = f"Centres hold the means of {listed(numeric)}, as in k-prototypes. For modes, list them in categorical."
        return replace(found, notes=[note, *found.notes])
    return found
