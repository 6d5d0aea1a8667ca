"""Charges each stretch of a run to the lines that were running."""

from __future__ import annotations

from collections import defaultdict, deque
from time import perf_counter
from typing import Callable, NamedTuple

from ..record.course import Stretch
from ..record.types import LineJson
from ..record.units import MB
from .numbering import Place
from .tally import Account, LineTally
from .threads import OtherThreads

MAX_ENTRIES = 20
# A line below both of these has no entry.
LEAST_BYTES = MB
LEAST_SECONDS = 0.01
# No line this quick can take or free much of the CPU's memory, so its reading is put off, though
# not for longer than the second figure in all. A GPU's cache hands out any size at once.
QUICK_SECONDS = 30e-6
UNREAD_SECONDS = 400e-6


class Gauges(NamedTuple):
    # Each ends a stretch and begins the next. The CPU's is told how long it took.
    cpu: Callable[[float], Stretch]
    gpu: Callable[[], Stretch | None]
    # Tells the watcher which lines are running.
    announce: Callable[[Place], None]


class LineLedger:
    def __init__(self, gauges: Gauges) -> None:
        self.threads = OtherThreads()
        self.tallies: dict[Place, LineTally] = defaultdict(LineTally)
        self._read_cpu, self._read_gpu, self._announce = gauges
        self._gains: dict[str, deque[Account]] = defaultdict(lambda: deque(maxlen=8))
        self._unread = 0.0
        self._may_use_gpu = True
        self._since = perf_counter()

    def move(self, owner: Place | None, to: Place | None, now: float) -> None:
        """The stretch that ended `now` was the owner's."""
        if owner:
            tally, seconds = self.tallies[owner], now - self._since
            tally.seconds += seconds
            self._unread += seconds
            is_due = seconds > QUICK_SECONDS or self._unread > UNREAD_SECONDS or to is None
            if is_due:
                self._charge(tally, "cpu", self._cpu_stretch(is_last=to is None))
            if (is_due or self._may_use_gpu) and (gpu := self._read_gpu()):
                self._charge(tally, "gpu", gpu)
                self._may_use_gpu = True
            else:
                self._may_use_gpu = False  # and no quick line can start one
        if to:
            self._announce(to)
        self._since = perf_counter()

    def _cpu_stretch(self, *, is_last: bool) -> Stretch:
        seconds, self._unread = self._unread, 0.0
        stretch = self._read_cpu(seconds)
        size = stretch.high - min(stretch.start, stretch.end)
        # Company says nothing about a stretch in which nothing moved.
        if size < LEAST_BYTES:
            if not is_last:
                self.threads.begin_stretch()
        elif self.threads.took_part(size, seconds) or stretch.is_shared:
            return stretch._replace(exact=False, is_shared=True)
        return stretch

    def _charge(self, tally: LineTally, kind: str, stretch: Stretch) -> None:
        account = tally.account(kind, stretch.start)
        account.add(stretch)
        if account.last_kept >= LEAST_BYTES:
            if account not in self._gains[kind]:
                self._gains[kind].append(account)
        elif account.last_kept <= -LEAST_BYTES:
            self._release(kind, -account.last_kept)

    def _release(self, kind: str, freed: int) -> None:
        """If just one line has lately kept this much, that was a temporary."""
        alike = [each for each in self._gains[kind] if abs(each.last_kept - freed) < freed / 10]
        if len(alike) == 1:
            alike[0].held = max(alike[0].held - freed, 0)
            self._gains[kind].remove(alike[0])

    def merge(self, into: Place) -> None:
        """From now on, the lines of that range have one entry."""
        cell, first, last = into
        for place in [each for each in self.tallies if each[0] is cell and each != into]:
            if first <= place[1] and place[2] <= last:
                self.tallies[into].absorb(self.tallies.pop(place))

    def entries(self) -> list[LineJson]:
        """Those with the greatest shares of any one thing."""
        least = (LEAST_BYTES, LEAST_BYTES, LEAST_SECONDS)
        notable = {}
        for place, tally in self.tallies.items():
            if tally.accounts or tally.seconds >= LEAST_SECONDS:
                cpu, gpu, seconds = amounts = _amounts(tally)
                if max(cpu, gpu) >= LEAST_BYTES or seconds >= LEAST_SECONDS:
                    notable[place] = amounts
        if not notable:
            return []
        most = [max(column) for column in zip(least, *notable.values())]
        ranked = sorted(notable, key=lambda at: -max(a / b for a, b in zip(notable[at], most)))
        entries = [_entry(place, self.tallies[place]) for place in ranked[:MAX_ENTRIES]]
        return sorted(entries, key=lambda entry: -(entry["needed"] or 0))


def _amounts(tally: LineTally) -> tuple[int, int, float]:
    return _size(tally.accounts.get("cpu")), _size(tally.accounts.get("gpu")), tally.seconds


def _size(account: Account | None) -> int:
    return max(account.needed, -account.consumed) if account else 0


def _entry(place: Place, tally: LineTally) -> LineJson:
    cell, first, last = place
    cpu, gpu = tally.accounts.get("cpu") or Account(0), tally.accounts.get("gpu")
    entry: LineJson = {
        **cell.describe(first, last),
        "needed": cpu.needed,
        "consumed": cpu.consumed,
        "gpu_needed": gpu.needed if gpu else None,
        "gpu_consumed": gpu.consumed if gpu else None,
        "seconds": round(tally.seconds, 6),
        "exact": cpu.exact,
    }
    if gpu:
        entry["gpu_exact"] = gpu.exact
    if cpu.is_shared:
        entry["shared"] = True
    return entry
