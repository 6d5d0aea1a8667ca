"""One run from start to record: seeds it, has it measured, and tells everyone."""

from __future__ import annotations

import itertools
import os
import sys
from time import time
from types import TracebackType
from typing import TYPE_CHECKING, Any, Callable, TextIO

from ..lines.tracker import LineMeter
from ..options import GUARDS, Options, OptionValues
from ..record.protocol import RECORD_VERSION, RunIdentity, Status, source_hash
from ..record.types import RecordJson, StartJson
from ..system.limit import hub_limit
from .channel import Channel, Request, encode
from .guarding import GuardedRuns
from .history import Entry, History
from .meter import Measurement, Meter
from .noting import Noter
from .run_lines import RunLines

if TYPE_CHECKING:
    from ..seeding.determinism import Determinism
    from ..seeding.seed import Seeding


class Run:
    def __init__(
        self,
        request: Request,
        notebook: str | None,
        identity: RunIdentity,
        source: str,
        measurement: Measurement,
    ) -> None:
        self.request = request
        self.notebook = notebook
        self.identity = identity
        self.source = source
        self.measurement = measurement
        self.lines: RunLines | None = None
        self.seeding: Seeding | None = None
        # Where its text goes, if not to the cell's output.
        self.stream: TextIO | None = None
        self.after_record: list[Callable[[], object]] = []
        # Only the id, since a reference would keep its frames alive.
        self.earlier_traceback = id(None)


