"""One kernel's sampling thread, which is parked while no cell runs."""

from __future__ import annotations

import asyncio
import functools
import queue
import threading
import time
from typing import Any, Callable, NamedTuple, Protocol

from ...probe.record.reasons import Reason, describe, reason
from ...probe.system.limit import hub_limit
from .cards import Cards, CardUse
from .death import KillCounter
from .kernel_reader import KernelReader, Remains, Sample
from .locate import Launch, family, find_kernel
from .pace import SAMPLE_SHARE, Pace
from .server_use import ServerUse
from .stillness import Stillness

# A shorter run is never sampled.
FIRST_PAUSE_SECONDS = 0.05
RETRY_SECONDS = 0.25


class Rest(NamedTuple):
    """The readings between two runs."""

    end: Sample
    start: Sample
    # When the high-water mark was reset, by the wall clock, if it was.
    reset_at: float | None


class Receiver(Protocol):
    """Is called on the event loop."""

    def on_located(self, why_not: Reason | None) -> None: ...

    def on_sample(self, sample: Sample) -> None: ...

    def on_cards(self, at: float, cards: dict[str, CardUse]) -> None: ...

    def on_failure(self, why: Reason) -> None: ...


class KernelSampler:
    """Each kernel has its own thread, so that no other's slow reading can delay its guard."""

    def __init__(
        self, launch: Launch, receiver: Receiver, cards: Cards, server_use: ServerUse
    ) -> None:
        self._launch = launch
        self._receiver = receiver
        self._cards = cards
        self._server_use = server_use
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._reader: KernelReader | None = None
        self._pace = Pace(SAMPLE_SHARE)
        self._interval: float | None = None
        # None while every reading is taken anew.
        self.stillness: Stillness | None = None
        # Wakes the thread, which a short run thus leaves asleep.
        self._alarm: asyncio.TimerHandle | None = None
        self._is_closed = False
        threading.Thread(target=self._work, name="cellmeter-sampler", daemon=True).start()

    @property
    def kills(self) -> KillCounter | None:
        return self._reader.kills if self._reader else None

    @property
    def is_wrapped(self) -> bool:
        return self._reader is not None and self._reader.pid != self._launch.pid

    def read_remains(self) -> Remains | None:
        return self._reader.read_remains() if self._reader else None

    def locate(self, claimed_pid: int | None = None, claimed_limit: int | None = None) -> None:
        """Looks for the kernel's process, or checks the one that the probe names."""
        self._jobs.put(lambda: self._locate(claimed_pid, claimed_limit))

    def set_apart(self, pids: frozenset[int]) -> None:
        """Leaves these descendants out of the figures, but not out of the pressure."""
        self._jobs.put(lambda: self._reader.set_apart(pids) if self._reader else None)

    def sample_every(self, seconds: float | None, *, may_repeat: bool) -> None:
        """As far as the budget allows. None stops. A repeated reading is left in `stillness`."""
        if seconds is None or not may_repeat:
            self.stillness = None
        elif self.stillness is None:
            self.stillness = Stillness(self._launch.slate.path)
        if seconds is not None and self._interval is None:
            self._pace.due = max(self._pace.due, time.monotonic() + FIRST_PAUSE_SECONDS)
            self._alarm = self._loop.call_later(FIRST_PAUSE_SECONDS, self._wake)
        elif seconds is None and self._alarm:
            self._alarm.cancel()
            self._alarm = None
            if self._reader and self._reader.hub_limit:
                self._jobs.put(self._reader.tell_other_kernels)
        self._interval = seconds

    def take_rest(self, may_reset: Callable[[], bool], done: Callable[[Rest | None], None]) -> None:
        self._jobs.put(lambda: self._post(done, self._read_rest(may_reset)))

    def close(self) -> None:
        self._is_closed = True
        self._wake()

    def _wake(self) -> None:
        self._jobs.put(lambda: None)

    def _post(self, callback: Callable[..., None], *arguments: Any) -> None:
        try:
            self._loop.call_soon_threadsafe(self._deliver, functools.partial(callback, *arguments))
        except RuntimeError:  # the server has stopped
            self._is_closed = True

    def _deliver(self, callback: Callable[[], None]) -> None:
        if not self._is_closed:
            callback()

    def _work(self) -> None:
        while not self._is_closed:
            is_busy = self._interval is not None and self._reader is not None
            timeout = max(self._pace.due - time.monotonic(), 0) if is_busy else None
            try:
                job = self._jobs.get(timeout=timeout)
            except queue.Empty:
                job = self._sample
            try:
                job()
            except Exception as error:
                self._pace.charge(0, RETRY_SECONDS)
                self._fail(error)
        self._server_use.forget(self._launch.pid)

    def _fail(self, error: Exception) -> None:
        self._post(self._receiver.on_failure, reason("cpu-unreadable", describe(error)))

    def _locate(self, claimed_pid: int | None, claimed_limit: int | None) -> None:
        if claimed_pid is None:
            pid, claimed_limit = find_kernel(self._launch), hub_limit()
        else:
            pid = claimed_pid if claimed_pid in family(self._launch) else None
        if pid is None:
            self._reader = None
        else:
            if self._reader is None or self._reader.pid != pid:
                self._reader = KernelReader(pid, self._launch, self._cards, self._server_use)
            self._reader.hub_limit = claimed_limit
        self._post(self._receiver.on_located, None if pid else reason("remote-kernel"))

    def _sample(self) -> None:
        reader, interval = self._reader, self._interval
        if reader is None or interval is None or not self._pace.is_due:
            return
        stillness = self.stillness
        if stillness and (sample := stillness.repeat(reader.pid)):
            self._pace.charge(0, interval)
            reader.kills.note()
        else:
            sample = self._read_anew(reader, interval)
            if stillness:
                stillness.note(sample)
        if cards := reader.read_cards_if_due():
            self._post(self._receiver.on_cards, sample.at, cards)

    def _read_anew(self, reader: KernelReader, interval: float) -> Sample:
        # The guard gets the cheap reading before any slow one begins.
        with self._pace.spending(interval):
            sample = reader.read(may_estimate=True)
            self._post(self._receiver.on_sample, sample)
        if reader.can_afford_walk(sample):
            self._post(self._receiver.on_sample, reader.read(may_estimate=False))
        return sample

    def _read_rest(self, may_reset: Callable[[], bool]) -> Rest | None:
        reader = self._reader
        if reader is None:
            return None
        try:
            end = reader.read_everything()
            if not (may_reset() and reader.reset_mark()):
                return Rest(end, end, None)
        except Exception as error:
            self._fail(error)
            return None
        return Rest(end, end._replace(tree=end.tree._replace(mark=end.tree.own)), time.time())
