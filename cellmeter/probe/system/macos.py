"""Reads a process's memory on macOS: the footprint, which Activity Monitor shows too."""

from __future__ import annotations

import ctypes
import functools

from .process import Reading
from .tree_reading import Child

LIBPROC = "/usr/lib/libproc.dylib"
RUSAGE_INFO_V4 = 4
# `struct rusage_info_v4`, taken as an array of 64-bit words.
WORDS = 296 // 8
OWN_TIMES = slice(16 // 8, 32 // 8)
FOOTPRINT = 72 // 8
STARTED = 80 // 8
EXITED = 88 // 8
CHILD_TIMES = slice(96 // 8, 112 // 8)
INTERVAL_MAX_FOOTPRINT = 280 // 8
PROC_PIDTASKINFO = 4
# `struct proc_taskinfo`, taken as an array of 32-bit words.
TASK_WORDS = 96 // 4
FAULTS = 52 // 4


@functools.cache
def _libproc() -> ctypes.CDLL:
    return ctypes.CDLL(LIBPROC, use_errno=True)


@functools.cache
def _ticks_per_second() -> int:
    """Under Rosetta, `mach_timebase_info` does not give the unit of a process's times."""
    rate, size = ctypes.c_uint64(), ctypes.c_size_t(8)
    arguments = ctypes.byref(rate), ctypes.byref(size), None, ctypes.c_size_t(0)
    if _libproc().sysctlbyname(b"hw.tbfrequency", *arguments) != 0:
        raise OSError(ctypes.get_errno(), "sysctlbyname failed")
    return rate.value


def _usage(pid: int) -> ctypes.Array[ctypes.c_uint64]:
    usage = (ctypes.c_uint64 * WORDS)()
    if _libproc().proc_pid_rusage(pid, RUSAGE_INFO_V4, ctypes.byref(usage)) != 0:
        raise OSError(ctypes.get_errno(), "proc_pid_rusage failed")
    return usage


def children(pid: int) -> list[int]:
    room = 64
    while True:
        pids = (ctypes.c_int * room)()
        ctypes.set_errno(0)  # a failure, too, returns 0
        count = _libproc().proc_listchildpids(pid, pids, ctypes.sizeof(pids))
        if count <= 0 and ctypes.get_errno():
            raise OSError(ctypes.get_errno(), "proc_listchildpids failed")
        if count < room:
            return list(pids[:count])
        room *= 8


def read_child(pid: int) -> Child:
    """One that has ended and was not waited for still shows its last footprint, but has no task."""
    usage, task = _usage(pid), (ctypes.c_uint32 * TASK_WORDS)()
    _libproc().proc_pidinfo(pid, PROC_PIDTASKINFO, ctypes.c_uint64(0), task, ctypes.sizeof(task))
    waited_for = sum(usage[CHILD_TIMES])
    return Child(
        started=usage[STARTED],
        used=0 if usage[EXITED] else usage[FOOTPRINT],
        faults=(task[FAULTS], waited_for),
        seconds=(sum(usage[OWN_TIMES]) + waited_for) / _ticks_per_second(),
    )


class MacReader:
    metric = "footprint"

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def read(self) -> Reading:
        usage = _usage(self._pid)
        used, mark = usage[FOOTPRINT], usage[INTERVAL_MAX_FOOTPRINT]
        # Before macOS 13.3 a reset sets the mark to 0, not to the footprint. 10.13 has neither.
        has_mark = mark or hasattr(_libproc(), "proc_reset_footprint_interval")
        return Reading(used, max(mark, used) if has_mark else None)

    def reset_mark(self) -> bool:
        try:
            return bool(_libproc().proc_reset_footprint_interval(self._pid) == 0)
        except (AttributeError, OSError):  # the function is private, and may go
            return False
