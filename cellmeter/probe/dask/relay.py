"""Runs in the scheduler: asks all workers at once, and answers with what came in time.

Dask's own broadcast waits for the slowest worker, and would send every answer to the kernel.
In a large cluster, heartbeats stand in for the workers that are not asked or do not answer.
"""

from __future__ import annotations

import asyncio
import heapq
from collections.abc import Sequence
from time import monotonic, time
from typing import Any, Callable, NamedTuple

from ..record.protocol import Json
from .heartbeats import heard, note_peaks, sampled
from .shipment import shipment
from .summary import Answer, Changes, Roll, Seen, Summary, summarize

# Asking more would take the scheduler longer than a cell waits, and keep it from its own work.
MAX_ASKED = 100
# Of a larger cluster, this many are asked. Among more than this, one is often too busy to answer.
FEW = 16

# How often an open run looks at the heartbeats, and checks that its client is still there.
CHECK_SECONDS = 1.0


class OpenRun(NamedTuple):
    client: str
    began: float
    # The ids of the workers that were asked to watch it.
    watchers: set[str]
    roll: Roll
    heard_peaks: dict[str, int]


def handler_for(scheduler: Any) -> Callable[..., Any]:
    return Relay(scheduler).answer


class WorkerLine:
    """To one worker. It carries one request at a time, so a frozen worker gathers no backlog."""

    def __init__(self, rpc: Any) -> None:
        self.turn = asyncio.Lock()
        # As it was last told.
        self.open_runs: set[str] = set()
        self._rpc = rpc
        self._installed: Json | None = None

    async def ask(self, **request: Any) -> Answer:
        name, message = shipment()
        self.open_runs = set(request["open_runs"])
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
        client: str,
        kernel: Sequence[Any],
        patience: float,
        run: str = "",
        reset: bool = False,
        age: float = 0.0,
        began_in_time: bool = False,
        dropped: Sequence[str] = (),
    ) -> Summary | None:
        """`action` is start, end or drop. `age` is the seconds since the run began."""
        for each in dropped:
            self._end(each)
        request = {"action": action, "run": run, "reset": reset, "kernel": kernel, "age": age}
        try:
            if action == "start":
                return await self._start(client, request, patience)
            return await self._finish(request, patience, began_in_time) if run else None
        finally:
            self._tidy()

    async def _start(self, client: str, request: Json, patience: float) -> Summary:
        was_idle = self._is_idle()
        opened = self._runs[request["run"]] = OpenRun(client, time(), self._choose(), {}, {})
        self._schedule_check()
        answers = await self._ask_all(opened.watchers, request, patience)
        opened.roll.update(self._roll(answers, {}, request["kernel"]))
        summary = summarize(opened.roll, opened.roll, Changes(set(), {}), request["kernel"][0])
        return {**summary, "is_idle": was_idle and self._is_idle()}

    async def _finish(self, request: Json, patience: float, began_in_time: bool) -> Summary:
        run, kernel = request["run"], request["kernel"]
        opened = self._runs.get(run)
        is_large = len(self._scheduler.workers) > MAX_ASKED
        asked = opened.watchers if opened and is_large else self._choose()
        answers = await self._ask_all(asked, request, patience, ending=run)
        self._end(run)
        first = opened.roll if opened and began_in_time else None
        began = opened.began if opened and began_in_time else time() - request["age"]
        peaks = opened.heard_peaks if opened else {}
        note_peaks(peaks, self._scheduler.workers.values(), began)
        return summarize(first, self._roll(answers, peaks, kernel), self._changes(began), kernel[0])

    def _is_idle(self) -> bool:
        return not getattr(self._scheduler, "_active_graph_updates", 0) and not any(
            state.processing for state in self._scheduler.workers.values()
        )

    def _choose(self) -> set[str]:
        """All, or the fullest. Of those about as full, the ones that already have the reader."""

        def rank(state: Any) -> tuple[float, bool]:
            share = sampled(state) / state.memory_limit if state.memory_limit else 0.0
            return round(share, 1), state.server_id in self._lines

        states = self._scheduler.workers.values()
        if len(states) > MAX_ASKED:
            states = heapq.nlargest(FEW, states, key=rank)
        return {state.server_id for state in states}

    def _end(self, run: str) -> None:
        self._runs.pop(run, None)
        if self._check and not self._runs:
            self._check.cancel()
            self._check = None

    async def _ask_all(
        self, asked: set[str], request: Json, patience: float, ending: str = ""
    ) -> dict[str, Answer]:
        """The answers that came in time."""
        self._lines = {
            key: self._lines.get(key) or WorkerLine(self._scheduler.rpc(state.address))
            for state in self._scheduler.workers.values()
            if (key := state.server_id) in asked or key in self._lines
        }
        deadline = monotonic() + patience
        loop = asyncio.get_running_loop()
        answers = {key: loop.create_future() for key in self._lines if key in asked}
        for key, answer in answers.items():
            self._spawn(self._ask(self._lines[key], request, deadline, ending, answer))
        if answers:
            await asyncio.wait(answers.values(), timeout=patience)
        return {key: answer.result() for key, answer in answers.items() if answer.done()}

    def _roll(
        self, answers: dict[str, Answer], peaks: dict[str, int], kernel: Sequence[Any]
    ) -> Roll:
        workers = {state.server_id: state for state in self._scheduler.workers.values()}
        near = {
            workers[key].host
            for key, answer in answers.items()
            if key in workers and answer.get("place") == kernel[0]
        }
        roll = {}
        for key, state in workers.items():
            answer = answers.get(key, {})
            if len(workers) > FEW and "pid" not in answer:
                answer = heard(state, peaks.get(key, 0)) or answer
                if state.host in near and answer.get("lags"):  # so it may be the kernel's child
                    answer.update({"place": kernel[0], "pid": state.pid})
                    answer["in_kernel"] = state.pid == kernel[1]
            roll[key] = Seen(state.address, str(state.name), state.memory_limit or None, answer)
        return roll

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
        # `wait_for` costs a task, and several turns of the loop.
        turn = line.turn.acquire()
        try:
            await (asyncio.wait_for(turn, deadline - monotonic()) if line.turn.locked() else turn)
        except asyncio.TimeoutError:
            return
        try:
            open_runs = [run for run in self._runs if run != ending]
            answer.set_result(await line.ask(**request, open_runs=open_runs))
        finally:
            line.turn.release()
        if line.open_runs - self._runs.keys():
            await self._tidy_up(line)

    def _tidy(self) -> None:
        """A worker that has not heard of a run's end would watch for it for ever."""
        for line in self._lines.values():
            if line.open_runs - self._runs.keys():
                self._spawn(self._tidy_up(line))

    async def _tidy_up(self, line: WorkerLine) -> None:
        # Whoever has the turn comes here afterwards.
        while line.open_runs - self._runs.keys() and not line.turn.locked():
            async with line.turn:
                await line.ask(action="tidy", open_runs=list(self._runs))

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
            self._check = asyncio.get_running_loop().call_later(CHECK_SECONDS, self._check_runs)

    def _check_runs(self) -> None:
        self._check = None
        workers = self._scheduler.workers.values()
        for run, opened in list(self._runs.items()):
            # A kernel that died, or closed its client, never ends its run.
            if opened.client not in self._scheduler.clients:
                self._end(run)
            elif len(workers) > FEW:
                note_peaks(opened.heard_peaks, workers, opened.began)
        self._tidy()
        self._schedule_check()
