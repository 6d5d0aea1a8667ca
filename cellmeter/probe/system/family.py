"""The cheap counters that Linux keeps for a process and for each of its descendants."""

from __future__ import annotations

import os
from typing import NamedTuple

from . import files, process
from .descendants import descendants
from .process import size_field

# PF_FORKNOEXEC, among the flags in /proc/PID/stat.
FORKED_WITHOUT_EXEC = 0x40


class Sizes(NamedTuple):
    """Resident bytes, by kind."""

    anonymous: int
    shared: int
    mapped: int


class Member(NamedTuple):
    pid: int
    parent: int
    # With the pid, this names one address space: pids are reused, and exec replaces the memory.
    started: int
    is_fork: bool
    has_ended: bool
    # These two include the children that it has waited for.
    ticks: int
    all_faults: int
    faults: int
    # None once it has begun to exit.
    sizes: Sizes | None

    @property
    def identity(self) -> tuple[int, int, bool, bool]:
        return self.pid, self.started, self.is_fork, self.sizes is None


def _sizes(pid: int) -> Sizes | None:
    status = files.read_file(f"{process.PROC}/{pid}/status")
    resident = size_field(status, b"\nVmRSS:")
    if not resident:
        return None
    shared = size_field(status, b"\nRssShmem:") or 0
    mapped = size_field(status, b"\nRssFile:") or 0
    return Sizes(resident - shared - mapped, shared, mapped)


class Family:
    def __init__(self, root: int) -> None:
        self._root = root
        self._lists_children = os.path.exists(f"{process.PROC}/{root}/task/{root}/children")
        self._known: dict[int, tuple[list[bytes], Member]] = {}
        # Every process's parent, by pid and inode, since a pid that is reused gets a new inode.
        self._parents: dict[tuple[int, int], int] = {}
        self._census = b""
        self._pids: list[int] = []

    def read(self) -> dict[int, Member]:
        """By pid: the root first, and each parent before its children."""
        pids = descendants(self._root) if self._lists_children else self._scan()
        known = {self._root: self._read_member(self._root)}
        for pid in pids:
            try:
                stat, member = self._read_member(pid)
            except (OSError, ValueError):  # it has gone
                continue
            if member.parent in known:  # or it is an orphan, and no longer ours
                known[pid] = stat, member
        self._known = known
        return {pid: member for pid, (_, member) in known.items()}

    def _read_member(self, pid: int) -> tuple[list[bytes], Member]:
        stat = process.stat_fields(pid)[:22]
        known = self._known.get(pid)
        if known and known[0] == stat and pid != self._root and known[1].faults:
            return known
        faults = int(stat[7]) + int(stat[9])
        return stat, Member(
            pid=pid,
            parent=int(stat[1]),
            started=int(stat[19]),
            is_fork=bool(int(stat[6]) & FORKED_WITHOUT_EXEC),
            has_ended=stat[0] in b"ZX",
            ticks=sum(map(int, stat[11:15])),
            all_faults=faults + int(stat[8]) + int(stat[10]),
            faults=faults,
            sizes=_sizes(pid),
        )

    def _scan(self) -> list[int]:
        """Where Linux does not list children, asking every process each time is too slow."""
        # The number of threads and the newest pid. gVisor leaves both at 0.
        try:
            census = files.read_file(f"{process.PROC}/loadavg").partition(b"/")[2]
        except OSError:
            census = b""
        if census != self._census or census[:1] in b"0":
            self._census = census
            self._parents = self._read_parents()
            children: dict[int, list[int]] = {}
            for (pid, _), parent in self._parents.items():
                children.setdefault(parent, []).append(pid)
            self._pids = children.pop(self._root, [])
            for pid in self._pids:
                self._pids += children.pop(pid, [])
        return self._pids

    def _read_parents(self) -> dict[tuple[int, int], int]:
        with os.scandir(process.PROC) as entries:
            keys = [(int(each.name), each.inode()) for each in entries if each.name.isdigit()]
        alive = {pid for pid, _ in keys} | {0}
        parents = {}
        for key in keys:
            parent = self._parents.get(key, -1)
            try:
                parents[key] = parent if parent in alive else int(process.stat_fields(key[0])[1])
            except (OSError, ValueError):  # it has gone, or is hidden
                continue
        return parents
