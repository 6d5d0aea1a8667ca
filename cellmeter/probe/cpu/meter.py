"""The CPU figures of a run: the kernel's memory together with its descendants'."""

from __future__ import annotations

import os
import threading
import weakref
from time import monotonic

from ..record.reasons import Reason, describe, reason
from ..record.types import CpuJson, PressureJson
from ..system.clocks import thread_time
from ..system.limit import LimitReader
from ..system.pressure import Pressure, PressureReader, note_pressure
from ..system.tree import TreeReader
from ..system.tree_reading import TreeReading
from .sampler import IDLE, JobOutcome

try:
    import resource
except ImportError:  # Windows
    resource = None  # type: ignore[assignment]

# A kernel alone has its peak in its mark, so it is read only this often, for the pressure.
ALONE_SECONDS = 0.25
# Samples are estimates until this many times the cost of a full reading has passed.
WAIT_PER_WALK = 250
# Beside idle children, a peak that is known to within this is exact.
EXACT_WITHIN = 2 * 2**20


def _ended_children() -> object:
    """Changes with each child that is waited for, however short its life."""
    return resource and resource.getrusage(resource.RUSAGE_CHILDREN)


class CpuMeter:
    def __init__(self) -> None:
        self.reader = TreeReader(os.getpid())
        self.limits = LimitReader()
        self.pressure = PressureReader()
        self._trackers: list[weakref.ref[CpuTracker]] = []
        # Subshells and the sampler share the one mark: nobody may read it while it is reset.
        self.lock = threading.RLock()

    def start(self, *, reset_mark: bool) -> CpuTracker:
        with self.lock:
            if reset_mark:
                # Overlapping runs must note the mark before it is lost.
                for reference in self._trackers:
                    if other := reference():
                        other.take_reading(may_estimate=True)
            tracker = CpuTracker(self, was_reset=reset_mark and self.reader.reset_mark())
            self._trackers.append(weakref.ref(tracker))
        return tracker

    def set_apart(self, pids: frozenset[int]) -> None:
        """Leave these descendants out from now on, and out of the runs that have counted them."""
        with self.lock:
            new, self.reader.apart = pids - self.reader.apart, pids
            if new:
                self.discard_samples(new)

    def discard_samples(self, pids: frozenset[int] = frozenset()) -> None:
        with self.lock:
            for reference in self._trackers:
                if tracker := reference():
                    tracker.discard_samples(pids)

    def forget(self, tracker: CpuTracker) -> None:
        with self.lock:
            self._trackers = [each for each in self._trackers if each() not in (tracker, None)]


