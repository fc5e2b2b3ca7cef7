"""train_rbf, train_gmdh, train_anfis and train_som."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernels_support import fit, mixed
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from segments_support import create, scored, standardized
from sklearn.datasets import load_digits, make_friedman1
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from support import column, one, records, refused, rows, said, train

from sqlmine.forms.fuzzy.premises import Premise
from sqlmine.learners.shallow import sugeno
from sqlmine.learners.shallow.ridge import ridge

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def content(con, node_type):
    return records(con, "FROM model_content('m') WHERE node_type = ? ORDER BY node", node_type)


@pytest.mark.parametrize("algorithm", ["rbf", "gmdh", "anfis"])
@pytest.mark.parametrize("seed", [0, 1])
def test_friedmans_function_is_fitted_far_better_than_by_a_line(con, algorithm, seed):
    x, y = make_friedman1(2000, noise=1, random_state=seed)
    create(con, x[:1000], y=y[:1000])
    create(con, x[1000:], "new")
    fit(con, algorithm)
    line = LinearRegression().fit(x[:1000], y[:1000]).score(x[1000:], y[1000:])
    assert 1 - r2_score(y[1000:], scored(con, "predict", "new")) < (1 - line) / 2


@given(st.integers(3, 25), st.integers(1, 30), st.sampled_from([1e-3, 1.0]))
def test_ridge_and_its_left_out_estimates_are_scikit_learns(count, columns, l2):
    random = np.random.default_rng(count)
    x, y, weights = random.random((count, columns)), random.random((count, 2)), random.uniform(0.2, 3, count)
    ours, theirs = ridge(x, y, weights, l2), Ridge(l2 * weights.sum())
    assert x @ ours.slopes + ours.constants == pytest.approx(theirs.fit(x, y, weights).predict(x))
    assert ours.left_out[:1] == pytest.approx(theirs.fit(x[1:], y[1:], weights[1:]).predict(x[:1]))


def test_a_radial_basis_network_is_a_ridge_regression_on_its_units(con):
    x, new, y = mixed(con, 300, 0)
    assert fit(con, "rbf", hidden=[20], bandwidth=2, l2=1e-4)["metrics"]["units"] == 20
    centres = np.array(column(con, "SELECT coordinates[:-2] FROM mining.kernel_points ORDER BY point"))
    seen, unseen = (np.exp(-cdist(each, centres, "sqeuclidean") / 8) for each in (x, new))
    assert scored(con, "transform", "new") == pytest.approx(unseen)
    assert scored(con, "predict", "new") == pytest.approx(Ridge(300 * 1e-4).fit(seen, y).predict(unseen))


def test_columns_that_always_agreed_do_not_derail_a_row_in_which_they_differ(con):
    cause, noise, luck, team = np.random.default_rng(0).integers([[100], [100], [21], [4]], size=(4, 1500))
    create(con, cause=cause, noise=noise, team=np.array(list("abcd"))[team], flag=team % 2 == 0, y=cause + luck > 70)
    fit(con, "rbf")
    assert one(con, "SELECT avg((predict('m', r) = y)::INT) FROM (SELECT * REPLACE (NOT flag AS flag) FROM t) r") > 0.8


def test_there_are_no_more_units_than_distinct_rows(con):
    assert said(fit(con, "rbf", "SELECT i % 3 AS x, x / 2 AS y FROM range(90) AS t(i)", hidden=10), "only 3 distinct")
    with refused("hidden is empty"):
        rows(con, "CALL train_rbf('m', 'SELECT i AS x, i / 2 AS y FROM range(9) t(i)', target := 'y', hidden := [])")


def test_gmdh_finds_a_quadratic_in_one_neuron(con):
    x = np.random.default_rng(0).standard_normal((300, 50))
    create(con, x, y=3 + x[:, 7] * x[:, 40] - x[:, 7] ** 2 + x[:, 40])
    metrics = fit(con, "gmdh")["metrics"]
    assert metrics["neurons"] == 1 and metrics["r2"] == pytest.approx(1)
    assert "z(x7) * z(x40)" in content(con, "neuron")[0]["caption"]


def test_gmdhs_formulas_are_what_it_computes(con):
    x, y = make_friedman1(300, random_state=0)
    create(con, x, y=y)
    assert said(fit(con, "gmdh", max_layers=4), "Raise max_layers")
    query = "SELECT " + ", ".join(f"(x{i} - avg(x{i}) OVER ()) / stddev(x{i}) OVER () AS z{i}" for i in range(10))
    for node in content(con, "neuron") + content(con, "output"):
        name, formula = re.sub(r"z\(x(\d)\)", r"z\1", node["caption"]).split(" = ")
        query += f", {formula} AS {name}"
    assert column(con, f"SELECT y FROM ({query} FROM t)") == pytest.approx(scored(con, "predict"), abs=0.03)


def test_anfis_is_the_sugeno_system_that_its_rules_describe(con):
    x, y = make_friedman1(400, 5, random_state=0)
    create(con, x, y=y)
    fit(con, "anfis", memberships=2)
    rules, firing, lines = content(con, "rule"), np.ones((400, 1)), []
    for axis, width, centres in rows(con, "SELECT axis, width, centres FROM mining.fuzzy_premises ORDER BY premise"):
        memberships = np.exp(-(((standardized(x)[:, [axis]] - centres) / width) ** 2) / 2)
        firing = (firing[:, :, None] * memberships[:, None]).reshape(400, -1)
    for rule in rules:
        assert re.match(r"IF x\d is (low|high) \(about [\d.]+\) AND .* THEN y = ", rule["caption"])
        lines.append(rule["distribution"]["(intercept)"] + x @ [rule["distribution"][f"x{i}"] for i in range(5)])
    assert scored(con, "predict") == pytest.approx(np.average(np.transpose(lines), axis=1, weights=firing))


def test_a_rules_sentence_keeps_the_digits_that_an_offset_needs(con):
    fit(con, "anfis", "SELECT 1e9 + i / 100 AS x, i / 3 AS y FROM range(300) AS t(i)")
    line = content(con, "rule")[0]["caption"].partition("THEN y = ")[2]
    assert one(con, f"SELECT {line} FROM (SELECT 1e9 + 0.3 AS x)") == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("common", ["'a'", "['a', 'c', 'd'][1 + i % 3]"])
def test_a_rules_predicate_selects_the_rows_in_which_it_fires_most(con, common):
    con.execute(f"""CREATE TABLE t AS
        SELECT if(i % 31 = 0, NULL, hash(i) % 100 / 50 - 1) AS x, if(i % 37 = 0, NULL, hash(i, 1) % 2 = 0) AS flag,
               CASE WHEN i % 29 = 0 THEN NULL WHEN hash(i, 2) % 10 < 3 THEN 'b' ELSE {common} END AS word,
               abs(x) + x * if(flag, 1, -1) + x * if(word = 'b', 2, 0) AS y
        FROM range(900) AS t(i)""")
    fit(con, "anfis", max_rules=8)
    rules = content(con, "rule")
    assert all(words in rules[0]["caption"] for words in ("x is low", "flag is false", "word is not"))
    for rule in rules:
        chosen = column(con, f"SELECT rowid FROM t WHERE y IS NOT NULL AND {rule['rule']}")
        assert chosen == column(
            con, "SELECT rowid FROM t WHERE y IS NOT NULL AND predict_node('m', t) = ?", rule["node"]
        )
        assert len(chosen) == rule["support"]


def test_the_gradient_that_moves_the_sets_is_the_numerical_one(monkeypatch):
    x, y = make_friedman1(200, 5, random_state=0)
    problem = sugeno.Problem(x, np.column_stack([y, y**2 / 20]), np.linspace(1, 2, 200), [3], 1e-4)
    minimize, checked = sugeno.minimize, []

    def checking(cost, start, **options):
        checked.append(cost(start + 0.1)[1] - approx_fprime(start + 0.1, lambda at: cost(at)[0], 1e-6))
        return minimize(cost, start, **options)

    monkeypatch.setattr(sugeno, "minimize", checking)
    first = [Premise(0, 0.3, np.array([0.2, 0.8])), Premise(2, 0.2, np.array([0.1, 0.4, 0.9]))]
    last = sugeno.tuned(problem, first, 10, lambda: None)
    assert np.abs(checked).max() < 1e-4 and problem.consequents(last).error < problem.consequents(first).error


def test_a_map_of_the_digits_keeps_their_topology(con):
    x = load_digits().data
    create(con, x := x[:, x.std(axis=0) > 0])
    metrics = train(con, "t", algorithm="som", shape=[8, 12])["metrics"]
    units = np.array(column(con, "SELECT numbers FROM mining.cluster_centres ORDER BY cluster"))
    units = (units - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    distances, grid = cdist(standardized(x), units), np.argwhere(np.ones((8, 12))) + 1
    best, second = np.argsort(distances, axis=1)[:, :2].T
    assert metrics["topographic_error"] == pytest.approx(np.mean(np.abs(grid[best] - grid[second]).max(axis=1) > 1))
    assert metrics["topographic_error"] < 0.1
    assert metrics["quantization_error"] == pytest.approx(distances.min(axis=1).mean())
    assert np.array_equal(scored(con, "predict_som"), best + 1) and np.array_equal(scored(con, "transform"), grid[best])

    shown, beside = content(con, "unit"), cdist(grid, grid) == 1
    assert [[unit["distribution"][key] for key in ("(row)", "(column)")] for unit in shown] == grid.tolist()
    assert [unit["score"] for unit in shown] == pytest.approx(np.average(cdist(units, units), axis=1, weights=beside))
    assert [unit["support"] for unit in shown] == np.bincount(best, minlength=96).tolist()


def test_a_chain_unrolls_a_line_and_keeps_its_empty_units(con):
    create(con, np.r_[np.linspace(0, 1, 50), np.linspace(9, 10, 50)][:, None])
    train(con, "t", algorithm="som", shape=[1, 12])
    steps, units = np.diff(scored(con, "predict")), content(con, "unit")
    assert (steps >= 0).all() or (steps <= 0).all()
    assert len(units) == 12 and max(units, key=lambda unit: unit["score"])["support"] == 0
    assert one(con, "SELECT count(DISTINCT cluster) FROM cluster_profiles('m')") == 12
    assert np.isfinite(one(con, "SELECT outlier_score('m', {x0: 5})"))


def test_a_maps_shape_is_checked(con):
    create(con, np.eye(3))
    with refused("length 3", "needs 2"):
        train(con, "t", algorithm="som", shape=[2, 2, 2])
    with refused("10,000 units", "2,500"):
        train(con, "t", algorithm="som", shape=[100, 100])
    assert train(con, "t", algorithm="som", shape=[1, 1])["metrics"]["topographic_error"] == 0
