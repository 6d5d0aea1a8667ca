"""Starts the GPU meter only once a GPU is in sight, so that other machines do not compile it."""

from __future__ import annotations

import contextlib
import sys
from typing import TYPE_CHECKING

from ..record.course import Stretch
from ..record.reasons import Reason, describe, reason
from ..record.types import GpuJson
from ..system.slate import Slate
from .nvidia.driver import has_nvidia_driver
from .other_makes import may_have_other_gpu

if TYPE_CHECKING:
    from ..imports import ImportHook
    from .meter import GpuMeter, Resets
    from .tracker import GpuTracker

FRAMEWORKS = ("torch", "jax", "tensorflow")


class LazyGpuMeter:
    def __init__(self, slate: Slate) -> None:
        self._slate = slate
        self._meter: GpuMeter | None = None

    @property
    def meter(self) -> GpuMeter | None:
        """None for as long as nothing here could be using a GPU."""
        if self._meter is None and (
            has_nvidia_driver() or not sys.modules.keys().isdisjoint(FRAMEWORKS)
        ):
            from .meter import GpuMeter

            self._meter = GpuMeter(self._slate)
        return self._meter

    def empty_caches(self) -> None:
        if self.meter:
            self.meter.empty_caches()

    def synchronize(self) -> list[Reason]:
        """Wait for the queued work, and return its error, if any, as a note."""
        try:
            failure = self.meter.synchronize() if self.meter else None
        except Exception as error:
            return [reason("driver-failed", describe(error))]
        return [reason("gpu-work-failed", failure)] if failure else []

    def start(self, resets: Resets = "none", source: str = "") -> LazyGpuTracker:
        return LazyGpuTracker(self, resets, source)


class LazyGpuTracker:
    """Follows a run, which may begin with no GPU in sight and yet import a framework."""

    def __init__(self, lazy: LazyGpuMeter, resets: Resets, source: str) -> None:
        self._lazy = lazy
        self._resets = resets
        # Whether the run is cut into stretches, so that its rise is known.
        self.has_lines = False
        self._source = source
        self._tracker: GpuTracker | None = None
        self._failure: Reason | None = None
        self._imports: ImportHook | None = None
        try:
            tracker = self._started(is_late=False)
            self.needs_samples = tracker.needs_samples if tracker else may_have_other_gpu()
            if resets != "none" and self.needs_samples and "torch" not in sys.modules:
                from ..imports import ImportHook

                self._imports = ImportHook(["torch"], self._on_import)
                self._imports.begin()
        except Exception as error:
            self._failure, self.needs_samples = reason("driver-failed", describe(error)), False

    def _started(self, *, is_late: bool = True) -> GpuTracker | None:
        if self._tracker is None and (meter := self._lazy.meter):
            from .tracker import GpuTracker

            first = None if is_late else meter.first_reading(self._resets)
            self._tracker = self._tracker or GpuTracker(meter, first, self._source)
        return self._tracker

    def _on_import(self, _: str) -> None:
        """The cell that imports PyTorch may go on to reset its counters."""
        with contextlib.suppress(Exception):  # the last reading meets the same fault
            if self._started() and self._lazy.meter:
                self._lazy.meter.listen()

    def sample(self) -> float | None:
        tracker = self._started()
        return tracker.sample() if tracker else None

    def turn(self) -> Stretch | None:
        tracker = None if self._failure else self._started()
        return tracker.turn(may_reset=self._resets != "none") if tracker else None

    def last_stretch(self) -> Stretch | None:
        """Of a tracker that has finished."""
        return self._tracker.cut() if self._tracker else None

    def first_figures(self) -> list[GpuJson]:
        return self._tracker.first_figures() if self._tracker else []

    def finish(self, error: BaseException | None = None) -> tuple[list[GpuJson], list[Reason]]:
        """`error` is what the run failed with."""
        if self._imports:
            self._imports.end()
        if self._failure:
            return [], [self._failure]
        try:
            tracker = self._started()
        except Exception as failure:
            return [], [reason("driver-failed", describe(failure))]
        if tracker is None:
            return [], []
        tracker.has_lines = self.has_lines
        return tracker.finish(error)
