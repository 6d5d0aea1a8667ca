"""Turns the messages and the samples of one kernel process into runs."""

from __future__ import annotations

import itertools
import os
import time
from typing import Callable, NamedTuple, Protocol

from ...probe.options import DEFAULTS
from ...probe.record.protocol import COMM_ID, Json, RunIdentity, source_hash
from ...probe.record.reasons import Reason, reason
from ...probe.record.types import DeathJson, GuardJson
from ..iopub import Message
from ..sampling.cards import CardUse
from ..sampling.kernel_reader import Sample
from ..sampling.sampler import KernelSampler, Receiver, Rest
from ..validation import MAX_SIZE, InvalidError, Registration, read_start_message
from .finished_runs import FinishedRuns
from .watched_run import Execution, WatchedRun

SAMPLE_SECONDS = 0.1
GUARDED_SAMPLE_SECONDS = 0.05
# More than there can be subshells. The rest are requests whose end was never heard.
MAX_REQUESTS = 64


class RunEnd(NamedTuple):
    at: float
    notebook: str | None
    message: Json


class Kernel(Protocol):
    """What outlasts the process."""

    log: FinishedRuns
    clients: dict[str, Registration]
    is_python: bool

    @property
    def is_stopping(self) -> bool: ...

    def interrupt(self, guarded: GuardJson) -> None: ...

    def catch_up(self) -> None: ...

    def check_for_death(self) -> None: ...

    def note_sample(self, run: WatchedRun, sample: Sample) -> None: ...

    def note_running(self, runs: list[WatchedRun]) -> None: ...


