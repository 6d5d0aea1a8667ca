"""Reads the small files that Linux keeps for a process: its memory and its high-water mark."""

from __future__ import annotations

import ctypes
import errno
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import tee
from typing import NamedTuple, Protocol

from .files import libc, read_at_once, read_file, writing

PROC = "/proc"
# Linux's `siginfo_t`.
SignalInfo = ctypes.c_long * 32


class Reading(NamedTuple):
    """In bytes. `mark` is the operating system's high-water mark, where it keeps one."""

    used: int
    mark: int | None
    mapped: int | None = None
    shared: int | None = None


class ProcessReader(Protocol):
    metric: str

    def read(self) -> Reading: ...

    def reset_mark(self) -> bool:
        """Lower the mark to the present use, and say whether that worked. Never raises."""


def field(text: bytes, name: bytes) -> int | None:
    """The number after `name` at the start of a line, as in /proc and cgroup files."""
    at = (b"\n" + text).find(b"\n" + name)
    words = text[at + len(name) : at + len(name) + 40].split(None, 1) if at >= 0 else None
    return int(words[0]) if words and words[0].isdigit() else None


def size_field(text: bytes, label: bytes) -> int | None:
    """In bytes, the kB after `label`, which starts with the line break before it."""
    at = text.find(label)
    end = text.find(b"kB", at)  # a file that is cut short may have half a number
    size = -1 if at < 0 or end < 0 else int(text[at + len(label) : end])
    return None if size < 0 else size * 1024


def stat_fields(pid: int) -> list[bytes]:
    """The fields after the command's name, which may itself hold spaces and brackets."""
    fields = read_file(f"{PROC}/{pid}/stat").rpartition(b")")[2].split(None, 22)
    if len(fields) < 22:
        raise ValueError(f"{PROC}/{pid}/stat is cut short")
    return fields


def is_childless() -> bool:
    """Of this process, and only if sure. Leaves an ended child for its owner to wait for."""
    if sys.platform == "win32" or not hasattr(os, "waitid"):
        return False
    flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
    if c := libc():
        has_failed = c.waitid(os.P_ALL, 0, SignalInfo(), flags) != 0
        return bool(has_failed and ctypes.get_errno() == errno.ECHILD)
    try:
        os.waitid(os.P_ALL, 0, flags)
    except OSError as error:
        return isinstance(error, ChildProcessError)
    return False


class LinuxReader:
    metric = "rss"

    def __init__(self, pid: int | str = "self") -> None:
        self._pid = pid

    def read(self, then: Iterable[object] = ()) -> Reading:
        status = read_at_once(f"{PROC}/{self._pid}/status", then)
        used = size_field(status, b"\nVmRSS:")
        if used is None:
            raise ValueError(f"{PROC}/{self._pid}/status has no VmRSS")
        mark, mapped = size_field(status, b"\nVmHWM:"), size_field(status, b"\nRssFile:")
        return Reading(used, mark, mapped, size_field(status, b"\nRssShmem:"))

    def _resetting(self) -> Iterator[tuple[int, int]]:
        return writing(f"{PROC}/{self._pid}/clear_refs", b"5")  # gVisor has no such file

    def reset_mark(self) -> bool:
        return next(self._resetting())[0] == 1

    def read_and_reset(self) -> tuple[Reading, bool]:
        """In one step, so that no other thread's spike falls between the two."""
        step, result = tee(self._resetting())
        return self.read(step), next(result)[0] == 1
