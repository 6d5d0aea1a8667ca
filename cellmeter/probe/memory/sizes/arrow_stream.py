"""Finds the buffers of a flat column through Arrow's C stream interface, without pyarrow."""

from __future__ import annotations

import ctypes
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any

from .contents import Block

# By the interface's format strings: numbers, dates, timestamps, durations and string views.
BITS = {
    "b": 1,
    **dict.fromkeys("cC", 8),
    **dict.fromkeys("sSe", 16),
    **dict.fromkeys(("i", "I", "f", "tdD"), 32),
    **dict.fromkeys(("l", "L", "g", "tsm", "tsu", "tsn", "tDm", "tDu", "tDn"), 64),
    **dict.fromkeys(("vu", "vz"), 128),
}
MOST_BUFFERS = 2000

_Fill = CFUNCTYPE(c_int, c_void_p, c_void_p)
_Release = CFUNCTYPE(None, c_void_p)
_TAIL: list[tuple[str, Any]] = [
    ("children", c_void_p),
    ("dictionary", c_void_p),
    ("release", _Release),
    ("own", c_void_p),
]
# A prototype of our own, since the attributes of `pythonapi` are shared with the user's code.
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Stream(ctypes.Structure):
    _fields_ = (("get_schema", _Fill), ("get_next", _Fill))


class _Schema(ctypes.Structure):
    _fields_ = (
        ("format", c_char_p),
        *((name, c_void_p) for name in ("name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *_TAIL,
    )


class _Array(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
        ("buffers", POINTER(c_void_p)),
        *_TAIL,
    )


def _bits_an_item(address: int) -> int | None:
    schema = _Schema()
    if _Stream.from_address(address).get_schema(address, byref(schema)):
        return None
    try:
        return None if schema.dictionary else BITS.get(schema.format[:3].decode())
    finally:
        schema.release(byref(schema))


def _blocks(chunk: _Array, bits: int) -> list[Block]:
    items = chunk.offset + chunk.length
    sizes = [(items + 7) // 8, (items * bits + 7) // 8]
    if chunk.n_buffers > 3:  # long strings, and last the sizes of their buffers
        last = ctypes.cast(chunk.buffers[chunk.n_buffers - 1], POINTER(c_int64))
        sizes += last[: chunk.n_buffers - 3]
    addresses = chunk.buffers[: chunk.n_buffers]
    return [Block("cpu", address, size) for address, size in zip(addresses, sizes) if address]


def stream_blocks(capsule: object) -> list[Block] | None:
    """None for a nested or encoded column, which an export may copy, or one in too many pieces."""
    address = _capsule_pointer(capsule, b"arrow_array_stream")
    bits = _bits_an_item(address)
    blocks: list[Block] = []
    while bits:
        chunk = _Array()
        if _Stream.from_address(address).get_next(address, byref(chunk)):
            break
        if not chunk.release:
            return blocks
        try:
            if len(blocks) + chunk.n_buffers > MOST_BUFFERS:
                break
            blocks += _blocks(chunk, bits)
        finally:
            chunk.release(byref(chunk))
    return None
