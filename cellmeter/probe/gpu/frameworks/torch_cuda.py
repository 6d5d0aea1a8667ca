"""PyTorch's caching allocator for NVIDIA and AMD cards."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from .allocators import UNUSED, Allocator, Counters, Identity


class TorchCuda(Allocator):
    """PyTorch on CUDA, and on ROCm, which answers to the same names."""

    framework = "PyTorch"
    can_reset_peak = True

    def __init__(self) -> None:
        self._count = 0
        # Devices that count as used before their first tensor.
        self.claimed: set[int] = set()

    @property
    def _cuda(self) -> Any:
        return sys.modules.get("torch.cuda")

    def read(self) -> dict[int, Counters]:
        # The sampler may get here while the module is only half imported.
        is_initialized = getattr(self._cuda, "is_initialized", None)
        if is_initialized is None or not is_initialized():
            return {}
        if not self._count:
            self._count = max(self._cuda.device_count(), 1)
            if getattr(sys.modules.get("torch.version"), "hip", None):
                self.backend = "rocm"
        readings = {index: self._counters(index) for index in range(self._count)}
        return {index: counters for index, counters in readings.items() if counters}

    def _counters(self, index: int) -> Counters | None:
        stats = self._cuda.memory_stats_as_nested_dict(index)
        unused = UNUSED if index in self.claimed else None
        if not stats:
            return unused
        allocated, reserved = stats["allocated_bytes"]["all"], stats["reserved_bytes"]["all"]
        # The cudaMallocAsync back end leaves the running totals at zero.
        has_totals = bool(allocated.get("allocated"))
        if not (has_totals or allocated["peak"] or reserved["current"]):
            return unused
        counters = Counters(allocated["current"], allocated["peak"], reserved["current"])
        if not has_totals:
            return counters
        return counters._replace(
            ever_allocated=allocated["allocated"],
            ever_freed=allocated["freed"],
            ever_unreserved=reserved.get("freed"),
        )

    def identify(self, index: int) -> Identity:
        with contextlib.suppress(Exception):
            device = self._cuda.get_device_properties(index)
            uuid = getattr(device, "uuid", None)
            return Identity(None if uuid is None else str(uuid), device.name, device.total_memory)
        return Identity()

    def reset_peak(self, index: int) -> None:
        self._cuda.reset_peak_memory_stats(index)

    def empty_cache(self) -> None:
        self._cuda.empty_cache()

    def synchronize(self, index: int) -> None:
        self._cuda.synchronize(index)
