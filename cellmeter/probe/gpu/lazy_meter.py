"""GPU figures. A machine without a GPU compiles and runs no more than this file."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from typing import TYPE_CHECKING, Any, Protocol

from ..record.reasons import Reason, describe, reason

if TYPE_CHECKING:
    from .meter import GpuMeter

FRAMEWORKS = ("torch", "jax", "tensorflow")
# ROCm's, and WSL's for a card of any make.
OTHER_GPU_DEVICES = ("/dev/kfd", "/dev/dxg")

Rows = list[dict[str, Any]]


@functools.cache
def has_nvidia_driver() -> bool:
    """Spares other machines the import of `pynvml`, which takes longer than the whole probe."""
    platform: str = sys.platform
    if platform == "win32":
        places = (("WINDIR", "System32"), ("ProgramFiles", "NVIDIA Corporation/NVSMI"))
        return any(os.path.exists(f"{os.getenv(root)}/{path}/nvml.dll") for root, path in places)
    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return False
    return True


@functools.cache
def may_have_other_gpu() -> bool:
    """Apple's or AMD's, on which a framework may start at any moment of a cell."""
    platform: str = sys.platform
    if platform == "win32":
        names = ("amdhip64.dll", "amdhip64_6.dll", "amdhip64_7.dll")
        return any(os.path.exists(f"{os.getenv('WINDIR')}/System32/{name}") for name in names)
    return platform == "darwin" or any(map(os.path.exists, OTHER_GPU_DEVICES))


class Watch(Protocol):
    """Follows the GPUs through one run."""

    needs_samples: bool

    def sample(self) -> None: ...

    def first_figures(self) -> Rows: ...

    def finish(self, error: BaseException | None = None) -> tuple[Rows, list[Reason]]:
        """`error` is what the run failed with."""


class GpuWatches:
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

    def start(self, *, reset_peaks: bool, source: str = "") -> Watch:
        try:
            meter = self.meter
            if meter is None:
                return LateWatch(self, source)
            return meter.start(reset_peaks=reset_peaks, source=source)
        except Exception as error:
            return LateWatch(self, source, reason("driver-failed", describe(error)))


class LateWatch:
    """For a run that began with no GPU in sight, and may yet import a framework."""

    def __init__(self, watches: GpuWatches, source: str, failure: Reason | None = None) -> None:
        self._watches = watches
        self._source = source
        self._failure = failure
        self._watch: Watch | None = None
        self.needs_samples = failure is None and may_have_other_gpu()

    def _started(self) -> Watch | None:
        if self._watch is None and (meter := self._watches.meter):
            self._watch = meter.start_from_nothing(self._source)
        return self._watch

    def sample(self) -> None:
        if watch := self._started():
            watch.sample()

    def first_figures(self) -> Rows:
        return []

    def finish(self, error: BaseException | None = None) -> tuple[Rows, list[Reason]]:
        if self._failure:
            return [], [self._failure]
        try:
            watch = self._started()
        except Exception as failure:
            return [], [reason("driver-failed", describe(failure))]
        return watch.finish(error) if watch else ([], [])
