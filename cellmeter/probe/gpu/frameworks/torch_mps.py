"""PyTorch's allocator for Apple's GPUs. It keeps no peak, so that is always sampled."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from typing import Any

from .allocators import Allocator, Counters, Identity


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


class TorchMps(Allocator):
    framework = "PyTorch"
    backend = "mps"

    def __init__(self) -> None:
        self._driver = MetalDriver()
        self._is_used = False

    @property
    def _mps(self) -> Any:
        return sys.modules.get("torch.mps")

    def read(self) -> dict[int, Counters]:
        is_built = getattr(sys.modules.get("torch._C"), "_has_mps", False)
        # The sampler may get here while the module is only half imported.
        is_imported = hasattr(self._mps, "driver_allocated_memory")
        if not (is_built and is_imported and self._driver.is_loaded()):
            return {}
        allocated = self._mps.current_allocated_memory()
        # Asking whether MPS is available opens the device too, and is no use of it.
        self._is_used |= allocated > 0
        if not self._is_used:
            return {}
        return {0: Counters(allocated, reserved=self._mps.driver_allocated_memory())}

    def identify(self, index: int) -> Identity:
        capacity = None
        with contextlib.suppress(Exception):  # older releases do not tell
            capacity = self._mps.recommended_max_memory()
        return Identity(name="Apple GPU", capacity=capacity)

    def empty_cache(self) -> None:
        self._mps.empty_cache()

    def synchronize(self, index: int) -> None:
        self._mps.synchronize()
