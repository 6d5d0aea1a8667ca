"""One run of a cell, as seen from outside."""

from __future__ import annotations

import itertools
import time
from typing import NamedTuple

from ...probe.options import OptionValues
from ...probe.record.protocol import RECORD_VERSION, Json, RunIdentity, Status
from ...probe.record.reasons import Reason
from ...probe.record.types import DeathJson, GuardJson, PlaceJson, PressureJson, RecordJson
from ...probe.system.kills import ChildKills
from ...probe.system.pressure import Pressure, note_pressure
from ..sampling.kernel_reader import Remains, Sample
from ..sampling.sampler import Rest
from ..validation import StartMessage
from .cpu_track import CpuTrack
from .gpu_track import GpuTrack
from .guard import Guard

# The kernel's own stamps do not suffer from a busy server, but its clock may be set meanwhile.
CLOCKS_AGREE_SECONDS = 2.0
# Past this share of a limit, the warning may be near.
CALM_SHARE = 0.5

_orders = itertools.count(1)


class Execution:
    """An `execute_request` that the kernel is working on."""

    def __init__(self, header: Json, sent: float | None) -> None:
        self.id: str = header["msg_id"]
        self.session = header.get("session")
        # None for the main shell.
        self.shell = header.get("subshell_id")
        self.began = time.monotonic()
        self.started = time.time()
        self.sent = sent
        # From `execute_input`, which a silent request lacks.
        self.source_hash: str | None = None
        self.execution_count: int | None = None
        self.error: str | None = None
        self.was_interrupted = False


class Cell(NamedTuple):
    """By its id, or else by its source's hash."""

    notebook: str | None
    name: str


class WatchedRun:
    def __init__(
        self,
        request: Execution,
        notebook: str | None,
        identity: RunIdentity,
        options: OptionValues,
    ) -> None:
        self.order = next(_orders)
        self.request = request
        self.notebook = notebook
        self.identity = identity
        self.by_probe = self._is_printed = False
        self.cpu = CpuTrack()
        self.gpus = GpuTrack()
        self.guard = Guard(options)
        self.guarded: GuardJson | None = None
        self.why_unread: Reason | None = None
        self.awaits_start = False
        self.was_sampled = False
        self.is_finished = False
        self.began = self.seen_alive = request.began
        self._seconds: float | None = None
        self._death: DeathJson | None = None
        self._start: Sample | None = None
        self._end: Sample | None = None
        self._fullest: Pressure | None = None
        self._pressure: PressureJson | None = None
        self._place: PlaceJson | None = None
        self._child_kills = ChildKills()

    @property
    def cell(self) -> Cell:
        return Cell(self.notebook, self.identity["cell_id"] or f"#{self.identity['source_hash']}")

    @property
    def has_ended(self) -> bool:
        """It may still be waiting for its last reading."""
        return self._seconds is not None

    @property
    def is_calm(self) -> bool:
        """Whether it is far from every limit, and uses no card, whose moves are not looked for."""
        return not self.gpus.has_rows and (not self._fullest or self._fullest.share < CALM_SHARE)

    def begin_as_announced(self, start: StartMessage) -> None:
        self.by_probe, self._is_printed = True, start.is_printed
        self.began = self.seen_alive = time.monotonic()
        cpu = start.cpu
        self.cpu.begin_as_announced(cpu)
        self.gpus.begin_as_announced(start.gpus)
        if cpu["start"] is not None:
            self.guard.note_start(cpu["start"] - (cpu["mapped"] or 0) + start.held_apart)

    def begin_after(self, rest: Rest) -> None:
        self._start = rest.start
        # A reset that came too late may have hidden the cell's first spike.
        began = self.request.sent or self.request.started
        self.cpu.begin_at(
            rest.start, was_reset=rest.reset_at is not None and rest.reset_at <= began
        )
        self.gpus.begin_at(rest.start.cards)
        self.guard.note_start(rest.start.tree.unreclaimable)

    def add(self, sample: Sample) -> None:
        self.was_sampled = True
        self.seen_alive = max(self.seen_alive, sample.at)
        seconds = sample.at - self.began if self._seconds is None else self._seconds
        self.cpu.add(seconds, sample, sample.peaks.get(self.identity["run"], 0) * self.by_probe)
        if sample.cards:
            self.gpus.add(seconds, sample.cards)
        self._child_kills.note(sample.at, sample.kills, sample.tree)
        if sample.pressure:
            self._fullest, self._pressure = note_pressure(
                self._fullest, sample.pressure, sample.tree.private
            )
        if self.by_probe:
            # A slot that was caught in the middle of a write reads as empty.
            self._place = sample.places.get(self.identity["run"], self._place)

    def stop_clock(self, sent: float | None) -> None:
        self._seconds = time.monotonic() - self.began
        if sent and self.request.sent and not self.by_probe:
            stamped = sent - self.request.sent
            if stamped >= 0 and abs(stamped - self._seconds) < CLOCKS_AGREE_SECONDS:
                self._seconds = stamped

    def finish(self, last: Sample | None) -> None:
        if last:
            self.add(last)
        self._end, self.is_finished = last, True

    def die(self, death: DeathJson, remains: Remains | None = None) -> None:
        self._seconds = self.seen_alive - self.began
        self._death, self.is_finished = death, True
        # The last sample's line may be long past, and no line is better than a wrong one.
        self._place = (
            remains.places.get(self.identity["run"]) if remains and self.by_probe else None
        )
        if remains and remains.pressure and death["out_of_memory"]:
            self._note_what_is_left(remains.pressure)

    def _note_what_is_left(self, left: Pressure) -> None:
        """It tells who else filled the limit, where the samples came too early or not at all."""
        seen = self._fullest
        own = seen.own if seen else self.cpu.unreclaimable
        if seen and (seen.limit, seen.source) != (left.limit, left.source):
            seen = None
        # Orphans would count twice.
        if seen is None or not self.cpu.had_children:
            full = left._replace(used=min(left.used + own, left.limit))
            self._fullest, self._pressure = note_pressure(seen, full, own)

    def _status(self) -> Status:
        request = self.request
        if self._death:
            return "died"
        if not self.is_finished:
            return "ok"
        if request.was_interrupted or request.error == "KeyboardInterrupt":
            return "interrupted"
        return "ok" if request.error is None else "error"

    def _cpu_seconds(self) -> float | None:
        first, last = (each.cpu_seconds if each else None for each in (self._start, self._end))
        return None if first is None or last is None else round(max(last - first, 0), 6)

    def message(self) -> Json:
        seconds = time.monotonic() - self.began if self._seconds is None else self._seconds
        record: RecordJson = {
            "version": RECORD_VERSION,
            **self.identity,
            "printed": self._is_printed,
            "execution_count": self.request.execution_count,
            "status": self._status(),
            "error": (self.request.error or None) if self.is_finished else None,
            "seconds": round(seconds, 6),
            "cpu_seconds": self._cpu_seconds(),
            "cpu": self.cpu.figures(has_last_reading=bool(self._end), why_unread=self.why_unread),
            "gpus": self.gpus.figures(),
            "notes": [],
        }
        extras = {
            "pressure": self._pressure,
            "guard": self.guarded,
            "child_killed": self._child_kills.is_evident,
            "death": self._death,
            "place": self._place if self._death or not self.is_finished else None,
        }
        return {
            "type": "record",
            "request": self.request.id,
            "notebook": self.notebook,
            "running": not self.is_finished,
            "by_probe": self.by_probe,
            "dismissed": False,
            "record": {**record, **{name: part for name, part in extras.items() if part}},
        }
