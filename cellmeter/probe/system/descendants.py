"""Lists a process's children, their children and so on."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Callable

from . import files, process

ChildrenOf = Callable[[int], "list[int]"]


def descendants(pid: int) -> list[int]:
    """Never raises. A process that starts or ends meanwhile may be missed."""
    try:
        if pid == os.getpid() and process.is_childless():
            return []
        return walk(pid, survey(pid))
    except Exception:
        return []


def walk(root: int, children_of: ChildrenOf) -> list[int]:
    """Parents come before their children."""
    found = {root: None}
    waiting = [root]
    while waiting:
        children = [child for child in children_of(waiting.pop()) if child not in found]
        found.update(dict.fromkeys(children))
        waiting += children
    return list(found)[1:]


def survey(root: int) -> ChildrenOf:
    """This system's way to name children. It serves for one moment, and may raise."""
    platform: str = sys.platform
    if platform == "darwin":
        from .macos import children

        return children
    if platform == "win32":
        from .windows import parents

        return _inverse(parents())
    if platform != "linux":
        return _inverse(_psutil_parents(root))
    if os.path.exists(f"{process.PROC}/{root}/task/{root}/children"):
        return ListedChildren().of
    return _inverse(_linux_parents())


def _inverse(parents: dict[int, int]) -> ChildrenOf:
    children: dict[int, list[int]] = {}
    for pid, parent in parents.items():
        children.setdefault(parent, []).append(pid)
    return lambda pid: children.get(pid, [])


def _psutil_parents(root: int) -> dict[int, int]:
    import psutil

    parents = {}
    for child in psutil.Process(root).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            parents[child.pid] = child.ppid()
    return parents


def _linux_parents() -> dict[int, int]:
    parents = {}
    for pid in files.numbers_in(process.PROC):
        with contextlib.suppress(OSError, ValueError):  # it has gone, or is hidden
            parents[pid] = int(process.stat_fields(pid)[1])
    return parents


class ListedChildren:
    """Linux lists a child under the thread that started it. gVisor adds the child's threads."""

    def __init__(self) -> None:
        self._threads: dict[int, list[int]] = {}

    def of(self, pid: int) -> list[int]:
        listed: set[int] = set()
        for thread in self._threads_of(pid):
            with contextlib.suppress(OSError):  # the thread has ended
                path = f"{process.PROC}/{pid}/task/{thread}/children"
                listed.update(map(int, files.read_file(path).split()))
        children = []
        for child in sorted(listed):
            if child in listed:
                # On Linux no two are of one process, which spares reading their status.
                group = listed.intersection(self._threads_of(child)) - {child}
                if not group or _is_process(child):
                    children.append(child)
                    listed -= group
        return children

    def _threads_of(self, pid: int) -> list[int]:
        if pid not in self._threads:
            self._threads[pid] = files.numbers_in(f"{process.PROC}/{pid}/task")
        return self._threads[pid]


def _is_process(task: int) -> bool:
    try:
        return process.field(files.read_file(f"{process.PROC}/{task}/status"), b"Tgid:") == task
    except OSError:
        return False
