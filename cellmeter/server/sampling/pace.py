"""Holds a recurring piece of work to a share of one core."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

# For each busy kernel. Together they leave room under 2% for taking the samples in.
SAMPLE_SHARE = 0.010
WALK_SHARE = 0.004
GPU_SHARE = 0.002
# For all of them together.
SERVER_SHARE = 0.001


class Pace:
    def __init__(self, share: float) -> None:
        self._share = share
        self.due = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.due

    def charge(self, cpu_seconds: float, least_pause: float) -> None:
        self.due = time.monotonic() + max(cpu_seconds / self._share, least_pause)

    @contextlib.contextmanager
    def spending(self, least_pause: float) -> Iterator[None]:
        # Old Macs have no clock for one thread. That of the process charges a little too much.
        cpu_time = getattr(time, "thread_time", None) or time.process_time
        before = cpu_time()
        try:
            yield
        finally:
            self.charge(cpu_time() - before, least_pause)
