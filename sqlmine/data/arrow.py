"""Kernels that read Arrow columns in place, through the C data interface, and the arrays that suit them."""

import ctypes
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.data.kernels import brief_kernel, helper, kernel, pointer, scramble

UNKNOWN, UNSEEN = -1, -2  # the codes of a missing category, and of one that the vocabulary lacks

# How a column stores its numbers.
(F64, F32, I64, I32, I16, I8, U64, U32, U16, U8, BITS, DAYS, TICKS) = range(13)
_STORAGE = {
    pa.float64(): F64, pa.float32(): F32, pa.bool_(): BITS, pa.date32(): DAYS,
    pa.int64(): I64, pa.int32(): I32, pa.int16(): I16, pa.int8(): I8,
    pa.uint64(): U64, pa.uint32(): U32, pa.uint16(): U16, pa.uint8(): U8,
}  # fmt: skip
_TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# How it stores its texts: in full, or as indices into a dictionary.
SPELLED = -1
TEXT_STORAGE = {pa.string(): SPELLED} | {
    pa.dictionary(indices, pa.string()): _STORAGE[indices] for indices in (pa.int32(), pa.int16(), pa.int8())
}

_FEW = 128
_BRIEF = 100_000  # numbers that are read in the time that it takes to hand the GIL over

# The 64-bit fields of struct ArrowArray.
_LENGTH, _NULL_COUNT, _OFFSET, _BUFFERS, _CHILDREN, _DICTIONARY = 0, 1, 2, 5, 6, 7

_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _exported(array: pa.Array | pa.RecordBatch) -> tuple[int, Any]:
    """The address of an array's struct ArrowArray, and the object that keeps it valid."""
    capsule = array.__arrow_c_array__()[1]
    return _capsule_address(capsule, b"arrow_array"), capsule


def storage(arrow_type: pa.DataType) -> tuple[int, int] | None:
    """How `read_columns` reads a type, and its ticks in a second; None if it cannot."""
    if pa.types.is_timestamp(arrow_type) or pa.types.is_time64(arrow_type):
        return TICKS, _TICKS_IN_A_SECOND[arrow_type.unit]
    return (_STORAGE[arrow_type], 1) if arrow_type in _STORAGE else None


def plain(array: pa.Array) -> pa.Array:
    """The same values in the type that DuckDB's default Arrow settings would give."""
    if isinstance(array.type, pa.Bool8Type):
        return array.storage.cast(pa.bool_())
    if pa.types.is_large_string(array.type) or pa.types.is_string_view(array.type):
        return array.cast(pa.string())
    return array


