"""PyTorch's allocator for Apple's GPUs. Only new releases count its peak."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from typing import Any

from .allocators import Counters, Identity, OnReset
from .torch_allocator import TorchAllocator, counters_in
from .torch_peaks import ACCELERATOR, Pair


class MetalDriver:
    """Whether the process has opened a Metal device, which loads the GPU's driver bundle.

    PyTorch has no flag for that, and reading its counters would open the device.
    """

    def __init__(self) -> None:
        self._dyld: Any = None
        self._images_seen = 0
        self._is_loaded = False

    def is_loaded(self) -> bool:
        if self._is_loaded:
            return True
        if self._dyld is None:
            dyld = ctypes.CDLL(None)
            dyld._dyld_get_image_name.restype = ctypes.c_char_p
            self._dyld = dyld
        count = self._dyld._dyld_image_count()
        if count != self._images_seen:
            paths = map(self._dyld._dyld_get_image_name, range(count))
            self._is_loaded = any(_is_driver(path) for path in paths if path)
            self._images_seen = count
        return self._is_loaded


def _is_driver(path: bytes) -> bool:
    """Such as AGXMetalG13X or AMDRadeonX6000MTLDriver, but not Metal.framework itself."""
    return b"/Library/Extensions/" in path and (b"Metal" in path or b"MTLDriver" in path)


class TorchMps(TorchAllocator):
    backend = "mps"

    def __init__(self, on_reset: OnReset) -> None:
        super().__init__(on_reset)
        self._driver = MetalDriver()
        self._is_used = False
        self._has_stats = True

    def _pairs(self, library: Any) -> list[Pair]:
        is_built = getattr(library, "_has_mps", False)
        return [ACCELERATOR] if is_built and hasattr(library, ACCELERATOR[0]) else []

    @property
    def _mps(self) -> Any:
        return sys.modules.get("torch.mps")

    def read(self) -> dict[int, Counters]:
        library = sys.modules.get("torch._C")
        # Another thread may have the module only half imported.
        is_imported = hasattr(self._mps, "driver_allocated_memory")
        if not (getattr(library, "_has_mps", False) and is_imported and self._driver.is_loaded()):
            return {}
        counters = self._counters(library)
        # Asking whether MPS is available opens the device too, and is no use of it.
        self._is_used |= bool(counters.allocated or counters.peak)
        if not self._is_used:
            return {}
        # Unlike the allocator's own figure, this one has what Metal's libraries took.
        return {0: counters._replace(reserved=self._mps.driver_allocated_memory())}

    def _counters(self, library: Any) -> Counters:
        if self._has_stats:
            try:
                read = self._carrier.read if self._carrier else getattr(library, ACCELERATOR[0])
                stats = read(0)
                self._check(stats)
                return counters_in(stats)._replace(reserved_peak=None)
            except Exception:  # older releases lack the function, or have it only for others
                self._has_stats = False
        return Counters(self._mps.current_allocated_memory())

    def reset_peak(self, index: int) -> None:
        if self._has_stats and self.hears_resets:
            sys.modules["torch.accelerator"].reset_peak_memory_stats(index)

    def identify(self, index: int) -> Identity:
        capacity = None
        with contextlib.suppress(Exception):  # older releases do not tell
            capacity = self._mps.recommended_max_memory()
        return Identity(name="Apple GPU", capacity=capacity)

    def empty_cache(self) -> None:
        self._mps.empty_cache()

    def synchronize(self, index: int) -> None:
        self._mps.synchronize()
