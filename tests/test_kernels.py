"""train_svm, train_knn and train_parzen."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernels_support import fit, mixed, probabilities
from scipy.spatial.distance import cdist
from scipy.special import softmax
from segments_support import create, scored
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.neighbors import KernelDensity, KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from support import column, one, refused, rows, said

from sqlmine.data.inputs import Inputs
from sqlmine.forms.exponential import exp_minus
from sqlmine.forms.knn.index import Index, leaf_order
from sqlmine.forms.space import Space
from sqlmine.learners.kernels.calibration import calibrated

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
KERNELS = [{"kernel": "linear"}, {"kernel": "poly", "degree": 2, "gamma": 0.2, "coef0": 0.5}, {"kernel": "rbf"}]
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
XOR = "FROM (VALUES (0, 0, false), (0, 1, true), (1, 0, true), (1, 1, false)) AS t(a, b, y)"


def library_options(kernel, x):
    return {"gamma": 1 / x.var(axis=0).sum()} | kernel


@every_kernel
@pytest.mark.parametrize("classes", [2, 4])
def test_a_classifiers_decisions_are_scikit_learns(con, kernel, classes):
    """Both stop within libsvm's tolerance of 0.001, by paths that rounding can change."""
    x, new, y = mixed(con, 400, classes)
    row = fit(con, "svm", c=2, **kernel)
    theirs = SVC(C=2, decision_function_shape="ovo", **library_options(kernel, x)).fit(x, y)
    assert scored(con, "transform", "new") == pytest.approx(theirs.decision_function(new).reshape(200, -1), abs=5e-3)
    assert row["metrics"]["support_vectors"] == pytest.approx(len(theirs.support_), abs=2)
    fit(con, "svm", c=2, calibrate=False, **kernel)
    assert scored(con, "predict", "new").tolist() == theirs.predict(new).tolist()


@every_kernel
def test_a_regression_is_scikit_learns_on_the_standardized_target(con, kernel):
    x, new, y = mixed(con, 300, 0)
    fit(con, "svm", epsilon=0.3, **kernel)
    unit = y.std(ddof=1)
    theirs = SVR(epsilon=0.3 / unit, **library_options(kernel, x)).fit(x, (y - y.mean()) / unit)
    assert scored(con, "predict", "new") == pytest.approx(y.mean() + unit * theirs.predict(new), abs=5e-3)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_large_linear_machine_is_liblinears(con, classes):
    x, new, y = mixed(con, 5001, classes)
    assert said(fit(con, "svm", kernel="linear"), "squares its losses")
    if classes:
        expected = LinearSVC().fit(x, y).decision_function(new)
    else:
        theirs = LinearSVR(epsilon=0.1, loss="squared_epsilon_insensitive", dual=False)
        expected = theirs.fit(x, (y - y.mean()) / y.std(ddof=1)).predict(new)
    assert scored(con, "transform", "new") == pytest.approx(expected.reshape(200, -1), abs=1e-6)


@pytest.mark.parametrize(("count", "classes"), [(500, 2), (1500, 2), (1500, 4)])
def test_probabilities_are_as_good_as_scikit_learns_calibration(con, count, classes):
    x, new, y = mixed(con, count, classes)
    fit(con, "svm")
    theirs = CalibratedClassifierCV(SVC(**library_options({}, x)), ensemble=False).fit(x, y).predict_proba(new)
    actual = column(con, "SELECT y FROM new")
    assert log_loss(actual, probabilities(con)) < 1.05 * log_loss(actual, theirs)


@given(st.integers(0, 99), st.floats(0.1, 0.9))
def test_calibration_is_platts(seed, share):
    random = np.random.default_rng(seed)
    y = (np.arange(300) < 300 * share).astype(int)
    x = (2 * y + random.standard_normal(300))[:, None]
    machine = LinearSVC().fit(x, y)
    decisions = machine.decision_function(x)
    slope, [intercept] = calibrated(decisions[None], y, np.ones(300))
    theirs = CalibratedClassifierCV(FrozenEstimator(machine)).fit(x, y).predict_proba(x)[:, 1]
    assert 1 / (1 + np.exp(-slope * decisions - intercept)) == pytest.approx(theirs, abs=1e-3)


def test_a_hard_margin_is_the_textbooks(con):
    """(3, 3) and (4, 3) against (1, 1): the widest margin is that of x / 2 + y / 2 - 2."""
    create(con, np.array([[3.0, 3], [4, 3], [1, 1]]), y=[1, 1, -1])
    row = fit(con, "svm", kernel="linear", margin="hard", standardize=False)
    assert row["metrics"]["support_vectors"] == 2
    assert scored(con, "transform")[:, 0] == pytest.approx([1, 1.5, -1])
    assert [one(con, "SELECT predict('m', {x0: ?, x1: 2})", x) for x in (1.99, 2.01)] == [-1, 1]


def test_xor_has_a_hard_margin_only_with_a_kernel(con):
    with refused("no hard margin", "'linear'", "soft"):
        fit(con, "svm", XOR, kernel="linear", margin="hard")
    for kernel in ("poly", "rbf"):
        row = fit(con, "svm", XOR, kernel=kernel, margin="hard")
        assert row["metrics"]["accuracy"] == 1 and said(row, "too sure")


def test_a_fit_that_stops_early_says_so(con, monkeypatch):
    monkeypatch.setattr("sqlmine.learners.kernels.margins._MOST_STEPS", 10)
    mixed(con, 200, 2)
    assert said(fit(con, "svm"), "did not converge")


