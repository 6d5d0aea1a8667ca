"""Reads a process's memory on macOS: the footprint, which Activity Monitor shows too."""

from __future__ import annotations

import ctypes
import functools

from .process import Reading

LIBPROC = "/usr/lib/libproc.dylib"
RUSAGE_INFO_V4 = 4
# `struct rusage_info_v4`, taken as an array of 64-bit words.
WORDS = 296 // 8
FOOTPRINT = 72 // 8
INTERVAL_MAX_FOOTPRINT = 280 // 8


@functools.cache
def _libproc() -> ctypes.CDLL:
    return ctypes.CDLL(LIBPROC, use_errno=True)


class MacReader:
    metric = "footprint"

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def read(self) -> Reading:
        usage = (ctypes.c_uint64 * WORDS)()
        if _libproc().proc_pid_rusage(self._pid, RUSAGE_INFO_V4, ctypes.byref(usage)) != 0:
            raise OSError(ctypes.get_errno(), "proc_pid_rusage failed")
        return Reading(usage[FOOTPRINT], usage[INTERVAL_MAX_FOOTPRINT] or None)

    def reset_mark(self) -> bool:
        try:
            return bool(_libproc().proc_reset_footprint_interval(self._pid) == 0)
        except (AttributeError, OSError):  # the function is private, and may go
            return False