class CpuTracker:
    def __init__(self, meter: CpuMeter, *, was_reset: bool) -> None:
        self._meter = meter
        self._was_reset = was_reset
        self._reason: Reason | None = None
        self._ended_children = _ended_children()
        self._start = self._last = start = self._read(may_estimate=False)
        self._read_at = self._walked_at = monotonic()
        self._peak = start.used if start else 0
        self._own_peak = start.own if start else 0
        self._last_mark = self._highest_mark = start.mark if start else None
        self._most_children = start.children if start else 0
        self._children_moved = False
        self._may_count_twice = bool(start and start.may_count_twice)
        self._uncounted = start.uncounted if start else ""
        self._fullest: Pressure | None = None
        self.pressure: PressureJson | None = None
        # Any cell may start a child.
        self.needs_samples = start is not None

    def _read(self, *, may_estimate: bool) -> TreeReading | None:
        try:
            return self._meter.reader.read(may_estimate=may_estimate)
        except Exception as error:
            self._reason = reason("cpu-unreadable", describe(error))
            return None

    def sample(self) -> JobOutcome:
        if (
            self._was_reset
            and self._highest_mark is not None
            and monotonic() < self._read_at + ALONE_SECONDS
            and not self._meter.reader.may_have_children()
        ):
            return IDLE
        began, had_children = thread_time(), self._most_children > 0
        now = self.take_reading(may_estimate=True)
        if now and now.children and not had_children:
            self._walked_at = monotonic()
            return thread_time() - began  # finding the first child is the costly part
        if now and 0 < now.walk_seconds * WAIT_PER_WALK < monotonic() - self._walked_at:
            began = thread_time()
            self.take_reading(may_estimate=False)
            self._walked_at = monotonic()
            return thread_time() - began
        return None

    def take_reading(self, *, may_estimate: bool) -> TreeReading | None:
        with self._meter.lock:
            self._last = now = self._read(may_estimate=may_estimate)
            self._read_at = monotonic()
            if now is not None:
                self._note(now)
            return now

    def _note(self, now: TreeReading) -> None:
        self._own_peak = max(self._own_peak, now.own)
        if now.mark is not None and self._highest_mark is not None:
            # A mark that cannot be reset still tells this run's peak, if it moved.
            if self._was_reset or now.mark != self._last_mark:
                self._own_peak = max(self._own_peak, now.mark)
            self._last_mark = now.mark
            self._highest_mark = max(self._highest_mark, now.mark)
        self._peak = max(self._peak, now.used, self._own_peak)
        self._most_children = max(self._most_children, now.children)
        self._may_count_twice |= now.may_count_twice
        self._uncounted = self._uncounted or now.uncounted
        if self._start is None or now.children_state != self._start.children_state:
            self._children_moved = True
        pressure = self._meter.pressure.read(now.unreclaimable)
        if pressure:
            self._fullest, self.pressure = note_pressure(self._fullest, pressure)

    def discard_samples(self, pids: frozenset[int]) -> None:
        """They included processes that count elsewhere. The kernel's own peak still stands."""
        if start := self._start:
            held = sum(size for pid, size in start.parts if pid in pids)
            self._start = start._replace(used=max(start.used - held, start.own))
            self._peak = max(self._start.used, self._own_peak)
        self._most_children = 0
        self._children_moved = True

    @property
    def held_apart(self) -> int:
        return self._last.apart if self._last else 0

    def _peak_of(self, start: TreeReading, end: TreeReading) -> tuple[int, bool]:
        """The peak, and whether it is exact."""
        if self._children_moved:
            return self._peak, False
        # What idle children add changes only as the kernel lets go of pages that they keep.
        first, last = start.used - start.own, end.used - end.own
        has_own_peak = self._highest_mark is not None and (
            self._was_reset or self._own_peak >= self._highest_mark
        )
        peak = max(self._peak, self._own_peak + min(first, last))
        return peak, has_own_peak and self._own_peak + max(first, last) - peak <= EXACT_WITHIN

    @property
    def live_children_seconds(self) -> float:
        """The change in the CPU time of the descendants that have not been waited for."""
        start, end = self._start, self._last
        return end.children_seconds - start.children_seconds if start and end else 0.0

    def figures(self) -> CpuJson:
        start, end = self._start, self._last
        if start and end:
            peak, exact = self._peak_of(start, end)
            why = reason("shared-pages-twice") if self._may_count_twice else None
            why = reason("children-unread", self._uncounted) if self._uncounted else why
        else:
            peak, exact, why = self._peak, False, self._reason
        limit = self._meter.limits.read()
        figures: CpuJson = {
            "start": start.used if start else None,
            "end": end.used if end else None,
            "peak": peak if start or end else None,
            "exact": exact,
            "reason": why,
            "metric": self._meter.reader.metric,
            "limit": limit.size if limit else None,
            "limit_source": limit.source if limit else None,
            "mapped": end.mapped if end else None,
        }
        if self._most_children or (start and self._children_moved):
            used = max(end.used - end.own, 0) if end else None
            figures["children"] = {"count": self._most_children, "used": used}
        return figures

    def finish(self) -> CpuJson:
        self.take_reading(may_estimate=False)
        self._children_moved |= _ended_children() != self._ended_children
        self._meter.forget(self)
        return self.figures()
