"""Follows one of the server's kernels through its restarts."""

from __future__ import annotations

import asyncio
import inspect
import time
from typing import Any, Protocol

from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from ..probe.options import MAX_CLIENTS
from ..probe.record.protocol import Json
from ..probe.record.types import DeathJson, GuardJson
from ..probe.system.kills import kill_count
from .deaths.idle_deaths import KernelSize
from .deaths.last_words import LastWords
from .iopub import Listener
from .runs.finished_runs import FinishedRuns
from .runs.joiner import Joiner
from .runs.watched_run import WatchedRun
from .sampling.cards import Cards
from .sampling.death import describe_death
from .sampling.kernel_reader import Sample
from .sampling.locate import Launch
from .sampling.sampler import KernelSampler, Receiver
from .sampling.server_use import ServerUse
from .slate_file import SlateFile
from .validation import Registration, read_end_reading

# How long the server takes, by default, to notice a death.
RESTARTER_SECONDS = 3.0
# The system may end the server just after its kernel, and the last words are then still needed.
LINGER_SECONDS = 5.0
# How long a large process may seem alive after the system has counted its kill.
DYING_SECONDS = 3.0


class Household(Protocol):
    """What the server's kernels share."""

    cards: Cards
    server_use: ServerUse
    last_words: LastWords

    def forget(self, kernel_id: str) -> None: ...

    def recount_kills(self) -> None: ...

    def note_idle_death(self, kernel_id: str, death: DeathJson, held: KernelSize) -> None: ...


class KernelWatch:
    def __init__(self, server: Any, kernel_id: str, household: Household) -> None:
        self.log = FinishedRuns()
        self.clients: dict[str, Registration] = {}
        self._server = server
        self._id = kernel_id
        self._manager = server.kernel_manager.get_kernel(kernel_id)
        self.slate = SlateFile(getattr(self._manager, "connection_file", None))
        self._household = household
        self._callbacks = {"restart": self._on_death, "dead": lambda: household.forget(kernel_id)}
        self._running: list[WatchedRun] = []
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
        return KernelSampler(launch, receiver, self._household.cards, self._household.server_use)

    def close(self) -> None:
        self._joiner.close()
        self.note_running([])
        listener, self._listener = self._listener, None
        if listener:
            listener.close()

    def catch_up(self) -> None:
        """A client that has just seen a run end must not find the watcher unaware of it."""
        if self._listener:
            self._listener.resume()

    def report(self, after: int) -> Json:
        self._joiner.add_repeated_reading()
        running = [(run.order, run.message()) for run in self._joiner.runs.values()]
        runs = sorted([*self.log.after(after), *running], key=lambda entry: entry[0])
        return {
            "kernel": self._joiner.id,
            "reason": self._joiner.why_unsampled,
            "cursor": self.log.cursor,
            "still": self._joiner.is_still,
            "runs": [message for _, message in runs],
        }

    def past(self, notebook: str) -> Json:
        last = self._joiner.probe_run
        return {
            "probe": last and {"kernel": last["kernel"], "run": last["run"]},
            "records": self.log.records.of_notebook(notebook),
        }

    def note_sample(self, run: WatchedRun, sample: Sample) -> None:
        if self.is_stopping:  # it may yet be killed, with the server, for taking too long
            self._household.last_words.withdraw(run)
        else:
            self._household.last_words.note(run, sample, self.slate)

    def note_running(self, runs: list[WatchedRun]) -> None:
        ended, self._running = [run for run in self._running if run not in runs], runs
        for run in ended:
            self._household.last_words.withdraw(run)
            if run.was_sampled:
                self._household.recount_kills()

    def recount_kills(self) -> None:
        sampler, process = self._joiner.sampler, self._process
        kills = sampler.kills if sampler else None
        if kills is None or process is None or self._running:  # each sample counts them
            return
        count = kill_count(kills.groups)

        def rule_out_if_alive() -> None:
            if process.poll() is None:
                kills.rule_out(count)

        asyncio.get_running_loop().call_later(DYING_SECONDS, rule_out_if_alive)

    def held_at_work(self) -> KernelSize | None:
        """If a cell is running, or has ended since a death can have gone unnoticed."""
        if self._running:
            return KernelSize(
                self._running[0].notebook, read_end_reading(self._running[0].message())
            )
        end = self._joiner.last_end
        is_recent = end and time.monotonic() - end.at < RESTARTER_SECONDS
        return (
            KernelSize(end.notebook, read_end_reading(end.message)) if end and is_recent else None
        )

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
        self._listener.resume()
        self._listener.drain()
        sampler = self._joiner.sampler
        death = describe_death(
            self._process.poll() if self._process else None,
            sampler.kills if sampler else None,
            wrapped=sampler is not None and sampler.is_wrapped,
        )
        end = self._joiner.last_end
        # With no run behind it a kernel loses nothing, and `exit()` was asked for.
        if end and not self._joiner.is_in_cell and death["exit_code"] != 0:
            held = KernelSize(end.notebook, read_end_reading(end.message))
            self._household.note_idle_death(self._id, death, held)
        dying, self._running = self._running, []
        for run in dying:
            withdraw = self._household.last_words.withdraw
            asyncio.get_running_loop().call_later(LINGER_SECONDS, withdraw, run)
        self._household.recount_kills()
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
