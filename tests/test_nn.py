"""train_nn: its mathematics against a plain NumPy twin, and what its defaults reach."""

from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nn_support import FUNCTIONS, Problem, flat
from support import column, one, rows, said, shared, train

from sqlmine.forms.network.form import Network, OutputScale
from sqlmine.forms.network.tables import ACTIVATIONS
from sqlmine.learners.nn.losses import CODES


@pytest.mark.parametrize(("link", "loss"), CODES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_back_propagation_agrees_with_numerical_gradients(activation, link, loss):
    problem = Problem(1, activation, [18, 5], link, count=60)
    before = problem.values()
    assert problem.descend(loss, rate=1.0, l2=0.01) == pytest.approx(problem.loss(before, loss), rel=1e-5)
    expected = flat(problem.numerical_gradients(before, loss, l2=0.01))
    assert flat(before) - flat(problem.values()) == pytest.approx(expected, rel=1e-4, abs=2e-6)


@pytest.mark.parametrize("adam", [False, True], ids=["sgd", "adam"])
def test_the_optimizers_follow_their_formulas(adam):
    problem = Problem(2, "tanh", [4], "logistic", count=60)
    values = problem.values()
    first, second = ([np.zeros_like(value) for value in values] for _ in range(2))
    for step in range(1, 6):
        gradients = problem.numerical_gradients(values, "cross_entropy")
        for value, m, v, g in zip(values, first, second, gradients, strict=True):
            m[:], v[:] = 0.9 * m + (0.1 if adam else 1) * g, 0.999 * v + 0.001 * g**2
            value -= 0.05 * (np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * m / (np.sqrt(v) + 1e-8) if adam else m)
    problem.descend("cross_entropy", rate=0.05, steps=5, adam=adam, momentum=0.9)
    assert flat(problem.values()) == pytest.approx(flat(values), abs=2e-4)


def test_shards_add_up_to_the_gradient_and_threads_change_no_bit():
    results = []
    for threads in (1, 2, 3):
        problem = Problem(3, "tanh", [70, 40], "softmax", count=700, numbers=20)
        before = problem.values()
        problem.descend("cross_entropy", rate=1.0, threads=threads)
        gradient = flat(before) - flat(problem.values())
        problem.descend("cross_entropy", rate=0.01, steps=30, adam=True, momentum=0.9, dropout=0.2, threads=threads)
        results.append(flat(problem.values()))
    assert np.array_equal(results[0], results[1]) and np.array_equal(results[0], results[2])
    direction = [np.random.default_rng(0).standard_normal(value.shape) for value in before]
    up, down = (
        problem.loss([v + h * d for v, d in zip(before, direction, strict=True)], "cross_entropy")
        for h in (1e-6, -1e-6)
    )
    assert gradient @ flat(direction) == pytest.approx((up - down) / 2e-6, rel=1e-3)


def test_dropout_silences_its_share_and_keeps_the_mean():
    steps = []
    for seed in range(20):
        problem = Problem(4, "sigmoid", [200], count=1, levels=())
        problem.parameters[3][:], problem.parameters[4][:], problem.target[:], problem.weights[:] = 0, 0, 1, 1
        units = FUNCTIONS["sigmoid"](problem.inputs.numbers.T @ problem.parameters[0] + problem.parameters[1])[0]
        problem.descend("squared", rate=1.0, dropout=0.25, seed=seed)
        steps.append(problem.parameters[3][:, 0] / units)  # each unit's factor in the pass forward
    assert np.unique(np.round(steps, 3)) == pytest.approx([0, 4 / 3], abs=1e-3)
    assert np.mean(steps) == pytest.approx(1, abs=0.03)


@given(
    st.integers(0, 99),
    st.sampled_from(ACTIVATIONS),
    st.lists(st.integers(1, 70), max_size=3),
    st.integers(1, 300),
    st.integers(0, 20),
)
def test_scoring_agrees_with_the_twin_at_any_size(seed, activation, hidden, count, numbers):
    problem = Problem(seed, activation, hidden, "softmax", count, numbers)
    ours = Network(problem.scaling, problem.layers, OutputScale()).score(problem.inputs)
    assert pytest.approx(problem.outputs(problem.values()), abs=1e-4) == ours.T


@pytest.mark.parametrize("gate", ["a AND b", "a OR b", "a <> b"])
@pytest.mark.parametrize("kind", ["BOOLEAN", "INTEGER", "VARCHAR"])
@pytest.mark.one_in(2)
def test_defaults_learn_a_gate_from_its_four_rows(con, gate, kind):
    pairs = ", ".join(map(str, product([False, True], repeat=2)))
    source = f"SELECT a::{kind} AS x1, b::{kind} AS x2, {gate} AS y FROM (VALUES {pairs}) AS t(a, b)"
    for seed in range(2):
        row = train(con, source, target="y", seed=seed)
        assert row["metrics"]["accuracy"] == 1 and row["metrics"]["log_loss"] < 0.1


@pytest.mark.parametrize(
    ("data", "options", "least"),
    [
        ("tabular/adult.parquet", {"target": "income"}, {"accuracy": 0.85, "auc": 0.90}),
        ("tabular/mnist_10k.parquet", {"target": "label"}, {"accuracy": 0.95}),
        ("tabular/california_housing.parquet", {"target": "median_house_value"}, {"r2": 0.77}),
        ("textbook/sales_data.csv", {"target": "销量"}, {"accuracy": 26 / 34}),
    ],
)
def test_defaults_on_real_data(con, data, options, least):
    metrics = train(con, shared(data), **options)["metrics"]
    assert all(metrics[name] >= value for name, value in least.items()), metrics


@pytest.mark.parametrize(
    "options",
    [
        *({"activation": activation} for activation in ACTIVATIONS),
        {"loss": "squared"},
        {"optimizer": "sgd"},
        {"optimizer": "sgd", "momentum": 0, "learning_rate": 0.3, "batch_size": 7},
        {"dropout": 0.3, "l2": 0, "hidden": 100},
        {"early_stopping": False, "batch_size": 10**6},
    ],
    ids=str,
)
def test_each_option_learns(people, options):
    assert train(people, "SELECT age, region, buys FROM people", target="buys", **options)["metrics"]["accuracy"] > 0.95


def fill(con, **columns):
    con.from_arrow(pa.table(columns)).create("t")


def test_skewed_columns(con):
    a, b, noise = np.random.default_rng(0).standard_normal((3, 4000))
    fill(con, a=np.exp(4 * a), b=np.exp(b), y=a + np.exp(b) / 2 + noise / 10)
    assert train(con, "t", target="y")["metrics"]["r2"] > 0.97


@pytest.mark.parametrize("slip_in_training", [False, True])
def test_a_mistyped_input_gives_no_wild_prediction(con, slip_in_training):
    random = np.random.default_rng(0)
    area, rooms = random.normal(100, 15, 1000), random.integers(1, 6, 1000)
    price = 3 * area + 10 * rooms + random.normal(0, 3, 1000)
    area[5] *= 10 if slip_in_training else 1
    fill(con, area=area, rooms=rooms, y=price)
    train(con, "t", target="y", holdout=0)
    assert one(con, "SELECT predict('m', {area: 110, rooms: 3})") == pytest.approx(360, abs=5)
    assert price.min() <= one(con, "SELECT predict('m', {area: 1100, rooms: 3})") <= price.max()
    assert one(con, "SELECT predict('m', {area: 110, rooms: 30})") == pytest.approx(380, abs=8)


def test_one_absurd_target_does_not_outweigh_the_rest(con):
    source = "SELECT hash(i) % 1000 / 1000 AS x, if(i = 7, 999999, x * 100) AS y FROM range(3000) t(i)"
    assert said(train(con, source, target="y", holdout=0), "999999")
    assert one(con, "SELECT predict('m', {x: 0.5})") == pytest.approx(50, abs=1)


def test_early_stopping_keeps_the_best_epoch_and_finds_no_skill_in_noise(con):
    random = np.random.default_rng(0)
    fill(con, y=random.random(1000) < 0.5, **{f"x{i}": random.random(1000) for i in range(20)})
    row = train(con, "t", target="y")
    log = rows(con, "SELECT value, step FROM training_log('m') WHERE metric = 'validation_loss'")
    assert len(log) < 200 and said(row, f"epoch {min(log)[1]} of {len(log)}")
    assert row["metrics"]["log_loss"] < 0.72
    assert train(con, "t", target="y", early_stopping=False, epochs=200)["metrics"]["log_loss"] > 1


def test_a_fit_that_is_cut_short_says_so(people):
    row = train(people, "people", target="spend", epochs=3, early_stopping=False)
    assert column(people, "SELECT step FROM training_log('m') WHERE metric = 'loss'") == [1, 2, 3]
    assert said(row, "did not converge") and not said(train(people, "people", target="spend"), "did not converge")


def test_a_table_sorted_by_its_class(con):
    source = "SELECT hash(i) % 1000 / 1000 AS x, x > 0.5 AS y FROM range(200000) t(i) ORDER BY y"
    assert train(con, source, target="y", epochs=1)["metrics"]["accuracy"] > 0.99
