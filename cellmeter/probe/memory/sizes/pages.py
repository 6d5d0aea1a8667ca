"""Which of the process's addresses take memory."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import mmap
import os
import sys
from typing import Any, NamedTuple

# Mapped like files, but kept in memory.
NOT_ON_DISK = (b"/dev/", b"/memfd:", b"/SYSV", b"/anon_hugepage")
MOST_MAP_BYTES = 2**20
# Less than this comes from the heap, whose pages have been used before.
WORTH_ASKING = 2**18
# In pages. A range of more windows than that is sampled.
WINDOW, MOST_WINDOWS = 4096, 64
PROBES = 32
PRESENT, EXCLUSIVE = 1 << 63, 1 << 56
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


def _share_of_zero_page(first: int, last: int) -> float:
    """A page that was read and never written is Linux's one page of zeros, which costs nothing."""
    present = shared_zeros = 0
    with contextlib.suppress(OSError), open("/proc/self/pagemap", "rb", buffering=0) as table:
        for page in range(first + 1, last - 1, (last - first) // PROBES):
            entry = int.from_bytes(os.pread(table.fileno(), 8, page * 8), sys.byteorder)
            present += bool(entry & PRESENT)
            # A fork's pages are not exclusive either, but seldom hold only zeros.
            if entry & PRESENT and not entry & EXCLUSIVE:
                shared_zeros += not any(ctypes.string_at(page * mmap.PAGESIZE, mmap.PAGESIZE))
    return shared_zeros / max(present, 1)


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
    zeros = _share_of_zero_page(first, last) if last - first > 2 * WINDOW else 0
    return int((end - start) * (asked - absent) // asked * (1 - zeros))
