"""Trees, forests and boosting beside LightGBM, XGBoost and scikit-learn, from the table to the result.

python benchmarks/trees.py [tree] [forest] [boost] [score] [memory] [small] [large]
"""

import subprocess
import sys
import tempfile
from functools import partial

import lightgbm
import numpy as np
import pyarrow as pa
import xgboost
from harness import header, make_table, row, timed
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import sqlmine

SIZES = {"small": 100_000, "large": 1_000_000}
SHAPES = [(24, 0), (12, 6)]  # numbers, texts
TREE_DEPTH, FOREST_DEPTH, BOOST_DEPTH, BOOST_TREES, MIN_LEAF = 8, 10, 6, 100, 20
FOREST_TREES = {100_000: 60, 1_000_000: 20}  # scikit-learn needs over a second for each tree on a million rows


class Encoder:
    """What a peer needs before it can start: float32, with a code for each text."""

    def __init__(self, table):
        self.names = [name for name in table.column_names if name != "y"]
        self.words = {name: table[name].unique() for name in self.names if table[name].type == pa.string()}
        self.categories = [self.names.index(name) for name in self.words]

    def __call__(self, rows):
        columns = [pa.compute.index_in(rows[n], self.words[n]) if n in self.words else rows[n] for n in self.names]
        batches = pa.table([column.cast(pa.float32(), safe=False) for column in columns], self.names).to_batches()
        matrices = [batch.to_tensor(row_major=True).to_numpy() for batch in batches]
        return matrices[0] if len(matrices) == 1 else np.concatenate(matrices)


def query(con, name):
    """DuckDB narrows the numbers as it reads them, which is faster than doing so afterwards."""
    columns = con.sql(f"FROM {name}").columns
    return con.sql(f"SELECT {', '.join(f'{c}::FLOAT AS {c}' if c[0] == 'x' else c for c in columns)} FROM {name}")


def fetch(con, name, encoder=None):
    table = query(con, name).to_arrow_table()
    encoder = encoder or Encoder(table)
    return encoder, encoder(table), table["y"].to_numpy()


def train_sqlmine(con, algorithm, options):
    con.execute(f"CALL train_{algorithm}('m', 'train', target := 'y', holdout := 0, {options})").fetchall()


def train_lightgbm(con, trees, depth, **options):
    encoder, x, y = fetch(con, "train")
    options |= {"max_depth": depth, "num_leaves": 2**depth, "min_data_in_leaf": MIN_LEAF, "verbose": -1}
    model = lightgbm.train(options, lightgbm.Dataset(x, y, categorical_feature=encoder.categories), trees)
    return encoder, model.predict


def train_xgboost(con, rounds, depth, **options):
    encoder, x, y = fetch(con, "train")
    types = ["c" if name in encoder.words else "q" for name in encoder.names]
    rows = xgboost.QuantileDMatrix(x, y, feature_types=types, enable_categorical=True)
    return encoder, xgboost.train(options | {"max_depth": depth}, rows, rounds).inplace_predict


def train_sklearn(con, model):
    encoder, x, y = fetch(con, "train")
    return encoder, model.fit(x, y).predict


def contest(con, name, algorithm, options, peers):
    ours, _ = timed(lambda: train_sqlmine(con, algorithm, options), 3)
    accuracies = con.sql("SELECT value FROM evaluate('m', 'test') WHERE metric = 'accuracy'").fetchall()[0]
    cells = []
    for peer in peers:
        seconds, (encoder, predict) = timed(peer, 1 if ours > 0.8 else 2)
        _, x, y = fetch(con, "test", encoder)
        accuracies += (np.mean((predict(x) > 0.5) == y),)
        cells.append(f"{seconds:.3g} ({seconds / ours:.1f}x)")
    row(name, ours, *cells, " / ".join(f"{accuracy:.4f}" for accuracy in accuracies))


def tree(con, name):
    """One full step on the squared error of a 0 or 1 is CART with Gini's impurity."""
    peers = [
        partial(train_lightgbm, con, 1, TREE_DEPTH, objective="l2", learning_rate=1),
        partial(train_xgboost, con, 1, TREE_DEPTH, eta=1, min_child_weight=MIN_LEAF),
        partial(train_sklearn, con, DecisionTreeClassifier(max_depth=TREE_DEPTH, min_samples_leaf=MIN_LEAF)),
    ]
    contest(con, name, "tree", f"max_depth := {TREE_DEPTH}, min_leaf := {MIN_LEAF}, prune := false", peers)


