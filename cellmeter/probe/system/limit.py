"""The memory limit that applies to a process: the least of all that can end it."""

from __future__ import annotations

import errno
import os
import re
import sys
import time
from typing import NamedTuple

from ..record.units import bytes_in
from . import files, process

# Limits can change under a running kernel, but seldom do.
REREAD_SECONDS = 5.0
# Each with its line in /proc/self/limits, and that of what it counts in /proc/self/status.
ULIMIT_FIELDS = (
    ("ulimit-v", b"Max address space", b"VmSize:"),
    ("ulimit-d", b"Max data size", b"VmData:"),
)
REFUSALS = (
    "DefaultCPUAllocator: ",
    "Cannot allocate memory (12)",
    "std::bad_alloc",
    "Insufficient memory) Failed to allocate",
    "(bad allocation)",
    "Out of Memory Error: Allocation failure",
)


class Limit(NamedTuple):
    size: int
    source: str


class Cgroup(NamedTuple):
    version: int
    directory: str

    def read(self, name: str) -> bytes:
        try:
            return files.read_file(f"{self.directory}/{name}")
        except (OSError, ValueError):
            return b""

    def limit(self) -> int | None:
        if self.version == 2:
            return process.field(self.read("memory.max"), b"")
        # The second also knows of ancestors that a container cannot see.
        sizes = (
            process.field(self.read("memory.limit_in_bytes"), b""),
            process.field(self.read("memory.stat"), b"hierarchical_memory_limit "),
        )
        return min(filter(None, sizes), default=None)


def _lines(path: str) -> list[str]:
    try:
        return os.fsdecode(files.read_file(path)).split("\n")
    except OSError:
        return []


def _unescape(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _mounts(pid: int | str, version: int) -> list[tuple[str, str]]:
    """For each mount of the memory hierarchy: the group that it shows, and where."""
    mounts = []
    for line in _lines(f"{process.PROC}/{pid}/mountinfo"):
        if " - cgroup" not in line:
            continue
        before, _, after = line.partition(" - ")
        place, kind = before.split(" "), after.split(" ")
        is_v1 = kind[0] == "cgroup" and "memory" in kind[-1].split(",")
        if len(place) > 4 and (is_v1 if version == 1 else kind[0] == "cgroup2"):
            mounts.append((_unescape(place[3]), _unescape(place[4])))
    return mounts


def cgroups(pid: int | str = "self") -> list[Cgroup]:
    """The process's memory cgroup, then each ancestor that it can see."""
    paths = {}
    for line in _lines(f"{process.PROC}/{pid}/cgroup"):
        parts = line.split(":", 2)
        if len(parts) == 3 and "memory" in parts[1].split(","):
            paths[1] = parts[2]
        elif parts[:2] == ["0", ""] and len(parts) == 3:
            paths[2] = parts[2]
    if not paths:
        return []
    version = min(paths)  # a hybrid host keeps its memory controller in v1
    mounts = _mounts(pid, version)
    for root, mount_point in mounts:
        below = os.path.relpath("/" + paths[version], "/" + root).split("/")
        steps = [step for step in below if step != "."]
        if ".." not in steps and os.path.isdir(os.path.join(mount_point, *steps)):
            return [
                Cgroup(version, os.path.join(mount_point, *steps[:depth]))
                for depth in range(len(steps), -1, -1)
            ]
    # A container may have its own group mounted as the root, under the host's path.
    return [Cgroup(version, mount_point) for _, mount_point in mounts[:1]]


def machine_memory() -> int | None:
    platform: str = sys.platform
    try:
        if platform == "win32":
            from . import windows

            return int(windows.machine_memory().total)
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (OSError, ValueError):
        return None


def hub_limit() -> int | None:
    """JupyterHub writes bytes; people who set the variable themselves write `4G`."""
    text = os.getenv("MEM_LIMIT")
    size = bytes_in(text) if text else None
    return int(size) if size is not None and size < 2**53 else None


def find_limit(groups: list[Cgroup]) -> Limit | None:
    candidates = [(group.limit(), "cgroup") for group in groups]
    candidates += [(hub_limit(), "hub"), (machine_memory(), "machine")]
    return min((Limit(size, source) for size, source in candidates if size), default=None)


def signed(size: int, pid: int) -> int:
    """About that size, as the guard of this process sets it. `ulimit` gives only whole kB."""
    return size - size % 1024 + pid % 1021 + 1


def ulimit_rooms() -> list[tuple[int, Limit]]:
    """Those of `ulimit -v` and `-d` that are set, after the room that each leaves."""
    try:
        limits = files.read_file(f"{process.PROC}/self/limits")
        status = files.read_file(f"{process.PROC}/self/status")
    except OSError:
        return []
    return [
        (size - (process.field(status, taken) or 0) * 1024, Limit(size, source))
        for source, name, taken in ULIMIT_FIELDS
        if (size := process.field(limits, name)) and size != signed(size, os.getpid())
    ]


def tightest_ulimit() -> Limit | None:
    """Of `ulimit -v` and `-d`, the one with less room left, if that is less than the machine has.

    They count what one process has reserved, so they are no measure for the use of a run that
    they did not stop. Only Linux enforces them.
    """
    found = ulimit_rooms()
    if found and min(found)[0] < (machine_memory() or 2**53):
        return min(found)[1]
    return None


def is_refusal(error: BaseException) -> bool:
    """Whether the system refused memory. PyTorch, OpenCV and DuckDB have errors of their own."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    text = error.args[0] if error.args and type(error.args[0]) is str else ""
    return isinstance(error, MemoryError) or any(words in text for words in REFUSALS)


class LimitReader:
    def __init__(self) -> None:
        self._limit: Limit | None = None
        self._expires = 0.0

    def read(self) -> Limit | None:
        if time.monotonic() >= self._expires:
            self._expires = time.monotonic() + REREAD_SECONDS
            try:
                self._limit = find_limit(cgroups())
            except Exception:  # the other limits still hold
                self._limit = find_limit([])
        return self._limit
