"""Has Linux refuse an allocation that cannot fit, which it would otherwise grant and then kill for.

The limit is what the kernel has reserved plus the room that is left. Reserving takes no room until
the pages are touched, so the limit moves as the cell runs.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import sys
import threading
from typing import Any, NamedTuple

from ..cpu.sampler import HURRY, IDLE, JobOutcome, Sampler
from ..record.units import MB
from ..system import files, process
from ..system.data_limit import DataLimit
from ..system.limit import cgroups, ulimit_rooms
from ..system.pressure import available
from .exemptions import UNBOUNDED, Exemptions
from .native_pools import may_reserve

# Kept free for the traceback and the cells that follow, with a share for the page tables.
MARGIN = 56 * MB
MARGIN_SHARE = 0.005
# Every cell may take this much, so that `del` runs in a full kernel.
LEAST = 4 * MB
# A cell that is this far into the margin has got past the limit.
PAST = 4 * LEAST
# A loop can take this much in the sampler's longest pause.
NEAR = 512 * MB
FAILURES = (MemoryError, OSError, ValueError)


class Standing(NamedTuple):
    reserved: int
    room: int
    used: int

    @property
    def margin(self) -> int:
        return min(MARGIN + int(self.room * MARGIN_SHARE), self.room - LEAST)


class AllocationGuard:
    """One limit for the process, from the start of the first guarded run to the end of the last."""

    def __init__(self, shell: Any, sampler: Sampler) -> None:
        self._sampler = sampler
        self._groups = cgroups()
        self._data_limit = DataLimit(os.getpid())
        self._exemptions = Exemptions(shell, self)
        self._lock = threading.RLock()
        self._runs: set[int] = set()
        self._limit = self._margin = 0
        self._first = self._last = Standing(0, 0, 0)
        # That of the first run, until it has been sent an error.
        self._thread: int | None = None
        self._widenings: list[int] = []
        # Untouched mappings. Closing one makes room under the limit, and needs no memory itself.
        self._reserves: list[mmap.mmap] = []
        self._was_at_brink = False
        os.register_at_fork(after_in_child=self._leave_fork)

    @property
    def stands_aside(self) -> bool:
        """Rust ends the process when an allocation fails, and Polars reserves much ahead."""
        return sys.modules.get("polars") is not None

    def begin(self, run: int) -> int | None:
        """Returns the room that is left, unless a `ulimit` leaves less."""
        with self._lock:
            now = self._read()
            if not self._runs:
                self._reserves = [mmap.mmap(-1, LEAST, flags=mmap.MAP_PRIVATE) for _ in range(2)]
                self._thread = threading.get_ident()
                self._first = self._last = now = now._replace(reserved=now.reserved + 2 * LEAST)
                self._margin = now.margin
                self._limit = self._fitting(now)
                self._widenings.clear()
                self._exemptions.begin()
            self._runs.add(run)
            is_tightest = all(now.room - self._margin < room for room, _ in ulimit_rooms())
            self._apply()
        self._sampler.add(self._move)
        return now.room if is_tightest else None

    def end(self, run: int) -> None:
        """Also for a run whose beginning was cut short."""
        self.spend_reserve()
        with self._lock:
            self._runs.discard(run)
            self._thread = None
            with contextlib.suppress(*FAILURES):  # then it could not be set either
                self._apply()
            if not self._runs:
                self._exemptions.end()
                self._reserves.clear()
        self._sampler.remove(self._move)
        self._data_limit.lift_in_descendants()

    def _leave_fork(self) -> None:
        self._lock = threading.RLock()
        self._runs.clear()
        self._apply()
        self._exemptions.end()

    def _read(self) -> Standing:
        status = files.read_file(f"{process.PROC}/self/status")
        reserved = process.size_field(status, b"\nVmData:")
        used = process.size_field(status, b"\nRssAnon:") or 0
        room = available(self._groups, used)
        if not reserved or room is None:
            raise ValueError("The system does not tell what is reserved and what is left.")
        return Standing(reserved, room, used)

    def _fitting(self, now: Standing) -> int:
        return now.reserved + max(now.room - self._margin, may_reserve(now.room - PAST))

    def _apply(self) -> None:
        size = self._limit + sum(self._widenings)
        is_on = self._runs and size < UNBOUNDED and not self.stands_aside
        self._data_limit.set(size if is_on else None)

    def _lower(self, now: Standing) -> None:
        """However much others have taken, the kernel's own threads must go on."""
        self._limit = min(self._limit, max(self._fitting(now), now.reserved + LEAST))

    def _move(self) -> JobOutcome:
        was_at_brink, self._was_at_brink = self._was_at_brink, True
        # A cell that caught the error may have left nothing for IPython to end it with.
        if was_at_brink and len(self._reserves) > 1:
            self.spend_reserve()
        with self._lock:
            last, now = self._last, self._read()
            self._margin = max(self._margin, now.margin)
            # While an array is being filled, its untouched rest would pass for a mere reservation.
            if now.room > last.room - MB // 4:
                self._limit = max(self._limit, min(self._fitting(last), self._fitting(now)))
            elif now.used > last.used:
                self._stop_if_past_limit(now)
            self._lower(now)
            self._last = now
            self._apply()
        self._was_at_brink = now.reserved > self._limit - MB
        # For those that C code has started.
        self._data_limit.lift_in_descendants()
        return HURRY if now.room < min(last.room - MB // 4, NEAR) else IDLE

    def _stop_if_past_limit(self, now: Standing) -> None:
        """A cell can use what is allowed for pools, or the heap that Reclaim has given back.

        The error is raised at its next Python instruction, so this stops only a loop.
        """
        is_past = now.room < self._margin - PAST and now.used > self._first.used + PAST
        if (
            is_past
            and self._thread
            and len(self._runs) == 1
            and not (self._widenings or self.stands_aside)
        ):
            thread, self._thread = ctypes.c_ulong(self._thread), None
            ctypes.pythonapi["PyThreadState_SetAsyncExc"](thread, ctypes.py_object(MemoryError))

    def spend_reserve(self) -> None:
        if self._reserves:
            self._reserves.pop().close()

    def widen(self, by: int) -> int | None:
        """For one call. Returns what is reserved before it, if there is a limit to widen."""
        with self._lock, contextlib.suppress(*FAILURES):
            if self._runs:
                self._widenings.append(by)
                self._apply()
                return self._read().reserved
        return None

    def narrow(self, by: int, reserved_before: int | None) -> None:
        """What the call has reserved and not touched stays allowed for."""
        with self._lock, contextlib.suppress(*FAILURES):
            self._widenings.remove(by)
            if reserved_before is not None:
                now = self._read()
                self._limit += min(max(now.reserved - reserved_before, 0), by)
                if by == UNBOUNDED:  # it may have loaded a library
                    self._limit = max(self._limit, now.reserved + may_reserve(0))
                self._lower(now)
            self._apply()
