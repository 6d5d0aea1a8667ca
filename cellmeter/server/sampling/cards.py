"""The driver's view of the GPUs, which all kernels share."""

from __future__ import annotations

import threading
import time
from typing import NamedTuple

from ...probe.gpu.nvidia.driver import has_nvidia_driver
from ...probe.gpu.nvidia.nvml import Card, CardReading, Nvml
from ...probe.system.descendants import descendants

SHARED_FOR_SECONDS = 0.1


class CardUse(NamedTuple):
    """In bytes. `ours` is None where the driver cannot tell, and 0 where it lists none of ours."""

    name: str
    reading: CardReading
    is_listed: bool
    ours: int | None


class Cards:
    def __init__(self) -> None:
        self._nvml = Nvml()
        self._lock = threading.Lock()
        self._readings: list[tuple[Card, CardReading]] = []
        self._read_at = -SHARED_FOR_SECONDS

    def used_by(self, pid: int, *, fresh: bool) -> dict[str, CardUse] | None:
        """By UUID. Unless `fresh`, gives None sooner than wait for another kernel's reading."""
        if not has_nvidia_driver():
            return {}
        if not self._lock.acquire(timeout=1 if fresh else 0.005):
            return None
        try:
            if fresh or time.monotonic() - self._read_at >= SHARED_FOR_SECONDS:
                self._readings = [(card, self._nvml.read(card)) for card in self._nvml.cards()]
                self._read_at = time.monotonic()
            readings = self._readings
        finally:
            self._lock.release()
        pids = {pid, *descendants(pid)}
        return {card.uuid: _use(card, reading, pids) for card, reading in readings}


def _use(card: Card, reading: CardReading, pids: set[int]) -> CardUse:
    sizes = [size for pid, size in (reading.processes or {}).items() if pid in pids]
    is_known = reading.processes is not None and None not in sizes
    return CardUse(card.name, reading, bool(sizes), sum(filter(None, sizes)) if is_known else None)
