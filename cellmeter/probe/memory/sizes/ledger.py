"""Remembers which addresses have been counted."""

from __future__ import annotations

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Hashable

from .contents import Block
from .pages import mapped_files, resident


class Ledger:
    def __init__(self) -> None:
        # For each space, the starts and ends of the counted ranges, in turn and ascending.
        self._edges: dict[Hashable, list[int]] = {}
        self._resident = functools.cache(resident)
        self.files: list[Block] = []

    def held(self, space: Hashable, start: int, end: int) -> int:
        return self._resident(start, end) if space == "cpu" else end - start

    def _mark(self, block: Block) -> list[int]:
        """The starts and ends of what was not yet counted."""
        edges = self._edges[block.space]
        start, end = block.address, block.address + block.size
        first, last = bisect_left(edges, start), bisect_right(edges, end)
        starts_free, ends_free = first % 2 == 0, last % 2 == 0
        gaps = [start] * starts_free + edges[first:last] + [end] * ends_free
        edges[first:last] = [start] * starts_free + [end] * ends_free
        return gaps

    def claim(self, block: Block) -> int:
        """Marks the block as counted, and returns how many of its bytes in memory were not yet."""
        if block.size <= 0:
            return 0
        if block.space not in self._edges:
            self._edges[block.space] = []
            if block.space == "cpu":
                self.files = [Block("cpu", start, end - start) for start, end, _ in mapped_files()]
                for file in self.files:
                    self._mark(file)
        gaps = self._mark(block)
        return sum(self.held(block.space, *gap) for gap in zip(gaps[::2], gaps[1::2]))
