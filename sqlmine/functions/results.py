"""Carries an Arrow table into SQL, a column at a time, through UDFs of a few fixed types."""

from collections.abc import Callable

import pyarrow as pa

from sqlmine.catalog.schema import sql_type
from sqlmine.functions.session import Statement
from sqlmine.sql import quoted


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

    def columns_sql(self, statement: Statement, index: str) -> str:
        """The select list for the row whose number is in the column `index`."""

        def column(field: pa.Field) -> str:
            cell = self._cell_sql(statement, index, field.name, field.type, lambda values: values)
            return f"{cell}::{self._types.get(field.name) or sql_type(field.type)} AS {quoted(field.name)}"

        return ", ".join(map(column, self._schema))

    def _cell_sql(
        self, statement: Statement, index: str, name: str, kind: pa.DataType, part: Callable[[pa.Array], pa.Array]
    ) -> str:
        if pa.types.is_map(kind):
            keys = self._cell_sql(statement, index, name, pa.list_(kind.key_type), lambda m: _entries(m, m.keys))
            items = self._cell_sql(statement, index, name, pa.list_(kind.item_type), lambda m: _entries(m, m.items))
            return f"map({keys}, {items})"
        item = kind.value_type if pa.types.is_list(kind) else kind
        udf = "text" if item == pa.string() or pa.types.is_timestamp(item) else "number"
        handle = statement.handle(lambda rows: part(self._cells(name, rows)))
        return f"sqlmine_{udf}{'s' * pa.types.is_list(kind)}({handle}, {index})"

    def _cells(self, name: str, rows: pa.Array) -> pa.Array:
        return self._table[name].chunk(0).take(rows).cast(self._schema.field(name).type)


def _entries(maps: pa.MapArray, items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(maps.offsets, items, mask=maps.is_null())
