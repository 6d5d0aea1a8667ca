"""Asks a client's scheduler, and never waits past a deadline."""

from __future__ import annotations

import asyncio
import concurrent.futures
import functools
import os
import sys
import threading
import weakref
from time import monotonic
from typing import Any

from ..record.protocol import Json
from ..record.reasons import Reason, reason
from .place import place
from .shipment import shipment
from .summary import Summary

# Of the time that is left, the scheduler may wait this much. The rest is for its answer's way back.
RELAY_SHARE = 0.7


class UnansweredError(Exception):
    def __init__(self, code: str, detail: str = "") -> None:
        self.why: Reason = reason(code, detail)


class LateError(UnansweredError):
    """The request is on its way."""


class Link:
    def __init__(self, client: Any) -> None:
        self._client = weakref.ref(client)
        # The connection under which the relay was installed. A new one may reach a new scheduler.
        self._installed_for: object = None
        self._refusal: str | None = None
        self._overdue: concurrent.futures.Future[Any] | None = None

    @property
    def is_open(self) -> bool:
        return getattr(self._client(), "status", "closed") not in ("closing", "closed")

    def ask(self, deadline: float, *, insist: bool = False, **request: Any) -> Summary:
        """Raises UnansweredError. A request that is late is still carried out."""
        client = self._client()
        if client is None or not self.is_open:
            raise UnansweredError("client-closed")
        loop = client.loop.asyncio_loop
        # An asynchronous client shares the kernel's loop, which stands still while the meter runs.
        if loop is asyncio._get_running_loop():
            if isinstance(getattr(client.cluster, "scheduler", None), _dask().Scheduler):
                raise UnansweredError("client-asynchronous")
            loop = _spare_loop()
        if self._refusal:
            raise UnansweredError("workers-unreadable", self._refusal)
        earlier = self._overdue
        is_stuck = earlier is not None and not wait_for(earlier, deadline)
        # A frozen scheduler gathers no backlog: only the end of a run that it may hold insists.
        if is_stuck and not insist:
            raise UnansweredError("scheduler-silent")
        exchange = self._exchange(client, earlier, deadline, request)
        future = asyncio.run_coroutine_threadsafe(exchange, loop)
        if not wait_for(future, deadline):
            self._overdue = future
            raise LateError("scheduler-silent")
        try:
            summary: Summary = future.result()
            return summary
        except (OSError, concurrent.futures.CancelledError):
            raise UnansweredError("scheduler-silent") from None
        except Exception as error:
            # Only the type, since Dask's messages name addresses.
            raise UnansweredError("workers-unreadable", type(error).__name__) from None

    async def _exchange(
        self,
        client: Any,
        earlier: concurrent.futures.Future[Any] | None,
        deadline: float,
        request: Json,
    ) -> Any:
        if earlier and not earlier.done():
            await asyncio.gather(asyncio.wrap_future(earlier), return_exceptions=True)
        if client.status != "running" or client.scheduler is None:
            raise ConnectionError
        if asyncio.get_running_loop() is client.loop.asyncio_loop:
            return await self._call(client, client.scheduler, deadline, request)
        # The client's connections belong to its own loop.
        address, arguments = client.scheduler.address, client.connection_args
        async with _dask().rpc(address, connection_args=arguments) as scheduler:
            return await self._call(client, scheduler, deadline, request)

    async def _call(self, client: Any, scheduler: Any, deadline: float, request: Json) -> Any:
        name, message = shipment()
        connection = id(client.scheduler_comm)
        if self._installed_for != connection:
            await self._install(scheduler, message)
            self._installed_for = connection
        return await getattr(scheduler, name)(
            **request,
            client=client.id,
            kernel=[place(), os.getpid()],
            patience=max(deadline - monotonic(), 0) * RELAY_SHARE,
        )

    async def _install(self, scheduler: Any, message: dict[str, bytes]) -> None:
        try:
            if (await scheduler.run_function(**message))["status"] != "OK":
                raise RuntimeError
        except OSError:
            raise
        except Exception as error:
            # The scheduler logs each refusal, so it is asked only once.
            self._refusal = type(error).__name__
            raise


def _dask() -> Any:
    return sys.modules["distributed"]


@functools.cache
def _spare_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="cellmeter-dask", daemon=True).start()
    return loop


def wait_for(future: concurrent.futures.Future[Any], deadline: float) -> bool:
    concurrent.futures.wait([future], max(deadline - monotonic(), 0))
    return future.done()