@pytest.mark.parametrize(
    ("classes", "options", "words"),
    [
        (2, {"kernel": "linear", "gamma": 1}, "gamma does not apply"),
        (2, {"degree": 2}, "degree does not apply"),
        (2, {"margin": "hard", "c": 1}, "c does not apply"),
        (2, {"epsilon": 1}, "epsilon does not apply"),
        (0, {"margin": "hard"}, "regression"),
        (101, {"task": "classification"}, "at most 100"),
        (2, {"kernel": "poly", "degree": 10, "gamma": 1e9}, "overflow"),
    ],
)
def test_what_a_machine_refuses(con, classes, options, words):
    mixed(con, 1000, classes)
    with refused(words):
        fit(con, "svm", **options)


@pytest.mark.parametrize("weighting", ["uniform", "distance"])
@pytest.mark.parametrize("classes", [0, 3])
def test_neighbours_vote_as_scikit_learns(con, classes, weighting):
    x, new, y = mixed(con, 1500, classes)
    fit(con, "knn", k=6, weighting=weighting)
    theirs = (KNeighborsClassifier if classes else KNeighborsRegressor)(6, weights=weighting).fit(x, y)
    if classes:
        assert probabilities(con) == pytest.approx(theirs.predict_proba(new))
    assert scored(con, "predict", "new") == pytest.approx(theirs.predict(new))


@given(st.integers(1, 1200), st.integers(1, 40), st.integers(1, 300), st.sampled_from([0, 1e4, 1e15]), st.booleans())
def test_the_search_is_exact_whatever_float32_loses(count, axes, k, offset, tied):
    random, k = np.random.default_rng(count), min(k, count)
    x = random.standard_normal((count + 131, axes))
    points, places = np.split((x.round() if tied else x) + offset * random.integers(2, size=(len(x), 1)), [count])
    points = points[leaf_order(points)]
    plain = Space(np.zeros(axes), np.ones(axes), np.zeros(axes), np.zeros(1, np.int64), np.empty(0), np.empty(0))
    found, squares = Index(points).nearest(plain, Inputs(places.T.copy(), np.empty((0, 131), np.int32)), k)
    every = cdist(places, points, "sqeuclidean")
    np.testing.assert_allclose(squares, np.sort(every)[:, :k], rtol=1e-12)
    np.testing.assert_allclose(squares, np.take_along_axis(every, found, 1), rtol=1e-12)
    assert np.diff(np.sort(found)).all()


@pytest.mark.parametrize("values", [1, 3, 10**6])
def test_points_on_a_line_fill_the_leaves_in_turn(values):
    points = np.random.default_rng(0).integers(0, values, (3000, 2)) * [0.0, 1.0]
    order = leaf_order(points)
    leaves = np.split(points[order, 1], range(224, 3000, 224))
    assert sorted(order) == list(range(3000))
    assert np.concatenate(list(map(np.sort, leaves))).tolist() == sorted(points[:, 1])


def test_k_is_chosen_by_leaving_one_out(con):
    x, _, y = mixed(con, 300, 0)
    row = fit(con, "knn")
    errors = dict(rows(con, "SELECT step, value FROM training_log('m')"))
    assert errors[7] == pytest.approx(
        np.mean((KNeighborsRegressor(7).fit(x, y).predict(None) - y) ** 2) / y.var(ddof=1)
    )
    assert row["metrics"]["k"] == min(errors, key=errors.get) and said(row, "It chose k")
    with refused("k is 301", "300"):
        fit(con, "knn", k=301)


def test_equally_near_rows_do_not_favour_the_first_class(con):
    fit(con, "knn", "SELECT i % 2 AS x, i >= 300 AS y FROM range(3000) AS t(i)", k=100)
    assert one(con, "SELECT predict_probability('m', {x: 0}, true)") == pytest.approx(0.9, abs=0.1)


def test_parzen_is_bayes_rule_on_scikit_learns_densities(con):
    x, new, y = mixed(con, 300, 3)
    fit(con, "parzen", bandwidth=0.7)
    windows = [
        KernelDensity(bandwidth=0.7).fit(x[y == c]).score_samples(new) + np.log(np.sum(y == c)) for c in range(3)
    ]
    assert probabilities(con) == pytest.approx(softmax(windows, axis=0).T, abs=1e-9)


@pytest.mark.parametrize("bandwidth", [0.5, 0.01])
def test_parzen_averages_a_number_even_where_every_window_underflows(con, bandwidth):
    x, new, y = mixed(con, 300, 0)
    fit(con, "parzen", bandwidth=bandwidth)
    expected = softmax(-cdist(new, x, "sqeuclidean") / (2 * bandwidth**2), axis=1) @ y
    assert scored(con, "predict", "new") == pytest.approx(expected)


def test_the_bandwidth_is_chosen_by_leaving_one_out(con):
    x, _, y = mixed(con, 300, 0)
    metrics = fit(con, "parzen")["metrics"]
    squares = cdist(x, x, "sqeuclidean") + np.diag(np.full(300, np.inf))
    error = np.mean((softmax(-squares / (2 * metrics["bandwidth"] ** 2), axis=1) @ y - y) ** 2) / y.var(ddof=1)
    least = one(con, "SELECT min(value) FROM training_log('m') WHERE metric = 'left_out_error'")
    assert least == pytest.approx(error, rel=1e-4)


def test_the_kernels_exponential_is_exact_to_rounding():
    x, compiled = np.append(0, np.geomspace(1e-20, 700, 5000)), numba.njit(lambda value: exp_minus(value))
    np.testing.assert_allclose([*map(compiled, x)], np.exp(-x), rtol=1e-15)
