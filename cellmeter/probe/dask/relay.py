"""Runs in the scheduler: asks all workers at once, and answers with what came in time.

Dask's own broadcast waits for the slowest worker, and would send every answer to the kernel.
"""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from time import monotonic, time
from typing import Any, Callable, NamedTuple

from ..record.protocol import Json
from ..record.reasons import reason
from .shipment import shipment
from .summary import Answer, Changes, Roll, Seen, Summary, summarize, unknown

# Asking more would take the scheduler longer than a cell waits, and keep it from its own work.
MAX_WORKERS = 100

# How often an open run checks that its client is still there.
CHECK_SECONDS = 10.0


class OpenRun(NamedTuple):
    client: str
    began: float
    roll: Roll


def handler_for(scheduler: Any) -> Callable[..., Any]:
    return Relay(scheduler).answer


class WorkerLine:
    """To one worker. It carries one request at a time, so a frozen worker gathers no backlog."""

    def __init__(self, rpc: Any) -> None:
        self.turn = asyncio.Lock()
        self._rpc = rpc
        self._installed: Json | None = None

    async def ask(self, **request: Any) -> Answer:
        name, message = shipment()
        try:
            if self._installed is None:
                self._installed = await self._rpc.run(**message)
            if self._installed["status"] != "OK":
                return {"error": "not installed"}
            answer: Answer = await getattr(self._rpc, name)(**request)
            return answer
        except OSError:  # unreachable, or dead and not yet struck off
            return {}
        except Exception as error:
            # A worker that refuses logs that, so it is asked only once.
            self._installed = self._installed or {"status": "refused"}
            return {"error": type(error).__name__}


class Relay:
    def __init__(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._lines: dict[str, WorkerLine] = {}
        self._runs: dict[str, OpenRun] = {}
        self._tasks: set[asyncio.Future[Any]] = set()
        self._check: asyncio.TimerHandle | None = None

    async def answer(
        self,
        action: str,
        run: str,
        client: str,
        kernel: Sequence[Any],
        patience: float,
        reset: bool = False,
        age: float = 0.0,
        began_in_time: bool = False,
    ) -> Summary:
        """`action` is start or end. `age` is the seconds since the run began."""
        if len(self._scheduler.workers) > MAX_WORKERS:
            self._end(run)
            too_many = unknown(reason("too-many-workers"))
            return {"workers": too_many, "pids": [], "has_unseen": False}
        request = {"action": action, "run": run, "reset": reset, "kernel": kernel, "age": age}
        if action == "start":
            roll: Roll = {}
            self._runs[run] = OpenRun(client, time(), roll)
            self._schedule_check()
            roll.update(await self._call_roll(request, patience))
            return summarize(roll, roll, Changes(set(), {}), kernel[0])
        last = await self._call_roll(request, patience, ending=run)
        opened = self._end(run)
        first = opened.roll if opened and began_in_time else None
        began = opened.began if opened and began_in_time else time() - age
        return summarize(first, last, self._changes(began), kernel[0])

    def _end(self, run: str) -> OpenRun | None:
        opened = self._runs.pop(run, None)
        if self._check and not self._runs:
            self._check.cancel()
            self._check = None
        return opened

    async def _call_roll(self, request: Json, patience: float, ending: str = "") -> Roll:
        workers = {state.server_id: state for state in self._scheduler.workers.values()}
        self._lines = {
            key: self._lines.get(key) or WorkerLine(self._scheduler.rpc(state.address))
            for key, state in workers.items()
        }
        deadline = monotonic() + patience
        loop = asyncio.get_running_loop()
        answers = {key: loop.create_future() for key in workers}
        for key, answer in answers.items():
            self._spawn(self._ask(self._lines[key], request, deadline, ending, answer))
        if answers:
            await asyncio.wait(answers.values(), timeout=patience)
        return {
            key: Seen(
                state.address,
                str(state.name),
                state.memory_limit or None,
                answers[key].result() if answers[key].done() else {},
            )
            for key, state in workers.items()
            if self._scheduler.workers.get(state.address) is state
        }

    def _spawn(self, coroutine: Any) -> None:
        task = asyncio.ensure_future(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _ask(
        self,
        line: WorkerLine,
        request: Json,
        deadline: float,
        ending: str,
        answer: asyncio.Future[Any],
    ) -> None:
        try:
            await asyncio.wait_for(line.turn.acquire(), max(deadline - monotonic(), 0.001))
        except asyncio.TimeoutError:
            return
        try:
            open_runs = [run for run in self._runs if run != ending]
            answer.set_result(await line.ask(**request, open_runs=open_runs))
            # The worker may have missed the end of a run, and would watch for it for ever.
            while self._runs.keys() & open_runs != set(open_runs):
                open_runs = [run for run in open_runs if run in self._runs]
                await line.ask(action="tidy", open_runs=list(self._runs))
        finally:
            line.turn.release()

    def _changes(self, since: float) -> Changes:
        changes = Changes(set(), {})
        for at, event in reversed(self._scheduler.get_events("all")):
            if at < since:
                break
            action = event.get("action") if isinstance(event, dict) else None
            if action == "add-worker":
                changes.arrivals.add(event["worker"])
            elif action == "remove-worker":
                changes.departures[event["worker"]] = bool(event.get("expected"))
        return changes

    def _schedule_check(self) -> None:
        if self._runs and self._check is None:
            self._check = asyncio.get_running_loop().call_later(CHECK_SECONDS, self._end_orphans)

    def _end_orphans(self) -> None:
        """A kernel that died, or closed its client, never ends its run."""
        self._check = None
        orphans = [
            run for run, it in self._runs.items() if it.client not in self._scheduler.clients
        ]
        for run in orphans:
            self._end(run)
        if orphans:
            self._spawn(self._call_roll({"action": "tidy"}, CHECK_SECONDS))
        self._schedule_check()
