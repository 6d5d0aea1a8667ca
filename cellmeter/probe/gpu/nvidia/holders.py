"""The other processes on a card, for a cell that found it full."""

from __future__ import annotations

import contextlib
import os
import sys

from ...record.types import HolderJson
from ...system import files, process
from ...system.descendants import descendants

MAX_HOLDERS = 16
# Linux gives its first namespace this fixed number.
HOST_NAMESPACE = "pid:[4026531836]"


def shares_ids_with_host() -> bool:
    platform: str = sys.platform
    try:
        return platform != "linux" or os.readlink(f"{process.PROC}/self/ns/pid") == HOST_NAMESPACE
    except OSError:
        return False


def holders(
    processes: dict[int, int | None] | None, *, has_context: bool, has_been_listed: bool
) -> list[HolderJson] | None:
    """Largest first. None if the kernel's own processes might be among them."""
    children = descendants(os.getpid())
    if processes is None or (has_context and os.getpid() not in processes):
        return None
    ids_are_ours = has_been_listed or shares_ids_with_host()
    if children and not ids_are_ours:
        return None
    own = {os.getpid(), *children} if ids_are_ours else set()
    others = sorted(processes.keys() - own, key=lambda pid: (-(processes[pid] or 0), pid))
    found: list[HolderJson] = []
    for pid in others[:MAX_HOLDERS]:
        name, user = _name_and_user(pid) if ids_are_ours else (None, None)
        found.append({"pid": pid, "used": processes[pid], "name": name, "user": user})
    return found


def _name_and_user(pid: int) -> tuple[str | None, str | None]:
    """The program's name alone, since its arguments may hold secrets."""
    name = user = None
    with contextlib.suppress(OSError, ImportError, KeyError):
        name = files.read_file(f"{process.PROC}/{pid}/comm").decode(errors="replace").strip()
        uid = process.field(files.read_file(f"{process.PROC}/{pid}/status"), b"Uid:")
        if uid is not None and sys.platform != "win32":
            import pwd

            user = str(uid)  # in case it has no name here
            user = pwd.getpwuid(uid).pw_name
    return name, user
