"""What this process remembers about GPUs, in a place that reloading the package leaves alone."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

from ..probe.gpu.locks.card_locks import CardLocks
from ..probe.gpu.nvidia.cuda import Cuda
from ..probe.gpu.nvidia.nvml import Nvml


class GpuState:
    def __init__(self) -> None:
        self.nvml = Nvml()
        self.cuda = Cuda()
        self.locks = CardLocks()
        self.lease: Any = None  # the one `Lease` that is held, if any
        # For each variable that we have set: what it was, and what we made it.
        self.narrowed: dict[str, tuple[str | None, str]] = {}
        # Subshells and threads share the one lease.
        self.mutex = threading.RLock()


def gpu_state() -> GpuState:
    """A forked child starts afresh: it has none of its parent's locks."""
    states: dict[int, GpuState] = vars(sys).setdefault("_cellmeter_gpu_states", {})
    return states.get(os.getpid()) or states.setdefault(os.getpid(), GpuState())
