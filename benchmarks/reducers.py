"""train_reducer and train_cluster beside scikit-learn, from table to result, and on a table far past their limits.

python benchmarks/reducers.py [pca] [others] [huge] [a method, to run only that]
"""

import resource
import sys
import time
import warnings
from functools import partial

import numpy as np
import pyarrow as pa
from harness import header, row, timed
from peers.estimators import ByNearest
from sklearn import cluster, decomposition, manifold
from sklearn.cross_decomposition import CCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import sqlmine
from sqlmine.learners.clusters import METHODS as CLUSTER_METHODS

THREADS, HUGE_ROWS = 2, 10_000_000
PLAIN = "standardize := false"
PCA_SHAPES = [(4_000_000, 4), (2_000_000, 16), (1_000_000, 50), (1_000_000, 100)]


def make_rows(con, name, rows, columns, labelled=False, seed=0):
    """Eight overlapping groups with long tails, mixed so that the columns correlate."""
    fixed, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres, mixing = 3 * fixed.standard_normal((columns, 8)), fixed.standard_normal((columns, columns))
    con.execute(f"DROP TABLE IF EXISTS {name}")
    for first in range(0, rows, 250_000):
        groups = random.integers(0, 8, min(250_000, rows - first))
        x = centres[:, groups] + mixing / np.sqrt(columns) @ random.laplace(size=(columns, len(groups)))
        part = con.from_arrow(pa.table({f"x{i}": v for i, v in enumerate(x)} | ({"y": groups} if labelled else {})))
        part.insert_into(name) if first else part.create(name)


def at_once(con, name):
    table = con.sql(f"FROM {name}").to_arrow_table()
    x = np.empty((table.num_columns, table.num_rows))
    for out, column in zip(x, table.columns, strict=True):
        np.concatenate([chunk.to_numpy() for chunk in column.chunks], out=out)
    return x.T


def in_batches(con, name):
    [(rows,)] = con.execute(f"SELECT count(*) FROM {name}").fetchall()
    reader = con.sql(f"FROM {name}").to_arrow_reader(1 << 14)
    x, first = np.empty((len(reader.schema), rows)), 0
    for batch in reader:
        for out, column in zip(x, batch.columns, strict=True):
            out[first : first + len(batch)] = column.to_numpy()
        first += len(batch)
    return x.T


def fetcher(con, name):
    """The quicker way to have this table as a matrix."""
    return min((partial(way, con, name) for way in (at_once, in_batches)), key=lambda way: timed(way, 1)[0])


def train(con, method, options, source="old"):
    function = "train_cluster" if method in CLUSTER_METHODS else "train_reducer"
    return con.execute(f"CALL {function}('m', '{source}', method := '{method}', {options})").fetchall()[0]


def scoring(method):
    function = "predict" if method in CLUSTER_METHODS else "transform"
    return f"SELECT {function}('m', new) FROM new"


def best(job):
    """Like `timed`, but a job that takes seconds runs once."""
    first = timed(job, 1)
    return first if first[0] > 1.5 else min(first, timed(job, 1 + (first[0] < 0.5)), key=lambda run: run[0])


def warm_up(con, method, options):
    """Imports and loading kernels are not timed."""
    train(con, method, options, "FROM old LIMIT 300" if method != "dbscan" else "FROM old LIMIT 20000")
    con.execute("CALL drop_model('m')").fetchall()


def pca(con, rows, columns):
    make_rows(con, "old", rows, columns)
    fetch, theirs = fetcher(con, "old"), decomposition.PCA(3, svd_solver="covariance_eigh", copy=False)
    warm_up(con, "pca", options := f"components := 3, {PLAIN}")
    own = best(lambda: train(con, "pca", options))[0]
    peer = best(lambda: theirs.fit(fetch()))[0]
    variances = np.ravel(con.sql("SELECT variance FROM mining.reducer_components ORDER BY component").fetchall())
    con.execute("CALL drop_model('m')").fetchall()
    gap = np.abs(variances[:, None] / theirs.explained_variance_ - 1).min(axis=1).max()  # of every version
    row(f"{rows:,} x {columns}", own, peer, f"{peer / own:.1f}x", f"{gap:.0e}")


def by_nearest(model, x):
    return ByNearest(model, THREADS).fit(x).predict


def lda(x):
    return LinearDiscriminantAnalysis(solver="eigen").fit(x[:, :-1], x[:, -1].astype(int)).transform


def cca(x):
    model = CCA(2, copy=False).fit(x[:, :-4], x[:, -4:])
    return lambda new: model.transform(new[:, :-4])


def reducing(model):
    return lambda x: model.fit(x).transform