class Joiner:
    """Lives on the event loop."""

    def __init__(
        self, kernel: Kernel, new_sampler: Callable[[Receiver], KernelSampler | None]
    ) -> None:
        self.id = os.urandom(8).hex()
        self.runs: dict[str, WatchedRun] = {}
        self.sampler = new_sampler(self)
        self.why_unsampled = None if self.sampler else reason("remote-kernel")
        # Of the last run that has ended. The message is the kernel's word, and is not checked.
        self.last_end: RunEnd | None = None
        # The `kernel` and the `run` of the last run that this process's probe began.
        self.probe_run: RunIdentity | None = None
        self._kernel = kernel
        self._numbers = itertools.count(1)
        self._requests: dict[str, Execution] = {}
        self._has_spoken = False
        self._has_probe = False
        self._has_own_runs = False
        self._last_was_by_probe = False
        self._has_apart = False
        self._claim: tuple[int, int | None] | None = None
        # The readings since which no cell has run, and how many newer ones are on their way.
        self._rest: Rest | None = None
        self._rests_due = 0

    @property
    def is_in_cell(self) -> bool:
        """Also in one that is not measured."""
        return bool(self._running()) or any(each.source_hash for each in self._requests.values())

    def close(self) -> None:
        self.probe_run = None
        self.runs.clear()
        self._requests.clear()
        if self.sampler:
            self.sampler.close()

    def register(self, client: Registration) -> None:
        # A run that waits for its last reading is no longer among the requests.
        ended = [run.request for run in self.runs.values() if run.has_ended]
        for request in [*self._requests.values(), *ended]:
            run = self.runs.get(request.id)
            if request.session != client.session or (run and run.by_probe):
                continue
            if run is None:
                self._watch_if_wanted(request)
            elif client.options["enabled"]:
                run.notebook, run.guard.options = client.notebook, client.options
            else:
                del self.runs[request.id]
        self._set_pace()
        if self._has_spoken and not self._requests and client.options["enabled"]:
            self._take_rest()

    def note_interrupt(self) -> None:
        """Python says so itself, and may carry on. R, for one, says nothing on IOPub."""
        if not self._kernel.is_python:
            for request in self._requests.values():
                request.was_interrupted = True

    def note_death(self, death: DeathJson, alive_at: float) -> None:
        self.add_repeated_reading()
        remains = self.sampler.read_remains() if self.sampler else None
        for run in self.runs.values():
            if run.has_ended:
                run.finish(None)
            else:
                if not run.was_sampled and run.why_unread:
                    run.seen_alive = max(run.seen_alive, alive_at)
                run.die(death, remains)
            self._kernel.log.add(run)
        self.close()

    # From IOPub

    def can_wait(self) -> bool:
        """Whether messages may be heard late: the probe takes a run's first and last reading."""
        return self._last_was_by_probe

    def on_message(self, message: Message) -> None:
        if not self._has_spoken and self.sampler:
            self.sampler.locate()
        self._has_spoken = True
        kind, content = message.kind, message.content
        is_idle = kind == "status" and content.get("execution_state") == "idle"
        if message.parent["msg_type"] == "kernel_info_request":
            # A client has connected, and its first cell may need a start reading.
            if is_idle and not self._requests and not self._has_probe and self._rest is None:
                self._take_rest()
        elif is_idle:
            self._on_idle(message)
        elif kind == "status":
            self._request_of(message)
        elif kind == "execute_input":
            self._on_input(self._request_of(message), content)
        elif kind == "comm_msg":
            self._on_comm(message)
        elif request := self._requests.get(message.parent["msg_id"]):
            name = content.get("ename")
            request.error = name[:200] if isinstance(name, str) else ""

    def _request_of(self, message: Message) -> Execution:
        request_id = message.parent["msg_id"]
        if request_id not in self._requests:
            self._requests[request_id] = Execution(message.parent, message.sent)
            if len(self._requests) > MAX_REQUESTS:
                self._drop(next(iter(self._requests)))
        return self._requests[request_id]

    def _drop(self, request_id: str) -> None:
        del self._requests[request_id]
        self.runs.pop(request_id, None)
        self._set_pace()

    def _on_input(self, request: Execution, content: Json) -> None:
        # A shell runs one cell at a time, so an earlier one's end was lost, as in a flood.
        for earlier in list(self._requests.values()):
            is_cell = earlier.source_hash or earlier.id in self.runs
            if earlier is not request and is_cell and earlier.shell == request.shell:
                self._end(earlier, None)
        code, count = content.get("code"), content.get("execution_count")
        if isinstance(code, str) and code.strip():
            request.source_hash = source_hash(code)
            request.execution_count = (
                count if type(count) is int and abs(count) < MAX_SIZE else None
            )
            self._watch_if_wanted(request)

    def _watch_if_wanted(self, request: Execution) -> None:
        client = self._kernel.clients.get(str(request.session))
        is_wanted = client.options["enabled"] if client else not self._kernel.is_python
        if not is_wanted or request.source_hash is None or request.id in self.runs:
            return
        identity: RunIdentity = {
            "kernel": self.id,
            "run": next(self._numbers),
            "cell_id": None,
            "source_hash": request.source_hash,
            "started": round(request.started, 6),
            "seed": None,
            "seed_mode": None,
        }
        notebook, options = (client.notebook, client.options) if client else (None, DEFAULTS)
        run = WatchedRun(request, notebook, identity, options)
        if self._rest:
            run.begin_after(self._rest)
        else:
            run.awaits_start = self._rests_due > 0
        self._has_own_runs = True
        self._begin(run)

    def _on_comm(self, message: Message) -> None:
        data = message.content.get("data")
        if message.content.get("comm_id") != COMM_ID or not isinstance(data, dict):
            return
        self._has_probe = True
        request = self._requests.get(message.parent["msg_id"])
        run = self.runs.get(message.parent["msg_id"])
        if run and run.by_probe:
            if data.get("type") == "record" and request:
                self._kernel.log.records.add(run, message.packed)
                self.last_end = RunEnd(time.monotonic(), run.notebook, data)
                self._end(request, message.sent)
        elif data.get("type") == "start":
            self._on_start(self._request_of(message), data)

    def _on_start(self, request: Execution, data: Json) -> None:
        try:
            start = read_start_message(data)
        except InvalidError:
            return
        if self.sampler and start.pid is not None and (start.pid, start.hub_limit) != self._claim:
            self._claim = (start.pid, start.hub_limit)
            self.sampler.locate(*self._claim)
        # Also when it is unchanged, since the process may have been located anew.
        if self.sampler and (start.apart or self._has_apart):
            self._has_apart = bool(start.apart)
            self.sampler.set_apart(start.apart)
        run = WatchedRun(request, start.notebook, start.identity, start.options)
        run.begin_as_announced(start)
        self.probe_run = start.identity
        self._begin(run)

    def _begin(self, run: WatchedRun) -> None:
        run.why_unread = self.why_unsampled
        self.runs[run.request.id] = run
        self._kernel.log.note_start(run)
        self._set_pace()

    def _on_idle(self, message: Message) -> None:
        request = self._requests.get(message.parent["msg_id"])
        if request:
            self._end(request, message.sent)

    def _end(self, request: Execution, sent: float | None) -> None:
        if request.source_hash:
            self._rest = None
        run = self.runs.get(request.id)
        # A restart or a shutdown begins with an interrupt, which is not the user's.
        if run is None or self._kernel.is_stopping:
            self._drop(request.id)
            return
        del self._requests[request.id]
        self.add_repeated_reading()
        run.stop_clock(sent)
        self._set_pace()
        if run.by_probe or self.sampler is None:
            self._finish(run, None)
        else:
            self._take_rest(run)

    def _finish(self, run: WatchedRun, last: Sample | None) -> None:
        del self.runs[run.request.id]
        run.finish(last)
        self._last_was_by_probe = run.by_probe
        if not run.by_probe:
            self.last_end = RunEnd(time.monotonic(), run.notebook, run.message())
        if run.was_sampled or not run.by_probe:
            self._kernel.log.add(run)

    # To and from the sampler

    def _running(self) -> list[WatchedRun]:
        return [run for run in self.runs.values() if not run.has_ended]

    def _set_pace(self) -> None:
        if self.sampler:
            running = self._running()
            self._kernel.note_running(running)
            is_guarded = any(run.guard.is_set for run in running)
            interval = GUARDED_SAMPLE_SECONDS if is_guarded else SAMPLE_SECONDS
            self.sampler.sample_every(interval if running else None, may_repeat=not is_guarded)

    @property
    def is_still(self) -> bool:
        """Whether a page may ask less often."""
        stillness = self.sampler.stillness if self.sampler else None
        return bool(stillness and stillness.holds and all(run.is_calm for run in self._running()))

    def add_repeated_reading(self) -> None:
        """Only when it is needed, since waking the event loop costs more than the look."""
        stillness = self.sampler.stillness if self.sampler else None
        if stillness and (sample := stillness.repeated):
            for run in self._running():
                if sample.at > run.seen_alive:
                    run.add(sample)

    def _take_rest(self, ended: WatchedRun | None = None) -> None:
        if self.sampler is None:
            return
        wishes = [client.options for client in self._kernel.clients.values()]
        is_wanted = self._has_own_runs or any(options["enabled"] for options in wishes)
        is_allowed = is_wanted and all(options["resetHighWaterMark"] for options in wishes)
        self._rests_due += 1
        self.sampler.take_rest(
            # Asked at the last moment, since the next cell may have begun.
            lambda: is_allowed and not self._has_probe and not self._requests,
            lambda rest: self._on_rest(rest, ended),
        )

    def _on_rest(self, rest: Rest | None, ended: WatchedRun | None) -> None:
        self._rests_due -= 1
        if ended and self.runs.get(ended.request.id) is ended:
            self._finish(ended, rest.end if rest else None)
        waiting = next((run for run in self.runs.values() if run.awaits_start), None)
        if waiting:
            waiting.awaits_start = False
            if rest:
                waiting.begin_after(rest)
        if not self._requests and not self.runs:
            self._rest = rest

    def on_located(self, why_not: Reason | None) -> None:
        self.why_unsampled = why_not
        for run in self.runs.values():
            run.why_unread = why_not

    def on_sample(self, sample: Sample) -> None:
        self._kernel.catch_up()  # or the guard might stop the next cell for one that has ended
        for run in self._running():
            if sample.at < run.began:
                continue
            run.add(sample)
            # An interrupt reaches only the main shell.
            if run.guarded is None and run.request.shell is None and not self._kernel.is_stopping:
                run.guarded = run.guard.check(sample)
                if run.guarded:
                    self.note_interrupt()
                    self._kernel.interrupt(run.guarded)
            self._kernel.note_sample(run, sample)

    def on_cards(self, at: float, cards: dict[str, CardUse]) -> None:
        for run in self._running():
            if at >= run.began:
                run.gpus.add(at - run.began, cards)

    def on_failure(self, why: Reason) -> None:
        self._kernel.check_for_death()
        for run in self.runs.values():
            run.why_unread = why
