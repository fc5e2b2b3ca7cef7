"""The linear and Bayes models beside scikit-learn, from the table to a model and from the table to scores.

python benchmarks/linear.py [a case's name, such as logistic]... [a table's name, such as wide]...
"""

import sys
import warnings
from functools import partial

import numpy as np
from harness import header, make_table, row, timed
from peers.estimators import MixedBayes
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Perceptron, Ridge
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import sqlmine

SAME = 1e-5  # a peer is as accurate if its loss is within this share of ours, or of its own best
# rows, numbers, categories, and whether the numbers are correlated
TABLES = {
    "narrow": (1_000_000, 4, 0, False),
    "numbers": (1_000_000, 20, 0, False),
    "wide": (1_000_000, 100, 0, False),
    "mixed": (1_000_000, 10, 4, False),
    "related": (1_000_000, 40, 0, True),
}
NARROW, NUMBERS, WIDE, MIXED, _ = TABLES.values()


def least_squares():
    ridges = {f"Ridge {name}": Ridge(1e-6, solver=name, copy_X=False) for name in ("cholesky", "lsqr", "sparse_cg")}
    return ridges | {"LinearRegression": LinearRegression(copy_X=False)}


def logistic():
    solvers = ("lbfgs", "newton-cholesky", "newton-cg")
    return {name: LogisticRegression(alpha=0, solver=name, max_iter=500) for name in solvers}


# name, table, classes, our call, and the peer's solvers
CASES = [
    *(("linear", shape, 0, "linear", least_squares()) for shape in TABLES.values()),
    *(("logistic", shape, 2, "logistic", logistic()) for shape in TABLES.values()),
    ("logistic", NUMBERS, 5, "logistic", logistic()),
    *(("bayes", shape, 2, "naive_bayes", {"GaussianNB": GaussianNB()}) for shape in (NARROW, NUMBERS, WIDE)),
    ("bayes", MIXED, 5, "naive_bayes", {"GaussianNB, CategoricalNB": MixedBayes(MIXED[1])}),
    ("lasso", NUMBERS, 0, "linear, l1 := 0.01", {"Lasso": Lasso(0.01, precompute=True, copy_X=False)}),
    (
        "pcr",
        NUMBERS,
        0,
        "linear, components := 5, standardize := false",
        {"PCA": make_pipeline(PCA(5), LinearRegression())},
    ),
    ("pls", NUMBERS, 0, "linear, method := 'pls', components := 2", {"PLS": PLSRegression(2, copy=False)}),
    ("lda", NUMBERS, 5, "lda", {"lsqr": LinearDiscriminantAnalysis("lsqr")}),
    ("perceptron", NUMBERS, 2, "perceptron", {"Perceptron": Perceptron()}),
]


def make(con, shape, classes):
    con.execute("DROP TABLE IF EXISTS t")
    make_table(con, "t", *shape[:3], classes=classes)
    if shape[3]:  # each number takes in the two before it, and the first
        sums = (f"x0 + x{max(0, i - 2)} + x{i - 1} + x{i} AS x{i}" for i in range(1, shape[1]))
        con.execute(f"CREATE OR REPLACE TABLE t AS SELECT * REPLACE ({', '.join(sums)}) FROM t")
    for i in range(shape[2]):  # the peer is given the categories' values for nothing
        con.execute(f"CREATE OR REPLACE TYPE levels{i} AS ENUM (SELECT DISTINCT c{i} FROM t ORDER BY 1)")


def fetch(con, shape, dtype, one_hot):
    """The table as scikit-learn wants it. Categories become codes in SQL, and then a sparse matrix if `one_hot`."""
    rows, numbers, categories, _ = shape
    x, y, first = np.empty((rows, numbers + categories), dtype, "F"), np.empty(rows, dtype), 0
    codes = [f"enum_code(c{i}::levels{i})" for i in range(categories)]
    query = con.sql(f"SELECT {', '.join(['COLUMNS($$^x$$)', *codes, 'y'])} FROM t")
    for batch in query.to_arrow_reader(1 << 15):
        for out, column in zip((*x.T, y), batch, strict=True):
            out[first : first + len(batch)] = column.to_numpy()
        first += len(batch)
    if not (categories and one_hot):
        return x, y
    places = np.tile(np.arange(x.shape[1], dtype=np.int32), (rows, 1))
    codes = x[:, numbers:].astype(np.int32)
    places[:, numbers:] = numbers + codes + np.cumsum([0, *(codes.max(axis=0)[:-1] + 1)])
    x[:, numbers:] = 1
    return sparse.csr_array((x.ravel(), places.ravel(), np.arange(0, x.size + 1, x.shape[1], np.int32))), y