# For each method: training rows, columns, rows to score, sqlmine's options, and a fit that returns a scorer.
OTHERS = {
    "lda": (1_000_000, 16, 1_000_000, "target := 'y'", lda),
    "cca": (1_000_000, 12, 1_000_000, "components := 2, against := ['x8', 'x9', 'x10', 'x11']", cca),
    "ica": (
        200_000,
        8,
        1_000_000,
        f"components := 8, {PLAIN}",
        reducing(decomposition.FastICA(8, whiten_solver="eigh", random_state=0)),
    ),
    "kernel_pca": (
        5000,
        8,
        20_000,
        f"components := 3, gamma := 0.01, {PLAIN}",
        reducing(decomposition.KernelPCA(3, kernel="rbf", gamma=0.01)),
    ),
    "isomap": (
        3000,
        4,
        10_000,
        f"components := 2, neighbours := 10, {PLAIN}",
        reducing(manifold.Isomap(n_neighbors=10, n_jobs=THREADS)),
    ),
    "lle": (
        3000,
        4,
        20_000,
        f"components := 2, neighbours := 10, {PLAIN}",
        reducing(manifold.LocallyLinearEmbedding(n_neighbors=10, random_state=0, n_jobs=THREADS)),
    ),
    "hierarchical": (10_000, 8, 200_000, f"k := 8, {PLAIN}", partial(by_nearest, cluster.AgglomerativeClustering(8))),
    "dbscan": (
        100_000,
        3,
        1_000_000,
        f"eps := 0.25, min_samples := 10, {PLAIN}",
        partial(by_nearest, cluster.DBSCAN(0.25, min_samples=10, n_jobs=THREADS)),
    ),
    "birch": (
        50_000,
        4,
        200_000,
        f"k := 8, eps := 1, {PLAIN}",
        lambda x: cluster.Birch(threshold=1, n_clusters=8).fit(x).predict,
    ),
    "affinity": (
        2000,
        4,
        1_000_000,
        f"preference := -2000, {PLAIN}",
        lambda x: (
            cluster.AffinityPropagation(
                damping=0.9, convergence_iter=25, max_iter=300, preference=-2000, random_state=0
            )
            .fit(x)
            .predict
        ),
    ),
    "spectral": (
        5000,
        4,
        200_000,
        f"k := 8, neighbours := 14, {PLAIN}",
        partial(
            by_nearest,
            cluster.SpectralClustering(8, affinity="nearest_neighbors", n_neighbors=14, random_state=0, n_jobs=THREADS),
        ),
    ),
}


def other(con, method):
    rows, columns, scored, options, fit = OTHERS[method]
    make_rows(con, "old", rows, columns, labelled=method == "lda")
    make_rows(con, "new", scored, columns, seed=1)
    warm_up(con, method, options)
    old, new = fetcher(con, "old"), fetcher(con, "new")
    own, (peer, scorer) = best(lambda: train(con, method, options))[0], best(lambda: fit(old()))
    con.execute(f"WITH new AS (FROM old LIMIT 1) {scoring(method)}").fetchall()  # loads the model
    ours, theirs = best(lambda: con.sql(scoring(method)).to_arrow_table())[0], best(lambda: scorer(new()))[0]
    row(
        method,
        f"{rows:,} x {columns}",
        own,
        peer,
        f"{own / peer:.2f}x",
        f"{scored:,}",
        ours,
        theirs,
        f"{theirs / ours:.1f}x",
    )


def huge(con, methods):
    make_rows(con, "old", HUGE_ROWS, 4, labelled=True)
    given = {"lda": "target := 'y'", "cca": "against := ['x2', 'x3'], exclude := ['y']"}
    for method in methods:
        started = time.process_time()
        train(con, method, given.get(method, "exclude := ['y']"))
        row(method, time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = set(sys.argv[1:]) & {"pca", "others", "huge"} or {"pca", "others", "huge"}
    methods = [method for method in sys.argv[1:] if method in {*OTHERS, "grid"}] or [*OTHERS, "grid"]
    with sqlmine.connect(config={"threads": THREADS}) as con:
        if "pca" in parts:
            header("PCA", "sqlmine, s", "scikit-learn, s", "Speed-up", "Gap in the variances")
            for shape in PCA_SHAPES:
                pca(con, *shape)
        if "others" in parts:
            fitting = "Fit, s", "scikit-learn, s", "Cost"
            header("Method", "Table", *fitting, "Rows scored", "Scoring, s", "scikit-learn, s", "Speed-up")
            for method in filter(OTHERS.__contains__, methods):
                other(con, method)
        if "huge" in parts:
            header(f"{HUGE_ROWS:,} x 4, by default", "Processor time, s", "Peak memory so far, GB")
            huge(con, methods)
