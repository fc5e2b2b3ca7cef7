"""Between DuckDB's data chunks and Arrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import addressof, byref, c_uint32, c_void_p
from functools import cache

import pyarrow as pa

from sqlmine.hosts.capi.api import api, check, destroy, owned, pointers, texts

_ArrowStruct = c_void_p * 10  # room for a struct ArrowArray or ArrowSchema


class Converter:
    """Works with one connection's Arrow settings. Its calls keep the GIL, so threads can share it."""

    def __init__(self, connection: c_void_p) -> None:
        self._connection, self._options = connection, c_void_p()
        api.connection_get_arrow_options(connection, byref(self._options))

    def close(self) -> None:
        """From now on DuckDB refuses each conversion, as its handles are NULL."""
        api.destroy_arrow_options(byref(self._options))
        api.disconnect(byref(self._connection))

    def schema(self, types: list[int], names: list[str]) -> pa.Schema:
        exported = _ArrowStruct()
        check(api.to_arrow_schema(self._options, pointers(types), texts(names), len(types), exported))
        return pa.Schema._import_from_c(addressof(exported))

    def schema_of(self, chunk: int) -> pa.Schema:
        with column_types(chunk) as types:
            return self.schema(types, [str(number) for number in range(len(types))])

    def batch(self, chunk: int, schema: pa.Schema) -> pa.RecordBatch:
        exported = _ArrowStruct()
        check(api.data_chunk_to_arrow(self._options, chunk, exported))
        return pa.RecordBatch._import_from_c(addressof(exported), schema)

    @contextmanager
    def chunk(self, batch: pa.RecordBatch) -> Iterator[c_void_p]:
        """The chunk may point into the batch's memory, which is why it ends with the block."""
        with owned(api.destroy_arrow_converted_schema) as converted, owned(api.destroy_data_chunk) as chunk:
            array, schema = _ArrowStruct(), _ArrowStruct()
            batch._export_to_c(addressof(array), addressof(schema))
            check(api.schema_from_arrow(self._connection, schema, byref(converted)))
            check(api.data_chunk_from_arrow(self._connection, array, converted, byref(chunk)))
            pa.Schema._import_from_c(addressof(schema))  # which frees it: DuckDB takes over the array only
            yield chunk

    def fill(self, vector: int, values: pa.Array) -> None:
        """Copy values into a vector of the same type."""
        count = len(values)
        with self.chunk(pa.RecordBatch.from_arrays([values], ["0"])) as chunk:
            every = _first_rows(1 << count.bit_length())
            api.vector_copy_sel(api.data_chunk_get_vector(chunk, 0), vector, every, count, 0, 0)


@cache
def _first_rows(count: int) -> int:
    selection = api.create_selection_vector(count)
    (c_uint32 * count).from_address(api.selection_vector_get_data_ptr(selection))[:] = list(range(count))
    return selection


@contextmanager
def column_types(chunk: int | c_void_p) -> Iterator[list[int]]:
    columns = range(api.data_chunk_get_column_count(chunk))
    types = [api.vector_get_column_type(api.data_chunk_get_vector(chunk, column)) for column in columns]
    try:
        yield types
    finally:
        destroy(api.destroy_logical_type, *types)
