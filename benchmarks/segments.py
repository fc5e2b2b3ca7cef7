"""train_kmeans beside scikit-learn and faiss, and train_outlier beside scikit-learn and isotree, from table to result.

python benchmarks/segments.py [kmeans] [starts] [iforest]
"""

import sys
import warnings

import faiss
import isotree
import joblib
import numpy as np
import pyarrow as pa
from harness import header, row, timed
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import sqlmine

ROUNDS, THREADS = 25, 2
# rows, columns, k, and how many overlapping groups the rows really form (1 is no structure at all)
KMEANS_SHAPES = [
    (3_000_000, 2, 4, 50),
    (500_000, 2, 256, 50),
    (1_500_000, 8, 16, 50),
    (1_000_000, 20, 32, 50),
    (1_000_000, 20, 32, 1),
    (300_000, 64, 64, 50),
    (300_000, 128, 4, 1),
    (100_000, 128, 256, 50),
]
STARTS_SHAPES = [(1_000_000, 2, 4, 50), (200_000, 20, 32, 50), (100_000, 128, 8, 50)]
FOREST_SHAPES = [(1_000_000, 2), (1_000_000, 10), (500_000, 32), (200_000, 128)]


def make_groups(con, rows, columns, groups, outliers=0.0):
    """Bell-shaped groups of unequal sizes, and a share of rows strewn around them. Returns which rows those are."""
    random = np.random.default_rng(0)
    members = (groups * random.random(rows) ** 1.5).astype(np.int64)
    strewn = random.random(rows) < outliers
    values = {
        f"x{i}": np.where(strewn, random.uniform(-9, 9, rows), centres[members] + random.standard_normal(rows))
        for i, centres in enumerate(2 * random.standard_normal((columns, groups)))
    }
    con.execute("DROP TABLE IF EXISTS points")
    con.from_arrow(pa.table(values)).create("points")
    return strewn


def fetch(con):
    """The table as the float32 array that peers want, filled a batch at a time."""
    [(rows,)] = con.execute("SELECT count(*) FROM points").fetchall()
    reader = con.sql("FROM points").to_arrow_reader(1 << 13)
    x, first = np.empty((rows, len(reader.schema)), np.float32), 0
    for batch in reader:
        x[first : first + len(batch)] = np.array([column.to_numpy() for column in batch], np.float32).T
        first += len(batch)
    return x


def peer(job):
    """Like `timed`, but a job that takes seconds runs once."""
    first = timed(job, 1)
    return first if first[0] > 2 else min(first, timed(job, 1), key=lambda run: run[0])


def sse(x, centres):
    return faiss.knn(x, np.ascontiguousarray(centres, np.float32), 1)[0].sum(dtype=np.float64)


def kmeans(con, k, starts):
    """Nobody standardizes, stops at a tolerance or samples rows. faiss starts from random rows, its default."""

    def ours():
        options = f"k := {k}, starts := {starts}, max_iterations := {ROUNDS}, tolerance := 0, standardize := false"
        con.execute(f"CALL train_kmeans('m', 'points', {options})").fetchall()
        return con.execute("SELECT metrics FROM mining.models WHERE active").fetchall()[0][0]

    def with_scikit_learn(init):
        return KMeans(k, init=init, n_init=starts, max_iter=ROUNDS, tol=0, copy_x=False, random_state=0).fit(fetch(con))

    def with_faiss():
        x = fetch(con)
        model = faiss.Kmeans(x.shape[1], k, niter=ROUNDS, nredo=starts, max_points_per_centroid=len(x), seed=0)
        model.train(x)
        return model

    own, metrics = timed(ours)
    (seeded, first), (second, other) = peer(lambda: with_scikit_learn("k-means++")), peer(with_faiss)
    unseeded, third = peer(lambda: with_scikit_learn("random"))
    x = fetch(con)
    best = min(sse(x, centres) for centres in (first.cluster_centers_, other.centroids, third.cluster_centers_))
    ratios = (f"{time / own:.1f}x" for time in (min(seeded, second), unseeded))
    rounds = f"{metrics['iterations']:.0f}, {first.n_iter_}"
    return own, seeded, second, next(ratios), unseeded, next(ratios), f"{metrics['sse'] / best - 1:+.1%}", rounds


def forest(con, strewn):
    """100 trees of 256 rows and depth 8, then a score for every row."""

    def ours():
        con.execute("CALL train_outlier('m', 'points')").fetchall()
        return con.sql("SELECT outlier_score('m', p) FROM points p").to_arrow_table()[0].to_numpy()

    def with_scikit_learn():
        x = fetch(con)
        with joblib.parallel_backend("threading", n_jobs=THREADS):  # or it scores on one core
            return -IsolationForest(random_state=0).fit(x).score_samples(x)

    def with_isotree():
        x = fetch(con)
        model = isotree.IsolationForest(
            ntrees=100, sample_size=256, ndim=1, max_depth=8, missing_action="fail", nthreads=THREADS
        )
        return model.fit(x).predict(x)

    times, scores = zip(timed(ours), peer(with_scikit_learn), peer(with_isotree), strict=True)
    areas = ", ".join(f"{roc_auc_score(strewn[:100_000], each[:100_000]):.3f}" for each in scores)
    return *times, f"{min(times[1:]) / times[0]:.1f}x", areas


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = sys.argv[1:] or ["kmeans", "starts", "iforest"]
    with sqlmine.connect(config={"threads": THREADS}) as con:
        for part, shapes, starts in (("kmeans", KMEANS_SHAPES, 1), ("starts", STARTS_SHAPES, 10)):
            if part in parts:
                titles = "sqlmine, s", "scikit-learn, s", "faiss, s", "To the faster"
                more = "scikit-learn from random rows, s", "To that", "SSE, to the best", "Rounds: ours, scikit-learn"
                header(f"K-Means, starts := {starts}", *titles, *more)
                for rows, columns, k, groups in shapes:
                    make_groups(con, rows, columns, groups)
                    row(f"{rows:,} x {columns}, k = {k}, groups: {groups}", *kmeans(con, k, starts))
        if "iforest" in parts:
            header("Isolation forest", "sqlmine, s", "scikit-learn, s", "isotree, s", "To the faster", "AUCs")
            for rows, columns in FOREST_SHAPES:
                row(f"{rows:,} x {columns}", *forest(con, make_groups(con, rows, columns, 5, outliers=0.01)))
