"""Adds up a process and its descendants where the system does not say what they share."""

from __future__ import annotations

import contextlib
from time import monotonic, thread_time

from .descendants import descendants
from .process import Reading
from .readers import reader_for
from .tree_reading import TreeReading

# Listing children means asking about every process, so a list serves for this many times its cost.
REUSE_PER_COST = 20


class SummedTally:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._children: list[int] = []
        self._apart: frozenset[int] = frozenset()
        self._expires = 0.0

    def add_children(
        self, own: Reading, apart: frozenset[int], *, may_estimate: bool
    ) -> TreeReading | None:
        if monotonic() >= self._expires or not apart <= self._apart:
            before = thread_time()
            self._children = descendants(self._pid)
            self._apart = apart.union(*map(descendants, apart))
            self._expires = monotonic() + (thread_time() - before) * REUSE_PER_COST
        sizes = {}
        for child in self._children:
            with contextlib.suppress(Exception):  # it has ended, or is another user's
                sizes[child] = reader_for(child).read().used
        if not sizes:
            return None
        held_apart = sum(sizes.pop(pid, 0) for pid in self._apart) if apart else 0
        return TreeReading(
            used=own.used + sum(sizes.values()),
            own=own.used,
            mark=own.mark,
            mapped=None,
            children=len(sizes),
            children_state=object(),  # nothing here shows that they stood still
            may_count_twice=bool(sizes),
            apart=held_apart,
            parts=tuple(sizes.items()),
        )
