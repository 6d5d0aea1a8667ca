"""The memory of the server and all that it started, which is what MEM_LIMIT covers."""

from __future__ import annotations

import os
import threading
import time

from ...probe.system.descendants import descendants
from ...probe.system.readers import reader_for
from ...probe.system.tree import TreeReader
from .pace import SERVER_SHARE, Pace

SURVEY_SECONDS = 1.0
STALE_SECONDS = 10.0


class ServerUse:
    """Busy kernels report themselves. The rest is surveyed on a thread that no guard waits for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pace = Pace(SERVER_SHARE)
        self._is_surveying = False
        # By the pid of the server, or of one of its children: when it was read, and the bytes.
        self._uses: dict[int, tuple[float, int]] = {}
        self._readers: dict[int, TreeReader] = {}

    def total(self, child: int, held: int) -> int:
        """Given what one child's tree now holds."""
        now = time.monotonic()
        with self._lock:
            if not self._is_surveying and self._pace.is_due:
                if now - self._pace.due > STALE_SECONDS:
                    self._uses.clear()  # from before an idle spell, and perhaps long freed
                self._is_surveying = True
                threading.Thread(target=self._survey, name="cellmeter-survey", daemon=True).start()
            self._uses[child] = (now, held)
            return sum(use for _, use in self._uses.values())

    def note(self, child: int, held: int) -> None:
        with self._lock:
            self._uses[child] = (time.monotonic(), held)

    def forget(self, child: int) -> None:
        with self._lock:
            self._uses.pop(child, None)
            self._readers.pop(child, None)

    def _survey(self) -> None:
        try:
            with self._pace.spending(SURVEY_SECONDS):
                self._read_all()
        finally:
            self._is_surveying = False

    def _read_all(self) -> None:
        began, server = time.monotonic(), os.getpid()
        own = reader_for(server).read()
        found = {server: (began, own.used - (own.mapped or 0))}
        readers: dict[int, TreeReader] = {}
        counted: set[int] = set()
        for pid in descendants(server):
            if pid in counted:
                continue
            counted.update(descendants(pid))
            known = self._uses.get(pid)
            if known and began - known[0] < SURVEY_SECONDS:
                found[pid] = known
                continue
            try:
                readers[pid] = self._readers.get(pid) or TreeReader(pid)
                found[pid] = (began, readers[pid].read().unreclaimable)
            except Exception:  # it has ended
                continue
        with self._lock:
            newer = {pid: use for pid, use in self._uses.items() if use[0] > began}
            self._uses, self._readers = {**found, **newer}, readers
