"""Follows one card, or one allocator's device, through a run."""

from __future__ import annotations

import os

from ..record.course import Course, Stretch
from ..record.reasons import Reason, reason
from ..record.types import MemoryJson
from .frameworks.allocators import Counters
from .nvidia.nvml import Card, CardReading


class Series:
    """The first, last and highest of some readings, any of which may be unknown."""

    def __init__(self, first: int | None) -> None:
        self.start = self.end = self.peak = first

    def add(self, value: int | None) -> None:
        self.end = value
        self.reach(value)

    def reach(self, value: int | None) -> None:
        if value is not None:
            self.peak = max(self.peak or 0, value)

    def figures(self, *, exact: bool, why: Reason | None = None) -> MemoryJson:
        return {
            "start": self.start,
            "end": self.end,
            "peak": self.peak,
            "exact": exact,
            "reason": why,
        }


class AllocatorTrack:
    def __init__(self, first: Counters | None, *, may_reset: bool) -> None:
        self.allocated = Series(first.allocated if first else None)
        self.reserved = Series(first.reserved if first else None)
        self._first = self._last = first
        self.was_reset = may_reset
        self.course = Course(first.allocated if first else 0)

    def add(self, now: Counters | None) -> None:
        before, self._last = self._last, now
        self.allocated.add(now.allocated if now else None)
        self.reserved.add(now.reserved if now else None)
        if now and before:
            self.course.reach(now.allocated)
            # Whether it rose or was reset, a counter that moved tells of a moment in this run.
            if now.peak != before.peak:
                self.allocated.reach(now.peak)
                self.course.reach(now.peak or 0)
                self.was_reset |= (now.peak or 0) < (before.peak or 0)
            if now.reserved_peak != before.reserved_peak:
                self.reserved.reach(now.reserved_peak)

    def note_reset(self, before: Counters) -> None:
        """It hides nothing, unless the counter still stood at a peak from before this run."""
        self.add(before)
        self.was_reset |= (before.peak or 0) > (self.allocated.peak or 0)
        self._last = before.after_reset()

    def turn(self) -> Stretch:
        """Ends a stretch at the last reading."""
        last, high = self._last, self.course.high
        exact = bool(last and last.peak is not None and last.peak <= high and not self.was_reset)
        return self.course.turn(last.allocated if last else self.course.start, exact=exact)

    @property
    def is_exact(self) -> bool:
        """Whether the counters prove that nothing rose above the highest reading."""
        first, last, highest = self._first, self._last, self.allocated.peak or 0
        if first is None or last is None:
            return False
        if last.peak is not None and last.peak <= highest and not self.was_reset:
            return True
        if first.ever_allocated is None or last.ever_allocated is None:
            return False
        taken = last.ever_allocated - first.ever_allocated
        freed = (last.ever_freed or 0) - (first.ever_freed or 0)
        totals_add_up = taken >= 0 and taken - freed == last.allocated - first.allocated
        return totals_add_up and first.allocated + taken <= highest

    @property
    def trusts_peak_counter(self) -> bool:
        """Whether there is one, which was read at both ends and not reset in between."""
        first, last = self._first, self._last
        return bool(first and last and last.peak is not None and not self.was_reset)

    @property
    def kept_its_cache(self) -> bool:
        """Whether it gave nothing back to the driver."""
        first, last = self._first, self._last
        if first is None or last is None or last.ever_unreserved is None:
            return False
        return first.ever_unreserved == last.ever_unreserved


class CardTrack:
    def __init__(self, card: Card, first: CardReading, pids: set[int]) -> None:
        self.card = card
        self.is_listed = False
        self.has_children = False
        self.last = first
        self.ours = Series(self._share(first, pids))
        self.whole = Series(first.used)
        self.failure = first.reason

    def _share(self, reading: CardReading, pids: set[int]) -> int | None:
        if reading.processes is None:
            return None
        sizes = [size for pid, size in reading.processes.items() if pid in pids]
        self.is_listed |= bool(sizes)
        self.has_children |= len(sizes) > (os.getpid() in reading.processes)
        return None if None in sizes else sum(filter(None, sizes))

    def add(self, reading: CardReading, pids: set[int]) -> None:
        self.last = reading
        self.ours.add(self._share(reading, pids))
        self.whole.add(reading.used)
        self.failure = reading.reason or self.failure

    @property
    def is_attributed(self) -> bool:
        return self.is_listed and self.ours.end is not None

    @property
    def why_unattributed(self) -> Reason:
        processes = self.last.processes
        if processes is None and self.failure:
            return self.failure
        if self.is_listed or (processes and not any(processes.values())):
            return reason("no-process-figures")
        return reason("foreign-pids" if processes else "no-process-figures")
