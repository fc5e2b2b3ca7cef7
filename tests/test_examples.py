"""What holds for every method that predicts from a matrix of examples."""

import numpy as np
import pytest
from kernels_support import fit, mixed, probabilities
from segments_support import create, evaluated, scored
from sklearn.datasets import load_digits
from support import one, said

from sqlmine.learners import ALGORITHMS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
every_algorithm = pytest.mark.parametrize("algorithm", ["svm", "knn", "parzen", "rbf", "gmdh", "anfis"])


@every_algorithm
def test_the_defaults_read_digits(con, algorithm):
    x, y = load_digits(return_X_y=True)
    create(con, x, y=y)
    fit(con, algorithm, holdout=0.2)
    assert evaluated(con)["accuracy"]["value"] > (0.9 if algorithm == "gmdh" else 0.96)


@every_algorithm
def test_weights_count(con, algorithm):
    source = "SELECT i // 2 AS x, i % 2 = 0 AS y, if(y, 9, 1) AS w FROM range(400) AS t(i)"
    fit(con, algorithm, source, weight="w", features=["x"])
    assert one(con, "SELECT predict_probability('m', {x: 100}, true)") == pytest.approx(0.9, abs=0.05)


@every_algorithm
def test_a_group_may_lack_classes(con, algorithm):
    source = (
        "SELECT i % 4 AS g, i / 400 AS x, [0, 2 * (x > 0.5)::INT, 1 + (x > 0.5)::INT, floor(3 * x)::INT][1 + g] AS y"
    )
    con.execute(f"CREATE TABLE t AS {source} FROM range(400) AS t(i)")
    fit(con, algorithm, per="g")
    assert one(con, "SELECT min(a) FROM (SELECT avg((predict('m', t) = y)::INT) AS a FROM t GROUP BY g)") > 0.95


@every_algorithm
def test_a_score_does_not_depend_on_its_batch(con, algorithm):
    mixed(con, 300, 3)
    con.execute("UPDATE new SET x0 = 1e300 WHERE rowid % 9 = 0")
    fit(con, algorithm)
    together = probabilities(con)
    assert np.isfinite(together).all()
    for row in (0, 1, 130):
        assert (probabilities(con, f"(FROM new WHERE rowid = {row})") == together[row]).all()


@every_algorithm
def test_above_the_row_limit_a_sample_keeps_every_class(con, monkeypatch, algorithm):
    monkeypatch.setattr(f"{ALGORITHMS[algorithm].module}.MAX_ROWS", 2000)
    con.execute("CREATE TABLE t AS SELECT if(i < 3, -5, i / 1e4) AS x, floor(x)::INT AS y FROM range(20000) AS t(i)")
    assert said(fit(con, algorithm), "row limit is 2,000", "20,000 rows")
    assert one(con, "SELECT predict('m', {x: -5})") == -5


@every_algorithm
def test_units_and_offsets_change_nothing(con, algorithm):
    x = np.random.default_rng(0).integers(4096, size=(200, 2)) / 4096
    y = np.sin(5 * x[:, 0]) + x[:, 1]
    create(con, x, y=y)
    fit(con, algorithm)
    plain = scored(con, "predict")
    create(con, x * [1, 2.0**-300] + [2.0**38, 0], y=y * 1e100)
    fit(con, algorithm)
    assert scored(con, "predict") / 1e100 == pytest.approx(plain, abs=0.01)


@every_algorithm
@pytest.mark.parametrize(
    "source", ["i AS x, 2.5 AS y", "i % 2 = 0 AS x, i / 2 AS y", "(i % 2)::TEXT || 'a' AS x, i < 1 AS y"]
)
@pytest.mark.parametrize("count", [2, 30])
def test_a_table_with_almost_nothing_in_it_still_gives_a_model(con, algorithm, source, count):
    con.execute(f"CREATE TABLE t AS SELECT {source} FROM range({count}) AS t(i)")
    fit(con, algorithm)
    assert np.isfinite(scored(con, "predict")).all() and one(con, "SELECT count(*) FROM model_content('m')") > 1
