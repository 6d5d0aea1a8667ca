"""Chooses the reader of one process for this system."""

from __future__ import annotations

import os
import sys

from .process import LinuxReader, ProcessReader, Reading
from .tree_reading import Child


class PsutilReader:
    metric = "rss"

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def read(self) -> Reading:
        import psutil

        return Reading(psutil.Process(self._pid).memory_info().rss, None)

    def reset_mark(self) -> bool:
        return False


def reader_for(pid: int) -> ProcessReader:
    platform: str = sys.platform
    if platform == "linux":
        return LinuxReader("self" if pid == os.getpid() else pid)
    if platform == "darwin":
        from .macos import MacReader

        return MacReader(pid)
    if platform == "win32":
        from .windows import WindowsReader

        return WindowsReader(pid)
    return PsutilReader(pid)


def read_child(pid: int) -> Child:
    """Not for Linux. Raises if the process has gone, or is not ours to read."""
    platform: str = sys.platform
    if platform == "darwin":
        from . import macos

        return macos.read_child(pid)
    if platform == "win32":
        from . import windows

        return windows.read_child(pid)
    import psutil

    child = psutil.Process(pid)
    seconds = sum(child.cpu_times()[:4])
    # psutil has no count of faults here, but a process that does not run takes no memory.
    return Child(child.create_time(), child.memory_info().rss, seconds, seconds)
