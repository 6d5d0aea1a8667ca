"""What PyTorch's allocators for all makes of GPU have in common."""

from __future__ import annotations

import sys
from typing import Any

from ...record.reasons import describe, reason
from .allocators import Allocator, Counters, OnReset
from .torch_peaks import Pair, PeakCarrier, Stats, can_be_carried


def counters_in(stats: Stats) -> Counters:
    allocated, reserved = stats["allocated_bytes"]["all"], stats["reserved_bytes"]["all"]
    # The cudaMallocAsync back end leaves the running totals at zero.
    has_totals = bool(allocated.get("allocated"))
    return Counters(
        allocated["current"],
        allocated["peak"],
        reserved["current"],
        allocated["allocated"] if has_totals else None,
        allocated["freed"] if has_totals else None,
        reserved.get("freed") if has_totals else None,
        reserved["peak"],
    )


class TorchAllocator(Allocator):
    framework = "PyTorch"
    # Its statistics take the allocator's lock while they hold the GIL. On a thread of ours, that
    # could deadlock with an allocator that calls Python.
    may_be_sampled = False

    def __init__(self, on_reset: OnReset) -> None:
        super().__init__(on_reset)
        self._carrier: PeakCarrier | None = None
        self._has_tried = self._has_checked = False

    def _pairs(self, library: Any) -> list[Pair]:
        """The functions that lead to its counters. Empty if this build has no such allocator."""
        raise NotImplementedError

    @property
    def hears_resets(self) -> bool:
        return self._carrier is not None and self._carrier.is_in_place

    def listen(self) -> None:
        library = None if self._has_tried else sys.modules.get("torch._C")
        if library is None:
            return
        self._has_tried = True
        try:
            if pairs := self._pairs(library):
                self._carrier = PeakCarrier(library, pairs, self._note_reset)
        except Exception as error:
            self.why_inexact = reason("peak-unshared", describe(error))

    def _check(self, stats: Stats) -> None:
        """They can be read only once a device has started."""
        if self._carrier and not self._has_checked:
            self._has_checked = True
            if not can_be_carried(stats):
                self._carrier.remove()
                self._carrier, self.why_inexact = None, reason("peak-unshared")

    def _note_reset(self, index: int, stats: Stats) -> None:
        self._on_reset(self, index, counters_in(stats))

    def reset_peak_unseen(self, index: int) -> None:
        if self._carrier:
            self._carrier.reset_unseen(index)
