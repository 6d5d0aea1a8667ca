"""Runs in a worker: watches its process for the runs of any number of kernels."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Sequence
from time import time
from typing import Any, Callable

from ..cpu.meter import CpuMeter
from ..cpu.sampler import Sampler
from ..cpu.tracker import CpuTracker
from .place import place
from .shipment import PREFIX
from .summary import Answer


def handler_for(worker: Any) -> Callable[..., Answer]:
    return WorkerHandler(worker).answer


@functools.cache
def _meter() -> tuple[CpuMeter, Sampler]:
    """One for the process, which may hold several workers and has one high-water mark."""
    return CpuMeter(), Sampler()


def _is_in_a_kernel() -> bool:
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return get_shell is not None and hasattr(get_shell(), "_cellmeter_probe")


class WorkerHandler:
    """Other versions find it among the worker's handlers, and call `before_reset`."""

    def __init__(self, worker: Any) -> None:
        self._worker = worker
        self._trackers: dict[str, CpuTracker] = {}
        self._was_ever_reset = False

    def answer(
        self,
        action: str,
        open_runs: Sequence[str],
        run: str = "",
        kernel: Sequence[Any] = (),
        reset: bool = False,
        age: float = 0.0,
    ) -> Answer:
        """`action` is start, end or tidy. Never raises, which would fill the worker's log."""
        try:
            for ended in self._trackers.keys() - {run, *open_runs}:
                self._drop(ended)
            is_kernel = [place(), os.getpid()] == list(kernel)
            if action == "tidy":
                return {}
            if is_kernel:  # its own probe reads this process
                figures: Answer = {"in_kernel": True}
            else:
                figures = self._start(run, reset) if action == "start" else self._end(run, age)
            return {
                **figures,
                "place": place(),
                "pid": os.getpid(),
                "written": self._written(),
                "on_disk": self._on_disk(),
            }
        except Exception as error:
            return {"error": type(error).__name__}
        finally:
            if run not in open_runs:
                self._drop(run)

    def before_reset(self) -> None:
        self._was_ever_reset = True
        for tracker in self._trackers.values():
            tracker.take_reading(may_estimate=True)

    def _start(self, run: str, reset: bool) -> Answer:
        meter, sampler = _meter()
        # A kernel's mark is its own probe's to reset, at times that nobody here learns of.
        reset = reset and not _is_in_a_kernel()
        for name, handler in self._worker.handlers.items() if reset else ():
            if name.startswith(PREFIX):
                handler.__self__.before_reset()
        tracker = self._trackers[run] = meter.start(reset_mark=reset)
        sampler.add(tracker.sample)
        figures = tracker.figures()
        return {"used": figures["start"], "exact": figures["exact"] and reset}

    def _end(self, run: str, age: float) -> Answer:
        meter, _ = _meter()
        tracker = self._drop(run)
        figures = (tracker or meter.start(reset_mark=False)).finish()
        if tracker is None:
            figures["peak"] = max(figures["peak"] or 0, self._sampled_by_dask(age))
            figures["exact"] = False
        with meter.lock:
            now = meter.reader.read(may_estimate=True)
        is_shared = _is_in_a_kernel()
        return {
            "used": figures["end"],
            "peak": figures["peak"],
            "exact": figures["exact"] and not is_shared,
            "mark": None if is_shared else now.mark,
            "mark_is_lifelong": not (self._was_ever_reset or now.children),
        }

    def _sampled_by_dask(self, age: float) -> int:
        """For a run whose start was missed: the highest of Dask's own readings since then."""
        samples, since = self._worker.monitor.quantities, time() - age
        sizes = (size for at, size in zip(samples["time"], samples["memory"]) if at >= since)
        return int(max(sizes, default=0))

    def _drop(self, run: str) -> CpuTracker | None:
        tracker = self._trackers.pop(run, None)
        if tracker:
            meter, sampler = _meter()
            sampler.remove(tracker.sample)
            meter.forget(tracker)
        return tracker

    def _written(self) -> int | None:
        """All that it has ever spilled. A worker without a limit keeps its data in a dict."""
        metrics = getattr(self._worker.data, "cumulative_metrics", None)
        if metrics is None:
            return 0 if type(self._worker.data) is dict else None
        return int(metrics.get(("disk-write", "bytes"), 0))

    def _on_disk(self) -> int | None:
        total = getattr(self._worker.data, "spilled_total", None)
        if total is None:
            return 0 if type(self._worker.data) is dict else None
        return int(total.disk)
