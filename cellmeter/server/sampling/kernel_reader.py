"""Takes the readings of one kernel process. They may be slow, so never on the event loop."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from ...probe.record.types import PlaceJson
from ...probe.system import process, slate
from ...probe.system.kills import kill_count
from ...probe.system.limit import REREAD_SECONDS, Limit, cgroups
from ...probe.system.pressure import Pressure, pressures
from ...probe.system.tree import TreeReader
from ...probe.system.tree_reading import TreeReading
from ..validation import read_lines_slot, read_peaks_slot
from .cards import Cards, CardUse, KernelCards
from .death import KillCounter
from .locate import Launch
from .pace import GPU_SHARE, WALK_SHARE, Pace
from .server_use import ServerUse

GPU_SECONDS = 0.2


class Sample(NamedTuple):
    # By the monotonic clock, just before the reading.
    at: float
    tree: TreeReading
    metric: str
    limit: Limit | None
    # Of the fullest limit.
    pressure: Pressure | None
    # None if the cards were not read this time.
    cards: dict[str, CardUse] | None = None
    cpu_seconds: float | None = None
    # By the number of the probe's run: what the mark had reached before the probe reset it.
    peaks: Mapping[int, int] = {}
    # By the same number: the lines that are running.
    places: Mapping[int, PlaceJson] = {}
    # How many processes of the kernel's cgroup the system has killed for lack of memory.
    kills: int | None = None


class Remains(NamedTuple):
    """What can still be read once the kernel has died."""

    places: Mapping[int, PlaceJson]
    # Of the limit with the least room, now without the kernel.
    pressure: Pressure | None


class KernelReader:
    def __init__(self, pid: int, launch: Launch, cards: Cards, server_use: ServerUse) -> None:
        self.pid = pid
        self.hub_limit: int | None = None
        self.kills = KillCounter(cgroups(pid))
        self._launched = launch.pid
        self._slate = launch.slate
        self._cards = KernelCards(pid, cards, launch.slate)
        self._server_use = server_use
        self._reader = TreeReader(pid)
        self._gpu_pace = Pace(GPU_SHARE)
        self._grouped_at = self._walked_at = time.monotonic()

    def set_apart(self, pids: frozenset[int]) -> None:
        self._reader.apart = pids

    def reset_mark(self) -> bool:
        return self._reader.reset_mark()

    def read(self, *, may_estimate: bool) -> Sample:
        """Raises if the process is gone."""
        at = time.monotonic()
        tree = self._reader.read(may_estimate=may_estimate)
        # After the mark, since the probe writes this before it resets that.
        peaks = read_peaks_slot(self._slate.read(slate.PEAKS))
        if not may_estimate:
            self._walked_at = at
        self._note_kills(at)
        held = tree.unreclaimable
        found = self._system_pressures(held)
        if self.hub_limit:
            found.append(
                Pressure(self._server_use.total(self._launched, held), self.hub_limit, "hub")
            )
        limits = [Limit(each.limit, each.source) for each in found]
        fullest = max(found, key=lambda each: each.share, default=None)
        limit = min(limits, default=None)
        places = read_lines_slot(self._slate.read(slate.LINES))
        kills, metric = kill_count(self.kills.groups), self._reader.metric
        return Sample(at, tree, metric, limit, fullest, peaks=peaks, places=places, kills=kills)

    def read_remains(self) -> Remains:
        """Quick, and safe on any thread."""
        tightest = min(self._system_pressures(0), key=lambda p: p.limit - p.used, default=None)
        return Remains(read_lines_slot(self._slate.read(slate.LINES)), tightest)

    def _system_pressures(self, held: int) -> list[Pressure]:
        # The server's MEM_LIMIT need not be the kernel's, and it covers more than the kernel.
        return [each for each in pressures(self.kills.groups, held) if each.source != "hub"]

    def read_everything(self) -> Sample:
        """For the start or the end of a run."""
        sample = self.read(may_estimate=False)
        own_seconds = _cpu_seconds(self.pid)
        return sample._replace(
            cards=self._cards.read(fresh=True),
            cpu_seconds=None if own_seconds is None else own_seconds + sample.tree.children_seconds,
        )

    def tell_other_kernels(self) -> None:
        """What a cell has just freed must not count against their guards."""
        if self.hub_limit:
            held = self._reader.read(may_estimate=True).unreclaimable
            self._server_use.note(self._launched, held)

    def can_afford_walk(self, estimate: Sample) -> bool:
        return 0 < estimate.tree.walk_seconds < (estimate.at - self._walked_at) * WALK_SHARE

    def read_cards_if_due(self) -> dict[str, CardUse] | None:
        if not self._gpu_pace.is_due:
            return None
        was_open = self._cards.is_open
        with self._gpu_pace.spending(GPU_SECONDS):
            cards = self._cards.read(fresh=False)
        if self._cards.is_open and not was_open:
            # Opening the driver is slow, and paying for that would stop the readings for minutes.
            self._gpu_pace.charge(0, GPU_SECONDS)
        return cards or None

    def _note_kills(self, now: float) -> None:
        if now - self._grouped_at >= REREAD_SECONDS:
            self._grouped_at = now
            groups = cgroups(self.pid)
            # A process that is dying is no longer in any.
            if groups and groups != self.kills.groups:
                self.kills = KillCounter(groups)
        self.kills.note()


def _cpu_seconds(pid: int) -> float | None:
    """Of the process, and of the children that it has waited for. Known only on Linux."""
    try:
        ticks = process.stat_fields(pid)[11:15]
    except (OSError, ValueError):
        return None
    if not all(each.isdigit() and len(each) <= 20 for each in ticks):
        return None
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
