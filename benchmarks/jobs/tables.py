"""The survey's made-up tables, each built when a job first needs it."""

import tempfile
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from harness import WORDS

import sqlmine

SHAPES = {"narrow": (8, 0), "text": (2, 6), "wide": (50, 0), "wide-text": (6, 24)}  # numbers, texts
LEVELS = (4, 10, 30, 100)
GROUPS, FEW, TEST_ROWS = 8, 10_000, 2000
PERIOD, SHORT_STEPS, HORIZON = 12, 100, 12

_PART_ROWS = 500_000
_NOISE, _ODD_SHARE, _ITEMS = 0.4, 0.05, 1000


class Table:
    """A connection with the tables of one shape and size, and the models that both sides have trained on them."""

    def __init__(self, shape, rows):
        self.shape, self.rows, (self.numbers, texts) = shape, rows, SHAPES[shape]
        self.levels = [LEVELS[i % len(LEVELS)] for i in range(texts)]
        self.wide, self.source = shape.startswith("wide"), "t"
        self.basket_size = 20 if self.wide else 5
        self.support = max(0.02, 4 * self.basket_size / rows)  # an itemset needs four baskets, or chance makes millions
        self.con, self.folder = sqlmine.connect(), tempfile.TemporaryDirectory()
        self.con.execute("SET enable_progress_bar = false")
        self.stand_ins = set()  # the models that learned from only the first rows
        self.trained, self.models, self._families, self._files = {}, {}, set(), 0

    def prepare(self, family):
        if family not in self._families:
            family(self)
            self._families.add(family)

    def close(self):
        self.con.close()
        self.folder.cleanup()
        self.models.clear()

    def new_file(self):
        self._files += 1
        return f"{self.folder.name}/{self._files}.parquet"

    def words(self):
        """What a job's SQL may name."""
        return {
            "t": self.source,
            "numbers": self.numbers,
            "support": self.support,
            "held": min(0.01, 100 / self.rows),
            "folder": self.folder.name,
            "new_file": self.new_file(),
            "per": ", per := 'id'" if self.wide or self.levels else "",
        }

    @contextmanager
    def limited(self, rows):
        """Meanwhile, trainings read only the first rows."""
        self.con.execute(f"CREATE OR REPLACE TABLE first AS FROM t LIMIT {rows}")
        whole, self.source, self.rows = self.rows, "first", min(rows, self.rows)
        try:
            yield
        finally:
            self.source, self.rows = "t", whole

    def fill(self, name, part):
        """`part` takes a first row and a count, and gives their columns."""
        for first in range(0, self.rows, _PART_ROWS):
            rows = self.con.from_arrow(pa.table(part(first, min(_PART_ROWS, self.rows - first))))
            rows.insert_into(name) if first else rows.create(name)


def words(count):
    return pa.array([f"{WORDS[k % len(WORDS)]} {k}" for k in range(count)])


def _cases(table, random, rows, odd=False):
    """Eight groups, with numbers of mean 0 and variance 1. Also gives each row's group."""
    fixed, groups = np.random.default_rng(0), random.integers(0, GROUPS, rows)
    centres = fixed.standard_normal((table.numbers, GROUPS))
    centres = (centres - centres.mean(axis=1, keepdims=True)) / centres.std(axis=1, keepdims=True)
    x = random.standard_normal((table.numbers, rows))
    x *= _NOISE * (1 + 2 * odd)
    x += (centres * np.sqrt(1 - _NOISE**2))[:, groups]
    a, b, c = fixed.standard_normal((3, table.numbers)) / np.sqrt(table.numbers) @ x
    signal, columns = a + b * c + np.sin(2 * x[0]), {f"x{i}": values for i, values in enumerate(x)}
    for i, levels in enumerate(table.levels):
        codes = (levels * random.random(rows) ** np.where(odd, 1, 6)).astype(int)
        codes = (codes + fixed.integers(0, levels, GROUPS)[groups]) % levels
        columns[f"c{i}"] = words(levels).take(codes)
        signal += fixed.standard_normal(levels)[codes] / np.sqrt(len(table.levels))
    signal += 0.3 * random.standard_normal(rows)
    return columns | {"y": (signal > 0).astype(np.int32), "z": signal}, groups


def make_cases(table):
    """`t` has features x0.. and c0.., a class y and a number z. `test` has fresh rows, and `mixed` some odd ones."""
    random = np.random.default_rng(1)
    table.fill("t", lambda _, rows: _cases(table, random, rows)[0])
    for name, odd in (("test", False), ("mixed", random.random(TEST_ROWS) < _ODD_SHARE)):
        columns, groups = _cases(table, random, TEST_ROWS, odd)
        table.con.from_arrow(pa.table(columns | {"segment": groups, "odd": odd | np.zeros(TEST_ROWS, bool)})).create(
            name
        )
    for i, levels in enumerate(table.levels):
        table.con.execute(f"CREATE TYPE levels{i} AS ENUM {tuple(words(levels).to_pylist())}")


def make_file(table):
    table.prepare(make_cases)
    table.con.execute(f"COPY t TO '{table.folder.name}/t.parquet'")


def make_baskets(table):
    """`lines` has baskets of 5 items, or on a wide shape 20. Every other item tends to follow the one before it."""
    random, size = np.random.default_rng(1), table.basket_size

    def part(first, rows):
        items = (_ITEMS * random.random(rows) ** 3).astype(np.int32)
        follows = np.flatnonzero(random.random(rows // 2) < 0.6) * 2
        items[follows + 1] = (items[follows] + 1) % _ITEMS
        return {
            "tid": np.arange(first, first + rows) // size,
            "item": words(_ITEMS).take(items) if table.levels else items,
        }

    table.fill("lines", part)
    table.con.execute("CREATE TABLE carts AS SELECT list(item) AS items FROM lines GROUP BY tid")


def make_series(table):
    """`series` has one long series, or on a wide shape many short ones. With texts, a text tells them apart."""
    random, steps = np.random.default_rng(1), SHORT_STEPS if table.wide else table.rows

    def part(first, rows):
        series, step = np.divmod(np.arange(first, first + rows), steps)
        noise = np.convolve(random.standard_normal(rows + 19), 0.7 ** np.arange(20), "valid")
        value = 100 + 20 * step / steps + 5 * np.sin(2 * np.pi * step / PERIOD) + noise
        return {"id": words(series[-1] + 1).take(series) if table.levels else series, "step": step, "value": value}

    table.fill("series", part)
