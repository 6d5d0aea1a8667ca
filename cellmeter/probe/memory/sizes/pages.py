"""Which of the process's addresses take memory."""

from __future__ import annotations

import ctypes
import functools
import mmap
import sys
from typing import Any, NamedTuple

# Mapped like files, but kept in memory.
NOT_ON_DISK = (b"/dev/", b"/memfd:", b"/SYSV", b"/anon_hugepage")
MOST_MAP_BYTES = 2**20
# Less than this comes from the heap, whose pages have been used before.
WORTH_ASKING = 2**18
# In pages. A range of more windows than that is sampled.
WINDOW, MOST_WINDOWS = 4096, 64
# The second flag is for a page that macOS has compressed, which its total still counts.
IS_HELD = bytes(byte & 0x21 for byte in range(256))


class Mapping(NamedTuple):
    start: int
    end: int
    path: bytes

    @property
    def is_on_disk(self) -> bool:
        return not self.path.startswith(NOT_ON_DISK)


def _mapping(line: bytes) -> Mapping:
    start, _, end = line.partition(b" ")[0].partition(b"-")
    return Mapping(int(start, 16), int(end, 16), line[line.find(b"/") :].rstrip())


def mapped_files() -> list[Mapping]:
    """Their pages are the system's to drop, so they hold nothing. Only Linux lists them."""
    try:
        with open("/proc/self/maps", "rb") as maps:
            lines = maps.readlines(MOST_MAP_BYTES)
    except OSError:
        return []
    # No array lies in a library, and there may be thousands of those.
    found = [_mapping(line) for line in lines if b"/" in line and b".so" not in line[-16:]]
    return [mapping for mapping in found if mapping.is_on_disk]


@functools.cache
def _mincore() -> Any:
    platform: str = sys.platform
    if platform not in ("linux", "darwin"):
        return None
    function = ctypes.PyDLL(None).mincore
    function.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p)
    return function


def resident(start: int, end: int) -> int:
    """How many of the bytes are in memory. All, where the system does not tell."""
    if end - start < WORTH_ASKING or _mincore() is None:
        return end - start
    first, last = start // mmap.PAGESIZE, -(-end // mmap.PAGESIZE)
    flags = ctypes.create_string_buffer(WINDOW)
    asked = absent = 0
    for page in range(first, last, max(WINDOW, (last - first) // MOST_WINDOWS)):
        count = min(WINDOW, last - page)
        if _mincore()(page * mmap.PAGESIZE, count * mmap.PAGESIZE, flags):
            return end - start
        asked += count
        absent += flags.raw[:count].translate(IS_HELD).count(0)
    return (end - start) * (asked - absent) // asked
