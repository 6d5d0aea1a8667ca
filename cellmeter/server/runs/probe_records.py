"""The probe's own records of a kernel's last runs, for when the probe is busy or gone."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Mapping

from ...probe.record.protocol import Json
from .watched_run import Cell, WatchedRun

MAX_BYTES = 4 * 2**20


class KeptRecord:
    """Stays the text that the kernel sent, which only the page checks."""

    __slots__ = ("cell", "content", "is_dismissed", "name", "order")

    def __init__(self, run: WatchedRun, content: bytes) -> None:
        self.name = (run.identity["kernel"], run.identity["run"])
        self.cell = run.cell
        self.order = run.order
        self.content = content
        self.is_dismissed = False


class ProbeRecords:
    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: deque[KeptRecord] = deque()
        self._bytes = 0

    def add(self, run: WatchedRun, content: bytes) -> None:
        if len(content) > MAX_BYTES // 16:  # it would push out too many others
            return
        self._kept.append(KeptRecord(run, content))
        self._bytes += len(content)
        while len(self._kept) > self._most or self._bytes > MAX_BYTES:
            self._bytes -= len(self._kept.popleft().content)

    def dismiss(self, names: Container[tuple[str, int]], latest: Mapping[Cell, int]) -> None:
        """Those that are named, and each cell's runs up to the given place in the order."""
        for kept in self._kept:
            if kept.name in names or kept.order <= latest.get(kept.cell, 0):
                kept.is_dismissed = True

    def of_notebook(self, notebook: str) -> list[Json]:
        """Oldest first, with those of clients that name no notebook."""
        return [
            {"content": kept.content.decode("utf-8", "replace"), "dismissed": kept.is_dismissed}
            for kept in self._kept
            if kept.cell.notebook in (notebook, None)
        ]