class Recorder:
    def __init__(self, shell: Any, channel: Channel, options: Options, history: History) -> None:
        self.kernel_id = os.urandom(8).hex()
        self.meter = Meter(channel.slate_path)
        self.lines = LineMeter(shell)
        self._guarded = GuardedRuns(shell, self.meter.sampler)
        self._noter = Noter(shell)
        self._channel = channel
        self._options = options
        self._history = history
        self._numbers = itertools.count(1)
        self._reported: set[str] = set()
        self._determinism: Determinism | None = None
        # Of the last run that was seeded.
        self.seeding: Seeding | None = None
        self.last_run = 0
        # The run whose traceback the kernel keeps, if that probably holds much memory.
        self.traceback_run: int | None = None
        # By card, as of the last time that it ran out.
        self._reclaimable: dict[int | None, int] = {}

    def prepare(self, request: Request, cell_id: str | None, source: str) -> Run | None:
        """A run that has not started yet, or None if its client has cellmeter off."""
        options = self._options.resolve(request.client)
        self.apply_determinism(options)
        if not options["enabled"]:
            return None
        self.last_run = number = next(self._numbers)
        identity: RunIdentity = {
            "kernel": self.kernel_id,
            "run": number,
            "cell_id": cell_id,
            "source_hash": source_hash(source),
            "started": round(time(), 6),
            "seed": None,
            "seed_mode": None,
        }
        notebook = self._options.notebook_of(request.client)
        return Run(
            request, notebook, identity, source, Measurement(self.meter, options, source, number)
        )

    def end_unwanted_seed(self, options: OptionValues | None) -> None:
        if self.seeding and not (options and options["enabled"] and options["seed"] is not None):
            self.seeding.release()

    def apply_determinism(self, options: OptionValues | None) -> None:
        """None gives the user's own values back, and fresh draws."""
        self.end_unwanted_seed(options)
        everything = bool(options and options["enabled"] and options["deterministic"])
        cudnn = bool(options and options["enabled"] and options["deterministicCudnn"])
        if self._determinism is None and (everything or cudnn):
            from ..seeding.determinism import Determinism

            self._determinism = Determinism()
        if self._determinism:
            self._determinism.apply(everything=everything, cudnn=cudnn)

    def reseed(self, run: Run) -> None:
        options = self._options.resolve(run.request.client)
        if options["seed"] is None:
            return
        from ..seeding.seed import Seeding, seed_for_cell

        seed, mode = options["seed"], options["seedMode"]
        run.identity.update({"seed": seed, "seed_mode": mode})
        if run.seeding:
            run.seeding.end()
        run.seeding = self.seeding = Seeding(seed_for_cell(seed, mode, run.identity["source_hash"]))
        run.seeding.begin()

    def start(self, run: Run) -> None:
        run.earlier_traceback = id(self._channel.traceback)
        options = run.measurement.options
        if options["seed"] is not None:
            self.reseed(run)
        cpu, gpus = run.measurement.take_first_readings()
        printed = self._options.prints(run.request.client, options)
        start: StartJson = {**run.identity, "cpu": cpu, "gpus": gpus, "printed": printed}
        guards = {name: options[name] for name in GUARDS}
        for_watcher = {"pid": os.getpid(), "hub_limit": hub_limit(), "options": guards}
        for_watcher.update(run.measurement.children_apart())
        self._channel.send_and_wait(self._message("start", run, start, **for_watcher), run.request)
        if options["measureLines"]:
            run.lines = RunLines(self.lines, self.meter, run.measurement, run.identity)
        if options["guardAllocations"]:
            self.apply_guard(run)
        run.measurement.start_clock()

    def apply_guard(self, run: Run) -> None:
        options = self._options.resolve(run.request.client)
        self._guarded.switch(
            run.identity["run"], on=options["enabled"] and options["guardAllocations"]
        )

    def note_nested_end(self, run: Run, source: str) -> None:
        """Notebooks written for ipyexperiments read a logger's text out of `%%capture`."""
        if self._options.has_logger and source.lstrip().startswith("%%capture"):
            run.stream = sys.stdout

    def finish(
        self, run: Run, status: Status, error: BaseException | None, count: int | None
    ) -> None:
        try:
            self._record(run, status, error, count)
        finally:
            for action in run.after_record:
                action()

    def _record(
        self, run: Run, status: Status, error: BaseException | None, count: int | None
    ) -> None:
        # First, since all that follows needs memory.
        room, guard_notes = self._guarded.end(run.identity["run"])
        place = run.lines.place_of(error) if run.lines and room is not None else None
        client = run.request.client
        # The cell may have changed them.
        options = run.measurement.options = self._options.resolve(client)
        try:
            if run.lines:
                run.lines.stop(error, collects_garbage=options["collectGarbage"])
            figures = run.measurement.finish(error, room)
        finally:
            if run.lines:
                run.lines.finish(error)
            seed_notes = run.seeding.end() if run.seeding else []
        figures["notes"] += seed_notes + guard_notes
        if self._determinism:
            figures["notes"] += self._determinism.take_notes()
        record: RecordJson = {
            "version": RECORD_VERSION,
            **run.identity,
            "execution_count": count,
            "status": status,
            "error": None if error is None else type(error).__name__,
            "printed": self._options.prints(client, options),
            **figures,
        }
        if run.lines:
            run.lines.add_to(record)
        if place and "refusal" in record:
            cell, first, last = place
            record["place"] = cell.describe(first, last)
        if options["listVariables"]:
            self._noter.add_to(record, run.source)
        # Not by status: `%run` shows a traceback and succeeds, and a typo leaves the old one.
        traceback = self._channel.traceback
        if traceback is not None and id(traceback) != run.earlier_traceback:
            self._note_traceback(record, traceback, run.earlier_traceback != id(None))
        message = self._message("record", run, record)
        self._history.add(
            Entry(record["run"], run.request.id, run.notebook, record["cell_id"], message)
        )
        self._channel.send_with_next(message, run.request)
        if record["printed"]:
            from ..record.text import print_record

            stream = run.stream or self._channel.output_of(run.request)
            # A cell logger prints what ipyexperiments did, and no more.
            source = None if self._options.has_logger else run.source
            print_record(record, options["layout"], self._reported, stream, source)

    def _note_traceback(
        self, record: RecordJson, traceback: TracebackType, replaced_another: bool
    ) -> None:
        from ..memory.traceback_hint import probably_holds_memory, reclaimable

        holds = probably_holds_memory(traceback, record, replaced_another=replaced_another)
        if not replaced_another:
            self._reclaimable.clear()
        for gpu in record["gpus"]:
            if gpu.get("out_of_memory"):
                earlier = self._reclaimable.get(gpu["index"], 0) if replaced_another else None
                size = self._reclaimable[gpu["index"]] = reclaimable(gpu, traceback, earlier)
                gpu["reclaimable"] = size
                holds |= bool(earlier and size)
        record["traceback_holds"] = holds
        self.traceback_run = record["run"] if holds else None

    @staticmethod
    def _message(kind: str, run: Run, body: StartJson, **more: Any) -> str:
        if run.request.announcement:
            more["announcement"] = run.request.announcement.id
        return encode(
            {"type": kind, "request": run.request.id, "notebook": run.notebook, **more, kind: body}
        )
