"""The last runs, from which a reloaded page or a second client catches up."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ..record.protocol import Json
from ..record.types import RecordJson

MAX_RUNS = 10_000
MAX_RECLAIMS = 100


class Entry(NamedTuple):
    run: int
    request: str | None
    notebook: str | None
    cell_id: str | None
    # Text takes a quarter of the memory of dicts, and gives the garbage collector nothing to walk.
    message: str


class History:
    def __init__(self) -> None:
        self._entries: deque[Entry] = deque(maxlen=MAX_RUNS)
        self._dismissed: set[int] = set()
        # The totals after each reclaim between two runs.
        self.reclaims: deque[Json] = deque(maxlen=MAX_RECLAIMS)

    def add(self, entry: Entry) -> None:
        if len(self._entries) == MAX_RUNS:
            self._dismissed.discard(self._entries[0].run)
        self._entries.append(entry)

    def dismiss(self, runs: Iterable[int]) -> None:
        """Mark runs whose strips the user cleared, and the same cells' earlier runs."""
        cleared = set(runs)
        cells = set()
        for entry in reversed(self._entries.copy()):
            cell = (entry.notebook, entry.cell_id)
            if entry.run in cleared or (entry.cell_id and cell in cells):
                self._dismissed.add(entry.run)
                cells.add(cell)

    def last(self, first_run: int, last_run: int | None) -> RecordJson | None:
        """The record that came last among those of the given runs."""
        for entry in reversed(self._entries.copy()):
            if entry.run >= first_run and (last_run is None or entry.run <= last_run):
                record: RecordJson = json.loads(entry.message)["record"]
                return record
        return None

    def select(self, notebook: str | None, request: str | None) -> list[Json]:
        """Record messages, oldest first: those of one notebook or one request, if given."""
        return [
            {**json.loads(entry.message), "dismissed": entry.run in self._dismissed}
            for entry in self._entries.copy()
            if (notebook is None or entry.notebook in (notebook, None))
            and request in (None, entry.request)
        ]
