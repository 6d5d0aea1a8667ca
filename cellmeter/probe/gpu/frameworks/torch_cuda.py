"""PyTorch's caching allocator for NVIDIA and AMD cards."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from .allocators import UNUSED, Counters, Identity, OnReset
from .torch_allocator import TorchAllocator, counters_in
from .torch_peaks import ACCELERATOR, CUDA, Pair


class TorchCuda(TorchAllocator):
    """PyTorch on CUDA, and on ROCm, which answers to the same names."""

    can_reset_peak = True

    def __init__(self, on_reset: OnReset) -> None:
        super().__init__(on_reset)
        self._count: int | None = None
        self._used: set[int] = set()
        # Devices that count as used before their first tensor.
        self.claimed: set[int] = set()

    @property
    def _cuda(self) -> Any:
        return sys.modules.get("torch.cuda")

    def _pairs(self, library: Any) -> list[Pair]:
        if not hasattr(library, "_cuda_getDeviceCount"):
            return []
        is_generic = any(hasattr(library, name) for name in ACCELERATOR)
        # A plug-in for other hardware takes over `torch.accelerator`.
        if is_generic and library._accelerator_getAccelerator().type == "cuda":
            return [CUDA, ACCELERATOR]
        return [CUDA]

    def read(self) -> dict[int, Counters]:
        # Another thread may have the module only half imported.
        is_initialized = getattr(self._cuda, "is_initialized", None)
        if is_initialized is None or not is_initialized():
            return {}
        if self._count is None:
            self._count = self._count_devices()
        readings = {index: self._counters(index) for index in range(self._count)}
        return {index: counters for index, counters in readings.items() if counters}

    def _count_devices(self) -> int:
        if getattr(sys.modules.get("torch.version"), "hip", None):
            self.backend = "rocm"
        with contextlib.suppress(AttributeError):
            # Such as RMM. It keeps no statistics, so the driver's figures are all there is.
            if self._cuda.get_allocator_backend() == "pluggable":
                return 0
        return int(max(self._cuda.device_count(), 1))

    def _counters(self, index: int) -> Counters | None:
        unused = UNUSED if index in self.claimed else None
        # The statistics take some 20 µs for each card of the machine.
        has_context = getattr(sys.modules.get("torch._C"), "_cuda_hasPrimaryContext", None)
        if index not in self._used and has_context and not has_context(index):
            return unused
        read = self._carrier.read if self._carrier else self._cuda.memory_stats_as_nested_dict
        stats = read(index)
        if not stats:
            return unused
        self._check(stats)
        counters = counters_in(stats)
        if any(counters):
            self._used.add(index)
        return counters if index in self._used else unused

    def identify(self, index: int) -> Identity:
        with contextlib.suppress(Exception):
            device = self._cuda.get_device_properties(index)
            uuid = getattr(device, "uuid", None)
            return Identity(None if uuid is None else str(uuid), device.name, device.total_memory)
        return Identity()

    def reset_peak(self, index: int) -> None:
        if not self.hears_resets:
            self._on_reset(self, index, self.read()[index])
        self._cuda.reset_peak_memory_stats(index)

    def empty_cache(self) -> None:
        self._cuda.empty_cache()

    def synchronize(self, index: int) -> None:
        self._cuda.synchronize(index)
