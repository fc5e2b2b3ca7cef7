"""train_cnn and train_rnn beside PyTorch with the same architecture, from the table to the result; and lm beside adam.

python benchmarks/deep.py [cnn] [rnn] [ragged] [lm] [digits]
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from harness import header, row, timed
from peers.networks import descend
from torch import nn

import sqlmine

EPOCHS, RATE, CLASSES, SIDE, STEPS, UNITS = 2, 0.001, 4, 28, 50, 32
DIGITS = Path(__file__).parents[2] / "shared/data/tabular/mnist_10k.parquet"


class Cnn(nn.Module):
    """Channels last, and pooling before the activation: both are faster, and change no result."""

    def __init__(self):
        super().__init__()
        pooled = [nn.MaxPool2d(2), nn.ReLU(True)]
        dense = [nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(True), nn.Linear(64, CLASSES)]
        layers = nn.Sequential(
            nn.Conv2d(1, 16, 5, padding=2), *pooled, nn.Conv2d(16, 32, 5, padding=2), *pooled, *dense
        )
        self.layers = layers.to(memory_format=torch.channels_last)

    def forward(self, x, _lengths):
        return self.layers(x.view(-1, SIDE, SIDE, 1).permute(0, 3, 1, 2))


class Rnn(nn.Module):
    """Padded to a batch's longest sequence, or packed."""

    def __init__(self, packed=False):
        super().__init__()
        self.packed, self.gru, self.last = packed, nn.GRU(1, UNITS), nn.Linear(UNITS, CLASSES)

    def forward(self, x, lengths):
        steps = x.T[: lengths.max(), :, None]
        if self.packed:
            return self.last(self.gru(nn.utils.rnn.pack_padded_sequence(steps, lengths, enforce_sorted=False))[1][0])
        return self.last(self.gru(steps)[0][lengths - 1, torch.arange(len(x))])


def images(random, rows):
    """Noise, with a short stroke in one of four directions."""
    y, x = random.integers(CLASSES, size=rows), random.random((rows, SIDE, SIDE), np.float32)
    moves = np.array([[0, 1], [1, 0], [1, 1], [1, -1]])[y].T[:, :, None] * np.arange(-3, 4)
    x[np.arange(rows)[:, None], *(random.integers(3, SIDE - 3, (2, rows, 1)) + moves)] += 1.5
    return x.reshape(rows, -1), np.full(rows, SIDE * SIDE), y


def waves(random, rows, shortest=STEPS):
    """Noisy waves of four frequencies."""
    y = random.integers(CLASSES, size=rows)
    x = np.sin(np.outer(y + 1, np.arange(STEPS)) / 4 + 7 * random.random((rows, 1)))
    return (x + random.normal(0, 0.7, x.shape)).astype(np.float32), random.integers(shortest, STEPS + 1, rows), y


class Task(NamedTuple):
    title: str
    make: object
    call: str
    peers: list
    batch: int
    training_rows: int
    scoring_rows: int


TASKS = {
    "cnn": Task(
        "CNN, 28 x 28, filters [16, 32] of 5 x 5, hidden [64]",
        images,
        "train_cnn('m', 'train', filters := [16, 32], kernel_size := 5, hidden := [64]",
        [Cnn],
        64,
        6000,
        15_000,
    ),
    "rnn": Task(
        "GRU of 32 units, 50 steps", waves, "train_rnn('m', 'train', hidden := [32]", [Rnn], 128, 15_000, 60_000
    ),
    "ragged": Task(
        "GRU of 32 units, 10 to 50 steps",
        lambda random, rows: waves(random, rows, 10),
        "train_rnn('m', 'train', hidden := [32]",
        [Rnn, lambda: Rnn(packed=True)],
        128,
        15_000,
        60_000,
    ),
}


def fill(con, name, x, lengths, y):
    lists = pa.ListArray.from_arrays(np.cumsum([0, *lengths]), x[np.arange(x.shape[1]) < lengths[:, None]])
    con.from_arrow(pa.table({"x": lists, "y": y})).create(name)


