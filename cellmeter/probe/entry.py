"""The probe's one entry point: JSON in, JSON out."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any, Callable

from .options import OptionError, Options
from .record.protocol import Json
from .record.reasons import describe
from .runs.announcements import Announcement, Announcements
from .runs.channel import Channel
from .runs.history import History
from .runs.hooks import Hooks
from .runs.meter import Meter
from .runs.recorder import Recorder

if TYPE_CHECKING:
    from .runs.block import BlockMeasurement

PROTOCOL = 1

# What the probe keeps of a request. A value of another type would trip up some later cell.
KEPT = {
    "client": str,
    "notebook": (str, type(None)),
    "options": dict,
    "name": str,
    "index": int,
    "id": str,
    "cell_id": str,
    "source_hash": str,
}

# The line that loads the extension, and some code after it.
LOADS_AND_GOES_ON = r"(?m)^[ \t]*%(re)?load_ext[ \t].*\bcellmeter\b(.*\n)+?[ \t]*[^#\s]"


def _kept(fields: Json, name: str) -> Any:
    value = fields.get(name)
    kinds: Any = KEPT[name]
    if not isinstance(value, kinds):
        raise OptionError(f"{name} cannot be {value!r:.80}.")
    return value


class Probe:
    """Everything that cellmeter keeps in a kernel."""

    def __init__(self, shell: Any, *, delivered: bool) -> None:
        """Without a shell there are no cells, but memory can still be read and reclaimed."""
        self._shell = shell
        self._delivered = delivered
        self._pid = os.getpid()
        self._channel = Channel(shell)
        self._options = Options()
        self._history = History()
        self._recorder = Recorder(shell, self._channel, self._options, self._history)
        # Clients that have gone, whose options stay until the server has run their cells.
        self._leaving: set[str] = set()
        self._announcements = Announcements(self._options.draws_strips, self._leaving)
        self._hooks = Hooks(
            shell, self._channel, self._recorder, self._announcements, self._let_leave
        )
        self._blocks: dict[str, BlockMeasurement] = {}
        self._reclaimed_run = 0
        self._operations: dict[str, Callable[[Json], Json]] = {
            "hello": lambda _: {},
            "configure": self._configure,
            "leave": self._leave,
            "announce": self._announce,
            "history": self._read_history,
            "dismiss": self._dismiss,
            "load": self._load,
            "unload": lambda _: self._change_code(self._options.unload),
            "set": self._set,
            "reset": lambda _: self._change_code(self._options.reset),
            "status": self._status,
            "last": self._last,
            "now": self._now,
            "block": self._block,
            "reclaim": self._reclaim,
            "free": self._free,
            "start_logger": self._start_logger,
            "stop_logger": self._stop_logger,
            "claim_gpu": self._claim_gpu,
            "variables": self._variables,
            "cards": self._cards,
        }

        def cellmeter(line: str) -> None:
            """Control cellmeter in this kernel. `%cellmeter help` lists the commands."""
            from .magic import run

            run(self.call, line)

        if shell is not None:
            shell.register_magic_function(cellmeter, "line")

    def call(self, request: Json) -> Json:
        """Carry out `request["op"]`. A failure is the reply's `error`. An interrupt is raised."""
        reply: Json = {
            "protocol": PROTOCOL,
            "features": list(self._operations),
            "delivered": self._delivered,
            "kernel": self._recorder.kernel_id,
        }
        try:
            if os.getpid() != self._pid:
                self._part_from_kernel()
            operation = self._operations.get(request["op"])
            if operation is None:
                reply["error"] = f"This probe has no operation {request['op']!r}."
            else:
                reply.update(operation(request))
        except OptionError as error:
            reply.update(error=str(error), refused=True)
        except Exception as error:
            reply["error"] = describe(error)
        return reply

    def _part_from_kernel(self) -> None:
        """A fork's readers are its parent's, their locks may be taken, and it has no clients."""
        self._recorder.meter, self._channel = Meter(), Channel(None)
        self._blocks.clear()
        self._pid = os.getpid()

    def _configure(self, request: Json) -> Json:
        client = _kept(request, "client")
        self._options.configure(client, _kept(request, "notebook"), _kept(request, "options"))
        self._leaving.discard(client)
        self._hooks.want(self._options.wanted)
        reply: Json = {
            "code_options": self._options.from_code,
            "traceback_run": self._recorder.traceback_run,
            "reclaimed_run": self._reclaimed_run,
        }
        if request.get("catch_up"):
            reply.update(self._read_history(request), reclaims=list(self._history.reclaims))
        return reply

    def _leave(self, request: Json) -> Json:
        self._leaving.add(_kept(request, "client"))
        self._let_leave()
        return {}

    def _let_leave(self) -> None:
        for client in list(self._leaving):
            self._announcements.drop_doubtful(client)
            if not self._announcements.has(client):
                self._leaving.discard(client)
                self._options.leave(client)
        self._hooks.want(self._options.wanted)

    def _announce(self, request: Json) -> Json:
        self._announcements.withdraw(request.get("withdrawn", ()))
        # Without hooks nothing would take them, and they would wait for some later run.
        if self._hooks.installed:
            self._announcements.add(
                Announcement(
                    _kept(run, "id"),
                    _kept(request, "client"),
                    _kept(run, "cell_id"),
                    _kept(run, "source_hash"),
                )
                for run in request.get("runs", ())
            )
        return {}

    def _read_history(self, request: Json) -> Json:
        return {"runs": self._history.select(request.get("notebook"), request.get("request"))}

    def _last(self, request: Json) -> Json:
        return {"record": self._history.last(request.get("first_run", 0), request.get("last_run"))}

    def _now(self, _: Json) -> Json:
        from .system.limit import cgroups
        from .system.pressure import available

        now = self._recorder.meter.snapshot()
        own_use = (now["cpu"]["end"] or 0) - (now["cpu"]["mapped"] or 0)
        return {**now, "available": available(cgroups(), own_use)}

    def _block(self, request: Json) -> Json:
        """Begins the block of that name, or ends it if it has begun."""
        from .runs.block import BlockMeasurement

        name = _kept(request, "name")
        if name in self._blocks:
            return {"measured": self._blocks.pop(name).finish()}
        options = self._options.resolve(self._channel.current_request().client)
        self._blocks[name] = BlockMeasurement(self._recorder.meter, options)
        return {}

    def _reclaim(self, request: Json) -> Json:
        from .memory.reclaim import STEPS, reclaim

        steps = request.get("steps", STEPS)
        spare = set(request.get("spare_outputs", ()))
        meter = self._recorder.meter
        report = reclaim(self._shell, steps, spare, meter.snapshot, meter.gpu.empty_caches)
        if "traceback" in steps:
            self._recorder.traceback_run = None
            self._reclaimed_run = self._recorder.last_run
            news: Json = {"type": "reclaimed", "run": self._reclaimed_run}
            if self._hooks.current_run is None:  # or that run's record has the new totals
                place = {"kernel": self._recorder.kernel_id, "run": self._reclaimed_run}
                self._history.reclaims.append({**place, **meter.totals()})
                news["reclaims"] = list(self._history.reclaims)
            self._channel.announce(news)
        return {"steps": report}

    def _free(self, request: Json) -> Json:
        from .memory.freeing import Freeing

        meter = self._recorder.meter
        return Freeing(self._shell).run(request, meter.snapshot, meter.gpu.empty_caches)

    def _load(self, _: Json) -> Json:
        self._change_code(self._options.load)
        # Only where the source shows the line, so a reader can tell what the figures leave out.
        if re.search(LOADS_AND_GOES_ON, self._channel.current_request().source):
            self._hooks.join_current_cell()
        return {}

    def _start_logger(self, request: Json) -> Json:
        """Its options apply from the cell that is running."""
        name, options = _kept(request, "name"), _kept(request, "options")
        self._change_code(lambda: self._options.add_logger(name, options))
        run = self._hooks.current_run
        if run is None:
            self._hooks.join_current_cell()
        elif options.get("seed") is not None:
            self._recorder.reseed(run)
        return {"first_run": self._recorder.last_run}

    def _stop_logger(self, request: Json) -> Json:
        """Its options apply to the end of the cell that is running."""
        name = _kept(request, "name")

        def stop() -> None:
            self._change_code(lambda: self._options.remove_logger(name))

        run = self._hooks.current_run
        if run is None:
            stop()
        else:
            run.after_record.append(stop)
            # Its seed ends now, so that one which the cell goes on to set is known as the user's.
            self._recorder.end_unwanted_seed(self._options.resolve(run.request.client, name))
        return {"last_run": self._recorder.last_run}

    def _claim_gpu(self, request: Json) -> Json:
        meter = self._recorder.meter.gpu.meter
        if meter:
            meter.claim_for_torch(_kept(request, "index"))
        return {}

    def _variables(self, _: Json) -> Json:
        from .memory.variables import list_variables

        return list_variables(self._shell, self._recorder.meter.snapshot())

    def _cards(self, _: Json) -> Json:
        from .gpu.cards import describe_cards

        return describe_cards(self._recorder.meter.gpu)

    def _dismiss(self, request: Json) -> Json:
        self._history.dismiss(request["runs"])
        return {}

    def _set(self, request: Json) -> Json:
        return self._change_code(lambda: self._options.set(_kept(request, "options")))

    def _change_code(self, change: Callable[[], None]) -> Json:
        before = self._options.from_code
        change()
        self._hooks.want(self._options.wanted)
        if self._options.from_code != before:
            if self._hooks.installed:
                client = self._channel.current_request().client
                self._recorder.apply_determinism(self._options.resolve(client))
            if run := self._hooks.current_run:
                self._recorder.apply_guard(run)
            self._channel.announce({"type": "options", "options": self._options.from_code})
        return {}

    def _status(self, _: Json) -> Json:
        client = self._channel.current_request().client
        options = self._options.resolve(client)
        return {
            "options": self._options.explain(client),
            "measuring": self._hooks.installed and options["enabled"],
            "prints": self._options.prints(client, options),
            "strips": self._options.draws_strips(client),
            "seeded": self._recorder.seeding.libraries if self._recorder.seeding else [],
            "now": self._recorder.meter.snapshot(),
        }
