"""The CPU figures of a run: the kernel's memory together with its descendants'."""

from __future__ import annotations

from collections.abc import Iterable
from time import monotonic
from typing import Any, Protocol

from ..record.course import Course, Stretch
from ..record.reasons import Reason, describe, reason
from ..record.types import CpuJson, PressureJson
from ..system.clocks import thread_time
from ..system.kills import ChildKills, kill_count, tells_of_lost_child
from ..system.limit import LimitReader
from ..system.pressure import Pressure, PressureReader, note_pressure
from ..system.process import Reading
from ..system.tree import TreeReader
from ..system.tree_reading import TreeReading
from .mapped import MappedFiles
from .sampler import IDLE, JobOutcome

try:
    import resource
except ImportError:  # Windows
    resource = None  # type: ignore[assignment]

# A kernel alone has its peak in its mark, so it is read only this often, for the pressure.
ALONE_SECONDS = 0.25
# Samples are estimates until this many times the cost of a full reading has passed.
WAIT_PER_WALK = 250
# At a change of line, children are read only after this many times the cost of doing so.
WAIT_PER_READING = 100
FIRST_READING_SECONDS = 0.00002
# Beside idle children, a peak that is known to within this is exact.
EXACT_WITHIN = 2 * 2**20
# Between lines, a mark that is no higher above the use than this is not worth a reset.
MARK_SLACK = 2**18


def _ended_children() -> object:
    """Changes with each child that is waited for, however short its life."""
    return resource and resource.getrusage(resource.RUSAGE_CHILDREN)


def _is_low(mark: int | None, used: int) -> bool:
    """Whether any spike from here on would move the mark."""
    return mark is not None and mark <= used + MARK_SLACK


class MarkOwner(Protocol):
    """The meter, which all trackers share."""

    reader: TreeReader
    limits: LimitReader
    pressure: PressureReader
    lock: Any
    quick_readings: int
    may_map_files: bool

    def read_quickly(self, *, may_reset: bool) -> Reading: ...

    def forget(self, tracker: CpuTracker) -> None: ...


