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
    # The part of `used` that is shared memory or files in a tmpfs, if the system says.
    shared: int | None = None
    # The part that is the kernel's and its descendants' alone, once `note_pressure` was told.
    own: int = 0

    @property
    def share(self) -> float:
        return self.used / self.limit


def note_pressure(
    fullest: Pressure | None, now: Pressure, own: int
) -> tuple[Pressure, PressureJson]:
    """The fullest reading so far, and a record's `pressure`."""
    if fullest is None or now.share > fullest.share:
        fullest = Pressure(now.used, now.limit, now.source, now.shared, min(own, now.used))
    pressure: PressureJson = {
        "used": fullest.used,
        "limit": fullest.limit,
        "source": fullest.source,
        "own": fullest.own,
        "last_share": round(now.share, 4),
    }
    if fullest.shared is not None:
        pressure["shared"] = min(fullest.shared, fullest.used - fullest.own)
    return fullest, pressure


def _cgroup_use(group: Cgroup) -> tuple[int | None, int | None]:
    """What is in use, and how much of that is shared."""
    cached: tuple[bytes, ...]
    if group.version == 2:
        usage, cached = "memory.current", (b"active_file ", b"inactive_file ", b"slab_reclaimable ")
    else:
        usage, cached = "memory.usage_in_bytes", (b"total_active_file ", b"total_inactive_file ")
    used = process.field(group.read(usage), b"")
    if used is None:
        return None, None
    stat = group.read("memory.stat")
    shared = process.field(stat, b"shmem " if group.version == 2 else b"total_shmem ")
    return max(used - sum(process.field(stat, name) or 0 for name in cached), 0), shared


def _machine_state() -> tuple[int | None, int | None]:
    """What is available, and how much is in use as shared memory."""
    platform: str = sys.platform
    try:
        if platform == "linux":
            text = files.read_file(f"{process.PROC}/meminfo")
            free, shared = process.field(text, b"MemAvailable:"), process.field(text, b"Shmem:")
            return free and free * 1024, shared and shared * 1024
        if platform == "win32":
            from . import windows

            return int(windows.machine_memory().available), None
        import psutil

        return int(psutil.virtual_memory().available), None
    except (ImportError, OSError):
        return None, None


def pressures(groups: list[Cgroup], own_use: int) -> list[Pressure]:
    """One for each limit. `own_use` counts where the system does not say what is in use."""
    machine, (available, machine_shared) = machine_memory(), _machine_state()
    found = []
    for group in groups:
        limit = group.limit()
        if limit and (machine is None or limit < machine):
            used, shared = _cgroup_use(group)
            found.append(Pressure(used or own_use, limit, "cgroup", shared))
    hub = hub_limit()
    if hub:
        found.append(Pressure(own_use, hub, "hub"))
    if machine:
        used = own_use if available is None else max(machine - available, 0)
        found.append(Pressure(used, machine, "machine", machine_shared))
    return found


def available(groups: list[Cgroup], own_use: int) -> int | None:
    """What the kernel can still take before it meets a limit."""
    return min((max(p.limit - p.used, 0) for p in pressures(groups, own_use)), default=None)


class PressureReader:
    """The fullest of this process's limits, cheap enough to ask for in every cell."""

    def __init__(self) -> None:
        self.groups: list[Cgroup] = []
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
                    self.groups = cgroups()
                found = pressures(self.groups, own_use)
            except Exception:  # the record does without
                found = []
            self._fullest = max(found, key=lambda each: each.share, default=None)
            self._slack = min((each.limit for each in found), default=0) * REREAD_SHARE
            self._own_use, self._expires = own_use, now + REREAD_SECONDS
        return self._fullest
