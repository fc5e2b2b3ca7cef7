"""The functions of DuckDB's stable C API that sqlmine calls, from the table that DuckDB hands to an extension."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, PYFUNCTYPE, byref, c_bool, c_char_p, c_double, c_int, c_int64, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

from sqlmine.catalog.cursor import query_error
from sqlmine.hosts.capi.build import API_VERSION

ANY_TYPE = 34


class Result(ctypes.Structure):
    _fields_ = (("opaque", c_void_p * 6),)


class Access(ctypes.Structure):
    _fields_ = (
        ("set_error", c_void_p),
        ("get_database", CFUNCTYPE(ctypes.POINTER(c_void_p), c_void_p)),
        ("get_api", CFUNCTYPE(ctypes.POINTER(c_void_p), c_void_p, c_char_p)),
    )


_TYPES = {
    "-": None, "p": c_void_p, "s": c_char_p, "n": c_uint64, "i": c_int, "l": c_int64, "d": c_double, "b": c_bool,
    "r": Result,
}  # fmt: skip

# Each function's place in duckdb_extension.h's duckdb_ext_api_v1, and the types of its result and its parameters.
_WAITING = {  # these may take long, or call back from another thread, so they let go of the GIL
    "connect": (3, "i pp"),
    "disconnect": (6, "- p"),
    "query": (13, "i psp"),
    "destroy_result": (14, "- p"),
    "destroy_prepare": (47, "- p"),
    "execute_prepared": (80, "i pp"),
    "extract_statements": (81, "n psp"),
    "prepare_extracted_statement": (82, "i ppnp"),
    "register_scalar_function": (219, "i pp"),
    "appender_close": (287, "i p"),
    "appender_destroy": (288, "i p"),
    "append_data_chunk": (291, "i pp"),
    "fetch_chunk": (306, "p r"),
}
_BRIEF = {  # handing the GIL over would cost more than these do
    "column_name": (15, "s pn"),
    "column_logical_type": (18, "p pn"),
    "column_count": (19, "n p"),
    "result_error": (21, "s p"),
    "prepare_error": (48, "s p"),
    "bind_value": (55, "i pnp"),
    "extract_statements_error": (83, "s p"),
    "destroy_extracted": (84, "- p"),
    "destroy_value": (92, "- p"),
    "create_varchar_length": (94, "p sn"),
    "create_bool": (95, "p b"),
    "create_int64": (103, "p l"),
    "create_double": (107, "p d"),
    "get_value_type": (136, "p p"),
    "create_list_value": (144, "p ppn"),
    "create_null_value": (150, "p "),
    "create_logical_type": (156, "p i"),
    "destroy_logical_type": (184, "- p"),
    "destroy_data_chunk": (187, "- p"),
    "data_chunk_get_column_count": (189, "n p"),
    "data_chunk_get_vector": (190, "p pn"),
    "vector_get_column_type": (193, "p p"),
    "create_scalar_function": (209, "p "),
    "destroy_scalar_function": (210, "- p"),
    "scalar_function_set_name": (211, "- ps"),
    "scalar_function_set_varargs": (212, "- pp"),
    "scalar_function_set_special_handling": (213, "- p"),
    "scalar_function_set_volatile": (214, "- p"),
    "scalar_function_add_parameter": (215, "- pp"),
    "scalar_function_set_return_type": (216, "- pp"),
    "scalar_function_set_function": (218, "- pp"),
    "scalar_function_set_error": (221, "- ps"),
    "appender_error": (285, "s p"),
    "appender_create_query": (409, "i psnpspp"),
    "to_arrow_schema": (411, "p pppnp"),
    "data_chunk_to_arrow": (412, "p ppp"),
    "schema_from_arrow": (413, "p ppp"),
    "data_chunk_from_arrow": (414, "p pppp"),
    "destroy_arrow_converted_schema": (415, "- p"),
    "destroy_error_data": (469, "- p"),
    "error_data_message": (471, "s p"),
    "connection_get_arrow_options": (504, "- pp"),
    "destroy_arrow_options": (505, "- p"),
    "scalar_function_set_bind": (511, "- pp"),
    "scalar_function_set_bind_data": (514, "- ppp"),
    "scalar_function_set_bind_data_copy": (519, "- pp"),
    "create_selection_vector": (541, "p n"),
    "selection_vector_get_data_ptr": (543, "p p"),
    "vector_copy_sel": (544, "- pppnnn"),
}

api: Any = SimpleNamespace()


def bind_api(access: Access, info: int) -> None:
    table = access.get_api(info, API_VERSION.encode())
    for prototype, functions in ((CFUNCTYPE, _WAITING), (PYFUNCTYPE, _BRIEF)):
        for name, (place, types) in functions.items():
            signature: list[Any] = [_TYPES[letter] for letter in types.replace(" ", "")]
            setattr(api, name, prototype(*signature)(table[place]))


def destroy(destructor: Callable[..., Any], *handles: int | None) -> None:
    for handle in handles:
        destructor(byref(c_void_p(handle)))


@contextmanager
def owned(destructor: Callable[..., Any], handle: int | None = None) -> Iterator[c_void_p]:
    """A handle that is destroyed after the block. Without one, it is a place for DuckDB to put one."""
    place = c_void_p(handle)
    try:
        yield place
    finally:
        destructor(byref(place))


def check(error: int | None) -> None:
    """For the functions that answer with a duckdb_error_data, or with NULL if all went well."""
    if error:
        with owned(api.destroy_error_data, error):
            raise refusal(api.error_data_message(error))


def refusal(message: bytes | None) -> Exception:
    return query_error((message or b"DuckDB gave no reason").decode(errors="replace"))


def pointers(handles: list[int]) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(handles))(*handles)


def texts(names: list[str]) -> ctypes.Array[c_char_p]:
    return (c_char_p * len(names))(*(name.encode() for name in names))