def scores(model, x):
    """The probabilities, or else the predictions."""
    return model.predict_proba(x) if hasattr(model, "predict_proba") else model.predict(x)


def loss(found, y, name):
    found = found.astype(np.float64)
    if name == "perceptron":
        return np.mean((found > 0.5) != y)
    return log_loss(y, found / found.sum(axis=1, keepdims=True)) if found.ndim > 1 else np.mean((found - y) ** 2)


def fastest_peer(con, name, shape, solvers, aim):
    """Its seconds, name, loss, model and way to read: of those that reach the aim, or come nearest."""

    def fit(model, read):
        return model.fit(*read())

    runs = []
    for dtype in (np.float32, np.float64):
        read = partial(fetch, con, shape, dtype, name != "bayes")
        x, y = read()
        for solver, model in solvers.items():
            if solver == "Ridge cholesky" and sparse.issparse(x):  # it cannot fit an intercept there
                continue
            seconds, _ = timed(partial(fit, model, read), 1)
            runs.append((seconds, f"{solver}, {dtype.__name__}", loss(scores(model, x), y, name), model, read))
        if min(run[2] for run in runs) <= aim * (1 + SAME) or name not in ("linear", "logistic"):
            break  # float64 would only be slower
    enough = max(aim, min(run[2] for run in runs)) * (1 + SAME)
    seconds, solver, reached, model, read = min((run for run in runs if run[2] <= enough), key=lambda run: run[0])
    return min(seconds, timed(partial(fit, model, read), 2 if seconds < 1.5 else 1)[0]), solver, reached, model, read


def compare(con, name, shape, classes, call, solvers):
    algorithm, comma, options = call.partition(",")
    train = f"CALL train_{algorithm}('m', 't', target := 'y', holdout := 0{comma}{options})"
    ours, _ = timed(lambda: con.execute(train).fetchall())
    each = [f"predict_probability('m', t, {k})" for k in range(classes)] or ["predict('m', t)"]
    *found, y = con.sql(f"SELECT {', '.join(each)}, y FROM t").fetchnumpy().values()
    aim = loss(np.column_stack(found) if classes and name != "perceptron" else found[-1], y, name)
    theirs, solver, reached, model, read = fastest_peer(con, name, shape, solvers, aim)
    our_scoring, _ = timed(lambda: con.execute(f"SELECT sum({each[-1]}) FROM t").fetchall(), 2)
    their_scoring, _ = timed(lambda: scores(model, read()[0]).sum(), 2)
    table = (
        f"{shape[0] // 10**6}M x {shape[1]}" + f" + {shape[2]} categories" * bool(shape[2]) + ", correlated" * shape[3]
    )
    fits = ours, theirs, solver, f"{theirs / ours:.1f}x", f"{aim:.6f}, {reached:.6f}"
    row(call, table, classes or "", *fits, our_scoring, their_scoring, f"{their_scoring / our_scoring:.1f}x")


def main(names):
    warnings.simplefilter("ignore")
    header(
        "Model", "Table", "Classes", "Fit, s", "Peer, s", "Its solver", "Gain", "Losses", "Score, s", "Peer, s", "Gain"
    )
    made, shapes = None, [TABLES[name] for name in names if name in TABLES] or TABLES.values()
    names = [name for name in names if name not in TABLES]
    with sqlmine.connect() as con:
        con.execute("SET enable_progress_bar = false")
        for case in sorted(CASES, key=lambda case: case[1:3]):
            if (names and case[0] not in names) or case[1] not in shapes:
                continue
            if made != (made := case[1:3]):
                make(con, *made)
            compare(con, *case)


if __name__ == "__main__":
    main(sys.argv[1:])
