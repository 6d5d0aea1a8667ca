"""Remembers which addresses have been counted."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator

from .contents import Block

# Mapped like files, but kept in memory.
NOT_ON_DISK = (b"/dev/", b"/memfd:", b"/SYSV", b"/anon_hugepage")
MOST_MAP_BYTES = 2**20


def _mapped_files() -> Iterator[Block]:
    """Their pages are the system's to drop, so they hold nothing. Only Linux lists them."""
    try:
        with open("/proc/self/maps", "rb") as maps:
            lines = maps.readlines(MOST_MAP_BYTES)
    except OSError:
        return
    for line in lines:
        path = line.find(b"/")
        if path >= 0 and not line.startswith(NOT_ON_DISK, path):
            start, end = (int(edge, 16) for edge in line.partition(b" ")[0].split(b"-"))
            yield Block("cpu", start, end - start)


class Ledger:
    def __init__(self) -> None:
        # For each space, the starts and ends of the counted ranges, in turn and ascending.
        self._edges: dict[Hashable, list[int]] = {}

    def claim(self, block: Block) -> int:
        """Marks the block as counted, and returns how many of its bytes were not yet."""
        if block.size <= 0:
            return 0
        if block.space not in self._edges:
            self._edges[block.space] = []
            for mapped in _mapped_files() if block.space == "cpu" else ():
                self.claim(mapped)
        edges = self._edges[block.space]
        start, end = block.address, block.address + block.size
        first, last = bisect_left(edges, start), bisect_right(edges, end)
        starts_free, ends_free = first % 2 == 0, last % 2 == 0
        gaps = [start] * starts_free + edges[first:last] + [end] * ends_free
        edges[first:last] = [start] * starts_free + [end] * ends_free
        return sum(gaps[1::2]) - sum(gaps[::2])
