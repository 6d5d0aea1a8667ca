"""Linux's soft limit on a process's data, shared with whoever else sets it."""

from __future__ import annotations

import contextlib
import resource
from typing import Any

from .descendants import descendants
from .limit import signed

# Some of its names exist only on Linux.
_linux: Any = resource


class DataLimit:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        # What the user or the administrator has set.
        self._theirs = resource.RLIM_INFINITY

    def _is_ours(self, size: int) -> bool:
        return size > 0 and size == signed(size, self._pid)

    def set(self, size: int | None) -> None:
        """None lifts it. Another's limit stays if it is lower, and otherwise comes back then."""
        now = resource.getrlimit(resource.RLIMIT_DATA)
        while True:
            soft, hard = now
            if not self._is_ours(soft):
                self._theirs = soft
            wanted = self._theirs
            if size is not None and not 0 <= wanted <= signed(size, self._pid):
                wanted = signed(size, self._pid)
            if wanted == soft:
                return
            replaced = _linux.prlimit(0, resource.RLIMIT_DATA, (wanted, hard))
            if replaced == now:
                return
            # Another thread has set it since it was read.
            resource.setrlimit(resource.RLIMIT_DATA, now := replaced)

    def lift_in_descendants(self) -> None:
        for pid in descendants(self._pid):
            with contextlib.suppress(OSError, ValueError):  # it has gone, or is another user's
                soft, hard = _linux.prlimit(pid, resource.RLIMIT_DATA)
                if self._is_ours(soft):
                    _linux.prlimit(pid, resource.RLIMIT_DATA, (self._theirs, hard))
