"""JAX's use of the pool that it takes up front. Its peak counter cannot be reset."""

from __future__ import annotations

import sys
from typing import Any

from .allocators import Allocator, Counters, Identity


def _size(stats: dict[str, int], name: str) -> int | None:
    size = stats.get(name, -1)
    return size if size >= 0 else None


class JaxPool(Allocator):
    framework = "JAX"

    def _client(self) -> Any:
        # The public functions start the back ends, or wait for a lock while they start.
        started = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", {})
        for backend in ("cuda", "rocm"):
            if backend in started:
                self.backend = backend
                return started[backend]
        return None

    def _devices(self) -> dict[int, Any]:
        """JAX's own `id` counts only the cards that it was told to use, on all hosts."""
        client = self._client()
        devices = [] if client is None else client.local_devices()
        return {device.local_hardware_id: device for device in devices}

    def read(self) -> dict[int, Counters]:
        readings = {}
        for index, device in self._devices().items():
            stats = device.memory_stats() or {}  # the `platform` allocator keeps none
            allocated, peak = _size(stats, "bytes_in_use"), _size(stats, "peak_bytes_in_use")
            if allocated is not None and (allocated or peak):
                readings[index] = Counters(allocated, peak, _size(stats, "pool_bytes"))
        return readings

    def identify(self, index: int) -> Identity:
        return Identity(name=getattr(self._devices().get(index), "device_kind", None))

    def synchronize(self, index: int) -> None:
        """JAX queues work on the host too, where waiting for the card does not reach it."""
        device = self._devices()[index]
        for array in self._client().live_arrays():
            if not array.is_deleted() and device in array.devices():
                array.block_until_ready()
