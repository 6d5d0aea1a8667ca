"""A small file that the kernel maps, in which it tells the watcher what a running cell is doing.

A store there costs no system call, and can be read during a C call and after a kill. The server
makes the file, so a kernel that nobody watches writes only to its own memory.
"""

from __future__ import annotations

import contextlib
import json
import os
import struct
import zlib
from typing import Any, NamedTuple

SIZE = 8192
HEADER = struct.Struct("<IH")


class Slot(NamedTuple):
    """Holds a checksum, a length and JSON. Versions differ, so a slot never moves."""

    start: int
    end: int


# By run: the kernel's own peak so far, which a reset of the mark would hide from the watcher.
PEAKS = Slot(0, 1024)
# By run: the first and the last of the lines that are running, and their cell.
LINES = Slot(1024, 4096)
CARDS = Slot(4096, SIZE)


def path_beside(connection_file: str) -> str:
    """In a folder of its own, since `--existing` takes any file that has the kernel's id."""
    folder, name = os.path.split(connection_file)
    return os.path.join(folder, "cellmeter", f"{os.path.splitext(name)[0]}.slate")


def read_slot(contents: bytes, slot: Slot) -> Any:
    """None if the slot is empty, or was caught in the middle of a write."""
    data = contents[slot.start : slot.end]
    try:
        checksum, length = HEADER.unpack_from(data)
        text = data[HEADER.size : HEADER.size + length]
        return json.loads(text) if checksum == zlib.crc32(text) else None
    except (ValueError, RecursionError, struct.error):
        return None


class Slate:
    def __init__(self, path: str | None = None) -> None:
        self._path = path
        self._contents: Any = bytearray(SIZE)
        self._mapping: Any = None

    def attach(self) -> None:
        """Maps the file, once the server has made it."""
        if self._path is None or self._mapping is not None or not os.access(self._path, os.W_OK):
            return
        import mmap

        with contextlib.suppress(OSError, ValueError), open(self._path, "r+b") as file:
            self._mapping = mmap.mmap(file.fileno(), SIZE)
            self._mapping[: CARDS.end] = self._contents
            self._contents = self._mapping
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=self._detach)

    def _detach(self) -> None:
        """The mapping stays open, since its descriptor may be another file's by now."""
        self._contents = bytearray(SIZE)

    def write(self, slot: Slot, text: str) -> None:
        """`text` is JSON. If it is too long, the slot is left empty."""
        (start, end), data = slot, text.encode()
        if len(data) > end - start - HEADER.size:
            data = b""
        data = HEADER.pack(zlib.crc32(data), len(data)) + data
        self._contents[start : start + len(data)] = data
