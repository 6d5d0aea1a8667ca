"""Spares the requests that could only repeat the last reading.

A run that has given an idle cluster nothing to do ends without a request. The workers go on
watching it, so the next run can take it over, and begins without one.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
from time import monotonic
from typing import Any, NamedTuple

from .link import Link, wait_for
from .summary import Summary

# How long a reading may stand. A request is allowed longer than this to bring a new one.
FRESH_SECONDS = 0.05
# Runs that were left open are dropped with the next start, or else after so long.
DROP_SECONDS = 0.5


class Traffic(NamedTuple):
    """What all of the kernel's clients have ever sent."""

    # About tasks.
    messages: int
    # Of all else, such as `client.run` and `client.scatter`.
    request_bytes: int


class Start(NamedTuple):
    """The first reading of a run that the cluster is watching."""

    run: str
    reset: bool
    summary: Summary
    read_at: float
    # None if the reading cannot stand for a later moment.
    traffic: Traffic | None


class SparingLink(Link):
    def __init__(self, client: Any) -> None:
        super().__init__(client)
        # Whichever thread pops a run has it.
        self._left_open: dict[str, Start] = {}
        self._is_drop_due = False
        self._dropping: asyncio.Future[None] | None = None

    def start(self, deadline: float, run: str, *, reset: bool) -> Start:
        """Takes over a run that was left open, if its reading still stands. Raises like `ask`."""
        left = self._take_left_open()
        if left and left[-1].reset == reset and self._stands(left[-1], deadline):
            self._leave_open(left[:-1])
            return left[-1]
        before = self._traffic()
        try:
            dropped = [old.run for old in left]
            summary = self.ask(deadline, action="start", run=run, reset=reset, dropped=dropped)
        except BaseException:
            self._leave_open([old._replace(traffic=None) for old in left])
            raise
        traffic = self._traffic()
        is_quiet = before and traffic and before.messages == traffic.messages and summary["is_idle"]
        is_whole = summary["workers"]["end"] is not None
        return Start(run, reset, summary, monotonic(), traffic if is_quiet and is_whole else None)

    def end_unasked(self, start: Start, deadline: float) -> bool:
        """Says whether the run's first reading is its last too."""
        stands = self._stands(start, deadline)
        self._leave_open([start] if stands else [])
        return stands

    def _stands(self, start: Start, deadline: float) -> bool:
        stale_at = start.read_at + FRESH_SECONDS
        if start.traffic is None or monotonic() > stale_at or not self.is_open:
            return False
        # `submit` and `del` only leave a callback on the client's loop, whose own callback sends.
        turn: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._loop.call_soon_threadsafe(self._loop.call_soon, turn.set_result, None)
        return wait_for(turn, min(stale_at, deadline)) and start.traffic == self._traffic()

    @property
    def _loop(self) -> asyncio.AbstractEventLoop:
        client: Any = self._client()
        loop: asyncio.AbstractEventLoop = client.loop.asyncio_loop
        return loop

    def _traffic(self) -> Traffic | None:
        """None if it cannot be told, or a message may not have arrived yet."""
        own: Any = self._client()
        try:
            clients = [client for client in own._instances if client.status == "running"]
            streams = [client.scheduler_comm for client in clients]
            if own.asynchronous or any(each.buffer or each.next_deadline for each in streams):
                return None
            comms = [comm for client in clients for comm in client.rpc._created]
            return Traffic(
                sum(stream.message_count for stream in streams),
                sum(comm.stream._total_write_index for comm in comms if not comm.closed()),
            )
        except (AttributeError, RuntimeError):  # not TCP, or a connection has just come or gone
            return None

    def _take_left_open(self) -> list[Start]:
        return [start for run in list(self._left_open) if (start := self._left_open.pop(run, None))]

    def _leave_open(self, starts: list[Start]) -> None:
        self._left_open.update({start.run: start for start in starts})
        if starts and self.is_open and not self._is_drop_due:
            self._is_drop_due = True
            self._loop.call_soon_threadsafe(self._loop.call_later, DROP_SECONDS, self._drop)

    def _drop(self) -> None:
        async def tell() -> None:
            # The scheduler ends the runs of a client that has gone.
            with contextlib.suppress(Exception):
                request = {"action": "drop", "dropped": dropped}
                await self._exchange(self._client(), None, 0.0, request)

        self._is_drop_due = False
        dropped = [start.run for start in self._take_left_open()]
        if dropped and self.is_open:
            self._dropping = asyncio.ensure_future(tell())
