"""Training past memory: python benchmarks/scale.py FOLDER [MILLIONS_OF_ROWS [LEARNER...]]

The source is Parquet, with ten random doubles and a class in each row, so 100 million rows hold 8 GB. FOLDER needs
room for it and as much again. Each training runs in a process of its own, which is killed if its resident memory,
mapped files included, ever passes the cap.
"""

import hashlib
import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from harness import header, row, timed

CAP, MEMORY_LIMIT = 2_000_000_000, "1200MB"
LEARNERS = {
    "nn": "target := 'y', epochs := 1, early_stopping := false",
    "tree": "target := 'y'",
    "logistic": "target := 'y'",
    "kmeans": "exclude := ['y'], k := 8",
}


def make_source(folder, millions):
    """A file for each million rows, in eight clouds."""
    centres = np.random.default_rng(0).normal(size=(10, 8))
    for million in range(millions):
        if not (file := folder / f"{million:03}.parquet").exists():
            random = np.random.default_rng([1, million])
            x = centres[:, random.integers(8, size=10**6)] + random.normal(size=(10, 10**6))
            y = x[0] - x[1] + np.sin(3 * x[2]) * x[3] + random.normal(size=10**6) > 0
            table = pa.table({f"x{i}": values for i, values in enumerate(x)} | {"y": y})
            pq.write_table(table, file, row_group_size=125_000, use_dictionary=False, compression="none")


def train(folder, learner, millions, limit):
    """In the child: prints the seconds, the peak memory and a digest of the stored model."""
    import sqlmine

    con = sqlmine.connect(config={"memory_limit": limit, "temp_directory": f"{folder}/spill"})
    files = [f"{folder}/{million:03}.parquet" for million in range(int(millions))]
    call = f"CALL train_{learner}('m', ?, {LEARNERS[learner]})"
    con.execute(call, [f"FROM '{files[0]}' LIMIT 100000"])  # imports, and loads the kernels
    seconds, _ = timed(lambda: con.execute(call, [f"read_parquet({files})"]), 3 if len(files) == 1 else 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    stored = "SELECT t::VARCHAR FROM (SELECT * EXCLUDE (models_trained_at, models_seconds) FROM export_model('m')) t"
    print(json.dumps([seconds, peak, hashlib.sha256(repr(con.sql(stored).fetchall()).encode()).hexdigest()]))


def measured(folder, learner, millions, capped=True):
    arguments = ["--child", folder, learner, millions, MEMORY_LIMIT if capped else "1TB"]
    child = psutil.Popen([sys.executable, __file__, *map(str, arguments)], stdout=subprocess.PIPE)
    while child.poll() is None:
        try:
            if capped and child.memory_info().rss > CAP:
                child.kill()
            child.wait(0.05)
        except psutil.TimeoutExpired, psutil.NoSuchProcess:
            continue
    return json.loads(child.stdout.read() or sys.exit(f"{learner} passed the cap, or failed, at {millions} million"))


def main(folder, most="100", *learners):
    (folder := Path(folder)).mkdir(exist_ok=True)
    make_source(folder, most := int(most))
    sizes = (1, most // 10, most)
    header("Learner", *(f"µs a row, {n}M" for n in sizes), "Peak MB", "No cap: µs a row", "Peak MB", "Same model")
    for learner in learners or LEARNERS:
        runs, free = [measured(folder, learner, millions) for millions in sizes], measured(folder, learner, most, False)
        times = [seconds / millions for (seconds, _, _), millions in zip(runs, sizes, strict=True)]
        same = "yes" if free[2] == runs[-1][2] else "NO"
        row(learner, *times, runs[-1][1] // 10**6, free[0] / most, free[1] // 10**6, same)


if __name__ == "__main__":
    train(*sys.argv[2:]) if sys.argv[1] == "--child" else main(*sys.argv[1:])
