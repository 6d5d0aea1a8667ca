"""Reads a process's working set on Windows, whose peak cannot be reset."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

from .process import Reading

PROCESS_QUERY_LIMITED_INFORMATION = 0x1000


class ProcessMemoryCounters(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_uint32),
        ("page_faults", ctypes.c_uint32),
        ("peak_working_set", ctypes.c_size_t),
        ("working_set", ctypes.c_size_t),
        ("unused", ctypes.c_size_t * 6),
    )


class MemoryStatus(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_uint32),
        ("load", ctypes.c_uint32),
        ("total", ctypes.c_uint64),
        ("available", ctypes.c_uint64),
        ("unused", ctypes.c_uint64 * 5),
    )


@functools.cache
def _kernel32() -> Any:
    # A handle of our own: `ctypes.windll` shares its prototypes with the user's code.
    library = vars(ctypes)["WinDLL"]("kernel32")
    library.OpenProcess.restype = ctypes.c_void_p
    return library


def machine_memory() -> MemoryStatus:
    status = MemoryStatus(size=ctypes.sizeof(MemoryStatus))
    if not _kernel32().GlobalMemoryStatusEx(ctypes.byref(status)):
        raise OSError("GlobalMemoryStatusEx failed")
    return status


class WindowsReader:
    metric = "working-set"

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def read(self) -> Reading:
        library = _kernel32()
        handle = ctypes.c_void_p(
            library.OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, self._pid)
        )
        if not handle:
            raise OSError(f"cannot open process {self._pid}")
        try:
            counters = ProcessMemoryCounters(size=ctypes.sizeof(ProcessMemoryCounters))
            if not library.K32GetProcessMemoryInfo(handle, ctypes.byref(counters), counters.size):
                raise OSError("GetProcessMemoryInfo failed")
        finally:
            library.CloseHandle(handle)
        return Reading(counters.working_set, counters.peak_working_set)

    def reset_mark(self) -> bool:
        return False
