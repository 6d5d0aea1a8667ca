"""Reads the memory of a process together with its descendants."""

from __future__ import annotations

import os
import sys

from .process import LinuxReader, Reading, is_childless
from .readers import reader_for
from .tree_reading import TreeReading, TreeTally


class TreeReader:
    """Remembers its last reading, so keep one for each process. Not for two threads at once."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._is_own = pid == os.getpid()
        self._reader = reader_for(pid)
        self._tally: TreeTally | None = None
        self.metric = self._reader.metric
        # The pids of descendants that are counted elsewhere, each with its own descendants.
        self.apart: frozenset[int] = frozenset()

    def reset_mark(self) -> bool:
        return self._reader.reset_mark()

    def read_own(self) -> Reading:
        """Without the descendants. Unlike `read`, this is safe on any thread."""
        return self._reader.read()

    def read_own_and_reset(self) -> tuple[Reading, bool]:
        if isinstance(self._reader, LinuxReader):
            return self._reader.read_and_reset()
        return self._reader.read(), self._reader.reset_mark()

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
        return TreeReading(own.used, own.used, own.mark, own.mapped, 0, shared=own.shared or 0)


def _tally_for(pid: int) -> TreeTally:
    """Imported late, since most kernels never have a child."""
    platform: str = sys.platform
    if platform == "linux":
        from .tree_linux import LinuxTally

        return LinuxTally(pid)
    from .tree_summed import SummedTally

    return SummedTally(pid)
