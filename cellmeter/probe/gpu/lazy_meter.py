"""Starts the GPU meter only once a GPU is in sight, so that other machines do not compile it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Protocol

from ..record.reasons import Reason, describe, reason
from ..record.types import GpuJson
from .nvidia.driver import has_nvidia_driver
from .other_makes import may_have_other_gpu

if TYPE_CHECKING:
    from .meter import GpuMeter

FRAMEWORKS = ("torch", "jax", "tensorflow")


class Tracker(Protocol):
    """Follows the GPUs through one run."""

    needs_samples: bool

    def sample(self) -> None: ...

    def first_figures(self) -> list[GpuJson]: ...

    def finish(self, error: BaseException | None = None) -> tuple[list[GpuJson], list[Reason]]:
        """`error` is what the run failed with."""


class LazyGpuMeter:
    def __init__(self) -> None:
        self._meter: GpuMeter | None = None

    @property
    def meter(self) -> GpuMeter | None:
        """None for as long as nothing here could be using a GPU."""
        if self._meter is None and (
            has_nvidia_driver() or any(name in sys.modules for name in FRAMEWORKS)
        ):
            from .meter import GpuMeter

            self._meter = GpuMeter()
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

    def start(self, *, reset_peaks: bool, source: str = "") -> Tracker:
        try:
            meter = self.meter
            if meter is None:
                return LateTracker(self, source)
            from .tracker import GpuTracker

            if reset_peaks:
                meter.reset_peaks()
            return GpuTracker(meter, meter.read(), source)
        except Exception as error:
            return LateTracker(self, source, reason("driver-failed", describe(error)))


class LateTracker:
    """For a run that began with no GPU in sight, and may yet import a framework."""

    def __init__(self, lazy: LazyGpuMeter, source: str, failure: Reason | None = None) -> None:
        self._lazy = lazy
        self._source = source
        self._failure = failure
        self._tracker: Tracker | None = None
        self.needs_samples = failure is None and may_have_other_gpu()

    def _started(self) -> Tracker | None:
        if self._tracker is None and (meter := self._lazy.meter):
            from .tracker import GpuTracker

            self._tracker = GpuTracker(meter, None, self._source)
        return self._tracker

    def sample(self) -> None:
        if tracker := self._started():
            tracker.sample()

    def first_figures(self) -> list[GpuJson]:
        return []

    def finish(self, error: BaseException | None = None) -> tuple[list[GpuJson], list[Reason]]:
        if self._failure:
            return [], [self._failure]
        try:
            tracker = self._started()
        except Exception as failure:
            return [], [reason("driver-failed", describe(failure))]
        return tracker.finish(error) if tracker else ([], [])
