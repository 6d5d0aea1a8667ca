"""Tells, for a fraction of its cost, that a new reading would only repeat the last one."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import NamedTuple

from ...probe.system import process, slate
from ...probe.system.pressure import REREAD_SHARE
from ...probe.system.process import size_field
from .kernel_reader import Sample


class Signs(NamedTuple):
    # No page is taken without a fault, even if it is freed at once, and no child without a pid.
    exact: tuple[bytes, ...]
    # What all processes hold that cannot be reclaimed, in bytes.
    taken: int


def _start_of(path: str | Path | None) -> bytes:
    """In a third of the time of `read_file`, whose care only a kernel needs. Never raises."""
    try:
        descriptor = os.open(path or "", os.O_RDONLY)
        try:
            return os.read(descriptor, slate.LINES.end)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _read_signs(pid: int, slate_path: Path | None) -> Signs | None:
    """None except on Linux, and under gVisor, which leaves the counters at 0."""
    stat = _start_of(f"{process.PROC}/{pid}/stat").rpartition(b")")[2].split(None, 22)
    newest_pid = _start_of(f"{process.PROC}/loadavg").rpartition(b" ")[2].strip()
    if len(stat) < 22 or stat[7] == b"0" or newest_pid in (b"", b"0"):
        return None
    machine = _start_of(f"{process.PROC}/meminfo")
    private, shared = size_field(machine, b"\nAnonPages:"), size_field(machine, b"\nShmem:")
    if private is None or shared is None:
        return None
    faults, resident = stat[7:11], stat[21]
    return Signs((*faults, resident, newest_pid, _start_of(slate_path)), private + shared)


class Stillness:
    """For one run. Only the sampling thread changes it."""

    def __init__(self, slate_path: Path | None) -> None:
        # Whether nothing had moved at the last look.
        self.holds = False
        # The newest reading that was repeated, with the time of the look.
        self.repeated: Sample | None = None
        self._slate_path = slate_path
        self._began = time.monotonic()
        self._reading: Sample | None = None
        # From just before that reading.
        self._signs: Signs | None = None

    def repeat(self, pid: int) -> Sample | None:
        """None if a reading is needed, which must then be passed to `note`."""
        at, last, before = time.monotonic(), self._reading, self._signs
        has_children = last is not None and (last.tree.children or last.tree.apart)
        now = None if has_children else _read_signs(pid, self._slate_path)
        self.holds = bool(last and before and now and _is_same(before, now, last))
        # Each second has one reading all the same: for the last words, and since limits can change.
        if last and self.holds and int(at - self._began) == int(last.at - self._began):
            self.repeated = last._replace(at=at)
            return self.repeated
        self._reading, self._signs = None, now
        return None

    def note(self, reading: Sample) -> None:
        self._reading = reading


def _is_same(before: Signs, now: Signs, reading: Sample) -> bool:
    slack = reading.limit.size * REREAD_SHARE if reading.limit else 0
    return now.exact == before.exact and abs(now.taken - before.taken) <= slack
