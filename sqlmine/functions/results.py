"""Carries an Arrow table into SQL, a column at a time, through UDFs of a few fixed types."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from sqlmine.catalog.schema import sql_type
from sqlmine.functions.session import Statement
from sqlmine.sql import quoted

_PAGE = 16  # rows that travel as one list, since a call for each of DuckDB's batches would cost more than its cells


class Result:
    """`types` gives the SQL types of columns that travel as text, such as classes."""

    def __init__(self, schema: pa.Schema, types: dict[str, str]) -> None:
        self._schema, self._types = schema, types
        self._table = schema.empty_table()

    def __len__(self) -> int:
        return len(self._table)

    def fill(self, table: pa.Table) -> None:
        """Columns are cast a batch at a time, so text may stay dictionary-encoded, and may pass 2 GB."""
        self._table = table.select(self._schema.names).combine_chunks()

    def sql(self, statement: Statement, counting: str) -> str:
        """The rows, given a query whose column sqlmine_rows has their number."""

        def column(field: pa.Field) -> str:
            cell = self._cell_sql(statement, field.name, field.type, lambda values: values)
            return f"{cell}::{self._types.get(field.name) or sql_type(field.type)} AS {quoted(field.name)}"

        return f"""
            SELECT {", ".join(map(column, self._schema))}
            FROM (SELECT sqlmine_rows, unnest(range(0, sqlmine_rows, {_PAGE})) AS sqlmine_first FROM ({counting}))"""

    def _cell_sql(
        self, statement: Statement, name: str, kind: pa.DataType, part: Callable[[pa.Array], pa.Array]
    ) -> str:
        if pa.types.is_map(kind):
            keys = self._cell_sql(statement, name, pa.list_(kind.key_type), lambda m: _entries(m, m.keys))
            items = self._cell_sql(statement, name, pa.list_(kind.item_type), lambda m: _entries(m, m.items))
            return f"map({keys}, {items})"
        item = kind.value_type if pa.types.is_list(kind) else kind
        udf = "sqlmine_texts" if item == pa.string() or pa.types.is_timestamp(item) else "sqlmine_numbers"
        if not pa.types.is_list(kind):
            return f"unnest({udf}({statement.handle(partial(self._pages, name))}, sqlmine_first))"
        row = f"unnest(range(sqlmine_first, least(sqlmine_first + {_PAGE}, sqlmine_rows)))"
        return f"{udf}({statement.handle(lambda rows: part(self._cells(name, rows)))}, {row})"

    def _pages(self, name: str, firsts: pa.Array) -> pa.Array:
        """For each of some pages' first rows, a list of its cells. Outside a correlated subquery they are in a run."""
        pages = firsts.to_numpy() // _PAGE
        cells = self._cells(name, slice(pages.min() * _PAGE, (pages.max() + 1) * _PAGE))
        lists = pa.ListArray.from_arrays(np.append(np.arange(0, len(cells), _PAGE), len(cells)), cells)
        return lists if (np.diff(pages) == 1).all() else lists.take(pages - pages.min())

    def _cells(self, name: str, rows: pa.Array | slice) -> pa.Array:
        """A slice is copied: Arrow refuses to cast one that lies more than 2 GB into its column's text."""
        column = self._table[name].chunk(0)
        cells = pa.concat_arrays([column[rows]]) if isinstance(rows, slice) else column.take(rows)
        return cells.cast(self._schema.field(name).type)


def _entries(maps: pa.MapArray, items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(maps.offsets, items, mask=maps.is_null())
