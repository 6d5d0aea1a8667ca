"""A kernel's finished runs, which outlast its restarts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...probe.record.protocol import Json
from ..validation import Registration
from .probe_records import ProbeRecords
from .watched_run import Cell, WatchedRun

MAX_KEPT = 256
MAX_KNOWN = 4096


class FinishedRun:
    def __init__(self, message: Json, cell: Cell, order: int, session: str | None) -> None:
        self.order = order
        self.cell = cell
        self.session = session
        self.message = message
        self.is_death = self.message["record"]["status"] == "died"
        self.cursor = 0


class FinishedRuns:
    """An entry that changes gets a new cursor, so that every client sees the change."""

    def __init__(self) -> None:
        self.cursor = 0
        self.records = ProbeRecords(MAX_KNOWN)
        self._entries: list[FinishedRun] = []
        # Also the runs that were too short to keep: clearing one clears its cell's earlier runs.
        self._known: dict[tuple[str, int], tuple[Cell, int]] = {}

    def note_start(self, run: WatchedRun) -> None:
        self._known[run.identity["kernel"], run.identity["run"]] = (run.cell, run.order)
        if len(self._known) > MAX_KNOWN:
            del self._known[next(iter(self._known))]
        for entry in self._entries:
            if entry.is_death and entry.cell == run.cell:
                self._change(entry, dismissed=True)

    def add(self, run: WatchedRun) -> None:
        self._append(FinishedRun(run.message(), run.cell, run.order, run.request.session))

    def add_inherited(self, message: Json, notebook: str) -> None:
        """A run of an earlier server, which so comes before all others."""
        record = message["record"]
        cell = Cell(notebook, record.get("cell_id") or f"#{record['source_hash']}")
        if all(cell != known for known, _ in self._known.values()):
            self._append(FinishedRun({**message, "notebook": notebook}, cell, 1, None))

    def _append(self, entry: FinishedRun) -> None:
        self.cursor = entry.cursor = self.cursor + 1
        self._entries.append(entry)
        if len(self._entries) > MAX_KEPT:
            # Nobody else knows of a death, so it is the last to go.
            self._entries.remove(
                min(self._entries, key=lambda old: old.is_death and not old.message["dismissed"])
            )

    def dismiss(self, runs: Iterable[tuple[str, int]]) -> None:
        names = set(runs)
        latest: dict[Cell, int] = {}
        for cell, order in (self._known[name] for name in names if name in self._known):
            latest[cell] = max(order, latest.get(cell, 0))
        self.records.dismiss(names, latest)
        for entry in self._entries:
            record = entry.message["record"]
            is_named = (record["kernel"], record["run"]) in names
            if is_named or entry.order <= latest.get(entry.cell, 0):
                self._change(entry, dismissed=True)

    def adopt(self, client: Registration) -> None:
        """Gives a client the runs that ended before it had registered."""
        for entry in list(self._entries):
            message = entry.message
            if entry.session != client.session or message["by_probe"] or message["notebook"]:
                continue
            if client.options["enabled"]:
                entry.cell = entry.cell._replace(notebook=client.notebook)
                self._change(entry, notebook=client.notebook)
            else:
                self._entries.remove(entry)

    def _change(self, entry: FinishedRun, **fields: Any) -> None:
        changed = {**entry.message, **fields}
        if changed != entry.message:
            self.cursor += 1
            entry.message, entry.cursor = changed, self.cursor

    def after(self, cursor: int) -> list[tuple[int, Json]]:
        """Each with its place in the order of starts."""
        return [(entry.order, entry.message) for entry in self._entries if entry.cursor > cursor]
