"""Registers UDFs through the C API."""

import ctypes
import threading
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_void_p
from functools import partial

import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.functions.udfs import Udf
from sqlmine.hosts.capi.api import ANY_TYPE, api, owned, refusal
from sqlmine.hosts.capi.chunks import Converter
from sqlmine.hosts.capi.cursor import Cursor

_callbacks: list[object] = []  # DuckDB may call one for as long as the process lives
_thread = threading.local()


def callback(call: Callable[..., object], parameters: int, result: type[c_void_p] | None = None) -> object:
    """A C function of so many pointers."""
    _callbacks.append(CFUNCTYPE(result, *[c_void_p] * parameters)(call))
    return _callbacks[-1]


def add_function(cursor: Cursor, converter: Converter, udf: Udf, bind: object = None) -> None:
    with (
        owned(api.destroy_scalar_function, api.create_scalar_function()) as function,
        owned(api.destroy_logical_type, api.create_logical_type(ANY_TYPE)) as anything,
        cursor.types([udf.result, *(udf.parameters or [])]) as (result, *parameters),
    ):
        api.scalar_function_set_name(function, udf.name.encode())
        api.scalar_function_set_return_type(function, result)
        api.scalar_function_set_special_handling(function)
        for parameter in parameters:
            api.scalar_function_add_parameter(function, parameter)
        if udf.parameters is None:
            api.scalar_function_set_varargs(function, anything)
        if not udf.pure:
            api.scalar_function_set_volatile(function)
        api.scalar_function_set_bind(function, bind)
        [result_type] = converter.schema([result], ["result"]).types
        api.scalar_function_set_function(function, callback(partial(_execute, converter, udf, result_type), 3))
        if api.register_scalar_function(cursor.connection, function):
            raise refusal(None)


def _execute(converter: Converter, udf: Udf, result_type: pa.DataType, info: int, chunk: int, output: int) -> None:
    try:
        _keep_thread_state()
        batch = converter.batch(chunk, converter.schema_of(chunk))
        if udf.parameters is None:
            values = udf.call(*batch.columns)
        else:
            rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
            values = pa.array([udf.call(*row) for row in rows], result_type)
        if len(values) != len(batch):
            raise ValueError(f"{udf.name} gave {len(values)} values for {len(batch)} rows")
        converter.fill(output, _conformed(values, result_type))
    except BaseException as error:  # ctypes would only print it, and DuckDB would take garbage for the answer
        message = str(error) if isinstance(error, SqlmineError) else f"{type(error).__name__}: {error}"
        api.scalar_function_set_error(info, message.encode(errors="replace"))


def _conformed(values: pa.Array | pa.ChunkedArray, wanted: pa.DataType) -> pa.Array:
    """The Python client casts a UDF's answer to its declared type, and handlers count on that."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    return values if values.type == wanted else values.cast(wanted, safe=False)


def _keep_thread_state() -> None:
    """Python would build and destroy its state of one of DuckDB's threads for each batch, scratch arrays and all."""
    if not hasattr(_thread, "kept"):
        _thread.kept = ctypes.pythonapi.PyGILState_Ensure()
