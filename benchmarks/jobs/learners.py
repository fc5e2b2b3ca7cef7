"""Training on rows, and scoring with each model. Both sides get the same moderate options."""

import re
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np
from peers import estimators as own
from peers.reading import Fitted, codes, dense, one_hot, read, scored
from sklearn import cluster, decomposition, ensemble, linear_model, manifold, metrics, mixture, neighbors, svm, tree
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from jobs.job import NUMERIC, Job
from jobs.tables import FEW, GROUPS

SKLEARN, K, TREES, ROUNDS, STARTS = "scikit-learn", GROUPS, 20, 20, 3
_SAMPLED = re.compile(r"(?:row limit (?:of \w+ )?is|learned on a sample of) ([\d,]+)")


class Task(NamedTuple):
    options: str
    target: str | None
    function: str | None  # that scores; by default the algorithm's own predict
    method: str  # the peer's
    truth: str  # a table and its column
    figure: object


CLASS = Task("target := 'y', exclude := ['z']", "y", None, "predict", "test.y", metrics.accuracy_score)
NUMBER = Task("target := 'z', exclude := ['y']", "z", None, "predict", "test.z", metrics.r2_score)
CLUSTERS = Task("exclude := ['y', 'z']", None, None, "predict", "test.segment", metrics.adjusted_rand_score)
OUTLIERS = Task(CLUSTERS.options, None, "outlier_score", "strangeness", "mixed.odd", metrics.roc_auc_score)
PLACES = CLUSTERS._replace(
    function="transform", method="transform", figure=lambda truth, found: metrics.silhouette_score(found, truth)
)


def _quality(task, table, job, model):
    source, truth = task.truth.split(".")
    query = f"SELECT {task.function or 'predict'}('{job.model}', r), {truth} FROM {source} r"
    ours, truth = (np.array(column.to_pylist()) for column in table.con.sql(query).to_arrow_table())
    found = [ours, *([np.concatenate(scored(table, model, task.method, source))] if model else [])]
    return [float(task.figure(truth, each)) for each in found]


def _fit(name, task, make, layout, order, table):
    """The peer is told how many rows sqlmine sampled, and what it chose."""
    trained = table.trained[name].to_pylist()[0] if table.trained.get(name) else {"notes": [], "metrics": {}}
    sampled = _SAMPLED.search(" ".join(trained["notes"]))
    x, y = read(table, task.target, sampled and int(sampled[1].replace(",", "")), order)
    fitted = Fitted(make(table, dict(trained["metrics"])).fit(layout(table, x), y), layout)
    if sampled and task is CLUSTERS:  # sqlmine counts every row's cluster
        scored(table, fitted, "predict", table.source)
    return fitted


def learner(name, task, options="", make=None, layout=one_hot, library=SKLEARN, order="F", keeps=False, **more):
    """A training and its scoring. A model that `keeps` rows compares new ones with them, so it scores only a few."""
    function, _, variant = name.partition(" ")
    method = f"method := '{variant}'" if re.fullmatch(r"\w+", variant) and "method" not in options else ""
    holdout = ("holdout := $held" if keeps else "holdout := 0") if task.target and not task.function else ""
    given = ", ".join(filter(None, [task.options, method, "" if "holdout" in options else holdout, options]))
    library, more = make and library, {"bounded": keeps} | more
    training = Job(f"train_{name}", f"CALL train_{function}('$m', '$t', {given})", library, **more)
    peer = make and partial(_fit, training.model, task, make, layout, order)
    training = replace(training, peer=peer, quality=partial(_quality, task))
    return [training, scoring(task.function or f"predict_{function}", training, task.method, most=keeps and FEW)]


def subject(training):
    """A model in a word: its method, where the algorithm's name says too little."""
    algorithm, *variant = training.name.removeprefix("train_").split()
    return variant[0] if algorithm in ("outlier", "reducer") else algorithm


def scoring(function, training, method=None, arguments="", most=None):
    """`method` is the name of the peer's, or a function of its model and some rows."""
    algorithm, _, variant = training.name.removeprefix("train_").partition(" ")
    about = variant if function == f"predict_{algorithm}" else subject(training)
    source = f"(FROM t LIMIT {most})" if most else "t"
    return replace(
        training,
        name=f"{function} {about}".strip() + (f", up to {most:,} rows" if most else ""),
        sql=f"SELECT {function}('$m', r{arguments}) FROM {source} r",
        library=method and training.library,
        peer=method and training.peer and partial(_score, method, source),
        needs=[training],
        quality=None,
        bounded=bool(most),
    )


