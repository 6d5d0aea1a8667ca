"""Reads the memory of a process together with its descendants."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple, Protocol

from .process import Reading, is_childless, own_reader, reader_for


class TreeReading(NamedTuple):
    """Sizes are bytes."""

    # Of the process and its descendants, with the pages that they share counted once.
    used: int
    # The process's own resident memory, and its own high-water mark.
    own: int
    mark: int | None
    # The part of `used` that is mapped files.
    mapped: int | None
    children: int
    # The CPU time of the descendants that the process has not yet waited for.
    children_seconds: float = 0.0
    # Equal in two readings only if no descendant took or freed memory in between.
    children_state: object = ()
    may_count_twice: bool = False
    # Above 0 for an estimate, which is a lower bound: the CPU time that a full reading would take.
    walk_seconds: float = 0.0
    # What the descendants that are set apart hold. It is not in `used`, but fills the same limits.
    apart: int = 0
    # What each descendant holds of its own, by pid.
    parts: tuple[tuple[int, int], ...] = ()

    @property
    def unreclaimable(self) -> int:
        return self.used - (self.mapped or 0) + self.apart


class Tally(Protocol):
    def add_children(
        self, own: Reading, apart: frozenset[int], *, may_estimate: bool
    ) -> TreeReading | None:
        """None if there is no child."""


class TreeReader:
    """Remembers its last reading, so keep one for each process. Not for two threads at once."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._is_own = pid == os.getpid()
        self._reader = own_reader() if self._is_own else reader_for(pid)
        self._tally: Tally | None = None
        self.metric = self._reader.metric
        # The pids of descendants that are counted elsewhere, each with its own descendants.
        self.apart: frozenset[int] = frozenset()

    def reset_mark(self) -> bool:
        return self._reader.reset_mark()

    def may_have_children(self) -> bool:
        return not (self._is_own and is_childless())

    def read(self, *, may_estimate: bool = False) -> TreeReading:
        """Raises OSError or ValueError if the process is gone. An estimate walks no page table."""
        own = self._reader.read()
        if self.may_have_children():
            self._tally = self._tally or _tally_for(self._pid)
            reading = self._tally.add_children(own, self.apart, may_estimate=may_estimate)
            if reading is not None:
                return reading
        return TreeReading(own.used, own.used, own.mark, own.mapped, 0)


def _tally_for(pid: int) -> Tally:
    """Imported late, since most kernels never have a child."""
    platform: str = sys.platform
    if platform == "linux":
        from .tree_linux import LinuxTally

        return LinuxTally(pid)
    from .tree_summed import SummedTally

    return SummedTally(pid)
