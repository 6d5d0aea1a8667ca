"""Reads Linux's small files, without letting go of the GIL between opening and closing one.

A descriptor is shared with the user's code, which may close it and open another file under its
number. It cannot do both while we have the GIL. Each hand-over would also stall a busy cell.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, tee
from typing import Any

FIRST_SIZE = 4096
GLOB_NOSORT = 4
READ_ONLY = os.O_RDONLY | getattr(os, "O_CLOEXEC", 0)

# Of a descriptor. Between Python's own instructions, another thread could run.
_is_open = (-1).__ne__


class GlobResult(ctypes.Structure):
    _fields_ = (
        ("count", ctypes.c_size_t),
        ("paths", ctypes.POINTER(ctypes.c_char_p)),
        ("unused", ctypes.c_void_p * 16),
    )


@functools.cache
def libc() -> Any:
    """None except on Linux. Its functions keep the GIL."""
    platform: str = sys.platform
    if platform != "linux":
        return None
    library = ctypes.PyDLL(None, use_errno=True)
    stream, size = ctypes.c_void_p, ctypes.c_size_t
    library.fopen.restype, library.fread.restype = stream, size
    library.fread.argtypes, library.fclose.argtypes = (
        (ctypes.c_char_p, size, size, stream),
        [stream],
    )
    return library


def _encoded(path: str) -> bytes:
    if "\0" in path:
        raise ValueError("embedded null byte")
    return path.encode("utf-8", "surrogateescape")


def _failure(path: str) -> OSError:
    number = ctypes.get_errno()
    return OSError(number, os.strerror(number), path)


def read_file(path: str, *, takes_long: bool = False) -> bytes:
    """A file that `takes_long` is read without the GIL, since the cell would have to wait."""
    c = libc()
    if takes_long or c is None:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    size = FIRST_SIZE
    while True:
        buffer = (ctypes.c_char * size)()
        # Iterators make the three calls one step, which no thread and no interrupt can split.
        to_read, to_close = tee(filter(None, map(c.fopen, [_encoded(path)], [b"re"])))
        reading = map(c.fread, [buffer], [1], [size], to_read)
        for count, _ in zip(reading, map(c.fclose, to_close)):
            if count < size:
                return ctypes.string_at(buffer, count)
            size *= 8
            break
        else:
            raise _failure(path)


def read_at_once(path: str, then: Iterable[object] = ()) -> bytes:
    """A third quicker, but only for a file that gives all it has to one `read`, as a status does.

    A step of `then` follows the reading before any other thread can run.
    """
    c = libc()
    if c is None:
        return read_file(path)
    size = FIRST_SIZE
    while True:
        buffer = (ctypes.c_char * size)()
        to_read, to_close = tee(filter(_is_open, map(c.open, [_encoded(path)], [READ_ONLY])))
        reading = map(c.read, to_read, [buffer], [size])
        for count, _, _ in zip(reading, map(c.close, to_close), chain(then, [None])):
            if count < size:
                return bytes(buffer)[: max(count, 0)]
            size *= 8
            break
        else:
            raise _failure(path)


def writing(path: str, data: bytes) -> Iterator[tuple[int, int]]:
    """Its one step writes the file, and gives the count of bytes first. Creates no file."""
    c = libc()
    to_write, to_close = tee(map(c.open, [_encoded(path)], [os.O_WRONLY | os.O_CLOEXEC]))
    return zip(map(c.write, to_write, [data], [len(data)]), map(c.close, to_close))


def numbers_in(folder: str) -> list[int]:
    """The names that are numbers, such as a process's threads. None if the folder is gone."""
    c, found = libc(), GlobResult()
    if c.glob(_encoded(f"{folder}/[0-9]*"), GLOB_NOSORT, None, ctypes.byref(found)) != 0:
        return []
    try:
        return [int(path.rpartition(b"/")[2]) for path in found.paths[: found.count]]
    finally:
        c.globfree(ctypes.byref(found))