def fetch(con, name, scale=None):
    table = con.sql(f"FROM {name}").to_arrow_table()
    lengths = pc.list_value_length(table["x"]).to_numpy().astype(np.int64)
    values = pc.list_flatten(table["x"]).to_numpy()
    mean, deviation = scale = scale or (values[:100_000].mean(), values[:100_000].std())
    x = values = (values - mean) / deviation
    if lengths.min() < lengths.max():
        x = np.zeros((len(lengths), lengths.max()), np.float32)
        x[np.arange(x.shape[1]) < lengths[:, None]] = values
    return scale, *map(torch.from_numpy, (x.reshape(len(lengths), -1), lengths, table["y"].to_numpy().copy()))


def train_torch(con, task, make, threads):
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    (scale, x, lengths, y), model = fetch(con, "train"), make()

    def loss(rows):
        return nn.functional.cross_entropy(model(x.index_select(0, rows), lengths[rows]), y[rows])

    return scale, descend(model, loss, len(x), EPOCHS, task.batch, RATE)


@torch.inference_mode()
def score_torch(con, scale, model, batch):
    """Sequences of like length go together."""
    torch.set_num_threads(2)
    _, x, lengths, y = fetch(con, "test", scale)
    predicted = torch.empty_like(y)
    for rows in lengths.argsort().split(batch):
        predicted[rows] = model(x.index_select(0, rows), lengths[rows]).argmax(1)
    return (predicted == y).double().mean().item()


def compare(con, task):
    random = np.random.default_rng(1)
    fill(con, "train", *task.make(random, task.training_rows))
    fill(con, "test", *task.make(random, task.scoring_rows))
    call = f"""CALL {task.call}, target := 'y', holdout := 0, early_stopping := false, dropout := 0, l2 := 0,
               epochs := {EPOCHS}, batch_size := {task.batch}, learning_rate := {RATE})"""
    ours, _ = timed(lambda: con.execute(call).fetchall(), 2)
    train_torch(
        con.cursor().execute("CREATE TEMP VIEW train AS FROM memory.main.train LIMIT 256"), task, task.peers[0], 2
    )
    runs = [timed(lambda m=make, n=n: train_torch(con, task, m, n), 1) for make in task.peers for n in (1, 2)]
    theirs, (scale, model) = min(runs, key=lambda run: run[0])
    row(f"{task.title}: training, {task.training_rows:,} rows", ours, theirs, f"{theirs / ours:.1f}x", "")

    ours, [(accuracy,)] = timed(lambda: con.sql("SELECT avg((predict('m', t) = y)::INTEGER) FROM test t").fetchall(), 2)
    batches = (64, 256) if isinstance(model, Cnn) else (512, 2048)
    theirs, reached = min(timed(lambda n=n: score_torch(con, scale, model, n), 1) for n in batches)
    row(
        f"scoring, {task.scoring_rows:,} rows", ours, theirs, f"{theirs / ours:.1f}x", f"{accuracy:.3f} / {reached:.3f}"
    )


def optimizers(con):
    con.execute("""CREATE TABLE surface AS SELECT hash(i, 1) % 9973 / 2500 - 2 AS a, hash(i, 2) % 9973 / 2500 - 2 AS b,
                   sin(a) * cos(b) + a * b / 4 AS y FROM range(1000) t(i)""")
    header("A smooth surface, 1,000 rows", "Seconds", "Holdout RMSE")
    for options in ("'lm'", "'adam'", "'adam', hidden := [12], activation := 'tanh', l2 := 0", "'adam', l2 := 0"):
        call = f"CALL train_nn('m', 'surface', target := 'y', optimizer := {options})"
        seconds, [trained] = timed(lambda call=call: con.execute(call).fetchall())
        row(f"optimizer := {options}", seconds, trained[6]["rmse"])


def digits(con):
    header("train_cnn's defaults on 10,000 digits", "Seconds", "Holdout accuracy")
    for seed in range(3):
        call = f"CALL train_cnn('m', ?, target := 'label', shape := [28, 28], seed := {seed})"
        seconds, [trained] = timed(lambda call=call: con.execute(call, [str(DIGITS)]).fetchall(), 1)
        row(f"seed := {seed}", seconds, f"{trained[6]['accuracy']:.4f}")


if __name__ == "__main__":
    others = {"lm": optimizers, "digits": digits}
    parts = sys.argv[1:] or [*TASKS, *others]
    if set(parts) & set(TASKS):
        header("Task", "sqlmine, s", "PyTorch, s", "Speed", "Accuracies")
    for name in parts:
        with sqlmine.connect() as con:
            compare(con, TASKS[name]) if name in TASKS else others[name](con)
