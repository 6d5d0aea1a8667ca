"""Turns IPython's events, which nest, overlap and go missing, into one run per request."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from typing import Any, Callable

from ..record.protocol import Status, source_hash
from ..record.reasons import log_once
from .announcements import Announcements
from .channel import Channel, Request
from .interrupts import CellStopper, uninterrupted
from .recorder import Recorder, Run

INTERRUPTIONS = ("KeyboardInterrupt", "CancelledError")


def _is_in_cell() -> bool:
    """False on a user's thread or in a task, where no end of a cell will ever be announced."""
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "IPython.core.interactiveshell":
        frame = frame.f_back
    return frame is not None


class ThreadState(threading.local):
    """Subshells run cells on threads of their own, beside the main one."""

    def __init__(self) -> None:
        self.run: Run | None = None
        self.nested: list[Any] = []
        self.info: Any = None
        # The `info` of an announced cell whose notebook has cellmeter off.
        self.unmeasured: Any = None


class Hooks:
    def __init__(
        self,
        shell: Any,
        channel: Channel,
        recorder: Recorder,
        announcements: Announcements,
        after_announced: Callable[[], None],
    ) -> None:
        self._announcements = announcements
        self._after_announced = after_announced
        self._shell = shell
        self._channel = channel
        self._recorder = recorder
        self._pid = os.getpid()
        self._state = ThreadState()
        self._open_runs: set[Run] = set()
        # Several, since the requests of subshells interleave.
        self._seen_requests: deque[str | None] = deque(maxlen=64)
        self._wanted = False
        self._lock = threading.RLock()  # a finalizer that stops a logger can run anywhere
        self._stopper = CellStopper(shell)
        self._callbacks = {
            "pre_run_cell": uninterrupted(self._pre_run_cell, self._stopper.arm),
            # That interrupt was meant for the cell, which has already ended.
            "post_run_cell": uninterrupted(self._post_run_cell, lambda: None),
        }
        self.installed = False

    def want(self, wanted: bool) -> None:
        """Install or remove the hooks. A run that has started still gets its record."""
        if os.getpid() != self._pid:  # a fork measures no cell
            return
        with self._lock:
            self._wanted = wanted
            needed = wanted or bool(self._open_runs)
            if needed == self.installed or self._shell is None:
                return
            # A cell nested in the one that installs the hooks would pass for a run.
            self._seen_requests.append(self._channel.current_request().id)
            events = self._shell.events
            change = events.register if needed else events.unregister
            for event, callback in self._callbacks.items():
                change(event, callback)
            self.installed = needed
            if not needed:
                self._recorder.apply_determinism(None)
                self._recorder.lines.stand_down()

    @property
    def current_run(self) -> Run | None:
        return self._state.run

    def join_current_cell(self) -> None:
        """Measure what is left of a cell that began while nobody wanted it measured."""
        request = self._channel.current_request()
        is_kernel = self._shell is not None and os.getpid() == self._pid
        if is_kernel and self._state.run is None and request.is_cell and _is_in_cell():
            self._open(request, request.cell_id, request.source, None)

    def _pre_run_cell(self, info: Any) -> None:
        try:
            self._begin(info)
        except Exception as error:
            log_once(self._shell, error)

    def _post_run_cell(self, result: Any) -> None:
        try:
            self._stopper.disarm()
            self._end(result)
        except Exception as error:
            log_once(self._shell, error)

    def _begin(self, info: Any) -> None:
        if os.getpid() != self._pid:
            return
        state = self._state
        request = self._channel.current_request()
        is_new_request = request.is_cell and request.id not in (None, *self._seen_requests)
        if state.run is not None:
            if not is_new_request or request.id == state.run.request.id:
                state.nested.append(info)
                return
            self._close(state.run, "interrupted", None, None)  # its end was never announced
        if not request.is_cell or (request.id and not is_new_request):
            return
        if self._announcements and request.cell_id is None:
            announcement = self._announcements.take(request.client, source_hash(request.source))
            if announcement:
                request = self._channel.attribute(request, announcement)
        cell_id = request.cell_id or getattr(info, "cell_id", None)
        self._open(request, cell_id if isinstance(cell_id, str) else None, info.raw_cell, info)

    def _open(self, request: Request, cell_id: str | None, source: str, info: Any) -> None:
        state = self._state
        run = self._recorder.prepare(request, cell_id, source)
        state.run, state.info = run, info
        self._seen_requests.append(request.id)
        if run is not None:
            self._open_runs.add(run)
            self._recorder.start(run)
        elif request.announcement:
            state.unmeasured = info

    def _end(self, result: Any) -> None:
        state = self._state
        if os.getpid() != self._pid:
            return
        if state.run is None:
            if state.unmeasured and (result is None or result.info is state.unmeasured):
                state.unmeasured = None
                self._end_announced(result is not None and result.success)
            return
        info = getattr(result, "info", None)
        if info is not None and info is not state.info:
            if info in state.nested:
                state.nested.remove(info)
                if not state.nested and state.info is not None:
                    self._recorder.note_nested_end(state.run, state.info.raw_cell)
                return
            # When the runner itself fails, IPython reports the cell under a new `info`.
            if state.info is not None and info.raw_cell != state.info.raw_cell:
                return
        if result is None:
            error = sys.exc_info()[1]
        elif result.error_before_exec is not None:
            error = result.error_before_exec
        else:
            error = result.error_in_exec
        name = None if error is None else type(error).__name__
        status: Status = (
            "ok" if name is None else "interrupted" if name in INTERRUPTIONS else "error"
        )
        self._close(state.run, status, error, getattr(result, "execution_count", None))

    def _close(
        self, run: Run, status: Status, error: BaseException | None, count: int | None
    ) -> None:
        state = self._state
        state.run = state.info = None
        state.nested.clear()
        try:
            self._recorder.finish(run, status, error, count)
        finally:
            self._open_runs.discard(run)
            if run.request.announcement:
                self._end_announced(status == "ok")
            if not self._wanted:
                self.want(self._wanted)

    def _end_announced(self, succeeded: bool) -> None:
        if not succeeded:
            self._announcements.doubt()
        self._after_announced()
