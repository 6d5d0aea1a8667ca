"""The probe's one thread, for peaks that nothing else remembers."""

from __future__ import annotations

import _thread
import contextlib
import ctypes
import threading
from time import monotonic, process_time
from typing import Callable, Final, Literal, Union

from ..system.clocks import thread_time

FIRST_DELAY = 0.01
LAST_DELAY = 0.25
BACK_OFF = 1.1
# A costly sample is followed by a longer pause, which keeps the thread under 1% of a core.
PAUSE_PER_COST = 100
# After taking the GIL from running code, only to find nothing to read.
INTRUDED_DELAY = 0.08
# Code is running if the process used the CPU for this share of a pause.
RUNNING_SHARE = 0.8

IDLE: Final = "idle"
HURRY: Final = "hurry"
# IDLE, HURRY for the shortest pause, or the CPU time of work that the job keeps rare by
# itself, which earns no pause.
JobOutcome = Union[float, Literal["idle", "hurry"], None]
Job = Callable[[], JobOutcome]


def _hide_from_profilers() -> None:
    """From Python 3.12 on, a profiler or a debugger hears every thread, unless that is tracing."""
    with contextlib.suppress(AttributeError):  # before Python 3.11
        python = ctypes.pythonapi
        current = python["PyThreadState_Get"]
        current.restype = ctypes.c_void_p
        python["PyThreadState_EnterTracing"](ctypes.c_void_p(current()))


class Sampler:
    """Calls its jobs, often at first and then less so. Parked while it has none."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._sampling = threading.Lock()
        # Released to wake the thread. Every cell does that, and an Event takes far longer.
        self._quiet = threading.Lock()
        self._quiet.acquire()
        self._has_thread = False
        # When the newest job wants its first sample, and whether the thread wakes by then anyway.
        self._first_due = 0.0
        self._wakes_soon = False

    def add(self, job: Job) -> None:
        self._first_due = monotonic() + FIRST_DELAY
        self._jobs.append(job)
        if not self._wakes_soon and self._quiet.locked():
            with contextlib.suppress(RuntimeError):  # a subshell was quicker
                self._quiet.release()
        if not self._has_thread:
            # At the limit on threads, the peak is still a valid lower bound.
            with contextlib.suppress(RuntimeError):
                # Not through `threading`, which would list it, and hand it to `settrace`.
                _thread.start_new_thread(self._work, ())
                self._has_thread = True

    def remove(self, job: Job) -> None:
        """Once this returns, the job is not running and will not run again."""
        if job in self._jobs:
            with self._sampling:
                self._jobs.remove(job)

    def _work(self) -> None:
        _hide_from_profilers()
        while True:
            # Under a limit, any step can be refused. `suppress` would itself need memory.
            try:
                self._loop()
            except MemoryError:
                self._wakes_soon = False
                self._quiet.acquire(True, LAST_DELAY)

    def _loop(self) -> None:
        delay = pause = FIRST_DELAY
        while True:
            used = process_time()
            has_pause = self._wakes_soon or self._jobs
            was_woken = self._quiet.acquire(timeout=pause if has_pause else -1)
            self._wakes_soon = False
            early_by = self._first_due - monotonic()
            if was_woken or early_by > 0:
                delay, pause = FIRST_DELAY, min(max(early_by, 0), FIRST_DELAY)
                self._wakes_soon = True
            elif self._jobs:
                delay = min(delay * BACK_OFF, LAST_DELAY)
                has_intruded = process_time() - used >= pause * RUNNING_SHARE
                cost, outcomes = self._sample()
                least = INTRUDED_DELAY if has_intruded and outcomes == {IDLE} else 0
                pause = (
                    FIRST_DELAY if HURRY in outcomes else max(delay, cost * PAUSE_PER_COST, least)
                )

    def _sample(self) -> tuple[float, set[JobOutcome]]:
        """Returns its cost, and the jobs' outcomes."""
        began = thread_time()
        outcomes: list[JobOutcome] = []
        with self._sampling:
            for job in self._jobs:
                # A reader that keeps failing says why in the run's last reading.
                with contextlib.suppress(Exception):
                    outcomes.append(job())
        excused = sum(each for each in outcomes if isinstance(each, float))
        return thread_time() - began - excused, set(outcomes)
