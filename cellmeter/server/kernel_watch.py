"""Follows one of the server's kernels through its restarts."""

from __future__ import annotations

import asyncio
import inspect
import time
from typing import Any, Callable

from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from ..probe.options import MAX_CLIENTS
from ..probe.record.protocol import Json
from ..probe.record.types import GuardJson
from .iopub import Listener
from .runs.finished_runs import FinishedRuns
from .runs.joiner import Joiner
from .sampling.cards import Cards
from .sampling.death import describe_death
from .sampling.locate import Launch
from .sampling.sampler import KernelSampler, Receiver
from .sampling.server_use import ServerUse
from .slate_file import SlateFile
from .validation import Registration

# How long the server takes, by default, to notice a death.
RESTARTER_SECONDS = 3.0


class KernelWatch:
    def __init__(
        self,
        server: Any,
        kernel_id: str,
        cards: Cards,
        server_use: ServerUse,
        on_gone: Callable[[], None],
    ) -> None:
        self.log = FinishedRuns()
        self.clients: dict[str, Registration] = {}
        self._server = server
        self._id = kernel_id
        self._manager = server.kernel_manager.get_kernel(kernel_id)
        self.slate = SlateFile(getattr(self._manager, "connection_file", None))
        self._cards = cards
        self._server_use = server_use
        self._callbacks = {"restart": self._on_death, "dead": on_gone}
        # A gateway's kernel has no socket or process here.
        self._is_reachable = not server.gateway_config.gateway_enabled and hasattr(
            self._manager, "connect_iopub"
        )
        self.is_python = self._is_reachable and _language_of(self._manager).startswith(
            ("python", "ipython")
        )
        self._is_following = False
        self._process: Any = None
        self._listener: Listener | None = None
        self._joiner = Joiner(self, lambda _: None)
        self._interrupts: set[asyncio.Future[None]] = set()

    @property
    def is_stopping(self) -> bool:
        return bool(getattr(self._manager, "shutting_down", False))

    def follow_process(self, *, restarted: bool = False) -> None:
        """Begins anew if the kernel has another process than the one that was being watched."""
        process = _local_process(self._manager)
        if not self._is_reachable or not getattr(self._manager, "has_kernel", False):
            return
        if self._is_following and process is self._process and (process or not restarted):
            return
        self.close()
        self._is_following, self._process = True, process
        try:
            self._joiner = joiner = Joiner(self, self._new_sampler)
            self._listener = Listener(
                self._manager, joiner.on_message, joiner.can_wait, self._server.log
            )
            while self._callbacks:  # once, since the restarter outlasts a restart
                event, callback = self._callbacks.popitem()
                self._manager.add_restart_callback(callback, event)
        except Exception as error:
            self._server.log.warning("cellmeter cannot watch kernel %s: %r", self._id, error)
            self.close()
            self._joiner = Joiner(self, lambda _: None)

    def _new_sampler(self, receiver: Receiver) -> KernelSampler | None:
        if self._process is None:
            return None
        manager = self._manager
        port = manager.iopub_port
        address = port if manager.transport == "tcp" else f"{manager.ip}-{port}"
        self.slate.create()
        launch = Launch(self._process.pid, str(self._process.args[0]), address, self.slate)
        return KernelSampler(launch, receiver, self._cards, self._server_use)

    def close(self) -> None:
        self._joiner.close()
        listener, self._listener = self._listener, None
        if listener:
            listener.close()

    def catch_up(self) -> None:
        """A client that has just seen a run end must not find the watcher unaware of it."""
        if self._listener:
            self._listener.resume()

    def report(self, after: int) -> Json:
        running = [(run.order, run.message()) for run in self._joiner.runs.values()]
        runs = sorted([*self.log.after(after), *running], key=lambda entry: entry[0])
        return {
            "kernel": self._joiner.id,
            "reason": self._joiner.why_unsampled,
            "cursor": self.log.cursor,
            "runs": [message for _, message in runs],
        }

    def register(self, client: Registration) -> None:
        self.clients.pop(client.session, None)
        self.clients[client.session] = client
        if len(self.clients) > MAX_CLIENTS:
            del self.clients[next(iter(self.clients))]
        self.log.adopt(client)
        self._joiner.register(client)

    def note_interrupt(self) -> None:
        self._joiner.note_interrupt()

    def interrupt(self, guarded: GuardJson) -> None:
        self._server.log.warning(
            "cellmeter's guard interrupts kernel %s at %d MB (%s).",
            *(self._id, guarded["used"] >> 20, guarded["option"]),
        )
        task = asyncio.ensure_future(self._interrupt())
        self._interrupts.add(task)  # the loop itself keeps only a weak reference
        task.add_done_callback(self._interrupts.discard)

    async def _interrupt(self) -> None:
        try:
            result = self._server.kernel_manager.interrupt_kernel(self._id)
            if inspect.isawaitable(result):
                await result
        except Exception as error:
            self._server.log.warning("cellmeter could not interrupt %s: %r", self._id, error)

    def check_for_death(self) -> None:
        """Seconds sooner than the server's own check, and also where it restarts no kernels."""
        process = self._process
        if process and process is _local_process(self._manager) and process.poll() is not None:
            self._on_death()

    def _on_death(self) -> None:
        if self.is_stopping or self._listener is None:
            return
        self._listener.drain()
        sampler = self._joiner.sampler
        death = describe_death(
            self._process.poll() if self._process else None,
            sampler.kills if sampler else None,
            wrapped=sampler is not None and sampler.is_wrapped,
        )
        self._joiner.note_death(death, time.monotonic() - RESTARTER_SECONDS)
        self.close()


def _local_process(manager: Any) -> Any:
    """The `Popen`, which may be a wrapper around the kernel, or a way to another machine."""
    provisioner = getattr(manager, "provisioner", None)
    return provisioner.process if isinstance(provisioner, LocalProvisioner) else None


def _language_of(manager: Any) -> str:
    try:
        return str(manager.kernel_spec.language).lower()
    except Exception:  # a custom manager may have no spec
        return ""
