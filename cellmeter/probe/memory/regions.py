"""What Linux says of the process's regions: files, shared memory and the allocators' heaps."""

from __future__ import annotations

import contextlib
import ctypes
import re
import sys
from typing import NamedTuple

from .sizes.pages import Mapping

REGION = re.compile(
    rb"^([0-9a-f]+)-([0-9a-f]+) \S+ \S+ \S+ \d+ *(.*)\n"
    rb"(?:.*\n)*?Rss: +(\d+).*\n(?:.*\n)*?Anonymous: +(\d+)",
    re.MULTILINE,
)
# Where mimalloc, which Arrow uses, asks for its memory to be put.
MIMALLOC = range(2 << 40, 32 << 40)


class Region(NamedTuple):
    mapping: Mapping
    anonymous: int
    # The resident pages of a file, or of shared memory.
    backed: int


class _HeapFigures(ctypes.Structure):
    _fields_ = (
        ("before", ctypes.c_size_t * 7),
        *((name, ctypes.c_size_t) for name in ("in_use", "free", "top")),
    )


def read_regions() -> list[Region]:
    try:
        with open("/proc/self/smaps", "rb") as file:
            found = REGION.findall(file.read())
    except OSError:
        return []
    return [
        Region(
            Mapping(int(start, 16), int(end, 16), path),
            int(anonymous) * 1024,
            (int(resident) - int(anonymous)) * 1024,
        )
        for start, end, path, resident, anonymous in found
    ]


def free_pages(regions: list[Region]) -> int:
    """A lower bound, from the allocators that say how much is in use: glibc's and Arrow's."""
    free = 0
    with contextlib.suppress(Exception):
        read = ctypes.PyDLL(None).mallinfo2
        read.restype = _HeapFigures
        figures = read()
        # Its own figure of what is free includes the pages that it has given back.
        heap = sum(each.anonymous for each in regions if each.mapping.path == b"[heap]")
        free += min(max(heap - figures.in_use, 0), figures.free)
    with contextlib.suppress(Exception):
        pool = sys.modules["pyarrow"].default_memory_pool()
        if pool.backend_name == "mimalloc":
            held = sum(each.anonymous for each in regions if each.mapping.start in MIMALLOC)
            free += max(held - pool.bytes_allocated(), 0)
    return free
