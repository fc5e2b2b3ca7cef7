"""Trees that grow from pages on disk equal, bit for bit, those that grow in memory."""

import pytest
from scale_support import FEATURES, assert_same_model, mixed
from support import one, train

from sqlmine.data.spill import Allowance
from sqlmine.learners.trees.paged import PagedGrower

CASES = [
    ("tree", "yes", {}),
    ("tree", "amount", {"weight": "w"}),
    ("tree", "band", {"max_depth": 5, "criterion": "entropy"}),
    ("tree", "band", {"method": "c45", "weight": "w"}),
    ("tree", "yes", {"method": "id3"}),
    ("tree", "amount", {"bins": 700, "min_leaf": 30, "prune": False}),
    ("forest", "band", {"trees": 3}),
    ("forest", "amount", {"trees": 2, "max_depth": 6, "weight": "w"}),
    ("boost", "yes", {"trees": 4, "early_stopping": True}),
    ("boost", "band", {"trees": 3, "weight": "w"}),
    ("boost", "amount", {"trees": 3, "max_depth": 11}),
    ("adaboost", "band", {"trees": 4, "max_depth": 2, "early_stopping": True}),
]
SIZED = [(*case, count) for case in CASES for count in (40, 9_000)] + [(*case, 30_000) for case in CASES[:2]]


@pytest.mark.parametrize(("algorithm", "target", "options", "count"), SIZED, ids=str)
@pytest.mark.one_in(3)
def test_the_same_trees(con, monkeypatch, tmp_path, algorithm, target, options, count):
    monkeypatch.setattr("sqlmine.data.packing.NARROW_ROWS", 4096)
    options = options | {"target": target, "features": FEATURES, "task": "regression" if target == "amount" else None}
    train(con, mixed(count), "resident", algorithm, **options)

    grown, grow = [], PagedGrower.grow
    monkeypatch.setattr(PagedGrower, "grow", lambda *arguments: grown.append(1) or grow(*arguments))
    monkeypatch.setattr("sqlmine.functions.jobs.allowance", lambda _: Allowance(1, str(tmp_path)))
    monkeypatch.setattr("sqlmine.data.spill._SURELY_FITS", 0)
    monkeypatch.setattr("sqlmine.learners.trees.sheets._PAGE_BYTES", 300_000)
    monkeypatch.setattr("sqlmine.learners.trees.paged._PASS_BYTES", 100_000)
    monkeypatch.setattr("sqlmine.learners.trees.paged._LEAST_HAND", count // 12)
    train(con, mixed(count), "paged", algorithm, **options)

    assert grown
    assert count < 1000 or one(con, "SELECT count(*) FROM model_content('paged')") > 10
    assert_same_model(con, "resident", "paged")
