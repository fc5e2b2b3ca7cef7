"""Rows for the tests of spilling and of clusters, and a way to compare the models that come of them."""

import numpy as np
import pyarrow as pa
from support import rows

from sqlmine.catalog.schema import MODELS


def mixed(count):
    """Numbers and categories with gaps, two sets of classes, a quantity and weights."""
    return f"""
        SELECT (hash(i, 1) % 100000) / 1000.0 + (hash(i, 7) % 1000) / 1e7 AS a,
               if(hash(i, 2) % 10 = 0, NULL, (hash(i, 3) % 50)::INTEGER) AS b,
               nullif('c' || hash(i, 4) % 12, 'c0') AS c,
               (hash(i, 5) % 1000)::DOUBLE / 100 AS d,
               (a + 30 * (c < 'c4')::INTEGER + hash(i, 6) % 40 > 85) IS TRUE AS yes,
               ['low', 'middle', 'high'][1 + ((d + hash(i, 8) % 3) // 4)::INTEGER % 3] AS band,
               round(a / 10 + coalesce(b, 60) * d / 50 + hash(i, 9) % 3) AS amount,
               0.5 + hash(i, 10) % 4 / 3 AS w
        FROM range({count}) AS numbers(i)"""


FEATURES = ["a", "b", "c", "d"]
# Ninety daily series in no order, with gaps, repeated days and rows without a day.
SERIES = """
    SELECT 'shop ' || i % 90 AS shop,
           if(i % 997 > 0, DATE '2020-01-01' + (i // 90 - (i % 53 = 0)::INTEGER)::INTEGER, NULL) AS day,
           sin(i // 90 / 3) * (i % 90) + hash(i) % 5 AS sold
    FROM range(90, 5490) t(i) ORDER BY hash(i, 1)"""


def stored(con, name):
    """Every stored row of a model, but for when and from what it was trained."""
    table = con.sql(f"FROM export_model('{name}')").to_arrow_table()
    varying = [f"{MODELS.name}_{column}" for column in ("trained_at", "seconds", "source", "options", "notes")]
    return table.drop_columns([name for name in varying if name in table.column_names])


def assert_same_model(con, one, other, tolerance=0.0):
    for name, *columns in zip(
        *((t := stored(con, one)).column_names, t.columns, stored(con, other).columns), strict=True
    ):
        ours, theirs = map(_leaves, columns)
        if pa.types.is_floating(ours.type):
            ours, theirs = (each.to_numpy(zero_copy_only=False) for each in (ours, theirs))
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, err_msg=name)
        else:
            assert ours.equals(theirs), name
    counts = "SELECT training_rows, holdout_rows FROM mining.models WHERE name = ? AND active"
    assert rows(con, counts, one) == rows(con, counts, other)


def _leaves(column):
    array = column.combine_chunks()
    while pa.types.is_nested(array.type):
        array = array.items if pa.types.is_map(array.type) else array.flatten()
    return array