def _score(method, source, table, model):
    return scored(table, model, method, source)


def given(estimator, *arguments, **options):
    return lambda _table, _chosen: estimator(*arguments, **options)


def network(kind):
    return lambda table, _: getattr(import_module("peers.networks"), kind)(table)


def booster(kind, rounds, depth, **options):
    return lambda table, _: kind(table, rounds, depth, **options)


def _forest(table, _):
    """Each split tries the square root of the features."""
    features = table.numbers + len(table.levels)
    sampling = {"subsample": 0.632, "colsample_bynode": features**-0.5, "num_parallel_tree": TREES}
    return own.XGBoost(table, 1, 10, eta=1, min_child_weight=own.MIN_LEAF, **sampling)


def least_squares(table, _):
    return linear_model.Ridge(1e-6, solver="sparse_cg" if table.levels else "cholesky", copy_X=False)


def logistic_peer(*_):
    return linear_model.LogisticRegression(alpha=1, max_iter=300)


def _kmeans(k):
    return cluster.KMeans(k, n_init=STARTS, max_iter=ROUNDS, tol=0, copy_x=False, random_state=0)


def _gmm(k):
    return mixture.GaussianMixture(k, n_init=STARTS, max_iter=ROUNDS, init_params="k-means++", random_state=0)


def _dbscan(_, chosen):
    return own.ByNearest(cluster.DBSCAN(chosen["eps"], min_samples=int(chosen["min_samples"]), n_jobs=-1))


def _affinity(_, chosen):
    settings = {"damping": 0.9, "convergence_iter": 25, "max_iter": 300, "random_state": 0}
    return cluster.AffinityPropagation(preference=chosen["preference"], **settings)


_LEAF = f"min_leaf := {own.MIN_LEAF}"
_TREE, _BOOST = f"max_depth := 8, {_LEAF}, prune := false", f"trees := {TREES}, max_depth := 6, {_LEAF}"
_EPOCH = "epochs := 1, batch_size := 256, learning_rate := 0.003, early_stopping := false, dropout := 0"
_SEGMENTS = f"k := {K}, starts := {STARTS}, max_iterations := {ROUNDS}"
_LIGHTGBM, _XGBOOST, _TORCH = ({"layout": codes, "library": name} for name in ("LightGBM", "XGBoost", "PyTorch"))
_BY_MARGINS, _RAW = "calibrate := false", "standardize := false"

LINEAR = learner("linear ols", NUMBER, "", least_squares)
LOGISTIC = learner("logistic", CLASS, "l2 := 1", logistic_peer)
TREE = learner("tree cart", CLASS, _TREE, booster(own.LightGBM, 1, 8, objective="l2", learning_rate=1), **_LIGHTGBM)
FOREST = learner("forest", CLASS, f"trees := {TREES}, max_depth := 10, {_LEAF}", _forest, **_XGBOOST)
BOOST = learner(
    "boost", CLASS, _BOOST, booster(own.XGBoost, TREES, 6, objective="binary:logistic", eta=0.1), **_XGBOOST
)
NN = learner("nn", CLASS, f"hidden := [64, 32], {_EPOCH}", network("Perceptrons"), order="C", **_TORCH)
KMEANS = learner("kmeans", CLUSTERS, f"{_SEGMENTS}, tolerance := 0", given(own.BestStart, _kmeans, [K]), order="C")
IFOREST = learner("outlier iforest", OUTLIERS, "", given(own.Detector, ensemble.IsolationForest(random_state=0)), codes)
PCA = learner("reducer pca", PLACES, "components := 2", given(decomposition.PCA, 2, svd_solver="covariance_eigh"))
BAYES = learner("naive_bayes", CLASS, "", lambda table, _: own.naive_bayes(table.numbers, table.levels), codes)
COMMON = [*LINEAR, *LOGISTIC, *TREE, *BOOST, *NN, *KMEANS, *IFOREST, *PCA, *BAYES, *FOREST]