def forest(con, name):
    """Each split tries the square root of the features, rounded down as scikit-learn does."""
    rows, columns = con.sql("FROM train").shape
    features, trees = columns - 1, FOREST_TREES[rows]
    share = int(features**0.5) / features
    sampling = {"subsample": 0.632, "colsample_bynode": share + 1e-6, "num_parallel_tree": trees}
    sklearn = RandomForestClassifier(
        trees, max_depth=FOREST_DEPTH, min_samples_leaf=MIN_LEAF, n_jobs=-1, random_state=0
    )
    peers = [
        partial(train_xgboost, con, 1, FOREST_DEPTH, eta=1, min_child_weight=MIN_LEAF, **sampling),
        partial(train_sklearn, con, sklearn),
    ]
    options = f"trees := {trees}, max_depth := {FOREST_DEPTH}, min_leaf := {MIN_LEAF}, feature_share := {share}"
    contest(con, f"{name}, {trees} trees", "forest", options, peers)


BOOSTING = f"trees := {BOOST_TREES}, max_depth := {BOOST_DEPTH}, min_leaf := {MIN_LEAF}, learning_rate := 0.1"


def boosters(con):
    return [
        partial(train_lightgbm, con, BOOST_TREES, BOOST_DEPTH, objective="binary", learning_rate=0.1),
        partial(train_xgboost, con, BOOST_TREES, BOOST_DEPTH, objective="binary:logistic", eta=0.1),
    ]


def boost(con, name):
    contest(con, name, "boost", BOOSTING, boosters(con))


def score(con, name):
    """The models learn from the 100,000 rows of `test`, and score `train`."""

    def streamed(encoder, predict, batch_rows):
        batches = query(con, "scored").to_arrow_reader(batch_rows)
        return np.concatenate([predict(encoder(batch)) > 0.5 for batch in batches])

    con.execute("ALTER TABLE train RENAME TO scored; ALTER TABLE test RENAME TO train")
    train_sqlmine(con, "boost", BOOSTING)
    ours, _ = timed(lambda: con.sql("SELECT predict('m', t) FROM scored t").to_arrow_table(), 5)
    peers = [
        min(timed(partial(streamed, *model, batch_rows), 1 if ours > 0.1 else 3)[0] for batch_rows in (16_384, 131_072))
        for model in (booster() for booster in boosters(con))
    ]
    row(name, ours, *(f"{seconds:.3g} ({seconds / ours:.1f}x)" for seconds in peers))


PEAK = """
import sys
import pyarrow as pa, sqlmine

def megabytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(field)) * 1024 / 1e6

con = sqlmine.connect(sys.argv[1]).execute("SET enable_progress_bar = false")
call = f"CALL train_{sys.argv[2]}('m', ?, target := 'y')"
con.execute(call.replace("'y'", "'y', max_depth := 2"), ["FROM train LIMIT 70000"]).fetchall()  # loads the kernels
con.execute("SELECT max(COLUMNS(*) || '') FROM train").fetchall()  # DuckDB now holds the table
pa.default_memory_pool().release_unused()
open("/proc/self/clear_refs", "w").write("5")
before = megabytes("VmRSS")
con.execute(call, ["train"]).fetchall()
print(megabytes("VmHWM") - before)
"""


def memory(con, name):
    """The rise of the peak resident size in a new process, with default options. It needs Linux."""
    with tempfile.TemporaryDirectory() as folder:
        con.execute(f"ATTACH '{folder}/t.duckdb' AS t; CREATE TABLE t.train AS FROM train; DETACH t")
        command = [sys.executable, "-c", PEAK, f"{folder}/t.duckdb"]
        peaks = [float(subprocess.check_output([*command, algorithm])) for algorithm in ("tree", "forest", "boost")]
    rows, columns = con.sql("FROM train").shape
    features = 4 * rows * (columns - 1) / 1e6
    row(name, features, *(f"{peak:.0f} ({peak / features:.2f}x)" for peak in peaks))


TABLES = {
    tree: ["One tree", "sqlmine, s", "LightGBM, s", "XGBoost, s", "scikit-learn, s", "Accuracies"],
    forest: ["Forest", "sqlmine, s", "XGBoost, s", "scikit-learn, s", "Accuracies"],
    boost: ["Boosting", "sqlmine, s", "LightGBM, s", "XGBoost, s", "Accuracies"],
    score: ["Scoring", "sqlmine, s", "LightGBM, s", "XGBoost, s"],
    memory: ["Memory", "Features as float32, MB", "Tree, MB", "Forest, MB", "Boosting, MB"],
}

if __name__ == "__main__":
    for measure in [each for each in TABLES if each.__name__ in sys.argv] or TABLES:
        header(*TABLES[measure])
        for rows in [SIZES[size] for size in SIZES if size in sys.argv] or SIZES.values():
            for numbers, texts in SHAPES:
                with sqlmine.connect() as con:
                    make_table(con, "train", rows, numbers, texts)
                    make_table(con, "test", 100_000, numbers, texts, seed=1)
                    measure(con, f"{rows:,} x {numbers} numbers, {texts} texts")
