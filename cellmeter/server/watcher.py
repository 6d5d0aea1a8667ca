"""Keeps one watch for each of the server's kernels."""

from __future__ import annotations

import asyncio
import atexit
from collections.abc import Coroutine
from typing import Any

from ..probe.record.protocol import Json
from ..probe.record.types import DeathJson
from .deaths.idle_deaths import IdleDeaths, KernelSize
from .deaths.last_words import LastWords
from .deaths.notebook_files import notebook_files
from .kernel_watch import KernelWatch
from .sampling.cards import Cards
from .sampling.server_use import ServerUse

KERNEL_ACTIONS = "https://events.jupyter.org/jupyter_server/kernel_actions/v1"
FILE_ACTIONS = "https://events.jupyter.org/jupyter_server/contents_service/v1"
# A kernel's start is announced just before the server lists it.
LISTING_DELAYS = (0, 0, 0, 0.01, 0.05, 0.25, 1, 5)
# How long a page waits for last words. Later ones come with its next request for runs.
DISK_SECONDS = 1.0
# The runs that end within this time share one reading of the counters.
RECOUNT_SECONDS = 1.0


class Watcher:
    def __init__(self, server: Any) -> None:
        self._server = server
        self._watches: dict[str, KernelWatch] = {}
        self.cards = Cards()
        self.server_use = ServerUse()
        self.last_words = LastWords(server)
        self.idle_deaths = IdleDeaths(server)
        self._is_recount_due = False
        self._tasks: set[asyncio.Future[None]] = set()
        atexit.register(self._remove_files)  # a server that stops announces no kernel's end

        # Unannotated, since some versions of jupyter_events compare the annotations.
        async def listener(logger, schema_id, data):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
            if schema_id == KERNEL_ACTIONS:
                await self._on_action(data.get("kernel_id"), data.get("action"))
            elif data["action"] == "rename":
                self.idle_deaths.follow_file(data["source_path"], data["path"])
            elif data["action"] == "delete":
                self.idle_deaths.follow_file(data["path"], None)

        try:
            for actions in (KERNEL_ACTIONS, FILE_ACTIONS):
                server.event_logger.add_listener(schema_id=actions, listener=listener)
        except Exception as error:
            server.log.info("cellmeter watches a kernel only once a client asks: %s", error)

    def find(self, kernel_id: str) -> KernelWatch | None:
        """Also catches up, since not every kernel manager announces what it does."""
        kernels = self._server.kernel_manager
        for gone in [known for known in self._watches if known not in kernels]:
            self.forget(gone)
        if kernel_id not in kernels:
            return None
        if kernel_id not in self._watches:
            self._watches[kernel_id] = KernelWatch(self._server, kernel_id, self)
        self._watches[kernel_id].follow_process()
        return self._watches[kernel_id]

    async def past(self, watch: KernelWatch, notebook: str) -> Json:
        """What a page that connects has missed. A dead server's last words join the runs."""
        file = (await notebook_files(self._server)).get(notebook)

        async def inherit(path: str) -> None:
            for message in await self.last_words.take(path):
                watch.log.add_inherited(message, notebook)

        if file:
            await asyncio.wait([self._begin(inherit(file.path))], timeout=DISK_SECONDS)
        death = self.idle_deaths.of_notebook(file.path) if file else None
        return {**watch.past(notebook), "idle_death": death}

    def note_idle_death(self, kernel_id: str, death: DeathJson, held: KernelSize) -> None:
        others = (watch for known, watch in self._watches.items() if known != kernel_id)
        at_work = filter(None, (watch.held_at_work() for watch in others))
        busy = max(at_work, key=lambda other: other.size or 0, default=None)
        self._begin(self.idle_deaths.add(kernel_id, death, held, busy))

    def recount_kills(self) -> None:
        """After a run or a death, so that its kills are no evidence for an idle kernel's end."""
        if not self._is_recount_due:
            self._is_recount_due = True
            asyncio.get_running_loop().call_later(RECOUNT_SECONDS, self._recount_kills)

    def _recount_kills(self) -> None:
        self._is_recount_due = False
        for watch in self._watches.values():
            watch.recount_kills()

    def _begin(self, work: Coroutine[Any, Any, None]) -> asyncio.Future[None]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)  # the loop itself keeps only a weak reference
        task.add_done_callback(self._tasks.discard)
        return task

    def _remove_files(self) -> None:
        self.last_words.withdraw_all()
        for watch in self._watches.values():
            watch.slate.remove()

    def forget(self, kernel_id: str) -> None:
        watch = self._watches.pop(kernel_id, None)
        if watch:
            watch.close()
            watch.slate.remove()

    async def _on_action(self, kernel_id: str | None, action: str | None) -> None:
        if kernel_id is None:
            return
        if action == "shutdown":
            self.forget(kernel_id)
        elif action == "interrupt" and kernel_id in self._watches:
            self._watches[kernel_id].note_interrupt()
        elif action == "restart" and kernel_id in self._watches:
            self._watches[kernel_id].follow_process(restarted=True)
        elif action in ("start", "restart"):
            for delay in LISTING_DELAYS:
                await asyncio.sleep(delay)
                if self.find(kernel_id):
                    return
