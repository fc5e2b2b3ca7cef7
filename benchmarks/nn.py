"""train_nn and predict_nn beside scikit-learn, PyTorch and onnxruntime, from the table to the result.

python benchmarks/nn.py [train] [score]
"""

import sys
import warnings

import numpy as np
import onnxruntime
import pyarrow as pa
import torch
from harness import header, make_table, row, timed
from peers.networks import descend
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier

import sqlmine

EPOCHS, BATCH, RATE = 5, 256, 0.001
# name: numbers, categories, hidden layers, rows to train on, rows to score
SHAPES = {
    "narrow": (8, 0, [32, 16], 400_000, 5_000_000),
    "medium": (24, 0, [64, 32], 400_000, 3_000_000),
    "mixed": (12, 6, [64, 32], 400_000, 3_000_000),
    "wide": (256, 0, [128, 64], 200_000, 1_000_000),
}


class Encoder:
    """What a peer needs before it can start: standardized float32, and a one-hot column for each category."""

    def __init__(self, table):
        features = table.drop_columns("y")
        self.words = {f.name: features[f.name].unique() for f in features.schema if f.type == pa.string()}
        numbers = {name: features[name].to_numpy() for name in features.column_names if name not in self.words}
        self.scales = {name: (values.mean(), 1 / values.std()) for name, values in numbers.items()}
        self.width = len(self.scales) + sum(map(len, self.words.values()))

    def __call__(self, batch):
        x = np.zeros((len(batch), self.width), np.float32)
        columns = np.empty((len(self.scales), len(batch)), np.float32)
        for out, (name, (mean, scale)) in zip(columns, self.scales.items(), strict=True):
            np.multiply(batch[name].to_numpy() - mean, scale, out=out, casting="same_kind")
        x[:, : len(columns)] = columns.T
        start, rows = len(columns), np.arange(len(batch))
        for name, words in self.words.items():
            x[rows, start + pa.compute.index_in(batch[name], words).to_numpy()] = 1
            start += len(words)
        return x


def fetch(con, name, encoder=None):
    table = con.sql(f"FROM {name}").to_arrow_table()
    encoder = encoder or Encoder(table)
    return encoder, np.concatenate([encoder(batch) for batch in table.to_batches(8192)]), table["y"].to_numpy()


def train_sqlmine(con, hidden):
    options = f"hidden := {hidden}, epochs := {EPOCHS}, batch_size := {BATCH}, learning_rate := {RATE}"
    con.execute(
        f"CALL train_nn('m', 'train', target := 'y', holdout := 0, early_stopping := false, dropout := 0, {options})"
    ).fetchall()


def train_sklearn(con, hidden):
    encoder, x, y = fetch(con, "train")
    model = MLPClassifier(hidden, batch_size=BATCH, learning_rate_init=RATE, max_iter=EPOCHS, random_state=0)
    return encoder, model.fit(x, y)


def train_torch(con, hidden):
    encoder, x, y = fetch(con, "train")
    x, y, sizes = torch.from_numpy(x), torch.from_numpy(y.astype(np.float32)), [x.shape[1], *hidden]
    torch.manual_seed(0)
    layers = [
        layer for i, size in enumerate(hidden) for layer in (torch.nn.Linear(sizes[i], size), torch.nn.ReLU(True))
    ]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(sizes[-1], 1))

    def loss(rows):
        return torch.nn.functional.binary_cross_entropy_with_logits(model(x.index_select(0, rows))[:, 0], y[rows])

    return encoder, descend(model, loss, len(x), EPOCHS, BATCH, RATE)


def training(con, name, hidden):
    ours, _ = timed(lambda: train_sqlmine(con, hidden))
    sklearn_time, (encoder, sklearn_model) = timed(lambda: train_sklearn(con, hidden), 2)
    torch_time, (_, torch_model) = timed(lambda: train_torch(con, hidden), 2)
    _, x, y = fetch(con, "test", encoder)
    accuracies = (
        con.sql("SELECT value FROM evaluate('m', 'test') WHERE metric = 'accuracy'").fetchall()[0][0],
        sklearn_model.score(x, y),
        np.mean((torch_model(torch.from_numpy(x))[:, 0] > 0).numpy() == y),
    )
    row(
        name,
        ours,
        sklearn_time,
        torch_time,
        f"{min(sklearn_time, torch_time) / ours:.1f}x",
        " / ".join(f"{a:.4f}" for a in accuracies),
    )


def scoring(con, name, hidden):
    train_sqlmine(con, hidden)
    encoder, model = train_sklearn(con, hidden)
    graph = to_onnx(model, np.zeros((1, encoder.width), np.float32), options={"zipmap": False}).SerializeToString()

    def streamed(predict, batch_rows):
        batches = con.sql("SELECT * EXCLUDE (y) FROM test").to_arrow_reader(batch_rows)
        return np.concatenate([predict(encoder(batch)) for batch in batches])

    def fastest(predictors):  # each peer gets its best batch size and thread count
        return min(timed(lambda p=p, n=n: streamed(p, n), 2)[0] for p in predictors for n in (2048, 16_384))

    def onnx_predictor(threads):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(graph, options)
        return lambda x: session.run(["label"], {"X": x})[0]

    ours, _ = timed(lambda: con.sql("SELECT predict_nn('m', t) FROM test t").to_arrow_table())
    zeros = pa.array(np.zeros(2048))
    con.create_function(
        "nothing", lambda rows: zeros[: len(rows)], None, "DOUBLE", type="arrow", null_handling="special"
    )
    floor, _ = timed(lambda: con.sql("SELECT nothing(t) FROM test t").to_arrow_table())
    onnx_time, sklearn_time = fastest([onnx_predictor(1), onnx_predictor(2)]), fastest([model.predict])
    row(name, ours, onnx_time, sklearn_time, f"{onnx_time / ours:.2f}x", f"{sklearn_time / ours:.1f}x", floor)


def run(measure, scored):
    for name, (numbers, categories, hidden, training_rows, scoring_rows) in SHAPES.items():
        with sqlmine.connect() as con:
            rows = scoring_rows if scored else training_rows
            make_table(con, "train", 20_000 if scored else rows, numbers, categories)
            make_table(con, "test", rows if scored else 100_000, numbers, categories, seed=1)
            measure(con, f"{name}: {rows:,} x {numbers} numbers, {categories} texts, hidden {hidden}", hidden)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn warns that five epochs do not converge
    parts = sys.argv[1:] or ["train", "score"]
    if "score" in parts:
        header(
            "Scoring",
            "sqlmine, s",
            "onnxruntime, s",
            "scikit-learn, s",
            "To onnxruntime",
            "To scikit-learn",
            "An empty UDF, s",
        )
        run(scoring, scored=True)
    if "train" in parts:
        header("Training", "sqlmine, s", "scikit-learn, s", "PyTorch, s", "To the faster", "Accuracies")
        run(training, scored=False)
