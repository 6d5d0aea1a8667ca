"""Reads the kernel's memory for any number of runs and blocks that overlap."""

from __future__ import annotations

import os
import threading
import weakref
from typing import Callable

from ..system.limit import LimitReader
from ..system.pressure import PressureReader
from ..system.process import Reading
from ..system.tree import TreeReader
from .tracker import MARK_SLACK, CpuTracker


class CpuMeter:
    """The one owner of the mark: before it resets that, every open tracker has noted it."""

    def __init__(self, publish: Callable[[dict[int, int]], None] | None = None) -> None:
        """`publish` gets the peaks of the numbered runs, for readers of the mark elsewhere."""
        self.reader = TreeReader(os.getpid())
        self.limits = LimitReader()
        self.pressure = PressureReader()
        self._publish = publish
        self._trackers: list[weakref.ref[CpuTracker]] = []
        # For the full readings, which subshells and the sampler take.
        self.lock = threading.RLock()
        # Tells a full reading that a quick one, which waits for no lock, has overtaken it.
        self.quick_readings = 0
        # Only samples can tell a file that comes and goes from a spike, so they are taken then.
        self.may_map_files = False

    def start(self, *, reset_mark: bool, run: int | None = None) -> CpuTracker:
        with self.lock:
            was_reset = reset_mark and self._reset_mark()
            tracker = CpuTracker(self, run, was_reset=was_reset)
            self._trackers.append(weakref.ref(tracker))
        return tracker

    def _open_trackers(self) -> list[CpuTracker]:
        return [tracker for reference in self._trackers if (tracker := reference())]

    def _reset_mark(self) -> bool:
        if not self._trackers:
            return self.reader.reset_mark()
        try:
            self.read_quickly()
            return self._note_and_reset()
        except (OSError, ValueError):  # a mark that cannot be noted must stay
            return False

    def read_quickly(self, *, may_reset: bool = False) -> Reading:
        """Of the kernel alone."""
        now = self.reader.read_own()
        self._note(now)
        if may_reset and now.mark is not None and now.mark > now.used + MARK_SLACK:
            self._note_and_reset()
        return now

    def _note(self, now: Reading) -> None:
        self.quick_readings += 1
        for tracker in self._open_trackers():
            tracker.note_own(now.used, now.mark)
            tracker.mapped.note(now.used, now.mapped)

    def _note_and_reset(self) -> bool:
        trackers = self._open_trackers()
        if self._publish:
            self._publish({each.run: each.own_peak for each in trackers if each.run is not None})
        now, was_reset = self.reader.read_own_and_reset()
        self._note(now)
        for tracker in trackers if was_reset else ():
            tracker.note_reset(now.used)
        return was_reset

    def set_apart(self, pids: frozenset[int]) -> None:
        """Leave these descendants out from now on, and out of the runs that have counted them."""
        with self.lock:
            new, self.reader.apart = pids - self.reader.apart, pids
            if new:
                self.discard_samples(new)

    def discard_samples(self, pids: frozenset[int] = frozenset()) -> None:
        with self.lock:
            for tracker in self._open_trackers():
                tracker.discard_samples(pids)

    def forget(self, tracker: CpuTracker) -> None:
        with self.lock:
            self._trackers = [each for each in self._trackers if each() not in (tracker, None)]
