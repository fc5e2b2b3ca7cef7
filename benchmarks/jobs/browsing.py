"""The other ways to score, and what explains, judges and compares models of rows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from peers.reading import one_hot, read, scored
from scipy import stats
from sklearn import metrics, model_selection
from sklearn.preprocessing import KBinsDiscretizer

from jobs.job import Job
from jobs.learners import (
    BOOST,
    FOREST,
    IFOREST,
    KMEANS,
    LINEAR,
    LOGISTIC,
    NN,
    NUMBER,
    SKLEARN,
    TREE,
    learner,
    least_squares,
    logistic_peer,
    scoring,
    subject,
)
from jobs.tables import make_file

linear, logistic, tree, forest, boost, nn, kmeans, iforest = (
    jobs[0] for jobs in (LINEAR, LOGISTIC, TREE, FOREST, BOOST, NN, KMEANS, IFOREST)
)
_held = learner("linear (a holdout)", NUMBER, "holdout := 0.01", least_squares)[0]


def about(function, training, arguments="", peer=None, library=None, **more):
    """A table function of a model."""
    name = f"{function} {subject(training)}"
    library = peer and (library or training.library)
    return Job(name, f"FROM {function}('$m'{arguments})", library, peer, [training], **more)


def _labels(table):
    return table.con.sql("SELECT y FROM t").fetchnumpy()["y"]


def _judged(table, model):
    """The classes, and the probabilities of the positive one."""
    return _labels(table), np.concatenate(scored(table, model, "predict_proba", "t"))[:, 1]


def _evaluate(table, model):
    y, p = _judged(table, model)
    ranking = metrics.roc_auc_score(y, p), metrics.log_loss(y, p)
    return *ranking, metrics.precision_recall_fscore_support(y, p > 0.5, average="binary")


def _evaluate_clusters(table, model):
    x = one_hot(table, read(table, order="C")[0])
    return model.estimator.score(x), metrics.silhouette_score(x[:2000], model.estimator.predict(x[:2000]))


def _confusion(table, model):
    return np.bincount(2 * _labels(table) + np.concatenate(scored(table, model, "predict", "t")).astype(int))


def _gains(table, model):
    y, p = _judged(table, model)
    return y[np.argsort(-p)].cumsum()[np.linspace(0, len(y) - 1, 101).astype(int)]


def _joined(table, model):
    rows = table.con.sql("FROM t").to_arrow_table()
    return rows.append_column("p", pa.array(np.concatenate(scored(table, model, "predict_proba", "t"))[:, 1]))


def _to_file(table, model):
    file = f"{table.folder.name}/t.parquet"
    found = np.concatenate(scored(table, model, "predict_proba", f"'{file}'"))[:, 1]
    pq.write_table(pq.read_table(file).append_column("p", pa.array(found)), table.new_file())


def _in_first_leaf(table, model):
    leaves = np.concatenate(scored(table, model, "apply", "t")).ravel()
    return table.con.sql("FROM t").to_arrow_table().filter(leaves == 0)


def _histogram(model, x):
    shares = model.predict_proba(x)
    order = np.argsort(-shares, axis=1)
    return order, np.take_along_axis(shares, order, axis=1)


def _strongest(model, x):
    parts = model.contributions(x)
    order = np.argsort(-np.abs(parts), axis=1)[:, :5]
    return order, np.take_along_axis(parts, order, axis=1)


def _drift(table, _):
    """Against the rows of `test`."""
    new, old = read(table)[0].T, read(table, source="test")[0].T
    numbers = [stats.ks_2samp(a, b, method="asymp") for a, b in zip(new[: table.numbers], old, strict=False)]
    return numbers, [np.bincount(column.astype(int)) for column in new[table.numbers :]]


def _refit(search, table, _):
    x, y = read(table, "y")
    return search(one_hot(table, x), y)


def _bins(strategy, table):
    x = table.con.sql(f"SELECT x0, x1 FROM {table.source}").df()
    return KBinsDiscretizer(5, strategy=strategy, encode="ordinal").fit(x)


_SOURCE, _EXPLAINED = ", source := 't'", 1000
_FOLDS = partial(model_selection.cross_validate, logistic_peer(), cv=3, scoring=["roc_auc", "accuracy", "neg_log_loss"])
_GRID = model_selection.GridSearchCV(logistic_peer(), {"alpha": [1, 100]}, cv=2, scoring="roc_auc").fit
_STRUCTURES = [
    Job(
        f"create_structure {method}",
        f"CALL create_structure('$m', '$t', discretize := ['x0', 'x1'], method := '{method}', replace := true)",
        SKLEARN,
        partial(_bins, strategy),
    )
    for method, strategy in (("equal_count", "quantile"), ("equal_width", "uniform"), ("clusters", "kmeans"))
]

JOBS = [
    scoring("predict", logistic, "predict"),
    scoring("predict_probability", logistic, "predict_proba", ", 1"),
    scoring("predict_histogram", logistic, _histogram),
    scoring("predict_node", tree, "apply"),
    scoring("transform", nn, "transform"),
    _held,
    scoring("predict_interval", _held, lambda model, x: model.predict(x)[:, None] + [-1, 1]),
    replace(about("predict", logistic, ", 't'", _joined), name="predict logistic, as a join"),
    about("evaluate", logistic, _SOURCE, _evaluate),
    about("evaluate", kmeans, _SOURCE, _evaluate_clusters),
    about("confusion_matrix", logistic, _SOURCE, _confusion),
    about("roc_curve", logistic, _SOURCE, lambda *of: metrics.roc_curve(*_judged(*of), drop_intermediate=False)),
    about("lift_chart", logistic, _SOURCE, _gains),
    about("profit_chart", logistic, f"{_SOURCE}, cost := 1, revenue := 3", _gains),
    Job(
        "compare_models",
        f"FROM compare_models(['$m', '$other']{_SOURCE})",
        SKLEARN,
        lambda table, *models: [_evaluate(table, model) for model in models],
        [logistic, boost],
    ),
    about("check_data", logistic, ", 't'", _drift, "SciPy"),
    about("model_cases", tree, ", 't', 5", _in_first_leaf),
    *(scoring("explain_prediction", each, _strongest, most=_EXPLAINED) for each in (boost, forest)),
    *(scoring("explain_prediction", each, most=_EXPLAINED) for each in (logistic, nn, kmeans, iforest)),
    *(about("model_content", each, "", lambda _, model: model.estimator.nodes()) for each in (tree, forest)),
    *(about("model_content", each) for each in (logistic, nn, kmeans)),
    about("feature_importance", forest, "", lambda _, model: model.estimator.booster.get_score("", "total_gain")),
    *(about("feature_importance", each) for each in (logistic, nn, iforest)),
    *(about("discrimination", each) for each in (boost, nn, kmeans)),
    about("cluster_profiles", kmeans),
    about("coefficients", logistic),
    about("training_log", boost),
    about("cross_validate", logistic, f"{_SOURCE}, folds := 3", partial(_refit, _FOLDS)),
    about("tune", logistic, f"{_SOURCE}, folds := 2, grid := {{l2: [1, 100]}}", partial(_refit, _GRID)),
    about("retrain", linear, _SOURCE, lambda table, _: linear.peer(table)),
    Job("train_auto, 1 s", "CALL train_auto('$m', '$t', target := 'y', exclude := ['z'], seconds := 1)", bounded=True),
    *_STRUCTURES,
    Job("structure_cases", "FROM structure_cases('$m')", needs=_STRUCTURES[:1]),
    about("predict_files", logistic, ", '$folder/t.parquet', '$new_file'", _to_file, family=make_file),
]
