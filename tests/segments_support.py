"""What the tests of clusters and outliers share."""

import numpy as np
import pyarrow as pa
from support import column, records


def create(con, x=None, name="t", **columns):
    """A table with the columns x0.. of a matrix, and any others."""
    numbers = {} if x is None else {f"x{i}": np.ascontiguousarray(values) for i, values in enumerate(x.T)}
    con.execute(f"DROP TABLE IF EXISTS {name}")
    con.from_arrow(pa.table(numbers | columns)).create(name)


def blobs(sizes, columns=3, seed=0):
    """Well separated bell-shaped groups, shuffled, and each row's group from 1."""
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = np.transpose([15.0 * random.permutation(len(sizes)) for _ in range(columns)])
    return centres[groups] + random.standard_normal((len(groups), columns)), groups + 1


def standardized(x):
    return (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)


def scored(con, function, table="t", model="m"):
    return np.array(column(con, f"SELECT {function}('{model}', r) FROM {table} r"))


def evaluated(con, *arguments):
    given = "".join(f", {argument}" for argument in arguments)
    return {row["metric"]: row for row in records(con, f"FROM evaluate('m'{given})")}
