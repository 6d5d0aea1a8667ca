"""The readings of `cellmeter.measure()`, within a run or outside any."""

from __future__ import annotations

import gc
from time import perf_counter

from ..options import OptionValues
from ..record.protocol import Json
from .meter import Meter


class BlockMeasurement:
    def __init__(self, meter: Meter, options: OptionValues) -> None:
        self._meter = meter
        self._options = options
        may_reset = options["resetHighWaterMark"]
        self._gpu = meter.gpu.start("unseen" if may_reset else "none")
        self._cpu = meter.cpu.start(reset_mark=may_reset and meter.may_reset_within_runs)
        for tracker in self._cpu, self._gpu:
            if tracker.needs_samples:
                meter.sampler.add(tracker.sample)
        self._began = perf_counter()

    def finish(self) -> Json:
        if self._options["synchronizeGpu"]:
            self._meter.gpu.synchronize()
        seconds = perf_counter() - self._began
        for tracker in self._cpu, self._gpu:
            self._meter.sampler.remove(tracker.sample)
        if self._options["collectGarbage"]:
            gc.collect()
        return {"seconds": seconds, "cpu": self._cpu.finish(), "gpus": self._gpu.finish()[0]}
