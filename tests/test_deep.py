"""train_cnn, train_rnn, train_autoencoder and lm: each against a NumPy twin, and what the defaults reach."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nn_support import FUNCTIONS, ImageProblem, Problem, RebuildingProblem, SequenceProblem, flat
from support import column, one, refused, rows, said, shared, train

from sqlmine.forms.network.convolution import Stage
from sqlmine.forms.network.examples import examples_of
from sqlmine.forms.network.front import Feeder, Samples
from sqlmine.forms.network.tables import ACTIVATIONS
from sqlmine.learners.nn.losses import CODES
from sqlmine.learners.nn.marquardt import Marquardt

# An 8 x 8 image with a bar that lies or stands, anywhere.
BARS = """
    SELECT i % 2 = 0 AS lies,
           [(if(lies, p // 8, p % 8) = hash(i) % 8)::INTEGER + hash(i, p) % 100 / 300 FOR p IN range(64)] AS pixels
    FROM range(600) t(i)"""
# Does the highest value come before the lowest? No summary that ignores order can tell.
PEAKS = """
    SELECT [hash(i, j) % 100000 / 1000 FOR j IN range(3 + (hash(i) % 10)::INTEGER)] AS xs,
           list_position(xs, list_max(xs)) < list_position(xs, list_min(xs)) AS peak_first
    FROM range(4000) t(i)"""
WAVES = """
    SELECT hash(i, 1) % 9973 / 2500 - 2 AS a, hash(i, 2) % 9973 / 2500 - 2 AS b, sin(a) * cos(b) AS y
    FROM range(600) t(i)"""


def check_gradients(problem, loss="squared", l2=0.0):
    before = problem.values()
    assert problem.descend(loss, rate=1.0, l2=l2) == pytest.approx(problem.loss(before, loss), rel=1e-5)
    expected = flat(problem.numerical_gradients(before, loss, l2))
    assert flat(before) - flat(problem.values()) == pytest.approx(expected, rel=2e-4, abs=3e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_convolution_and_pooling_agree_with_numerical_gradients(activation):
    stages = [Stage(3, 3, 3, 2, 2), Stage(2, 2, 3, 1, 2)]
    check_gradients(ImageProblem(1, activation, (5, 7, 2), stages, link="softmax"), "cross_entropy", l2=0.01)


def test_a_gru_agrees_with_numerical_gradients():
    check_gradients(
        SequenceProblem(1, channels=2, units=5, longest=7, count=45, link="logistic"), "cross_entropy", l2=0.01
    )


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_reconstruction_agrees_with_numerical_gradients(activation):
    check_gradients(RebuildingProblem(1, activation))


@st.composite
def fronts(draw):
    seed, count, sizes = draw(st.integers(0, 99)), draw(st.integers(1, 70)), st.integers
    if draw(st.booleans()):
        return SequenceProblem(seed, draw(sizes(1, 20)), draw(sizes(1, 40)), draw(sizes(1, 12)), count)
    sides, stages = (draw(sizes(1, 14)), draw(sizes(1, 14)), draw(sizes(1, 5))), []
    height, width = sides[:2]
    for _ in range(draw(sizes(1, 3))):
        stage = Stage(draw(sizes(1, 35)), *(draw(sizes(1, min(n, side))) for n in (5, 3) for side in (height, width)))
        height, width = -(-height // stage.pool_height), -(-width // stage.pool_width)
        stages.append(stage)
    return ImageProblem(seed, "tanh", sides, stages, count)


@given(fronts())
def test_a_front_of_any_size_agrees_with_its_twin_forward_and_back(problem):
    before, samples = problem.values(), Samples(examples_of(problem.scaling, problem.inputs), *problem.front_values())
    expected = problem.fed(before[problem.dense :])
    for chosen, fed in Feeder(problem.front, problem.front_weights, problem.scaling.example_width).stretches(samples):
        assert np.allclose(fed[: len(chosen), : problem.front.outputs], expected[chosen], atol=1e-4)

    problem.descend("squared", rate=1.0)
    gradients = [old - new for old, new in zip(before, problem.values(), strict=True)]
    direction = [np.random.default_rng(i).standard_normal(value.shape) for i, value in enumerate(before)]
    up, down = (
        problem.loss([v + h * d for v, d in zip(before, direction, strict=True)], "squared") for h in (1e-8, -1e-8)
    )
    assert flat(gradients) @ flat(direction) == pytest.approx((up - down) / 2e-8, rel=2e-3, abs=2e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ImageProblem(2, "relu", (12, 12, 1), [Stage(8, 3, 3, 2, 2)] * 2, count=200),
        lambda: SequenceProblem(2, 3, 20, 15, count=200),
    ],
    ids=["cnn", "rnn"],
)
def test_threads_change_no_bit(make):
    results = []
    for threads in (1, 2, 3):
        problem = make()
        problem.descend("squared", rate=0.01, steps=5, adam=True, momentum=0.9, dropout=0.2, threads=threads)
        results.append(flat(problem.values()).tolist())
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(("link", "loss"), CODES)
def test_the_normal_equations_of_lm_are_gauss_and_newtons(link, loss):
    problem = Problem(5, "tanh", [4, 3], link, count=300)
    optimizer = Marquardt(problem.layers, CODES[link, loss], 0.0, problem.chunks(), problem.executor())
    curvature, slope = optimizer.normal_equations()
    values = problem.values()
    assert slope == pytest.approx(flat(problem.numerical_gradients(values, loss)), rel=1e-4, abs=1e-6)

    direction = [np.random.default_rng(i).standard_normal(value.shape) for i, value in enumerate(values)]
    up, down = (problem.outputs([v + h * d for v, d in zip(values, direction, strict=True)]) for h in (1e-6, -1e-6))
    outputs, moves = problem.outputs(values), (up - down) / 2e-6
    if link == "identity":
        squares = moves**2
    else:
        odds = np.exp(outputs)
        p = odds / odds.sum(axis=1, keepdims=True) if link == "softmax" else FUNCTIONS["sigmoid"](outputs)
        shifts = p * (moves - (p * moves).sum(axis=1, keepdims=True))  # of the probabilities
        squares = shifts**2 if loss == "squared" else shifts * moves
    whole = np.triu(curvature) + np.triu(curvature, 1).T
    expected = np.mean(problem.weights * squares.sum(axis=1))
    assert flat(direction) @ whole @ flat(direction) == pytest.approx(expected, rel=1e-4)


def test_lm_reaches_a_tenth_of_adams_error(con):
    lm, adam = (train(con, WAVES, target="y", optimizer=each)["metrics"]["rmse"] for each in ("lm", "adam"))
    assert lm < adam / 10


@pytest.mark.parametrize("target", ["buys", "band"])
def test_lm_classifies(people, target):
    source = f"SELECT age, region, {target} FROM people"
    assert train(people, source, target=target, optimizer="lm")["metrics"]["accuracy"] > 0.97


def test_lm_refuses_what_it_cannot_do(people):
    with refused("weights", "2,000", "'adam'"):
        train(people, "people", target="spend", optimizer="lm", hidden=[64, 64])
    with refused("dropout", "'lm'"):
        train(people, "people", target="spend", optimizer="lm", dropout=0.1)


@pytest.mark.soak
def test_the_cnn_reads_digits(con):
    row = train(con, shared("tabular/mnist_10k.parquet"), algorithm="cnn", target="label", shape=[28, 28])
    assert row["holdout_rows"] == 2000 and row["metrics"]["accuracy"] >= 0.975


def test_the_cnn_does_not_fall_silent_on_a_faint_signal(con):
    random = np.random.default_rng(7)
    images, lies = random.random((3000, 28, 28)), random.random(3000) < 0.5
    for image, lying, (y, x) in zip(images, lies, random.integers(21, size=(3000, 2)), strict=True):
        (image if lying else image.T)[y, x : x + 7] += 1
    con.from_arrow(pa.table({"pixels": list(images.reshape(3000, -1)), "lies": lies})).create("t")
    assert train(con, "t", algorithm="cnn", target="lies", epochs=4)["metrics"]["accuracy"] > 0.7


def test_a_list_and_pixel_columns_give_the_same_cnn(con):
    con.execute(f"CREATE TABLE lists AS {BARS}")
    cells = ", ".join(f"pixels[{p + 1}] AS p{p}" for p in range(64))
    con.execute(f"CREATE TABLE cells AS SELECT lies, 1 AS constant, {cells} FROM lists")
    assert train(con, "lists", "a", "cnn", target="lies", epochs=5)["metrics"]["accuracy"] > 0.97
    train(con, "cells", "b", "cnn", target="lies", epochs=5, shape=[8, 8])
    a, b = (column(con, f"SELECT probability FROM predict{pair}") for pair in [("a", "lists"), ("b", "cells")])
    assert a == pytest.approx(b, abs=1e-3)


def test_the_rnn_tells_an_order_that_summaries_cannot(con):
    con.execute(f"CREATE TABLE peaks AS {PEAKS}")
    summaries = "len(xs), list_avg(xs), list_stddev_pop(xs), list_min(xs), list_max(xs), list_median(xs)"
    assert train(con, f"SELECT {summaries}, peak_first FROM peaks", target="peak_first")["metrics"]["accuracy"] < 0.56
    assert train(con, "peaks", algorithm="rnn", target="peak_first")["metrics"]["accuracy"] > 0.93
    longer = [50] * 5 + [99] + [50] * 10 + [1, 50]
    assert [one(con, "SELECT predict_rnn('m', {xs: ?})", xs) for xs in (longer, longer[::-1])] == [True, False]


def test_a_sequences_score_does_not_depend_on_the_rows_around_it(con):
    con.execute(f"CREATE TABLE peaks AS {PEAKS}")
    train(con, "SELECT xs, len(xs) % 2 = 0 AS even, xs[-1] AS y FROM peaks", algorithm="rnn", target="y", epochs=3)
    lists = [[1.0], None, [], [None, 5.0], [7.0] * 300, [3.0, 80.0, 4.0]]
    together = column(con, "SELECT predict('m', {xs: xs, even: true}) FROM unnest(?::DOUBLE[][]) t(xs)", lists)
    assert together == [one(con, "SELECT predict('m', {xs: ?::DOUBLE[], even: true})", xs) for xs in lists]
    assert np.isfinite(together).all() and together[1] == together[2]


def test_lists_side_by_side_are_the_steps_of_a_flat_list(con):
    con.execute(f"""CREATE TABLE t AS SELECT xs, [x * x FOR x IN list_reverse(xs)] AS ys, xs[1] AS y,
                    flatten([[xs[i], ys[i]] FOR i IN range(1, len(xs) + 1)]) AS pairs FROM ({PEAKS}) LIMIT 600""")
    train(con, "t", "a", "rnn", target="y", features=["xs", "ys"], epochs=2, hidden=[40])
    train(con, "t", "b", "rnn", target="y", features=["pairs"], epochs=2, hidden=[40], shape=[-1, 2])
    assert one(con, "SELECT max(abs(predict('a', t) - predict('b', t))) FROM t") < 1e-3
    with refused("3 numbers", "2 for each step", in_a_row=True):
        one(con, "SELECT predict('b', {pairs: [1, 2, 3]})")
    with refused("'ys'", "list of 2", "holds 3", in_a_row=True):
        one(con, "SELECT predict('a', {xs: [1, 2, 3], ys: [1, 2]})")


@pytest.mark.parametrize(
    ("algorithm", "source", "options", "words"),
    [
        ("cnn", BARS, {"shape": [7, 7]}, ["49", "64"]),
        ("cnn", BARS, {"shape": [8, 8, 3]}, ["192", "64"]),
        (
            "cnn",
            f"SELECT lies, pixels[1], pixels[2], pixels[3] FROM ({BARS})",
            {"shape": [2, 2]},
            ["4 numbers", "3 columns"],
        ),
        ("cnn", f"SELECT lies, pixels[1], pixels[2] FROM ({BARS})", {}, ["shape := [28, 28]"]),
        ("cnn", f"SELECT lies, pixels[:63 + lies::INTEGER] FROM ({BARS})", {}, ["63 to 64"]),
        (
            "cnn",
            f"SELECT lies, 0 AS p0, pixels[1] AS p1, pixels[2] AS p2, pixels[3] AS p3, pixels[9] AS age FROM ({BARS})",
            {"shape": [2, 2]},
            ["4 numbers", "5 columns"],
        ),
        ("cnn", f"SELECT lies, [pixels[:2], pixels[3:4]] FROM ({BARS})", {"shape": [2, 2]}, ["4 numbers", "flatten()"]),
        ("cnn", BARS, {"pool": []}, ["pool cannot be []", "pool := 1"]),
        ("cnn", BARS, {"kernel_size": 9}, ["9", "8 x 8"]),
        ("cnn", BARS, {"filters": [4, 4], "pool": [2, 2, 2]}, ["3 sizes", "2 layers"]),
        ("cnn", BARS, {"filters": [1024] * 8, "kernel_size": 8, "pool": 1}, ["weights", "limits"]),
        ("rnn", BARS, {"shape": [10, 5]}, ["50", "64"]),
        ("rnn", BARS, {"shape": [-1, 5]}, ["5 numbers for each step", "64"]),
        ("rnn", BARS, {"hidden": []}, ["hidden"]),
        ("rnn", "SELECT i = 0 AS lies, range(i, 20002) FROM range(2) t(i)", {}, ["20,002", "20,000"]),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_what_does_not_fit_is_refused_with_both_sizes(con, algorithm, source, options, words):
    with refused(*words):
        train(con, source, algorithm=algorithm, target="lies", **options)


def test_an_image_of_the_wrong_size_is_not_scored(con):
    train(con, BARS, algorithm="cnn", target="lies", epochs=1)
    with refused("list of 63", "lists of 64", in_a_row=True):
        one(con, "SELECT predict('m', {pixels: range(63)})")


@pytest.mark.parametrize(("name", "least"), [("cardio", 0.85), ("shuttle", 0.95)])
def test_the_autoencoder_finds_outliers(con, name, least):
    source = shared(f"outliers/{name}.parquet")
    train(con, source, algorithm="autoencoder", exclude=["label"])
    assert one(con, "SELECT value FROM evaluate('m', ?, label := 'label') WHERE metric = 'auc'", source) >= least


def test_the_autoencoder_learns_a_curve_and_notices_a_row_off_it(con):
    con.execute(
        "CREATE TABLE t AS SELECT hash(i) % 1000 / 500 - 1 AS a, a * a AS b, sin(2 * a) AS c FROM range(2000) t(i)"
    )
    train(con, "t", algorithm="autoencoder", hidden=[16, 1])
    assert one(con, "SELECT abs(corr(a, transform('m', t)[1])) FROM t") > 0.95
    off = "{a: 0.5, b: 0.25, c: -0.84}"  # each value is usual by itself
    assert rows(con, f"SELECT predict('m', {off}), predict('m', {{a: 0.5, b: 0.25, c: 0.84}})") == [(True, False)]
    parts = one(con, f"SELECT explain_prediction('m', {off})")
    assert sum(part["contribution"] for part in parts) == pytest.approx(one(con, f"SELECT outlier_score('m', {off})"))


@pytest.mark.parametrize(
    ("algorithm", "hidden", "units"), [("nn", [9, 4], 4), ("cnn", [6], 6), ("cnn", [], 128), ("rnn", [7], 7)]
)
def test_transform_gives_what_the_last_layer_reads(con, algorithm, hidden, units):
    con.execute(f"CREATE TABLE t AS {BARS}")
    train(con, "t", algorithm=algorithm, target="lies", hidden=hidden, epochs=1)
    last = "layer = (SELECT max(layer) FROM mining.network_layers)"
    weights = column(con, f"SELECT weights[1] FROM mining.network_weights WHERE {last} ORDER BY input")
    bias = one(con, f"SELECT biases[1] FROM mining.network_layers WHERE {last}")
    codes, chances = zip(*rows(con, "SELECT transform('m', t), predict_probability('m', t, true) FROM t"), strict=True)
    assert np.shape(codes) == (600, units)
    assert FUNCTIONS["sigmoid"](np.array(codes) @ weights + bias) == pytest.approx(chances, abs=1e-5)


def test_a_network_without_a_hidden_layer_has_nothing_to_transform(people):
    train(people, "people", target="buys", hidden=[], epochs=1)
    with refused("'m'"):
        one(people, "SELECT transform('m', p) FROM people p")


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("algorithm", ["nn", "cnn", "rnn", "autoencoder"])
def test_numbers_at_the_ends_of_a_double(con, algorithm):
    a, b, c = np.random.default_rng(7).uniform(-1, 1, (3, 600))
    extremes = {"huge": a * 1.79e308, "flag": np.sign(b) * 1.79e308, "tiny": (c > 0) * 5e-324}
    marked = np.where(np.arange(600) % 100, c, -1.79e308)
    con.from_arrow(pa.table({**extremes, "marked": marked, "y": a > 0})).create("t")
    if algorithm == "autoencoder":
        train(con, "t", algorithm=algorithm)
        assert one(con, "SELECT bool_and(isfinite(outlier_score('m', t))) FROM t")
    else:
        options = {} if algorithm == "nn" else {"shape": [1, 4] if algorithm == "rnn" else [1, 1, 4]}
        row = train(con, "t", algorithm=algorithm, target="y", **options)
        assert row["metrics"]["accuracy"] > 0.95 and not said(row, "Left out")
        assert one(con, "SELECT avg((predict('m', t) = y)::INTEGER) FROM t") > 0.95


def test_a_band_is_found_from_a_number_of_any_type(people):
    people.execute("CALL create_structure('s', 'people', discretize := ['age'])").fetchall()
    train(people, "s", target="buys", features=["age", "region"], epochs=3)
    ages = ["62", "62.0", "62::DOUBLE", "62::HUGEINT", "'62'", "22"]
    *alike, young = (one(people, f"SELECT predict_probability('m', {{age: {a}, region: 'East'}}, true)") for a in ages)
    assert len(set(alike)) == 1 and young not in alike
