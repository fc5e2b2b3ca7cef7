"""train_cluster with a Gaussian mixture."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from segments_support import blobs, create, scored, standardized
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from support import column, one, refused, said, train

from sqlmine.forms.mixture.density import Components, log_densities


def gmm(con, **options):
    return train(con, "t", algorithm="cluster", method="gmm", **options)


@pytest.mark.parametrize(("kind", "theirs"), [("diagonal", "diag"), ("shared", "tied")])
def test_few_wide_rows_get_a_simpler_covariance_and_the_right_k(con, kind, theirs):
    random = np.random.default_rng(0)
    x = np.tile(9 * np.eye(5, 16), (60, 1)) + random.standard_normal((300, 16))
    x += random.normal(0, 2, (300, 1)) * (kind == "shared")
    create(con, x)
    row, z = gmm(con), standardized(x)
    assert said(row, "k := 5") and said(row, f"covariance := '{kind}'")
    means = z.reshape(60, 5, 16).mean(axis=0)
    peer = GaussianMixture(5, covariance_type=theirs, means_init=means, random_state=0).fit(z)
    assert row["metrics"]["bic"] == pytest.approx(peer.bic(z), abs=0.5)
    assert gmm(con, k=5, covariance="full")["metrics"]["bic"] > row["metrics"]["bic"]


def test_one_stray_row_does_not_deny_the_groups_their_own_covariances(con):
    random, truth = np.random.default_rng(0), np.arange(600) % 2
    x = random.standard_normal((600, 3)) * [3, 0.3, 0.3]
    x[:, 1] += np.where(truth, 1, -1) * x[:, 0]
    x[:, 2] += 3 * truth
    x[0] = 40
    create(con, x)
    assert not said(gmm(con), "covariance :=")
    assert adjusted_rand_score(truth[1:], scored(con, "predict")[1:]) > 0.99


def test_rare_values_neither_hide_groups_nor_make_them(con):
    random = np.random.default_rng(0)
    codes = np.where(random.random((5, 400)) < 0.7, np.arange(400) % 4, random.integers(40, size=(5, 400)))
    for values, k in ((codes, 4), (random.permuted(codes, axis=1), 1)):
        create(con, **{f"c{i}": np.char.add("v", row.astype(str)) for i, row in enumerate(values)})
        assert gmm(con)["metrics"]["k"] == k


def test_it_agrees_with_scikit_learn(con):
    random = np.random.default_rng(0)
    slanted = random.multivariate_normal([0, 0], [[4, 3.6], [3.6, 4]], 1500)
    x = np.vstack([slanted, random.multivariate_normal([2, -1], [[1, -0.5], [-0.5, 1]], 700)])
    create(con, x)
    row, z = gmm(con), standardized(x)
    theirs = GaussianMixture(2, n_init=3, tol=1e-8, max_iter=1000, random_state=0).fit(z)
    assert said(row, "k := 2", "BIC")
    assert row["metrics"]["bic"] == pytest.approx(theirs.bic(z), abs=0.1)
    larger = column(con, "SELECT predict_probability('m', t, 1) FROM t")
    assert larger == pytest.approx(theirs.predict_proba(z)[:, theirs.weights_.argmax()], abs=0.01)
    assert scored(con, "outlier_score") == pytest.approx(-theirs.score_samples(z), abs=0.05)
    assert one(con, "SELECT bool_and(predict_histogram('m', t)[1].value = predict('m', t)) FROM t")
    assert min(np.diff(column(con, "SELECT value FROM training_log('m') WHERE metric = 'log_likelihood'"))) > -1e-7


@given(st.integers(1, 8), st.integers(0, 99))
def test_unknown_numbers_are_integrated_out(numbers, seed):
    random = np.random.default_rng(seed)
    mean, root = random.standard_normal(numbers), random.standard_normal((numbers, numbers + 2))
    points, covariance = random.standard_normal((numbers, 20)), root @ root.T
    points[random.random(points.shape) < 0.4] = np.nan
    found = log_densities(Components.of(np.ones(1), mean[None], covariance[None], np.empty((1, 0))), points)[0]
    for point, log in zip(points.T, found, strict=True):
        known = ~np.isnan(point)
        expected = (
            multivariate_normal(mean[known], covariance[known][:, known]).logpdf(point[known]) if any(known) else 0
        )
        assert log == pytest.approx(expected, abs=1e-6)


def test_unknown_numbers_do_not_shrink_the_covariance(con):
    x = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 5000)
    x[::2, 1] = np.nan
    create(con, x)
    gmm(con, k=1)
    found = column(con, "SELECT covariances FROM mining.mixture_covariances ORDER BY number")
    assert np.array(found) == pytest.approx(np.array([[1, 0.8], [0.8, 1]]), abs=0.04)


def test_a_flag_does_not_take_the_components_over(con):
    x, truth = blobs([300, 200, 100])
    create(con, x, flag=np.arange(600) % 2 == 0)
    gmm(con, k=3)
    assert (scored(con, "predict") == truth).all()


def test_categories_alone_make_latent_classes(con):
    truth = np.repeat([1, 2], [300, 200])
    flipped = np.random.default_rng(0).random((7, 500)) < 0.1
    create(con, **{f"c{i}": np.where((truth == 1) ^ row, "up", "down") for i, row in enumerate(flipped)})
    assert gmm(con)["metrics"]["k"] == 2
    assert np.mean(scored(con, "predict") == truth) > 0.98


def test_a_table_past_the_sample_is_fitted_on_every_row(con, monkeypatch):
    monkeypatch.setattr("sqlmine.learners.clusters.mixture._HELD_ROWS", 500)
    x, truth = blobs([9000, 3000], columns=6)
    create(con, x)
    gmm(con, k=2, covariance="full")
    found = column(con, "SELECT covariances FROM mining.mixture_covariances WHERE cluster = 2 ORDER BY number")
    assert np.array(found) == pytest.approx(np.cov(standardized(x)[truth == 2].T, ddof=0), abs=3e-6)


def test_too_many_numbers_are_refused(con):
    create(con, np.random.default_rng(0).random((10, 257)))
    with refused("257", "256"):
        gmm(con)
