"""Lists a process's children, their children and so on."""

from __future__ import annotations

import os

from . import process


def descendants(pid: int) -> list[int]:
    """Never raises. A process that starts or ends meanwhile may be missed."""
    try:
        if pid == os.getpid() and process.is_childless():
            return []
        if os.path.exists(f"{process.PROC}/{pid}/task/{pid}/children"):
            return _walk(pid)
        return _ask_psutil(pid)
    except Exception:
        return []


def _walk(root: int) -> list[int]:
    found: dict[int, None] = {}
    waiting = [root]
    while waiting:
        children = [child for child in _children(waiting.pop()) if child not in found]
        found.update(dict.fromkeys(children))
        waiting += children
    return list(found)


def _children(pid: int) -> list[int]:
    """Linux lists a child under the thread that started it."""
    tasks = f"{process.PROC}/{pid}/task"
    try:
        threads = os.listdir(tasks)
    except OSError:
        return []
    children: list[int] = []
    for thread in threads:
        try:
            children += map(int, process.read_file(f"{tasks}/{thread}/children").split())
        except OSError:  # the thread has ended
            continue
    return children


def _ask_psutil(pid: int) -> list[int]:
    import psutil

    return [child.pid for child in psutil.Process(pid).children(recursive=True)]
