"""Reads a process's working set on Windows, whose peak cannot be reset."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import struct
from collections.abc import Iterator
from typing import Any

from .process import Reading
from .tree_reading import Child

PROCESS_QUERY_LIMITED_INFORMATION = 0x1000
SYSTEM_PROCESS_INFORMATION = 5
STATUS_INFO_LENGTH_MISMATCH = 0xC0000004
# The head of each entry: the way to the next, threads, start time, name, priority, pid and parent.
PROCESS_ENTRY = struct.Struct("II24xq16x4xPiPP")
TICKS_PER_SECOND = 10_000_000

# Of the last table of processes. Asking with too little room costs as much as the answer.
_table_size = 2**18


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


@functools.cache
def _ntdll() -> Any:
    library = vars(ctypes)["WinDLL"]("ntdll")
    library.NtQuerySystemInformation.restype = ctypes.c_uint32
    return library


def _process_table() -> ctypes.Array[ctypes.c_char]:
    global _table_size
    needed = ctypes.c_uint32()
    while True:
        table = ctypes.create_string_buffer(_table_size)
        status = _ntdll().NtQuerySystemInformation(
            SYSTEM_PROCESS_INFORMATION, table, len(table), ctypes.byref(needed)
        )
        if status == 0:
            return table
        if status != STATUS_INFO_LENGTH_MISMATCH:
            raise OSError(f"NtQuerySystemInformation failed with {status:#x}")
        _table_size = max(needed.value, len(table)) + 2**16


def parents() -> dict[int, int]:
    """Of every running process, from one call. A Toolhelp snapshot takes one for each."""
    table, at, step = _process_table(), 0, 1
    found: dict[int, tuple[int, int]] = {}
    while step:
        step, threads, started, _, _, pid, parent = PROCESS_ENTRY.unpack_from(table, at)
        at += step
        if threads:
            found[pid] = started, parent
    # An orphan keeps its parent's pid, which a younger process may have by now.
    return {
        pid: parent
        for pid, (started, parent) in found.items()
        if parent in found and found[parent][0] <= started
    }


@contextlib.contextmanager
def _opened(pid: int) -> Iterator[ctypes.c_void_p]:
    handle = ctypes.c_void_p(_kernel32().OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid))
    if not handle:
        raise OSError(f"cannot open process {pid}")
    try:
        yield handle
    finally:
        _kernel32().CloseHandle(handle)


def _memory(handle: ctypes.c_void_p) -> ProcessMemoryCounters:
    counters = ProcessMemoryCounters(size=ctypes.sizeof(ProcessMemoryCounters))
    if not _kernel32().K32GetProcessMemoryInfo(handle, ctypes.byref(counters), counters.size):
        raise OSError("GetProcessMemoryInfo failed")
    return counters


def read_child(pid: int) -> Child:
    times = [ctypes.c_uint64() for _ in range(4)]
    with _opened(pid) as handle:
        counters = _memory(handle)
        if not _kernel32().GetProcessTimes(handle, *map(ctypes.byref, times)):
            raise OSError("GetProcessTimes failed")
    started, _, system, user = (each.value for each in times)
    seconds = (system + user) / TICKS_PER_SECOND
    return Child(started, counters.working_set, counters.page_faults, seconds)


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
        with _opened(self._pid) as handle:
            counters = _memory(handle)
        return Reading(counters.working_set, counters.peak_working_set)

    def reset_mark(self) -> bool:
        return False