_AUTOENCODER = learner(
    "autoencoder", OUTLIERS, f"hidden := [16, 4], trim := 0, {_EPOCH}", network("Autoencoder"), dense, "PyTorch", "C"
)
_CURVES = {
    "exponential": (lambda u, a, b: a * np.exp(b * u), [1, 0.1]),
    "power": (lambda u, a, b: a * u**b, [1, 1]),
    "logarithmic": (lambda u, a, b: a + b * np.log(u), [1, 1]),
    "logistic": (lambda u, a, b, c: a / (1 + np.exp(-b * (u - c))), [10, 1, 2]),
}
_BENT = "SELECT 1 + 3 * abs(x0) AS u, 2 * sqrt(u) + x1 / 10 AS v FROM"


def _curve(method):
    def fit(table):
        return own.Curve(*_CURVES[method]).fit(*table.con.sql(f"{_BENT} {table.source}").fetchnumpy().values())

    def quality(table, job, model):
        query = f"SELECT u, v, predict('{job.model}', r) FROM ({_BENT} test) r"
        u, v, ours = table.con.sql(query).fetchnumpy().values()
        return [float(metrics.r2_score(v, found)) for found in (ours, *([model.predict(u)] if model else []))]

    def score(table, model):
        return [model.predict(batch[0].to_numpy()) for batch in table.con.sql(f"{_BENT} t").to_arrow_reader(1 << 15)]

    call = f"CALL train_curve('$m', '{_BENT} $t', target := 'v', holdout := 0, method := '{method}')"
    training = Job(f"train_curve {method}", call, "SciPy", fit, quality=quality, shapes=["narrow"])
    query = f"SELECT predict_curve('$m', r) FROM ({_BENT} t) r"
    return [training, Job(f"predict_curve {method}", query, "NumPy", score, [training], shapes=["narrow"])]


