"""Whether the user's other threads may have taken the memory that a line seemed to."""

from __future__ import annotations

import _thread
import threading
from time import process_time

from ..cpu.sampler import IDLE, JobOutcome
from ..system.clocks import thread_time

KERNELS_OWN = ("ipykernel", "IPython", "debugpy", "pydevd", "_pydev")
# To take a quarter of some memory, a thread needs at least this long for each byte of the whole.
SECONDS_PER_BYTE = 1 / 40e9
# What the sampler and the kernel's own threads use, as a share of the time.
IDLE_SHARE = 0.003


def _is_users(thread: threading.Thread) -> bool:
    work = getattr(thread, "_target", None) or type(thread)
    is_kernels = str(getattr(work, "__module__", "")).startswith(KERNELS_OWN)
    return not is_kernels and thread is not threading.main_thread()


class OtherThreads:
    """The native pools of BLAS, Arrow and their like work for the line that called them."""

    def __init__(self) -> None:
        self.begin_stretch()

    def begin_stretch(self) -> None:
        self._used = process_time() - thread_time()
        self._count = self._most = _thread._count()

    def sample(self) -> JobOutcome:
        self._most = max(self._most, _thread._count())
        return IDLE

    def took_part(self, size: int, seconds: float) -> bool:
        """In the stretch that ends now, in which that much was taken or freed."""
        used_before, count_before, most = self._used, self._count, self._most
        self.begin_stretch()
        if self._used - used_before < max(size * SECONDS_PER_BYTE + seconds * IDLE_SHARE, 0.0005):
            return False
        came_or_went = not count_before == most == self._count
        return came_or_went or any(map(_is_users, threading.enumerate()))
