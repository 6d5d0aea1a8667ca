"""Takes the readings and the time of a run. Runs may overlap."""

from __future__ import annotations

import gc
import json
import os
import sys
from time import monotonic, perf_counter, process_time
from typing import TYPE_CHECKING

from ..cpu.meter import CpuMeter
from ..cpu.sampler import Sampler
from ..cpu.tracker import CpuTracker
from ..gpu.lazy_meter import LazyGpuMeter, LazyGpuTracker
from ..options import OptionValues
from ..record.protocol import Json, Measured, Snapshot
from ..record.types import CpuJson, GpuJson
from ..system.limit import is_refusal, tightest_ulimit
from ..system.slate import PEAKS, Slate
from ..tracebacks import is_from_worker, related_errors

if TYPE_CHECKING:
    from ..dask.tracker import WorkersTracker
    from ..gpu.meter import Resets

# Code that says one of these reads the mark itself, and expects the peak of its cell so far.
READS_THE_MARK = ("ru_maxrss", "getrusage", "VmHWM")
MAPS_FILES = ("mmap", "memory_map", "load_from_disk", "load_dataset", "safetensors")


def _cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    times = os.times()
    return process_time() + times.children_user + times.children_system


class Meter:
    """What outlives a run: the readers, and the one sampler thread."""

    def __init__(self, slate_path: str | None = None) -> None:
        self.slate = Slate(slate_path)
        self.cpu = CpuMeter(lambda peaks: self.slate.write(PEAKS, json.dumps(peaks)))
        self.may_reset_within_runs = True
        self.gpu = LazyGpuMeter(self.slate)
        self.sampler = Sampler()
        # By run, as the slate has them.
        self.running_lines: dict[int, str] = {}

    def snapshot(self) -> Snapshot:
        """The readings of this moment, shaped like a record's. Resets nothing."""
        gpus, notes = self.gpu.start().finish()
        return {"cpu": self.cpu.start(reset_mark=False).finish(), "gpus": gpus, "notes": notes}

    def totals(self) -> Json:
        """What the kernel holds at this moment, and how full its tightest limit is."""
        gpus, _ = self.gpu.start().finish()
        cpu = self.cpu.start(reset_mark=False)
        return {
            "total": cpu.finish()["end"],
            "share": cpu.pressure.get("last_share") if cpu.pressure else None,
            "cards": {gpu["uuid"]: gpu["driver"]["end"] for gpu in gpus if gpu["uuid"]},
        }


class Measurement:
    def __init__(self, meter: Meter, options: OptionValues, source: str, run: int = 0) -> None:
        if any(map(source.__contains__, READS_THE_MARK)):
            meter.may_reset_within_runs = False
        if any(map(source.__contains__, MAPS_FILES)):
            meter.cpu.may_map_files = True
        self._run = run
        self._meter = meter
        self.options = options
        self.source = source
        self.trackers: tuple[CpuTracker, LazyGpuTracker] | None = None
        self._workers: WorkersTracker | None = None
        self._began = monotonic()
        self.start_clock()

    def take_first_readings(self) -> tuple[CpuJson, list[GpuJson]]:
        self._meter.slate.attach()
        # The GPU goes first: starting its readers takes memory that is not the cell's.
        resets: Resets = "unseen" if self.options["resetHighWaterMark"] else "none"
        gpu = self._meter.gpu.start(
            "seen" if self.options["exactGpuPeaks"] else resets, self.source
        )
        self._began = monotonic()
        if workers := self._workers_tracker():
            workers.start(reset_mark=self.options["resetHighWaterMark"])
        elif self._meter.cpu.reader.apart:
            self._meter.cpu.set_apart(frozenset())
        cpu = self._meter.cpu.start(reset_mark=self.options["resetHighWaterMark"], run=self._run)
        self.trackers = (cpu, gpu)
        for tracker in self.trackers:
            if tracker.needs_samples:
                self._meter.sampler.add(tracker.sample)
        return cpu.figures(), gpu.first_figures()

    def _workers_tracker(self) -> WorkersTracker | None:
        if self._workers is None and "distributed" in sys.modules and self.options["daskWorkers"]:
            from ..dask.tracker import WorkersTracker

            self._workers = WorkersTracker(self._meter.cpu, self._began)
        return self._workers

    def children_apart(self) -> Json:
        """For the watcher: the children that count as workers, and what they hold."""
        pids = self._meter.cpu.reader.apart
        if not pids or self.trackers is None:
            return {}
        return {"apart": {"pids": sorted(pids), "held": self.trackers[0].held_apart}}

    def start_clock(self) -> None:
        self._cpu_started = _cpu_seconds()
        self._started = perf_counter()

    def finish(
        self, error: BaseException | None = None, guarded_room: int | None = None
    ) -> Measured:
        wait_notes = self._meter.gpu.synchronize() if self.options["synchronizeGpu"] else []
        seconds, cpu_seconds = perf_counter() - self._started, _cpu_seconds() - self._cpu_started
        if self.trackers is None:  # a second interrupt cut the first readings short
            self.take_first_readings()
        assert self.trackers is not None
        for tracker in self.trackers:
            self._meter.sampler.remove(tracker.sample)
        if self.options["collectGarbage"]:
            gc.collect()
        cpu, gpu = self.trackers
        workers_tracker = self._workers_tracker()
        workers = workers_tracker.finish() if workers_tracker else None
        cpu_figures = cpu.finish()
        cpu_seconds += cpu.live_children_seconds
        gpus, notes = gpu.finish(error)
        errors = [] if error is None else list(related_errors(error))
        was_refused = any(map(is_refusal, errors)) and not any(
            card.get("out_of_memory") for card in gpus
        )
        if was_refused and guarded_room is None and (ulimit := tightest_ulimit()):
            cpu_figures["limit"], cpu_figures["limit_source"] = ulimit
        measured: Measured = {
            "seconds": round(seconds, 6),
            "cpu_seconds": round(max(cpu_seconds, 0.0), 6),
            "cpu": cpu_figures,
            "gpus": gpus,
            "notes": wait_notes + notes,
        }
        # The guard does not limit a pool's workers.
        if was_refused and guarded_room is not None and not is_from_worker(error):
            measured["refusal"] = {"room": guarded_room}
        if workers:
            measured["workers"] = workers
        if cpu.was_child_killed(errors):
            measured["child_killed"] = True
        if cpu.pressure:
            measured["pressure"] = cpu.pressure
        return measured