class CpuTracker:
    def __init__(self, meter: MarkOwner, run: int | None, *, was_reset: bool) -> None:
        self.run = run
        self._meter = meter
        self._was_reset = was_reset
        self._reason: Reason | None = None
        self._ended_children = _ended_children()
        self._start = self._last = start = self._read(may_estimate=False)
        self._read_at = self._walked_at = monotonic()
        self._peak = start.used if start else 0
        self.own_peak = start.own if start else 0
        self._last_mark = self._highest_mark = start.mark if start else None
        self._most_children = start.children if start else 0
        self._children_moved = False
        self._may_count_twice = bool(start and start.may_count_twice)
        self._uncounted = start.uncounted if start else ""
        self._fullest: Pressure | None = None
        # Of the kernel alone.
        self.course = Course(self.own_peak)
        # What children have kept in this stretch, and its high with them, if they were at work.
        self._children: tuple[int, int] | None = None
        self._is_mark_low = _is_low(self._last_mark, self.own_peak)
        self._reading_seconds = FIRST_READING_SECONDS
        self.mapped = MappedFiles()
        if start:
            self.mapped.note(start.used, start.mapped)
        self.pressure: PressureJson | None = None
        # Any cell may start a child.
        self.needs_samples = start is not None
        self._kills: ChildKills | None = None
        if start and start.children:
            self._note_kills(start)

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
            and not self._meter.may_map_files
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
            before, quick_readings = self._last, self._meter.quick_readings
            self._last = now = self._read(may_estimate=may_estimate)
            self._read_at = monotonic()
            if now is not None:
                if quick_readings == self._meter.quick_readings:
                    self.note_own(now.own, now.mark)
                    self._note_children(before or now, now)
                self._note(now)
            return now

    def note_own(self, used: int, mark: int | None) -> None:
        high = used
        if mark is not None and self._highest_mark is not None:
            # A mark that cannot be reset still tells a peak since the last reading, if it moved.
            if mark != self._last_mark:
                high, self._is_mark_low = max(used, mark), True
            elif self._was_reset:
                self.own_peak = max(self.own_peak, mark)
            self._last_mark = mark
            self._highest_mark = max(self._highest_mark, mark)
        self.course.reach(high)
        self.own_peak = max(self.own_peak, high)
        self._peak = max(self._peak, self.own_peak)

    def note_reset(self, used: int) -> None:
        self._last_mark = used

    def _note_children(self, before: TreeReading, now: TreeReading) -> None:
        """Idle ones grow too, by the pages that the kernel lets go. That is no line's doing."""
        if now.children_state != before.children_state:
            kept, high = self._children or (0, 0)
            kept += (now.used - now.own) - (before.used - before.own)
            self._children = (kept, max(high, now.own + kept))

    def turn(self, seconds: float, *, may_reset: bool) -> Stretch:
        """Ends a stretch that took so long, and begins the next. Raises if it cannot be read."""
        meter = self._meter
        if seconds > self._reading_seconds * WAIT_PER_READING and (
            self._most_children or meter.reader.may_have_children()
        ):
            began = thread_time()
            self.take_reading(may_estimate=True)
            self._reading_seconds = thread_time() - began
        return self._cut(meter.read_quickly(may_reset=may_reset and self._was_reset).used)

    def last_stretch(self) -> Stretch:
        """Of a tracker that has finished."""
        return self._cut(self._last.own if self._last else self.course.start)

    def _cut(self, used: int) -> Stretch:
        stretch = self.course.turn(used, exact=self._is_mark_low)
        self._is_mark_low = _is_low(self._last_mark, used)
        children, self._children = self._children, None
        if children:
            kept, high = children
            return Stretch(stretch.start, used + kept, max(stretch.high, high), False, True)
        return stretch

    def _note(self, now: TreeReading) -> None:
        self._peak = max(self._peak, now.used)
        self.mapped.note(now.used, now.mapped)
        self._most_children = max(self._most_children, now.children)
        self._may_count_twice |= now.may_count_twice
        self._uncounted = self._uncounted or now.uncounted
        if self._start is None or now.children_state != self._start.children_state:
            self._children_moved = True
        pressure = self._meter.pressure.read(now.unreclaimable)
        if pressure:
            self._fullest, self.pressure = note_pressure(self._fullest, pressure, now.private)
        # The only reading of a quick cell without children is its last, which this spares.
        if self._kills or now.children or self._read_at > self._walked_at + ALONE_SECONDS:
            self._note_kills(now)

    def _note_kills(self, now: TreeReading) -> None:
        self._kills = self._kills or ChildKills()
        self._kills.note(self._read_at, kill_count(self._meter.pressure.groups), now)

    def was_child_killed(self, errors: Iterable[BaseException]) -> bool:
        """Of a tracker that has finished. A child that grew fast may never have been seen large."""
        if self._kills and any(map(tells_of_lost_child, errors)):
            self._kills.note_loss(self._read_at)
        return bool(self._kills and self._kills.is_evident)

    def discard_samples(self, pids: frozenset[int]) -> None:
        """They included processes that count elsewhere. The kernel's own peak still stands."""
        if start := self._start:
            held = sum(size for pid, size in start.parts if pid in pids)
            self._start = start._replace(used=max(start.used - held, start.own))
            self._peak = max(self._start.used, self.own_peak)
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
            self._was_reset or self.own_peak >= self._highest_mark
        )
        peak = max(self._peak, self.own_peak + min(first, last))
        return peak, has_own_peak and self.own_peak + max(first, last) - peak <= EXACT_WITHIN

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
        if (without := self.mapped.peak_without(peak)) is not None:
            figures["unmapped_peak"] = without
        if self._most_children or (start and self._children_moved):
            used = max(end.used - end.own, 0) if end else None
            figures["children"] = {"count": self._most_children, "used": used}
        return figures

    def finish(self) -> CpuJson:
        self.take_reading(may_estimate=False)
        self._children_moved |= _ended_children() != self._ended_children
        self._meter.forget(self)
        return self.figures()
