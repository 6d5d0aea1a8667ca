"""How full each limit is, counting every process under it and no memory that can be reclaimed."""

from __future__ import annotations

import sys
from time import monotonic
from typing import NamedTuple

from ..record.types import PressureJson
from . import files, process
from .limit import Cgroup, cgroups, hub_limit, machine_memory

# A reading serves until it is this old, or the kernel has moved by this share of the limit.
REREAD_SECONDS = 1.0
REREAD_SHARE = 0.001
# A process is seldom moved to another group, and finding the groups is slow.
REGROUP_SECONDS = 60.0


class Pressure(NamedTuple):
    """In bytes."""

    used: int
    limit: int
    source: str

    @property
    def share(self) -> float:
        return self.used / self.limit


def note_pressure(fullest: Pressure | None, now: Pressure) -> tuple[Pressure, PressureJson]:
    """The fullest reading so far, and a record's `pressure`."""
    if fullest is None or now.share > fullest.share:
        fullest = now
    return fullest, {
        "used": fullest.used,
        "limit": fullest.limit,
        "source": fullest.source,
        "last_share": round(now.share, 4),
    }


def _cgroup_use(group: Cgroup) -> int | None:
    cached: tuple[bytes, ...]
    if group.version == 2:
        usage, cached = "memory.current", (b"active_file ", b"inactive_file ", b"slab_reclaimable ")
    else:
        usage, cached = "memory.usage_in_bytes", (b"total_active_file ", b"total_inactive_file ")
    used = process.field(group.read(usage), b"")
    if used is None:
        return None
    stat = group.read("memory.stat")
    return max(used - sum(process.field(stat, name) or 0 for name in cached), 0)


def _machine_available() -> int | None:
    platform: str = sys.platform
    try:
        if platform == "linux":
            size = process.field(files.read_file(f"{process.PROC}/meminfo"), b"MemAvailable:")
            return None if size is None else size * 1024
        if platform == "win32":
            from . import windows

            return int(windows.machine_memory().available)
        import psutil

        return int(psutil.virtual_memory().available)
    except (ImportError, OSError):
        return None


def pressures(groups: list[Cgroup], own_use: int) -> list[Pressure]:
    """One for each limit. `own_use` counts where the system does not say what is in use."""
    machine, available = machine_memory(), _machine_available()
    found = []
    for group in groups:
        limit = group.limit()
        if limit and (machine is None or limit < machine):
            found.append(Pressure(_cgroup_use(group) or own_use, limit, "cgroup"))
    hub = hub_limit()
    if hub:
        found.append(Pressure(own_use, hub, "hub"))
    if machine:
        used = own_use if available is None else max(machine - available, 0)
        found.append(Pressure(used, machine, "machine"))
    return found


def available(groups: list[Cgroup], own_use: int) -> int | None:
    """What the kernel can still take before it meets a limit."""
    return min((max(p.limit - p.used, 0) for p in pressures(groups, own_use)), default=None)


class PressureReader:
    """The fullest of this process's limits, cheap enough to ask for in every cell."""

    def __init__(self) -> None:
        self._groups: list[Cgroup] = []
        self._fullest: Pressure | None = None
        self._own_use = 0
        self._slack = self._expires = self._groups_expire = 0.0

    def read(self, own_use: int) -> Pressure | None:
        """Never raises."""
        now = monotonic()
        if now >= self._expires or abs(own_use - self._own_use) > self._slack:
            try:
                if now >= self._groups_expire:
                    self._groups_expire = now + REGROUP_SECONDS
                    self._groups = cgroups()
                found = pressures(self._groups, own_use)
            except Exception:  # the record does without
                found = []
            self._fullest = max(found, key=lambda each: each.share, default=None)
            self._slack = min((each.limit for each in found), default=0) * REREAD_SHARE
            self._own_use, self._expires = own_use, now + REREAD_SECONDS
        return self._fullest
