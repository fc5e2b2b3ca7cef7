"""From a table to the arrays that peers want: float32, with texts made codes by ENUM types that cost them nothing."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse
from threadpoolctl import ThreadpoolController

_BATCH_ROWS = 1 << 15
_MOST_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 6  # of a matrix, which a fit will copy


class Fitted(NamedTuple):
    estimator: object
    layout: object  # codes, one_hot or dense


def _query(table, source, *more):
    numbers = (f"x{i}::FLOAT" for i in range(table.numbers))
    texts = (f"enum_code(c{i}::levels{i})::FLOAT" for i in range(len(table.levels)))
    return table.con.sql(f"SELECT {', '.join([*numbers, *texts, *more])} FROM {source}")


def _matrix(batch):
    return batch.to_tensor(row_major=True).to_numpy()


def read(table, target=None, sample=None, order="F", source=None):
    """The numbers and codes of all rows or of a sample, and the target."""
    source, width = source or table.source, table.numbers + len(table.levels)
    [(rows,)] = table.con.execute(f"SELECT count(*) FROM {source}").fetchall()
    if sample:
        source, rows = f"{source} WHERE rowid % {rows // sample} = 0 LIMIT {sample}", sample
    x, y, first = np.empty((rows, width), np.float32, order), np.empty(rows, np.float32), 0
    for batch in _query(table, source, f"{target or 0}::FLOAT").to_arrow_reader(_BATCH_ROWS):
        own, first = slice(first, first + len(batch)), first + len(batch)
        y[own] = batch[width].to_numpy()
        if order == "C":
            x[own] = _matrix(batch.select(range(width)))
        else:
            for out, column in zip(x.T, batch.columns, strict=False):
                out[own] = column.to_numpy()
    return x, y.astype(np.int32) if target == "y" else y if target else None


def codes(_table, x):
    return x


def places(table, x):
    """Each code's place among all the texts' values."""
    return x[:, table.numbers :].astype(np.int32) + np.cumsum([0, *table.levels], dtype=np.int32)[:-1]


def one_hot(table, x):
    """Sparse, if there are texts."""
    if not table.levels:
        return x
    columns = np.tile(np.arange(x.shape[1], dtype=np.int32), (len(x), 1))
    columns[:, table.numbers :] = table.numbers + places(table, x)
    values = np.ones(x.shape, np.float32)
    values[:, : table.numbers] = x[:, : table.numbers]
    starts = np.arange(0, x.size + 1, x.shape[1], np.int32)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(x), table.numbers + sum(table.levels)))


def dense(table, x):
    if 4 * len(x) * (table.numbers + sum(table.levels)) > _MOST_BYTES:
        raise MemoryError("the one-hot matrix would not fit")
    return one_hot(table, x).toarray() if table.levels else x


@cache
def _pools():
    return ThreadpoolController()


def scored(table, model, method, source):
    """Each batch's results. An estimator without `threads` of its own gets a batch on each core."""
    score = partial(method, model.estimator) if callable(method) else getattr(model.estimator, method)

    def work(batch):
        return score(model.layout(table, _matrix(batch)))

    if getattr(model.estimator, "threads", False):
        return [work(batch) for batch in _query(table, source).to_arrow_reader(_BATCH_ROWS)]
    rows = 2048 if model.layout is dense else _BATCH_ROWS
    with _pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            return list(pool.map(work, _query(table, source).to_arrow_reader(rows)))
        finally:
            pool.shutdown(cancel_futures=True)


def item_lists(con):
    """The baskets of `lines`, by the quickest route found to Python lists."""
    lists = con.sql("SELECT list(item) FROM lines GROUP BY tid").to_arrow_table()[0].combine_chunks()
    if lists.type.value_type == pa.string():
        items = lists.values.dictionary_encode().indices.to_numpy().tolist()
    else:
        items = lists.values.to_numpy().tolist()
    return [items[start:stop] for start, stop in pairwise(lists.offsets.to_numpy().tolist())]