def decoded(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def spelled(array: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Texts among which are all of an array's values, followed by a NULL, and each row's position among them."""
    array = plain(array)
    if len(array) and not array.null_count and (pa.types.is_integer(array.type) or array.type == pa.bool_()):
        values = array.to_numpy(zero_copy_only=False)
        if values.min() >= 0 and (highest := int(values.max())) < _FEW:  # as classes mostly are: no need to hash
            texts = pa.array([*range(highest + 1), None], pa.int64()).cast(array.type, safe=False).cast(pa.string())
            return texts, values.astype(np.intp)
    encoded = array.dictionary_encode()
    texts = pa.concat_arrays([encoded.dictionary.cast(pa.string()), pa.nulls(1, pa.string())])
    indices = encoded.indices
    return texts, (indices.fill_null(len(texts) - 1) if indices.null_count else indices).to_numpy()


def fingerprints(texts: pa.Array) -> np.ndarray:
    """A 64-bit hash of each text, the same on every machine. A NULL's hash means nothing."""
    address, _alive = _exported(texts)
    hashes = np.empty(len(texts), np.uint64)
    _hash_texts(address, hashes)
    return hashes


def read_columns(
    rows: pa.StructArray,
    numeric: np.ndarray,
    textual: np.ndarray,
    tables: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> bool:
    """Fill rows of `numbers` and `codes` from the children of a struct array. Says whether some text was UNSEEN.

    A row of `numeric` is (child, row of `numbers`, storage, ticks in a second).
    A row of `textual` is (child, row of `codes`, start and end of its hash table in `tables`, storage).
    """
    address, _alive = _exported(rows)
    sizes = [len(rows.field(child).dictionary) for child, *_, stored in textual.tolist() if stored != SPELLED]
    read = _read_briefly if numbers.size + 8 * codes.size < _BRIEF else _read_children
    return read(address, numeric, textual, tables, np.empty(max(sizes, default=0), np.int32), numbers, codes)


def find_codes(texts: pa.Array, table: np.ndarray) -> tuple[np.ndarray, bool]:
    """Each text's code in a hash table, and whether some were UNSEEN."""
    address, _alive = _exported(texts)
    codes = np.empty(len(texts), np.int32)
    return codes, _find_codes(address, table, codes)


def from_numpy(values: np.ndarray) -> pa.Array:
    """Like `pa.array`, without letting go of the GIL."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


@brief_kernel
def _read_briefly(*arguments: Any) -> bool:
    return _read_children(*arguments)


@brief_kernel
def _find_codes(array: int, table: np.ndarray, codes: np.ndarray) -> bool:
    return _read_codes(array, np.int64(0), table, codes)


@kernel
def _read_children(
    struct: int,
    numeric: np.ndarray,
    textual: np.ndarray,
    tables: np.ndarray,
    scratch: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> bool:
    fields = pointer(struct, np.int64)
    children = pointer(fields[_CHILDREN], np.int64)
    for i in range(len(numeric)):
        _read_numbers(children[numeric[i, 0]], fields[_OFFSET], numeric[i, 2], numeric[i, 3], numbers[numeric[i, 1]])
    unseen = False
    for i in range(len(textual)):
        child, out, table = children[textual[i, 0]], codes[textual[i, 1]], tables[textual[i, 2] : textual[i, 3]]
        if textual[i, 4] == SPELLED:
            unseen |= _read_codes(child, fields[_OFFSET], table, out)
        else:
            dictionary = pointer(child, np.int64)[_DICTIONARY]
            _read_codes(dictionary, np.int64(0), table, scratch[: pointer(dictionary, np.int64)[_LENGTH]])
            unseen |= _read_indices(child, fields[_OFFSET], textual[i, 4], scratch, out)
    return unseen


@kernel
def fill_table(hashes: np.ndarray, codes: np.ndarray, table: np.ndarray) -> None:
    """Fill an open-addressing table of (hash, code) rows. Its size is a power of two; it starts as all UNSEEN."""
    for i in range(len(hashes)):
        slot = _slot(table, hashes[i])
        table[slot, 0], table[slot, 1] = np.int64(hashes[i]), codes[i]


@helper
def _slot(table: np.ndarray, text_hash: np.uint64) -> int:
    mask, wanted = len(table) - 1, np.int64(text_hash)
    slot = wanted & mask
    while table[slot, 0] != wanted and table[slot, 1] != UNSEEN:
        slot = (slot + 1) & mask
    return int(slot)


@helper
def _read_numbers(array: int, first: int, stored: int, ticks: int, out: np.ndarray) -> None:
    fields = pointer(array, np.int64)
    first += fields[_OFFSET]
    data = pointer(fields[_BUFFERS], np.int64)[1]
    if stored == F64:
        _widen(pointer(data, np.float64), first, out)
    elif stored == F32:
        _widen(pointer(data, np.float32), first, out)
    elif stored == I64:
        _widen(pointer(data, np.int64), first, out)
    elif stored == I32:
        _widen(pointer(data, np.int32), first, out)
    elif stored == I16:
        _widen(pointer(data, np.int16), first, out)
    elif stored == I8:
        _widen(pointer(data, np.int8), first, out)
    elif stored == U64:
        _widen(pointer(data, np.uint64), first, out)
    elif stored == U32:
        _widen(pointer(data, np.uint32), first, out)
    elif stored == U16:
        _widen(pointer(data, np.uint16), first, out)
    elif stored == U8:
        _widen(pointer(data, np.uint8), first, out)
    elif stored == BITS:
        for i in range(len(out)):
            out[i] = _bit(data, first + i)
    elif stored == DAYS:  # DuckDB's infinite dates and timestamps are the largest integers
        for i in range(len(out)):
            days = pointer(data, np.int32)[first + i]
            out[i] = days * 86400.0 if abs(days) < 2**31 - 1 else np.nan
    else:
        for i in range(len(out)):
            count = pointer(data, np.int64)[first + i]
            out[i] = count / ticks if abs(count) < 2**63 - 1 else np.nan
    if fields[_NULL_COUNT]:
        valid = pointer(fields[_BUFFERS], np.int64)[0]
        for i in range(len(out)):
            out[i] = out[i] if _bit(valid, first + i) else np.nan


@helper
def _widen(values: Any, first: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        value = np.float64(values[first + i])
        out[i] = value if abs(value) < np.inf else np.nan


@helper
def _bit(bitmap: int, index: int) -> int:
    return (pointer(bitmap, np.uint8)[index >> 3] >> (index & 7)) & 1


@helper
def _read_codes(array: int, first: int, table: np.ndarray, out: np.ndarray) -> bool:
    fields = pointer(array, np.int64)
    first += fields[_OFFSET]
    buffers = pointer(fields[_BUFFERS], np.int64)
    valid, offsets, data = buffers[0] if fields[_NULL_COUNT] else 0, pointer(buffers[1], np.int32), buffers[2]
    end = data + offsets[first + len(out)]
    unseen = False
    for i in range(len(out)):
        code = UNKNOWN
        if not valid or _bit(valid, first + i):
            code = table[_slot(table, _hash(data + offsets[first + i], data + offsets[first + i + 1], end)), 1]
        out[i] = code
        unseen |= code == UNSEEN
    return unseen


@helper
def _read_indices(array: int, first: int, stored: int, codes: np.ndarray, out: np.ndarray) -> bool:
    """`codes` are those of the array's dictionary."""
    fields = pointer(array, np.int64)
    first += fields[_OFFSET]
    buffers = pointer(fields[_BUFFERS], np.int64)
    valid, data, unseen = buffers[0] if fields[_NULL_COUNT] else 0, buffers[1], False
    for i in range(len(out)):
        code = UNKNOWN
        if not valid or _bit(valid, first + i):
            if stored == I32:
                code = codes[pointer(data, np.uint32)[first + i]]
            elif stored == I16:
                code = codes[pointer(data, np.uint16)[first + i]]
            else:
                code = codes[pointer(data, np.uint8)[first + i]]
        out[i] = code
        unseen |= code == UNSEEN
    return unseen


@kernel
def _hash_texts(array: int, out: np.ndarray) -> None:
    fields = pointer(array, np.int64)
    first = fields[_OFFSET]
    buffers = pointer(fields[_BUFFERS], np.int64)
    offsets, data = pointer(buffers[1], np.int32), buffers[2]
    for i in range(len(out)):
        out[i] = _hash(data + offsets[first + i], data + offsets[first + i + 1], data + offsets[first + len(out)])


@helper
def _hash(start: int, stop: int, end: int) -> np.uint64:
    """Hash the bytes from `start` to `stop`, eight at a time. Nothing at or past `end` is touched."""
    state = np.uint64(stop - start + 1) * np.uint64(0x9E3779B97F4A7C15)
    while stop - start >= 8:
        state = scramble(state ^ pointer(start, np.uint64)[0])
        start += 8
    if end - start >= 8:
        rest = pointer(start, np.uint64)[0] & ((np.uint64(1) << np.uint64(8 * (stop - start))) - np.uint64(1))
    else:
        rest = np.uint64(0)
        for i in range(stop - start):
            rest |= np.uint64(pointer(start, np.uint8)[i]) << np.uint64(8 * i)
    return scramble(state ^ rest)
