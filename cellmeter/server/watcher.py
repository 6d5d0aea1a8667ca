"""Keeps one watch for each of the server's kernels."""

from __future__ import annotations

import asyncio
import atexit
from typing import Any

from .kernel_watch import KernelWatch
from .sampling.cards import Cards
from .sampling.server_use import ServerUse

KERNEL_ACTIONS = "https://events.jupyter.org/jupyter_server/kernel_actions/v1"
# A kernel's start is announced just before the server lists it.
LISTING_DELAYS = (0, 0, 0, 0.01, 0.05, 0.25, 1, 5)


class Watcher:
    def __init__(self, server: Any) -> None:
        self._server = server
        self._watches: dict[str, KernelWatch] = {}
        self._cards = Cards()
        self._server_use = ServerUse()
        atexit.register(self._remove_files)  # a server that stops announces no kernel's end

        # Unannotated, since some versions of jupyter_events compare the annotations.
        async def listener(logger, schema_id, data):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
            await self._on_action(data.get("kernel_id"), data.get("action"))

        try:
            server.event_logger.add_listener(schema_id=KERNEL_ACTIONS, listener=listener)
        except Exception as error:
            server.log.info("cellmeter watches a kernel only once a client asks: %s", error)

    def find(self, kernel_id: str) -> KernelWatch | None:
        """Also catches up, since not every kernel manager announces what it does."""
        kernels = self._server.kernel_manager
        for gone in [known for known in self._watches if known not in kernels]:
            self._forget(gone)
        if kernel_id not in kernels:
            return None
        if kernel_id not in self._watches:
            self._watches[kernel_id] = KernelWatch(
                self._server,
                kernel_id,
                self._cards,
                self._server_use,
                on_gone=lambda: self._forget(kernel_id),
            )
        self._watches[kernel_id].follow_process()
        return self._watches[kernel_id]

    def _remove_files(self) -> None:
        for watch in self._watches.values():
            watch.slate.remove()

    def _forget(self, kernel_id: str) -> None:
        watch = self._watches.pop(kernel_id, None)
        if watch:
            watch.close()
            watch.slate.remove()

    async def _on_action(self, kernel_id: str | None, action: str | None) -> None:
        if kernel_id is None:
            return
        if action == "shutdown":
            self._forget(kernel_id)
        elif action == "interrupt" and kernel_id in self._watches:
            self._watches[kernel_id].note_interrupt()
        elif action == "restart" and kernel_id in self._watches:
            self._watches[kernel_id].follow_process(restarted=True)
        elif action in ("start", "restart"):
            for delay in LISTING_DELAYS:
                await asyncio.sleep(delay)
                if self.find(kernel_id):
                    return
