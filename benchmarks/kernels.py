"""Support vector machines, neighbours and Parzen windows beside scikit-learn, from the table to the result.

python benchmarks/kernels.py [speed] [large] [quality] [words of the cases to run...]
"""

import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from harness import header, make_table, row, timed
from peers.estimators import Windows
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, make_friedman1
from sklearn.metrics import accuracy_score, r2_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from threadpoolctl import threadpool_limits

import sqlmine

THREADS, HELD_ROWS, PIECE_ROWS, LARGE_ROWS = 2, 100, 1000, 10_000_000
RAW = "calibrate := false"


class Case(NamedTuple):
    title: str
    algorithm: str
    options: str
    peer: object
    rows: int
    scored: int
    columns: int = 20
    classes: int = 2
    held: int = HELD_ROWS


CALIBRATED = CalibratedClassifierCV(SVC(), cv=2, ensemble=False, n_jobs=THREADS)
CASES = [
    Case("SVM, rbf", "svm", RAW, SVC(), 6000, 10_000),
    Case("SVM, rbf, calibrated", "svm", "calibrate := true", CALIBRATED, 6000, 10_000),
    Case("SVM, rbf, 5 classes", "svm", RAW, SVC(), 5000, 10_000, classes=5),
    Case("SVM, poly", "svm", f"kernel := 'poly', {RAW}", SVC(kernel="poly", coef0=1), 6000, 20_000),
    Case("SVM, regression", "svm", "kernel := 'rbf'", SVR(), 6000, 10_000, classes=0),
    Case("SVM, linear", "svm", f"kernel := 'linear', {RAW}", LinearSVC(), 199_000, 1_000_000),
    Case("kNN, k = 5", "knn", "k := 5", KNeighborsClassifier(n_jobs=THREADS), 99_000, 200_000, columns=4),
    Case("kNN, k = 5", "knn", "k := 5", KNeighborsClassifier(n_jobs=THREADS), 99_000, 10_000),
    Case("Parzen", "parzen", "bandwidth := 0.5", Windows(), 19_000, 10_000, columns=8),
    # A fifth of the table is what a training holds out by default.
    Case("kNN, k = 5", "knn", "k := 5", KNeighborsClassifier(n_jobs=THREADS), 80_000, 200_000, columns=4, held=20_000),
    Case("kNN, k = 5", "knn", "k := 5", KNeighborsClassifier(n_jobs=THREADS), 40_000, 10_000, held=10_000),
    Case("Parzen", "parzen", "bandwidth := 0.5", Windows(), 16_000, 10_000, columns=8, held=4000),
]
LARGE = {
    "svm": "target := 'y'",
    "svm, linear": "target := 'y', kernel := 'linear'",
    **dict.fromkeys(["knn", "parzen", "rbf", "gmdh", "anfis"], "target := 'y'"),
    "som": "exclude := ['y']",
    "outlier, parzen": "exclude := ['y'], method := 'parzen'",
}


def train(con, algorithm, source, options):
    """The training row's metrics and notes."""
    return con.execute(f"CALL train_{algorithm}('m', '{source}', {options})").fetchall()[0][6:8]


def predict(con):
    return con.sql("SELECT predict('m', n) FROM new n").to_arrow_table()[0].to_numpy()


def fetch(con, source):
    *columns, y = con.sql(f"FROM {source}").to_arrow_table()
    x = np.empty((len(columns), len(y)))
    for out, column in zip(x, columns, strict=True):
        np.concatenate([chunk.to_numpy() for chunk in column.chunks], out=out)
    return x.T, y.to_numpy()