# A method that makes the same form as one above scores in the same way, so only its training is timed.
OTHERS = [
    *learner("lda", CLASS, "", given(LinearDiscriminantAnalysis, "lsqr", shrinkage=1e-3), dense),
    *learner("perceptron", CLASS, "epochs := 3", given(linear_model.Perceptron, max_iter=3), order="C"),
    *learner("bayes_net", CLASS),
    learner("linear ridge", NUMBER, f"l2 := 1e-6, {_RAW}", least_squares)[0],
    learner(
        "linear lasso", NUMBER, f"l1 := 0.01, {_RAW}", lambda t, _: linear_model.Lasso(0.01, precompute=not t.levels)
    )[0],
    learner(
        "linear pcr",
        NUMBER,
        f"components := 2, {_RAW}",
        lambda *_: make_pipeline(decomposition.PCA(2, svd_solver="covariance_eigh"), linear_model.LinearRegression()),
    )[0],
    learner("linear pls", NUMBER, f"components := 2, {_RAW}", given(PLSRegression, 2, scale=False, copy=False), dense)[
        0
    ],
    *(job for method in _CURVES for job in _curve(method)[: 1 + (method == "power")]),
    *learner("boost (a number)", NUMBER, _BOOST, booster(own.LightGBM, TREES, 6, objective="l2"), **_LIGHTGBM),
    learner("tree c45", CLASS, f"max_depth := 8, {_LEAF}")[0],
    learner("tree id3", CLASS, f"max_depth := 4, {_LEAF}")[0],
    *learner(
        "adaboost",
        CLASS,
        f"trees := {TREES}",
        given(ensemble.AdaBoostClassifier, tree.DecisionTreeClassifier(max_depth=1), n_estimators=TREES),
        codes,
    ),
    scoring("predict_outlier", IFOREST[0], "predict"),
    *learner("outlier zscore", OUTLIERS, "", given(own.ZScores), library="NumPy", peer_shapes=NUMERIC),
    *learner(
        "outlier cluster", OUTLIERS, f"k := {K}", lambda *_: own.FarFromCentres(own.BestStart(_kmeans, [K])), order="C"
    ),
    *learner(
        "outlier gmm",
        OUTLIERS,
        f"k := {K}, covariance := 'full'",
        lambda *_: own.Detector(own.BestStart(_gmm, [K])),
        peer_shapes=NUMERIC,
    ),
    *learner(
        "cluster gmm",
        CLUSTERS,
        f"{_SEGMENTS}, covariance := 'full'",
        given(own.BestStart, _gmm, [K]),
        order="C",
        peer_shapes=NUMERIC,
    ),
    *learner("cluster kmodes", CLUSTERS, _SEGMENTS),
    learner(
        "kmeans (k chosen)",
        CLUSTERS,
        "",
        given(own.BestStart, _kmeans, range(2, 13), own.by_silhouette),
        order="C",
        bounded=True,
    )[0],
    learner(
        "cluster (k chosen)",
        CLUSTERS,
        "",
        given(own.BestStart, _gmm, range(1, 13), own.by_bic),
        peer_shapes=NUMERIC,
        bounded=True,
    )[0],
    learner(
        "reducer lda",
        PLACES._replace(options=CLASS.options, target="y"),
        "",
        given(LinearDiscriminantAnalysis, "eigen", shrinkage=1e-6),
        dense,
    )[0],
    learner("reducer cca", PLACES, "components := 1, against := ['x0']", given(own.AgainstFirst), dense)[0],
    learner(
        "reducer ica",
        PLACES,
        "components := 2",
        given(decomposition.FastICA, 2, whiten_solver="eigh", random_state=0),
        dense,
        bounded=True,
    )[0],
    *_AUTOENCODER,
    scoring("predict_autoencoder", _AUTOENCODER[0], "strangeness", most=FEW),
    *learner("gmdh", CLASS, "max_layers := 3"),
    *learner("anfis", CLASS, "epochs := 3"),
    *learner("som", CLUSTERS, "epochs := 5"),
]
# Deep networks, and the methods that learn from a sample.
COSTLY = [
    *learner(
        "rbf", CLASS, "hidden := [50], bandwidth := 4, l2 := 1e-7", given(own.RadialBasis, 50, 4), dense, bounded=True
    ),
    *learner(
        "svm (linear)", CLASS, f"kernel := 'linear', {_BY_MARGINS}", given(svm.LinearSVC), order="C", bounded=True
    ),
    *learner("knn", CLASS, "k := 5", given(neighbors.KNeighborsClassifier), dense, order="C", keeps=True),
    *learner("parzen", CLASS, "bandwidth := 0.5", given(own.Windows), dense, order="C", keeps=True),
    *learner(
        "cnn",
        CLASS,
        f"shape := [$numbers], filters := [8], kernel_size := 3, hidden := [32], {_EPOCH}",
        network("Convolutional"),
        shapes=[*NUMERIC, "wide-text"],
        order="C",
        **_TORCH,
    ),
    *learner(
        "rnn", CLASS, f"shape := [$numbers], hidden := [16, 32], {_EPOCH}", network("Recurrent"), order="C", **_TORCH
    ),
    *learner(
        "reducer kernel_pca",
        PLACES,
        "components := 2, gamma := 0.05",
        given(decomposition.KernelPCA, 2, kernel="rbf", gamma=0.05),
        dense,
        keeps=True,
    ),
    *(
        job
        for method, peer in (("isomap", manifold.Isomap), ("lle", manifold.LocallyLinearEmbedding))
        for job in learner(
            f"reducer {method}",
            PLACES,
            "components := 2, neighbours := 10",
            given(peer, n_neighbors=10),
            dense,
            keeps=True,
        )
    ),
    *learner(
        "outlier lof",
        OUTLIERS,
        "",
        lambda *_: own.Detector(neighbors.LocalOutlierFactor(novelty=True, n_jobs=-1), judged=0),
        dense,
        keeps=True,
    ),
    *learner("outlier parzen", OUTLIERS, "bandwidth := 0.5", lambda *_: own.Detector(own.Windows()), dense, keeps=True),
    *learner(
        "cluster spectral",
        CLUSTERS,
        f"k := {K}, neighbours := 14",
        lambda *_: own.ByNearest(cluster.SpectralClustering(K, affinity="nearest_neighbors", n_neighbors=14)),
        dense,
        keeps=True,
    ),
    learner("cluster affinity", CLUSTERS, "", _affinity, dense, bounded=True)[0],
    learner("cluster grid", CLUSTERS._replace(options="features := ['x0', 'x1', 'x2']"), shapes=["narrow"])[0],
    learner(
        "cluster birch",
        CLUSTERS,
        f"k := {K}",
        lambda _, chosen: cluster.Birch(threshold=chosen["eps"], n_clusters=K),
        dense,
        bounded=True,
    )[0],
    learner(
        "cluster hierarchical",
        CLUSTERS,
        f"k := {K}",
        lambda *_: own.ByNearest(cluster.AgglomerativeClustering(K)),
        dense,
        bounded=True,
    )[0],
    *learner("cluster dbscan", CLUSTERS, "", _dbscan, dense, keeps=True),
    *learner("svm", CLASS, _BY_MARGINS, given(svm.SVC), dense, order="C", keeps=True),
]
