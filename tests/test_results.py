"""How a table function's rows get into SQL."""

import numpy as np
import pyarrow as pa
import pytest
from support import rows

from sqlmine.functions.jobs import answer


def serve(monkeypatch, schema, table):
    monkeypatch.setattr(
        "sqlmine.functions.series.forecasting.series_summary",
        lambda statement, model: answer(statement, schema, lambda: table),
    )


def answering(monkeypatch, count):
    """Makes series_summary give so many rows of every kind of column, and returns them."""
    numbers = np.arange(count)
    lacking = numbers % 7 == 3
    texts = pa.array(numbers, mask=lacking).cast(pa.string())
    columns = {"i": numbers, "x": pa.array(numbers / 3, mask=lacking), "odd": pa.array(numbers % 3 == 1, mask=lacking)}
    columns |= {"text": texts, "list": pa.ListArray.from_arrays(np.arange(count + 1) // 2, texts)}
    table = pa.table(columns | {"coded": texts})
    coded = pa.table(columns | {"coded": texts.dictionary_encode()})
    serve(monkeypatch, table.schema, coded)
    return table


@pytest.mark.parametrize("count", [0, 1, 16, 17, 2048 * 16 + 21])
def test_every_cell_arrives_in_its_row(con, monkeypatch, count):
    table = answering(monkeypatch, count)
    assert con.sql("FROM series_summary('m')").to_arrow_table().cast(table.schema).equals(table)


def test_text_may_lie_more_than_2_gb_into_its_column(con, monkeypatch):
    letters = np.zeros(2**31 + 5, np.uint8)  # which takes memory only where it is written
    letters[-5:] = list(b"hello")
    texts = pa.LargeStringArray.from_buffers(2, pa.py_buffer(2**31 + np.array([0, 2, 5])), pa.py_buffer(letters))
    serve(monkeypatch, pa.schema({"text": pa.string()}), pa.table({"text": texts}))
    assert rows(con, "FROM series_summary('m')") == [("he",), ("llo",)]


def test_each_row_of_a_correlated_subquery_gets_the_whole_result(con, monkeypatch):
    answering(monkeypatch, 40)
    asked = "SELECT k, (SELECT sum(i) FROM series_summary('m') WHERE i >= k) FROM range(0, 40, 9) t(k) ORDER BY k"
    assert rows(con, asked) == [(k, sum(range(k, 40))) for k in range(0, 40, 9)]
