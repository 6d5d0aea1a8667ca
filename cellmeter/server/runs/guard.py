"""Decides when a run has grown too far."""

from __future__ import annotations

from ...probe.options import OptionValues
from ...probe.record.types import GuardJson
from ...probe.record.units import MB
from ...probe.system.pressure import Pressure
from ..sampling.kernel_reader import Sample

# Less is the noise of running any cell, such as the `del` that would make room.
LEAST_GROWTH = 16 * MB
# Shared memory has no owner, and on a large machine other programs keep it moving.
LEAST_SHARED_GROWTH_OF_LIMIT = 0.01


class Guard:
    def __init__(self, options: OptionValues) -> None:
        self.options = options
        self._lowest: int | None = None
        # By the size of the limit, since the fullest one can change.
        self._lowest_shared: dict[int, int] = {}

    def note_start(self, held: int) -> None:
        self._lowest = held

    @property
    def is_set(self) -> bool:
        return bool(self.options["guardPercent"] or self.options["guardMegabytes"])

    def _has_shared_grown(self, pressure: Pressure) -> bool:
        shared, limit = pressure.shared or 0, pressure.limit
        self._lowest_shared[limit] = lowest = min(self._lowest_shared.get(limit, shared), shared)
        return shared - lowest >= max(LEAST_GROWTH, limit * LEAST_SHARED_GROWTH_OF_LIMIT)

    def check(self, sample: Sample) -> GuardJson | None:
        """The record's `guard`, if this sample is past a threshold and the run has grown.

        What a neighbour takes for itself fills the limit too, but is no growth of the run's:
        an interrupt would lose the cell's work, and not stop the neighbour.
        """
        held, pressure = sample.tree.unreclaimable, sample.pressure
        # An estimate is a lower bound, so its dip would pass for growth afterwards.
        if self._lowest is None or (held < self._lowest and not sample.tree.walk_seconds):
            self._lowest = held
        has_grown = held - self._lowest >= LEAST_GROWTH
        levels = [("guardMegabytes", held, MB * 1.0)] if has_grown else []
        if pressure and (self._has_shared_grown(pressure) or has_grown):
            levels.append(("guardPercent", pressure.used, pressure.limit / 100))
        for option, used, unit in levels:
            threshold = int(self.options[option] * unit)
            if self.options[option] and used >= threshold:
                return {"used": used, "threshold": threshold, "option": option}
        return None
