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
        self._table = table.select(self._schema.names).cast(self._schema).combine_chunks()

    def columns_sql(self, statement: Statement, index: str) -> str:
        """The select list for the row whose number is in the column `index`."""

        def cell(name: str, kind: pa.DataType, part: Callable[[pa.Array], pa.Array]) -> str:
            if pa.types.is_map(kind):
                keys = cell(name, pa.list_(kind.key_type), lambda maps: _entries(maps, maps.keys))
                return f"map({keys}, {cell(name, pa.list_(kind.item_type), lambda maps: _entries(maps, maps.items))})"
            item = kind.value_type if pa.types.is_list(kind) else kind
            udf = "text" if item == pa.string() or pa.types.is_timestamp(item) else "number"
            handle = statement.handle(lambda rows: part(self._table[name].chunk(0).take(rows)))
            return f"sqlmine_{udf}{'s' * pa.types.is_list(kind)}({handle}, {index})"

        def column(field: pa.Field) -> str:
            kind = self._types.get(field.name) or sql_type(field.type)
            return f"{cell(field.name, field.type, lambda values: values)}::{kind} AS {quoted(field.name)}"

        return ", ".join(map(column, self._schema))


def _entries(maps: pa.MapArray, items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(maps.offsets, items, mask=maps.is_null())