def compare(con, case):
    """On both sides, fitting includes scoring the held-out rows. Only sqlmine stores its model."""
    make_table(con, "train", case.rows + case.held, case.columns, classes=case.classes)
    make_table(con, "new", case.scored, case.columns, classes=case.classes, seed=1)
    share, (_, actual) = case.held / (case.rows + case.held), fetch(con, "new")
    scaler, targets = StandardScaler(copy=False), StandardScaler(with_mean=not case.classes, with_std=not case.classes)

    def fit_peer():
        (x, held), (y, _) = (np.split(each, [case.rows]) for each in fetch(con, "train"))
        case.peer.fit(scaler.fit_transform(x), y if case.classes else targets.fit_transform(y[:, None])[:, 0])
        return predict_peer(held)

    def score_peer():
        return predict_peer(fetch(con, "new")[0])

    def predict_peer(x):
        x = scaler.transform(x)
        if isinstance(case.peer, KNeighborsClassifier | LinearSVC):  # these use both cores by themselves
            return case.peer.predict(x)
        with threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
            found = np.concatenate([*pool.map(case.peer.predict, np.array_split(x, -(-len(x) // PIECE_ROWS)))])
        return found if case.classes else targets.inverse_transform(found[:, None])[:, 0]

    options = f"target := 'y', holdout := {share}, {case.options}"
    (fit, _), (peer_fit, _) = timed(lambda: train(con, case.algorithm, "train", options)), timed(fit_peer)
    (score, ours), (peer_score, theirs) = timed(lambda: predict(con), 2), timed(score_peer, 2)
    quality = ", ".join(f"{(accuracy_score if case.classes else r2_score)(actual, p):.3f}" for p in (ours, theirs))
    fitting = f"{case.rows:,} x {case.columns}", f"{case.held:,}", fit, peer_fit, fit / peer_fit
    row(case.title, *fitting, f"{case.scored:,}", score, peer_score, peer_score / score, quality)


def speed(wanted):
    fitting, scoring = ("Rows", "Held out", "Fit, s", "Peer, s", "Cost"), ("Scored", "Score, s", "Peer, s", "Speed-up")
    header("Model", *fitting, *scoring, "Accuracy or R², and the peer's")
    for case in filter(lambda case: wanted(case.title), CASES):
        with sqlmine.connect(config={"threads": THREADS}) as con:
            compare(con, case)


def large(wanted):
    header("Defaults, on ten million rows of 8 numbers", "Seconds", "The process's peak so far, GB", "Note")
    with sqlmine.connect(config={"threads": THREADS}) as con:
        numbers = ", ".join(f"hash(i, {j}) / 2^64 AS x{j}" for j in range(8))
        con.execute(f"CREATE TABLE t AS SELECT {numbers}, x0 * x1 + x2 / 4 > 0.3 AS y FROM range({LARGE_ROWS}) r(i)")
        for title in filter(wanted, LARGE):
            started = time.perf_counter()
            _, notes = train(con, title.partition(",")[0], "t", LARGE[title])
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            row(title, time.perf_counter() - started, peak, *(note for note in notes if "row limit" in note))


def quality(wanted):
    def create(name, x, **others):
        con.execute(f"DROP TABLE IF EXISTS {name}")
        con.from_arrow(pa.table({f"x{i}": column for i, column in enumerate(x.T.copy())} | others)).create(name)

    with sqlmine.connect(config={"threads": THREADS}) as con:
        header("Friedman's first function, noise 1, 1,000 rows", "R² on 10,000 new rows")
        x, y = make_friedman1(11_000, noise=1, random_state=0)
        create("train", x[:1000], y=y[:1000])
        create("new", x[1000:])
        for algorithm in filter(wanted, ["linear", "rbf", "gmdh", "anfis"]):
            train(con, algorithm, "train", "target := 'y', holdout := 0")
            row(algorithm, r2_score(y[1000:], predict(con)))
        header("A map of the 1,797 digits", "Topographic error", "Quantization error")
        create("digits", load_digits().data)
        for options in ("shape := [10, 10]", "shape := [20, 20]", "standardize := false"):
            metrics, _ = train(con, "som", "digits", options)
            row(f"`{options}`", metrics["topographic_error"], metrics["quantization_error"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, large, quality)}
    words = [word for word in sys.argv[1:] if word not in parts]
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[name](lambda title: not words or any(word in title for word in words))
