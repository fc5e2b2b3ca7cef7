"""train_naive_bayes."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.learners.base import Fit
from sqlmine.learners.bayes.counting import fit_tables
from sqlmine.learners.bayes.nodes import learn_nodes
from sqlmine.options import Options


def fit(data: Dataset, options: Options) -> Fit:
    notes: list[str] = []
    nodes = learn_nodes(data, options["bins"], notes)
    return fit_tables(data, nodes, np.zeros(len(nodes.inputs)), options["smoothing"], notes)
