"""What the benchmarks share: made-up tables, timing, and printing a Markdown table."""

import gc
import time

import numpy as np
import pyarrow as pa

WORDS = ["north", "south", "east", "west", "harbour", "old town", "airport", "university", "industrial park", "hills"]


def make_table(con, name, rows, numbers, categories=0, classes=2, seed=0):
    """Columns x0.., c0.. and y, which depends on them non-linearly. With no classes, y is a number."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((numbers, rows))
    mixes = np.random.default_rng(numbers).standard_normal((3, numbers)) / np.sqrt(numbers) @ x
    signal = mixes[0] + mixes[1] * mixes[2] + np.sin(2 * x[0]) + 0.3 * random.standard_normal(rows)
    columns = {f"x{i}": values for i, values in enumerate(x)}
    for i in range(categories):
        levels = (4, 10, 30, 100)[i % 4]
        codes = (levels * random.random(rows) ** 2).astype(np.int64)
        columns[f"c{i}"] = pa.array([f"{WORDS[k % 10]} {k}" for k in range(levels)]).take(codes)
        signal += np.random.default_rng(i).standard_normal(levels)[codes] / np.sqrt(categories)
    cuts = np.quantile(signal, np.arange(1, classes) / classes) if classes else None
    columns["y"] = np.searchsorted(cuts, signal).astype(np.int32) if classes else signal
    con.from_arrow(pa.table(columns)).create(name)


def timed(job, repeats=3):
    """The least of several times, in seconds, and the job's result. A job that takes over 10 s runs once."""
    times = []
    while len(times) < repeats and sum(times) < 10:
        gc.collect()
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    return min(times), result


def header(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
