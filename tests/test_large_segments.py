"""K-Means, mixtures and PCA on rows that spill, and the work that they would send to a cluster."""

import pickle

import pytest
from scale_support import FEATURES, assert_same_model, mixed
from support import train

from sqlmine.data.blocks import LocalBlocks
from sqlmine.data.pages import LocalPages
from sqlmine.data.spill import Allowance, Spill

LEARNERS = [
    ("kmeans", {"k": 5}),
    ("cluster", {"method": "kmodes", "k": 3, "starts": 1, "weight": "w"}),
    ("cluster", {"method": "gmm", "k": 2, "starts": 1, "max_iterations": 3}),
    ("outlier", {"method": "cluster", "k": 3}),
    ("reducer", {"weight": "w"}),
]


@pytest.mark.parametrize(("algorithm", "options"), LEARNERS)
def test_spilling_and_sending_the_work_change_nothing(con, tmp_path, monkeypatch, algorithm, options):
    monkeypatch.setattr("sqlmine.learners.clusters.table._FEW_CELLS", 0)  # as if the table were large
    monkeypatch.setattr("sqlmine.learners.clusters.mixture._HELD_ROWS", 2000)
    monkeypatch.setattr("sqlmine.learners.clusters.census._MEDIAN_ROWS", 20_000)
    con.execute(f"CREATE TABLE t AS {mixed(140_000)}")
    train(con, "t", "held", algorithm, features=FEATURES, **options)

    def sending(walk):
        return lambda self, work, merge, *rest, **more: walk(
            self, *pickle.loads(pickle.dumps((work, merge))), *rest, **more
        )

    spilled, on_disk = [], Spill._on_disk
    monkeypatch.setattr(Spill, "_on_disk", lambda *arguments: spilled.append(1) or on_disk(*arguments))
    monkeypatch.setattr(Spill, "allowance", Allowance(0, str(tmp_path)))
    monkeypatch.setattr("sqlmine.data.spill._SURELY_FITS", 0)
    for walked in (LocalBlocks, LocalPages):
        monkeypatch.setattr(walked, "reduce", sending(walked.reduce))
    train(con, "t", "spilled", algorithm, features=FEATURES, **options)
    assert spilled
    assert_same_model(con, "held", "spilled")
