"""A published macro and an ONNX file beside predict, from table to result.

python benchmarks/publishing.py
"""

import numpy as np
import onnxruntime
from harness import header, make_table, row, timed

import sqlmine
from sqlmine.catalog.names import pick
from sqlmine.export.onnx.writing import serialized
from sqlmine.hosts.python import session_of

ROWS, THREADS = 200_000, 2
MODELS = {
    "Tree, depth 8": "train_tree('m', 'learn', target := 'y', max_depth := 8)",
    "Boosting, 100 trees of depth 6": "train_boost('m', 'learn', target := 'y', trees := 100, max_depth := 6, "
    "early_stopping := false)",
    "Network, 32 and 16 units": "train_nn('m', 'learn', target := 'y', hidden := [32, 16], epochs := 2)",
    "K-Means, k = 8": "train_kmeans('m', 'learn', exclude := ['y'], k := 8, starts := 1)",
    "Naive Bayes": "train_naive_bayes('m', 'learn', target := 'y')",
}


def onnx_session(con):
    session = session_of(con)
    model = session.instance.models.get(session.catalog, pick(*session.catalog.find("m")))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(serialized(model, "m"), options)


def in_onnx(con, session):
    total, names = 0, [each.name for each in session.get_inputs()]
    for batch in con.sql("FROM fresh").to_arrow_reader(16_384):
        total += np.sum(session.run(["prediction"], {name: batch[name].to_numpy(False) for name in names}))
    return total


def measure(con, title, training):
    def in_sql(expression, table="fresh"):
        return timed(lambda: con.execute(f"SELECT sum({expression}) FROM {table} t").fetchall(), 2)[0]

    con.execute(f"CALL {training}")
    publishing, session = timed(lambda: con.execute("CALL publish_model('m')"), 1)[0], onnx_session(con)
    times = in_sql("predict('m', t)"), in_sql("mining.predict_m(t)"), timed(lambda: in_onnx(con, session), 1)[0]
    row(title, publishing, in_sql("mining.predict_m(t)", "single"), *times)
    con.execute("CALL drop_model('m')")


with sqlmine.connect(config={"threads": THREADS}) as connection:
    make_table(connection, "learn", 20_000, 12, 2)
    make_table(connection, "fresh", ROWS, 12, 2, seed=1)
    connection.execute("CREATE TABLE single AS FROM fresh LIMIT 1")
    header("Model", "Publishing, s", "Macro, one row, s", "predict, s", "Macro, s", "onnxruntime, s")
    for title, training in MODELS.items():
        measure(connection, title, training)
