"""Shares PyTorch's peak counters with the user's code, which must not notice our resets.

PyTorch looks up a few functions of `torch._C` each time that it reads or resets them. Wrapped,
they add the peaks that we have reset, and tell us of the user's resets.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable

Stats = dict[str, Any]
# The names of the function that reads, and of the one that resets.
Pair = tuple[str, str]
CUDA: Pair = ("_cuda_memoryStats", "_cuda_resetPeakMemoryStats")
ACCELERATOR: Pair = ("_accelerator_getDeviceStats", "_accelerator_resetPeakStats")
STATISTIC = {"current", "peak", "allocated", "freed"}


def _raise_peaks(stats: Stats, carried: Stats) -> Stats:
    for name, part in stats.items():
        if type(part) is dict and name in carried:
            if "peak" not in part:
                _raise_peaks(part, carried[name])
            elif carried[name]["peak"] > part["peak"]:
                part["peak"] = carried[name]["peak"]
    return stats


def can_be_carried(stats: object) -> bool:
    """Whether all that a reset may lower is a `peak` beside a `current`."""
    if type(stats) is not dict:
        return False
    if "current" in stats:
        return type(stats.get("peak")) is int and set(stats) <= STATISTIC
    return all(
        "peak" not in str(name) and (type(part) is int or can_be_carried(part))
        for name, part in stats.items()
    )


class PeakCarrier:
    def __init__(
        self, library: Any, pairs: list[Pair], before_reset: Callable[[int, Stats], None]
    ) -> None:
        """The pairs lead to the same counters. Raises AttributeError if a function is missing."""
        self._library: dict[str, Any] = vars(library)
        self._before_reset = before_reset
        self._carried: dict[int, Stats] = {}
        self._originals = {name: getattr(library, name) for pair in pairs for name in pair}
        self.read, self._reset = (self._originals[name] for name in pairs[0])
        self._wrappers: dict[str, Callable[..., Any]] = {}
        for read, reset in pairs:
            self._wrappers[read] = self._reading(self._originals[read])
            self._wrappers[reset] = self._resetting(self._originals[reset])
        self._library.update(self._wrappers)

    @property
    def is_in_place(self) -> bool:
        """Other code may have replaced a wrapper, for a while or for good."""
        return self._wrappers.items() <= self._library.items()

    def remove(self) -> None:
        """Only before anything is carried."""
        self._library.update(self._originals)

    def reset_unseen(self, index: int) -> None:
        # If another thread resets meanwhile, it drops this dict, and with it what we add.
        carried = self._carried.setdefault(index, {})
        stats = self.read(index)
        self._before_reset(index, stats)
        carried.update(_raise_peaks(stats, carried))
        self._reset(index)

    def _reading(self, read: Callable[..., Stats]) -> Callable[..., Stats]:
        @functools.wraps(read)
        def wrapper(index: int, /) -> Stats:
            stats = read(index)
            carried = self._carried.get(index)
            return _raise_peaks(stats, carried) if carried else stats

        return wrapper

    def _resetting(self, reset: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(reset)
        def wrapper(index: int, /) -> Any:
            with contextlib.suppress(Exception):  # the reset itself says what is wrong
                self._before_reset(index, self.read(index))
            result = reset(index)
            self._carried.pop(index, None)
            return result

        return wrapper
